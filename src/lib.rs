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

pub use rankle_analysis as analysis;
pub use rankle_guests::mpi::{App, Executable, ExecutableError, Installation, Stdin};
pub use rankle_guests::process::{Echo, Files};
pub use rankle_mpi::*;
pub use rankle_scenarios as scenarios;
pub use rankle_sim_core as engine;
