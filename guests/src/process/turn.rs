//! A rank's turn: its processes run until one needs the simulation.
//!
//! A rank may have threads and children. Its turn ends, and its sleepers are woken one by one, only
//! when all of them are at rest, so neither depends on how fast the host runs them.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use rankle_sim_core::{Digest, Time};
use smallvec::SmallVec;

use super::channel::Reply;
use super::error::{Attempt, HostError};
use super::input::Flow;
use super::job::{Caller, Job, Pause};
use super::memory::Memory;
use super::output::{Stream, Writer};
use super::rest::Activity;
use super::stage::require_access;
use super::tape::{Answer, question};
use super::tasks::Task;
use super::template::Image;
use super::waits::duration;
use super::wire::{MARK, Request};
use crate::sys;

/// A silent rank is looked at this often: soon if it may be waiting for rankle, and sooner still just
/// after one of several threads has been heard from.
const TICK: Duration = Duration::from_millis(20);
const SHORT_TICK: Duration = Duration::from_millis(1);
const FIRST_TICK: Duration = Duration::from_micros(30);

/// Why a rank's turn has ended.
#[derive(Clone)]
pub enum Event {
    /// Its shim has made a call.
    Call(Request),
    /// It reads the clock. [`Job::go_on`] gives it the time.
    ReadsClock,
    /// It has nothing to do for this long.
    Sleeps(Time),
    /// It has ended.
    Ended(ExitStatus),
    /// This other rank has ended in the middle of a call, by the doing of a thread or a child.
    OtherEnded(u32, ExitStatus),
    /// It has kept its turn past the spin limit.
    Spun,
    /// The run has been interrupted.
    Interrupted,
    /// It changes a file of which its sandbox has no copy, or its snapshot is of another start. The
    /// thread's next run will do better.
    Outgrown,
}

/// What a rank's processes run until.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Goal {
    /// One needs the simulation.
    Event,
    /// All are blocked or spinning, while the caller waits for its answer.
    Rest,
    /// All are blocked or gone, after the root has ended.
    End,
}

/// What a turn waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Source {
    Output(Stream),
    Input,
    Channel,
    Trap,
    CallerExit,
    RootExit,
}

impl Source {
    pub(super) fn ends_turn(self) -> bool {
        matches!(self, Self::Channel | Self::CallerExit | Self::RootExit)
    }
}

/// What a look at a rank has led to.
enum Tended {
    Busy,
    Woken,
    Reached(Option<Event>),
}

type Sources = SmallVec<[Source; 8]>;

impl Job {
    /// Gives a rank its first turn.
    pub fn begin(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        self.take_turn(
            rank,
            now,
            || question("begin", rank, &[now.as_ps()]),
            |job| {
                if job.is_alive(rank) {
                    return job.answer_call(rank, &Reply::Return(rank.into()), now);
                }
                if let Some(event) = job.catch_up(rank as usize, now)? {
                    return Ok(event);
                }
                job.spawn(rank as usize)?;
                job.run(rank, now)
            },
        )
    }

    /// Sends a rank the reply to its call, without waiting for what it does then.
    pub fn reply(&self, rank: u32, reply: &Reply<'_>) -> Result<(), HostError> {
        let mut sent = Ok(());
        let send = || {
            sent = self.send_reply(rank, reply);
            Ok(Vec::new())
        };
        // A tape that has no such reply says so at the rank's next turn.
        let _ = self.tape.borrow_mut().access(|| question("reply", rank, &[reply.digest()]), send);
        sent
    }

    /// Answers a rank's call, and lets it run.
    pub fn resume(&mut self, rank: u32, reply: &Reply<'_>, now: Time) -> Result<Event, HostError> {
        let question = || question("resume", rank, &[now.as_ps(), reply.digest()]);
        self.take_turn(rank, now, question, |job| job.answer_call(rank, reply, now))
    }

