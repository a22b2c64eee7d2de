//! Communicators, the messages sent on them, and collectives made of those messages.

mod algorithms;
mod collective;
mod inter;
mod message;
mod node_map;
mod op;
mod queue;
mod routed;
mod schedule;
mod topology;
mod wire;

use std::any::{Any, TypeId};
use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use rankle_sim_core::{Digest, Map};

pub(crate) use algorithms::{Parts, Scan};
pub use collective::{CollectiveSettings, Signedness};
pub use message::Status;
pub(crate) use message::{Held, Messaging, PROBES, Pattern, Receive, Tag};
pub(crate) use node_map::NodeMap;
pub use op::Op;
pub(crate) use op::require_op;
pub(crate) use schedule::{Schedule, require_amount};
pub use topology::{Cartesian, DistributedGraph, Edge, Graph, Topology, dims_create};

use crate::error::{Error, ErrorClass, Result};
use crate::group::{self, Likeness};
use crate::hints::CommHints;
use rankle_machine::host::Process;
use rankle_machine::transport::{Endpoint, TransportKind};
use rankle_observation::{ContextId, Group, Rank};

/// What the members of a communicator have in common. There is one, not one per member.
struct Shared {
    messaging: Rc<Messaging>,
    context: ContextId,
    group: Group,
    /// Of an intercommunicator: its two groups, which make up `group` in this order.
    sides: Option<[Group; 2]>,
    nodes: Rc<OnceCell<NodeMap>>,
    /// Values from [`Comm::share`], each with the number of members still to take it.
    offers: RefCell<Map<(u64, TypeId), Offer>>,
}

type Offer = (Rc<dyn Any>, u32);

struct Member {
    shared: Rc<Shared>,
    process: Process,
    rank: u32,
    shares: Cell<u32>,
    hints: Cell<CommHints>,
    topology: OnceCell<Rc<Topology>>,
}

/// One rank's handle to a communicator.
///
/// A program passes it to [`Mpi`](crate::Mpi). The collectives on it are the runtime's own, for
/// protocols to use: they send the same messages, but are not MPI calls.
///
/// The rank, size and group of an intercommunicator are those of its two groups together. MPI's own
/// are [`local_rank`](Self::local_rank) and [`local_group`](Self::local_group).
#[derive(Clone)]
pub struct Comm(Rc<Member>);

impl Comm {
    /// What makes each rank's handle to an `MPI_COMM_WORLD` of `size`.
    pub(crate) fn world(messaging: Rc<Messaging>, size: u32) -> impl Fn(&Process) -> Self {
        let shared = Rc::new(Shared::new(&messaging, Group::world(size), None));
        move |process| Self::join(shared.clone(), process)
    }

    fn join(shared: Rc<Shared>, process: &Process) -> Self {
        let rank = shared.group.position(process.rank()).expect("only a member joins a group");
        Self(Rc::new(Member {
            shared,
            process: process.clone(),
            rank,
            shares: Cell::new(0),
            hints: Cell::default(),
            topology: OnceCell::new(),
        }))
    }

    /// The caller's rank in it.
    pub fn rank(&self) -> u32 {
        self.0.rank
    }

    /// How many ranks it has.
    pub fn size(&self) -> u32 {
        self.group().size()
    }

    /// Its processes.
    pub fn group(&self) -> &Group {
        &self.0.shared.group
    }

    /// The caller's CPU.
    pub fn process(&self) -> &Process {
        &self.0.process
    }

    /// The process that has `rank` here.
    pub fn member(&self, rank: u32) -> Result<Rank> {
        group::member(self.group(), rank)
    }

    /// The info hints that this rank has given it.
    pub fn hints(&self) -> CommHints {
        self.0.hints.get()
    }

    /// `MPI_Comm_set_info`.
    pub fn set_hints(&self, hints: CommHints) {
        self.0.hints.set(hints);
    }

    /// `MPI_Comm_compare`.
    pub fn compare(&self, other: &Self) -> Likeness {
        if self.context() == other.context() {
            return Likeness::Identical;
        }
        let remote = match (self.remote_group(), other.remote_group()) {
            (Some(ours), Some(theirs)) => group::compare(ours, theirs),
            (None, None) => Likeness::Identical,
            _ => Likeness::Unequal,
        };
        group::compare(self.local_group(), other.local_group()).max(remote).max(Likeness::Congruent)
    }

    /// The group of the given ranks, as from `MPI_Group_incl`.
    pub fn subgroup(&self, ranks: impl IntoIterator<Item = u32>) -> Result<Group> {
        ranks.into_iter().map(|rank| self.member(rank)).collect()
    }

    /// Looks up the address of `rank`, and connects through the best `usable` transport.
    pub async fn connect(
        &self,
        rank: u32,
        usable: impl Fn(TransportKind) -> bool,
    ) -> Result<Endpoint> {
        let (from, to) = (self.process(), self.member(rank)?);
        self.0.shared.messaging.startup.look_up(from, to, usable).await?.ok_or_else(|| {
            let peer = if to == from.rank() { "itself".to_owned() } else { to.to_string() };
            let cause = format!("no usable transport gives {} an endpoint to {peer}", from.rank());
            Error::runtime(ErrorClass::Intern, cause)
        })
    }

