//! Answers the system calls that the filter stops.

use std::fs;
use std::time::Duration;

use nix::errno::Errno;
use rankle_sim_core::Time;

use super::clock::{Clock, Source};
use super::error::{Attempt, HostError};
use super::job::{Job, Pause};
use super::sandbox::{Ruling, Sandbox};
use super::seccomp::{Answer, Trap};
use super::syscall::{Awaited, ClockRead, Deadline, Syscall, Wait, address_space_limit};
use super::tasks::Task;
use super::turn::{Event, Goal};

/// A loop that yields is waiting, and its first round takes this long.
const YIELD: Time = Time::from_us(1);

/// Each time that another thread reads the clock, it is later for that thread by this much at least
/// and at most, so that a loop on the clock ends.
const READING_STEP_MIN: Time = Time::from_ns(20);
const READING_STEP_MAX: Time = Time::from_us(10_000);

/// A read of the clock by a rank's first thread, which is answered once it has taken its time.
pub(super) struct Pending(pub(super) Trap, pub(super) ClockRead);

impl Sandbox {
    /// Rules on a call that concerns files, or gives back one that does not.
    pub(super) fn rule(
        &mut self,
        trap: &Trap,
        call: Syscall,
    ) -> Result<Result<Ruling, HostError>, Syscall> {
        let thread = Task(trap.thread);
        match call {
            Syscall::Change(change) => Ok(self.rule_on_change(thread, &change)),
            Syscall::Rename { from, to, flags } => {
                Ok(self.rule_on_rename(thread, [from, to], flags))
            }
            Syscall::Link { from, to } => Ok(self.rule_on_link(thread, &from, to)),
            Syscall::Look(look) => {
                Ok(self.prepare_look(thread, &look).map(|()| Ruling::Answer(Answer::Proceed)))
            }
            Syscall::MakeIpcObject(what) => Ok(self.rule_on_ipc(what)),
            other => Err(other),
        }
    }
}

impl Job {
    /// Serves the call that has stopped, during the turn of the rank `running`.
    pub(super) fn serve_trap(
        &mut self,
        running: usize,
        now: Time,
        goal: Goal,
    ) -> Result<Option<Event>, HostError> {
        let Some(trap) =
            self.stage.sandbox.listener.receive().to("receive a trapped system call")?
        else {
            return Ok(None);
        };
        let call = trap.decode();
        if let Ok(call) = &call
            && self.tape.get_mut().is_recording()
        {
            self.note_in_prologue(running, call);
        }
        let answer = match call.map(|call| self.stage.sandbox.rule(&trap, call)) {
            Err(cause) => Some(Answer::Fail(cause)),
            Ok(Ok(ruling)) => match ruling? {
                Ruling::Answer(answer) => Some(answer),
                Ruling::Again => return self.stage.outgrow().map(|()| Some(Event::Outgrown)),
            },
            Ok(Err(Syscall::ReadClock(read)))
                if goal == Goal::Event
                    && self.is_caller(running, Task(trap.thread))
                    && !self.has_threads(running as u32) =>
            {
                self.guests[running].pause = Some(Pause::Clock(Pending(trap, read)));
                return Ok(Some(Event::ReadsClock));
            }
            Ok(Err(call)) => {
                let owner = self.owner(Task(trap.thread), running, &call)?;
                let threads =
                    self.guests[running].threads.as_mut().filter(|_| owner == Some(running));
                if let (Syscall::WakeFutex, Goal::Event, Some(threads)) = (&call, goal, threads) {
                    threads.waking = Some(trap);
                    return Ok(Some(Event::Wakes));
                }
                self.answer(&trap, call, owner, running, now)
            }
        };
        let listener = &self.stage.sandbox.listener;
        answer.map_or(Ok(()), |it| listener.answer(&trap, it)).to("answer a system call")?;
        Ok(None)
    }

    pub(super) fn answer_pending(
        &mut self,
        rank: usize,
        Pending(trap, read): &Pending,
        now: Time,
    ) -> Result<(), HostError> {
        self.guests[rank].timers.fire(now)?;
        let listener = &self.stage.sandbox.listener;
        if !listener.is_pending(trap) {
            return Ok(());
        }
        listener.answer(trap, tell_time(trap, read, now)).to("answer a system call")
    }

    fn is_caller(&self, rank: usize, thread: Task) -> bool {
        self.guests[rank].caller.as_ref().is_some_and(|caller| caller.task == thread)
    }

    /// The living rank that a thread belongs to. Notes it if the call shows that rank to have company.
    fn owner(
        &mut self,
        thread: Task,
        running: usize,
        call: &Syscall,
    ) -> Result<Option<usize>, HostError> {
        let find = |job: &Self| thread.lineage().find_map(|it| job.ranks.get(&it).copied());
        let owner = match self.is_caller(running, thread) {
            true => Some(running),
            false => find(self).or_else(|| {
                self.adopt_orphans(running);
                find(self)
            }),
        };
        let owner = owner.filter(|&rank| rank == running || self.is_alive(rank as u32));
        if let Some(rank) = owner
            && (matches!(call, Syscall::StartTask) || !self.is_caller(rank, thread))
        {
            self.guests[rank].company.is_present = true;
            self.guests[rank].watch_root()?;
        }
        Ok(owner)
    }

