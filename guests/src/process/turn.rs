//! A rank's turn: its processes run until one needs the simulation.
//!
//! A rank may have threads and children. Simulated time passes for them only when all are blocked, so
//! it does not depend on how fast the host runs them.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rankle_sim_core::Time;
use smallvec::SmallVec;

use super::channel::{MARK, Reply, Request};
use super::error::{Attempt, HostError};
use super::input::Flow;
use super::job::{Caller, Job};
use super::memory::Memory;
use super::output::{Stream, Writer};
use super::stage::require_access;
use super::tasks::Task;
use super::template::Image;
use crate::sys;

/// A silent rank is looked at this often, in milliseconds: soon if it may be waiting for rankle.
const TICK_MS: u8 = 20;
const SHORT_TICK_MS: u8 = 1;

/// Why a rank's turn has ended.
pub enum Event {
    /// Its shim has made a call.
    Call(Request),
    /// It reads the clock. [`Job::go_on`] gives it the time.
    ReadsClock,
    /// It has nothing to do for this long.
    Sleeps(Time),
    /// It has ended.
    Ended(ExitStatus),
    /// It has kept its turn past the spin limit.
    Spun,
    /// The run has been interrupted.
    Interrupted,
    /// It changes a file of which its sandbox has no copy. The thread's next run will have one.
    Outgrown,
}

/// What a turn waits for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    Output(Stream),
    Input,
    Channel,
    Trap,
    CallerExit,
    RootExit,
}

type Sources = SmallVec<[Source; 8]>;

impl Job {
    /// Gives a rank its first turn.
    pub fn begin(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        if self.is_alive(rank) {
            return self.resume(rank, &Reply::Return(rank.into()), now);
        }
        self.spawn(rank as usize)?;
        self.go_on(rank, now)
    }

    /// Sends a rank the reply to its call, without waiting for what it does then.
    pub fn reply(&self, rank: u32, reply: &Reply<'_>) -> Result<(), HostError> {
        let mut channel = self.guests[rank as usize].channel.iter();
        channel.try_for_each(|channel| channel.reply(reply)).to("answer a rank")
    }

    /// Answers a rank's call, and lets it run.
    pub fn resume(&mut self, rank: u32, reply: &Reply<'_>, now: Time) -> Result<Event, HostError> {
        // A signal that has fallen due during the call is delivered before it returns.
        self.guests[rank as usize].timers.fire(now)?;
        self.reply(rank, reply)?;
        self.go_on(rank, now)
    }

    /// Lets a rank run, when the simulated time is `now`.
    pub fn go_on(&mut self, rank: u32, now: Time) -> Result<Event, HostError> {
        let rank = rank as usize;
        self.answer_pending(rank, now)?;
        let mut since = Instant::now();
        let mut is_silent = false;
        loop {
            if self.interrupt.is_raised() {
                return Ok(Event::Interrupted);
            }
            if let Some(event) = self.tend(rank, now, is_silent)? {
                return Ok(event);
            }
            let ready = self.ready_sources(rank, is_silent)?;
            is_silent = ready.is_empty();
            for source in ready {
                let draining = matches!(source, Source::Output(_)).then(Instant::now);
                if let Some(event) = self.serve(rank, source, now)? {
                    return Ok(event);
                }
                // A slow reader of the echo, such as a pager, is not the rank's doing.
                since += draining.map_or(Duration::ZERO, |start| start.elapsed());
            }
            if is_silent && self.awaits_input(rank) {
                since = Instant::now();
            }
            if since.elapsed() > self.launch.spin_limit {
                return Ok(Event::Spun);
            }
        }
    }

    /// Ends the waits and fires the timers that it is time for. If there are none, and all of the rank
    /// is blocked, it sleeps until the next.
    fn tend(
        &mut self,
        rank: usize,
        now: Time,
        is_silent: bool,
    ) -> Result<Option<Event>, HostError> {
        let (guest, listener) = (&mut self.guests[rank], &self.stage.sandbox.listener);
        let has_waits = !guest.waits.is_empty();
        let has_fired = guest.timers.fire(now)?;
        if !has_waits && !is_silent {
            return Ok(None);
        }
        let mut release = || -> std::io::Result<bool> {
            Ok(guest.waits.release_ready(listener, now)?
                || has_fired && guest.waits.release_signalled(listener, now)?
                || guest.waits.release_due(listener, now)?
                || guest.waits.release_signalled(listener, now)?)
        };
        if release().to("end a wait")? || has_fired {
            return Ok(None);
        }
        let next = guest.waits.next(now).into_iter().chain(guest.timers.next()).min();
        let may_want_input =
            guest.feed.is_some() && (!has_waits || guest.waits.is_any_for_descriptors());
        if next.is_none() && !may_want_input || !self.is_blocked(rank) {
            return Ok(None);
        }
        let guest = &mut self.guests[rank];
        // What it waits for may have come just before it blocked.
        if guest.waits.release_ready(&self.stage.sandbox.listener, now).to("end a wait")? {
            return Ok(None);
        }
        let wants_input = may_want_input || self.awaits_input(rank);
        if let Some(feed) = self.guests[rank].feed.as_ref().filter(|_| wants_input)
            && (feed.refill()? || self.awaits_input(rank))
        {
            return Ok(None);
        }
        Ok(next.map(|next| Event::Sleeps(next - now)))
    }

