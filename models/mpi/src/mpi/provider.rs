//! A second library on uGNI, in the manner of libfabric's GNI provider. It shares a process with
//! MPI and nothing else: its calls make no MPI progress.

pub use rankle_machine::host::RemoteKey;
pub use rankle_machine::transport::ugni::ProviderDomain as Domain;

use rankle_machine::host::AccessError;
use rankle_machine::transport::ugni::{Direction, Provider};
use rankle_observation::{Address, Buffer, Call};

use super::Mpi;
use crate::error::{Error, ErrorClass, Result, require};

impl Mpi {
    /// `fi_domain`, with its endpoint: creates a communication domain, and attaches it to the NIC.
    pub async fn open_domain(&self) -> Result<Domain> {
        let open = async || Ok(self.provider().open_domain(self.process())?);
        self.call(Call::Local("fi_domain"), open).await
    }

    /// `fi_mr_reg`, through the domain's cache.
    pub async fn register(&self, memory: &Buffer, domain: &Domain) -> Result<RemoteKey> {
        let register = async || {
            let (span, unit) = (self.contiguous_span(memory)?, memory.layout.element().size());
            Ok(self.provider().register(self.process(), domain, span, unit))
        };
        self.call(Call::Local("fi_mr_reg"), register).await
    }

    /// `fi_close` of a registration. The cache may keep it.
    pub async fn deregister(&self, key: RemoteKey) -> Result {
        let close = async || self.provider().deregister(self.process(), key).map_err(misuse);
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
        self.transfer(Direction::Get, into, (key, at), domain).await
    }

    /// `fi_write`, likewise.
    pub async fn remote_write(
        &self,
        from: &Buffer,
        key: RemoteKey,
        at: u64,
        domain: &Domain,
    ) -> Result {
        self.transfer(Direction::Put, from, (key, at), domain).await
    }

    /// Injects a fault: overwrites the device in the NIC handle of MPI's own domain. It stands for a
    /// stray store whose cause is not modelled.
    pub fn overwrite_nic_handle(&self) -> Result {
        let overwritten = self.provider().overwrite_nic_handle(self.process());
        require(overwritten, ErrorClass::Arg, || "MPI has a NIC handle only if Ugni is loaded")
    }

    fn provider(&self) -> &Provider {
        self.network().provider().expect("every machine has the GNI provider")
    }

    async fn transfer(
        &self,
        direction: Direction,
        local: &Buffer,
        remote: (RemoteKey, u64),
        domain: &Domain,
    ) -> Result {
        let transfer = async || {
            let (process, local) = (self.process(), self.contiguous_span(local)?);
            self.provider()
                .transfer(process, domain, direction, local, remote)
                .await
                .map_err(misuse)
        };
        self.call(Call::Local(direction.function()), transfer).await
    }

    fn contiguous_span(&self, buffer: &Buffer) -> Result<(Address, u64)> {
        let len = buffer.layout.len();
        require(buffer.layout.extent() == len, ErrorClass::Type, || "its buffer has gaps")?;
        self.require_mapped(buffer.address, len).map(|()| (buffer.address, len))
    }
}

/// The program chose the key and the offset.
fn misuse(cause: AccessError) -> Error {
    let out_of_bounds = matches!(cause, AccessError::OutOfBounds { .. });
    let class = if out_of_bounds { ErrorClass::RmaRange } else { ErrorClass::Arg };
    Error::program(class, cause.to_string())
}
