//! Process topologies.

use rankle_mpi::{Cartesian, Comm, DistributedGraph, Edge, ErrorClass, Graph, Topology, require};

use super::communicators::give;
use super::{Call, Done, natural, or_undefined, peer_code, rank_number, refuse};
use crate::mpi::abi::*;

/// How many neighbours there are or is room for, their ranks, and their weights.
type Neighbors<P> = (Int, P, P);

fn naturals(
    call: &Call<'_>,
    array: In<Int>,
    count: Int,
    class: ErrorClass,
    what: &str,
) -> Done<Vec<u32>> {
    let values = array.read_all(call, natural(count, class, "count")? as i64)?;
    values.into_iter().map(|it| natural(it, class, what).map(|it| it as u32)).collect()
}

pub(in crate::mpi) fn kind(comm: &Comm) -> Int {
    match comm.topology() {
        None => MPI_UNDEFINED,
        Some(Topology::Cartesian(_)) => MPI_CART,
        Some(Topology::Graph(_)) => MPI_GRAPH,
        Some(Topology::DistributedGraph(_)) => MPI_DIST_GRAPH,
    }
}

pub(in crate::mpi) async fn create(
    call: &Call<'_>,
    comm: MPI_Comm,
    topology: Topology,
    out: Out<MPI_Comm>,
) -> Done {
    give(call, out, comm, call.mpi.create_topology(topology, &call.get(comm)?).await?).map(drop)
}

pub(in crate::mpi) fn map(
    call: &Call<'_>,
    comm: MPI_Comm,
    topology: &Topology,
    out: Out<Int>,
) -> Done {
    out.write(call, or_undefined(call.get(comm)?.map(topology)?.map(u64::from)))
}

pub(in crate::mpi) fn dims_create(
    call: &Call<'_>,
    ranks: Int,
    count: Int,
    dims: InOut<Int>,
) -> Done {
    let mut sizes = naturals(call, In::new(dims.word()), count, ErrorClass::Dims, "dimension")?;
    rankle_mpi::dims_create(
        natural(ranks, ErrorClass::Dims, "number of ranks")? as u32,
        &mut sizes,
    )?;
    dims.write_up_to(call, count, sizes)
}

pub(in crate::mpi) fn grid(
    call: &Call<'_>,
    count: Int,
    dims: In<Int>,
    periods: In<Flag>,
) -> Done<Topology> {
    let sizes = naturals(call, dims, count, ErrorClass::Dims, "dimension")?;
    Ok(Topology::Cartesian(Cartesian {
        dimensions: sizes.into_iter().zip(periods.read_all(call, count)?).collect(),
    }))
}

pub(in crate::mpi) async fn cart_sub(
    call: &Call<'_>,
    handle: MPI_Comm,
    remain: In<Flag>,
    out: Out<MPI_Comm>,
) -> Done {
    let comm = call.get(handle)?;
    let remain = remain.read_all(call, comm.cartesian()?.dimensions.len() as Int)?;
    give(call, out, handle, Some(call.mpi.cart_sub(&remain, &comm).await?)).map(drop)
}

pub(in crate::mpi) fn cart_get(
    call: &Call<'_>,
    comm: &Comm,
    room: Int,
    dims: Out<Int>,
    periods: Out<Flag>,
    coords: Out<Int>,
) -> Done {
    let dimensions = &comm.cartesian()?.dimensions;
    dims.write_up_to(call, room, dimensions.iter().map(|it| it.0))?;
    periods.write_up_to(call, room, dimensions.iter().map(|it| it.1.into()))?;
    cart_coords(call, comm, comm.rank() as Int, room, coords)
}

pub(in crate::mpi) fn cart_coords(
    call: &Call<'_>,
    comm: &Comm,
    rank: Int,
    room: Int,
    out: Out<Int>,
) -> Done {
    out.write_up_to(call, room, comm.cartesian()?.coords(rank_number(rank)?)?)
}

pub(in crate::mpi) fn cart_rank(call: &Call<'_>, comm: &Comm, coords: In<Int>) -> Done<Int> {
    let grid = comm.cartesian()?;
    match grid.rank(coords.read_all(call, grid.dimensions.len() as Int)?.into_iter().map(i64::from))
    {
        Some(rank) => Ok(rank as Int),
        None => {
            refuse(ErrorClass::Arg, "a coordinate lies outside a dimension that is not periodic")
        }
    }
}

pub(in crate::mpi) fn cart_shift(
    call: &Call<'_>,
    comm: &Comm,
    dimension: Int,
    by: Int,
    outs: [Out<Int>; 2],
) -> Done {
    let dimension = natural(dimension, ErrorClass::Arg, "direction")? as usize;
    let ranks = comm.cartesian()?.shift(comm.rank(), dimension, by.into())?;
    outs.into_iter().zip(ranks).try_for_each(|(out, rank)| out.write(call, peer_code(rank)))
}

pub(in crate::mpi) fn graph(
    call: &Call<'_>,
    nodes: Int,
    index: In<Int>,
    edges: In<Int>,
) -> Done<Topology> {
    let ends = naturals(call, index, nodes, ErrorClass::Arg, "index")?;
    require(ends.is_sorted(), ErrorClass::Arg, || "its index decreases")?;
    let edges =
        naturals(call, edges, ends.last().map_or(0, |&it| it as Int), ErrorClass::Arg, "edge")?;
    let starts = [0].into_iter().chain(ends.clone());
    let neighbors = starts.zip(ends).map(|(start, end)| edges[start as usize..end as usize].into());
    Ok(Topology::Graph(Graph { neighbors: neighbors.collect() }))
}

