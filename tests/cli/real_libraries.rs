//! Programs of an ordinary `mpicc`, on the real Open MPI and MPICH. `.ci/install` installs those.

use serde_json::Value;

use crate::c_programs::CORRECT;
use crate::{Desk, ROOT};

#[derive(Clone, Copy, PartialEq, Debug)]
enum Library {
    OpenMpi4,
    OpenMpi5,
    Mpich5,
}

use Library::{Mpich5, OpenMpi4, OpenMpi5};

const OPEN_MPI: [Library; 2] = [OpenMpi4, OpenMpi5];
const ALL: [Library; 3] = [OpenMpi4, OpenMpi5, Mpich5];
const EARLY_COMPLETION: &str = "--set stack.transports.rdma.completion=Transmit";

impl Library {
    fn mpicc(self) -> &'static str {
        match self {
            OpenMpi4 => "mpicc.openmpi",
            OpenMpi5 => "OMPI_CC=cc \"$ROOT/target/mpi/openmpi/bin/mpicc\"",
            Mpich5 => {
                "MPICH_CC=cc \"$ROOT/target/mpi/mpich/bin/mpicc\" \
                 -Wl,-rpath,\"$ROOT/target/mpi/mpich/lib\""
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            OpenMpi4 => "Open MPI 4.1.4",
            OpenMpi5 => "Open MPI 5.0",
            Mpich5 => "MPICH 5",
        }
    }

    /// A desk with this file of the repository as `./a.out`.
    fn build(self, source: &str) -> Desk {
        let desk = Desk::new();
        desk.shell(&format!("{} -g -w '{ROOT}/{source}'", self.mpicc())).assert(0, "");
        desk
    }

    fn example(self, name: &str) -> Desk {
        self.build(&format!("examples/c/{name}.c"))
    }

    /// The same for the body of a `main`, in which `rank` is set.
    fn program_of(self, body: &str) -> Desk {
        let desk = Desk::new();
        desk.write_program("a", body);
        desk.shell(&format!("{} -g a.c", self.mpicc())).assert(0, "");
        desk
    }
}

/// The first finding of a search, which must be of this kind and blame.
#[track_caller]
fn finding(desk: &Desk, arguments: &str, kind: &str, blame: &str) -> Value {
    let search = desk.json(&format!("explore --seeds 40 --stop-at-first {arguments}"));
    let finding = search["findings"][0].clone();
    assert!(finding["kind"] == kind && finding["blame"] == blame, "{search:#}");
    finding
}

fn story(desk: &Desk, finding: &Value) -> String {
    let ran = desk.rankle(&format!("replay {}", finding["replay"]));
    ran.assert(1, "This is the recorded run");
    ran.stdout
}

