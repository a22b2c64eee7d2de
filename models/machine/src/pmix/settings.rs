//! The design choices of PMIx. Every default is sound.

use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

/// PMIx.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct PmixSettings {
    /// A get's search of the node's shared store. The default was published at SC16.
    pub lookup: Time,
    /// How long the server waits for a key that a rank of its node has not posted.
    pub local_timeout: Time,
    /// Whether the server knows its own ranks in a job of several nodes.
    pub local_targets: LocalTargets,
    /// What a daemon does with a request for a key that the target has not posted.
    pub missing_key: MissingKey,
}

impl Default for PmixSettings {
    fn default() -> Self {
        Self {
            lookup: Time::from_ns(6_500),
            local_timeout: Time::from_secs(2),
            local_targets: LocalTargets::default(),
            missing_key: MissingKey::default(),
        }
    }
}

/// A get whose target is on the same node.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum LocalTargets {
    /// The server knows the target for its own, and applies its own time-out.
    #[default]
    Recognised,
    /// The server passes the request to the daemon. As in PMIx of February 2020.
    PassedToDaemon,
}

/// A key that never comes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum MissingKey {
    /// It rechecks every 2 s, and gives up after 120 s, or 0.2 s for each daemon if that is more.
    #[default]
    TimesOut,
    /// The same, but it subtracts each 2 s twice. As in PRRTE of February 2020.
    TimesOutCountingTwice,
    /// It answers with what the target has committed. As in PMIx 3.1.5.
    NotFound,
    /// It has no deadline. As in PRRTE 3.0.6.
    WaitsForEver,
}