    pub(crate) fn context(&self) -> ContextId {
        self.0.shared.context
    }

    pub(crate) fn messaging(&self) -> &Messaging {
        &self.0.shared.messaging
    }

    pub(crate) fn nodes(&self) -> &NodeMap {
        let placement = self.process().placement();
        self.0.shared.nodes.get_or_init(|| NodeMap::new(self.group(), placement))
    }

    /// The same ranks under a new context. Collective, but agreeing on the context costs nothing.
    pub fn duplicate(&self) -> Self {
        let copy = self.of_same_ranks();
        if let Some(topology) = self.0.topology.get() {
            copy.0.topology.get_or_init(|| topology.clone());
        }
        copy
    }

    /// The same without its topology.
    pub(crate) fn of_same_ranks(&self) -> Self {
        let Member { shared, process, .. } = &*self.0;
        Self::join(self.share(|| shared.under(shared.messaging.new_context())), process)
    }

    /// The same ranks, for messages that no receive of the program's may take. It needs no agreement.
    pub(crate) fn aside(&self) -> Self {
        let Member { shared, process, .. } = &*self.0;
        Self::join(Rc::new(shared.under(ContextId(!shared.context.0))), process)
    }

    /// The communicator of `group`, which holds the caller. Only its members call this, and they
    /// must all meet on the result before any does so again with that group and `tag`.
    pub fn of_group(&self, group: &Group, tag: u32) -> Self {
        self.agree_on(group, None, tag)
    }

    fn agree_on(&self, group: &Group, sides: Option<&[Group; 2]>, tag: u32) -> Self {
        let (messaging, process) = (&self.0.shared.messaging, self.process());
        let start =
            Digest::default().with(tag.into()).with(sides.map_or(0, |it| it[0].size().into()));
        let key = group.members().fold(start, |key, it| key.with(it.0.into()));
        let make = || Shared::new(messaging, group.clone(), sides.cloned());
        Self::join(self.share_among(group.size(), key.into(), make), process)
    }

    /// The ranks that give the same `color`, in order of `key` and then of rank. Of an
    /// intercommunicator, a color that only one group gives makes none.
    pub async fn split(&self, color: Option<u32>, key: i64) -> Result<Option<Self>> {
        let choices = self.allgather((color, key), 8).await?;
        let (messaging, process) = (&self.0.shared.messaging, self.process());
        let parts = self.share(|| {
            let mut members = Map::<_, Vec<_>>::default();
            for (&(color, key), member) in choices.iter().zip(self.group().members()) {
                members.entry(color).or_default().push((key, member));
            }
            let part = |mut members: Vec<(i64, Rank)>| {
                members.sort_by_key(|&(key, _)| key);
                let group = members.into_iter().map(|(_, member)| member).collect();
                let Some(sides) = &self.0.shared.sides else {
                    return Some(Rc::new(Shared::new(messaging, group, None)));
                };
                let sides = sides.each_ref().map(|side| group::intersection(&group, side));
                let both = sides
                    .iter()
                    .all(|it| it.size() > 0)
                    .then(|| group::union(&sides[0], &sides[1]));
                Some(Rc::new(Shared::new(messaging, both?, Some(sides))))
            };
            members
                .into_iter()
                .filter_map(|(color, members)| Some((color?, part(members)?)))
                .collect::<Map<_, _>>()
        });
        Ok(color.and_then(|color| parts.get(&color)).map(|part| Self::join(part.clone(), process)))
    }

    /// Gives every member the same value, made by whoever comes first. This is the simulator's
    /// bookkeeping: it takes no time, so ranks must not learn anything from it that they could not
    /// know by then.
    pub fn share<T: 'static>(&self, make: impl Fn() -> T) -> Rc<T> {
        self.share_among(self.size(), self.next_share().into(), make)
    }

    /// A number that is the same in every member, at the same point of the same collective.
    fn next_share(&self) -> u32 {
        self.0.shares.replace(self.0.shares.get().wrapping_add(1))
    }

    fn share_among<T: 'static>(&self, members: u32, key: u64, make: impl Fn() -> T) -> Rc<T> {
        let key = (key, TypeId::of::<T>());
        let mut offers = self.0.shared.offers.borrow_mut();
        let (value, takers) = offers.entry(key).or_insert_with(|| (Rc::new(make()), members));
        let value = value.clone();
        *takers -= 1;
        if *takers == 0 {
            offers.swap_remove(&key);
        }
        value.downcast().expect("an offer is kept under its type")
    }
}

impl Shared {
    fn new(messaging: &Rc<Messaging>, group: Group, sides: Option<[Group; 2]>) -> Self {
        let (nodes, offers) = Default::default();
        Self {
            messaging: messaging.clone(),
            context: messaging.new_context(),
            group,
            sides,
            nodes,
            offers,
        }
    }

    fn under(&self, context: ContextId) -> Self {
        let Self { group, sides, nodes, .. } = self;
        let (group, sides, nodes) = (group.clone(), sides.clone(), nodes.clone());
        Self {
            messaging: self.messaging.clone(),
            context,
            group,
            sides,
            nodes,
            offers: RefCell::default(),
        }
    }
}
