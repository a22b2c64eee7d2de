//! The threads and child processes of a rank, as `/proc` shows them.

use std::fs;
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::time::Duration;

use nix::unistd::Pid;
use procfs::FromRead;
use procfs::process::{Schedstat, Stat, Status};

use crate::sys;

/// A thread. Whatever is asked of one that has ended gives nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Task(pub(super) Pid);

impl Task {
    pub(super) fn entry(self, name: &str) -> PathBuf {
        format!("/proc/{}/{name}", self.0).into()
    }

    pub(super) fn status(self) -> Option<Status> {
        Status::from_file(self.entry("status")).ok()
    }

    /// The first thread of its process.
    pub(super) fn process(self) -> Option<Self> {
        self.status().map(|status| Self(Pid::from_raw(status.tgid)))
    }

    /// Its process, that one's parent, and so on up.
    pub(super) fn lineage(self) -> impl Iterator<Item = Self> {
        let parent = |task: &Self| task.status().map(|status| Self(Pid::from_raw(status.ppid)));
        std::iter::successors(self.process(), parent)
    }

    pub(super) fn threads(self) -> Vec<Self> {
        let entries = fs::read_dir(self.entry("task")).into_iter().flatten().flatten();
        entries.filter_map(|entry| parse(entry.file_name().to_str()?)).collect()
    }

    /// The processes that this one thread has started, and nobody has yet waited for.
    pub(super) fn children(self) -> Vec<Self> {
        let list = fs::read_to_string(self.entry(&format!("task/{}/children", self.0)));
        list.iter().flat_map(|list| list.split_whitespace()).filter_map(parse).collect()
    }

    /// Whether nothing is left of its process but a status for its parent.
    pub(super) fn has_ended(self) -> bool {
        self.status().is_none_or(|status| status.state.starts_with('Z') && status.threads <= 1)
    }

    /// Whether it is blocked until a child ends, as a shell or `timeout` is.
    pub(super) fn awaits_child(self) -> bool {
        let waits = [libc::SYS_wait4, libc::SYS_waitid, libc::SYS_rt_sigsuspend];
        self.system_call().is_some_and(|(number, _)| waits.contains(&number))
            && !self.children().is_empty()
    }

    /// The number and the first argument of the system call that it is blocked in.
    fn system_call(self) -> Option<(libc::c_long, u64)> {
        let call = fs::read_to_string(self.entry("syscall")).ok()?;
        let mut words = call.split_whitespace();
        let number = words.next()?.parse().ok()?;
        Some((number, u64::from_str_radix(words.next()?.strip_prefix("0x")?, 16).ok()?))
    }

    /// How long this one thread has run. Not every kernel keeps the exact figure.
    pub(super) fn processor_time(self) -> Option<Duration> {
        let exact = Schedstat::from_file(self.entry("schedstat")).ok();
        exact.map(|it| Duration::from_nanos(it.sum_exec_runtime)).or_else(|| {
            let stat = Stat::from_file(self.entry(&format!("task/{}/stat", self.0))).ok()?;
            Duration::from_secs(stat.utime + stat.stime)
                .checked_div(procfs::ticks_per_second() as u32)
        })
    }

    /// Every thread of its process, and of the processes beneath that.
    pub(super) fn family(self) -> Vec<Self> {
        let (mut family, mut processes) = (Vec::new(), vec![self]);
        while let Some(process) = processes.pop() {
            let threads = process.threads();
            processes.extend(threads.iter().flat_map(|thread| thread.children()));
            family.extend(threads);
        }
        family
    }

    /// A duplicate of one of its descriptors.
    pub(super) fn descriptor(self, theirs: RawFd) -> Option<OwnedFd> {
        let process = sys::pidfd_open(self.process()?.0).ok()?;
        sys::pidfd_getfd(process.as_fd(), theirs).ok()
    }

    /// The file that it is blocked on, if its system call takes a descriptor first, as `read` does.
    pub(super) fn blocked_on(self) -> Option<fs::Metadata> {
        let reads = [libc::SYS_read, libc::SYS_readv, libc::SYS_splice];
        let (_, descriptor) = self.system_call().filter(|(number, _)| reads.contains(number))?;
        fs::metadata(self.entry(&format!("fd/{descriptor}"))).ok()
    }

    /// If it is blocked in the kernel or dead: how often it has been switched away from.
    pub(super) fn rest(self) -> Option<u64> {
        let status = self.status()?;
        let switches = status.voluntary_ctxt_switches? + status.nonvoluntary_ctxt_switches?;
        let is_blocked = status.state.starts_with(['S', 'T']) && !self.is_runnable();
        (is_blocked || status.state.starts_with('Z')).then_some(switches)
    }

    /// A thread that is preempted just before it looks for its event shows as sleeping, though it may
    /// never block. The kernel tells of a system call only once the thread has left the run queue.
    pub(super) fn is_runnable(self) -> bool {
        fs::read_to_string(self.entry("syscall")).is_ok_and(|call| call.starts_with("running"))
    }
}

fn parse(number: &str) -> Option<Task> {
    number.parse().ok().map(|pid| Task(Pid::from_raw(pid)))
}
