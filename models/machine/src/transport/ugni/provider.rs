//! uGNI as a second library uses it, in the manner of libfabric's GNI provider.

use std::rc::Rc;

use rankle_observation::Address;
use rankle_sim_core::Readings;

use super::transfer::End;
use super::{Direction, Domain, Driver, Library};
use crate::host::{AccessError, Location, Process, RegionTable, RemoteKey};
use crate::transport::{OpenError, Route, network};

/// The second library. Its keys are its own, and mean nothing to the transports.
///
/// [`Network::provider`](crate::transport::Network::provider) finds it.
pub struct Provider {
    driver: Rc<Driver>,
    regions: RegionTable,
}

/// One of the second library's communication domains. Clones are the same one.
#[derive(Clone)]
pub struct ProviderDomain(Rc<Domain>);

impl network::Provider for Provider {
    fn add_metrics(&self, readings: Readings) -> Readings {
        readings.and(&self.driver.metrics.readings())
    }
}

impl Provider {
    pub(crate) fn new(driver: Rc<Driver>) -> Self {
        Self { driver, regions: RegionTable::default() }
    }

    /// `fi_domain`, with its endpoint: creates a communication domain, and attaches it to the NIC.
    pub fn open_domain(&self, process: &Process) -> Result<ProviderDomain, OpenError> {
        Ok(ProviderDomain(Rc::new(self.driver.attach(process, Library::Provider)?)))
    }

    /// `fi_mr_reg` of `len` bytes at `base`, through the domain's cache. Offsets into the region
    /// count in units of `unit` bytes.
    pub fn register(
        &self,
        process: &Process,
        ProviderDomain(domain): &ProviderDomain,
        (base, len): (Address, u64),
        unit: u64,
    ) -> RemoteKey {
        self.regions.register(process, (base, len), unit, Some(domain.clone()))
    }

    /// `fi_close` of a region. The cache may keep its pages pinned.
    pub fn deregister(&self, process: &Process, key: RemoteKey) -> Result<(), AccessError> {
        self.regions.close(process, key)
    }

    /// `fi_read` or `fi_write` of `len` bytes between `local` and `offset` in the region of `key`.
    /// It waits for the completion on a queue of its own, so the process makes no other progress.
    pub async fn transfer(
        &self,
        process: &Process,
        ProviderDomain(domain): &ProviderDomain,
        direction: Direction,
        (local, len): (Address, u64),
        (key, offset): (RemoteKey, u64),
    ) -> Result<(), AccessError> {
        let region = self.regions.region(key)?;
        let address = region.base + offset.saturating_mul(region.unit);
        region.require_inside(address, len)?;
        let at = Location::Application(region.owner, address);
        let remote = End { at, registration: self.regions.pinned(key) };
        let local = Location::Application(process.rank(), local);
        let route = Route { from: process.clone(), to: process.peer(region.owner) };
        process.note_activity();
        domain.transfer(route, direction, (local, remote), len).await;
        Ok(())
    }

    /// Injects a fault: overwrites the device in the NIC handle of the transport's own domain. It
    /// returns false, and does nothing, if the process has no such handle.
    pub fn overwrite_nic_handle(&self, process: &Process) -> bool {
        let Some(tenant) = self.driver.mpi_tenant(process.rank()) else { return false };
        process.premise(|| "overwrites MPI's NIC handle (an injected fault)".into());
        tenant.handle_overwritten.set(true);
        true
    }
}
