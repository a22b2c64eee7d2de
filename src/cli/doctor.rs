//! `rankle doctor`. It tries each thing as a user would, and takes no version number on trust.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rankle_guests::listing::Compiler;
use rankle_guests::mpi::Instrumentation;
use rankle_guests::process::{Isolation, isolation};
use rankle_mpi::Verdict;
use serde::Serialize;

use super::cc::Language;
use super::colour::{BAD, DOUBTFUL, GOOD, paint};
use super::output::{Format, print, print_json};
use super::{Failure, text};

const C: &str = "#include <mpi.h>\n\
    int main(void) { MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); return MPI_Finalize(); }\n";
const FORTRAN: &str = "use mpi_f08\ncall MPI_Init()\ncall MPI_Finalize()\nend\n";
const PYTHON: &str = "from mpi4py import MPI\nMPI.COMM_WORLD.Barrier()\n";
const CAUSE_LINES_MAX: usize = 4;

const GET_A_LIBRARY: &str = "To search a real library, put the mpicc of Open MPI 4.1 or 5, or of MPICH with \
    ch4:ofi, on PATH. Debian's libopenmpi-dev and conda-forge's openmpi and mpich have one. Programs \
    built with `rankle cc` need none.";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Ok,
    /// It works, with less than rankle can do elsewhere.
    Limited,
    Missing,
}

#[derive(Serialize)]
struct Check {
    name: String,
    state: State,
    found: String,
    advice: Option<&'static str>,
}

impl Check {
    fn new(name: &str, trial: Result<String, String>, advice: &'static str) -> Self {
        match trial {
            Ok(found) => Self { name: name.into(), state: State::Ok, found, advice: None },
            Err(found) => {
                Self { name: name.into(), state: State::Missing, found, advice: Some(advice) }
            }
        }
    }

    fn limited(self, found: String, advice: &'static str) -> Self {
        Self { state: State::Limited, found, advice: Some(advice), ..self }
    }

    fn row(&self) -> String {
        let state = match self.state {
            State::Ok => paint(GOOD, "ok     "),
            State::Limited => paint(DOUBTFUL, "limited"),
            State::Missing => paint(BAD, "missing"),
        };
        let found =
            text::paragraph("         ", &text::visible(&format!("{}: {}", self.name, self.found)));
        let advice = self.advice.map(|it| text::paragraph("         next: ", it));
        format!("{state}  {}{}", found.trim_start(), advice.unwrap_or_default())
    }
}

/// A folder to build and run small programs in.
struct Bench {
    folder: tempfile::TempDir,
    rankle: PathBuf,
}

impl Bench {
    /// Its standard output, or else what it has complained of.
    fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str]) -> Result<String, String> {
        let mut command = Command::new(&program);
        let output =
            command.args(arguments).current_dir(&self.folder).stdin(Stdio::null()).output();
        let output = output
            .map_err(|cause| format!("cannot run {}: {cause}", program.as_ref().display()))?;
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8_lossy(&it).into_owned());
        if output.status.success() {
            return Ok(stdout);
        }
        let said = if stderr.is_empty() { &stdout } else { &stderr };
        let lines = Vec::from_iter(
            said.lines().map(str::trim).filter(|it| !it.is_empty()).take(CAUSE_LINES_MAX),
        );
        Err(lines.join(" ").trim_start_matches("error: ").into())
    }

    fn write(&self, name: &str, text: &str) -> Result<(), String> {
        std::fs::write(self.folder.path().join(name), text)
            .map_err(|it| format!("cannot write {name}: {it}"))
    }

    /// Searches a few schedules, and says what they ran on.
    fn search(&self, command: &[&str]) -> Result<String, String> {
        let search = ["explore", "-n", "2", "--seeds", "1", "--jobs", "1", "--"];
        let report = self.run(&self.rankle, &[&search, command].concat())?;
        let library = report.lines().next().and_then(|heading| heading.split_once(", the real "));
        Ok(format!("a program runs on {}", library.map_or("the model", |it| it.1)))
    }

    fn language(&self, name: &str, language: Language, advice: &'static str) -> Check {
        let (command, file, source) = match language {
            Language::C => ("cc", "trial.c", C),
            Language::Cxx => ("c++", "trial.cpp", C),
            Language::Fortran => ("fortran", "trial.f90", FORTRAN),
        };
        let built = self
            .write(file, source)
            .and_then(|()| self.run(&self.rankle, &[command, file, "-o", "trial"]));
        let advice = if built.is_ok() { RUN_ELSEWHERE } else { advice };
        let check = Check::new(name, built.and_then(|_| self.search(&["./trial"])), advice);
        if check.state == State::Ok && Instrumentation::of(&language.compiler()).is_none() {
            let found = "a program runs, but its compiler cannot show rankle its loads and stores";
            return check.limited(
                found.into(),
                "Name a recent gcc, clang or gfortran in RANKLE_CC, RANKLE_CXX or RANKLE_FC.",
            );
        }
        check
    }

    fn python(&self) -> Check {
        let found = self
            .run("python3", &["-c", "import mpi4py"])
            .map_err(|_| "python3 cannot import mpi4py".into());
        let trial = found
            .and_then(|_| self.write("trial.py", PYTHON))
            .and_then(|()| self.search(&["python3", "trial.py"]));
        Check::new(
            "Python",
            trial,
            "To run Python programs, install the wheel with `pip install 'mpi4py>=4.1'`.",
        )
    }

    fn gdb(&self) -> Check {
        let trial = self.run("gdb", &["-nx", "-batch", "-ex", "starti", "/bin/sh"]);
        let advice =
            "For `replay --debug`, install gdb 10 or later. A container must allow ptrace.";
        Check::new("gdb", trial.map(|_| "it can trace a process".into()), advice)
    }

    fn library(&self, mpicc: &Path) -> Check {
        let command = text::command([mpicc.into()]);
        let built = Compiler::new(&command).and_then(|compiler| compiler.build("trial", C));
        let trial = built.map_err(|it| it.to_string()).and_then(|program| {
            let program = program.to_string_lossy();
            self.search(&[&program]).map_err(|cause| cause.replace(&*program, "a program"))
        });
        Check::new(&command, trial, GET_A_LIBRARY)
    }
}

