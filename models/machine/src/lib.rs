//! The machine under an MPI job. It knows no MPI.

pub mod fabric;
pub mod host;
pub mod transport;
