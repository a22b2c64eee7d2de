//! The one table of MPI's functions. The header, the Fortran modules, the stubs and the typed arguments
//! come from it.
//!
//! A row is a function's parameters, and after `=>` how they reach a method of
//! [`Mpi`](rankle_mpi::Mpi). Its section says [when it may be called](Kind). A mark such as
//! `#[LocalPoll]` says that a loop of such calls [may be a wait](crate::job::Activity).

mod caching;
mod collective;
mod communicator;
mod datatype;
mod file;
mod message;
mod request;
mod runtime;
mod tool;
mod window;

use rankle_mpi::ErrorClass;

use super::abi::*;
use super::bindings::*;
use super::table::{Kind, Row, functions};

pub(super) const CHAPTERS: [&[Row]; 10] = [
    runtime::ROWS,
    caching::ROWS,
    communicator::ROWS,
    datatype::ROWS,
    message::ROWS,
    request::ROWS,
    collective::ROWS,
    window::ROWS,
    file::ROWS,
    tool::ROWS,
];
