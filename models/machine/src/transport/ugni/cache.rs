//! The registration cache. It goes by virtual address, so it is right only while it hears of every
//! unmapping.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{Address, pages_of};
use rankle_sim_core::{Probe, Time};

use super::section::{Guard, Section};
use super::{CacheMode, Domain, Locks, Notification};
use crate::host::{Pinned, Process, Registrar};

pub(super) const CACHE_HIT: Probe = Probe::new("a registration came from the cache");

const SEARCH: &str = "the registration cache's search";
const SEARCH_TIME: Time = Time::from_ns(200);

#[derive(Default)]
pub(super) struct Cache {
    /// The least recently used first. One that only the cache holds has been released.
    entries: RefCell<Vec<Rc<Pinned>>>,
    tree: Section,
    /// How many unmappings it has heard of.
    heard: Cell<u64>,
}

impl Registrar for Domain {
    fn register(&self, process: &Process, address: Address, len: u64) -> Rc<Pinned> {
        let pages = pages_of(address, len);
        let registration = match self.settings().cache.mode {
            CacheMode::Off => self.pin(process, pages),
            _ => self.look_up(process, pages),
        };
        registration.grant();
        registration
    }

    fn release(&self, process: &Process, registration: Rc<Pinned>) {
        self.unpin_if_last(process, registration);
        let is_released = |entry: &Rc<Pinned>| Rc::strong_count(entry) == 1;
        let released = self.cache.entries.borrow().iter().filter(|it| is_released(it)).count();
        let mut excess = released.saturating_sub(self.settings().cache.entries as usize);
        self.driver.metrics.cache_evictions.add(excess as u64);
        self.remove(process, |entry| {
            let evicted = excess > 0 && is_released(entry);
            excess -= usize::from(evicted);
            evicted
        });
    }
}

impl Domain {
    fn look_up(&self, process: &Process, mut pages: Range<u64>) -> Rc<Pinned> {
        let (Cache { entries, tree, heard }, settings) = (&self.cache, self.settings());
        let locked = settings.locks == Locks::DomainAndCache;
        let guard = if locked { Guard::Locked } else { Guard::Unlocked };
        let visit = tree.book(process, guard, SEARCH, SEARCH_TIME);
        tree.enter(process, visit, || "no lock guards its tree".into());

        let orphans = process.host.pages.orphans.get();
        if settings.cache.notification == Notification::Kernel && heard.replace(orphans) != orphans
        {
            self.remove(process, |entry| entry.has_lost_pages());
        }
        let hit = entries.borrow().iter().position(|entry| entry.covers(&pages));
        let entry = if let Some(place) = hit {
            self.driver.metrics.cache_hits.add(1);
            CACHE_HIT.reach(process.sim());
            process.premise(|| "finds the buffer's address in its registration cache".into());
            entries.borrow_mut().remove(place)
        } else {
            let wanted = pages.clone();
            self.remove(process, |entry| {
                let merges = entry.pages.start < wanted.end && wanted.start < entry.pages.end;
                if merges {
                    pages = pages.start.min(entry.pages.start)..pages.end.max(entry.pages.end);
                }
                merges
            });
            self.pin(process, pages)
        };
        entries.borrow_mut().push(entry.clone());
        entry
    }

    fn remove(&self, process: &Process, mut unwanted: impl FnMut(&Rc<Pinned>) -> bool) {
        let mut entries = self.cache.entries.borrow_mut();
        let removed = entries.extract_if(.., |entry| unwanted(entry));
        removed.for_each(|entry| self.unpin_if_last(process, entry));
    }

    fn pin(&self, process: &Process, pages: Range<u64>) -> Rc<Pinned> {
        let count = pages.end - pages.start;
        self.driver.metrics.registrations.add(1);
        self.enter_kernel(process, "GNI_MemRegister", self.driver.settings.pin * count);
        process.note(None, || format!("registers memory, which pins its pages ({count})"));
        Rc::new(process.host.pin(process.rank(), pages))
    }

    fn unpin_if_last(&self, process: &Process, registration: Rc<Pinned>) {
        if Rc::into_inner(registration).is_some() {
            self.enter_kernel(process, "GNI_MemDeregister", Time::ZERO);
        }
    }

    fn enter_kernel(&self, process: &Process, function: &'static str, work: Time) {
        self.system_call(process, function, work);
        let time = self.driver.settings.system_call + work;
        self.driver.metrics.registration_time_ns.add(time.as_ns());
    }
}
