//! A rank's turn: its processes run until one needs the simulation.
//!
//! A rank may have threads and children. Its turn ends, and its sleepers are woken one by one, only
//! when all of them are at rest, so neither depends on how fast the host runs them.

use std::process::ExitStatus;
use std::time::{Duration, Instant};

use rankle_sim_core::{Digest, Time};

use super::channel::Reply;
use super::error::{Attempt, HostError};
use super::job::{Job, Pause};
use super::mailbox::Mailbox;
use super::output::Writer;
use super::rest::Activity;
use super::sources::{SHORT_TICK, Source};
use super::tape::{Answer, question};
use super::waits::duration;
use super::wire::Request;

/// A rank is looked at this soon after one of its several threads has been heard from.
const FIRST_TICK: Duration = Duration::from_micros(30);

const SPINNER_PAUSE: Time = Time::from_us(500);

/// Why a rank's turn has ended.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub enum Event {
    /// Its shim has made a call.
    Call(Request),
    /// It reads the clock. [`Job::go_on`] gives it the time.
    ReadsClock,
    /// It has nothing to do for this long.
    Sleeps(Time),
    /// One of its threads is waking another, and awaits [`Job::delay_waker`].
    Wakes,
    /// It has threads, and none can go on before [`Job::next_wake`] or a reply.
    Rests,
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

/// What a look at a rank has led to.
#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
enum Tended {
    Busy,
    Woken,
    Reached(Option<Event>),
}

impl Job {
    /// Gives a rank its first turn.
    pub fn begin(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        self.take_turn(
            rank,
            now,
            || question("begin", rank, &[now.as_ps()]),
            |job| {
                if job.is_alive(rank) {
                    job.attach_gdb(rank as usize)?;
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

    pub(super) fn send_reply(&self, rank: u32, reply: &Reply<'_>) -> Result<(), HostError> {
        self.recent_reads.borrow_mut().forget();
        let (guest, mut response) = (&self.guests[rank as usize], reply.response());
        response.stops = self.stops_at_reply(rank as usize).into();
        guest.frame.take().iter().for_each(|frame| frame.enclose(&mut response));
        if guest.threads.is_none()
            && guest.mailbox().is_some_and(|it| it.post(rank as usize, &response))
        {
            return Ok(());
        }
        guest.reply_channel().into_iter().try_for_each(|it| it.reply(&response)).to("answer a rank")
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
        let since = self.has_threads(rank as u32).then(Instant::now);
        let Some(event) = self.drive(rank, now, Goal::Event)? else {
            unreachable!("only an event ends a turn")
        };
        let is_call = matches!(event, Event::Call(_));
        if let Some(since) = since {
            // Its threads may keep yielding to each other, in turns that are all short.
            if !is_call {
                self.guests[rank].spun += since.elapsed();
            }
            let due = self.guests[rank].next_deadline(now);
            self.set_wake_up(rank, due.filter(|_| is_call || matches!(event, Event::Rests)));
        } else if self.guests[rank].company.is_present
            && (is_call || matches!(event, Event::ReadsClock))
        {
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
        self.recent_reads.get_mut().forget();
        self.guests[rank].company.stir();
        let mut since = Instant::now();
        let (mut looked, mut tick, mut is_silent) = (since, FIRST_TICK, false);
        let guest = &self.guests[rank];
        let mut local_answers = guest.mailbox().map(Mailbox::local_answers);
        if goal == Goal::Event && guest.is_alone() {
            guest.mailbox().iter().for_each(|mailbox| mailbox.listen(rank));
        }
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
            if is_silent && self.has_gdb() {
                let listener = &self.stage.sandbox.listener;
                self.guests[rank].waits.release_stopped(listener, now).to("end a wait")?;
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
            let answers = self.guests[rank].mailbox().map(Mailbox::local_answers);
            let has_called = std::mem::replace(&mut local_answers, answers) != answers;
            if has_called || is_silent && goal == Goal::Event && self.awaits_input(rank) {
                since = Instant::now();
            }
            if since.elapsed() + self.guests[rank].spun > self.launch.spin_limit && !self.has_gdb()
            {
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
        let has_threads = guest.threads.is_some();
        if goal == Goal::Event && next.is_none() && !may_want_input && !has_threads {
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
        if has_threads && spun.is_none() {
            return Ok(Tended::Reached(Some(Event::Rests)));
        }
        // The thread that it waits for may be in a call, or waiting for its turn.
        let next = if has_threads { Some(now + SPINNER_PAUSE) } else { next };
        // A spinner may be computing, so it outlasts only a deadline that it would on a real machine.
        let is_reached = |left: &Time| spun.is_none_or(|spun| spun >= duration(*left));
        let Some(left) = next.map(|next| next - now).filter(is_reached) else {
            return Ok(Tended::Busy);
        };
        let guest = &mut self.guests[rank];
        if !has_threads {
            guest.spun = if spun.is_some() { guest.spun + since.elapsed() } else { Duration::ZERO };
        }
        guest.pause = Some(Pause::Sleep);
        Ok(Tended::Reached(Some(Event::Sleeps(left))))
    }

    fn awaits_input(&self, rank: usize) -> bool {
        self.guests[rank].feed.as_ref().is_some_and(|feed| {
            let mut family = self.family(rank).into_iter();
            family.any(|task| task.blocked_on().is_some_and(|it| feed.is(&it)))
        })
    }
}
