//! The system calls that rankle stops, as typed values. One table gives the filter and the decoding.

mod files;
mod time;

use libc::c_long;
use nix::errno::Errno;
use nix::sys::resource::Resource;

pub(super) use files::{Change, Deed, Links, Look, Place};
pub(super) use time::{
    Awaited, ClockRead, Deadline, Fraction, Setting, TimerCall, TimerId, Wait, to_pair,
};

use super::memory::Memory;
use super::seccomp::{Test, Trap};
use crate::host::soft_limit;

pub(super) enum Syscall {
    Change(Change),
    Look(Look),
    Rename {
        from: Place,
        to: Place,
        flags: u32,
    },
    Link {
        from: Change,
        to: Place,
    },
    /// It may make a System V object or a message queue, which would outlast the run.
    MakeIpcObject(&'static str),
    ReadClock(ClockRead),
    Wait(Wait),
    /// A wait on a futex, with no deadline.
    AwaitFutex(Wait),
    WakeFutex,
    Yield,
    /// It starts a thread or a process.
    StartTask,
    Timer(TimerCall),
    /// With the address for its result.
    Uname(u64),
    SendSigkill,
    /// With its length. It is stopped only where address space is limited.
    Map(u64),
    /// In this form, the call is none of rankle's concern.
    Other,
}

/// A decoder fails with the error that the call itself should give.
type Decoded = Result<Syscall, Errno>;

/// A call is stopped if all the tests hold of its arguments.
struct Row(c_long, &'static [Test], fn(&Trap) -> Decoded);

const ALWAYS: &[Test] = &[];

const fn equals(index: u32, value: i32) -> Test {
    Test::Masked(index, u32::MAX, value as u32)
}

const fn non_null(index: u32) -> Test {
    Test::AnyBit(index, u64::MAX)
}

fn ipc(what: &'static str) -> Decoded {
    Ok(Syscall::MakeIpcObject(what))
}

const IPC_CREAT: u64 = libc::IPC_CREAT as u64;

const OTHERS: &[Row] = &[
    // A plain `fork` is not stopped, since each rank starts with one. The shim tells of the others.
    Row(libc::SYS_clone, &[Test::AnyBit(0, libc::CLONE_VM as u64)], |_| Ok(Syscall::StartTask)),
    Row(libc::SYS_clone3, ALWAYS, |_| Ok(Syscall::StartTask)),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_vfork, ALWAYS, |_| Ok(Syscall::StartTask)),
    Row(libc::SYS_uname, ALWAYS, |call| Ok(Syscall::Uname(call.arguments[0]))),
    Row(libc::SYS_kill, &[equals(1, libc::SIGKILL)], |_| Ok(Syscall::SendSigkill)),
    Row(libc::SYS_tgkill, &[equals(2, libc::SIGKILL)], |_| Ok(Syscall::SendSigkill)),
    Row(libc::SYS_shmget, &[Test::AnyBit(2, IPC_CREAT)], |_| ipc("System V shared memory")),
    Row(libc::SYS_shmget, &[equals(0, libc::IPC_PRIVATE)], |_| ipc("System V shared memory")),
    Row(libc::SYS_semget, ALWAYS, |_| ipc("System V semaphores")),
    Row(libc::SYS_msgget, ALWAYS, |_| ipc("a System V message queue")),
    Row(libc::SYS_mq_open, ALWAYS, |_| ipc("a POSIX message queue")),
    Row(libc::SYS_mq_unlink, ALWAYS, |_| ipc("a POSIX message queue")),
];

/// Mappings of a mebibyte or more.
const MAP: Row =
    Row(libc::SYS_mmap, &[Test::AnyBit(1, !0xf_ffff)], |call| Ok(Syscall::Map(call.arguments[1])));

/// The most memory that a process may map, if there is a limit.
pub(super) fn address_space_limit() -> Option<u64> {
    soft_limit(Resource::RLIMIT_AS)
}

fn rows() -> impl Iterator<Item = &'static Row> {
    let tables = [time::ROWS, time::OLDER_ROWS, files::ROWS, files::OLDER_ROWS, OTHERS];
    tables.into_iter().flatten().chain([&MAP])
}

/// The calls to stop, each with the tests of its arguments.
pub(super) fn traps(with_looks: bool) -> impl Iterator<Item = (c_long, &'static [Test])> {
    let is_needed = |row: &&Row| row.0 != MAP.0 || address_space_limit().is_some();
    let looks = files::LOOK_ROWS.iter().filter(move |_| with_looks);
    rows().filter(is_needed).chain(looks).map(|row| (row.0, row.1))
}

impl Trap {
    pub(super) fn decode(&self) -> Decoded {
        let Some(Row(.., decode)) = rows().chain(files::LOOK_ROWS).find(|row| row.0 == self.number)
        else {
            unreachable!("the filter stops only the calls of the table, and not {}", self.number)
        };
        decode(self)
    }

    pub(super) fn memory(&self) -> Memory {
        Memory(self.thread)
    }

    /// An argument that is a C `int`.
    fn int(&self, index: usize) -> i32 {
        self.arguments[index] as i32
    }
}
