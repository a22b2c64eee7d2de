//! The processes of one run.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::ExitStatus;
use std::rc::Rc;
use std::time::Duration;

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use rankle_observation::SourceLine;
use rankle_sim_core::{Interrupt, Map, Time};

use super::channel::Channel;
use super::cores::Affinity;
use super::debugger::Debuggee;
use super::error::{Attempt, HostError};
use super::frame::Frame;
use super::input::{Feed, Input, file_of};
use super::mailbox::Mailbox;
use super::output::{Capture, Remarks, Stream, Writer};
use super::program::Program;
use super::recent::RecentReads;
use super::rest::Company;
use super::sandbox::{Files, Role};
use super::seccomp::Trap;
use super::snapshot::Prologue;
use super::stage::Stage;
use super::tape::Tape;
use super::tasks::Task;
use super::template::Image;
use super::threads::Threads;
use super::timers::Timers;
use super::trap::Pending;
use super::waits::Waits;
use super::wire::Helper;
use crate::sys;

/// With less room than this, the copies of files are taken to have run out of it.
const FULL_BYTES: u64 = 64 << 10;

/// What all the runs of a job have in common. A thread keeps its sandbox while this stays the same.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Launch {
    /// The programs that its ranks run.
    pub programs: Vec<Program>,
    /// The names of the variables that differ from rank to rank.
    pub variables: &'static [&'static str],
    /// The node of each rank, or anything else that a snapshot depends on.
    pub placement: Vec<u32>,
    /// Where the files that they write go.
    pub files: Files,
    /// The bytes of memory that private files may take.
    pub file_room: u64,
    /// How long a rank may keep its turn, by the wall clock.
    pub spin_limit: Duration,
    /// Changes whenever the programs' files do, or the machine that they start on.
    pub version: u64,
    /// Whether its runs come to [`Job::reach_snapshot`] by the same way, and may be forked from there.
    pub has_snapshot: bool,
}

/// What is particular to one rank.
pub struct Seat {
    /// Its place in [`Launch::programs`].
    pub program: usize,
    /// What `uname` and `gethostname` give it.
    pub host_name: String,
    /// The values of [`Launch::variables`].
    pub values: Vec<String>,
    /// Its standard input, unless that is empty.
    pub input: Option<Input>,
}

/// The process that a rank started as.
pub(super) struct Root {
    pub(super) task: Task,
    /// As the sandbox numbers it.
    inner_pid: i32,
    /// Readable once it has ended. A forked rank gets one only when it needs it.
    pub(super) exit: Option<OwnedFd>,
}

/// The process that has the shim: the root, or one that a wrapper has started.
pub(super) struct Caller {
    pub(super) task: Task,
    /// Readable once it has ended, if it is not the root. Its pid may then become a stranger's.
    pub(super) exit: Option<OwnedFd>,
}

/// What the simulation is spending time on for a rank that is in no call.
pub(super) enum Pause {
    Clock(Pending),
    Sleep,
}

pub(super) struct Guest {
    pub(super) seat: Seat,
    pub(super) root: Option<Root>,
    pub(super) caller: Option<Caller>,
    /// Of its latest caller. It stays when that has ended.
    pub(super) image: Option<Rc<Image>>,
    pub(super) has_called: bool,
    pub(super) channel: Option<Channel>,
    /// Of the call that it is in, if nothing else can change that memory meanwhile.
    pub(super) frame: RefCell<Option<Frame>>,
    pub(super) feed: Option<Feed>,
    /// The text that it was given as input. Its position is the rank's.
    pub(super) input_file: Option<File>,
    pub(super) pause: Option<Pause>,
    pub(super) company: Company,
    pub(super) threads: Option<Threads>,
    /// Its entry in [`Job::wake_ups`].
    pub(super) wake_up: Option<Time>,
    /// How often its threads have yielded since its latest call.
    pub(super) yields: u32,
    /// How long it has spun in earlier turns, by the wall clock, since its latest call.
    pub(super) spun: Duration,
    pub(super) waits: Waits,
    pub(super) timers: Timers,
    /// The latest time that each of its other threads has read.
    pub(super) readings: Map<Task, Time>,
}

