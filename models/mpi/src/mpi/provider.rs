//! A second library on uGNI, in the manner of libfabric's GNI provider. It shares a process with
//! MPI and nothing else: its calls make no MPI progress.

use std::rc::Rc;

use rankle_machine::host::{Location, Pinned};
use rankle_machine::transport::Route;
use rankle_machine::transport::ugni::{self, Direction, End, Library};
use rankle_observation::{Buffer, Call, Rank};

use super::Mpi;
use crate::error::{Error, ErrorClass, Result, require};

/// One of the second library's communication domains. Clones are the same one.
#[derive(Clone)]
pub struct Domain(Rc<ugni::Domain>);

/// Names registered memory to a peer. It is a number, so that a message can carry it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RemoteKey(pub u64);

/// Memory that the second library has registered.
#[derive(Clone)]
pub(super) struct MemoryRegion {
    owner: Rank,
    memory: Buffer,
    registration: Rc<Pinned>,
    domain: Domain,
}

impl Mpi {
    /// `fi_domain`, with its endpoint: creates a communication domain, and attaches it to the NIC.
    pub async fn open_domain(&self) -> Result<Domain> {
        let attach =
            async || Ok(self.network().driver.attach(self.process(), Library::Provider)?);
        Ok(Domain(Rc::new(self.call(Call::Local("fi_domain"), attach).await?)))
    }

    /// `fi_mr_reg`, through the domain's cache.
    pub async fn register(&self, memory: &Buffer, domain: &Domain) -> Result<RemoteKey> {
        let register = async || {
            let (process, len) = (self.process(), self.require_contiguous(memory)?);
            let region = MemoryRegion {
                owner: process.rank(),
                memory: memory.clone(),
                registration: domain.0.register(process, memory.address, len),
                domain: domain.clone(),
            };
            self.job.keys.update(|keys| keys + 1);
            self.job.regions.borrow_mut().insert(self.job.keys.get(), region);
            Ok(RemoteKey(self.job.keys.get()))
        };
        self.call(Call::Local("fi_mr_reg"), register).await
    }

    /// `fi_close` of a registration. The cache may keep it.
    pub async fn deregister(&self, key: RemoteKey) -> Result {
        let close = async || {
            let MemoryRegion { owner, registration, domain, .. } = self.region(key)?;
            require(owner == self.process().rank(), ErrorClass::Arg, || {
                format!("the key is {owner}'s")
            })?;
            self.job.regions.borrow_mut().swap_remove(&key.0);
            domain.0.release(self.process(), registration);
            Ok(())
        };
        self.call(Call::Local("fi_close"), close).await
    }

    /// `fi_read` from element `at` of the memory that `key` names, and the wait for its completion.
    pub async fn remote_read(
        &self,
        into: &Buffer,
        key: RemoteKey,
        at: u64,
        domain: &Domain,
    ) -> Result {
        self.transfer((Direction::Get, "fi_read"), into, (key, at), domain).await
    }

    /// `fi_write`, likewise.
    pub async fn remote_write(
        &self,
        from: &Buffer,
        key: RemoteKey,
        at: u64,
        domain: &Domain,
    ) -> Result {
        self.transfer((Direction::Put, "fi_write"), from, (key, at), domain).await
    }

    /// Injects a fault: overwrites the device in the NIC handle of MPI's own domain. It stands for a
    /// stray store whose cause is not modelled.
    #[doc(hidden)]
    pub fn overwrite_nic_handle(&self) -> Result {
        let (process, ugni) = (self.process(), &self.network().ugni);
        require(ugni.is_some(), ErrorClass::Arg, || "MPI has a NIC handle only if Ugni is loaded")?;
        process.premise(|| "overwrites MPI's NIC handle (an injected fault)".into());
        ugni.iter().for_each(|ugni| ugni.overwrite_nic_handle(process.rank()));
        Ok(())
    }

    async fn transfer(
        &self,
        how: (Direction, &'static str),
        local: &Buffer,
        (key, at): (RemoteKey, u64),
        domain: &Domain,
    ) -> Result {
        let transfer = async || {
            let (process, len) = (self.process(), self.require_contiguous(local)?);
            let MemoryRegion { owner, memory, registration, .. } = self.region(key)?;
            let (start, size) =
                (at.saturating_mul(memory.layout.element().size()), memory.layout.len());
            require(start.saturating_add(len) <= size, ErrorClass::RmaRange, || {
                format!(
                    "{len} bytes from byte {start} do not fit the {size} that {owner} registered"
                )
            })?;
            let at = Location::Application(owner, memory.address + start);
            let remote = End { at, registration: Some(registration) };
            let local = Location::Application(process.rank(), local.address);
            let route = Route { from: process.clone(), to: process.peer(owner) };
            process.note_activity();
            domain.0.transfer(route, how, (local, remote), len).await;
            Ok(())
        };
        self.call(Call::Local(how.1), transfer).await
    }

    fn region(&self, RemoteKey(key): RemoteKey) -> Result<MemoryRegion> {
        let unknown =
            || Error::program(ErrorClass::Arg, format!("no open registration has the key {key}"));
        self.job.regions.borrow().get(&key).cloned().ok_or_else(unknown)
    }

    fn require_contiguous(&self, buffer: &Buffer) -> Result<u64> {
        let len = buffer.layout.len();
        require(buffer.layout.extent() == len, ErrorClass::Type, || "its buffer has gaps")?;
        self.require_mapped(buffer.address, len).map(|()| len)
    }
}
