//! A started program that waits to fork ranks. Each thread keeps the one that it used last.

use std::cell::RefCell;
use std::io::{self, IoSlice};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus};
use std::rc::Rc;

use nix::sys::personality::{self, Persona};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::sys::socket::{ControlMessage, MsgFlags, sendmsg};
use nix::unistd::Pid;
use rankle_sim_core::Time;
use regex::bytes::Regex;

use super::Executable;
use super::capture::Capture;
use super::channel::{Channel, MARK, Request};
use super::cores::Core;
use super::places::Places;

/// Starting a process can be slow on a busy host, whatever the program's own limit is.
const PATIENCE_MIN: Time = Time::from_secs(10);

thread_local! {
    static LATEST: RefCell<Option<Rc<Template>>> = const { RefCell::new(None) };
}

#[derive(Clone, Copy)]
enum Order {
    Fork,
    AwaitOne,
    AwaitAll,
}

/// A function of the shim's.
#[derive(Clone, Copy)]
pub(super) enum Helper {
    Allocate,
    Free,
    MapSegment,
    Unmap,
    FlushOutput,
}

/// A process that leads a group. The whole group is killed when this is dropped.
struct Leader(Child);

pub(super) struct Template {
    pub(super) executable: Executable,
    pub(super) pattern: Option<Regex>,
    pub(super) core: Core,
    /// Standard output, and standard error.
    pub(super) streams: [Capture; 2],
    pub(super) places: Places,
    control: Channel,
    hello: Request,
    _leader: Leader,
}

impl Template {
    pub(super) fn of(executable: &Executable) -> io::Result<Rc<Self>> {
        let kept = LATEST.take().filter(|template| template.executable == *executable);
        kept.map_or_else(|| Self::start(executable).map(Rc::new), Ok)
    }

    /// Keeps it for the thread's next run, once the ranks of this one are gone.
    pub(super) fn keep(self: Rc<Self>) {
        LATEST.set(Some(self));
    }

    fn start(executable: &Executable) -> io::Result<Self> {
        // Each rank takes a descriptor.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let (core, streams) = (Core::claim(), [Capture::new()?, Capture::new()?]);
        let (control, theirs) = Channel::pair(executable.spin_limit.max(PATIENCE_MIN))?;
        let mut command = Command::new(executable.file());
        command
            .arg0(&executable.path)
            .args(&executable.arguments)
            .current_dir(&executable.directory);
        // Binding symbols once spares every rank from doing it.
        command
            .envs(&executable.environment)
            .envs([("RANKLE_TEMPLATE", "1"), ("LD_BIND_NOW", "1")]);
        command.stdin(theirs).stdout(streams[0].writer()?).stderr(streams[1].writer()?);
        let leader = {
            let _pinned = core.pin();
            // Where the host allows it, even the addresses that a program prints are repeatable.
            let before =
                personality::get().and_then(|it| personality::set(it | Persona::ADDR_NO_RANDOMIZE));
            let child = command.process_group(0).spawn();
            let _ = before.and_then(personality::set);
            Leader(child?)
        };
        drop(command);
        let Some(hello) = control.receive().ok().filter(|hello| hello.name() == MARK) else {
            let said = String::from_utf8_lossy(&streams[1].take()).trim().to_owned();
            return Err(io::Error::other(format!(
                "it did not start as a program of `rankle cc` does. {said}"
            )));
        };
        Ok(Self {
            pattern: executable.pattern().map_err(io::Error::other)?,
            places: Places::new(executable.file(), hello.site),
            executable: executable.clone(),
            core,
            streams,
            control,
            hello,
            _leader: leader,
        })
    }

    /// Its address, in every rank.
    pub(super) fn helper(&self, helper: Helper) -> i64 {
        self.hello.arguments[helper as usize]
    }

    fn order(&self, order: Order, value: i32, descriptor: Option<RawFd>) -> io::Result<()> {
        let words = [order as i64, value.into()].map(i64::to_ne_bytes);
        let rights =
            descriptor.as_ref().map(|it| ControlMessage::ScmRights(std::slice::from_ref(it)));
        let (socket, data) = (self.control.0.as_raw_fd(), [IoSlice::new(words.as_flattened())]);
        sendmsg::<()>(socket, &data, rights.as_slice(), MsgFlags::MSG_NOSIGNAL, None)?;
        Ok(())
    }

    /// A new rank, which waits for its first reply.
    pub(super) fn fork(&self) -> io::Result<(Pid, Channel)> {
        let limit = self.executable.spin_limit;
        let (channel, theirs) = Channel::pair(limit.max(PATIENCE_MIN))?;
        self.order(Order::Fork, 0, Some(theirs.as_raw_fd()))?;
        drop(theirs);
        let pid = channel.receive().ok().and_then(|start| i32::try_from(start.arguments[0]).ok());
        let pid = pid
            .filter(|&pid| pid > 1)
            .ok_or_else(|| io::Error::other("it cannot fork another process"))?;
        if limit < PATIENCE_MIN {
            channel.set_limit(limit)?;
        }
        Ok((Pid::from_raw(pid), channel))
    }

    /// How a rank ended. Until this is called, its pid cannot become another process's.
    pub(super) fn await_end(&self, pid: Pid) -> Option<ExitStatus> {
        self.order(Order::AwaitOne, pid.as_raw(), None).ok()?;
        Some(ExitStatus::from_raw(self.control.receive().ok()?.arguments[0] as i32))
    }

    /// Returns whether every rank is now gone.
    pub(super) fn await_all(&self) -> bool {
        self.order(Order::AwaitAll, 0, None).is_ok() && self.control.receive().is_ok()
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}
