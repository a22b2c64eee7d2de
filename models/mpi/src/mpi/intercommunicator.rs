//! Making intercommunicators, and their collectives.

use rankle_observation::{Address, Buffer, Collective, Element, Envelope, Flow, Group, Layout};
use rankle_sim_core::Digest;

use super::collective::{Sharing, collective};
use super::{CollectiveCall, Destination, Mpi, Source};
use crate::comm::{Comm, Op, Schedule};
use crate::error::{Error, ErrorClass, Result, require};
use crate::group;

/// The root of a collective on an intercommunicator, as one rank names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Root {
    /// `MPI_ROOT`.
    This,
    /// `MPI_PROC_NULL`: another rank of its own group.
    Fellow,
    /// This rank of the other group.
    Remote(u32),
}

impl Mpi {
    /// `MPI_Intercomm_create`. Only the leader needs `bridge`, which has the other leader.
    pub async fn intercomm_create(
        &self,
        local: &Comm,
        leader: u32,
        bridge: Option<(&Comm, Destination)>,
    ) -> Result<Comm> {
        let function = "MPI_Intercomm_create";
        self.validate(function, || local.require_intra().and(local.member(leader)))?;
        let heard = match bridge.filter(|_| local.rank() == leader) {
            Some((bridge, other)) => Some((
                self.introduce(function, local.group(), &bridge.aside(), other).await?,
                // Two threads may use one tag at once, on different bridges.
                u64::from(Digest::default().with(other.tag.into()).with(bridge.context().0.into()))
                    as u32,
            )),
            None => None,
        };
        let call = collective(Collective::Named(function, Some(leader)), local);
        let tell = async || {
            let unheard =
                || Error::program(ErrorClass::Comm, "its leader has no peer communicator");
            local.allgather(heard, 8).await?[leader as usize].clone().ok_or_else(unheard)
        };
        let (remote, tag) = self.call(call, tell).await?;
        self.join_groups(function, [local.group(), &remote], tag).await
    }

    /// `MPI_Intercomm_create_from_groups`, of the local group and the remote one, as a call of `function`.
    pub async fn join_groups(
        &self,
        function: &'static str,
        [local, remote]: [&Group; 2],
        tag: u32,
    ) -> Result<Comm> {
        let new = self.validate(function, || {
            let is_member = local.position(self.process().rank()).is_some();
            require(is_member, ErrorClass::Group, || "the caller is not in its local group")?;
            self.world.between(local, remote, tag)
        })?;
        self.call(collective(Collective::Named(function, None), &new), async || {
            new.barrier().await
        })
        .await?;
        Ok(new)
    }

    /// Two leaders tell each other their groups.
    async fn introduce(
        &self,
        function: &'static str,
        own: &Group,
        bridge: &Comm,
        other: Destination,
    ) -> Result<Group> {
        let (context, from, tag) = (bridge.context(), self.process().rank(), other.tag);
        let to = self.validate(function, || group::member(bridge.peers(), other.rank))?;
        let introductions = &bridge.messaging().introductions;
        introductions
            .borrow_mut()
            .entry(Envelope { context, from, to, tag })
            .or_default()
            .push_back(own.clone());
        let nothing = &Buffer::new(Address(0), Layout::contiguous(Element::Byte, 0));
        let source = Source { rank: Some(other.rank), tag: Some(tag) };
        self.exchange(function, Some((nothing, other)), Some((nothing, source)), bridge).await?;
        let theirs =
            introductions.borrow_mut()[&Envelope { context, from: to, to: from, tag }].pop_front();
        Ok(theirs.expect("a leader leaves its group before it sends"))
    }

    /// `MPI_Intercomm_merge`.
    pub async fn intercomm_merge(&self, is_high: bool, comm: &Comm) -> Result<Comm> {
        let function = "MPI_Intercomm_merge";
        self.validate(function, || {
            require(
                comm.remote_group().is_some(),
                ErrorClass::Comm,
                || "it takes an intercommunicator",
            )
        })?;
        self.call(collective(Collective::Named(function, None), comm), async || {
            comm.merge(is_high).await
        })
        .await
    }

    /// A collective that moves data between the groups of an intercommunicator, as a call of `function`.
    /// A rank's peers are the root if that is remote, and else the whole other group. `send` and `recv`
    /// each have no buffer, one for all its peers, or one for each.
    pub fn move_between(
        &self,
        function: &'static str,
        root: Option<Root>,
        [send, recv]: [&[Buffer]; 2],
        comm: &Comm,
    ) -> CollectiveCall {
        let schedule = self.seats_of_peers(root, comm).map(|peers| {
            let [sends, receives] =
                [send, recv].map(|it| peers.iter().copied().zip(it.iter().cycle()));
            Schedule::routed(sends, receives)
        });
        self.prepare(([function; 3], Flow::Routed, Sharing::Forbidden), None, comm, schedule)
    }

    /// The same for `MPI_Reduce` and `MPI_Allreduce`, where `recv` gets the reduction of the peers' data.
    pub fn reduce_between(
        &self,
        function: &'static str,
        root: Option<Root>,
        [send, recv]: [Option<&Buffer>; 2],
        op: Op,
        comm: &Comm,
    ) -> CollectiveCall {
        let reduce =
            |peers: Vec<u32>| Schedule::reduce_from(&peers, send, recv.map(|it| (it, [0; 2])), op);
        let schedule = self.seats_of_peers(root, comm).and_then(reduce);
        self.prepare(([function; 3], Flow::AllToAll, Sharing::Forbidden), None, comm, schedule)
    }

    pub(super) fn seats_of_peers(&self, root: Option<Root>, comm: &Comm) -> Result<Vec<u32>> {
        let absent = |root| {
            Error::program(ErrorClass::Root, format!("there is no rank {root} to be its root"))
        };
        match root {
            Some(Root::Fellow) => Ok(Vec::new()),
            Some(Root::Remote(root)) => Ok(vec![comm.seat_of(root).map_err(|_| absent(root))?]),
            Some(Root::This) | None => {
                (0..comm.peers().size()).map(|peer| comm.seat_of(peer)).collect()
            }
        }
    }
}
