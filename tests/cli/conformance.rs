//! The same C programs under rankle and under a real MPI.

use std::collections::BTreeSet;

use rankle_guests::mpi::Function;

use crate::c_programs::CORRECT;
use crate::{Desk, ROOT};

const PROGRAMS: [&str; 11] = [
    "environment",
    "communicators",
    "topologies",
    "datatypes",
    "messages",
    "requests",
    "collectives",
    "forms",
    "windows",
    "files",
    "sessions",
];

fn source(name: &str) -> String {
    format!("tests/c/conformance/{name}.c")
}

/// One for each width of counts. In the second, `large.h` renames the functions.
fn desks() -> [Desk; 2] {
    let renaming = |large: &Function| {
        let plain =
            Function::all().iter().find(|it| large.name().strip_suffix("_c") == Some(it.name()))?;
        let is_alike = plain.parameters().count() == large.parameters().count();
        is_alike.then(|| format!("#define {} {}\n", plain.name(), large.name()))
    };
    let desks = [Desk::new(), Desk::new()];
    desks[1].write("large.h", &String::from_iter(Function::all().iter().filter_map(renaming)));
    desks
}

const FLAGS: &str =
    "-I. -Wall -Wextra -Werror -Wno-unused-parameter -Wno-stringop-overread -Wno-stringop-overflow";

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

#[test]
fn the_programs_call_every_function_and_pass_any_schedule() {
    let mut called = BTreeSet::new();
    for desk in desks() {
        for name in PROGRAMS {
            desk.compile_with(FLAGS, &source(name));
            desk.succeed(&format!("explore -n 4 --nodes 1 --seeds 15 -- ./{name}"));
            called.extend(
                desk.shell(&format!("nm -u {name}")).stdout.split_whitespace().map(String::from),
            );
        }
    }
    let implemented = Function::all().iter().filter(|it| it.is_implemented()).map(Function::name);
    assert_eq!(Vec::from_iter(implemented.filter(|&it| !called.contains(it))), [""; 0]);
}

/// Builds `source` with MPICH, and runs that very file there and on rankle's library.
fn assert_agreement(desk: &Desk, source: &str, arguments: &str) {
    let bin = format!("{ROOT}/target/mpi/mpich/bin");
    desk.shell(&format!("MPICH_CC=cc '{bin}/mpicc' -w -I. '{ROOT}/{source}' -o real"))
        .assert(0, "");
    let real = desk.shell(&format!("FI_PROVIDER=tcp FI_TCP_IFACE=lo LD_LIBRARY_PATH='{bin}/../lib' timeout 300 '{bin}/mpiexec' -launcher fork -iface lo -n 4 ./real {arguments}"));
    assert_eq!(real.status, 0, "{source}: {}", real.stderr);
    let ours = desk.json(&format!("run -n 4 --nodes 1 --runtime model -- ./real {arguments}"));
    assert_eq!(ours["verdict"], "pass", "{ours}");
    // Its timings are its own.
    let fields = if source.contains("put_latency") { 1 } else { usize::MAX };
    let comparable = |line: &str| line.split(',').take(fields).collect::<String>();
    let [real, ours] = [&real.stdout, ours["stdout"].as_str().unwrap()].map(sorted_lines);
    real.iter()
        .zip(&ours)
        .for_each(|(real, ours)| assert_eq!(comparable(real), comparable(ours), "{source}"));
    assert_eq!(real.len(), ours.len(), "{source}");
}

#[test]
#[ignore = "needs the real libraries"]
fn mpich_and_rankle_agree() {
    for desk in desks() {
        PROGRAMS.into_iter().for_each(|name| assert_agreement(&desk, &source(name), ""));
    }
    let examples = CORRECT.map(|name| (name, if name == "put_latency" { "1 64" } else { "" }));
    for (name, arguments) in
        examples.into_iter().chain([("missing_flush", "4 1"), ("early_reuse", "4 1")])
    {
        assert_agreement(&Desk::new(), &format!("examples/c/{name}.c"), arguments);
    }
}
