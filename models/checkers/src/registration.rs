//! No transfer may go through a registration of pages that have since been unmapped.

use std::ops::Range;

use rankle_observation::Map;
use rankle_observation::{
    Address, Blame, Finding, FindingKind, Observation, Operation, PAGE, PageEvent, Rank,
    RegistrationId,
};

/// How many of a rank's unmappings are remembered, to tell whose fault a stray access is.
const UNMAPPINGS_KEPT: usize = 64;

struct Registration {
    pages: Range<u64>,
    /// Its unmapped pages. They are the doing of whoever unmapped them, until it is handed out again.
    lost: Vec<(Range<u64>, Blame)>,
}

#[derive(Default)]
struct AddressSpace {
    registrations: Map<RegistrationId, Registration>,
    /// What the runtime has unmapped.
    unmapped: Vec<Range<u64>>,
}

#[derive(Default)]
pub(super) struct Registrations(Map<Rank, AddressSpace>);

fn overlap(one: &Range<u64>, other: &Range<u64>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Registrations {
    pub(super) fn observe(&mut self, observation: Observation<'_>) -> Option<Finding> {
        match observation {
            Observation::Pages(rank, event) => self.0.entry(rank).or_default().observe(rank, event),
            Observation::Fault(operation, rank, address) => {
                Some(self.fault(operation, rank, address))
            }
            _ => None,
        }
    }

    fn fault(&self, operation: &Operation, rank: Rank, address: Address) -> Finding {
        let mut unmapped = self.0.get(&rank).into_iter().flat_map(|space| &space.unmapped);
        // Its buffers were mapped when it was issued, and a C program unmaps unseen.
        let at_origin = [operation.source(), operation.result(), operation.compare()];
        let buffers = at_origin.into_iter().flatten().map(|it| (operation.origin(), it));
        let mut buffers = buffers.chain([(operation.target, &operation.target_buffer)]);
        let is_own = buffers.any(|(owner, it)| owner == rank && it.locate(address, 1).is_some());
        let finding = if is_own && !unmapped.any(|pages| pages.contains(&(address.0 / PAGE))) {
            Finding::program_error(format!(
                "{rank} unmapped memory that {operation} still needed, or cannot write it"
            ))
        } else {
            let message = format!("{operation} touched memory that {rank} does not have mapped");
            Finding::new(FindingKind::RuntimeError, Blame::Runtime, message)
        };
        finding.involving(operation.call, operation.function)
    }
}

impl AddressSpace {
    fn observe(&mut self, owner: Rank, event: &PageEvent) -> Option<Finding> {
        match event {
            PageEvent::Unmapped(pages, by) => {
                let hit = self.registrations.values_mut().filter(|it| overlap(&it.pages, pages));
                for Registration { lost, .. } in hit {
                    if !lost.iter().any(|(known, _)| known == pages) {
                        lost.push((pages.clone(), *by));
                    }
                }
                if *by == Blame::Runtime {
                    self.unmapped.truncate(UNMAPPINGS_KEPT - 1);
                    self.unmapped.insert(0, pages.clone());
                }
            }
            PageEvent::Pinned(id, pages) => {
                self.registrations
                    .insert(*id, Registration { pages: pages.clone(), lost: Vec::new() });
            }
            PageEvent::Granted(id) => {
                let lost = &mut self.registrations.get_mut(id)?.lost;
                lost.iter_mut().for_each(|(_, blame)| *blame = Blame::Runtime);
            }
            PageEvent::Unpinned(id) => drop(self.registrations.swap_remove(id)),
            PageEvent::Used(id, pages, call, function) => {
                let lost = &self.registrations.get(id)?.lost;
                let &(_, blame) = lost.iter().find(|(lost, _)| overlap(lost, pages))?;
                let history = match blame {
                    Blame::Program => "unmapped them while the registration was in use",
                    _ => "unmapped them, and was then handed their registration for new memory",
                };
                let message = format!(
                    "{}'s {function} went to old pages of {owner}'s: {owner} {history}",
                    call.caller()
                );
                let finding = Finding::new(FindingKind::StaleRegistration, blame, message);
                return Some(finding.involving(*call, function));
            }
        }
        None
    }
}