    /// Lets a rank run, when the simulated time is `now`.
    pub fn go_on(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        self.take_turn(
            rank,
            now,
            || question("go on", rank, &[now.as_ps()]),
            |job| job.run(rank, now),
        )
    }

    /// Has the rank take its `turn`, or the tape say how that went.
    fn take_turn(
        &mut self,
        rank: u32,
        now: Time,
        question: impl FnOnce() -> Digest,
        turn: impl FnOnce(&mut Self) -> Result<Event, HostError>,
    ) -> Result<Event, HostError> {
        if !self.tape.get_mut().stands_in() {
            return turn(self).inspect(|event| self.tape.get_mut().record_turn(question, event));
        }
        let Some(Answer::Turn(output, event)) = self.tape.get_mut().play(question()) else {
            return Ok(Event::Outgrown);
        };
        let writer = Writer { rank, host_name: &self.guests[rank as usize].seat.host_name, now };
        output.iter().for_each(|(stream, bytes)| self.capture.add(writer, *stream, bytes));
        Ok(event)
    }

    fn send_reply(&self, rank: u32, reply: &Reply<'_>) -> Result<(), HostError> {
        let mut channel = self.guests[rank as usize].channel.iter();
        channel.try_for_each(|channel| channel.reply(reply)).to("answer a rank")
    }

    fn answer_call(&mut self, rank: u32, reply: &Reply<'_>, now: Time) -> Result<Event, HostError> {
        if let Some(event) = self.catch_up(rank as usize, now)? {
            return Ok(event);
        }
        // A signal that has fallen due during the call is delivered before it returns.
        self.guests[rank as usize].timers.fire(now)?;
        self.send_reply(rank, reply)?;
        self.run(rank, now)
    }

    fn run(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        let rank = rank as usize;
        self.set_wake_up(rank, None);
        if let Some(pause) = self.guests[rank].pause.take() {
            if let Some(event) = self.catch_up(rank, now)? {
                return Ok(event);
            }
            match pause {
                Pause::Clock(pending) => self.answer_pending(rank, &pending, now)?,
                Pause::Sleep if self.guests[rank].company.is_present => {
                    self.wake_one(rank, now)?;
                }
                Pause::Sleep => {}
            }
        }
        let Some(event) = self.drive(rank, now, Goal::Event)? else {
            unreachable!("only an event ends a turn")
        };
        let is_call = matches!(event, Event::Call(_));
        if self.guests[rank].company.is_present && (is_call || matches!(event, Event::ReadsClock)) {
            if let Some(instead) = self.drive(rank, now, Goal::Rest)? {
                return Ok(instead);
            }
            let guest = &self.guests[rank];
            let due = guest.next_deadline(now).filter(|_| is_call && guest.company.is_present);
            self.set_wake_up(rank, due);
        }
        Ok(event)
    }

    /// Serves a rank's processes until there is an event, or until they have reached `goal`.
    pub(super) fn drive(
        &mut self,
        rank: usize,
        now: Time,
        goal: Goal,
    ) -> Result<Option<Event>, HostError> {
        self.guests[rank].company.stir();
        let mut since = Instant::now();
        let (mut looked, mut tick, mut is_silent) = (since, FIRST_TICK, false);
        loop {
            if self.interrupt.is_raised() {
                return Ok(Some(Event::Interrupted));
            }
            let is_alone = !self.guests[rank].company.is_present;
            if is_alone && self.wake_one(rank, now)? {
                is_silent = false;
            } else if is_silent
                || is_alone && !self.guests[rank].waits.is_empty()
                || !is_alone && looked.elapsed() > SHORT_TICK
            {
                match self.tend(rank, now, goal, since)? {
                    Tended::Busy => {}
                    Tended::Woken => tick = FIRST_TICK,
                    Tended::Reached(event) => return Ok(event),
                }
                looked = Instant::now();
            }
            let ready = self.ready_sources(rank, goal, is_silent, tick)?;
            is_silent = ready.is_empty();
            tick = if is_silent { SHORT_TICK.min(2 * tick) } else { FIRST_TICK };
            for source in ready {
                let draining = matches!(source, Source::Output(_)).then(Instant::now);
                if let Some(event) = self.serve(rank, source, now, goal)? {
                    return Ok(Some(event));
                }
                // A slow reader of the echo, such as a pager, is not the rank's doing.
                since += draining.map_or(Duration::ZERO, |start| start.elapsed());
                // A greeting has served the other sources meanwhile.
                if source == Source::Channel {
                    break;
                }
            }
            if is_silent && goal == Goal::Event && self.awaits_input(rank) {
                since = Instant::now();
            }
            if since.elapsed() + self.guests[rank].spun > self.launch.spin_limit {
                return Ok(Some(Event::Spun));
            }
        }
    }

