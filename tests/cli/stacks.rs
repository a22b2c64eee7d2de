//! `--stack` and `--mca`.

use serde_json::{Value, json};

use crate::Desk;

#[test]
fn a_stack_has_the_bugs_that_it_is_said_to_carry_and_no_other() {
    let desk = Desk::new();
    // What each report's command line chose.
    let bugs = [
        ("pscw-early-counter", "--mca btl tcp,self"),
        ("dynamic-window-livelock", "--mca pml ob1"),
        ("zero-size-window", "--mca pml ob1"),
        ("nocheck-accumulate", "--mca pml ob1 --mca osc ucx"),
        (
            "nonblocking-accumulate",
            "--mca pml ob1 --mca osc ucx --mca osc_ucx_enable_nonblocking_accumulate 1",
        ),
        ("get-accumulate-overtake", "--mca pml ob1 --mca osc ucx"),
        ("flush-all-skips-locks", "--mca pml ob1"),
        ("refused-attach", "--mca pml ob1"),
        ("pml-check-stall", ""),
    ];
    for stack in desk.json("list")["stacks"].as_array().unwrap() {
        for (bug, flags) in bugs {
            let ran =
                desk.rankle(&format!("explore {bug} --seeds 50 --stack {} {flags}", stack["name"]));
            let is_carried = stack["carries"].as_array().unwrap().contains(&bug.into());
            assert_eq!(ran.status, i32::from(is_carried), "{stack}\n{}{}", ran.stdout, ran.stderr);
        }
    }
}

#[test]
fn the_verdict_on_a_release_says_that_it_is_a_model() {
    let desk = Desk::new();
    desk.rankle("run fence-halo --stack ompi-5.0").assert(0, "This is a model of Open MPI 5.0");
    assert!(!desk.succeed("run fence-halo").contains("This is a model"));
}

#[test]
fn on_one_node_a_created_window_waits_for_an_owner_that_sleeps() {
    let desk = Desk::new();
    desk.program_of(
        "sleeper",
        "int cell = 0, one = 1, *base; MPI_Win win;\n\
         if (argc > 1) MPI_Win_allocate(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &win);\n\
         else MPI_Win_create(&cell, 4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win);\n\
         MPI_Barrier(MPI_COMM_WORLD); double start = MPI_Wtime();\n\
         if (rank == 0) sleep(1);\n\
         else { usleep(100000); MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);\n\
         MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, win); MPI_Win_unlock(0, win);\n\
         printf(\"done at %.1f s\\n\", MPI_Wtime() - start); }\n\
         MPI_Win_free(&win);",
    );
    desk.shell("RANKLE_SEEDS=3 rankle mpirun -np 2 ./sleeper").assert(0, "done at 1.0 s");
    desk.shell("RANKLE_SEEDS=3 rankle mpirun -np 2 ./sleeper allocated").assert(0, "done at 0.1 s");
}

