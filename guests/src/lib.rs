//! Real processes under rankle's schedule.

pub mod host;
pub mod mpi;
pub mod process;
mod sys;
