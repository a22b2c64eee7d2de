//! The variables that point a library at the simulated machine. Any that the user sets win.

use std::collections::BTreeMap;
use std::io;

use rankle_machine::host::Placement;
use rankle_mpi::settings::{Modex, Stack, TransportKind};

use super::{Family, Library, LibraryError, preload};
use crate::cache;
use crate::pmi::PMI_FD;

type Environment = BTreeMap<String, String>;

const COMMON: [(&str, &str); 4] = [
    // Every node is alike, whatever the host is. hwloc's plugins would look for an X server.
    ("HWLOC_SYNTHETIC", "pack:1 numa:1 core:64 pu:1"),
    ("HWLOC_PLUGINS_PATH", "/nonexistent"),
    // UCX is linked even where it is not used, and would spend 200 ms on patching the C library.
    ("UCX_MEM_MMAP_HOOK_MODE", "none"),
    ("UCX_HANDLE_ERRORS", "none"),
];

const OPEN_MPI: &[(&str, &str)] = &[
    ("pml", "ob1"),
    ("mtl", "ofi"),
    ("osc", "^ucx"),
    ("coll", "^hcoll,ucc"),
    ("accelerator", "null"),
    ("shmem", "mmap"),
    ("btl_tcp_if_include", "lo"),
    ("opal_event_include", "poll"),
    // A loop on shared memory would otherwise call nothing, and never give up its turn.
    ("mpi_yield_when_idle", "1"),
    // A rank that is forked from a snapshot is not the process that its peers were told of.
    ("smsc", "^cma,xpmem,knem"),
    ("btl_vader_single_copy_mechanism", "none"),
    // Without it, each rank of Open MPI 4 is a job of its own.
    ("schizo", "ompi"),
];

const MPICH: [(&str, &str); 3] = [
    ("MPIR_CVAR_CH4_NETMOD", "ofi"),
    ("MPIR_CVAR_CH4_CMA_ENABLE", "0"),
    ("MPIR_CVAR_ENABLE_GPU", "0"),
];

/// Whether a list of components, as the user has given it, names one of `components` or leaves it in.
fn allows(list: &str, components: &[&str]) -> bool {
    let names = |list: &str| list.split(',').any(|name| components.contains(&name.trim()));
    list.strip_prefix('^').map_or_else(|| names(list), |excluded| !names(excluded))
}

impl Library {
    pub(crate) fn require_runnable(&self, environment: &Environment) -> Result<(), LibraryError> {
        let names_ucx = |key: &&str| {
            let list = environment.get(&format!("OMPI_MCA_{key}"));
            list.is_some_and(|list| !list.starts_with('^') && allows(list, &["ucx", "uct"]))
        };
        match self.family {
            Family::Mpich if !self.has_libfabric => {
                Err(LibraryError::NoLibfabric(self.to_string()))
            }
            Family::Mpich => Ok(()),
            Family::OpenMpi if self.major_version().is_some_and(|it| it < 4) => {
                Err(LibraryError::TooOld(self.to_string()))
            }
            Family::OpenMpi => ["pml", "osc", "btl"]
                .into_iter()
                .find(names_ucx)
                .map_or(Ok(()), |key| Err(LibraryError::Ucx(key.into()))),
        }
    }

    fn uses_tcp(&self, environment: &Environment, stack: &Stack) -> bool {
        let loaded = &stack.transports.loaded;
        let by_stack = || {
            !self.has_libfabric
                || loaded.contains(&TransportKind::Tcp) && !loaded.contains(&TransportKind::Rdma)
        };
        self.family == Family::OpenMpi
            && environment.get("OMPI_MCA_btl").map_or_else(by_stack, |list| allows(list, &["tcp"]))
    }

    /// What the machine needs for it. Shared memory is real, and takes nothing.
    pub(super) fn transports(
        &self,
        environment: &Environment,
        stack: &Stack,
    ) -> Vec<TransportKind> {
        let tcp = self.uses_tcp(environment, stack).then_some(TransportKind::Tcp);
        [TransportKind::Rdma].into_iter().chain(tcp).collect()
    }

    /// Adds to a program's `environment` the shim, and the settings that it lacks.
    pub(crate) fn set_up(
        &self,
        environment: &mut Environment,
        placement: &Placement,
        stack: &Stack,
    ) -> io::Result<()> {
        let owned = |(name, value): (&str, &str)| (name.to_owned(), value.to_owned());
        let mut defaults = Vec::from_iter(COMMON.map(owned));
        match self.family {
            Family::Mpich => defaults.extend(
                MPICH.map(owned).into_iter().chain([("PMI_FD".into(), PMI_FD.to_string())]),
            ),
            Family::OpenMpi => {
                let parameters = self.mca_parameters(environment, placement, stack).into_iter();
                defaults.extend(parameters.map(|(key, value)| (format!("OMPI_MCA_{key}"), value)));
            }
        }
        for (name, value) in defaults {
            environment.entry(name).or_insert(value);
        }
        cache::preload(environment, [preload::file()?])
    }

    fn mca_parameters(
        &self,
        environment: &Environment,
        placement: &Placement,
        stack: &Stack,
    ) -> Vec<(&'static str, String)> {
        let uses_tcp = self.uses_tcp(environment, stack);
        let shares_memory = placement.nodes < placement.size
            && stack.transports.loaded.contains(&TransportKind::SharedMemory);
        let transports = &stack.transports;
        let has_network = uses_tcp || transports.in_use(placement.nodes) == transports.loaded;
        let btls = [
            Some("self"),
            shares_memory.then_some("vader"),
            has_network.then_some(if uses_tcp { "tcp" } else { "ofi" }),
        ];
        let uses_cm = environment.get("OMPI_MCA_pml").is_some_and(|list| !allows(list, &["ob1"]));
        let (is_async, collects) = match stack.startup.modex {
            Modex::BarrierThenDirect => ("0", "0"),
            Modex::Direct => ("1", "0"),
            Modex::Background => ("1", "1"),
            _ => ("0", "1"),
        };
        let chosen = [
            // btl/ofi carries messages too, unless mtl/ofi does.
            ("btl_ofi_mode", if uses_cm { "0" } else { "2" }),
            // In microseconds: look at the sockets in every round, or never.
            ("mpi_event_tick_rate", if uses_tcp { "1" } else { "2000000000" }),
            ("pmix_base_async_modex", is_async),
            ("pmix_base_collect_data", collects),
        ];
        let others = [
            ("btl", Vec::from_iter(btls.into_iter().flatten()).join(",")),
            ("mpi_add_procs_cutoff", stack.startup.add_procs_cutoff.to_string()),
        ];
        OPEN_MPI
            .iter()
            .copied()
            .chain(chosen)
            .map(|(key, value)| (key, value.to_owned()))
            .chain(others)
            .collect()
    }
}
