//! The program must leave an origin buffer alone until its operation is complete at the origin.

use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_observation::Map;
use rankle_observation::{Call, CallId, Finding, Observation, Operation, Peek};

use super::deadline::{Deadline, Side};

#[derive(Default)]
pub(super) struct OriginBuffers {
    lent: Map<CallId, (Rc<Operation>, u64)>,
    deadlines: BTreeSet<Deadline>,
}

impl OriginBuffers {
    pub(super) fn observe(
        &mut self,
        observation: Observation<'_>,
        memory: &dyn Peek,
    ) -> Option<Finding> {
        match observation {
            Observation::Enter(id, Call::Access(operation)) if operation.source().is_some() => {
                self.lent.insert(id, (operation.clone(), checksum(operation, memory)));
                self.deadlines.insert(Deadline::of(operation, Side::Origin));
                None
            }
            Observation::Enter(id, call) if !self.lent.is_empty() => {
                let deadlines = Deadline::set_by(id.rank, call, &self.deadlines);
                let mut lent =
                    deadlines.iter().filter_map(|deadline| self.lent.get(&deadline.operation));
                let (operation, _) =
                    lent.find(|(operation, sum)| checksum(operation, memory) != *sum)?;
                let message = format!(
                    "the origin buffer of {operation} was changed before the {} that completes it",
                    call.function()
                );
                Some(
                    Finding::program_error(message)
                        .involving(operation.call, operation.function)
                        .involving(id, call.function()),
                )
            }
            Observation::Return(id, call) if !self.lent.is_empty() => {
                for deadline in Deadline::set_by(id.rank, call, &self.deadlines) {
                    self.deadlines.remove(&deadline);
                    self.lent.swap_remove(&deadline.operation);
                }
                None
            }
            _ => None,
        }
    }
}

fn checksum(operation: &Operation, memory: &dyn Peek) -> u64 {
    // A queue lock may compare with the very variable that it fetches into.
    let compare = operation.compare().filter(|&compare| Some(compare) != operation.result());
    let buffers = operation.source().into_iter().chain(compare);
    buffers.fold(0, |sum: u64, buffer| {
        sum.rotate_left(1) ^ memory.checksum(operation.origin(), buffer)
    })
}
