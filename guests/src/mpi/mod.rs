//! Unmodified C programs. Each rank is a real process, and only one runs at a time.
//!
//! An [`Installation`] builds a program with the shim. Each rank's task then reads calls from its process, and the
//! bindings turn them into calls of [`Mpi`](rankle_mpi::Mpi).

mod abi;
mod bindings;
#[cfg(test)]
mod conformance;
mod endings;
mod executable;
mod functions;
mod header;
mod installation;
mod job;
mod launch;
mod memory;
mod pace;
mod rank;
mod table;

pub use executable::{App, Executable, ExecutableError, Stdin};
pub use installation::Installation;
pub use table::Function;

const INTERRUPTED: &str = "the run was interrupted";
