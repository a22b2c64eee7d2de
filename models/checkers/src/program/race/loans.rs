//! The buffers that one rank has lent to calls which are not complete.

use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{Buffer, CallId, Map};
use smallvec::SmallVec;

use super::access::{Access, Usage};

/// Loans of one usage and of about one length lie together, in order of address. So those that may
/// touch some bytes are a few short ranges, however many there are.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    usage: Usage,
    /// Its span is less than 2 to this power.
    magnitude: u32,
    start: u64,
    number: u64,
}

pub(super) struct Loan {
    pub(super) buffer: Buffer,
    pub(super) access: Rc<Access>,
}

#[derive(Default)]
pub(super) struct Loans {
    open: BTreeMap<Key, Loan>,
    by_call: Map<CallId, SmallVec<[Key; 2]>>,
    made: u64,
}

impl Loans {
    pub(super) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    pub(super) fn lend(&mut self, call: CallId, loan: Loan) {
        self.made += 1;
        let magnitude = u64::BITS - loan.buffer.layout.extent().leading_zeros();
        let key = Key {
            usage: loan.access.usage(),
            magnitude,
            start: loan.buffer.address.0,
            number: self.made,
        };
        self.by_call.entry(call).or_default().push(key);
        self.open.insert(key, loan);
    }

    pub(super) fn of(&self, call: CallId) -> impl Iterator<Item = &Loan> {
        self.by_call.get(&call).into_iter().flatten().map(|key| &self.open[key])
    }

    pub(super) fn close(&mut self, call: CallId) {
        for key in self.by_call.swap_remove(&call).unwrap_or_default() {
            self.open.remove(&key);
        }
    }

    /// Those that may touch `bytes`, and that `usage` of them would conflict with.
    pub(super) fn near(&self, bytes: &Range<u64>, usage: Usage) -> impl Iterator<Item = &Loan> {
        let key = |usage, magnitude, start| Key { usage, magnitude, start, number: 0 };
        let class_from = move |from: Key| self.open.range(from..).next().map(|(first, _)| *first);
        let first =
            class_from(key(if usage == Usage::Read { Usage::Write } else { Usage::Read }, 0, 0));
        let classes =
            std::iter::successors(first, move |it| class_from(key(it.usage, it.magnitude + 1, 0)));
        classes.flat_map(move |Key { usage, magnitude, .. }| {
            let lowest =
                bytes.start.saturating_sub(1u64.checked_shl(magnitude).unwrap_or(u64::MAX));
            self.open
                .range(key(usage, magnitude, lowest)..key(usage, magnitude, bytes.end))
                .map(|it| it.1)
        })
    }
}
