//! gdb on one rank of a job.
//!
//! It attaches before the rank's first turn, and stops it at a breakpoint in the shim. That lies within a
//! turn, and no simulated time passes in one, so the run is the same however long the rank is stopped.

use std::cell::RefCell;
use std::io::Write;
use std::process::{Child, Command};
use std::time::Duration;

use rankle_sim_core::Map;
use tempfile::NamedTempFile;

use super::error::{Attempt, HostError};
use super::job::Job;
use super::places::FIRST_IN_SCRIPT;

/// A rank that finds this variable lets the children of that process trace it, where Yama would not.
pub const TRACER_VARIABLE: &str = "RANKLE_TRACER";

const TICK: Duration = Duration::from_millis(5);

/// One of the replies that a rank gets: to which thread, and after how many others to that thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ReplyNumber {
    /// The number of the thread.
    pub thread: u8,
    /// How many it has had before.
    pub earlier: u64,
}

/// How gdb is started, and where it stops.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gdb {
    /// Its program, and any arguments.
    pub command: Vec<String>,
    /// The reply at which the rank stops, unless something else is to stop it.
    pub reply: Option<ReplyNumber>,
    /// The address that the frame to be shown returns to.
    pub site: u64,
}

/// The rank whose replies are counted, and any gdb on it.
pub(super) struct Debuggee {
    rank: usize,
    replies: RefCell<Map<u8, u64>>,
    gdb: Option<Gdb>,
    session: Option<Session>,
}

/// It lasts until the user leaves gdb.
pub struct Session {
    gdb: Child,
    _script: NamedTempFile,
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.gdb.wait();
    }
}

impl Gdb {
    fn script(&self, pid: i32) -> String {
        let site = if self.site < FIRST_IN_SCRIPT { self.site } else { 0 };
        format!("set $pid = {pid}\nset $site = {site:#x}\n{}", include_str!("stop.gdb"))
    }
}

impl Job {
    /// Counts the replies to `rank`, and puts any `gdb` on it when it starts.
    pub fn debug(&mut self, rank: u32, gdb: Option<Gdb>) {
        let replies = RefCell::default();
        self.debuggee = Some(Debuggee { rank: rank as usize, replies, gdb, session: None });
    }

    /// The next reply to a thread of that rank.
    pub fn next_reply(&self, thread: u8) -> ReplyNumber {
        let debuggee = self.debuggee.as_ref().expect("a rank is being debugged");
        ReplyNumber {
            thread,
            earlier: debuggee.replies.borrow().get(&thread).copied().unwrap_or(0),
        }
    }

    /// Takes gdb out of the job, so that it can outlast the ranks.
    pub fn take_session(&mut self) -> Option<Session> {
        self.debuggee.as_mut()?.session.take()
    }

    pub(super) fn has_gdb(&self) -> bool {
        self.debuggee.as_ref().is_some_and(|it| it.session.is_some())
    }

    /// Counts a reply that is about to be sent, and returns whether the rank is to stop at it.
    pub(super) fn stops_at_reply(&self, rank: usize) -> bool {
        let Some(debuggee) = self.debuggee.as_ref().filter(|it| it.rank == rank) else {
            return false;
        };
        let next = self.next_reply(self.guests[rank].addressee());
        debuggee.replies.borrow_mut().insert(next.thread, next.earlier + 1);
        debuggee.gdb.as_ref().is_some_and(|gdb| gdb.reply == Some(next))
    }

    /// Starts gdb if it is meant for `rank`, whose caller awaits its first turn.
    pub(super) fn attach_gdb(&mut self, rank: usize) -> Result<(), HostError> {
        let (Some(debuggee), Some(caller)) = (&mut self.debuggee, &self.guests[rank].caller) else {
            return Ok(());
        };
        let Some(gdb) =
            debuggee.gdb.as_ref().filter(|_| debuggee.rank == rank && debuggee.session.is_none())
        else {
            return Ok(());
        };
        let (program, arguments) = gdb.command.split_first().expect("a command has a program");
        let mut script = NamedTempFile::new().to("write gdb's script")?;
        script.write_all(gdb.script(caller.task.0.as_raw()).as_bytes()).to("write gdb's script")?;
        let mut command = Command::new(program);
        command.args(["-q", "-x"]).arg(script.path()).args(arguments);
        command.args(self.stage.sandbox.executable_of(caller.task.0));
        let mut gdb = command.spawn().to(format!("run {program}"))?;
        while caller.task.status().is_some_and(|status| status.tracerpid == 0) {
            if gdb.try_wait().to("wait for gdb")?.is_some() || self.interrupt.is_raised() {
                let cause = "gdb ended without attaching; the host may forbid ptrace";
                return Err(HostError::System(format!("debug rank {rank}"), cause.into()));
            }
            std::thread::sleep(TICK);
        }
        debuggee.session = Some(Session { gdb, _script: script });
        Ok(())
    }
}
