//! The filter that stops the system calls of `syscall::TRAPS`, and the listener that hears of them.
//!
//! Threads and children inherit the filter, so it covers every route to the kernel.

use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use libc::{BPF_ABS, BPF_ALU, BPF_AND, BPF_JEQ, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET};
use libc::{c_long, sock_filter};
use nix::errno::Errno;
use nix::unistd::Pid;

use crate::sys;

/// The kernel's `AUDIT_ARCH_` constant.
#[cfg(target_arch = "x86_64")]
const ARCHITECTURE: u32 = 0xc000_003e;
#[cfg(target_arch = "aarch64")]
const ARCHITECTURE: u32 = 0xc000_00b7;

/// The last call that the table was written against, `file_setattr`. A later one might change a
/// file, so it fails as on a kernel that lacks it.
const NEWEST_CALL: u32 = 469;

/// Offsets in `seccomp_data`.
const NUMBER: u32 = 0;
const ARCH: u32 = 4;
const ARGUMENTS: u32 = 16;

/// A test of the argument with the given index.
#[derive(Clone, Copy)]
pub(super) enum Test {
    /// It has one of these bits.
    AnyBit(u32, u64),
    /// Of its low half, the bits of the mask have this value.
    Masked(u32, u32, u32),
    /// Its low half has another value than this.
    Not(u32, u32),
}

/// A system call that a thread is stopped in.
#[derive(Clone, Copy)]
pub(super) struct Trap {
    pub(super) id: u64,
    pub(super) thread: Pid,
    pub(super) number: c_long,
    pub(super) arguments: [u64; 6],
}

/// How a stopped call ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Answer {
    /// The kernel makes it.
    Proceed,
    Return(i64),
    Fail(Errno),
}

fn instruction(code: u32, k: u32, skips: [usize; 2]) -> sock_filter {
    let [jt, jf] = skips.map(|skip| skip as u8);
    sock_filter { code: code as u16, jt, jf, k }
}

fn load(offset: u32) -> sock_filter {
    instruction(BPF_LD | BPF_ABS, offset, [0, 0])
}

/// Skips the first count of instructions if the comparison holds, and else the second.
fn jump(comparison: u32, value: u32, skips: [usize; 2]) -> sock_filter {
    instruction(BPF_JMP | comparison, value, skips)
}

fn finish(action: u32) -> sock_filter {
    instruction(BPF_RET, action, [0, 0])
}

/// Code that runs `then` if `test` holds, and else goes past it.
fn guarded(test: Test, then: Vec<sock_filter>) -> Vec<sock_filter> {
    let mut code = match test {
        Test::AnyBit(index, bits) => vec![
            load(ARGUMENTS + 8 * index),
            jump(BPF_JSET, bits as u32, [2, 0]),
            load(ARGUMENTS + 8 * index + 4),
            jump(BPF_JSET, (bits >> 32) as u32, [0, then.len()]),
        ],
        Test::Masked(index, mask, value) => vec![
            load(ARGUMENTS + 8 * index),
            instruction(BPF_ALU | BPF_AND, mask, [0, 0]),
            jump(BPF_JEQ, value, [0, then.len()]),
        ],
        Test::Not(index, value) => {
            vec![load(ARGUMENTS + 8 * index), jump(BPF_JEQ, value, [then.len(), 0])]
        }
    };
    code.extend(then);
    code
}

/// Stops each of `calls` whose tests all hold, in this thread and whatever it starts.
pub(super) fn install(
    calls: impl Iterator<Item = (c_long, &'static [Test])>,
) -> io::Result<OwnedFd> {
    let absent = finish(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32);
    let mut filter = vec![load(ARCH), jump(BPF_JEQ, ARCHITECTURE, [1, 0]), absent];
    filter.extend([load(NUMBER), jump(BPF_JGT, NEWEST_CALL, [0, 1]), absent]);
    // A ring would make its calls where no filter sees them.
    filter.extend([jump(BPF_JEQ, libc::SYS_io_uring_setup as u32, [0, 1]), absent]);
    // The kernel would write into a rank's memory which core it is on, and that is not repeatable.
    filter.extend([jump(BPF_JEQ, libc::SYS_rseq as u32, [0, 1]), absent]);
    for (number, tests) in calls {
        let stop = vec![finish(libc::SECCOMP_RET_USER_NOTIF)];
        let body = tests.iter().fold(stop, |then, &test| guarded(test, then));
        filter.extend([load(NUMBER), jump(BPF_JEQ, number as u32, [0, body.len()])]);
        filter.extend(body);
    }
    filter.push(finish(libc::SECCOMP_RET_ALLOW));

    nix::sys::prctl::set_no_new_privs()?;
    let flags = libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW;
    // From Linux 5.19, a signal leaves it to rankle when a stopped call is interrupted.
    sys::install_filter(&filter, flags | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV)
        .or_else(|_| sys::install_filter(&filter, flags))
}

pub(super) struct Listener {
    file: OwnedFd,
    put_off: VecDeque<Trap>,
}

impl Listener {
    pub(super) fn new(file: OwnedFd) -> Self {
        Self { file, put_off: VecDeque::new() }
    }

    /// Keeps a call for [`Self::receive`] to give again.
    pub(super) fn put_off(&mut self, trap: Trap) {
        self.put_off.push_back(trap);
    }

    /// Whether there is a call to receive, though that does not make it readable.
    pub(super) fn has_put_off(&self) -> bool {
        !self.put_off.is_empty()
    }

    pub(super) fn forget_put_off(&mut self) {
        self.put_off.clear();
    }

    /// A call that was put off, or else a new one.
    pub(super) fn receive(&mut self) -> io::Result<Option<Trap>> {
        match self.put_off.pop_front() {
            Some(trap) => Ok(self.is_pending(&trap).then_some(trap)),
            None => self.receive_new(),
        }
    }

    /// The call that has made it readable, unless its thread has been interrupted or killed since.
    pub(super) fn receive_new(&self) -> io::Result<Option<Trap>> {
        match sys::receive_notification(self.as_fd()) {
            Ok(stopped) => Ok(Some(Trap {
                id: stopped.id,
                thread: Pid::from_raw(stopped.pid as i32),
                number: stopped.data.nr.into(),
                arguments: stopped.data.args,
            })),
            Err(cause) if matches!(cause.raw_os_error(), Some(libc::ENOENT | libc::EINTR)) => {
                Ok(None)
            }
            Err(cause) => Err(cause),
        }
    }

    pub(super) fn is_pending(&self, trap: &Trap) -> bool {
        sys::is_notification_pending(self.as_fd(), trap.id)
    }

    pub(super) fn answer(&self, trap: &Trap, answer: Answer) -> io::Result<()> {
        let (val, error, flags) = match answer {
            Answer::Proceed => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Answer::Return(value) => (value, 0, 0),
            Answer::Fail(cause) => (0, -(cause as i32), 0),
        };
        let answer = libc::seccomp_notif_resp { id: trap.id, val, error, flags };
        loop {
            match sys::answer_notification(self.as_fd(), answer) {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                // Its thread is no longer waiting.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
                answered => return answered,
            }
        }
    }
}

impl AsFd for Listener {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}
