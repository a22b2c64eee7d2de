//! What MPI holds of one rank's memory.

use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

use rangemap::RangeMap;
use rankle_observation::{ContextId, Exposure, LocalKind, Lock, Map, Rank, WATCHED_MAX};
use smallvec::SmallVec;

use super::access::{Access, Guard};
use super::loans::Loans;
use super::shadow::update;
use crate::program::clock::Clock;

/// Memory in which one number means one byte, whoever touches it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Space {
    Private(Rank),
    /// The segment of a shared window, counted from its start.
    Shared(ContextId),
}

/// Bytes of one space, and where one rank has them.
pub(super) struct Piece {
    pub(super) space: Space,
    pub(super) bytes: Range<u64>,
    pub(super) address: u64,
}

/// A few ranges, in order, that take in all that have been added and little else.
#[derive(Clone, Default)]
pub(super) struct Cover(pub(super) SmallVec<[Range<u64>; WATCHED_MAX + 1]>);

pub(super) struct Memory {
    rank: Rank,
    /// The windows that each byte is in. A shared window has its whole segment here.
    windows: RangeMap<u64, SmallVec<[ContextId; 2]>>,
    segments: Vec<(ContextId, Range<u64>)>,
    pub(super) loans: Loans,
    /// Of its windows, and of those and its loans.
    exposed: Cover,
    pub(super) watched: Cover,
    /// The locks that it holds on its own parts.
    pub(super) own_locks: SmallVec<[Lock; 1]>,
    /// Its first change to each window since that was synchronised.
    pub(super) stores: Map<ContextId, Rc<Access>>,
    /// Its latest load or store, by kind, site and whether it may poll. Those of one loop become one
    /// access, so that their histories merge.
    pub(super) latest: Option<((LocalKind, u64, bool), Rc<Access>)>,
    /// What it knew at its latest memory barrier, and where the tick of its next one goes.
    pub(super) synced: Option<Clock>,
    pub(super) next_barrier: Rc<Cell<Option<u64>>>,
}

impl Cover {
    pub(super) fn add(&mut self, bytes: Range<u64>) {
        let ranges = &mut self.0;
        ranges.insert(ranges.partition_point(|it| it.start < bytes.start), bytes);
        let gap = |pair: &[Range<u64>]| pair[1].start.saturating_sub(pair[0].end);
        while let Some((narrowest, place)) = ranges.windows(2).map(gap).zip(0..).min()
            && (narrowest == 0 || ranges.len() > WATCHED_MAX)
        {
            let next = ranges.remove(place + 1);
            ranges[place].end = next.end.max(ranges[place].end);
        }
    }
}

impl Memory {
    pub(super) fn new(rank: Rank) -> Self {
        let (windows, segments, loans, exposed, watched) = Default::default();
        let (own_locks, stores, latest, synced, next_barrier) = Default::default();
        Self {
            rank,
            windows,
            segments,
            loans,
            exposed,
            watched,
            own_locks,
            stores,
            latest,
            synced,
            next_barrier,
        }
    }

    pub(super) fn expose(&mut self, Exposure { window, bytes, segment }: &Exposure) {
        let bytes = segment.as_ref().unwrap_or(bytes);
        if !bytes.is_empty() {
            update(&mut self.windows, bytes, |_, windows| windows.push(*window));
            self.segments.extend(segment.clone().map(|segment| (*window, segment)));
            self.exposed.add(bytes.clone());
            self.watched.add(bytes.clone());
        }
    }

    /// Returns the pieces that are now in no window.
    pub(super) fn withdraw(
        &mut self,
        Exposure { window, bytes, segment }: &Exposure,
    ) -> Vec<Piece> {
        let (bytes, mut bare) = (segment.as_ref().unwrap_or(bytes), Vec::new());
        if !bytes.is_empty() {
            update(&mut self.windows, bytes, |range, windows| {
                windows.retain(|it| it != window);
                bare.extend(windows.is_empty().then(|| range.clone()));
            });
        }
        bare.iter().for_each(|range| self.windows.remove(range.clone()));
        let pieces = bare.into_iter().map(|range| self.piece(range)).collect();
        self.segments.retain(|it| it.0 != *window);
        if self.windows.is_empty() {
            self.exposed = Cover::default();
        }
        self.narrow_watch();
        pieces
    }

    pub(super) fn narrow_watch(&mut self) {
        if self.loans.is_empty() {
            self.watched.clone_from(&self.exposed);
        }
    }

    /// Bytes that lie in one space, as those of one window do.
    pub(super) fn piece(&self, bytes: Range<u64>) -> Piece {
        let address = bytes.start;
        match self.segments.iter().find(|(_, segment)| segment.contains(&address)) {
            Some((window, Range { start, .. })) => Piece {
                space: Space::Shared(*window),
                bytes: address - start..bytes.end - start,
                address,
            },
            None => Piece { space: Space::Private(self.rank), bytes, address },
        }
    }

    /// The parts of `bytes` that are in windows, each with those windows.
    pub(super) fn exposed(
        &self,
        bytes: &Range<u64>,
    ) -> impl Iterator<Item = (Piece, &[ContextId])> {
        self.windows.overlapping(bytes).map(|(range, windows)| {
            (self.piece(range.start.max(bytes.start)..range.end.min(bytes.end)), &windows[..])
        })
    }

    /// The lock under which it touches its own part of a window, somewhere in `bytes`.
    pub(super) fn guard(&self, bytes: &Range<u64>) -> Option<Guard> {
        let covers = |lock: &&Lock| {
            let mut exposed = self.exposed(bytes);
            exposed.any(|(it, windows)| {
                it.space == Space::Private(self.rank) && windows.contains(&lock.window)
            })
        };
        Guard::of(self.own_locks.iter().find(covers)?, self.rank)
    }

    /// Notes that a memory barrier begins at `tick`.
    pub(super) fn begin_barrier(&mut self, tick: u64) {
        if Rc::strong_count(&self.next_barrier) > 1 {
            std::mem::take(&mut self.next_barrier).set(Some(tick));
        }
    }
}
