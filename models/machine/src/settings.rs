//! Everything about a machine that can be set.

use crate::daemon::{DaemonSettings, FenceAlgorithm};
use crate::fabric::FabricSettings;
use crate::host::CpuSettings;
use crate::pmix::PmixSettings;
use crate::transport::TransportSettings;

/// A setting that cannot be simulated.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{path}: {cause}")]
#[non_exhaustive]
pub struct SettingError {
    /// The field, as a scenario names it.
    pub path: &'static str,
    /// What is wrong with its value.
    pub cause: String,
}

impl SettingError {
    /// The refusal of the field at `path`.
    pub fn new(path: &'static str, cause: String) -> Self {
        Self { path, cause }
    }
}

/// Refuses the setting at `path` unless it is `sound`.
pub fn ensure(
    sound: bool,
    path: &'static str,
    cause: impl FnOnce() -> String,
) -> Result<(), SettingError> {
    if sound { Ok(()) } else { Err(SettingError { path, cause: cause() }) }
}

/// The settings of each part of a [`Machine`](crate::Machine).
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MachineSettings {
    /// The network between nodes.
    pub fabric: FabricSettings,
    /// The network between daemons. With `None` they share the fabric.
    pub management: Option<FabricSettings>,
    /// The cores.
    pub cpu: CpuSettings,
    /// The NIC and the other transports.
    pub transports: TransportSettings,
    /// The daemons.
    pub daemons: DaemonSettings,
    /// The algorithm of a PMIx fence that collects data.
    pub fence: FenceAlgorithm,
    /// The PMIx client and server.
    pub pmix: PmixSettings,
}

impl Default for MachineSettings {
    fn default() -> Self {
        Self {
            fabric: FabricSettings::default(),
            management: Some(FabricSettings::management()),
            cpu: CpuSettings::default(),
            transports: TransportSettings::default(),
            daemons: DaemonSettings::default(),
            fence: FenceAlgorithm::default(),
            pmix: PmixSettings::default(),
        }
    }
}

impl MachineSettings {
    /// Checks that they can be simulated for a job on `nodes`.
    pub fn validate(&self, nodes: u32) -> Result<(), SettingError> {
        let refuse = |path| move |cause| SettingError { path, cause };
        let fabric = self.fabric.topology.validate(self.fabric_nodes(nodes));
        fabric.map_err(refuse("cluster.fabric.topology"))?;
        if let Some(management) = &self.management {
            let joined = management.topology.validate(self.daemons.count(nodes));
            joined.map_err(refuse("cluster.management.topology"))?;
        }
        self.daemons.validate()?;
        self.transports.validate()
    }

    /// How many nodes the fabric joins. A launcher's own is among them if the daemons use it.
    pub(crate) fn fabric_nodes(&self, nodes: u32) -> u32 {
        if self.management.is_some() { nodes } else { self.daemons.count(nodes) }
    }
}
