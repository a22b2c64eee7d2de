//! Ranks the records of a trace by how much they say about one finding.

use std::collections::BTreeSet;

use rankle_mpi::{Blame, Finding, FindingKind};
use rankle_sim_core::{Map, Record, RecordKind};

const DECISIONS_MAX: usize = 5;
const PREMISES_MAX: usize = 4;
const WORD_HISTORY_MAX: usize = 8;
const ACCESSES_MAX: usize = 6;
const MATCHES_MAX: usize = 4;
const POSTS_MAX: usize = 2;
const CHAIN_MAX: usize = 4;
const LAST_CALLS_MAX: usize = 3;

/// Records are known by their place in the trace.
pub(super) struct Selection<'a> {
    pub(super) trace: &'a [Record],
    /// The finding's own record.
    pub(super) end: usize,
    /// For each record, the entry to the call that it is part of, or that set it in motion.
    pub(super) call: Vec<Option<usize>>,
    /// For each record, how many before the finding read the same, or 0 if it is not their first.
    pub(super) repeats: Vec<u32>,
    /// The entries to the calls that the finding names.
    pub(super) involved: Vec<usize>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(finding: &Finding, trace: &'a [Record]) -> Option<Self> {
        let end = finding.record.map(|id| id.index()).filter(|&end| end < trace.len())?;
        let (mut entries, mut call) = (Map::default(), Vec::<Option<usize>>::new());
        for (place, record) in trace.iter().enumerate() {
            if record.kind == RecordKind::Enter {
                entries.insert(record.subject, place);
            }
            let cause = record
                .cause
                .map(|id| id.index())
                .filter(|&it| trace[it].kind != RecordKind::Return);
            call.push(entries.get(&record.subject).copied().or_else(|| call[cause?]));
        }
        let involved: Vec<_> = finding
            .calls
            .iter()
            .filter_map(|it| entries.get(&Some(it.subject())).copied())
            .collect();
        let (mut firsts, mut repeats) = (Map::default(), vec![0; trace.len()]);
        for (place, record) in trace.iter().enumerate() {
            // The same words are news again if they are about another of the calls involved.
            let about = call[place].filter(|it| involved.contains(it));
            let key = (record.actor, &record.text, &record.detail, about, place > end);
            repeats[*firsts.entry(key).or_insert(place)] += 1;
        }
        Some(Self { trace, end, call, repeats, involved })
    }

    /// Those before the finding that are `wanted`, the latest first.
    fn earlier(&self, wanted: impl Fn(usize, &Record) -> bool) -> impl Iterator<Item = usize> {
        (0..self.end).rev().filter(move |&place| wanted(place, &self.trace[place]))
    }

    fn is_informative(&self, place: usize) -> bool {
        self.repeats[place] > 0 && self.trace[place].kind != RecordKind::Finding
    }

    fn is_part_of(&self, calls: &[usize], place: usize) -> bool {
        self.call[place].is_some_and(|call| calls.contains(&call))
    }

    /// The records worth telling, the most telling first. Each follows the entry to its call.
    pub(super) fn ranking(&self, finding: &Finding) -> Vec<usize> {
        let decisions: Vec<_> =
            self.earlier(|_, it| it.kind == RecordKind::Decision).take(DECISIONS_MAX).collect();
        let delayed: Vec<_> = decisions.iter().filter_map(|&it| self.call[it]).collect();
        let word = self.earlier(|place, it| {
            finding.object.is_some() && it.object == finding.object && self.is_informative(place)
        });
        let everything_of = |calls| {
            self.earlier(move |place, _| {
                self.is_part_of(calls, place) && self.is_informative(place)
            })
        };
        let posts_of = |calls| {
            let is_post = |&place: &usize| self.trace[place].kind == RecordKind::Post;
            everything_of(calls).filter(is_post).take(POSTS_MAX)
        };
        let mut picks = decisions.clone();
        picks.extend(&self.involved);
        picks.extend(self.premises(finding));
        picks.extend(self.matches(finding));
        picks.extend(word.take(WORD_HISTORY_MAX));
        picks.extend(self.accesses(&self.involved));
        picks.extend(posts_of(&self.involved));
        match finding.kind {
            kind if kind.is_hang() && self.involved.is_empty() => {
                let calls = self.earlier(|place, it| {
                    it.kind == RecordKind::Enter && self.is_informative(place)
                });
                picks.extend(calls.take(LAST_CALLS_MAX));
            }
            kind if kind.is_hang() => {}
            _ => picks.extend(self.chain()),
        }
        picks.extend(self.accesses(&delayed));
        picks.extend(posts_of(&delayed));
        if finding.kind == FindingKind::WrongValue {
            picks.extend(self.accesses_under_way());
        }
        if finding.kind == FindingKind::Atomicity {
            picks.extend(self.accesses_by_others());
        }
        if finding.object.is_none() {
            // How a call began, such as by finding its peer, matters only if something else is told of that time.
            let is_call = |&place: &usize| self.trace[place].kind == RecordKind::Enter;
            let start = picks.iter().copied().filter(|it| !is_call(it)).min().unwrap_or(0);
            picks.extend(everything_of(&self.involved).filter(|&place| place >= start));
        }
        let mut seen = BTreeSet::new();
        let with_calls =
            picks.into_iter().flat_map(|place| self.call[place].into_iter().chain([place]));
        [self.end].into_iter().chain(with_calls).filter(|&place| seen.insert(place)).collect()
    }

    /// Those of the calls involved, then those of their actors, then anybody's. A hang has no causal
    /// link to what should have happened, so only there do anybody's count.
    fn premises(&self, finding: &Finding) -> Vec<usize> {
        let hangs = finding.kind.is_hang();
        let ancestors = self.ancestors();
        let (mut seen, mut tellers) = (BTreeSet::new(), Map::<_, u32>::default());
        let mut premises: Vec<_> = self
            .earlier(|place, it| it.kind == RecordKind::Premise && (hangs || ancestors[place]))
            .collect();
        premises.sort_by_key(|&place| {
            let by_involved =
                self.involved.iter().any(|&it| self.trace[it].actor == self.trace[place].actor);
            (!self.is_part_of(&self.involved, place), !by_involved)
        });
        // Two actors that think alike stand for all.
        premises.retain(|&place| {
            let Record { actor, text, .. } = &self.trace[place];
            let tellers = tellers.entry(text).or_default();
            let is_new = seen.insert((actor, text));
            *tellers += u32::from(is_new);
            is_new && *tellers <= 2
        });
        premises.truncate(PREMISES_MAX);
        premises
    }

    /// The messages that the calls involved took, and then the latest that wildcards took or could have,
    /// each followed by the call that sent it. A wildcard cannot make a call break a rule of one-sided access.
    fn matches(&self, finding: &Finding) -> Vec<usize> {
        let is_match =
            |it: &Record| matches!(it.kind, RecordKind::Match | RecordKind::WildcardMatch);
        let own = self.earlier(|place, it| is_match(it) && self.is_part_of(&self.involved, place));
        let may_matter = finding.blame != Blame::Runtime && finding.kind != FindingKind::DataRace;
        let wildcards = self.earlier(|_, it| it.kind == RecordKind::WildcardMatch && may_matter);
        let sender = |place: usize| {
            self.earlier(move |_, it| {
                it.kind == RecordKind::Enter && it.subject == self.trace[place].object
            })
            .next()
        };
        own.chain(wildcards)
            .take(MATCHES_MAX)
            .flat_map(|place| [Some(place), sender(place)])
            .flatten()
            .collect()
    }

    /// Which records led to the finding, or to a call involved, or are part of one.
    fn ancestors(&self) -> Vec<bool> {
        let mut marks = vec![false; self.end + 1];
        // Links point backwards, so one sweep finds them all.
        for place in (0..=self.end).rev() {
            marks[place] |= place == self.end || self.is_part_of(&self.involved, place);
            if marks[place] {
                let Record { cause, woken_by, .. } = self.trace[place];
                cause.into_iter().chain(woken_by).for_each(|link| marks[link.index()] = true);
            }
        }
        marks
    }

    /// What `calls` did to windows: the last before the finding, and the first after it.
    fn accesses(&self, calls: &[usize]) -> Vec<usize> {
        let wanted = |place: usize| {
            self.trace[place].kind == RecordKind::Access
                && self.is_part_of(calls, place)
                && self.is_informative(place)
        };
        let late = (self.end..self.trace.len()).find(|&place| wanted(place));
        late.into_iter().chain(self.earlier(|place, _| wanted(place))).take(ACCESSES_MAX).collect()
    }

    /// What third parties did to the same window, in the midst of the accesses involved.
    fn accesses_by_others(&self) -> impl Iterator<Item = usize> {
        let first = self.accesses(&self.involved).into_iter().min();
        self.earlier(move |place, it| {
            let is_amid =
                first.is_some_and(|first| place > first && it.actor == self.trace[first].actor);
            it.kind == RecordKind::Access && is_amid && !self.is_part_of(&self.involved, place)
        })
        .take(1)
    }

    /// The accesses of operations that had been issued, and had not yet reached their window.
    fn accesses_under_way(&self) -> impl Iterator<Item = usize> {
        let was_issued = |place: usize| self.call[place].is_some_and(|call| call < self.end);
        (self.end..self.trace.len())
            .filter(move |&place| self.trace[place].kind == RecordKind::Access && was_issued(place))
            .take(2)
    }

    /// The last few steps by which the finding was set off.
    fn chain(&self) -> impl Iterator<Item = usize> {
        let start = self.involved.iter().min().copied().unwrap_or(0);
        let back =
            |&place: &usize| Some(self.trace[place].woken_by.or(self.trace[place].cause)?.index());
        std::iter::successors(back(&self.end), back)
            .take_while(move |&place| place >= start)
            .filter(|&place| self.trace[place].kind != RecordKind::Finding)
            .take(CHAIN_MAX)
    }

    /// The nearest of `told` that led to `place`.
    pub(super) fn predecessor(&self, place: usize, told: &[usize]) -> Option<usize> {
        let Record { cause, woken_by, kind, .. } = self.trace[place];
        // Of an access, where its data came from says more than what let it run.
        let woken_by = woken_by.filter(|_| kind != RecordKind::Access);
        let mut frontier: BTreeSet<_> = cause.into_iter().chain(woken_by).collect();
        while let Some(latest) = frontier.pop_last() {
            if let Ok(found) = told.binary_search(&latest.index()) {
                return Some(found);
            }
            let Record { cause, woken_by, .. } = self.trace[latest.index()];
            frontier.extend(cause.into_iter().chain(woken_by));
        }
        None
    }
}