    /// Fires the timers that are due, or else ends one wait that is over. Returns whether it did.
    pub(super) fn wake_one(&mut self, rank: usize, now: Time) -> Result<bool, HostError> {
        let (guest, listener) = (&mut self.guests[rank], &self.stage.sandbox.listener);
        let has_fired = guest.timers.fire(now)?;
        let mut release = || -> std::io::Result<bool> {
            Ok(guest.waits.release_ready(listener, now)?
                || !has_fired && guest.waits.release_due(listener, now)?
                || guest.waits.release_signalled(listener, now)?)
        };
        let has_woken = release().to("end a wait")? || has_fired;
        if has_woken {
            guest.company.stir();
        }
        Ok(has_woken)
    }

    /// If the rank is at rest, wakes a part of it. If none is due, it sleeps until one is.
    fn tend(
        &mut self,
        rank: usize,
        now: Time,
        goal: Goal,
        since: Instant,
    ) -> Result<Tended, HostError> {
        let guest = &self.guests[rank];
        let (next, is_alone) = (guest.next_deadline(now), !guest.company.is_present);
        let may_want_input = guest.feed.is_some()
            && (guest.waits.is_empty() || guest.waits.is_any_for_descriptors());
        if goal == Goal::Event && next.is_none() && !may_want_input {
            return Ok(Tended::Busy);
        }
        let spun = match self.activity(rank, goal) {
            Activity::Blocked => None,
            Activity::Spinning(time) if goal != Goal::End => Some(time),
            Activity::Spinning(_) | Activity::Running => return Ok(Tended::Busy),
        };
        if !is_alone && self.wake_one(rank, now)? {
            return Ok(Tended::Woken);
        }
        if goal != Goal::Event {
            if spun.is_none() {
                self.review_company(rank);
            }
            return Ok(Tended::Reached(None));
        }
        let wants_input = may_want_input && spun.is_none() || self.awaits_input(rank);
        if let Some(feed) = self.guests[rank].feed.as_ref().filter(|_| wants_input)
            && (feed.refill()? || self.awaits_input(rank))
        {
            return Ok(Tended::Busy);
        }
        // A spinner may be computing, so it outlasts only a deadline that it would on a real machine.
        let is_reached = |left: &Time| spun.is_none_or(|spun| spun >= duration(*left));
        let Some(left) = next.map(|next| next - now).filter(is_reached) else {
            return Ok(Tended::Busy);
        };
        let guest = &mut self.guests[rank];
        guest.spun = if spun.is_some() { guest.spun + since.elapsed() } else { Duration::ZERO };
        guest.pause = Some(Pause::Sleep);
        Ok(Tended::Reached(Some(Event::Sleeps(left))))
    }

    fn awaits_input(&self, rank: usize) -> bool {
        self.guests[rank].feed.as_ref().is_some_and(|feed| {
            let mut family = self.family(rank).into_iter();
            family.any(|task| task.blocked_on().is_some_and(|it| feed.is(&it)))
        })
    }

