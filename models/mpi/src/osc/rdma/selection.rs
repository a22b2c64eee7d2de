//! The choice of transports for a window, and of whether to use CPU atomics.

use rankle_machine::transport::{AtomicScope, Completion, Emulate, Endpoint, TransportKind};

use super::{Accelerated, Alternates, CpuAtomics, OscRdmaSettings};
use crate::comm::Comm;
use crate::error::Result;

pub(super) struct Selection {
    settings: OscRdmaSettings,
    /// The one transport that carries everything natively, if there is one.
    accelerated: Option<TransportKind>,
    /// What the atomics in use say of themselves.
    pub(super) atomics: AtomicScope,
    pub(super) cpu_atomics: bool,
}

impl Selection {
    pub(super) fn new(settings: OscRdmaSettings, comm: &Comm) -> Self {
        let network = comm.messaging().startup.network();
        let accelerated = network.offering_all_of_rdma(match settings.accelerated {
            Accelerated::NeedsDelivery => Completion::Delivery,
            Accelerated::AnyCompletion => Completion::Inject,
        });
        let atomics = accelerated.and_then(|offer| offer.atomics);
        let atomics = atomics.unwrap_or(network.emulated_atomics());
        let (one_node, coherent) = (comm.nodes().count() == 1, atomics == AtomicScope::NicAndCpu);
        let cpu_atomics = match settings.cpu_atomics {
            CpuAtomics::OneNodeOrCoherentNic => one_node || (coherent && accelerated.is_some()),
            CpuAtomics::OneNodeOrCoherent => one_node || coherent,
            CpuAtomics::OneNode => one_node,
            CpuAtomics::Never => false,
        };
        Self { settings, accelerated: accelerated.map(|offer| offer.kind), atomics, cpu_atomics }
    }

    /// Whether the transports that it may use serve every rank of `comm`.
    pub(super) fn can_serve(&self, comm: &Comm) -> bool {
        let needs_shared_memory = matches!(
            self.settings.alternates,
            Alternates::SharedMemoryOnly | Alternates::SharedMemoryOrPt2pt
        );
        let is_shared = || {
            comm.size() > 1
                && comm.nodes().count() == 1
                && comm.messaging().startup.network().has(TransportKind::SharedMemory)
        };
        self.accelerated.is_some() || !needs_shared_memory || is_shared()
    }

    pub(super) async fn connect(&self, comm: &Comm, rank: u32) -> Result<Endpoint> {
        let usable = |kind| match (self.accelerated, self.settings.alternates) {
            (Some(accelerated), _) => kind == accelerated,
            (None, Alternates::AllLoaded) => true,
            (None, Alternates::SharedMemoryAndTcp) => {
                matches!(kind, TransportKind::SharedMemory | TransportKind::Tcp)
            }
            (None, Alternates::SharedMemoryOnly | Alternates::SharedMemoryOrPt2pt) => {
                kind == TransportKind::SharedMemory
            }
        };
        let emulate =
            self.accelerated.map_or(self.settings.emulate, |_| Emulate::MissingOperations);
        Ok(comm.connect(rank, usable).await?.emulating(emulate))
    }
}
