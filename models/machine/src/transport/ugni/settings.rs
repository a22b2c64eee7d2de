//! The design choices of uGNI and of the two libraries that use it. Every default is sound.

use rankle_sim_core::{Bandwidth, Bytes, Time};
use serde::{Deserialize, Serialize};

use crate::transport::emulation::require_room;
use crate::{SettingError, ensure};

/// Cray's uGNI. Its speed is the fabric's. Sizes are btl/ugni's, and times are round figures.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct UgniSettings {
    /// How MPI uses it, if `Ugni` is loaded.
    pub mpi: LibrarySettings,
    /// How a second library in the same process does, such as libfabric's GNI provider.
    pub provider: LibrarySettings,
    /// What two threads must not be inside at once.
    pub thread_safety: ThreadSafety,
    /// The process ids from which instance ids are made.
    pub pids: Pids,
    /// When MPI sets up its mailboxes.
    pub connections: Connections,
    /// How many wildcard datagrams MPI keeps posted.
    pub wildcards: u32,
    /// How many messages a mailbox holds.
    pub credits: u32,
    /// The largest of them. By default it falls from 8 KiB to 256 bytes as the job grows.
    pub smsg_limit: Option<Bytes>,
    /// How many notifications the receive queue holds.
    pub receive_queue: u32,
    /// What MPI does when it has lost some.
    pub overrun: Overrun,
    /// The event that completes a put.
    pub completion: CompletionEvent,
    /// The largest put that goes by FMA. A larger one goes by the BTE.
    pub fma_put_limit: Bytes,
    /// The same for a get.
    pub fma_get_limit: Bytes,
    /// The rate at which the CPU drives FMA.
    pub fma_bandwidth: Bandwidth,
    /// What the BTE adds to a transfer.
    pub bte_latency: Time,
    /// A call that enters the kernel.
    pub system_call: Time,
    /// Pinning one page.
    pub pin: Time,
}

impl Default for UgniSettings {
    fn default() -> Self {
        Self {
            mpi: LibrarySettings { instance_ids: InstanceIds::PidAndDevice, ..Default::default() },
            provider: LibrarySettings::default(),
            thread_safety: ThreadSafety::default(),
            pids: Pids::default(),
            connections: Connections::default(),
            wildcards: 4,
            credits: 32,
            smsg_limit: None,
            receive_queue: 40_000,
            overrun: Overrun::default(),
            completion: CompletionEvent::default(),
            fma_put_limit: Bytes::from_kib(4),
            fma_get_limit: Bytes::from_kib(2),
            fma_bandwidth: Bandwidth::from_gbps(80),
            bte_latency: Time::from_us(2),
            system_call: Time::from_us(1),
            pin: Time::from_ns(500),
        }
    }
}

impl UgniSettings {
    pub(crate) fn validate(&self) -> Result<(), SettingError> {
        for (path, count) in [
            ("stack.transports.ugni.wildcards", self.wildcards),
            ("stack.transports.ugni.credits", self.credits),
            ("stack.transports.ugni.receive_queue", self.receive_queue),
        ] {
            ensure((1..=1 << 20).contains(&count), path, || "it is from 1 to 1,048,576".into())?;
        }
        self.smsg_limit
            .map_or(Ok(()), |limit| require_room("stack.transports.ugni.smsg_limit", limit))
    }

    pub(super) fn smsg_limit(&self, ranks: u32) -> u64 {
        let by_size = match ranks {
            ..=512 => 8192,
            513..=1024 => 2048,
            1025..=8192 => 1024,
            8193..=16384 => 512,
            _ => 256,
        };
        self.smsg_limit.map_or(by_size, |limit| limit.0)
    }
}

/// One library's use of uGNI.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct LibrarySettings {
    /// The protection tag, from the launcher.
    pub ptag: u8,
    /// The cookie that goes with it.
    pub cookie: u32,
    /// How it numbers its domains. A number must be unique on a node, for one tag and cookie.
    pub instance_ids: InstanceIds,
    /// What it locks against its own threads.
    pub locks: Locks,
    /// Its registration cache.
    pub cache: CacheSettings,
}

/// A cache of registrations, looked up by virtual address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CacheSettings {
    /// Whose it is.
    pub mode: CacheMode,
    /// Whether it hears of unmappings.
    pub notification: Notification,
    /// How many released entries stay registered. The least recently used goes first.
    pub entries: u32,
}

impl Default for CacheSettings {
    fn default() -> Self {
        Self { mode: CacheMode::default(), notification: Notification::default(), entries: 128 }
    }
}

/// The pids of a node's ranks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Pids {
    /// That of its first.
    pub first: u32,
    /// From one rank's to the next.
    pub stride: u32,
    /// Up to this many other processes start between two ranks, drawn uniformly from the seed.
    pub strangers: u32,
}

impl Default for Pids {
    fn default() -> Self {
        Self { first: 20_000, stride: 1, strangers: 0 }
    }
}

/// The instance id of a process's nth domain of one library.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum InstanceIds {
    /// The next from a counter that the whole node shares, downwards from the highest.
    #[default]
    NodeCounter,
    /// The pid, as in Open MPI 2.1.
    Pid,
    /// The pid × 256 + n, as in Open MPI 4.1.
    PidAndDevice,
    /// n × 65,536 + the low 16 bits of the pid, as in the provider of early 2016.
    CounterAndShortPid,
    /// The low 12 bits of the pid × 4,096 + n, as in the provider of libfabric 1.5.
    ShortPidAndCounter,
}

/// A library's own locks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Locks {
    /// Around each domain and around its cache, as under `MPI_THREAD_MULTIPLE`.
    #[default]
    DomainAndCache,
    /// Around each domain alone.
    Domain,
    /// None, as under the lower thread levels.
    Nothing,
}

/// The extent of libugni's unsynchronised state.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ThreadSafety {
    /// One domain, as Cray says.
    #[default]
    PerDomain,
    /// All the domains of a process. That was suggested upstream, and retracted.
    PerProcess,
}

/// The kind of a registration cache.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CacheMode {
    /// Cray's udreg, through which the libraries of a process share the kernel's notifications.
    #[default]
    Udreg,
    /// The library's own. To be notified, it needs the kernel's device for itself.
    Internal,
    /// None: every use registers, and deregisters.
    Off,
}

/// News of unmapped pages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Notification {
    /// From the kernel's kdreg device.
    #[default]
    Kernel,
    /// None, as in a build without kdreg.
    Absent,
}

/// Mailboxes between nodes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Connections {
    /// At the first send. Every pass of the progress engine probes for datagrams.
    #[default]
    OnDemand,
    /// All in `MPI_Init`, as with `MPICH_GNI_DYNAMIC_CONN=disabled`.
    Static,
}

/// A receive queue that has overrun.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Overrun {
    /// It looks in every mailbox.
    #[default]
    ScanMailboxes,
    /// Nothing. No release did this.
    Ignore,
}

/// uGNI's two completion events.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CompletionEvent {
    /// The data is in the target's memory.
    #[default]
    Global,
    /// The source has been read.
    Local,
}
