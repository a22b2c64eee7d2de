//! A deterministic discrete-event simulator of MPI runtime internals.
//!
//! A program here is an `async` closure that every rank runs. This one puts under
//! post/start/complete/wait, on a NIC that reports completion too early for osc/rdma. A search
//! that finds nothing proves nothing; this one finds the race.
//!
//! ```
//! use rankle::engine::RandomDelays;
//! use rankle::settings::{Cluster, Completion, Stack};
//! use rankle::{Element, FindingKind, Mpi, Simulation, Target};
//!
//! let program = async |mpi: Mpi| {
//!     let data = mpi.allocate(Element::Int, 4)?;
//!     let window = mpi.win_create(&data, mpi.world()).await?;
//!     let peer = window.subgroup([1 - mpi.rank()])?;
//!     if mpi.rank() == 0 {
//!         mpi.win_start(&peer, &[], &window).await?;
//!         mpi.put(&data, Target::new(1, 0), &window).await?;
//!         mpi.win_complete(&window).await?;
//!     } else {
//!         mpi.win_post(&peer, &[], &window).await?;
//!         mpi.win_wait(&window).await?;
//!     }
//!     mpi.win_free(&window).await
//! };
//!
//! let (cluster, mut stack) = (Cluster::new(2, 2), Stack::default());
//! stack.transports.rdma.completion = Completion::Inject;
//! stack.transports.rdma.advertised_completion = Some(Completion::Delivery);
//!
//! let mut findings = Vec::new();
//! for seed in 0..100 {
//!     let run = Simulation::new(&cluster, &stack).strategy(RandomDelays::new(seed));
//!     findings.extend(run.run(program)?.findings);
//! }
//! assert_eq!(findings[0].kind, FindingKind::IncompleteAtSync);
//! # Ok::<(), rankle::settings::SettingError>(())
//! ```

pub mod cli;

pub use rankle_guests::job::{
    App, Debugger, Executable, ExecutableError, Family, Library, Polling, StartUp, Stdin,
};
pub use rankle_guests::mpi::{FortranModules, Installation, Instrumentation};
pub use rankle_guests::process::{Echo, Files};
pub use rankle_mpi::{protocol, settings};

// What a program is written with.
pub use rankle_mpi::{
    AccumulateHints, Address, Assertion, Buffer, CollectiveCall, Comm, CommHints, Datatype,
    Destination, Dimension, Domain, Element, Error, ErrorClass, Flush, Group, Layout, LockType,
    Mpi, Mutex, Op, OperationKind, PersistentCollective, Poll, Quorum, Rank, ReduceOp, RemoteKey,
    Request, Result, Run, SendMode, Source, Status, Target, Thread, Window, WindowHints, group,
};

// A run, and what comes of it.
pub use rankle_mpi::{
    Blame, CallId, Finding, FindingKind, Metrics, ModelVersion, Note, NoteKind, Obstacle, Outcome,
    Output, Place, Probe, ProtocolPath, Simulation, SourceLine, Verdict,
};

/// Searches, replays, sweeps and calibration.
pub mod analysis {
    pub use rankle_analysis::{
        ArrayTask, Calibration, Cause, Clash, Control, Distinct, Ending, Error, Exploration,
        FindingGroup, Fit, Interrupts, Measurements, Medium, Method, Monitor, Rate, Replayed,
        Residual, Results, Search, Shard, Shrinking, Start, Story, Subject, Suppressed, Sweep,
        chrome_trace, replay, replay_changed,
    };
}

/// Scenario and replay files, and the built-in catalogue.
pub mod scenarios {
    pub use rankle_scenarios::{
        Aspect, Axis, Breadth, Expect, Experiment, Generator, Grid, InternalError, LoadError,
        Mistake, NoRoom, Overrides, Point, Preset, Recipe, Recording, Reproducer, Scenario, Source,
        Specimen, Suppression, Unit, Variant, catalogue, presets, register_protocol, stacks,
    };
}

/// The discrete-event engine: quantities, decisions, the strategies that answer them, and traces.
pub mod engine {
    pub use rankle_sim_core::{
        Actor, Agent, Bandwidth, Budget, Bytes, Choice, Config, Decision, Digest, Interrupt, Key,
        LongHold, Menu, Portfolio, Priorities, QuantityError, RandomDelays, Record, RecordId,
        RecordKind, Replay, Rng, Sim, Site, Stop, Strategy, Summary, Survey, TaskId, Time,
    };
}
