//! Runs a program on the real Open MPI or MPICH that it was built with.
//!
//! A preloaded shim passes on the program's MPI calls, which are observed, and the library's calls of
//! libfabric, PMI and sockets, which the machine serves.

mod environment;
mod identity;
mod observer;
mod preload;
mod rank;

use std::rc::Rc;

use rankle_mpi::settings::SettingError;
use rankle_mpi::{Outcome, Simulation};
use rankle_sim_core::Steering;

pub use identity::{Family, Library};
pub(crate) use identity::{LibraryError, Loaded};
pub(crate) use preload::PRELOAD_FILE;

use crate::job::{Job, StartUp};
use crate::process::Files;

pub(crate) fn run(
    library: &Library,
    job: Rc<Job>,
    files: Files,
    simulation: Simulation<'_>,
) -> Result<Outcome, SettingError> {
    let transports = library.transports(&job.executable.environment, simulation.stack());
    let is_searched = job.executable.start_up == StartUp::Searched;
    let (memory, steering) =
        (job.memory(), if is_searched { Steering::On } else { Steering::Paused });
    let shared = Rc::new(rank::Shared::new(job, library, files));
    simulation.run_bare(memory, transports, steering, move |bare| rank::live(shared.clone(), bare))
}