    /// There is none yet for a wait.
    fn answer(
        &mut self,
        trap: &Trap,
        call: Syscall,
        owner: Option<usize>,
        running: usize,
        now: Time,
    ) -> Option<Answer> {
        let thread = Task(trap.thread);
        match (call, owner) {
            (Syscall::SendSigkill, _) => self.has_sent_sigkill = true,
            (Syscall::StartTask, _) => self.note_task_shortage(),
            (Syscall::Map(len), _) => self.note_mapping(thread, len),
            (Syscall::ReadClock(read), _) => {
                let readings = &mut self.guests[owner.unwrap_or(running)].readings;
                let latest = readings.entry(thread).or_default();
                let step = Time::from_ps((*latest - now).as_ps() / 8);
                *latest = (*latest).max(now) + step.clamp(READING_STEP_MIN, READING_STEP_MAX);
                return Some(tell_time(trap, &read, *latest));
            }
            (Syscall::Uname(into), _) => {
                let host_name = &self.guests[owner.unwrap_or(running)].seat.host_name;
                return Some(
                    uname(trap, into, host_name).map_or_else(Answer::Fail, |()| Answer::Return(0)),
                );
            }
            (Syscall::Timer(call), Some(rank)) => {
                let clock = self.clock(rank, thread, now);
                return Some(self.guests[rank].timers.answer(trap, call, clock));
            }
            (Syscall::Yield, Some(rank)) => {
                let wait = Wait::new(Deadline::After(Duration::ZERO), Awaited::Nothing);
                return self.hold(rank, trap, wait, now);
            }
            (Syscall::Wait(wait), Some(rank)) => return self.hold(rank, trap, wait, now),
            (Syscall::AwaitFutex(wait), Some(rank)) if self.has_threads(rank as u32) => {
                self.guests[rank].waits.hold(*trap, wait, now, Time::MAX);
                return None;
            }
            // What belongs to no living rank keeps the host's time.
            _ => {}
        }
        Some(Answer::Proceed)
    }

    fn hold(&mut self, rank: usize, trap: &Trap, wait: Wait, now: Time) -> Option<Answer> {
        let thread = Task(trap.thread);
        if !self.stage.sandbox.is_offline() && wait.is_on_the_world(thread) {
            return Some(Answer::Proceed);
        }
        let mut deadline = self.clock(rank, thread, now).when(wait.deadline);
        if deadline <= now && matches!(wait.awaited, Awaited::Nothing) {
            deadline = now + self.yield_time(rank);
        }
        self.guests[rank].waits.hold(*trap, wait, now, deadline);
        None
    }

    /// Where a thread or a timer of the rank's own may end the loop, each round is longer than the
    /// last, so that seconds pass in thousands of rounds.
    fn yield_time(&mut self, rank: usize) -> Time {
        let guest = &mut self.guests[rank];
        guest.yields = guest.yields.saturating_add(1);
        let is_growing = guest.company.is_present || guest.timers.next().is_some();
        if is_growing { YIELD * u64::from(guest.yields) } else { YIELD }
    }

    /// A process reads the simulated clock if it runs the program that has the shim.
    fn clock(&self, rank: usize, thread: Task, now: Time) -> Clock {
        let program = |task: Task| fs::read_link(task.entry("exe")).ok();
        let caller = self.guests[rank].caller.as_ref().map(|caller| caller.task);
        let has_shim = caller.is_some_and(|it| it == thread || program(it) == program(thread));
        Clock { now, source: if has_shim { Source::Simulation } else { Source::Host } }
    }

    pub(super) fn note_task_shortage(&mut self) {
        self.shortage = self.shortage.take().or_else(crate::host::task_shortage);
    }

    fn note_mapping(&mut self, thread: Task, len: u64) {
        let mapped = thread.status().and_then(|status| status.vmsize).map(|kib| kib << 10);
        if let Some((mapped, limit)) = mapped.zip(address_space_limit())
            && mapped.saturating_add(len) > limit
        {
            let (len, limit) = (len >> 20, limit >> 20);
            self.shortage = Some(format!(
                "a rank asked for {len} MiB more, and the host limits a process to {limit} MiB (ulimit -v)"
            ));
        }
    }
}

fn tell_time(trap: &Trap, read: &ClockRead, now: Time) -> Answer {
    read.store(trap.memory(), now).map_or_else(|fault| Answer::Fail(fault.into()), Answer::Return)
}

/// A `utsname` is six strings of 65 bytes.
fn uname(trap: &Trap, into: u64, host_name: &str) -> Result<(), Errno> {
    let host = nix::sys::utsname::uname()?;
    let names = [
        host.sysname(),
        host_name.as_ref(),
        host.release(),
        host.version(),
        host.machine(),
        host.domainname(),
    ];
    let mut fields = [[0; 65]; 6];
    for (field, name) in fields.iter_mut().zip(names) {
        field.iter_mut().zip(name.as_encoded_bytes()).take(64).for_each(|(to, from)| *to = *from);
    }
    Ok(trap.memory().write(into, fields.as_flattened())?)
}