const RUN_ELSEWHERE: &str = "Programs need Linux 5.13 or later, with seccomp and process_vm_readv. In a container, \
    allow those. Scenarios, such as those of `rankle check`, run without them.";

fn sandbox() -> Check {
    let found = isolation();
    let trial = found
        .as_ref()
        .map(|_| "user namespaces give each schedule its own files, pids and network".into());
    let check = Check::new(
        "isolation",
        trial.map_err(ToString::to_string),
        "Ask for user namespaces or Landlock to be enabled. Until then, search in a scratch folder with --real-files.",
    );
    match found {
        Ok(Isolation::Landlock(cause)) => check.limited(
            format!("Landlock keeps the real files safe, since there are no user namespaces ({cause})"),
            "A program may write only in its working folder and TMPDIR. For more, ask for user namespaces to be enabled.",
        ),
        _ => check,
    }
}

/// The files on `PATH` that are named as `mpicc` or `mpicc.openmpi` is, each under its first name.
fn compiler_wrappers() -> Vec<PathBuf> {
    let (path, mut seen) = (std::env::var_os("PATH").unwrap_or_default(), BTreeSet::new());
    let in_folder = |folder: PathBuf| {
        let files = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        BTreeSet::from_iter(files.filter(|file| file.file_stem().is_some_and(|it| it == "mpicc")))
    };
    let files = std::env::split_paths(&path).flat_map(in_folder);
    files.filter(|file| file.canonicalize().is_ok_and(|real| seen.insert(real))).collect()
}

#[derive(Serialize)]
struct Document {
    verdict: Verdict,
    checks: Vec<Check>,
}

/// It passes if a C program can be searched.
pub(super) fn doctor(format: Format) -> Result<Verdict, Failure> {
    let bench = tempfile::tempdir()
        .and_then(|folder| Ok(Bench { folder, rankle: std::env::current_exe()? }));
    let bench = bench
        .map_err(|cause| Failure::Usage(format!("cannot make a folder for trials: {cause}")))?;
    let mut checks = Vec::new();
    let mut add = |check: Check| {
        let shown = if format == Format::Text { print(&check.row()) } else { Ok(()) };
        checks.push(check);
        shown
    };
    add(sandbox())?;
    let c =
        bench.language("C", Language::C, "Install gcc or clang as `cc`, or name one in RANKLE_CC.");
    let verdict = if c.state == State::Missing { Verdict::Fail } else { Verdict::Pass };
    add(c)?;
    add(bench.language(
        "C++",
        Language::Cxx,
        "For C++ programs, install g++, or name a compiler in RANKLE_CXX.",
    ))?;
    add(bench.language(
        "Fortran",
        Language::Fortran,
        "For Fortran programs, install gfortran, or name it in RANKLE_FC.",
    ))?;
    add(bench.python())?;
    add(bench.gdb())?;
    let wrappers = compiler_wrappers();
    if wrappers.is_empty() {
        add(Check::new(
            "real MPI library",
            Err("there is no mpicc on PATH".into()),
            GET_A_LIBRARY,
        ))?;
    }
    wrappers.iter().try_for_each(|mpicc| add(bench.library(mpicc)))?;
    if format == Format::Json {
        print_json(&Document { verdict, checks })?;
    }
    Ok(verdict)
}
