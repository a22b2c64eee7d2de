//! The same C programs under rankle and under a real MPI.

use std::process::Command;

use crate::c_programs::CORRECT;
use crate::{Desk, ROOT};

const PROGRAMS: [&str; 6] =
    ["environment", "communicators", "datatypes", "messages", "collectives", "windows"];

fn source(name: &str) -> String {
    format!("tests/c/conformance/{name}.c")
}

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// That they call every implemented function is checked where the table of functions is compiled.
#[test]
fn the_programs_pass_any_schedule() {
    let desk = Desk::new();
    for name in PROGRAMS {
        desk.compile(&source(name));
        desk.succeed(&format!("explore -n 4 --nodes 1 --seeds 30 -- ./{name}"));
    }
}

#[test]
#[ignore = "needs Debian's mpich and libmpich-dev"]
fn mpich_and_rankle_agree() {
    let examples = CORRECT.map(|name| {
        (format!("examples/c/{name}.c"), name, if name == "put_latency" { "1 64" } else { "" })
    });
    let mended =
        ["missing_flush", "early_reuse"].map(|name| (format!("examples/c/{name}.c"), name, "4 1"));
    for (source, name, arguments) in
        PROGRAMS.map(|name| (source(name), name, "")).into_iter().chain(examples).chain(mended)
    {
        let desk = Desk::new();
        let script = format!(
            "mpicc.mpich -w '{ROOT}/{source}' -o real && timeout 300 mpiexec.mpich -launcher fork -iface lo -n 4 ./real {arguments}"
        );
        let real = Command::new("sh").args(["-c", &script]).current_dir(&desk.0).output().unwrap();
        assert!(real.status.success(), "{name}: {}", String::from_utf8_lossy(&real.stderr));
        desk.compile(&source);
        let ours = desk.json(&format!("run -n 4 --nodes 1 -- ./{name} {arguments}"));
        assert_eq!(ours["verdict"], "pass", "{ours}");

        let (real, ours) =
            (String::from_utf8(real.stdout).unwrap(), ours["stdout"].as_str().unwrap());
        let [real, ours] = [&real, ours].map(sorted_lines);
        assert_eq!(real.len(), ours.len(), "{name}");
        // Its timings are its own.
        let comparable = |line: &str| {
            line.split(',')
                .take(if name == "put_latency" { 1 } else { usize::MAX })
                .collect::<String>()
        };
        real.into_iter()
            .zip(ours)
            .for_each(|(real, ours)| assert_eq!(comparable(real), comparable(ours), "{name}"));
    }
}
