//! Unmodified C programs. Each rank is a real process, and only one runs at a time.
//!
//! A [`Kit`] builds a program with the shim in `models/c`. Started by rankle, the program becomes a
//! template that forks the ranks of one run after another. Each rank's task then reads calls from its
//! process, and the bindings turn them into calls of [`Mpi`](crate::Mpi).

mod bindings;
mod capture;
mod channel;
mod cores;
mod executable;
mod files;
mod header;
mod job;
mod kit;
mod memory;
mod mishaps;
mod pace;
mod places;
mod rank;
mod template;

pub use executable::{App, Executable, ExecutableError, Stdin};
pub use files::Files;
pub(crate) use job::Job;
pub use kit::Kit;
