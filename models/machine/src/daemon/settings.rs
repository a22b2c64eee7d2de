//! The design choices of the daemons. Every default is sound.

use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

use crate::{SettingError, ensure};

/// One daemon runs on each node, with the node's PMIx server inside it. The times are round figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DaemonSettings {
    /// Where daemon 0, the launcher, runs.
    pub launcher: Launcher,
    /// The most children that a daemon has in the tree.
    pub radix: u32,
    /// The way of a message between two daemons.
    pub routing: Routing,
    /// How a daemon turns away a connection that crosses its own.
    pub refusal: Refusal,
    /// From a daemon's request until its child is running. It starts 128 at a time.
    pub spawn: Time,
    /// Forking one rank. A daemon forks its ranks one after another.
    pub fork: Time,
    /// Each rank reaches `MPI_Init` up to this much later, drawn uniformly from the seed.
    pub launch_skew: Time,
    /// Handling one request of a rank, or sending or receiving one message. The rest queue.
    pub service: Time,
    /// Each spawn and each service takes up to this much more or less, drawn uniformly from the seed.
    pub noise_percent: u8,
}

impl Default for DaemonSettings {
    fn default() -> Self {
        Self {
            launcher: Launcher::default(),
            radix: 64,
            routing: Routing::default(),
            refusal: Refusal::default(),
            spawn: Time::from_us(100_000),
            fork: Time::from_us(1_000),
            launch_skew: Time::from_us(500),
            service: Time::from_us(3),
            noise_percent: 10,
        }
    }
}

impl DaemonSettings {
    /// How many daemons a job on `nodes` has.
    pub(crate) fn count(&self, nodes: u32) -> u32 {
        nodes + self.launcher.extra_nodes()
    }

    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        ensure(self.radix >= 2, "stack.startup.daemons.radix", || {
            "a tree needs a radix of at least 2".into()
        })?;
        ensure(self.noise_percent <= 100, "stack.startup.daemons.noise_percent", || {
            "it is at most 100".into()
        })
    }
}

/// An allgather among daemons.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FenceAlgorithm {
    /// Up the daemon tree, and the whole result down to each child in turn.
    #[default]
    Tree,
    /// Round a ring, in one step fewer than there are daemons.
    Ring,
    /// In a logarithmic number of doubling steps.
    Bruck,
}

/// The place of the launcher.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Launcher {
    /// It is the first node's daemon.
    #[default]
    OnFirstNode,
    /// On one more node, with no ranks.
    OnOwnNode,
}

/// Messages between daemons.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Routing {
    /// Along the tree, relayed by each daemon on the way.
    #[default]
    Tree,
    /// Straight, over a connection that is made for the first message.
    Direct,
}

/// When two daemons connect to each other at once, the higher refuses the lower's socket.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Refusal {
    /// It says so.
    #[default]
    Message,
    /// It closes it. The lower takes that for a failure, and drops its queue of messages.
    Close,
}
