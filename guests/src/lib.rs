//! Real processes under rankle's schedule.

pub mod host;
pub mod process;
mod sys;
