//! `MPI_Type_create_darray`.

use super::{Datatype, bounded};
use crate::error::{ErrorClass, Result, require};

/// One dimension of a [distributed array](Datatype::darray).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Distributed {
    /// The size of the whole array, in elements.
    pub size: u64,
    /// How that is dealt out.
    pub distribution: Distribution,
    /// How many processes it is dealt to.
    pub processes: u64,
    /// Which of those this one is.
    pub coordinate: u64,
}

/// How a dimension is dealt out, with the elements in a block unless that is the default.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Distribution {
    /// One block to each process.
    Block(Option<u64>),
    /// Blocks to each in turn.
    Cyclic(Option<u64>),
}

impl Datatype {
    /// One process's part of an array in C's order, where the last dimension varies fastest.
    pub fn darray(&self, dimensions: &[Distributed]) -> Result<Self> {
        dimensions.iter().rev().try_fold(self.clone(), |inner, dimension| inner.deal(dimension))
    }

    fn deal(
        &self,
        &Distributed { size, distribution, processes, coordinate }: &Distributed,
    ) -> Result<Self> {
        require(coordinate < processes, ErrorClass::Arg, || "its process is outside its grid")?;
        let (len, is_enough) = match distribution {
            Distribution::Block(None) => (size.div_ceil(processes).max(1), true),
            Distribution::Block(Some(len)) => (len, len.saturating_mul(processes) >= size),
            Distribution::Cyclic(len) => (len.unwrap_or(1), true),
        };
        require(len > 0 && is_enough, ErrorClass::Arg, || {
            format!("blocks of {len} do not cover {size}")
        })?;
        let (first, cycle) =
            (len.saturating_mul(coordinate).min(size), len.saturating_mul(processes));
        let (cycles, left) = ((size - first) / cycle, (size - first) % cycle);
        let whole = self.hvector(cycles, len, bounded(self.bytes_in(cycle.min(size)))?)?;
        let at = |element: u64| bounded(self.bytes_in(element));
        let blocks = [(at(first)?, 1, &whole), (at(size - left)?, left.min(len), self)];
        Self::structure(blocks)?.resized(0, at(size)?)
    }
}
