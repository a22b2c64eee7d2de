//! MPI's C and Fortran interfaces, on the modelled library.
//!
//! An [`Installation`] has a shared library with MPICH's ABI and the shim. Each rank's task then reads calls from its
//! process, and the bindings turn them into calls of [`Mpi`](rankle_mpi::Mpi).

mod abi;
mod accesses;
mod bindings;
mod fortran;
mod functions;
mod header;
mod installation;
mod instrumentation;
mod rank;
mod table;
mod threads;

pub(crate) use bindings::predefined::element_named;
pub(crate) use installation::ALIASES;
pub use installation::{FortranModules, Installation};
pub use instrumentation::Instrumentation;
pub(crate) use rank::live;
pub use table::Function;
