//! Collectives: whom each member is sure to have heard from, and what the members must agree on.
//!
//! Only data has to flow, so a broadcast tells its root nothing, and one of no data tells nobody.

use std::rc::Rc;

use rankle_observation::{
    Arguments, Buffer, Call, CallId, Collective, ContextId, Finding, Flow, Layout, Map, Mismatch,
    Reduction,
};

use super::clock::{Clock, Floor, Gathering};
use super::words_for;

/// A communicator or a window, and how many collectives it has had.
type Key = (ContextId, u32);

#[derive(Clone, Copy)]
enum Hears {
    Nobody,
    Root,
    /// All that have entered. A scan needs fewer, and other schedules show that.
    All,
}

/// One rank's part.
struct Member {
    id: CallId,
    function: &'static str,
    position: usize,
    reduction: Option<Reduction>,
    reads: Vec<Layout>,
    writes: Vec<Layout>,
    peers: [Vec<u32>; 2],
}

struct Meeting {
    gathering: Gathering,
    /// What has been gathered, if nobody has entered since that was worked out.
    joined: Option<Clock>,
    root: Option<Clock>,
    /// The first with any data, which stands for all unless each pair has its own types.
    members: Vec<Member>,
    yet_to_leave: u32,
}

pub(super) struct Collectives {
    floor: Rc<Floor>,
    ranks: usize,
    meetings: Map<Key, Meeting>,
    inside: Map<CallId, (Key, Hears)>,
}

impl Collectives {
    pub(super) fn new(floor: Rc<Floor>, ranks: u32) -> Self {
        Self { floor, ranks: ranks as usize, meetings: Map::default(), inside: Map::default() }
    }

    pub(super) fn join(&mut self, id: CallId, key: Key, size: u32, clock: &Clock) {
        let meeting = self.meetings.entry(key).or_insert_with(|| Meeting {
            gathering: Gathering::new(clock),
            joined: None,
            root: None,
            members: Vec::new(),
            yet_to_leave: size,
        });
        meeting.gathering.add(clock);
        meeting.joined = None;
        self.inside.insert(id, (key, Hears::All));
    }

    pub(super) fn hear_nobody(&mut self, id: CallId) {
        self.inside[&id].1 = Hears::Nobody;
    }

    pub(super) fn describe(
        &mut self,
        id: CallId,
        call: &Call,
        Arguments { reads, writes, peers, .. }: &Arguments<'_>,
        (flow, reduction): (Flow, Option<Reduction>),
        clock: &Clock,
    ) -> Option<Finding> {
        let Call::Collective(kind, _, group) = call else { unreachable!("it has a flow") };
        let position = group.position(id.rank).expect("only a member calls a collective");
        let (key, hears) = &mut self.inside[&id];
        *hears = match flow {
            Flow::Barrier => return None,
            _ if writes.iter().all(|it| it.layout.is_empty()) => Hears::Nobody,
            Flow::FromRoot => Hears::Root,
            Flow::ToRoot | Flow::AllToAll | Flow::Pairwise | Flow::Routed => Hears::All,
        };
        let meeting = &mut self.meetings[&*key];
        if matches!(*kind, Collective::Named(_, Some(root)) if root == position) {
            meeting.root = Some(clock.clone());
        }
        let layouts = |buffers: &[Buffer]| buffers.iter().map(|it| it.layout.clone()).collect();
        let (function, position, reads, writes) =
            (kind.function(), position as usize, layouts(reads), layouts(writes));
        let member = Member {
            id,
            function,
            position,
            reduction,
            reads,
            writes,
            peers: peers.map(Vec::from),
        };
        let finding = meeting
            .members
            .iter()
            .chain([&member])
            .find_map(|other| member.disagreement(other, flow));
        if matches!(flow, Flow::Pairwise | Flow::Routed)
            || meeting.members.is_empty() && member.data().next().is_some()
        {
            meeting.members.push(member);
        }
        finding
    }

    pub(super) fn leave(&mut self, id: CallId, clock: &mut Clock) {
        let Some((key, hears)) = self.inside.swap_remove(&id) else { return };
        let Meeting { gathering, joined, root, yet_to_leave, .. } = &mut self.meetings[&key];
        let heard = match (hears, &*root) {
            (Hears::Nobody, _) => None,
            (Hears::Root, Some(root)) => Some(root),
            _ => Some(&*joined.get_or_insert_with(|| gathering.clock(&mut self.floor, self.ranks))),
        };
        heard.inspect(|heard| clock.join(heard));
        *yet_to_leave -= 1;
        if *yet_to_leave == 0 {
            self.meetings.swap_remove(&key);
        }
    }
}

impl Member {
    fn data(&self) -> impl Iterator<Item = &Layout> {
        self.reads.iter().chain(&self.writes).filter(|layout| !layout.is_empty())
    }

    /// What it sends to `other`, and what it receives from there.
    fn routed(&self, other: &Self) -> [impl Iterator<Item = &Layout>; 2] {
        let position = other.position as u32;
        [(&self.reads, &self.peers[0]), (&self.writes, &self.peers[1])].map(|(layouts, peers)| {
            layouts.iter().zip(peers).filter(move |it| *it.1 == position).map(|it| it.0)
        })
    }

    fn mismatch(&self, other: &Self, flow: Flow) -> Option<Mismatch> {
        if flow == Flow::Routed {
            let ([sent, expected], [theirs, awaited]) = (self.routed(other), other.routed(self));
            let mut pairs = sent.zip(awaited).chain(expected.zip(theirs));
            return pairs.find_map(|(ours, theirs)| ours.mismatch(theirs));
        }
        if flow != Flow::Pairwise {
            let sample = other.data().max_by_key(|layout| layout.len())?;
            return self.data().find_map(|layout| layout.mismatch(sample));
        }
        let pairs = [(&self.reads, &other.writes), (&self.writes, &other.reads)];
        pairs.into_iter().find_map(|(ours, theirs)| {
            ours.get(other.position)?.mismatch(theirs.get(self.position)?)
        })
    }

    fn disagreement(&self, other: &Self, flow: Flow) -> Option<Finding> {
        let (ours, theirs, place) = match (self.reduction, other.reduction) {
            // Ranks in different collectives have been reported.
            _ if self.function != other.function => return None,
            (Some(ours), Some(theirs)) if ours != theirs => {
                (ours.to_string(), theirs.to_string(), String::new())
            }
            _ => {
                let ([ours, theirs], place) = words_for(self.mismatch(other, flow)?);
                (ours, theirs, place)
            }
        };
        let (rank, function) = (self.id.rank, self.function);
        let finding = |message| Finding::program_error(message).involving(self.id, function);
        Some(if other.id == self.id {
            finding(format!(
                "{rank}'s {function} has {ours} in one buffer and {theirs} in another{place}"
            ))
        } else {
            let peer = other.id.rank;
            finding(format!("{rank} calls {function} with {ours} where {peer} has {theirs}{place}"))
                .involving(other.id, function)
        })
    }
}
