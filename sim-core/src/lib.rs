//! A deterministic discrete-event engine. It knows nothing of MPI.
//!
//! A model is a set of `async` tasks on one thread. They [sleep](Sim::sleep) in virtual time and
//! [park](Sim::park) until another task wakes them. Two rules fix the order of everything:
//!
//! 1. Tasks that are spawned or woken run in that order, before the clock moves.
//! 2. Sleepers resume by deadline, and those with equal deadlines in the order they fell asleep.
//!
//! Chance enters through [`Sim::choose`] and [`Sim::delay`] alone, where a [`Strategy`] answers
//! under a stable [`Key`]. The answers that differ from nominal are the run's schedule, and
//! [`Replay`] gives them again.
//!
//! ```
//! use rankle_sim_core::{Config, Sim, Stop, Time};
//!
//! let sim = Sim::new(Config::default());
//! let inner = sim.clone();
//! sim.spawn(async move { inner.sleep(Time::from_us(3)).await });
//! assert_eq!(sim.run(), Stop::Idle);
//! assert_eq!(sim.now().to_string(), "3us");
//! ```

mod budget;
mod callback;
mod decision;
mod digest;
mod executor;
mod metrics;
mod panic;
mod probe;
mod quantity;
mod queue;
mod rng;
mod sim;
mod strategy;
mod time;
mod trace;
mod volume;

pub use budget::{Budget, Interrupt, Stop};
pub use callback::{Callback, Handler, HandlerId};
pub use decision::{Actor, Agent, Decision, Key, Site};
pub use digest::Digest;
pub use executor::TaskId;
pub use metrics::{Metric, Readings};
pub use panic::Panic;
pub use probe::Probe;
pub use quantity::QuantityError;
pub use rng::Rng;
pub use sim::{Config, Sim, Steering, Summary};
pub use strategy::{
    Choice, LongHold, Menu, Portfolio, Priorities, RandomDelays, Replay, Restartable, Strategy,
    Survey,
};
pub use time::Time;
pub use trace::{Record, RecordId, RecordKind};
pub use volume::{Bandwidth, Bytes};

/// A hash map whose order depends only on what was done to it.
pub type Map<K, V> = indexmap::IndexMap<K, V, rustc_hash::FxBuildHasher>;
