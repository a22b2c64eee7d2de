//! How much memory this process may use.

use indicatif::{HumanBytes, HumanCount};
use nix::sys::resource::{Resource, getrlimit};
use rankle_scenarios::Scenario;
use sysinfo::System;

use super::Failure;

/// No run has been seen to take less.
const RANK_BYTES_MIN: u64 = 1500;

/// What is free now.
pub(super) fn available() -> u64 {
    within_limits(System::available_memory)
}

/// Refuses a job that is certain to run out, which would abort the process.
pub(super) fn require_room(scenario: &Scenario) -> Result<(), Failure> {
    let ranks = u64::from(scenario.cluster().ranks);
    let room = within_limits(|system| system.total_memory() + system.total_swap());
    if room == 0 || ranks * RANK_BYTES_MIN <= room {
        return Ok(());
    }
    Err(Failure::Usage(format!(
        "{} ranks need at least {} of memory, and this process may use {}",
        HumanCount(ranks),
        HumanBytes(ranks * RANK_BYTES_MIN),
        HumanBytes(room)
    )))
}

fn within_limits(amount: fn(&System) -> u64) -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    let cgroup = system.cgroup_limits().map(|limits| limits.total_memory);
    let address_space = getrlimit(Resource::RLIMIT_AS).ok().map(|(soft, _)| soft);
    cgroup.into_iter().chain(address_space).fold(amount(&system), u64::min)
}
