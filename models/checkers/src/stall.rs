//! No correct run needs a time-out to get on.

use rankle_observation::{Blame, Finding, FindingKind, Observation};

use super::Waits;

pub(super) fn check(observation: Observation<'_>, waits: &Waits) -> Option<Finding> {
    let Observation::LookedUp(id, lookup, Some((whose, after))) = observation else { return None };
    let function = waits.inside(id.caller())?.function();
    let message = format!(
        "{} waited in {function} on {lookup}, until {whose} time-out ended it after {after}",
        id.rank
    );
    Some(Finding::new(FindingKind::Stall, Blame::Runtime, message).involving(id, function))
}
