//! Real processes under rankle's schedule, and the interfaces that they call.

mod cache;
mod client;
pub mod host;
pub mod job;
mod libfabric;
mod library;
pub mod listing;
pub mod mpi;
mod pmi;
pub mod process;
mod sockets;
mod sys;
