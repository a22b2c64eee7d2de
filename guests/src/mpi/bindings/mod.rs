//! MPI's C functions: a file for each heading of `mpi.h`.
//!
//! A binding takes the words that the shim sent, looks up the handles, and calls [`Mpi`](rankle_mpi::Mpi).

mod access;
mod attributes;
mod call;
mod collectives;
mod communicators;
mod constructors;
mod datatypes;
mod environment;
mod errors;
mod groups;
mod info;
mod messages;
mod objects;
mod reductions;
mod requests;
mod synchronisation;
mod type_map;
mod windows;

use std::cell::Cell;

use crate::process::Request;

pub(super) use objects::Objects;

use super::header::{Prototype, constant};
use super::rank::{CRank, Stage, Stop};
use call::Call;
use rankle_mpi::{Error, ErrorClass};

type Done<T = ()> = Result<T, Stop>;

/// Makes a call, and returns what the C function does.
pub(super) async fn dispatch(
    rank: &CRank,
    prototype: &'static Prototype,
    request: &Request,
) -> Done<i64> {
    let [first, second, ..] = request.arguments;
    match prototype.name {
        "MPI_Wtime" => return Ok(rank.read_clock().await),
        "MPI_Wtick" => return Ok(1000),
        "MPI_Aint_add" => return Ok(first.wrapping_add(second)),
        "MPI_Aint_diff" => return Ok(first.wrapping_sub(second)),
        _ => {}
    }
    let call = Call {
        rank,
        mpi: &rank.mpi,
        objects: &rank.objects,
        function: prototype.name,
        arguments: request.arguments,
        scratch: request.scratch,
        subject: Cell::new(None),
    };
    match bind(&call, prototype.section).await {
        Ok(()) => Ok(0),
        Err(Stop::Error(error)) => {
            let mut parameters = prototype.each_parameter().zip(request.arguments);
            let named = parameters.find(|((kind, _), _)| matches!(*kind, "MPI_Comm " | "MPI_Win "));
            let subject = call.subject.get().or(named.map(|(_, handle)| handle));
            errors::raise(&call, subject.unwrap_or(constant!(MPI_COMM_WORLD)), error).await
        }
        Err(stop) => Err(stop),
    }
}

async fn bind(call: &Call<'_>, section: &str) -> Done {
    match section {
        "Unimplemented" => return Err(call.rank.unimplemented()),
        "Environment" | "Errors" | "Info" => {}
        _ => call.require_stage(Stage::Initialized)?,
    }
    match section {
        "Environment" => environment::bind(call).await,
        "Errors" => errors::bind(call).await,
        "Info" => info::bind(call),
        "Attributes" => attributes::bind(call).await,
        "Groups" => groups::bind(call),
        "Communicators" => communicators::bind(call).await,
        "Datatypes" => datatypes::bind(call).await,
        "Messages" => messages::bind(call).await,
        "Requests" => requests::bind(call).await,
        "Collectives" => collectives::bind(call).await,
        "Reductions" => reductions::bind(call).await,
        "Windows" => windows::bind(call).await,
        "Synchronisation" => synchronisation::bind(call).await,
        "Access" => access::bind(call).await,
        _ => Err(call.rank.unimplemented()),
    }
}

fn refuse<T>(class: ErrorClass, cause: impl Into<String>) -> Done<T> {
    Err(Error::program(class, cause).into())
}

/// A count, a size or an index, which `what` names.
fn natural(value: i64, class: ErrorClass, what: &str) -> Done<u64> {
    u64::try_from(value).or_else(|_| refuse(class, format!("its {what} is {value}")))
}

fn rank_number(value: i64) -> Done<u32> {
    natural(value, ErrorClass::Rank, "rank").map(|rank| rank as u32)
}

/// `None` is `MPI_PROC_NULL`.
fn peer(value: i64) -> Done<Option<u32>> {
    (value != constant!(MPI_PROC_NULL)).then(|| rank_number(value)).transpose()
}
