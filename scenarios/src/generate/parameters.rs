//! The parameters of real libraries that choose among their protocols and algorithms. Every value is one
//! that the library documents, and none is a promise about the program.

use rankle_guests::job::Family;

/// A name without its prefix, and its values, which are parted by spaces.
type Parameter = (&'static str, &'static str);

const OPEN_MPI: &[Parameter] = &[
    ("btl", "self,tcp self,vader,tcp self,ofi"),
    ("pml", "cm"),
    ("osc_rdma_locking_mode", "on_demand"),
    ("osc_rdma_acc_use_amo", "0"),
    ("osc_rdma_network_max_amo", "1 256"),
    ("osc_rdma_buffer_size", "4096 8192"),
    ("btl_vader_eager_limit", "256 1024"),
    ("btl_vader_max_send_size", "4096 8192"),
    ("btl_vader_fbox_threshold", "1"),
    ("btl_tcp_eager_limit", "256 4096"),
    ("btl_tcp_max_send_size", "4096 16384"),
    ("coll", "^hcoll,ucc,han ^hcoll,ucc,han,tuned"),
    ("coll_adapt_priority", "100"),
    (DYNAMIC_RULES, "1"),
    ("coll_libnbc_iallgather_algorithm", "1 2"),
    ("coll_libnbc_iallreduce_algorithm", "1 2 3 4"),
    ("coll_libnbc_ibcast_algorithm", "1 2 3 4"),
    ("coll_libnbc_ireduce_algorithm", "1 2 3"),
    ("coll_libnbc_iscan_algorithm", "1 2"),
];

const DYNAMIC_RULES: &str = "coll_tuned_use_dynamic_rules";

/// These have an effect only under dynamic rules. The algorithms for two ranks alone are left out.
const TUNED: &[Parameter] = &[
    ("coll_tuned_allgather_algorithm", "1 2 3 4 5"),
    ("coll_tuned_allreduce_algorithm", "1 2 3 4 5 6"),
    ("coll_tuned_alltoall_algorithm", "1 2 3 4"),
    ("coll_tuned_barrier_algorithm", "1 2 3 4 6"),
    ("coll_tuned_bcast_algorithm", "1 2 3 4 5 6 7 8 9"),
    ("coll_tuned_bcast_algorithm_segmentsize", "64 1024"),
    ("coll_tuned_gather_algorithm", "1 2 3"),
    ("coll_tuned_reduce_algorithm", "1 2 3 4 5 6 7"),
    ("coll_tuned_reduce_algorithm_segmentsize", "64 1024"),
    ("coll_tuned_scan_algorithm", "1 2"),
    ("coll_tuned_scatter_algorithm", "1 2 3"),
];

const MPICH: &[Parameter] = &[
    ("CH4_OFI_ENABLE_RMA", "0"),
    ("CH4_OFI_ENABLE_ATOMICS", "0"),
    ("CH4_OFI_ENABLE_TAGGED", "0"),
    ("CH4_OFI_DISABLE_INJECT_WRITE", "1"),
    ("CH4_OFI_EAGER_THRESHOLD", "1024 8192"),
    ("CH4_OFI_RNDV_PROTOCOL", "pipeline read write direct"),
    ("CH4_OFI_PIPELINE_CHUNK_SZ", "4096"),
    ("CH4_OFI_AM_LONG_FORCE_PIPELINE", "1"),
    ("CH4_OFI_RMA_IOVEC_MAX", "4 64"),
    ("CH4_RMA_MEM_EFFICIENT", "1"),
    ("CH4_IOV_DENSITY_MIN", "1"),
    ("CH4_SHM_POSIX_IQUEUE_NUM_CELLS", "4"),
    ("DEVICE_COLLECTIVES", "none"),
    ("BARRIER_INTRA_ALGORITHM", "smp k_dissemination recexch"),
    (
        "BCAST_INTRA_ALGORITHM",
        "smp scatter_recursive_doubling_allgather scatter_ring_allgather pipelined_tree tree",
    ),
    ("ALLGATHER_INTRA_ALGORITHM", "brucks k_brucks ring recexch_doubling recexch_halving"),
    ("ALLTOALL_INTRA_ALGORITHM", "brucks k_brucks pairwise scattered"),
    ("REDUCE_INTRA_ALGORITHM", "smp reduce_scatter_gather"),
    (
        "ALLREDUCE_INTRA_ALGORITHM",
        "smp recursive_multiplying reduce_scatter_allgather tree recexch ring k_reduce_scatter_allgather",
    ),
    ("IBARRIER_INTRA_ALGORITHM", "tsp_recexch tsp_k_dissemination"),
    (
        "IBCAST_INTRA_ALGORITHM",
        "sched_scatter_ring_allgather tsp_tree tsp_scatterv_recexch_allgatherv tsp_ring",
    ),
    ("IGATHER_INTRA_ALGORITHM", "tsp_tree"),
    ("ISCATTER_INTRA_ALGORITHM", "tsp_tree"),
    (
        "IALLGATHER_INTRA_ALGORITHM",
        "sched_ring sched_brucks tsp_ring tsp_brucks tsp_recexch_doubling",
    ),
    ("IALLTOALL_INTRA_ALGORITHM", "sched_brucks sched_pairwise tsp_ring tsp_brucks tsp_scattered"),
    ("IREDUCE_INTRA_ALGORITHM", "sched_reduce_scatter_gather tsp_tree tsp_ring"),
    (
        "IALLREDUCE_INTRA_ALGORITHM",
        "sched_reduce_scatter_allgather tsp_recexch_single_buffer tsp_tree tsp_ring",
    ),
    ("ISCAN_INTRA_ALGORITHM", "sched_smp tsp_recursive_doubling"),
];

/// Some of the parameters of a library of this family, each as a variable and its value.
pub(super) fn any(sampler: &mut super::Sampler, family: Family) -> Vec<(String, &'static str)> {
    let mut draw = |parameters: &[Parameter], one_in| {
        let mut drawn = Vec::new();
        for &(name, values) in parameters {
            if sampler.one_in(one_in) {
                drawn.push((name, sampler.pick(&Vec::from_iter(values.split(' ')))));
            }
        }
        drawn
    };
    let (prefix, mut drawn) = match family {
        Family::OpenMpi => ("OMPI_MCA_", draw(OPEN_MPI, 5)),
        _ => ("MPIR_CVAR_", draw(MPICH, 5)),
    };
    if drawn.iter().any(|(name, _)| *name == DYNAMIC_RULES) {
        drawn.extend(draw(TUNED, 2));
    }
    drawn.into_iter().map(|(name, value)| (format!("{prefix}{name}"), value)).collect()
}