fn legal_examples_pass(seeds: u32) {
    for (library, name) in ALL.into_iter().flat_map(|it| CORRECT.map(|name| (it, name))) {
        let (desk, arguments) =
            (library.example(name), if name == "put_latency" { "2 65536" } else { "" });
        for machine in ["", "--nodes 1", "--mca btl self,tcp"] {
            let is_explained_in_the_manual = matches!(
                (library, name, machine),
                (OpenMpi4, "dynamic_get", "")
                    | (OpenMpi4 | OpenMpi5, "flush_all_get", "" | "--nodes 1")
                    | (OpenMpi4 | OpenMpi5, "mcs_lock", "")
                    | (OpenMpi5, "exclusive_accumulate", "--mca btl self,tcp")
            );
            if !is_explained_in_the_manual && (library != Mpich5 || !machine.contains("mca")) {
                desk.succeed(&format!(
                    "explore -n 4 {machine} --seeds {seeds} -- ./a.out {arguments}"
                ));
            }
        }
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn legal_examples_pass_on_the_nic_on_one_node_and_over_tcp() {
    legal_examples_pass(2);
}

#[test]
#[ignore = "needs the real libraries, and is slow"]
fn legal_examples_pass_at_length() {
    legal_examples_pass(200);
}

#[test]
#[ignore = "needs the real libraries"]
fn the_verdict_names_the_library_and_what_it_chose() {
    for library in ALL {
        let (desk, search) = (library.example("pscw_exchange"), "explore -n 2 --seeds 2");
        let ran = desk.rankle(&format!("{search} -- ./a.out"));
        ran.assert(0, library.name());
        ran.assert(0, if library == Mpich5 { "ch4:ofi" } else { "btl/ofi" });
        if library != Mpich5 {
            desk.rankle(&format!("{search} --mca btl self,tcp -- ./a.out")).assert(0, "btl/tcp");
            desk.rankle(&format!("{search} --mca pml cm -- ./a.out")).assert(0, "mtl/ofi");
        }
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_search_gives_the_same_bytes_on_any_number_of_jobs() {
    for library in ALL {
        let desk = library.example("pscw_exchange");
        for start_up in ["--seeds 24", "--seeds 4 --search-start-up"] {
            let search = |jobs| format!("explore -n 2 --json {start_up} --jobs {jobs} -- ./a.out");
            assert_eq!(desk.succeed(&search(1)), desk.succeed(&search(2)), "{library:?}");
        }
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_missing_flush_fails_shrinks_and_replays_from_another_folder() {
    for library in ALL {
        let desk = library.example("missing_flush");
        let finding = finding(&desk, "-n 2 -- ./a.out", "wrong-value", "program");
        assert!(finding["decisions"].as_u64().unwrap() <= 3, "{finding}");
        let replay = format!("mkdir away; cd away; rankle replay ../{}", finding["replay"]);
        desk.shell(&replay).assert(1, "This is the recorded run");
        desk.succeed("explore -n 2 --seeds 40 -- ./a.out FIXED");
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn an_exchange_fails_only_if_the_nic_completes_earlier_than_it_advertises() {
    for library in ALL {
        let desk = library.example("pscw_exchange");
        desk.succeed(&format!("explore -n 2 --seeds 40 {EARLY_COMPLETION} -- ./a.out"));
        let boast = "--set 'stack.transports.rdma.advertised_completion=Some(Delivery)'";
        let search = format!("-n 2 {EARLY_COMPLETION} {boast} -- ./a.out");
        let finding = finding(&desk, &search, "incomplete-at-sync", "runtime");
        let story = story(&desk, &finding);
        assert!(story.contains("posts a write of 16 bytes"), "{story}");
        assert!(library == Mpich5 || story.contains("from mca_btl_ofi_put"), "{story}");
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_hang_shows_where_in_the_library_it_is() {
    let desk = OpenMpi4.example("dynamic_get");
    let finding = finding(&desk, "-n 2 -- ./a.out", "livelock", "runtime");
    assert!(story(&desk, &finding).contains("ompi_osc_rdma_find_dynamic_region"));
    OpenMpi5.example("dynamic_get").succeed("explore -n 2 --seeds 20 -- ./a.out");
}

#[test]
#[ignore = "needs the real libraries"]
fn a_long_queue_of_transfers_is_no_hang() {
    Mpich5
        .program_of(
            "static int exposed[3000], got[3000]; MPI_Win win;\n\
             MPI_Win_create(exposed, sizeof exposed, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win);\n\
             MPI_Win_fence(0, win);\n\
             for (int i = 0; i < 3000; i++) MPI_Get(got + i, 1, MPI_INT, !rank, i, 1, MPI_INT, win);\n\
             MPI_Win_fence(0, win); MPI_Win_free(&win);",
        )
        .succeed("run -n 2 -- ./a.out");
}

#[test]
#[ignore = "needs the real libraries"]
fn an_intercommunicator_carries_a_message() {
    for library in ALL {
        let desk = library.program_of(
            "MPI_Comm both; int theirs = -1;\n\
             MPI_Intercomm_create(MPI_COMM_SELF, 0, MPI_COMM_WORLD, !rank, 0, &both);\n\
             MPI_Sendrecv(&rank, 1, MPI_INT, 0, 0, &theirs, 1, MPI_INT, 0, 0, both, MPI_STATUS_IGNORE);\n\
             if (theirs != !rank) return 1;\n\
             MPI_Comm_free(&both);",
        );
        desk.succeed("explore -n 2 --seeds 4 -- ./a.out");
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn open_mpis_flush_all_leaves_a_get_incomplete_under_a_single_lock() {
    for library in OPEN_MPI {
        let desk = library.example("flush_all_get");
        finding(&desk, "-n 2 -- ./a.out", "incomplete-at-sync", "runtime");
        desk.succeed("explore -n 2 --seeds 40 -- ./a.out LOCK_ALL");
    }
    Mpich5.example("flush_all_get").succeed("explore -n 2 --seeds 40 -- ./a.out");
}

#[test]
#[ignore = "needs the real libraries"]
fn the_programs_own_errors_are_blamed_on_it() {
    for library in ALL {
        let desk = library.example("early_reuse");
        finding(&desk, "-n 2 -- ./a.out", "program-error", "program");
        desk.succeed("explore -n 2 --seeds 10 -- ./a.out FIXED");

        let desk = library.program_of(
            "if (rank == 0 && argc > 1) MPI_Send(&argc, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);\n\
             if (rank == 1) MPI_Recv(&argc, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);",
        );
        desk.rankle("run -n 2 -- ./a.out").assert(1, "(the program's fault)");
        desk.succeed("run -n 2 -- ./a.out FIXED");
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_store_inside_an_accumulate_may_be_the_librarys() {
    let desk = OpenMpi5.program_of(
        "int *sum, one = 1, old; MPI_Win win;\n\
         MPI_Win_allocate(4, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &sum, &win);\n\
         MPI_Win_lock_all(0, win);\n\
         for (int i = 0; i < 50; i++, usleep(1))\n\
             if (rank) MPI_Fetch_and_op(&one, &old, MPI_INT, 0, 0, MPI_SUM, win), MPI_Win_flush(0, win);\n\
             else if (argc == 1) *sum += 100;\n\
         MPI_Win_unlock_all(win); MPI_Win_free(&win);",
    );
    finding(&desk, "-n 2 -- ./a.out", "atomicity", "unknown");
    desk.succeed("explore -n 2 --seeds 10 -- ./a.out FIXED");
}

#[test]
#[ignore = "needs the real libraries"]
fn an_abort_quotes_the_librarys_reason() {
    for library in ALL {
        let desk = library.program_of(
            "fputs(\"unrelated\\n\", stderr); MPI_Send(&argc, 1, MPI_INT, 7, 0, MPI_COMM_WORLD);",
        );
        let search = desk.json("explore -n 2 --seeds 1 -- ./a.out");
        let message = search["findings"][0]["message"].as_str().unwrap().to_lowercase();
        assert!(message.contains("invalid rank") && !message.contains("unrelated"), "{message}");
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_direct_modex_fetches_addresses_and_a_full_one_does_not() {
    for library in OPEN_MPI {
        let desk = library.example("hello");
        let [full, direct] = ["Full", "Direct"].map(|modex| {
            let run = format!("run -n 8 --set stack.startup.modex={modex} -- ./a.out");
            desk.json(&run)["metrics"].take()
        });
        let number = |metric: &Value| metric.as_f64().unwrap();
        assert!(number(&full["direct_fetches"]) == 0.0 && number(&direct["direct_fetches"]) > 0.0);
        assert!(number(&full["modex_bytes"]) > 0.0 && number(&full["init_time_ns"]) > 0.0);
    }
}

#[test]
#[ignore = "needs the real libraries"]
fn a_replay_says_when_the_library_has_changed() {
    let desk = OpenMpi4.example("flush_all_get");
    desk.shell("mkdir lib; cp $(ldd a.out | awk '/libmpi.so/ { print $3 }') lib").assert(0, "");
    desk.shell("ln -s $(mpicc.openmpi --showme:libdirs | cut -d' ' -f1)/openmpi3 lib")
        .assert(0, "");
    let with_copy = |command: &str| desk.shell(&format!("LD_LIBRARY_PATH=$PWD/lib {command}"));
    with_copy("rankle explore -n 2 --seeds 1 -- ./a.out").assert(1, "incomplete-at-sync");
    assert_eq!(with_copy("rankle replay rankle-out/*.ron").stderr.matches("changed").count(), 0);
    desk.shell("echo >> lib/libmpi.so.40").assert(0, "");
    with_copy("rankle replay rankle-out/*.ron").assert(1, "has changed");
}

#[test]
#[ignore = "needs the real libraries"]
fn what_cannot_be_run_is_refused_with_the_reason() {
    let desk = Desk::new();
    desk.shell("mpicc.mpich \"$ROOT/examples/c/hello.c\"").assert(0, "");
    desk.assert_refuses("explore -n 2 -- ./a.out", "does not load libfabric");
    OpenMpi4.example("hello").assert_refuses("explore -n 2 --mca osc ucx -- ./a.out", "names UCX");

    let desk = OpenMpi5.program_of(
        "MPI_Comm child; MPI_Comm_spawn(\"true\", MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0,\n\
         MPI_COMM_WORLD, &child, MPI_ERRCODES_IGNORE);",
    );
    desk.assert_refuses("explore -n 2 -- ./a.out", "which rankle does not serve");
}

#[test]
#[ignore = "needs the real libraries"]
fn the_launcher_searches_a_real_program_and_then_runs_it() {
    OpenMpi5.example("hello").rankle("mpirun -n 2 ./a.out").assert(0, "hello from 2 ranks");
}

#[test]
#[ignore = "needs conda-forge's Open MPI and MPICH"]
fn each_listed_bug_fails_and_its_control_passes() {
    for (library, name, flags) in [
        (OpenMpi5, "attach_during_get", ""),
        (OpenMpi5, "detach_after_limit", ""),
        (OpenMpi5, "detach_empty", ""),
        (OpenMpi5, "logical_accumulate", "--mca btl self,tcp"),
        (OpenMpi5, "nocheck_lock_all", "--mca osc_rdma_locking_mode on_demand"),
        (OpenMpi5, "nocheck_post", "--nodes 1"),
        (OpenMpi5, "backward_bytes", ""),
        (
            OpenMpi5,
            "bcast_counts",
            "--mca coll_tuned_use_dynamic_rules 1 --mca coll_tuned_bcast_algorithm 9",
        ),
        (
            Mpich5,
            "unlock_after_rendezvous",
            "--set 'executable.environment={\"MPIR_CVAR_CH4_OFI_EAGER_THRESHOLD\": \"1024\"}'",
        ),
        (Mpich5, "nocheck_lock", ""),
        (Mpich5, "strided_rget", ""),
    ] {
        let desk = library.build(&format!("examples/library-bugs/{name}.c"));
        let search = format!("explore -n 2 --seeds 40 --stop-at-first {flags}");
        desk.rankle(&format!("{search} -- ./a.out")).assert(1, "the real ");
        desk.succeed(&format!("{search} -- ./a.out CONTROL"));
    }
}

#[test]
#[ignore = "needs conda-forge's Open MPI and MPICH"]
fn an_accumulate_may_be_done_in_wider_words_or_fetch_in_any_order() {
    let body = "static int cells[8] = {1, 2, 3, 4, 5, 6, 7, 8}, add[8] = {1, 1, 1, 1, 1, 1, 1, 1}, old[8]; MPI_Win win;\n\
        MPI_Win_create(cells, sizeof cells, 4, MPI_INFO_NULL, MPI_COMM_WORLD, &win); MPI_Win_lock_all(0, win);\n\
        MPI_Get_accumulate(add, 8, MPI_INT, old, 8, MPI_INT, 1 - rank, 0, 8, MPI_INT, MPI_SUM, win);\n\
        MPI_Win_unlock_all(win); MPI_Win_free(&win); if (old[0] != 1 || cells[7] != 9) return 1;";
    OpenMpi5
        .program_of(body)
        .succeed("explore -n 2 --seeds 10 --mca osc_rdma_acc_use_amo 0 -- ./a.out");
    Mpich5.program_of(body).succeed("explore -n 2 --seeds 100 -- ./a.out");
}
