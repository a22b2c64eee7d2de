//! The quick way to hand over: a page that rankle shares with a program's ranks.
//!
//! To wake a process costs four times as much as to yield to one. So whoever awaits a message opens its
//! slot, yields the core, and closes the slot again if nothing has come. It then sleeps on the channel,
//! which is also where a message goes that finds the slot closed. The other end is in `guests/c/shim.c`.

use std::cell::Cell;
use std::fs::File;
use std::mem::offset_of;
use std::os::fd::OwnedFd;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

use bytemuck::Zeroable;
use nix::sys::memfd::{MFdFlags, memfd_create};
use nix::sys::resource::{Resource, getrlimit};

use super::wire::{Letter, Response, Slots};
use crate::sys::SharedWords;

/// What its mapping is called. Its bytes depend on the host's timing, so they are no part of a rank's state.
pub(super) const MAILBOX: &str = "rankle-mailbox";

/// The rank before may need a turn on the core, to go to sleep.
const YIELDS: u32 = 3;
/// A yield that takes this long may have given a whole time slice to a stranger.
const SLOW: Duration = Duration::from_micros(500);
/// The mailbox then stays closed for some turns: more each time, up to this many.
const CLOSED_TURNS_MAX: u32 = 8192;

const CLOSED: u64 = 0;

fn open(rank: usize) -> u64 {
    2 * rank as u64 + 2
}

fn full(rank: usize) -> u64 {
    open(rank) + 1
}

pub(super) struct Mailbox {
    words: SharedWords,
    closed_turns: Cell<u32>,
    penalty: Cell<u32>,
}

impl Mailbox {
    /// With the file for the program to map. If the host has no room for one, the channel does it all.
    pub(super) fn new() -> Option<(Self, OwnedFd)> {
        let len = size_of::<Slots>();
        getrlimit(Resource::RLIMIT_FSIZE).ok().filter(|(soft, _)| *soft >= len as u64)?;
        let file = File::from(memfd_create(MAILBOX, MFdFlags::MFD_CLOEXEC).ok()?);
        let words = SharedWords::new(&file, len / 8).ok()?;
        Some((Self { words, closed_turns: Cell::new(0), penalty: Cell::new(0) }, file.into()))
    }

    fn at(&self, offset: usize) -> &[AtomicU64] {
        &self.words[offset / 8..]
    }

    fn request_state(&self) -> &AtomicU64 {
        &self.at(offset_of!(Slots, request_state))[0]
    }

    fn response_state(&self) -> &AtomicU64 {
        &self.at(offset_of!(Slots, response_state))[0]
    }

    /// Forgets the ranks of an earlier run, which may have been killed with a slot open.
    pub(super) fn reset(&self) {
        self.request_state().store(CLOSED, SeqCst);
        self.response_state().store(CLOSED, SeqCst);
    }

    /// Returns whether `rank` had its slot open, and so has the response.
    pub(super) fn post(&self, rank: usize, response: &Response) -> bool {
        if self.response_state().load(SeqCst) != open(rank) {
            return false;
        }
        let (slot, words) = (self.at(offset_of!(Slots, response)), std::slice::from_ref(response));
        let words: &[u64] = bytemuck::cast_slice(words);
        slot.iter().zip(words).for_each(|(to, &word)| to.store(word, Relaxed));
        self.response_state().compare_exchange(open(rank), full(rank), SeqCst, SeqCst).is_ok()
    }

    /// Gives `rank` a moment in which to make its next call.
    pub(super) fn listen(&self, rank: usize) {
        if let Some(left) = self.closed_turns.get().checked_sub(1) {
            return self.closed_turns.set(left);
        }
        let (state, start) = (self.request_state(), Instant::now());
        if state.compare_exchange(CLOSED, open(rank), SeqCst, SeqCst).is_err() {
            return;
        }
        (0..YIELDS).take_while(|_| !self.has_mail(rank)).for_each(|_| std::thread::yield_now());
        _ = state.compare_exchange(open(rank), CLOSED, SeqCst, SeqCst);
        if start.elapsed() < SLOW {
            self.penalty.update(|turns| turns - turns.div_ceil(16));
        } else {
            self.penalty.update(|turns| CLOSED_TURNS_MAX.min(4 * turns + 8));
            self.closed_turns.set(self.penalty.get());
        }
    }

    pub(super) fn local_answers(&self) -> u64 {
        self.at(offset_of!(Slots, local_answers))[0].load(Relaxed)
    }

    pub(super) fn has_mail(&self, rank: usize) -> bool {
        self.request_state().load(SeqCst) == full(rank)
    }

    pub(super) fn take(&self, rank: usize) -> Option<Letter> {
        self.has_mail(rank).then(|| {
            let (slot, mut letter) = (self.at(offset_of!(Slots, letter)), Letter::zeroed());
            let words: &mut [u64] = bytemuck::cast_slice_mut(std::slice::from_mut(&mut letter));
            words.iter_mut().zip(slot).for_each(|(word, from)| *word = from.load(Relaxed));
            self.request_state().store(CLOSED, SeqCst);
            letter
        })
    }
}
