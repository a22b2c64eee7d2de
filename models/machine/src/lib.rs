//! The simulated machine under an MPI job. It implements no MPI.
//!
//! A [`Machine`] has a [`Process`](host::Process) for each rank, which is a CPU with its memory and
//! its progress engine. Its clients are communication libraries, and it offers them what a cluster
//! does:
//!
//! | Module | Offers |
//! |---|---|
//! | [`host`] | CPU time, memory, threads and the progress engine |
//! | [`transport`] | Endpoints, registered regions, sends, puts, gets, atomics, completion queues and counters |
//! | [`fabric`] | The network between nodes, with its topology and its contention |
//! | [`daemon`] | The launch of a job |
//! | [`pmix`] | A store of bytes, through which processes learn each other's addresses |
//!
//! Here rank 1 registers a word and publishes its address and key, and rank 0 adds to that word
//! through the NIC.
//!
//! ```
//! use std::rc::Rc;
//!
//! use rankle_machine::host::{Atomic, Location, Placement, Process, RemoteKey};
//! use rankle_machine::pmix::{Effort, Fence, Scope};
//! use rankle_machine::transport::{Action, Counter};
//! use rankle_machine::{Machine, MachineSettings};
//! use rankle_observation::{Address, Rank};
//! use rankle_sim_core::{Config, Sim};
//!
//! async fn owner(machine: &Machine, process: &Process) {
//!     let word = process.allocate(8).unwrap();
//!     let key = machine.network().register(process, word, 8);
//!     let card = [word.0, key.0].map(u64::to_le_bytes).concat();
//!     machine.pmix().put(process, "word", &card, Scope::Remote, 32);
//!     machine.pmix().commit(process).await;
//!
//!     machine.pmix().fence(process, Fence::Barrier).await;
//!     let mut value = [0; 8];
//!     process.load(word, &mut value).unwrap();
//!     assert_eq!(u64::from_le_bytes(value), 42);
//! }
//!
//! async fn adder(machine: &Machine, process: &Process) {
//!     let card = machine.pmix().get(process, Rank(1), "word", Effort::Blocking).await.unwrap();
//!     let [address, key] = [0, 1].map(|nth| u64::from_le_bytes(card.as_chunks().0[nth]));
//!     let word = Location::Registered(Rank(1), Address(address), RemoteKey(key));
//!
//!     let endpoint = machine.network().endpoint(process, Rank(1), |_| true).unwrap();
//!     let outstanding = Counter::default();
//!     endpoint.start(Action::Atomic(Atomic::add(42)), word, None, &outstanding);
//!     outstanding.flush(process).await;
//!     machine.pmix().fence(process, Fence::Barrier).await;
//! }
//!
//! let sim = Sim::new(Config::default());
//! let settings = MachineSettings::default();
//! let machine = Rc::new(Machine::new(&sim, Placement::even(2, 2), &settings, Box::new(()))?);
//! let shared = machine.clone();
//! machine.launch(0, move |process, start| {
//!     let machine = shared.clone();
//!     process.sim().clone().spawn(async move {
//!         process.sim().sleep_until(start).await;
//!         machine.network().open(&process).unwrap();
//!         match process.rank() {
//!             Rank(0) => adder(&machine, &process).await,
//!             _ => owner(&machine, &process).await,
//!         }
//!     });
//! });
//! sim.run();
//! assert_eq!(machine.metrics().get("fabric_packets"), Some(2));
//! # Ok::<(), rankle_machine::SettingError>(())
//! ```

pub mod daemon;
pub mod fabric;
pub mod host;
mod machine;
pub mod pmix;
mod settings;
pub mod transport;

pub use machine::Machine;
pub use settings::{MachineSettings, SettingError, ensure};
