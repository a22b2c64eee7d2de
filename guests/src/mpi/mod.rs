//! MPI's C interface, on the modelled library.
//!
//! An [`Installation`] builds a program with the shim. Each rank's task then reads calls from its
//! process, and the bindings turn them into calls of [`Mpi`](rankle_mpi::Mpi).

mod abi;
mod accesses;
mod bindings;
#[cfg(test)]
mod conformance;
mod functions;
mod header;
mod installation;
mod instrumentation;
mod rank;
mod table;

pub(crate) use bindings::datatypes::element_named;
pub use installation::Installation;
pub use instrumentation::Instrumentation;
pub(crate) use rank::live;
pub use table::Function;