#[test]
fn each_parameter_sets_its_field() {
    let desk = Desk::new();
    for (flags, field, value) in [
        ("--mca osc ^rdma", "/osc", json!("Ucx")),
        ("--stack osc-ucx --mca osc rdma,ucx", "/osc", json!("Ucx")),
        ("--mca btl ^openib,vader", "/transports/loaded", json!(["Self", "Tcp"])),
        ("--mca btl sm,vader,self", "/transports/loaded", json!(["Self", "SharedMemory"])),
        ("--mca coll hcoll", "/collectives/long", json!("Unsigned")),
        ("--mca coll ^hcoll", "/collectives/long", json!("Signed")),
        ("--mca coll_hcoll_enable 0", "/collectives/long", json!("Signed")),
        ("--mca pml_ucx_priority -1", "/startup/pml/priorities/ucx", json!(-1)),
        ("--mca pmix_base_async_modex true", "/startup/modex", json!("Background")),
        (
            "--mca pmix_base_collect_data 0 --mca pmix_base_async_modex 1",
            "/startup/modex",
            json!("Direct"),
        ),
        ("--mca mpi_add_procs_cutoff 1024", "/startup/add_procs_cutoff", json!(1024)),
        ("--mca osc_rdma_locking_mode on_demand", "/osc_rdma/locking", json!("OnDemand")),
        ("--mca osc_rdma_locking_mode ON_DEMAND", "/osc_rdma/locking", json!("OnDemand")),
        ("--mca osc_rdma_locking_mode 0x1", "/osc_rdma/locking", json!("OnDemand")),
        ("--mca mpi_add_procs_cutoff 1k", "/startup/add_procs_cutoff", json!(1024)),
        ("--mca routed direct", "/startup/daemons/routing", json!("Direct")),
        ("--mca routed_radix 0x10", "/startup/daemons/radix", json!(16)),
        ("--mca btl_tcp_eager_limit 1k", "/transports/tcp/eager_limit", json!("1KiB")),
        ("--mca btl_sm_max_send_size 1M", "/transports/shared_memory/max_send", json!("1MiB")),
        ("--mca btl_openib_eager_limit 12288", "/transports/rdma/eager_limit", json!("12KiB")),
        (
            "--mca btl_vader_single_copy_mechanism None",
            "/transports/shared_memory/single_copy",
            json!("Unavailable"),
        ),
        ("--mca smsc ^cma", "/transports/shared_memory/single_copy", json!("Unavailable")),
        ("--mca smsc xpmem", "/transports/shared_memory/single_copy", json!("Available")),
        (
            "--mca osc_ucx_acc_single_intrinsic 1",
            "/osc_ucx/hardware_atomics",
            json!("SingleIntrinsic"),
        ),
        ("--mca btl_ugni_smsg_limit 512", "/transports/ugni/smsg_limit", json!("512B")),
        ("--mca btl_ugni_smsg_limit 0", "/transports/ugni/smsg_limit", json!(null)),
        ("--mca btl_ugni_fma_limit 1k", "/transports/ugni/fma_get_limit", json!("1KiB")),
        ("--mca btl_ugni_rcache grdma", "/transports/ugni/mpi/cache/mode", json!("Internal")),
        (
            "--set stack.osc_rdma.locking=TwoLevel --mca osc_rdma_locking_mode on_demand",
            "/osc_rdma/locking",
            json!("TwoLevel"),
        ),
    ] {
        let shown: Value = desk.json(&format!("show zero-size-window {flags}"));
        assert_eq!(shown["stack"].pointer(field), Some(&value), "{flags}");
    }
}

#[test]
fn what_is_not_modelled_is_never_passed_over_in_silence() {
    let desk = Desk::new();
    desk.rankle("run fence-halo --mca btl_tcp_if_include lo")
        .assert(0, "warning: the MCA parameter btl_tcp_if_include");
    desk.shell("OMPI_MCA_osc=pt2pt rankle run fence-halo")
        .assert(0, "warning: osc pt2pt is not modelled");
    desk.assert_refuses("run fence-halo --mca osc ^rdma,ucx", "leaves no component");
    desk.assert_refuses("run fence-halo --mca btl tcp,^self", "comes once");
    desk.assert_refuses("run fence-halo --mca async_mpi_init maybe", "--mca async_mpi_init maybe");
    desk.assert_refuses("run fence-halo --stack ompi-4.1", "ompi-4.1.1");
}

#[test]
fn a_parameter_of_no_release_is_said_to_have_no_effect() {
    let desk = Desk::new();
    let ran = desk.rankle("show fence-halo --mca pml_cm_priority 99");
    ran.assert(0, "is in no Open MPI 4.1 or 5.0");
    ran.assert(0, "cm: 25");
}

#[test]
fn ucx_needs_no_btl() {
    let desk = Desk::new();
    for flags in [
        "--mca pml ucx --mca osc ucx --mca btl ^vader,tcp,openib,uct",
        "--mca btl ^vader,tcp,openib,uct --mca pml ucx",
        "--mca pml ucx --mca btl self,vader",
    ] {
        desk.rankle(&format!("run fence-halo {flags}"))
            .assert(0, "osc/ucx over self, shared memory, the RDMA NIC");
    }
    desk.rankle("run fence-halo --mca pml ucx --mca btl tcp,self")
        .assert(0, "osc/rdma over self, TCP");
    desk.assert_refuses(
        "run fence-halo --mca pml ucx --mca osc rdma --mca btl self",
        "leaves osc/rdma no transport",
    );
}

#[test]
fn a_variant_applies_on_top_of_a_named_stack() {
    assert!(
        Desk::new()
            .succeed("run put-latency --variant tcp --stack osc-ucx")
            .contains("osc/ucx over self, TCP")
    );
}

#[test]
fn a_variable_that_changes_a_scenario_is_pointed_out() {
    Desk::new()
        .shell("OMPI_MCA_osc=ucx rankle run fence-halo")
        .assert(0, "OMPI_MCA_osc=ucx is set");
}