    /// Waits a moment for something to serve: for `tick`, if other threads are to come to rest.
    fn ready_sources(
        &mut self,
        rank: usize,
        goal: Goal,
        is_silent: bool,
        tick: Duration,
    ) -> Result<Sources, HostError> {
        let guest = &mut self.guests[rank];
        guest.feed.take_if(|feed| feed.pump() == Flow::Ended);
        let is_hungry = guest.feed.as_ref().is_some_and(|feed| is_silent || feed.has_begun());
        let has_deadline = !guest.waits.is_empty() || guest.timers.next().is_some();
        let patience = if guest.company.is_present && (has_deadline || goal != Goal::Event) {
            tick
        } else if has_deadline || is_hungry {
            SHORT_TICK
        } else {
            TICK
        };
        self.poll(rank, goal, patience).to("wait for a rank")
    }

    pub(super) fn poll(&self, rank: usize, goal: Goal, patience: Duration) -> nix::Result<Sources> {
        let (guest, sandbox) = (&self.guests[rank], &self.stage.sandbox);
        if sandbox.listener.has_put_off() {
            return Ok(Sources::from_slice(&[Source::Trap]));
        }
        let backlog = guest.feed.as_ref().filter(|feed| feed.has_backlog());
        // The pipes are looked at last and served first, so that what a rank wrote before a call or its
        // end is never left for the next rank's turn.
        let sources: [(Source, Option<BorrowedFd<'_>>); 7] = [
            (Source::RootExit, guest.root.as_ref().and_then(|it| Some(it.exit.as_ref()?.as_fd()))),
            (
                Source::CallerExit,
                guest.caller.as_ref().and_then(|it| Some(it.exit.as_ref()?.as_fd())),
            ),
            (Source::Trap, Some(sandbox.listener.as_fd())),
            (
                Source::Channel,
                guest.channel.as_ref().filter(|_| goal == Goal::Event).map(AsFd::as_fd),
            ),
            (Source::Input, backlog.map(AsFd::as_fd)),
            (Source::Output(Stream::Err), Some(sandbox.streams[1].as_fd())),
            (Source::Output(Stream::Out), Some(sandbox.streams[0].as_fd())),
        ];
        let sources = sources.iter().filter_map(|(source, file)| Some((*source, (*file)?)));
        let events =
            |source| if source == Source::Input { PollFlags::POLLOUT } else { PollFlags::POLLIN };
        let mut polled = SmallVec::<[_; 8]>::from_iter(
            sources.clone().map(|(it, file)| PollFd::new(file, events(it))),
        );
        match ppoll(&mut polled, Some(patience.into()), None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(cause) => return Err(cause),
        }
        let ready = sources.zip(polled).filter(|(_, polled)| polled.any() == Some(true));
        let mut ready = Sources::from_iter(ready.map(|((source, _), _)| source));
        ready.reverse();
        Ok(ready)
    }

    fn serve(
        &mut self,
        rank: usize,
        source: Source,
        now: Time,
        goal: Goal,
    ) -> Result<Option<Event>, HostError> {
        match source {
            Source::Output(stream) => self.drain(rank, stream, now).map(|()| None),
            Source::Input => Ok(None),
            Source::Channel => self.receive(rank, now),
            Source::Trap => self.serve_trap(rank, now, goal),
            Source::CallerExit => {
                let guest = &mut self.guests[rank];
                (guest.caller, guest.company.is_present) = (None, true);
                Ok(None)
            }
            Source::RootExit => self.end(rank, now).map(Some),
        }
    }

    /// Takes what is in a pipe, which one read does.
    fn drain(&mut self, rank: usize, stream: Stream, now: Time) -> Result<(), HostError> {
        let mut pipe = &self.stage.sandbox.streams[stream as usize];
        let mut bytes = vec![0; sys::unread_bytes(pipe.as_fd()).to("look into a pipe")? as usize];
        if bytes.is_empty() {
            return Err(Errno::EPIPE).to("reach the sandbox, whose keeper has been killed");
        }
        pipe.read_exact(&mut bytes).to("read a rank's output")?;
        let writer =
            Writer { rank: rank as u32, host_name: &self.guests[rank].seat.host_name, now };
        self.capture.add(writer, stream, &bytes);
        self.tape.get_mut().record_output(stream, &bytes);
        Ok(())
    }

    fn receive(&mut self, rank: usize, now: Time) -> Result<Option<Event>, HostError> {
        let guest = &mut self.guests[rank];
        let Some(channel) = &guest.channel else { unreachable!("only a channel has this source") };
        // Behind a wrapper, a greeting comes from a process that is not yet known.
        let received = match self.stage.template(rank, guest.seat.program) {
            Some(_) => channel.receive().map(|it| it.map(|request| (request, None))),
            None => channel.receive_with_sender().map(|it| it.map(|(it, pid)| (it, Some(pid)))),
        };
        match received.to("receive from a rank")? {
            Some((hello, Some(pid))) if hello.name() == MARK => {
                return self.greet(rank, hello, Task(pid), now);
            }
            Some((request, _)) => {
                (guest.has_called, guest.yields, guest.spun) = (true, 0, Duration::ZERO);
                guest.caller.iter().for_each(|caller| guest.company.acquit(caller.task));
                return Ok(Some(Event::Call(request)));
            }
            None => {
                guest.channel = None;
                guest.watch_root()?;
            }
        }
        Ok(None)
    }

    /// A wrapper has started a program with the shim.
    fn greet(
        &mut self,
        rank: usize,
        hello: Request,
        task: Task,
        now: Time,
    ) -> Result<Option<Event>, HostError> {
        let guest = &mut self.guests[rank];
        let program = &self.launch.programs[guest.seat.program];
        if guest.has_called {
            let cause = "it starts a second MPI program as the same rank, and a job has only one";
            return Err(HostError::Start(program.name.clone(), cause.into()));
        }
        let file = self.stage.sandbox.executable_of(task.0).unwrap_or(program.file.clone());
        let image = Image::new(hello, &file);
        require_access(Memory(task.0), &image)?;
        let is_root = guest.root.as_ref().is_some_and(|root| root.task == task);
        let exit = (!is_root).then(|| sys::pidfd_open(task.0)).transpose().to("watch a rank")?;
        (guest.caller, guest.image) = (Some(Caller { task, exit }), Some(image));
        self.pids.push(task.0);
        // Most scripts only wait for the program from here on, and then its calls need no look.
        if let Some(event) = self.drive(rank, now, Goal::Rest)? {
            return Ok(Some(event));
        }
        self.send_reply(rank as u32, &Reply::Return(rank as i64)).map(|()| None)
    }

    fn end(&mut self, rank: usize, now: Time) -> Result<Event, HostError> {
        let guest = &mut self.guests[rank];
        (guest.caller, guest.channel, guest.feed) = (None, None, None);
        let Some(root) = guest.root.take() else { unreachable!("only a root has this source") };
        let status = self.reap(rank, &root)?;
        if self.guests[rank].company.is_present {
            if !status.success() {
                self.note_task_shortage();
            }
            match self.see_out(rank, now)? {
                Some(Event::Spun) if !status.success() => {}
                Some(event) => return Ok(event),
                None => {}
            }
        }
        self.close_output(rank as u32, now);
        self.stage.sandbox.require_decoys_unused()?;
        // A shell gives 128 and the number of the signal that killed its command.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        let cause = match signal {
            Some(libc::SIGKILL) if !self.has_sent_sigkill && status.signal().is_some() => {
                "SIGKILL from outside the job, as happens when the host runs out of memory"
            }
            Some(libc::SIGXCPU) => "the host's limit on CPU time (ulimit -t)",
            Some(libc::SIGXFSZ) => "the host's limit on the size of a file (ulimit -f)",
            _ => return Ok(Event::Ended(status)),
        };
        Err(HostError::Limit(format!("rank {rank} was killed by {cause}")))
    }
}
