//! The accesses that could still race, for each byte of memory that is in a window.

use std::ops::Range;
use std::rc::Rc;

use rangemap::RangeMap;
use rankle_observation::LocalKind;
use smallvec::SmallVec;

use super::access::{Access, Agent, Usage};
use super::report::{Cause, Race};
use crate::program::clock::Clock;

/// Accesses, which are equal only if they are the very same.
#[derive(Clone, Default)]
struct Accesses(SmallVec<[Rc<Access>; 3]>);

impl PartialEq for Accesses {
    fn eq(&self, other: &Self) -> bool {
        self.0.iter().map(Rc::as_ptr).eq(other.0.iter().map(Rc::as_ptr))
    }
}

impl Eq for Accesses {}

#[derive(Clone, Default, PartialEq, Eq)]
struct History {
    accesses: Accesses,
    /// Whether a loop polls it. MPI lets that see an update that nothing orders.
    is_polled: bool,
    /// What gave it back while it was still in a window.
    frees: Accesses,
}

/// What an atomic read of a word tells its reader.
#[derive(Clone, Default)]
struct Signal {
    clock: Option<Rc<Clock>>,
    /// The latest update of each origin.
    updates: Accesses,
}

impl PartialEq for Signal {
    fn eq(&self, other: &Self) -> bool {
        self.clock.as_ref().map(Rc::as_ptr) == other.clock.as_ref().map(Rc::as_ptr)
    }
}

impl Eq for Signal {}

/// Of one rank's own memory, or of one shared segment.
#[derive(Default)]
pub(super) struct Shadow {
    histories: RangeMap<u64, History>,
    signals: RangeMap<u64, Signal>,
}

/// Changes the value of each stretch of `bytes`, where a gap starts with the default.
pub(super) fn update<T: Clone + Default + Eq>(
    map: &mut RangeMap<u64, T>,
    bytes: &Range<u64>,
    mut change: impl FnMut(&Range<u64>, &mut T),
) {
    let (mut stretches, mut next) = (SmallVec::<[_; 2]>::new(), bytes.start);
    for (range, value) in map.overlapping(bytes) {
        stretches.extend((next < range.start).then(|| (next..range.start, T::default())));
        next = range.end.min(bytes.end);
        stretches.push((range.start.max(bytes.start)..next, value.clone()));
    }
    stretches.extend((next < bytes.end).then(|| (next..bytes.end, T::default())));
    for (range, mut value) in stretches {
        change(&range, &mut value);
        map.insert(range, value);
    }
}

impl Shadow {
    /// Judges `new` against what is there, and adds it. Its own address for these bytes is `address`.
    /// `synced` is what its rank knew at its latest memory barrier.
    pub(super) fn admit(
        &mut self,
        bytes: &Range<u64>,
        address: u64,
        new: &Rc<Access>,
        synced: Option<&Clock>,
        races: &mut Vec<Race>,
    ) {
        update(&mut self.histories, bytes, |stretch, history| {
            let address = address + (stretch.start - bytes.start);
            let race = |old: &Rc<Access>, cause| Race {
                accesses: [old.clone(), new.clone()],
                cause,
                bytes: stretch.clone(),
                address,
            };
            let History { accesses: Accesses(accesses), is_polled, frees: Accesses(frees) } =
                history;
            *is_polled |=
                new.may_poll() && accesses.iter().any(|old| is_polling(old, new, stretch.start));
            for old in accesses.iter() {
                // The loop that has seen an update knows it to have landed, before any flush does.
                let is_known =
                    old.operation().zip(new.operation()).is_none() || old.is_awaited.get();
                let is_signal = *is_polled && old.may_signal() && new.may_signal() && is_known;
                if is_signal {
                    old.claim_for_polling(stretch.start);
                    new.claim_for_polling(stretch.start);
                }
                let cause = judge(old, new, address, synced);
                if cause.is_some() {
                    old.is_awaited.update(|it| it || new.may_poll());
                    new.is_awaited.update(|it| it || old.may_poll());
                }
                races.extend(cause.filter(|_| !is_signal).map(|cause| race(old, cause)));
            }
            let is_stale = |free: &&Rc<Access>| new.operation().is_some() && free.precedes(new);
            races.extend(frees.iter().filter(is_stale).map(|free| race(free, Cause::Freed)));
            accesses.retain(|old| !new.supersedes(old));
            accesses.push(new.clone());
            if new.is_local(LocalKind::Free) && frees.is_empty() {
                frees.push(new.clone());
            }
        });
    }