/// The processes of one run, by rank. Dropping it ends them.
pub struct Job {
    pub(super) guests: Vec<Guest>,
    /// The rank of each root and each orphan.
    pub(super) ranks: Map<Task, usize>,
    /// When the threads or children of each rank that is in a call must next be woken.
    pub(super) wake_ups: BTreeSet<(Time, usize)>,
    /// Of every root and caller that there has been.
    pub(super) pids: Vec<Pid>,
    pub(super) capture: Capture,
    pub(super) interrupt: Interrupt,
    pub(super) launch: Launch,
    /// One of them has sent a `SIGKILL`, so one that dies of it may not be the host's doing.
    pub(super) has_sent_sigkill: bool,
    /// A limit of the host's that a process has met. The program may have coped.
    pub(super) shortage: Option<String>,
    pub(super) tape: RefCell<Tape>,
    pub(super) recent_reads: RefCell<RecentReads>,
    pub(super) prologue: Prologue,
    pub(super) debuggee: Option<Debuggee>,
    pub(super) stage: Stage,
    _pinned: Affinity,
}

impl Job {
    /// Makes a process for each seat, which waits for its first turn.
    pub fn start(
        launch: Launch,
        seats: Vec<Seat>,
        capture: Capture,
        interrupt: Interrupt,
    ) -> Result<Self, HostError> {
        let stage = Stage::of(&launch)?;
        let may_record = launch.has_snapshot && launch.files == Files::Private;
        let tape = match &stage.snapshot {
            Some(snapshot) => Tape::Playing(snapshot.tape.clone(), 0),
            None if may_record && stage.wants_snapshot() => Tape::recording(),
            None => Tape::Off,
        };
        let mut job = Self {
            guests: seats.into_iter().map(Guest::new).collect(),
            ranks: Map::default(),
            wake_ups: BTreeSet::new(),
            pids: Vec::new(),
            capture,
            interrupt,
            launch,
            has_sent_sigkill: false,
            shortage: None,
            tape: RefCell::new(tape),
            recent_reads: RefCell::default(),
            prologue: Prologue::default(),
            debuggee: None,
            _pinned: stage.core.pin(),
            stage,
        };
        job.stage.snapshot.iter().try_for_each(|snapshot| job.restore(snapshot))?;
        // All are forked now, so that a rank's pid does not depend on the schedule.
        for rank in 0..job.guests.len() {
            job.fork(rank).to(format!("start a process for rank {rank}"))?;
        }
        Ok(job)
    }

    fn variables(&self, rank: usize) -> Vec<(String, String)> {
        let names = self.launch.variables.iter().map(|&name| name.to_owned());
        names.zip(self.guests[rank].seat.values.iter().cloned()).collect()
    }

    fn fork(&mut self, rank: usize) -> io::Result<()> {
        let program = self.guests[rank].seat.program;
        let Some(template) = self.stage.template(rank, program) else { return Ok(()) };
        let program = &self.launch.programs[program];
        let (directory, variables) = match &self.stage.snapshot {
            Some(snapshot) => (snapshot.ranks[rank].1.clone(), Vec::new()),
            None => (self.stage.sandbox.directory(&program.directory), self.variables(rank)),
        };
        let guest = &mut self.guests[rank];
        let (channel, theirs) = guest.connect()?;
        template.fork(&directory, &variables, &borrow_all(&theirs))?;
        drop(theirs);
        let image = template.image.clone();
        image.mailbox.iter().for_each(Mailbox::reset);
        // Libraries have handlers for a fork, which may make any system call.
        self.stage.await_message(&channel, self.launch.spin_limit).map_err(io::Error::other)?;
        // The template closes the channel if it cannot fork.
        let (start, pid) = channel.receive_with_sender()?.ok_or(Errno::EAGAIN)?;
        channel.0.forget_senders()?;
        let [inner_pid, error, ..] = start.request.arguments.map(|word| word as i32);
        guest.root = Some(Root { task: Task(pid), inner_pid, exit: None });
        guest.caller = Some(Caller { task: Task(pid), exit: None });
        (guest.image, guest.channel) = (Some(image), Some(channel));
        self.ranks.insert(Task(pid), rank);
        self.pids.push(pid);
        if error != 0 { Err(io::Error::from_raw_os_error(error)) } else { Ok(()) }
    }