    /// Whether none of the rank's threads and children can do anything by itself.
    fn is_blocked(&self, rank: usize) -> bool {
        let guest = &self.guests[rank];
        let Some(root) = guest.root.as_ref().map(|root| root.task) else { return false };
        if guest.waits.holds(root) && root.is_alone() {
            return true;
        }
        let rest = |task: Task| if guest.waits.holds(task) { Some(0) } else { task.rest() };
        let look = || -> Option<Vec<_>> {
            root.family().into_iter().map(|task| Some((task, rest(task)?))).collect()
        };
        // One may wake another between two glances, so a second look must find none has run. One
        // that is blocked in a call to rankle is not at rest.
        let first = look();
        first.is_some() && first == look() && self.poll(rank, 0).is_ok_and(|it| it.is_empty())
    }

    fn awaits_input(&self, rank: usize) -> bool {
        let guest = &self.guests[rank];
        guest.feed.as_ref().zip(guest.root.as_ref()).is_some_and(|(feed, root)| {
            root.task
                .family()
                .into_iter()
                .any(|task| task.blocked_on().is_some_and(|it| feed.is(&it)))
        })
    }

    /// Waits a moment for something to serve.
    fn ready_sources(&mut self, rank: usize, is_silent: bool) -> Result<Sources, HostError> {
        let guest = &mut self.guests[rank];
        guest.feed.take_if(|feed| feed.pump() == Flow::Ended);
        let is_hungry = guest.feed.as_ref().is_some_and(|feed| is_silent || feed.has_begun());
        let may_be_waiting = is_hungry || !guest.waits.is_empty() || guest.timers.next().is_some();
        self.poll(rank, if may_be_waiting { SHORT_TICK_MS } else { TICK_MS }).to("wait for a rank")
    }

    fn poll(&self, rank: usize, milliseconds: u8) -> nix::Result<Sources> {
        let (guest, sandbox) = (&self.guests[rank], &self.stage.sandbox);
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
            (Source::Channel, guest.channel.as_ref().map(AsFd::as_fd)),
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
        match poll(&mut polled, PollTimeout::from(milliseconds)) {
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
    ) -> Result<Option<Event>, HostError> {
        match source {
            Source::Output(stream) => self.drain(rank, stream, now).map(|()| None),
            Source::Input => Ok(None),
            Source::Channel => self.receive(rank),
            Source::Trap => self.serve_trap(rank, now),
            Source::CallerExit => {
                self.guests[rank].caller = None;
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
        Ok(())
    }

    fn receive(&mut self, rank: usize) -> Result<Option<Event>, HostError> {
        let guest = &mut self.guests[rank];
        let Some(channel) = &guest.channel else { unreachable!("only a channel has this source") };
        // Behind a wrapper, a greeting comes from a process that is not yet known.
        let received = match self.stage.templates[guest.seat.program] {
            Some(_) => channel.receive().map(|it| it.map(|request| (request, None))),
            None => channel.receive_with_sender().map(|it| it.map(|(it, pid)| (it, Some(pid)))),
        };
        match received.to("receive from a rank")? {
            Some((hello, Some(pid))) if hello.name() == MARK => {
                self.greet(rank, hello, Task(pid))?
            }
            Some((request, _)) => {
                guest.has_called = true;
                return Ok(Some(Event::Call(request)));
            }
            None => {
                guest.channel = None;
                if let Some(root) = guest.root.as_mut().filter(|root| root.exit.is_none()) {
                    root.exit = Some(sys::pidfd_open(root.task.0).to("watch a rank")?);
                }
            }
        }
        Ok(None)
    }

    /// A wrapper has started a program with the shim.
    fn greet(&mut self, rank: usize, hello: Request, task: Task) -> Result<(), HostError> {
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
        self.reply(rank as u32, &Reply::Return(rank as i64))
    }

    fn end(&mut self, rank: usize, now: Time) -> Result<Event, HostError> {
        let guest = &mut self.guests[rank];
        (guest.caller, guest.channel, guest.feed) = (None, None, None);
        let Some(root) = guest.root.take() else { unreachable!("only a root has this source") };
        let status = self.reap(rank, &root)?;
        self.close_output(rank as u32, now);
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
