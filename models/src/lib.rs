//! The simulated cluster, the MPI runtime on it, and the checkers that judge a run.
//!
//! A program is an `async` closure that every rank runs:
//!
//! ```
//! use rankle_models::settings::{Cluster, Stack};
//! use rankle_models::{Element, Mpi, Simulation, Target, Verdict};
//!
//! let (cluster, stack) = (Cluster::new(2, 2), Stack::default());
//! let outcome = Simulation::new(&cluster, &stack).run(async |mpi: Mpi| {
//!     let (window, inbox) = mpi.win_allocate(Element::Int, 1, mpi.world()).await?;
//!     let data = mpi.allocate(Element::Int, 1)?;
//!     mpi.store_values(&data, &[42])?;
//!     mpi.win_fence(&[], &window).await?;
//!     mpi.put(&data, Target::new(1 - mpi.rank(), 0), &window).await?;
//!     mpi.win_fence(&[], &window).await?;
//!     assert_eq!(mpi.load_values(&inbox)?, [42]);
//!     mpi.win_free(&window).await
//! })?;
//! assert_eq!(outcome.verdict(), Verdict::Pass);
//! # Ok::<(), rankle_models::settings::SettingError>(())
//! ```

// The layers, lowest first. Each uses only those before it, and the plain data of `settings` and `outcome`.
mod observation;

mod error;

mod fabric;

mod host;

mod transport;

mod startup;

mod comm;

mod osc;

mod mpi;

mod c;

mod check;
mod outcome;
pub mod settings;
mod simulation;

pub use c::{App, Executable, ExecutableError, Kit, Stdin};
pub use comm::{Comm, Status};
pub use error::{Error, ErrorClass, Result};
pub use mpi::{Domain, Mpi, Mutex, Poll, RemoteKey, Request, Target, Thread, Window};
pub use observation::{
    Address, Assertion, Blame, Buffer, CallId, Element, Finding, FindingKind, Flush, Group, Layout,
    LockType, OperationKind, Probe, Rank, ReduceOp, Run,
};
pub use outcome::{Metrics, Obstacle, Outcome, Output, ProtocolPath, Verdict};
pub use rankle_guests::process::{Echo, Files};
pub use simulation::Simulation;

/// The parts that one-sided protocols are made of.
pub mod protocol {
    pub use async_trait::async_trait;

    pub use crate::host::{Atomic, Block, Location, Process, Word};
    pub use crate::observation::Operation;
    pub use crate::osc::{Flavor, Osc, Protocol, Region};
    pub use crate::transport::{Action, Counter, Endpoint};
}