    /// Starts the wrapper of a rank that has no template. It runs at once.
    pub(super) fn spawn(&mut self, rank: usize) -> Result<(), HostError> {
        let variables = self.variables(rank);
        let guest = &mut self.guests[rank];
        let program = &self.launch.programs[guest.seat.program];
        let (channel, theirs) = guest.connect().to("make a channel")?;
        let inner_pid =
            self.stage.sandbox.spawn(program, Role::Rank, &variables, &borrow_all(&theirs))?;
        let started =
            channel.receive_with_sender().and_then(|start| Ok(start.ok_or(Errno::EPIPE)?.1));
        let pid = started.to("receive from a rank")?;
        let exit = Some(sys::pidfd_open(pid).to("watch a rank")?);
        (guest.root, guest.channel) =
            (Some(Root { task: Task(pid), inner_pid, exit }), Some(channel));
        guest.company.is_present = true;
        self.ranks.insert(Task(pid), rank);
        self.pids.push(pid);
        Ok(())
    }

    /// How the root of a rank has ended, which it has.
    pub(super) fn reap(&mut self, rank: usize, root: &Root) -> Result<ExitStatus, HostError> {
        self.ranks.swap_remove(&root.task);
        match self.stage.template(rank, self.guests[rank].seat.program) {
            Some(template) => template.reap(root.inner_pid).to("learn how a rank ended"),
            None => self.stage.sandbox.reap(root.inner_pid),
        }
    }

    /// Whether the rank has started, and not yet ended.
    pub fn is_alive(&self, rank: u32) -> bool {
        self.guests[rank as usize].root.is_some()
    }

    /// Whether a program with the shim has run as this rank.
    pub fn has_shim(&self, rank: u32) -> bool {
        self.guests[rank as usize].image.is_some()
    }

    /// The address of one of the shim's functions in a rank that has made a call.
    pub fn helper(&self, rank: u32, helper: Helper) -> i64 {
        let Some(image) = &self.guests[rank as usize].image else {
            unreachable!("rank {rank} has made no call")
        };
        image.address(helper)
    }

    /// Where the call that returns to `site` is.
    pub fn place(&self, rank: u32, site: u64) -> Option<SourceLine> {
        self.guests[rank as usize].image.as_ref()?.places.of(site)
    }

    /// Finds out which file the code at `site` is from, while the rank's process is there to ask.
    pub fn notice_site(&self, rank: u32, site: u64) {
        let Guest { image, caller, .. } = &self.guests[rank as usize];
        image.iter().zip(caller).for_each(|(image, caller)| {
            image.places.notice(site, caller.task, &self.stage.sandbox)
        });
    }

    /// A site that stands for a line of a script.
    pub fn site_in_script(&self, rank: u32, file: Vec<u8>, line: u64) -> u64 {
        self.guests[rank as usize]
            .image
            .as_ref()
            .map_or(0, |image| image.places.in_script(file, line))
    }

    /// Opens for rankle a file that the rank has open.
    pub fn reopen(&self, rank: u32, descriptor: i64, how: &OpenOptions) -> io::Result<File> {
        let caller = self.guests[rank as usize].caller.as_ref().ok_or(Errno::ESRCH)?;
        how.open(caller.task.entry(&format!("fd/{descriptor}")))
    }

    /// Sends a file for [`Helper::MapFile`] to take, once that has been called.
    pub fn send_file(&self, rank: u32, file: BorrowedFd<'_>) -> Result<(), HostError> {
        let channel = self.guests[rank as usize].reply_channel();
        channel
            .into_iter()
            .try_for_each(|it| it.0.send(&[0], &[file]))
            .to("share memory with a rank")
    }

    /// What has been remarked of a rank's output since this was last called.
    pub fn remarks(&mut self, rank: u32) -> Remarks {
        self.capture.remarks(rank)
    }

    /// Takes the lines that a rank has begun as finished, since it will write no more.
    pub fn close_output(&mut self, rank: u32, now: Time) {
        let host_name = &self.guests[rank as usize].seat.host_name;
        self.capture.close(Writer { rank, host_name, now });
    }

    /// Takes what is kept of a stream.
    pub fn take_output(&mut self, stream: Stream) -> Vec<u8> {
        self.capture.take(stream)
    }

    /// Takes the start of each rank's standard output.
    pub fn take_output_by_rank(&mut self) -> BTreeMap<u32, Vec<u8>> {
        std::mem::take(&mut self.capture.by_rank)
    }

