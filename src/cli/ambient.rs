//! What applies to a scenario without being on the command line.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rankle_mpi::settings::Liberty;
use rankle_scenarios::Overrides;

use super::output;

/// The name of the protocol that the program has brought, if it is not rankle itself.
pub(super) static OWN_PROTOCOL: OnceLock<String> = OnceLock::new();

pub(super) const MCA_PREFIX: &str = "OMPI_MCA_";

/// Adds that protocol and the `OMPI_MCA_` variables, which the flags in `overrides` win over.
pub(super) fn apply(mut overrides: Overrides) -> Overrides {
    let parameter =
        |(name, value): (String, _)| Some((name.strip_prefix(MCA_PREFIX)?.to_owned(), value));
    let mut variables: Vec<_> = variables().into_iter().filter_map(parameter).collect();
    variables.retain(|(key, _)| !overrides.mca.iter().any(|it| it.0 == *key));
    // A cluster's modules set these, and whoever runs a scenario is not thinking of them.
    for (key, value) in variables.iter().filter(|_| overrides.executable.is_none()) {
        output::warn(&format!("{MCA_PREFIX}{key}={value} is set, and applies to this scenario"));
    }
    overrides.mca.splice(0..0, variables);
    with_own_protocol(overrides)
}

/// The variables that set a real library's parameters: those of the environment, and then those for `mca`.
pub(super) fn library_parameters(mca: Vec<(String, String)>) -> BTreeMap<String, String> {
    let mut parameters = variables();
    parameters.retain(|name, _| name.starts_with(MCA_PREFIX) || name.starts_with("MPIR_CVAR_"));
    parameters.extend(mca.into_iter().map(|(key, value)| (format!("{MCA_PREFIX}{key}"), value)));
    parameters
}

/// The liberties of a program that has no scenario. It has none if its flags, or the fields that a sweep
/// has `varied`, say which library it is to run on.
pub(super) fn liberties(flags: &Overrides, varied: &[&str]) -> Vec<Liberty> {
    let mut paths = flags.assignments.iter().map(|it| it.0.as_str()).chain(varied.iter().copied());
    let is_chosen = OWN_PROTOCOL.get().is_some()
        || !flags.mca.is_empty()
        || paths.any(|path| matches!(path.split('.').next(), Some("stack" | "protocol" | "mca")));
    if is_chosen { Vec::new() } else { Liberty::ALL.to_vec() }
}

/// Adds that protocol alone, and warns of the MCA parameters that are not modelled.
pub(super) fn with_own_protocol(mut overrides: Overrides) -> Overrides {
    overrides.assignments.splice(0..0, own_protocol().assignments);
    warn(&overrides);
    overrides
}

/// The environment, without what an enclosing `mpirun` has left there for its own use.
pub(super) fn variables() -> BTreeMap<String, String> {
    let readable = std::env::vars_os().filter_map(|(name, value)| {
        Some((name.into_string().ok()?, value.to_string_lossy().into_owned()))
    });
    readable
        .filter(|(name, _)| !name.strip_prefix(MCA_PREFIX).is_some_and(is_from_launcher))
        .collect()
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
