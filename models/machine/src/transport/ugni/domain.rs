//! A communication domain, and the NIC handle through which every call goes.

use std::rc::Rc;

use rankle_sim_core::Time;

use super::cache::Cache;
use super::driver::Tenant;
use super::section::{Guard, Section};
use super::{Driver, Library, LibrarySettings, Locks, ThreadSafety};
use crate::host::Process;

pub(super) struct Domain {
    pub(super) driver: Rc<Driver>,
    library: Library,
    id: u32,
    tenant: Rc<Tenant>,
    state: Section,
    pub(super) cache: Cache,
}

impl Domain {
    pub(super) fn new(driver: &Rc<Driver>, library: Library, id: u32, tenant: Rc<Tenant>) -> Self {
        let (state, cache) = Default::default();
        Self { driver: driver.clone(), library, id, tenant, state, cache }
    }

    pub(super) fn settings(&self) -> &LibrarySettings {
        self.driver.library(self.library)
    }

    /// A call that stays in user space. Returns when it will be over.
    pub(super) fn call(&self, process: &Process, function: &'static str) -> Time {
        self.spend(process, function, self.driver.fabric.settings.overhead)
    }

    /// A call that enters the kernel, and there does `work` more than the least.
    pub(super) fn system_call(
        &self,
        process: &Process,
        function: &'static str,
        work: Time,
    ) -> Time {
        // Only the kernel looks at the device that a NIC handle names.
        if self.library == Library::Mpi && self.tenant.handle_overwritten.get() {
            let cause = "the kernel finds no device for the NIC handle, which an injected fault has overwritten";
            process.abort(function, cause);
        }
        self.spend(process, function, self.driver.settings.system_call + work)
    }

    pub(super) fn spend(&self, process: &Process, function: &'static str, cost: Time) -> Time {
        let locked = self.settings().locks != Locks::Nothing;
        let guard = if locked { Guard::Locked } else { Guard::Unlocked };
        let visit = self.state.book(process, guard, function, cost);
        self.state.enter(process, visit, || format!("both use the domain {:#x}", self.id));
        if self.driver.settings.thread_safety == ThreadSafety::PerProcess {
            self.tenant.globals.enter(process, visit, || "both use libugni's global state".into());
        }
        visit.end
    }
}
