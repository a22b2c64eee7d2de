//! mpicc and mpirun, as a build and a bug report use them.

use crate::Desk;

fn with_wrappers(program: &str) -> Desk {
    let desk = Desk::new();
    desk.shell(&format!(
        "rankle wrappers bin; mpicc \"$ROOT/examples/c/{program}.c\" -o {program}"
    ))
    .assert(0, "PATH");
    desk
}

#[test]
fn the_reported_command_finds_the_early_counter_in_2021_and_not_in_5_0() {
    let (desk, command) = (
        with_wrappers("pscw_exchange"),
        "mpirun --np 2 --mca osc rdma --mca btl tcp,self ./pscw_exchange",
    );
    let ran = desk.shell(&format!("RANKLE_STACK=ompi-2021-09 {command}"));
    ran.assert(1, "incomplete-at-sync");
    ran.assert(1, "2 ranks on 1 node");
    let replay = ran.stderr.lines().find_map(|line| line.trim().strip_prefix("replay: ")).unwrap();
    Desk::new().shell(replay).assert(1, "This is the recorded run");
    desk.shell(&format!("RANKLE_STACK=ompi-5.0 RANKLE_SEEDS=30 {command}"))
        .assert(0, "no finding in 31 schedules");
}

#[test]
fn two_hosts_stall_in_2020_unless_there_is_one_pml() {
    let desk = with_wrappers("hello");
    desk.succeed("wrappers bin --stack ompi-2020-02");
    desk.shell("mpirun -np 2 --host X:1,Y:1 ./hello").assert(1, "60s");
    desk.shell("RANKLE_SEEDS=0 mpirun -np 2 --host X:1,Y:1 ./hello").assert(1, "stall");
    for mended in
        ["mpirun --mca pml ob1", "OMPI_MCA_pml=^ucx mpiexec", "mpirun -x OMPI_MCA_pml=ob1"]
    {
        let ran = desk.shell(&format!("{mended} -np 2 --host X:1,Y:1 ./hello"));
        assert_eq!(
            (ran.status, ran.stdout.as_str()),
            (0, "hello from 2 ranks\n"),
            "{}",
            ran.stderr
        );
    }
}

#[test]
fn hosts_are_filled_in_order() {
    let desk = with_wrappers("early_reuse");
    desk.write("hosts", "\u{feff}# the cluster\r\nX slots=2\r\n\r\nY slots=2 # spare\r\n");
    for (flags, placement) in [
        ("-n 3", "3 ranks on 1 node"),
        ("--host X,Y,X", "3 ranks on 2 nodes"),
        ("-np 2 -H X:2,Y:2", "2 ranks on 1 node"),
        ("-n 6 --oversubscribe --host=X,Y,Z", "6 ranks on 3 nodes"),
        ("-n 3 --hostfile hosts", "3 ranks on 2 nodes"),
        ("-n 4 --map-by ppr:1:node --bind-to none", "4 ranks on 4 nodes"),
    ] {
        desk.shell(&format!("mpirun {flags} ./early_reuse")).assert(1, placement);
    }
    desk.shell("mpirun -n 0 ./early_reuse").assert(2, "above 0");
    desk.shell("mpirun --rankfile x ./early_reuse").assert(2, "--rankfile");
    desk.shell("RANKLE_SEEDS=many mpirun ./early_reuse").assert(2, "RANKLE_SEEDS=many");
}

#[test]
fn a_real_wrapper_is_never_overwritten() {
    let desk = Desk::new();
    desk.write("mpirun", "the real one");
    desk.assert_refuses("wrappers .", "not one of rankle's");
    assert_eq!(desk.read("mpirun"), "the real one");
}

#[test]
#[ignore = "needs CMake"]
fn a_cmake_project_builds_and_tests_unchanged() {
    let desk = Desk::new();
    desk.shell(
        "rankle wrappers bin; cmake -S \"$ROOT/examples/cmake\" -B build; cmake --build build",
    )
    .assert(0, "rankle-mpi");
    desk.shell("cd build; ctest -E racy").assert(0, "100% tests passed");
    desk.shell("cd build; ctest --output-on-failure -R racy").assert(8, "replay: ");
}

#[test]
#[ignore = "needs the build systems"]
fn each_build_system_finds_mpi_for_all_three_languages() {
    for (project, build) in [
        ("cmake", "cmake .; make"),
        ("meson", "meson setup build; ninja -C build; cp build/in_{c,cpp,fortran} ."),
        ("autotools", "autoreconf --install; ./configure; make"),
        ("pkg-config", "make"),
    ] {
        let desk = Desk::new();
        desk.shell(&format!(
            "rankle wrappers bin; export PKG_CONFIG_PATH=$PWD/bin/pkgconfig
             cp \"$ROOT\"/tests/projects/{project}/* \"$ROOT\"/examples/{{c/hello.c,cmake/ring.cpp,fortran/halo.f90}} .
             {build}"
        ))
        .assert(0, "");
        desk.rankle("run -n 2 -- ./in_c").assert(0, "hello from 2 ranks");
        desk.succeed("run -n 2 -- ./in_cpp");
        desk.rankle("run -n 2 -- ./in_fortran").assert(1, "load reads a buffer");
    }
}

#[test]
#[ignore = "runs Cargo"]
fn a_protocol_of_the_users_runs_c_programs_and_sweeps() {
    let desk = Desk::new();
    desk.compile("examples/c/fence_halo.c");
    let own = |arguments: &str| {
        desk.shell(&format!(
            "{} run -q --manifest-path \"$ROOT/Cargo.toml\" --example own_protocol -- {arguments}",
            env!("CARGO")
        ))
    };
    own("explore --seeds 50 -n 3 --out found -- ./fence_halo 2").assert(1, "barrier-first");
    own("check fence-halo --out checked").assert(1, "barrier-first");
    own("replay $(ls found/*.replay.ron | head -1)").assert(1, "This is the recorded run");
    desk.shell("rankle replay $(ls found/*.replay.ron | head -1)")
        .assert(2, "no protocol `barrier-first`");
    own("sweep -n 3 --vary protocol=barrier-first,drain-first --search 50 --out grid -- ./fence_halo 2").assert(0, "2 points");
    assert_eq!(desk.column("grid/results.csv", "status"), ["fail", "pass"]);
}
