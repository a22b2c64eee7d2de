//! The MCA parameters that have a setting.

use rankle_mpi::settings::{Modex, OscKind, Pml, Routing, TransportKind};

use super::value::Enumerator;

/// How a parameter's value becomes that of its field.
pub(super) enum Reading {
    Number,
    Bytes,
    /// The same, where 0 leaves the choice to the runtime.
    BytesOrAutomatic,
    /// The field's value if the parameter is false, and if it is true.
    Switch(&'static str, &'static str),
    OneOf(&'static [Enumerator]),
    /// One of the two switches that together choose the modex.
    AsyncModex,
    CollectData,
    /// Lists of components.
    Osc,
    Btl,
    /// Whether the list of those lets osc/sm and osc/pt2pt in, and whether it asks for a NIC.
    OscSm,
    OscPt2pt,
    BtlNic,
    Pml,
    Coll,
    Routed,
    Smsc,
}

/// Each parameter, with a field under `stack` that it sets.
#[rustfmt::skip]
pub(super) const PARAMETERS: &[(&str, &str, Reading)] = &[
    ("osc", "osc", Reading::Osc),
    ("osc", "osc_sm.windows", Reading::OscSm),
    ("osc", "osc_rdma.alternates", Reading::OscPt2pt),
    ("osc_rdma_max_attach", "osc_rdma.dynamic.max_attach", Reading::Number),
    ("osc_rdma_locking_mode", "osc_rdma.locking", Reading::OneOf(LOCKING_MODES)),
    ("osc_ucx_enable_nonblocking_accumulate", "osc_ucx.accumulate", Reading::Switch("Blocking", "Nonblocking")),
    ("osc_ucx_acc_single_intrinsic", "osc_ucx.hardware_atomics", Reading::Switch(KEEP, "SingleIntrinsic")),

    ("coll", "collectives.long", Reading::Coll),
    ("coll_hcoll_enable", "collectives.long", Reading::Switch("Signed", KEEP)),

    ("pml", "startup.pml.viable", Reading::Pml),
    ("pml_ob1_priority", "startup.pml.priorities.ob1", Reading::Number),
    ("pml_ucx_priority", "startup.pml.priorities.ucx", Reading::Number),
    ("pml_base_check_pml", "startup.pml.check", Reading::Switch("Skipped", KEEP)),
    ("pmix_base_async_modex", "startup.modex", Reading::AsyncModex),
    ("pmix_base_collect_data", "startup.modex", Reading::CollectData),
    ("async_mpi_init", "startup.closing_barrier", Reading::Switch("Awaited", "Skipped")),
    ("mpi_add_procs_cutoff", "startup.add_procs_cutoff", Reading::Number),
    ("routed", "startup.daemons.routing", Reading::Routed),
    ("routed_radix", "startup.daemons.radix", Reading::Number),
    ("rml_base_radix", "startup.daemons.radix", Reading::Number),

    ("btl", "transports.loaded", Reading::Btl),
    ("btl", "transports.one_node", Reading::BtlNic),
    ("btl_tcp_eager_limit", "transports.tcp.eager_limit", Reading::Bytes),
    ("btl_tcp_max_send_size", "transports.tcp.max_send", Reading::Bytes),

    ("btl_sm_eager_limit", "transports.shared_memory.eager_limit", Reading::Bytes),
    ("btl_sm_max_send_size", "transports.shared_memory.max_send", Reading::Bytes),
    ("btl_vader_eager_limit", "transports.shared_memory.eager_limit", Reading::Bytes),
    ("btl_vader_max_send_size", "transports.shared_memory.max_send", Reading::Bytes),
    ("btl_vader_single_copy_mechanism", "transports.shared_memory.single_copy", Reading::OneOf(SINGLE_COPY)),
    ("smsc", "transports.shared_memory.single_copy", Reading::Smsc),

    ("btl_ofi_eager_limit", "transports.rdma.eager_limit", Reading::Bytes),
    ("btl_ofi_max_send_size", "transports.rdma.max_send", Reading::Bytes),
    ("btl_uct_eager_limit", "transports.rdma.eager_limit", Reading::Bytes),
    ("btl_uct_max_send_size", "transports.rdma.max_send", Reading::Bytes),
    ("btl_openib_eager_limit", "transports.rdma.eager_limit", Reading::Bytes),
    ("btl_openib_max_send_size", "transports.rdma.max_send", Reading::Bytes),

    ("btl_ugni_smsg_limit", "transports.ugni.smsg_limit", Reading::BytesOrAutomatic),
    ("btl_ugni_smsg_max_credits", "transports.ugni.credits", Reading::Number),
    ("btl_ugni_remote_cq_size", "transports.ugni.receive_queue", Reading::Number),
    ("btl_ugni_fma_limit", "transports.ugni.fma_put_limit", Reading::Bytes),
    ("btl_ugni_fma_limit", "transports.ugni.fma_get_limit", Reading::Bytes),
    ("btl_ugni_fma_put_limit", "transports.ugni.fma_put_limit", Reading::Bytes),
    ("btl_ugni_fma_get_limit", "transports.ugni.fma_get_limit", Reading::Bytes),
    ("btl_ugni_rcache", "transports.ugni.mpi.cache.mode", Reading::OneOf(RCACHES)),
];

/// Leaves the field as the stack has it.
pub(super) const KEEP: &str = "";

const LOCKING_MODES: &[Enumerator] = &[(0, "two_level", "TwoLevel"), (1, "on_demand", "OnDemand")];
const RCACHES: &[Enumerator] = &[(0, "udreg", "Udreg"), (1, "grdma", "Internal")];
const SINGLE_COPY: &[Enumerator] = &[
    (0, "xpmem", "Available"),
    (1, "cma", "Available"),
    (2, "knem", "Available"),
    (3, "none", "Unavailable"),
    (4, "emulated", "Unavailable"),
];

/// Each modex, by `async_modex` and `collect_data`.
pub(super) const MODEXES: [(Modex, [bool; 2]); 4] = [
    (Modex::Full, [false, true]),
    (Modex::BarrierThenDirect, [false, false]),
    (Modex::Direct, [true, false]),
    (Modex::Background, [true, true]),
];

pub(super) const OSCS: &[(&str, OscKind)] = &[("rdma", OscKind::Rdma), ("ucx", OscKind::Ucx)];
pub(super) const PMLS: &[(&str, Pml)] = &[("ob1", Pml::Ob1), ("cm", Pml::Cm), ("ucx", Pml::Ucx)];
pub(super) const COLLS: &[(&str, ())] = &[("hcoll", ())];
pub(super) const SMSCS: &[(&str, ())] = &[("xpmem", ()), ("cma", ()), ("knem", ())];
pub(super) const ROUTEDS: &[(&str, Routing)] =
    &[("radix", Routing::Tree), ("direct", Routing::Direct)];
pub(super) const BTLS: &[(&str, TransportKind)] = &[
    ("self", TransportKind::Loopback),
    ("sm", TransportKind::SharedMemory),
    ("vader", TransportKind::SharedMemory),
    ("tcp", TransportKind::Tcp),
    ("ugni", TransportKind::Ugni),
    ("ofi", TransportKind::Rdma),
    ("uct", TransportKind::Rdma),
    ("openib", TransportKind::Rdma),
];
