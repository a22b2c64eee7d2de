//! Making communicators that have a topology, and neighbourhood collectives.

use rankle_observation::{Buffer, Collective, Flow};

use super::collective::{Sharing, collective};
use super::{CollectiveCall, Mpi};
use crate::comm::{Cartesian, Comm, DistributedGraph, Edge, Schedule, Topology};
use crate::error::{Error, ErrorClass, Result, require};

impl Mpi {
    /// `MPI_Cart_create`, `MPI_Graph_create` or `MPI_Dist_graph_create_adjacent`. A rank that the
    /// topology has no place for gets no communicator.
    pub async fn create_topology(&self, topology: Topology, comm: &Comm) -> Result<Option<Comm>> {
        let function = match topology {
            Topology::Cartesian(_) => "MPI_Cart_create",
            Topology::Graph(_) => "MPI_Graph_create",
            Topology::DistributedGraph(_) => "MPI_Dist_graph_create_adjacent",
        };
        let rank = self.validate(function, || comm.map(&topology))?;
        let create = async || {
            let all = comm.allgather(topology.clone(), 8).await?;
            require_consistent(&all, comm.rank())?;
            comm.split(rank.map(|_| 0), 0).await
        };
        let new = self.call(collective(Collective::Named(function, None), comm), create).await?;
        Ok(new.map(|new| new.with_topology(topology)))
    }

    /// `MPI_Dist_graph_create`, where any rank may give any edges.
    pub async fn dist_graph_create(
        &self,
        edges: Vec<Edge>,
        is_weighted: bool,
        comm: &Comm,
    ) -> Result<Comm> {
        let function = "MPI_Dist_graph_create";
        self.validate(function, || {
            comm.require_intra()?;
            edges
                .iter()
                .try_for_each(|edge| comm.member(edge.source.max(edge.destination)).map(drop))
        })?;
        let create = async || {
            let all = comm.allgather(edges, 8).await?;
            let with = |end: fn(&Edge) -> u32| {
                all.iter().flatten().filter(|it| end(it) == comm.rank()).copied().collect()
            };
            let (incoming, outgoing) = (with(|edge| edge.destination), with(|edge| edge.source));
            let graph = DistributedGraph { incoming, outgoing, is_weighted };
            Ok(comm.of_same_ranks().with_topology(Topology::DistributedGraph(graph)))
        };
        self.call(collective(Collective::Named(function, None), comm), create).await
    }

    /// `MPI_Cart_sub`, which keeps the dimensions that `remain`.
    pub async fn cart_sub(&self, remain: &[bool], comm: &Comm) -> Result<Comm> {
        let function = "MPI_Cart_sub";
        let grid = self.validate(function, || comm.cartesian())?;
        let corner = grid.coords(comm.rank())?.into_iter().zip(remain);
        let corner =
            grid.rank(corner.map(|(coord, &remains)| if remains { 0 } else { coord.into() }));
        let kept = grid.dimensions.iter().zip(remain).filter(|it| *it.1).map(|it| *it.0).collect();
        let call = collective(Collective::Named(function, None), comm);
        let new = self.call(call, async || comm.split(corner, 0).await).await?;
        let new = new.expect("every rank of a grid is in one of its parts");
        Ok(new.with_topology(Topology::Cartesian(Cartesian { dimensions: kept })))
    }

    /// A neighbourhood collective, as a call of `function`. `recv` has a buffer for each source, and
    /// `send` one for each destination or one for all.
    pub fn neighbor_exchange(
        &self,
        function: &'static str,
        [send, recv]: [&[Buffer]; 2],
        comm: &Comm,
    ) -> CollectiveCall {
        let schedule = comm.neighbors().map(|[sources, destinations]| {
            let mut sends = Vec::from_iter(destinations.into_iter().zip(send.iter().cycle()));
            // Where both ways lead to one rank, what goes up must arrive as from below.
            if comm.cartesian().is_ok() {
                sends.chunks_mut(2).for_each(<[_]>::reverse);
            }
            let real = |(peer, buffer): (Option<u32>, _)| Some((peer?, buffer));
            Schedule::routed(
                sends.into_iter().filter_map(real),
                sources.into_iter().zip(recv).filter_map(real),
            )
        });
        self.prepare(([function; 3], Flow::Routed, Sharing::Forbidden), None, comm, schedule)
    }
}

impl Comm {
    /// `MPI_Cart_map` or `MPI_Graph_map`: the caller's rank in `topology`, if it has one there.
    pub fn map(&self, topology: &Topology) -> Result<Option<u32>> {
        self.require_intra()?;
        let size = topology.size().unwrap_or(self.size());
        require(size <= self.size(), ErrorClass::Arg, || {
            format!("its topology has {size} ranks, and its communicator {}", self.size())
        })?;
        let rank = Some(self.rank()).filter(|&rank| rank < size);
        let neighbors = rank.map(|rank| topology.neighbors(rank)).transpose()?;
        match neighbors.into_iter().flatten().flatten().flatten().find(|&it| it >= size) {
            Some(stray) => Err(Error::program(
                ErrorClass::Rank,
                format!("there is no rank {stray} among {size}"),
            )),
            None => Ok(rank),
        }
    }

    /// Its grid.
    pub fn cartesian(&self) -> Result<&Cartesian> {
        match self.topology() {
            Some(Topology::Cartesian(grid)) => Ok(grid),
            _ => Err(Error::program(ErrorClass::Topology, "its communicator is no Cartesian grid")),
        }
    }

    /// The caller's sources and destinations, as from [`Topology::neighbors`].
    pub fn neighbors(&self) -> Result<[Vec<Option<u32>>; 2]> {
        let none = || Error::program(ErrorClass::Topology, "its communicator has no topology");
        self.topology().ok_or_else(none)?.neighbors(self.rank())
    }
}

/// All ranks must give one grid or graph, or else each edge at both its ends.
fn require_consistent(all: &[Topology], rank: u32) -> Result {
    let Topology::DistributedGraph(own) = &all[rank as usize] else {
        return require(
            all[rank as usize] == all[0],
            ErrorClass::Topology,
            || "its topology differs from rank 0's",
        );
    };
    let count = |owner: u32, edges: fn(&DistributedGraph) -> &[Edge], edge: &Edge| {
        let Topology::DistributedGraph(graph) = &all[owner as usize] else { return 0 };
        edges(graph)
            .iter()
            .filter(|it| (it.source, it.destination) == (edge.source, edge.destination))
            .count()
    };
    own.incoming.iter().chain(&own.outgoing).try_for_each(|edge @ &Edge { source, destination, .. }| {
        let is_mutual = count(source, |it| &it.outgoing, edge) == count(destination, |it| &it.incoming, edge);
        require(is_mutual, ErrorClass::Topology, || {
            format!("ranks {source} and {destination} disagree on the edges from the one to the other")
        })
    })
}