    pub(super) fn forget(&mut self, bytes: Range<u64>) {
        self.histories.remove(bytes.clone());
        self.signals.remove(bytes);
    }

    /// Whoever reads these bytes atomically from now on has heard of `clock`, and of any `update`.
    pub(super) fn release(&mut self, bytes: &Range<u64>, clock: &Clock, by: Option<&Rc<Access>>) {
        update(&mut self.signals, bytes, |_, Signal { clock: released, updates }| {
            let mut all = released.as_deref().cloned();
            clock.release_to(&mut all);
            *released = all.map(Rc::new);
            if let Some(new) = by {
                updates.0.retain(|old| old.rank != new.rank);
                updates.0.push(new.clone());
            }
        });
    }

    /// Tells `clock` what an atomic read of these bytes does.
    pub(super) fn acquire(&self, bytes: &Range<u64>, clock: &mut Clock) {
        for (_, signal) in self.signals.overlapping(bytes) {
            signal.clock.iter().for_each(|released| clock.join(released));
            // An update that has been read is over, whether or not its origin has flushed it.
            signal
                .updates
                .0
                .iter()
                .filter(|it| it.rank != clock.own.rank)
                .for_each(|it| it.end_at_once());
        }
    }
}

/// Whether the load `new` looks like a round of a polling loop. It does if it is made again with
/// nothing learnt meanwhile, and it may be the only round if an update has already landed,
/// so long as no other `word` of that update is polled.
fn is_polling(old: &Access, new: &Access, word: u64) -> bool {
    if old.rank == new.rank && old.place() == new.place() {
        let (earlier, later) = (old.since.borrow(), new.since.borrow());
        return earlier.own != later.own && later.knows_no_more_than(&earlier);
    }
    old.usage() == Usage::Write
        && old.rank != new.rank
        && old.may_signal()
        && !old.precedes(new)
        && !old.excludes(new)
        && old.claim_for_polling(word)
}

fn judge(old: &Access, new: &Access, address: u64, synced: Option<&Clock>) -> Option<Cause> {
    if old.precedes(new) {
        return lacks_barrier(old, new, synced);
    }
    let conflict =
        new.conflict(old, address).filter(|_| !new.precedes(old) && !old.excludes(new))?;
    let may_be_poll = old.may_poll() && old.rank != new.rank && new.may_signal();
    Some(if may_be_poll { Cause::LoadOrPoll } else { Cause::Unordered(conflict) })
}

/// A store reaches another rank's load only through a memory barrier on each side.
fn lacks_barrier(store: &Access, load: &Access, synced: Option<&Clock>) -> Option<Cause> {
    let Agent::Cpu { kind: LocalKind::Store, barrier, .. } = &store.agent else { return None };
    if store.rank == load.rank || !load.is_local(LocalKind::Load) {
        return None;
    }
    let mut stamp = store.since.borrow().own;
    let has_synced_since = |stamp| synced.is_some_and(|synced| synced.knows(stamp));
    let has_reader_synced = has_synced_since(stamp);
    stamp.tick = barrier.get().unwrap_or(u64::MAX);
    match (load.since.borrow().knows(stamp), has_reader_synced) {
        _ if has_synced_since(stamp) => None,
        (true, _) => Some(Cause::NoBarrier { at_writer: false, at_reader: true }),
        (false, has_synced) => Some(Cause::NoBarrier { at_writer: true, at_reader: !has_synced }),
    }
}
