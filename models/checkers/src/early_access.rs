//! No operation may reach a window before its owner has opened the epoch.

use rankle_observation::{Blame, Effect, Epoch, Finding, FindingKind, Touch};

use super::Epochs;

/// Judges an effect of an operation that was issued in the epoch numbered `epoch`.
pub(super) fn check(effect: &Effect<'_>, epoch: u32, epochs: &Epochs) -> Option<Finding> {
    let operation = effect.operation;
    let verb = match effect.touch() {
        Touch::TargetRead(_) => "read",
        Touch::TargetWrite(_) => "wrote to",
        _ => return None,
    };
    let (opened, _) = epochs.exposures(operation);
    (opened < epoch).then(|| {
        let target = operation.target;
        let opener = if operation.epoch == Epoch::Fence { "MPI_Win_fence" } else { "MPI_Win_post" };
        let message = format!(
            "{operation} {verb} {target}'s window before {target} had called the {opener} that opens its epoch"
        );
        Finding::new(FindingKind::EarlyAccess, Blame::Runtime, message).involving(operation.call, operation.function)
    })
}
