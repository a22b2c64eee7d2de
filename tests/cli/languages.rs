//! Programs that are not one C file: Fortran, Python, shared libraries and builds for MPICH.

use crate::rules::assert_caught_by;
use crate::{Desk, ROOT};

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_race_is_found_with_its_lines_however_it_is_optimised() {
    for level in ["-O0", "-O2"] {
        let desk = Desk::new();
        desk.succeed(&format!(
            "fortran {level} -Wall -Werror '{ROOT}/examples/fortran/halo.f90' -o halo"
        ));
        let race = ("", "data-race", "MPI_Irecv at halo.f90:14, rank 0's load at halo.f90:17");
        assert_caught_by("explore -n 2 --seeds 20 -- ./halo", &desk, &[race]);
        desk.rankle("run -n 2 -- ./halo FIXED").assert(0, "total 21.0\n");

        desk.succeed(&format!("fortran {level} '{ROOT}/tests/fortran/header_race.f90' -o header"));
        let race = ("", "data-race", "load at header_race.f90:13");
        assert_caught_by("explore -n 2 --seeds 20 -- ./header", &desk, &[race]);
    }
}

#[test]
#[ignore = "needs gfortran"]
fn the_module_and_the_header_with_integer_handles_agree_with_mpich() {
    let desk = Desk::new();
    let source = format!("'{ROOT}/tests/fortran/classic.F90'");
    let real = desk.shell(&format!(
        "mpifort.mpich {source} -o real; mpiexec.mpich -launcher fork -iface lo -n 3 ./real"
    ));
    real.assert(0, "window 0 1 2\n");
    for flags in ["", "-DHEADER"] {
        desk.succeed(&format!("fortran {flags} {source} -o classic"));
        desk.rankle("run -n 3 -- ./classic").assert(0, &real.stdout);
        desk.succeed("explore -n 3 --seeds 30 -- ./classic");
    }
}

#[test]
#[ignore = "needs mpi4py"]
fn a_python_exception_is_found_with_its_line() {
    let search = format!("explore -n 3 --seeds 30 -- '{ROOT}/target/mpi/python/bin/python'");
    let script = format!("'{ROOT}/examples/python/gather.py'");
    let desk = Desk::new();
    let failure = desk.rankle(&format!("{search} {script}"));
    failure.assert(1, "rank 0 exited with status 1");
    failure.assert(1, "gather.py:10");
    desk.succeed(&format!("{search} {script} FIXED"));
}

#[test]
fn a_race_in_a_shared_library_is_found_with_its_line() {
    let desk = Desk::new();
    desk.write(
        "main.c",
        "int run(int, char **); int main(int count, char **words) { return run(count, words); }",
    );
    desk.succeed(&format!(
        "cc -shared -fPIC -Dmain=run '{ROOT}/examples/c/missing_flush.c' -o librepro.so"
    ));
    desk.succeed("cc main.c -L. -lrepro -Wl,-rpath,$ORIGIN -o repro");
    let race = ("", "data-race", "rank 1's load at missing_flush.c:35");
    assert_caught_by("explore -n 2 --seeds 20 -- ./repro", &desk, &[race]);
}

#[test]
fn a_program_that_is_started_by_itself_is_a_job_of_one_rank() {
    let desk = Desk::new();
    desk.compile("examples/c/hello.c");
    desk.shell("./hello").assert(0, "hello from 1 ranks\n");
}

#[test]
#[ignore = "needs the real libraries"]
fn programs_that_were_built_for_mpich_run_on_the_model() {
    let desk = Desk::new();
    desk.shell("mpicc.mpich -g \"$ROOT/examples/c/send_send.c\" -o send_send").assert(0, "");
    let hang = ("", "deadlock", "MPI_Send at send_send.c:");
    assert_caught_by("explore -n 2 --seeds 50 --runtime model -- ./send_send", &desk, &[hang]);
    desk.shell("RANKLE_RUNTIME=model rankle mpirun -n 2 ./send_send")
        .assert(1, "takes the liberty");

    desk.succeed("run -n 2 --runtime model -- NPmpich2 -p 0 -l 1024 -u 4096 -n 10 -o np.out");
    let sizes = desk.read("np.out");
    let sizes = sizes.lines().filter_map(|line| line.split_whitespace().next());
    assert_eq!(Vec::from_iter(sizes), ["1024", "1536", "2048", "3072", "4096"]);
}
