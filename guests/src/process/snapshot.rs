//! Copies of all the ranks at one instant, from which later runs are forked.
//!
//! A fork shares more than it copies, so there is no snapshot of a program that has by then changed a
//! file, opened one, read its input, set a timer or started a thread. Its runs start from the beginning.

use std::collections::BTreeSet;
use std::fs;
use std::io::Seek;
use std::os::fd::AsFd;
use std::path::PathBuf;

use nix::errno::Errno;
use procfs::FromRead;
use procfs::process::{MMPermissions, MMapPath, MemoryMaps};
use rankle_sim_core::Digest;

use super::channel::{Channel, Reply};
use super::error::{Attempt, HostError};
use super::input::has_taken_input;
use super::job::Job;
use super::mailbox::MAILBOX;
use super::memory::Memory;
use super::syscall::Syscall;
use super::tape::{Entries, Tape};
use super::tasks::Task;
use super::template::Template;
use super::wire::Helper;

const PAGE: usize = 4096;

pub(super) struct Snapshot {
    /// For each rank: its copy, and its working folder.
    pub(super) ranks: Vec<(Template, PathBuf)>,
    pub(super) tape: Entries,
    segments: Vec<Segment>,
    /// Those that the library had made.
    folders: Vec<PathBuf>,
}

/// Memory that a fork shares with its template, as it was at the snapshot.
struct Segment {
    owner: Memory,
    address: u64,
    bytes: Vec<u8>,
}

/// What the processes have done that bears on a snapshot.
#[derive(Default)]
pub(super) struct Prologue {
    /// The ranks that have entered their library's start-up.
    in_library: BTreeSet<usize>,
    changed: Vec<PathBuf>,
}

/// How a run goes on from the instant of the snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    /// With its processes.
    GoesOn,
    /// It must be made again, from the snapshot that there now is or without the one that there was.
    StartsAgain,
}

/// The parts of a process's memory that it shares and can write, each with what names its pages.
fn shared_memory(task: Task) -> Vec<((u64, u64), u64, usize)> {
    let maps = MemoryMaps::from_file(task.entry("maps")).into_iter().flatten();
    let shared = maps.filter(|it| it.perms.contains(MMPermissions::SHARED | MMPermissions::WRITE));
    let is_mailbox = |name: &MMapPath| matches!(name, MMapPath::Path(path) if path.to_string_lossy().contains(MAILBOX));
    shared
        .filter(|it| !is_mailbox(&it.pathname))
        .map(|it| ((it.inode, it.offset), it.address.0, (it.address.1 - it.address.0) as usize))
        .collect()
}

impl Segment {
    fn of_all(tasks: impl Iterator<Item = Task>) -> Option<Vec<Self>> {
        let (mut segments, mut seen) = (Vec::new(), BTreeSet::new());
        for task in tasks {
            for (pages, address, len) in shared_memory(task) {
                if seen.insert((pages, len)) {
                    let (owner, mut bytes) = (Memory(task.0), vec![0; len]);
                    owner.read(address, &mut bytes).ok()?;
                    segments.push(Self { owner, address, bytes });
                }
            }
        }
        Some(segments)
    }

    /// A run changes few of its pages.
    fn restore(&self) -> Result<(), Errno> {
        const STEP: usize = 64 * PAGE;
        let mut room = vec![0; STEP];
        for (saved, address) in self.bytes.chunks(STEP).zip((self.address..).step_by(STEP)) {
            let present = &mut room[..saved.len()];
            self.owner.read(address, present)?;
            if present != saved {
                self.owner.write(address, saved)?;
            }
        }
        Ok(())
    }
}

/// Whether it has no descriptor but the standard ones, its channel, and those that rankle was started
/// with, unread.
fn has_opened_nothing(task: Task) -> bool {
    let position = |task: &str, number: &str| {
        let facts = fs::read_to_string(format!("/proc/{task}/fdinfo/{number}")).ok()?;
        let flags = facts.lines().find_map(|line| line.strip_prefix("flags:"))?;
        let is_inherited = i32::from_str_radix(flags.trim(), 8).ok()? & libc::O_CLOEXEC == 0;
        facts.lines().next().filter(|_| is_inherited).map(str::to_owned)
    };
    let is_own = |number: &String| {
        let theirs = position(&task.0.to_string(), number);
        !["0", "1", "2"].contains(&number.as_str())
            && (theirs.is_none() || theirs != position("self", number))
    };
    let open = fs::read_dir(task.entry("fd")).into_iter().flatten().flatten();
    open.filter_map(|it| it.file_name().into_string().ok()).filter(is_own).count() == 1
}

impl Job {
    /// Says that what a rank does from now to the snapshot is its library's start-up. The files that it
    /// makes then are gone in later runs, but for folders.
    pub fn begin_library_start(&mut self, rank: u32) {
        if self.tape.get_mut().is_recording() {
            self.prologue.in_library.insert(rank as usize);
            let caller = self.guests[rank as usize].caller.as_ref();
            if !caller.is_some_and(|it| has_opened_nothing(it.task)) {
                self.forgo_snapshots();
            }
        }
    }

