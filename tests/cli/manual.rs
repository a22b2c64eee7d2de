//! The commands in the README and the manual work as written.
//!
//! A page's `sh` blocks are one script. A line must succeed unless it ends in `# exits N`, and every
//! line of a `text output` block must be printed. Blocks that are also marked `mpi` need Open MPI 4.1.4,
//! and are a script of their own. So are those marked `languages` and `gdb`, which need what
//! `.ci/install` brings. A block that is marked `c NAME` is saved as that file first.

use std::fs;

use crate::{Desk, ROOT};

/// Pages that need CMake, or Cargo itself.
const DEMANDING: [&str; 3] =
    ["docs/wrappers.md", "docs/protocols.md", "docs/case-studies/slurm-modex.md"];

fn read(page: &str) -> String {
    fs::read_to_string(format!("{ROOT}/{page}")).unwrap()
}

fn blocks<'a>(text: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    text.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |it| it.strip_prefix(language)?.strip_prefix('\n'))
}

fn pages() -> Vec<String> {
    let in_folder = |folder: &'static str| {
        let names =
            fs::read_dir(format!("{ROOT}/{folder}")).unwrap().map(|it| it.unwrap().file_name());
        names.map(move |name| format!("{folder}/{}", name.display()))
    };
    let pages = ["docs", "docs/case-studies"]
        .into_iter()
        .flat_map(in_folder)
        .filter(|it| it.ends_with(".md"));
    pages.chain(["README.md".into()]).collect()
}

fn follow(page: &str, mark: &str) {
    let [commands, output] = ["sh", "text output"].map(|language| format!("{language}{mark}"));
    let (text, desk) = (read(page), Desk::new());
    for block in text.split("```").filter_map(|it| it.strip_prefix("c ")) {
        let (name, source) = block.split_once('\n').unwrap();
        desk.write(name, source);
    }
    let mut script = String::from(
        "ln -s \"$ROOT/examples\" .; PATH=$ROOT/target/mpi/python/bin:$PATH; exec 2>&1\n",
    );
    let cargo = format!("{} run --manifest-path \"$ROOT/Cargo.toml\"", env!("CARGO"));
    for line in blocks(&text, &commands)
        .flat_map(str::lines)
        .filter(|it| !it.starts_with("cargo test") && !it.starts_with("cargo install"))
    {
        let (command, status) = line.split_once("# exits ").unwrap_or((line, "0"));
        let command = command.replace(" --release", "").replace("cargo run", &cargo);
        script += &format!("status=0; {command} || status=$?; test $status = {status}\n");
    }
    let ran = desk.shell(&script);
    assert_eq!(ran.status, 0, "{page}\n{}", ran.stdout);
    for line in blocks(&text, &output).flat_map(str::lines).filter(|&it| it != "…") {
        assert!(ran.stdout.lines().any(|it| it == line), "{page}: {line}\n{}", ran.stdout);
    }
}

#[test]
fn commands_do_what_the_pages_say() {
    pages()
        .iter()
        .filter(|page| !DEMANDING.contains(&page.as_str()))
        .for_each(|page| follow(page, ""));
}

#[test]
#[ignore = "needs CMake, and runs Cargo"]
fn demanding_commands_do_too() {
    DEMANDING.into_iter().for_each(|page| follow(page, ""));
}

#[test]
#[ignore = "needs Debian's Open MPI as `mpicc`"]
fn commands_for_a_real_library_do_too() {
    pages().iter().for_each(|page| follow(page, " mpi"));
}

#[test]
fn the_example_scenario_meets_its_expectations() {
    let desk = Desk::new();
    desk.write("example.ron", blocks(&read("docs/scenarios.md"), "ron").next().unwrap());
    assert!(desk.succeed("check example.ron").contains("2 checks"));
}

#[test]
fn the_readmes_diagram_is_what_a_replay_draws() {
    let script = "rankle check pscw-early-counter; rankle replay rankle-out/* --diagram drawn.svg || \
                  cmp drawn.svg \"$ROOT/docs/images/early-counter.svg\"";
    Desk::new().shell(script).assert(0, "This is the recorded run");
}

#[test]
fn links_lead_to_files() {
    for page in pages() {
        let text = read(&page);
        let targets = text.split("](").skip(1).filter_map(|it| it.split([')', '#']).next());
        for target in targets.filter(|it| !it.is_empty() && !it.starts_with("https:")) {
            let file = std::path::Path::new(ROOT).join(&page).with_file_name(target);
            assert!(file.exists(), "{page} links to {target}");
        }
    }
}

#[test]
#[ignore = "needs gfortran, mpi4py and MPICH"]
fn commands_for_other_languages_do_too() {
    follow("docs/languages.md", " languages");
}

#[test]
#[ignore = "needs gdb"]
fn commands_for_gdb_do_too() {
    follow("docs/debugging.md", " gdb");
}
