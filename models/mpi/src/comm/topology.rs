//! Process topologies. No rank is ever reordered.

use std::rc::Rc;

use super::Comm;
use crate::error::{Error, ErrorClass, Result, require};

/// Which ranks of a communicator are neighbours.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Topology {
    /// `MPI_CART`.
    Cartesian(Cartesian),
    /// `MPI_GRAPH`.
    Graph(Graph),
    /// `MPI_DIST_GRAPH`.
    DistributedGraph(DistributedGraph),
}

/// A grid, in which the last coordinate varies fastest.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cartesian {
    /// The size of each dimension, and whether it is periodic.
    pub dimensions: Vec<(u32, bool)>,
}

/// A graph that every rank knows whole.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Graph {
    /// Those of each rank.
    pub neighbors: Vec<Vec<u32>>,
}

/// One rank's part of a directed graph.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DistributedGraph {
    /// The edges that lead to it.
    pub incoming: Vec<Edge>,
    /// Those that lead from it.
    pub outgoing: Vec<Edge>,
    /// Whether their weights were given.
    pub is_weighted: bool,
}

/// An edge of a [`DistributedGraph`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Edge {
    /// The rank that it leads from.
    pub source: u32,
    /// The one that it leads to.
    pub destination: u32,
    /// Its weight.
    pub weight: u32,
}

impl Cartesian {
    /// How many ranks it has.
    pub fn size(&self) -> u32 {
        self.dimensions.iter().fold(1, |ranks, &(size, _)| ranks.saturating_mul(size))
    }

    /// `MPI_Cart_coords`.
    pub fn coords(&self, mut rank: u32) -> Result<Vec<u32>> {
        require(rank < self.size(), ErrorClass::Rank, || {
            format!("there is no rank {rank} in its grid")
        })?;
        let mut coords = vec![0; self.dimensions.len()];
        for (coord, &(size, _)) in coords.iter_mut().zip(&self.dimensions).rev() {
            (*coord, rank) = (rank % size, rank / size);
        }
        Ok(coords)
    }

    /// `MPI_Cart_rank`. There is none past the end of a dimension that is not periodic.
    pub fn rank(&self, coords: impl IntoIterator<Item = i64>) -> Option<u32> {
        self.dimensions.iter().zip(coords).try_fold(0, |rank, (&(size, is_periodic), coord)| {
            let wrapped = coord.rem_euclid(size.into());
            (is_periodic || wrapped == coord).then(|| rank * size + wrapped as u32)
        })
    }

    /// `MPI_Cart_shift`: the source and the destination of `rank`.
    pub fn shift(&self, rank: u32, dimension: usize, by: i64) -> Result<[Option<u32>; 2]> {
        require(dimension < self.dimensions.len(), ErrorClass::Arg, || {
            format!("its grid has no dimension {dimension}")
        })?;
        let coords = self.coords(rank)?;
        let moved = |by: i64| {
            let along = |(nth, &coord)| i64::from(coord) + if nth == dimension { by } else { 0 };
            self.rank(coords.iter().enumerate().map(along))
        };
        Ok([moved(-by), moved(by)])
    }
}

impl Topology {
    /// How many ranks it needs, unless it has all that there are.
    pub fn size(&self) -> Option<u32> {
        match self {
            Self::Cartesian(grid) => Some(grid.size()),
            Self::Graph(graph) => Some(graph.neighbors.len() as u32),
            Self::DistributedGraph(_) => None,
        }
    }

    /// The sources of `rank` and its destinations, in the order of a neighbourhood collective's
    /// buffers. `None` is `MPI_PROC_NULL`.
    pub fn neighbors(&self, rank: u32) -> Result<[Vec<Option<u32>>; 2]> {
        let both: Vec<_> = match self {
            Self::Cartesian(grid) => {
                let shifts = (0..grid.dimensions.len()).map(|nth| grid.shift(rank, nth, 1));
                shifts.collect::<Result<Vec<_>>>()?.concat()
            }
            Self::Graph(graph) => {
                graph.neighbors[rank as usize].iter().copied().map(Some).collect()
            }
            Self::DistributedGraph(DistributedGraph { incoming, outgoing, .. }) => {
                let sources = incoming.iter().map(|edge| Some(edge.source)).collect();
                return Ok([sources, outgoing.iter().map(|edge| Some(edge.destination)).collect()]);
            }
        };
        Ok([both.clone(), both])
    }
}

impl Comm {
    /// Its topology, if it has one.
    pub fn topology(&self) -> Option<&Topology> {
        self.0.topology.get().map(Rc::as_ref)
    }

    pub(crate) fn with_topology(self, topology: Topology) -> Self {
        assert!(self.0.topology.set(Rc::new(topology)).is_ok(), "only a new one gets a topology");
        self
    }
}

/// `MPI_Dims_create`: fills in each of `dims` that is 0, so that they are as alike as can be.
pub fn dims_create(ranks: u32, dims: &mut [u32]) -> Result {
    let given =
        dims.iter().filter(|&&size| size > 0).fold(1, |all: u32, &size| all.saturating_mul(size));
    let free = dims.iter().filter(|&&size| size == 0).count();
    let left = ranks / given;
    let small = (1..=left.isqrt()).filter(|&it| left.is_multiple_of(it));
    let mut divisors = Vec::from_iter(small.flat_map(|it| [it, left / it]));
    divisors.sort_unstable();
    divisors.dedup();
    let sizes =
        (ranks > 0 && ranks.is_multiple_of(given)).then(|| factorise(left, free, &divisors, 0));
    let refusal = || Error::program(ErrorClass::Dims, format!("no such grid has {ranks} ranks"));
    let mut sizes = sizes.flatten().ok_or_else(refusal)?;
    dims.iter_mut().filter(|size| **size == 0).for_each(|size| *size = sizes.pop().unwrap_or(1));
    Ok(())
}

/// Up to `count` of `divisors` that multiply to `product`, in rising order, and with the least spread
/// under the `largest` so far. As in MPICH, a tie goes to the higher ones.
fn factorise(product: u32, count: usize, divisors: &[u32], largest: u32) -> Option<Vec<u32>> {
    if product == 1 || count == 0 {
        return (product == 1).then(Vec::new);
    }
    let may_lead = |&(_, &factor): &(usize, &u32)| {
        factor > 1
            && product.is_multiple_of(factor)
            && factor.saturating_pow(count as u32) >= product
    };
    let choices = divisors.iter().enumerate().filter(may_lead).filter_map(|(place, &factor)| {
        let mut rest =
            factorise(product / factor, count - 1, &divisors[..=place], largest.max(factor))?;
        rest.push(factor);
        Some(rest)
    });
    choices.min_by_key(|sizes| {
        let least = if sizes.len() < count { 1 } else { sizes[0] };
        (largest.max(sizes[sizes.len() - 1]) - least, std::cmp::Reverse(least))
    })
}
