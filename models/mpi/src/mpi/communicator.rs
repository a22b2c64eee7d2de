//! The calls that make communicators.

use rankle_observation::{Collective, Group};

use super::collective::collective;
use super::{Mpi, Request};
use crate::comm::Comm;
use crate::error::{ErrorClass, Result, require};
use crate::group::is_subset;

impl Mpi {
    /// `MPI_Comm_dup`.
    pub async fn comm_dup(&self, comm: &Comm) -> Result<Comm> {
        let agree = async || comm.barrier().await.map(|()| comm.duplicate());
        self.call(collective(Collective::Named("MPI_Comm_dup", None), comm), agree).await
    }

    /// `MPI_Comm_idup`, as a call of `function`. The copy may be used once the request is complete.
    pub async fn comm_idup(&self, function: &'static str, comm: &Comm) -> Result<(Comm, Request)> {
        let copy = comm.duplicate();
        Ok((copy, self.barrier(comm).named(function).start().await?))
    }

    /// `MPI_Comm_split`. A `color` of `None` is `MPI_UNDEFINED`.
    pub async fn comm_split(
        &self,
        color: Option<u32>,
        key: i64,
        comm: &Comm,
    ) -> Result<Option<Comm>> {
        self.split("MPI_Comm_split", color, key, comm).await
    }

    /// `MPI_Comm_split_type` by shared memory. A `key` of `None` stands for the type `MPI_UNDEFINED`.
    pub async fn comm_split_shared(&self, key: Option<i64>, comm: &Comm) -> Result<Option<Comm>> {
        self.split("MPI_Comm_split_type", key.map(|_| self.node()), key.unwrap_or(0), comm).await
    }

    /// `MPI_Comm_create`. A rank outside `group` gets none.
    pub async fn comm_create(&self, group: &Group, comm: &Comm) -> Result<Option<Comm>> {
        let function = "MPI_Comm_create";
        let position = self.validate(function, || position_in(group, comm))?;
        let leader = if comm.remote_group().is_some() { comm.group() } else { group }.member(0);
        let color = position.and(leader).map(|leader| leader.0);
        self.split(function, color, position.unwrap_or(0).into(), comm).await
    }

    /// `MPI_Comm_create_group`, which only the members of `group` need call.
    pub async fn comm_create_group(
        &self,
        group: &Group,
        tag: u32,
        comm: &Comm,
    ) -> Result<Option<Comm>> {
        self.comm_of_group("MPI_Comm_create_group", group, tag, comm).await
    }

    /// The same as a call of `function`, such as `MPI_Comm_create_from_group`.
    pub async fn comm_of_group(
        &self,
        function: &'static str,
        group: &Group,
        tag: u32,
        comm: &Comm,
    ) -> Result<Option<Comm>> {
        if self.validate(function, || comm.require_intra().and(position_in(group, comm)))?.is_none()
        {
            return Ok(None);
        }
        let new = comm.of_group(group, tag);
        let call = collective(Collective::Named(function, None), &new);
        self.call(call, async || new.barrier().await).await?;
        Ok(Some(new))
    }

    async fn split(
        &self,
        function: &'static str,
        color: Option<u32>,
        key: i64,
        comm: &Comm,
    ) -> Result<Option<Comm>> {
        let call = collective(Collective::Named(function, None), comm);
        self.call(call, async || comm.split(color, key).await).await
    }
}

/// The caller's place in `group`, which must be drawn from `comm`.
fn position_in(group: &Group, comm: &Comm) -> Result<Option<u32>> {
    require(
        is_subset(group, comm.local_group()),
        ErrorClass::Group,
        || "its group has a rank from outside the communicator",
    )?;
    Ok(group.position(comm.process().rank()))
}