fn graph_of(comm: &Comm) -> Done<&[Vec<u32>]> {
    match comm.topology() {
        Some(Topology::Graph(graph)) => Ok(&graph.neighbors),
        _ => refuse(ErrorClass::Topology, "its communicator has no graph"),
    }
}

pub(in crate::mpi) fn graph_sizes(
    call: &Call<'_>,
    comm: &Comm,
    nodes: Out<Int>,
    edges: Out<Int>,
) -> Done {
    let graph = graph_of(comm)?;
    nodes.write(call, graph.len() as Int).and(edges.write(call, graph.concat().len() as Int))
}

pub(in crate::mpi) fn graph_get(
    call: &Call<'_>,
    comm: &Comm,
    index: (Int, Out<Int>),
    edges: (Int, Out<Int>),
) -> Done {
    let graph = graph_of(comm)?;
    let ends = graph.iter().scan(0, |end, neighbors| {
        *end += neighbors.len() as u32;
        Some(*end)
    });
    index.1.write_up_to(call, index.0, ends).and(edges.1.write_up_to(call, edges.0, graph.concat()))
}

pub(in crate::mpi) fn graph_neighbors(comm: &Comm, rank: Int) -> Done<Vec<u32>> {
    let (graph, rank) = (graph_of(comm)?, rank_number(rank)?);
    Ok(comm.member(rank).map(|_| graph[rank as usize].clone())?)
}

fn is_weighted(weights: In<Int>) -> bool {
    weights.word() != MPI_UNWEIGHTED.word()
}

/// Each rank with its weight.
fn weighted(
    call: &Call<'_>,
    (count, ranks, weights): Neighbors<In<Int>>,
) -> Done<impl Iterator<Item = (u32, u32)>> {
    let weights = naturals(
        call,
        weights,
        if is_weighted(weights) { count } else { 0 },
        ErrorClass::Arg,
        "weight",
    )?;
    Ok(naturals(call, ranks, count, ErrorClass::Rank, "rank")?
        .into_iter()
        .zip(weights.into_iter().chain(std::iter::repeat(1))))
}

pub(in crate::mpi) fn adjacent(
    call: &Call<'_>,
    comm: MPI_Comm,
    from: Neighbors<In<Int>>,
    to: Neighbors<In<Int>>,
) -> Done<Topology> {
    let own = call.get(comm)?.rank();
    Ok(Topology::DistributedGraph(DistributedGraph {
        incoming: weighted(call, from)?
            .map(|(source, weight)| Edge { source, destination: own, weight })
            .collect(),
        outgoing: weighted(call, to)?
            .map(|(destination, weight)| Edge { source: own, destination, weight })
            .collect(),
        is_weighted: is_weighted(from.2) || is_weighted(to.2),
    }))
}

pub(in crate::mpi) async fn distribute(
    call: &Call<'_>,
    comm: MPI_Comm,
    count: Int,
    [sources, degrees, destinations, weights]: [In<Int>; 4],
    out: Out<MPI_Comm>,
) -> Done {
    let degrees = naturals(call, degrees, count, ErrorClass::Arg, "degree")?;
    let total = degrees.iter().fold(0, |all: Int, &degree| all.saturating_add(degree as Int));
    let sources =
        naturals(call, sources, count, ErrorClass::Rank, "rank")?.into_iter().zip(degrees);
    let sources = sources.flat_map(|(source, degree)| std::iter::repeat_n(source, degree as usize));
    let edges = sources.zip(weighted(call, (total, destinations, weights))?);
    let edges =
        edges.map(|(source, (destination, weight))| Edge { source, destination, weight }).collect();
    let new = call.mpi.dist_graph_create(edges, is_weighted(weights), &call.get(comm)?).await?;
    give(call, out, comm, Some(new)).map(drop)
}

fn distributed_graph_of(comm: &Comm) -> Done<&DistributedGraph> {
    match comm.topology() {
        Some(Topology::DistributedGraph(graph)) => Ok(graph),
        _ => refuse(ErrorClass::Topology, "its communicator has no distributed graph"),
    }
}

pub(in crate::mpi) fn degrees(
    call: &Call<'_>,
    comm: &Comm,
    [ins, outs]: [Out<Int>; 2],
    is_weighted: Out<Flag>,
) -> Done {
    let graph = distributed_graph_of(comm)?;
    ins.write(call, graph.incoming.len() as Int)
        .and(outs.write(call, graph.outgoing.len() as Int))?;
    is_weighted.write(call, graph.is_weighted)
}

pub(in crate::mpi) fn edges(
    call: &Call<'_>,
    comm: &Comm,
    from: Neighbors<Out<Int>>,
    to: Neighbors<Out<Int>>,
) -> Done {
    let graph = distributed_graph_of(comm)?;
    let tell =
        |(room, ranks, weights): Neighbors<Out<Int>>, edges: &[Edge], end: fn(&Edge) -> u32| {
            if graph.is_weighted && weights != MPI_UNWEIGHTED {
                weights.write_up_to(call, room, edges.iter().map(|edge| edge.weight))?;
            }
            ranks.write_up_to(call, room, edges.iter().map(end))
        };
    tell(from, &graph.incoming, |edge| edge.source)
        .and(tell(to, &graph.outgoing, |edge| edge.destination))
}
