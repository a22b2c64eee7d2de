//! Intercommunicators. One is a communicator of both its groups, in which a rank has a *seat*.

use rankle_observation::Group;

use super::Comm;
use crate::error::{ErrorClass, Result, require};
use crate::group;

impl Comm {
    /// The intercommunicator between `local`, which holds the caller, and `remote`. It is agreed on as
    /// in [`of_group`](Self::of_group).
    pub(crate) fn between(&self, local: &Group, remote: &Group, tag: u32) -> Result<Self> {
        let mut sides = [local.clone(), remote.clone()];
        sides.sort_by_key(|side| side.member(0));
        let both = group::union(&sides[0], &sides[1]);
        require(
            both.size() == local.size() + remote.size(),
            ErrorClass::Comm,
            || "its two groups overlap",
        )?;
        Ok(self.agree_on(&both, Some(&sides), tag))
    }

    /// Its local group and its remote one, each with the seat of its first rank.
    fn sides(&self) -> Option<[(&Group, u32); 2]> {
        let [first, second] = self.0.shared.sides.as_ref()?;
        let sides = [(first, 0), (second, first.size())];
        Some(if self.rank() < first.size() { sides } else { [sides[1], sides[0]] })
    }

    /// `MPI_Comm_rank`.
    pub fn local_rank(&self) -> u32 {
        self.rank() - self.sides().map_or(0, |[(_, first), _]| first)
    }

    /// `MPI_Comm_group`.
    pub fn local_group(&self) -> &Group {
        self.sides().map_or(self.group(), |[(local, _), _]| local)
    }

    /// `MPI_Comm_remote_group`, if it is an intercommunicator.
    pub fn remote_group(&self) -> Option<&Group> {
        self.sides().map(|[_, (remote, _)]| remote)
    }

    /// The group whose ranks its sends, receives and roots name.
    pub fn peers(&self) -> &Group {
        self.remote_group().unwrap_or(self.group())
    }

    /// The seat of the first of its [`peers`](Self::peers).
    #[inline]
    pub(crate) fn first_peer(&self) -> u32 {
        self.sides().map_or(0, |[_, (_, first)]| first)
    }

    #[inline]
    pub(crate) fn seat_of(&self, peer: u32) -> Result<u32> {
        group::member(self.peers(), peer).map(|_| self.first_peer() + peer)
    }

    pub(crate) fn require_intra(&self) -> Result {
        require(
            self.remote_group().is_none(),
            ErrorClass::Comm,
            || "it is not defined on an intercommunicator",
        )
    }

    /// Both groups as one, with that which says `is_high` last.
    pub(crate) async fn merge(&self, is_high: bool) -> Result<Self> {
        let highs = self.allgather(is_high, 4).await?;
        let Some([first, second]) = &self.0.shared.sides else { unreachable!("it has two groups") };
        let is_swapped = highs[0] && !highs[highs.len() - 1];
        let both = if is_swapped { group::union(second, first) } else { self.group().clone() };
        Ok(self.of_group(&both, self.next_share()))
    }
}
