//! The kernel's side: which instance ids are attached on each node.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Map, Time, metrics};

use super::section::Section;
use super::{CacheMode, Domain, InstanceIds, LibrarySettings, Notification, UgniSettings};
use crate::fabric::{Fabric, Node};
use crate::host::Process;
use crate::transport::OpenError;

/// Linux's highest `pid_max`.
const PIDS: u64 = 1 << 22;

/// Who opens a domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Library {
    Mpi,
    Provider,
}

metrics! {
    /// What uGNI has counted.
    pub(crate) struct Metrics {
        /// Bound datagrams.
        datagrams,
        /// Those of them that were posted after `MPI_Init`.
        datagrams_after_init,
        /// The memory of all mailboxes.
        mailbox_bytes,
        /// How often a receive queue overran.
        queue_overruns,
        /// Calls of `GNI_MemRegister`.
        registrations,
        /// The CPU time of those and of deregistering, over all ranks.
        registration_time_ns,
        /// Registrations that a cache had already.
        cache_hits,
        /// Those that it gave up for lack of room.
        cache_evictions,
    }
}

/// What the domains of one process have in common.
#[derive(Default)]
pub(super) struct Tenant {
    /// How many each [`Library`] has opened.
    opened: [Cell<u32>; 2],
    pub(super) globals: Section,
    /// Whether an injected fault has overwritten the NIC handle of MPI's domain.
    pub(super) handle_overwritten: Cell<bool>,
}

#[derive(Default)]
struct Device {
    /// By protection tag, cookie and instance id.
    attached: Map<(u8, u32, u32), (Rank, Library)>,
    counter: u32,
    pids: Vec<u32>,
}

pub(crate) struct Driver {
    pub(super) settings: UgniSettings,
    pub(super) fabric: Rc<Fabric>,
    devices: RefCell<Map<Node, Device>>,
    tenants: RefCell<Map<Rank, Rc<Tenant>>>,
    pub(super) metrics: Metrics,
}

impl Driver {
    pub(crate) fn new(settings: UgniSettings, fabric: &Rc<Fabric>) -> Self {
        let (devices, tenants, metrics) = Default::default();
        Self { settings, fabric: fabric.clone(), devices, tenants, metrics }
    }

    pub(super) fn library(&self, library: Library) -> &LibrarySettings {
        match library {
            Library::Mpi => &self.settings.mpi,
            Library::Provider => &self.settings.provider,
        }
    }

    /// `GNI_CdmCreate` and `GNI_CdmAttach`.
    pub(super) fn attach(
        self: &Rc<Self>,
        process: &Process,
        library: Library,
    ) -> Result<Domain, OpenError> {
        let tenant = self.tenants.borrow_mut().entry(process.rank()).or_default().clone();
        if library == Library::Provider && tenant.opened[Library::Mpi as usize].get() > 0 {
            self.share_notifications()?;
        }
        let (opened, settings) = (&tenant.opened[library as usize], self.library(library));
        let mut devices = self.devices.borrow_mut();
        let device = devices.entry(process.node()).or_default();
        let (pid, nth) = (self.pid(device, process), opened.replace(opened.get() + 1));
        let id = match settings.instance_ids {
            InstanceIds::NodeCounter => {
                device.counter = device.counter.wrapping_sub(1);
                device.counter
            }
            InstanceIds::Pid => pid,
            InstanceIds::PidAndDevice => (pid << 8).wrapping_add(nth),
            InstanceIds::CounterAndShortPid => nth << 16 | pid & 0xffff,
            InstanceIds::ShortPidAndCounter => ((pid & 0xfff) << 12).wrapping_add(nth),
        };
        process.charge(self.settings.system_call);

        let key = (settings.ptag, settings.cookie, id);
        if let Some(&(owner, library)) = device.attached.get(&key) {
            process.premise(|| format!("makes the instance id {id:#x}; its pid is {pid}"));
            let library = if library == Library::Mpi { "MPI" } else { "provider" };
            let cause = format!(
                "GNI_CdmAttach returned GNI_RC_INVALID_STATE, since {owner}'s {library} already \
                 has the instance id {id:#x} on this node, under the same tag and cookie"
            );
            return Err(OpenError(cause));
        }
        device.attached.insert(key, (process.rank(), library));
        Ok(Domain::new(self, library, id, tenant))
    }

    /// What the domains of `rank` have in common, if MPI has opened one there.
    pub(super) fn mpi_tenant(&self, rank: Rank) -> Option<Rc<Tenant>> {
        let tenants = self.tenants.borrow();
        tenants.get(&rank).filter(|it| it.opened[Library::Mpi as usize].get() > 0).cloned()
    }

    fn pid(&self, device: &mut Device, process: &Process) -> u32 {
        let (pids, node) = (self.settings.pids, process.node());
        let ranks = process.host.placement.ranks_on(node);
        if device.pids.is_empty() {
            let mut noise = process.sim().noise("pids", node.0);
            let next = |pid: &u64| {
                Some(pid + u64::from(pids.stride) + noise.below(u64::from(pids.strangers) + 1))
            };
            let all = std::iter::successors(Some(pids.first.into()), next);
            device.pids = all.take(ranks.len()).map(|pid| (pid % PIDS) as u32).collect();
        }
        device.pids[process.host.placement.local_rank(process.rank())]
    }

    /// One process can open the kdreg device once.
    fn share_notifications(&self) -> Result<(), OpenError> {
        let caches = [self.settings.mpi.cache, self.settings.provider.cache];
        let listens = |it: &super::CacheSettings| {
            it.mode != CacheMode::Off && it.notification == Notification::Kernel
        };
        if caches.iter().all(listens) && caches.iter().any(|it| it.mode == CacheMode::Internal) {
            let cause = "its cache cannot open the kdreg device, which MPI's holds";
            return Err(OpenError(cause.into()));
        }
        Ok(())
    }

    /// What the BTE adds, if a transfer of `len` bytes is above the `fma_limit`.
    pub(super) fn engine_latency(&self, len: u64, fma_limit: u64) -> Time {
        if len > fma_limit { self.settings.bte_latency } else { Time::ZERO }
    }
}
