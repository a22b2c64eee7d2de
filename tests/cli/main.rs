//! The `rankle` command, as a user runs it.
#![allow(clippy::unwrap_used, reason = "helpers of tests fail as tests do")]

mod bad_input;
mod c_faults;
mod c_programs;
mod calibrate;
mod catalogue;
mod commands;
mod conformance;
mod debugging;
mod formats;
mod hand_overs;
mod host_limits;
mod hunts;
mod internal_errors;
mod isolation;
mod languages;
mod launched;
mod launcher;
mod layers;
mod manual;
mod model_version;
mod outputs;
mod real_libraries;
mod replay;
mod reports;
mod rules;
mod shards;
mod stacks;
mod stopping;
mod sweep;
mod waiting;
mod wild_calls;
mod wrappers;

use std::path::Path;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Whether something that other processes bring about comes to hold.
#[expect(clippy::disallowed_methods, reason = "it waits for real processes")]
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        holds()
    })
}

/// A folder to run commands in.
struct Desk(TempDir);

struct Ran {
    /// 128 if a signal ended it.
    status: i32,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let (output, text) =
            (command.output().unwrap(), |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into());
        Self {
            status: output.status.code().unwrap_or(128),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    /// It ended with `status`, and said `words` on either stream.
    #[track_caller]
    fn assert(&self, status: i32, words: &str) {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.status == status && said.contains(words), "status {}\n{said}", self.status);
    }
}

impl Desk {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_rankle"));
        command.args(shlex::split(arguments).unwrap());
        command
    }

    /// It runs here, without the developer's own settings.
    fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        for (name, _) in std::env::vars_os() {
            if [
                "OMPI_",
                "PRTE_",
                "HYDRA_",
                "PBS_",
                "RANKLE_",
                "SLURM_",
                "CLICOLOR",
                "RUST_BACKTRACE",
            ]
            .iter()
            .any(|it| name.to_string_lossy().starts_with(it))
            {
                command.env_remove(name);
            }
        }
        command.current_dir(&self.0).env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// Builds a source file of this repository, as a program named after it.
    fn compile(&self, source: &str) {
        self.compile_with("", source);
    }

    fn compile_with(&self, flags: &str, source: &str) {
        let name = Path::new(source).file_stem().unwrap().display();
        self.succeed(&format!("cc -O2 {flags} '{ROOT}/{source}' -o {name}"));
    }

    /// Builds a program of MPI calls from the body of its `main`, in which `rank` is set.
    fn program_of(&self, name: &str, body: &str) {
        self.write_program(name, body);
        self.succeed(&format!("cc {name}.c -o {name}"));
    }

    fn write_program(&self, name: &str, body: &str) {
        let headers = ["mpi", "fcntl", "signal", "stdio", "stdlib", "string", "sys/shm", "unistd"];
        let includes = headers.map(|header| format!("#include <{header}.h>\n")).concat();
        let source = format!(
            "{includes}int main(int argc, char **argv) {{ int rank; MPI_Init(&argc, &argv);\n\
             MPI_Comm_rank(MPI_COMM_WORLD, &rank);\n{body}\nreturn MPI_Finalize(); }}\n"
        );
        self.write(&format!("{name}.c"), &source);
    }

    /// Builds `./forbid`, which runs a command as a stricter host would.
    fn with_forbid(self) -> Self {
        self.shell("cc -Wall -Wextra -Werror \"$ROOT/tests/c/forbid.c\" -o forbid").assert(0, "");
        self
    }

    /// The standard output of a command that must succeed.
    fn succeed(&self, arguments: &str) -> String {
        let ran = self.rankle(arguments);
        assert_eq!(ran.status, 0, "{arguments}\n{}{}", ran.stdout, ran.stderr);
        ran.stdout
    }

    fn assert_refuses(&self, arguments: &str, words: &str) {
        let ran = self.rankle(arguments);
        assert!(ran.status == 2 && ran.stderr.contains(words), "{arguments}\n{}", ran.stderr);
    }

    fn column(&self, file: &str, name: &str) -> Vec<String> {
        let mut reader = csv::Reader::from_path(self.0.path().join(file)).unwrap();
        let place = reader.headers().unwrap().iter().position(|it| it == name).unwrap();
        reader.records().map(|row| row.unwrap()[place].to_owned()).collect()
    }

    /// Runs rankle with `arguments`, split as a shell would.
    fn rankle(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// Runs a script, with rankle and the folder `bin` first on `PATH`.
    fn shell(&self, script: &str) -> Ran {
        let rankle = Path::new(env!("CARGO_BIN_EXE_rankle")).parent().unwrap().display();
        let script = format!("PATH=\"$PWD/bin:{rankle}:$PATH\"; {script}");
        Ran::of(self.program("bash").args(["-ec", &script]).env("ROOT", ROOT))
    }

    fn json(&self, arguments: &str) -> Value {
        let ran = self.rankle(&format!("--json {arguments}"));
        assert_eq!(ran.stderr, "");
        serde_json::from_str(&ran.stdout).unwrap()
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        std::fs::write(self.0.path().join(name), text).unwrap();
    }
}
