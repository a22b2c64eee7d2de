//! What a rank may be heard from in its turn, and the serving of each.

use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use rankle_sim_core::Time;
use smallvec::SmallVec;

use super::channel::Reply;
use super::error::{Attempt, HostError};
use super::frame::Frame;
use super::input::Flow;
use super::job::{Caller, Job};
use super::memory::Memory;
use super::output::{Stream, Writer};
use super::stage::require_access;
use super::tape::Tape;
use super::tasks::Task;
use super::template::Image;
use super::turn::{Event, Goal};
use super::wire::{MARK, Request};
use crate::sys;

/// A silent rank is looked at this often, and sooner if it may be waiting for rankle.
const TICK: Duration = Duration::from_millis(20);
pub(super) const SHORT_TICK: Duration = Duration::from_millis(1);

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

type Sources = SmallVec<[Source; 8]>;

impl Job {
    /// Waits a moment for something to serve: for `tick`, if other threads are to come to rest.
    pub(super) fn ready_sources(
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
        let patience = if guest.company.is_present
            && (has_deadline || goal != Goal::Event || guest.threads.is_some())
        {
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
        let has_mail = goal == Goal::Event && guest.mailbox().is_some_and(|it| it.has_mail(rank));
        let patience = if has_mail { Duration::ZERO } else { patience };
        match ppoll(&mut polled, Some(patience.into()), None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(cause) => return Err(cause),
        }
        let ready = sources.zip(polled).filter(|((source, _), polled)| {
            // A rank that has closed its channel is not heard, whichever way its call would have gone.
            if *source == Source::Channel
                && polled.revents().is_some_and(|it| it.contains(PollFlags::POLLHUP))
            {
                guest.mailbox().and_then(|mailbox| mailbox.take(rank));
            }
            polled.any() == Some(true) || has_mail && *source == Source::Channel
        });
        let mut ready = Sources::from_iter(ready.map(|((source, _), _)| source));
        ready.reverse();
        Ok(ready)
    }

    pub(super) fn serve(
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
        let mail = guest.mailbox().and_then(|mailbox| mailbox.take(rank));
        let received = match self.stage.template(rank, guest.seat.program) {
            _ if mail.is_some() => Ok(mail.map(|letter| (letter, None))),
            Some(_) => channel.receive().map(|it| it.map(|request| (request, None))),
            None => channel.receive_with_sender().map(|it| it.map(|(it, pid)| (it, Some(pid)))),
        };
        match received.to("receive from a rank")? {
            Some((hello, Some(pid))) if hello.request.name() == MARK => {
                return self.greet(rank, hello.request, Task(pid), now);
            }
            Some((letter, _)) => {
                (guest.has_called, guest.yields, guest.spun) = (true, 0, Duration::ZERO);
                guest.caller.iter().for_each(|caller| guest.company.acquit(caller.task));
                let is_still = guest.is_alone() && matches!(self.tape.get_mut(), Tape::Off);
                *guest.frame.get_mut() = Frame::of(&letter).filter(|_| is_still);
                return Ok(Some(Event::Call(letter.request)));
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
        let Some(channel) = &guest.channel else { unreachable!("the greeting has come over it") };
        let image = Image::new(hello, &file, channel)?;
        require_access(Memory(task.0), &image)?;
        let is_root = guest.root.as_ref().is_some_and(|root| root.task == task);
        let exit = (!is_root).then(|| sys::pidfd_open(task.0)).transpose().to("watch a rank")?;
        (guest.caller, guest.image) = (Some(Caller { task, exit }), Some(image));
        self.pids.push(task.0);
        // Most scripts only wait for the program from here on, and then its calls need no look.
        if let Some(event) = self.drive(rank, now, Goal::Rest)? {
            return Ok(Some(event));
        }
        self.attach_gdb(rank)?;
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