    /// The pids of the ranks, if they differ from run to run.
    pub fn changing_pids(&self) -> Vec<i32> {
        let pids = self.pids.iter().map(|pid| pid.as_raw());
        pids.filter(|_| !self.stage.sandbox.repeats_pids()).collect()
    }

    /// A limit of the host's that a process has met, and that may be why it failed.
    pub fn shortage(&mut self) -> Option<String> {
        if let Err(cause) = self.stage.sandbox.require_decoys_unused() {
            return Some(cause.to_string());
        }
        let is_full = self.stage.sandbox.room_left().is_some_and(|room| room < FULL_BYTES);
        let full = || {
            format!(
                "the files that one schedule writes are held in memory, and have filled the {} MiB \
                 that there is for them. With --real-files they go to disk",
                self.launch.file_room >> 20
            )
        };
        self.shortage.clone().or_else(|| is_full.then(full))
    }

    /// Ends the processes that are left, and keeps the sandbox for this thread's next run.
    pub fn finish(mut self) {
        let left = Vec::from_iter(self.guests.drain(..).filter_map(|guest| guest.root));
        let mut is_sound = left.iter().all(|root| kill(root.task.0, Signal::SIGKILL).is_ok());
        if !left.is_empty() {
            let copies = self.stage.snapshot.iter().flat_map(|it| &it.ranks).map(|it| &it.0);
            let mut templates = self.stage.templates.iter().flatten().chain(copies);
            is_sound &= templates.all(|it| it.reap_all().is_ok());
        }
        self.stage.sandbox.is_spoiled |= !is_sound || self.has_diverged();
        self.stage.keep(self.launch);
    }
}

impl Guest {
    fn new(seat: Seat) -> Self {
        let (root, caller, image, has_called, channel, feed, pause) = Default::default();
        let (company, wake_up, yields, spun, waits, timers, readings) = Default::default();
        Self {
            seat,
            root,
            caller,
            image,
            has_called,
            channel,
            frame: RefCell::new(None),
            feed,
            input_file: None,
            pause,
            company,
            threads: None,
            wake_up,
            yields,
            spun,
            waits,
            timers,
            readings,
        }
    }

    pub(super) fn mailbox(&self) -> Option<&Mailbox> {
        self.image.as_ref()?.mailbox.as_ref()
    }

    /// Whether its caller is all that can run, with no signal or wait to come between.
    pub(super) fn is_alone(&self) -> bool {
        !self.company.is_present
            && self.threads.is_none()
            && self.waits.is_empty()
            && self.timers.next().is_none()
    }

    /// The system call of this thread's that rankle has yet to answer.
    pub(super) fn held_call(&self, thread: Task) -> Option<&Trap> {
        match &self.pause {
            Some(Pause::Clock(Pending(trap, _))) if trap.thread == thread.0 => Some(trap),
            _ => self.waits.trap_of(thread),
        }
    }

    /// When one of its waits or timers must next be looked at.
    pub(super) fn next_deadline(&self, now: Time) -> Option<Time> {
        self.waits.next(now).into_iter().chain(self.timers.next()).min()
    }

    /// Has the end of its root show, where its channel will not show that.
    pub(super) fn watch_root(&mut self) -> Result<(), HostError> {
        if let Some(root) = self.root.as_mut().filter(|root| root.exit.is_none()) {
            root.exit = Some(sys::pidfd_open(root.task.0).to("watch a rank")?);
        }
        Ok(())
    }

    /// Its channel, and its own ends of that and of any standard input.
    fn connect(&mut self) -> io::Result<(Channel, Vec<OwnedFd>)> {
        let (channel, theirs) = Channel::pair()?;
        let stdin = match &self.seat.input {
            None => None,
            Some(Input::Inherited) => {
                let (feed, pipe) = Feed::new()?;
                self.feed = Some(feed);
                Some(pipe)
            }
            Some(Input::Text(text)) => {
                Some(self.input_file.insert(file_of(text)?).try_clone()?.into())
            }
        };
        Ok((channel, [theirs].into_iter().chain(stdin).collect()))
    }
}

fn borrow_all(files: &[OwnedFd]) -> Vec<BorrowedFd<'_>> {
    files.iter().map(AsFd::as_fd).collect()
}
