//! The judges. They import [`observation`](crate::observation) and nothing else of the model, so
//! they hold for a protocol that has not been written yet. They keep no copy of any window.

mod completion;
mod early_access;
mod epochs;
mod hang;
mod waits;

use crate::observation::{Blame, Finding, FindingKind, Observation, Observer};
use completion::Completion;
use epochs::Epochs;
use waits::Waits;

pub(crate) struct Checkers {
    epochs: Epochs,
    completion: Completion,
    waits: Waits,
}

impl Checkers {
    pub(crate) fn new(ranks: u32) -> Self {
        Self {
            epochs: Epochs::default(),
            completion: Completion::default(),
            waits: Waits::new(ranks),
        }
    }
}

impl Observer for Checkers {
    fn observe(&mut self, observation: Observation<'_>, findings: &mut Vec<Finding>) {
        self.epochs.observe(observation);
        self.waits.observe(observation);
        if let Observation::Effect(effect) = observation
            && let Some(epoch) = self.completion.epoch_of(effect.operation)
        {
            findings.extend(early_access::check(effect, epoch, &self.epochs));
        }
        self.completion.observe(observation, &self.epochs, findings);
    }

    fn diagnose_hang(&self) -> Option<Finding> {
        hang::diagnose(&self.waits, &self.epochs)
    }
}

/// A wrong value is the runtime's doing if the runtime was caught at anything in the same run.
pub(crate) fn assign_blame(findings: &mut [Finding]) {
    if findings.iter().any(|finding| finding.blame == Blame::Runtime) {
        let wrong_values = findings.iter_mut().filter(|it| it.kind == FindingKind::WrongValue);
        wrong_values.for_each(|finding| finding.blame = Blame::Runtime);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn checkers_import_nothing_of_the_model_but_observations() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/check");
        for entry in std::fs::read_dir(folder).unwrap() {
            let path = entry.unwrap().path();
            let source = std::fs::read_to_string(&path).unwrap();
            for path_from_root in source.split(concat!("crate", "::")).skip(1) {
                assert!(path_from_root.starts_with("observation"), "{}", path.display());
            }
            assert!(!source.contains(concat!("super::", "super")), "{}", path.display());
        }
    }
}
