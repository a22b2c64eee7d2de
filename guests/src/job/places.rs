//! Where a job's calls and findings are in the program's source.

use rankle_observation::{CodeSite, Finding, Place, Rank, SourceLine};

use super::{History, Job};

const POLLERS_NAMED_MAX: usize = 3;

impl Job {
    /// The function and the place of one of a rank's calls, by a thread if that is known.
    pub(super) fn site(
        &self,
        rank: u32,
        ordinal: u32,
        thread: Option<u8>,
    ) -> Option<(&'static str, Option<SourceLine>)> {
        let History { sites, places, .. } = &*self.histories.get(rank as usize)?.borrow();
        let earlier = sites[..sites.partition_point(|it| it.ordinal <= ordinal)].iter().rev();
        let mut own = earlier
            .filter(|it| thread.is_none_or(|thread| thread == it.thread))
            .filter_map(|it| places.get_index(it.place as usize));
        // A wait on a futex has no site, and is no rank's latest call.
        let (&(address, function), ()) =
            own.find(|((address, _), ())| *address != 0 || ordinal < u32::MAX)?;
        Some((function, self.processes().place(rank, address)))
    }

    fn place_of_call(&self, rank: Rank, ordinal: u32, thread: Option<u8>) -> Option<Place> {
        let (deed, source) = self.site(rank.0, ordinal, thread)?;
        Some(Place { rank, deed, source: source? })
    }

    /// As in "MPI_Put at repro.c:27".
    pub(crate) fn latest_call(&self, rank: Rank) -> Option<String> {
        let (function, place) = self.site(rank.0, u32::MAX, None)?;
        Some(place.map_or(function.into(), |place| format!("{function} at {place}")))
    }

    /// The first few ranks that have long done nothing but poll.
    pub(super) fn pollers(&self) -> impl Iterator<Item = Rank> {
        let polls = |history: &History| history.paces.iter().any(|it| it.polls.is_long());
        let ranks = self.histories.iter().zip(0..).filter(move |(it, _)| polls(&it.borrow()));
        ranks.map(|(_, rank)| Rank(rank)).take(POLLERS_NAMED_MAX)
    }

    /// Gives a finding that is just being made its places.
    pub(super) fn locate(&self, finding: &mut Finding) {
        let calls = finding.calls.iter().filter_map(|call| {
            // A finding that names no function is about the rank as it is now.
            let ordinal = if finding.function.is_empty() { u32::MAX } else { call.ordinal };
            self.place_of_call(call.rank, ordinal, Some(call.thread))
        });
        let mut calls = Vec::from_iter(calls);
        if finding.kind.is_hang() && finding.calls.is_empty() {
            calls
                .extend(self.pollers().filter_map(|rank| self.place_of_call(rank, u32::MAX, None)));
        }
        let accesses =
            finding.sites.iter().filter_map(|&CodeSite { rank, deed, address, .. }| {
                Some(Place { rank, deed, source: self.processes().place(rank.0, address)? })
            });
        // Its message has that call already.
        let told = if finding.function.is_empty() { calls.len() } else { 0 };
        finding.places = calls.into_iter().chain(accesses).collect();
        let untold = Vec::from_iter(finding.places[told..].iter().map(Place::to_string));
        if !untold.is_empty() {
            finding.message += &format!(" [{}]", untold.join(", "));
        }
        self.note_finding_for_debugger(finding);
    }
}
