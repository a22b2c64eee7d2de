//! What applies to a scenario without being on the command line.

use std::sync::OnceLock;

use rankle_scenarios::Overrides;

use super::output;

/// The name of the protocol that the program has brought, if it is not rankle itself.
pub(super) static OWN_PROTOCOL: OnceLock<String> = OnceLock::new();

pub(super) const MCA_PREFIX: &str = "OMPI_MCA_";

/// Adds that protocol and the `OMPI_MCA_` variables, which the flags in `overrides` win over.
pub(super) fn apply(mut overrides: Overrides) -> Overrides {
    let variables = std::env::vars_os().filter_map(|(name, value)| {
        Some((
            name.to_str()?.strip_prefix(MCA_PREFIX)?.to_owned(),
            value.to_string_lossy().into_owned(),
        ))
    });
    let mut variables: Vec<_> = variables.collect();
    variables.sort();
    // Under mpirun, `--shard auto` inherits the launcher's own.
    variables
        .retain(|(key, _)| !overrides.mca.iter().any(|it| it.0 == *key) && !is_from_launcher(key));
    // A cluster's modules set these, and whoever runs a scenario is not thinking of them.
    for (key, value) in variables.iter().filter(|_| overrides.executable.is_none()) {
        output::warn(&format!("{MCA_PREFIX}{key}={value} is set, and applies to this scenario"));
    }
    overrides.mca.splice(0..0, variables);
    overrides.assignments.splice(0..0, own_protocol().assignments);
    warn(&overrides);
    overrides
}

pub(super) fn own_protocol() -> Overrides {
    let name = OWN_PROTOCOL.get().map(|name| format!("{name:?}"));
    name.iter().fold(Overrides::default(), |none, name| none.set("protocol", name))
}

fn is_from_launcher(key: &str) -> bool {
    let is_launched = std::env::var_os("OMPI_COMM_WORLD_RANK").is_some();
    is_launched
        && ["orte_", "ess", "initial_wdir", "shmem_RUNTIME"]
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

pub(super) fn warn(overrides: &Overrides) {
    overrides.warnings().for_each(|warning| output::warn(&warning));
}
