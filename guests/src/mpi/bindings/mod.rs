//! Turns the arguments of MPI's functions into those of [`Mpi`](rankle_mpi::Mpi), and its results
//! into C's or Fortran's. What belongs to those interfaces alone is kept here: handles, attributes, info objects
//! and error handlers.

pub(super) mod attributes;
pub(super) mod buffers;
mod call;
pub(super) mod collectives;
pub(super) mod communicators;
pub(super) mod constructors;
pub(super) mod datatypes;
pub(super) mod environment;
pub(super) mod errors;
pub(super) mod files;
pub(super) mod generalized;
pub(super) mod groups;
pub(super) mod info;
mod memory;
pub(super) mod messages;
mod objects;
pub(super) mod operations;
pub(super) mod pending;
pub(super) mod persistent;
pub(super) mod predefined;
mod procedure;
pub(super) mod reductions;
pub(super) mod requests;
pub(super) mod rma;
pub(super) mod sessions;
pub(super) mod status;
pub(super) mod synchronisation;
pub(super) mod threads;
pub(super) mod tools;
pub(super) mod topologies;
pub(super) mod windows;

use rankle_mpi::{Error, ErrorClass};

pub(super) use call::{Call, dispatch};
pub(super) use objects::Objects;

use super::abi::{Int, MPI_PROC_NULL, MPI_UNDEFINED};
use super::rank::Stop;

pub(super) type Done<T = ()> = Result<T, Stop>;

fn refuse<T>(class: ErrorClass, cause: impl Into<String>) -> Done<T> {
    Err(Error::program(class, cause).into())
}

/// A size or an index, which `what` names.
pub(super) fn natural(value: impl Into<i64>, class: ErrorClass, what: &str) -> Done<u64> {
    let value = value.into();
    u64::try_from(value).or_else(|_| refuse(class, format!("its {what} is {value}")))
}

pub(super) fn length(count: impl Into<i64>) -> Done<u64> {
    natural(count, ErrorClass::Count, "count")
}

fn rank_number(rank: Int) -> Done<u32> {
    natural(rank, ErrorClass::Rank, "rank").map(|rank| rank as u32)
}

/// `None` is `MPI_PROC_NULL`.
fn peer(rank: Int) -> Done<Option<u32>> {
    (rank != MPI_PROC_NULL).then(|| rank_number(rank)).transpose()
}

/// The reverse of that.
fn peer_code(rank: Option<u32>) -> Int {
    rank.map_or(MPI_PROC_NULL, |rank| rank as Int)
}

/// A result that may have no value, or none that fits an `int`.
pub(super) fn or_undefined(value: Option<u64>) -> Int {
    value.and_then(|it| it.try_into().ok()).unwrap_or(MPI_UNDEFINED)
}