    /// Looks at a system call that is made before the snapshot.
    pub(super) fn note_in_prologue(&mut self, rank: usize, call: &Syscall) {
        match call {
            Syscall::Change(change) if self.prologue.in_library.contains(&rank) => {
                self.prologue.changed.push(change.place.path.clone());
            }
            Syscall::Change(_)
            | Syscall::Rename { .. }
            | Syscall::Link { .. }
            | Syscall::MakeIpcObject(_)
            | Syscall::Timer(_) => self.forgo_snapshots(),
            _ => {}
        }
    }

    /// Has this run, and all later ones, start from the beginning.
    pub fn forgo_snapshots(&mut self) {
        *self.tape.get_mut() = Tape::Off;
        self.stage.forgo_snapshots();
    }

    /// Marks the instant of the snapshot, when every rank waits for the answer to a call.
    pub fn reach_snapshot(&mut self) -> Result<Sequel, HostError> {
        match self.tape.replace(Tape::Off) {
            Tape::Off => Ok(Sequel::GoesOn),
            Tape::Playing(entries, place) if place == entries.len() => {
                self.wake_forks().map(|()| Sequel::GoesOn)
            }
            Tape::Playing(..) | Tape::Diverged => {
                *self.tape.get_mut() = Tape::Diverged;
                Ok(Sequel::StartsAgain)
            }
            Tape::Recording { entries, .. } if self.can_be_copied() => {
                self.take_snapshot(entries.into()).map(|()| Sequel::StartsAgain)
            }
            Tape::Recording { .. } => {
                self.forgo_snapshots();
                Ok(Sequel::GoesOn)
            }
        }
    }

    /// Whether the run's start has differed from that of the snapshot, so that it must be made again.
    pub fn has_diverged(&self) -> bool {
        self.tape.borrow().stands_in() && !self.interrupt.is_raised()
    }

    fn can_be_copied(&self) -> bool {
        let is_lone = |rank: usize| {
            let caller = self.guests[rank].caller.as_ref();
            caller.is_some_and(|caller| self.family(rank) == [caller.task])
        };
        let mut texts = self.guests.iter().filter_map(|guest| guest.input_file.as_ref());
        let is_unread = texts.all(|mut file| file.stream_position().is_ok_and(|it| it == 0));
        is_unread && !has_taken_input() && (0..self.guests.len()).all(is_lone)
    }

    fn take_snapshot(&mut self, tape: Entries) -> Result<(), HostError> {
        let (mut ranks, mut copies) = (Vec::new(), Vec::new());
        for (guest, rank) in self.guests.iter().zip(0..) {
            let (Some(channel), Some(image)) = (&guest.channel, &guest.image) else {
                unreachable!("rank {rank} is in a call")
            };
            let (control, theirs) = Channel::pair().to("make a channel")?;
            self.reply(rank, &Reply::Callback(image.address(Helper::TakeSnapshot), &[]))?;
            self.send_file(rank, theirs.as_fd())?;
            drop(theirs);
            self.stage.await_message(channel, self.launch.spin_limit)?;
            let start = control.receive_with_sender().and_then(|it| Ok(it.ok_or(Errno::EAGAIN)?));
            let (start, pid) = start.to("copy a rank")?;
            let folder = self.stage.sandbox.keep(start.request.arguments[0] as i32, Task(pid))?;
            ranks.push((Template::new(image.clone(), control), folder));
            copies.push(Task(pid));
        }
        let changed = std::mem::take(&mut self.prologue.changed).into_iter();
        let folders = changed.filter(|path| self.stage.sandbox.is_folder(path)).collect();
        match Segment::of_all(copies.into_iter()) {
            Some(segments) => {
                self.stage.snapshot = Some(Snapshot { ranks, tape, segments, folders });
            }
            None => self.stage.forgo_snapshots(),
        }
        Ok(())
    }

    /// Undoes what the last run has done to all that its forks shared with the snapshot.
    pub(super) fn restore(&self, snapshot: &Snapshot) -> Result<(), HostError> {
        snapshot.segments.iter().try_for_each(Segment::restore).to("restore shared memory")?;
        let mut folders = snapshot.folders.iter();
        folders.try_for_each(|it| self.stage.sandbox.make_folder(it)).to("restore a folder")
    }

    /// Brings each fork to where its original was: waiting for an answer.
    fn wake_forks(&mut self) -> Result<(), HostError> {
        for channel in self.guests.iter().filter_map(|guest| guest.channel.as_ref()) {
            channel
                .reply(&Reply::Return(0).response())
                .and_then(|()| channel.receive())
                .to("wake a rank")?;
        }
        Ok(())
    }

    /// A digest of the memory that the ranks share. While it changes, they are getting somewhere.
    pub fn shared_memory_digest(&self) -> Digest {
        let callers = self.guests.iter().filter_map(|guest| Some(guest.caller.as_ref()?.task));
        let segments = Segment::of_all(callers).into_iter().flatten();
        segments.fold(Digest::default(), |digest, segment| digest.with_bytes(&segment.bytes))
    }
}
