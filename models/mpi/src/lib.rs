//! The MPI library that rankle simulates, and the run that sets it on a machine before the checkers.
//!
//! A program is an `async` closure that every rank runs:
//!
//! ```
//! use rankle_mpi::settings::{Cluster, Stack};
//! use rankle_mpi::{Element, Mpi, Simulation, Target, Verdict};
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
//! # Ok::<(), rankle_mpi::settings::SettingError>(())
//! ```

mod comm;
mod datatype;
mod error;
pub mod group;
mod hints;
mod liberty;
mod mpi;
mod osc;
mod outcome;
pub mod settings;
mod simulation;
mod startup;
mod version;

pub use rankle_observation::{
    AccumulateHints, Address, Assertion, Blame, Buffer, CallId, Element, Finding, FindingKind,
    Flush, Group, Layout, LockType, Note, NoteKind, Obstacle, OperationKind, Place, Rank, ReduceOp,
    Run, SendMode, SourceLine,
};
pub use rankle_sim_core::Probe;

pub use comm::{Cartesian, Comm, DistributedGraph, Edge, Graph, Op, Status, Topology, dims_create};
pub use datatype::{Datatype, Dimension, Distributed, Distribution};
pub use error::{Error, ErrorClass, Result, require};
pub use hints::{CommHints, WindowHints};
pub use mpi::{
    AccessMode, BareRank, CollectiveCall, Destination, Domain, File, FilePosition, FileTransfer,
    Message, Mpi, Mutex, Participation, Partitioned, Persistent, PersistentCollective, Poll,
    Quorum, RemoteKey, Representation, Request, Root, SendBuffer, Source, Target, Thread, View,
    Window,
};
pub use outcome::{Metrics, Outcome, Output, ProtocolPath, Verdict};
pub use simulation::Simulation;
pub use startup::Phase;
pub use version::ModelVersion;

/// The parts that one-sided protocols are made of.
pub mod protocol {
    pub use async_trait::async_trait;

    pub use crate::osc::{Flavor, Osc, Protocol, Region};
    pub use rankle_machine::host::{Atomic, Block, Location, Process, Word};
    pub use rankle_machine::transport::{Action, Counter, Endpoint};
    pub use rankle_observation::Operation;
}
