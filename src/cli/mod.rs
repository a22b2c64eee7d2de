//! The command line.

mod ambient;
mod arguments;
mod calibrate;
mod cc;
mod check;
mod colour;
mod debug;
mod doctor;
mod explore;
mod finding;
mod generation;
mod host_memory;
mod inputs;
mod internal_error;
mod json;
mod junit;
mod list;
mod matrix;
mod merge;
mod mpirun;
mod output;
mod pictures;
mod program;
mod replay;
mod run;
mod saved;
mod search;
mod show;
mod supervisor;
mod sweep;
mod text;
mod wrappers;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use rankle_mpi::Verdict;
use rankle_mpi::protocol::Protocol;
use rankle_scenarios::LoadError;
use rankle_sim_core::Panic;

pub use host_memory::allocation_failed;
use output::Format;

/// A deterministic simulator of the machine under an MPI job. It searches the schedules of a program,
/// or of an MPI library, for races and hangs, and replays them exactly.
#[derive(Parser)]
#[command(name = "rankle", version, max_term_width = 100)]
#[command(
    after_help = "Exit status: 0 no finding, 1 a finding, 2 bad input, a limit of the host or an internal error, 3 inconclusive."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print one JSON document
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the built-in scenarios and their variants, the stacks and the presets
    #[command(after_help = "Example: rankle list --json")]
    List,
    /// Print a scenario as RON: the start of a file of your own
    #[command(after_help = "Example: rankle show pscw-early-counter > mine.ron")]
    Show(show::Arguments),
    /// Run the nominal schedule, and print its metrics and findings
    #[command(
        after_help = "Example: rankle run pscw-early-counter --set program.values.count=100000"
    )]
    Run(run::Arguments),
    /// Search many schedules, and save a replay file for each kind of finding
    #[command(
        after_help = "Example: rankle explore pscw-early-counter --variant fixed --seeds 100000"
    )]
    #[command(mut_arg("scenario", |it| it.required(false).required_unless_present("generate")))]
    Explore(explore::Arguments),
    /// Run a saved schedule again, and explain it
    #[command(after_help = "Example: rankle replay rankle-out/FILE.ron")]
    Replay(replay::Arguments),
    /// Search every variant, and compare each with what is expected of it
    #[command(after_help = "Example: rankle check pscw-early-counter")]
    Check(check::Arguments),
    /// Search each variant under each experiment, and show that beside what was reported
    #[command(after_help = "Example: rankle matrix ugni-late-abort")]
    #[command(mut_arg("out", |it| it.hide(true)))]
    Matrix(matrix::Arguments),
    /// Measure or search a grid of settings, and write tables, plots and a report
    #[command(
        after_help = "Example: rankle sweep put-latency --vary program.values.bytes=8..1MiB:x2 --out sizes"
    )]
    #[command(mut_arg("scenario", |it| it.required(false).required_unless_present("manifest")))]
    Sweep(sweep::Arguments),
    /// Join the shards of a sweep or a search into what one process would have written
    #[command(after_help = "Example: rankle merge shard-0 shard-1 --out whole")]
    Merge(merge::Arguments),
    /// Fit a preset to measured latencies or start-up times
    #[command(after_help = "Example: rankle calibrate osu_put_latency.txt --name our-cluster")]
    Calibrate(calibrate::Arguments),
    /// Compile and link a C or C++ program, as mpicc does
    #[command(after_help = "Example: rankle cc repro.c -o repro && rankle explore -n 4 -- ./repro")]
    Cc(cc::Arguments),
    /// The same with the C++ compiler, as mpicxx does
    #[command(name = "c++", after_help = "Example: rankle c++ main.o solver.o -o repro")]
    Cxx(cc::Arguments),
    /// The same with gfortran, as mpifort does
    #[command(after_help = "Example: rankle fortran -O2 halo.f90 -o halo")]
    Fortran(cc::Arguments),
    /// Write mpicc, mpirun and their kin, for a build that expects them
    #[command(after_help = "Example: rankle wrappers sim-mpi --stack ompi-4.1.1")]
    Wrappers(wrappers::Arguments),
    /// Run and search a program, with the flags of mpirun
    #[command(after_help = mpirun::HELP)]
    Mpirun(mpirun::Arguments),
    /// Try what this host allows, and say what to do about each lack
    #[command(after_help = "Example: rankle doctor")]
    Doctor,
    /// Print a script that completes commands and flags in a shell
    #[command(after_help = "Example: source <(rankle completions bash)")]
    Completions {
        #[arg(value_enum)]
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Load(#[from] LoadError),
    #[error("{0}")]
    Usage(String),
    #[error(transparent)]
    Analysis(rankle_analysis::Error),
    #[error("{0}")]
    Internal(String),
    #[error("interrupted before the end")]
    Interrupted,
    #[error("cannot start the worker threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Failure {
    /// An internal error leaves its replay file in `folder`.
    fn saving_in(folder: &Path, error: rankle_analysis::Error) -> Self {
        match error {
            rankle_analysis::Error::Internal(error) => internal_error::save(&error, folder),
            other => Self::Analysis(other),
        }
    }
}

impl From<rankle_analysis::Error> for Failure {
    fn from(error: rankle_analysis::Error) -> Self {
        Self::saving_in(saved::DEFAULT_FOLDER.as_ref(), error)
    }
}

/// The process's exit status.
struct Status(u8);

impl From<Verdict> for Status {
    fn from(verdict: Verdict) -> Self {
        Self(match verdict {
            Verdict::Pass => 0,
            Verdict::Fail => 1,
            _ => 3,
        })
    }
}

fn completions(shell: clap_complete::Shell) -> Result<Verdict, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "rankle", &mut script);
    output::print_bytes(&script).map(|()| Verdict::Pass)
}

/// The same as [`main`], with `protocol` in place of every stack's own one-sided protocol.
pub fn main_with_protocol(protocol: impl Protocol + 'static) -> ExitCode {
    ambient::OWN_PROTOCOL.get_or_init(|| protocol.name().to_owned());
    rankle_scenarios::register_protocol(protocol);
    main()
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    Panic::set_uncaught_handler(internal_error::exit);
    host_memory::watch();
    let cli = Cli::parse();
    let format = if cli.json { Format::Json } else { Format::Text };
    let status = run(cli.command, format).unwrap_or_else(|failure| {
        output::print_to_stderr(&format!("{}: {failure}", colour::paint(colour::BAD, "error")));
        match failure {
            Failure::Interrupted | Failure::Analysis(rankle_analysis::Error::Interrupted) => {
                Verdict::Inconclusive.into()
            }
            _ => Status(2),
        }
    });
    ExitCode::from(status.0)
}

fn run(command: Command, format: Format) -> Result<Status, Failure> {
    let verdict = match command {
        Command::List => list::list(format),
        Command::Show(arguments) => show::show(&arguments, format),
        Command::Run(arguments) => run::run(&arguments, format),
        Command::Explore(arguments) => explore::explore(&arguments, format),
        Command::Replay(arguments) => replay::replay(&arguments, format),
        Command::Matrix(arguments) => matrix::matrix(&arguments, format),
        Command::Sweep(arguments) => sweep::sweep(&arguments, format),
        Command::Merge(arguments) => merge::merge(&arguments, format),
        Command::Calibrate(arguments) => calibrate::calibrate(&arguments, format),
        Command::Cc(arguments) => cc::compile(&arguments, cc::Language::C),
        Command::Cxx(arguments) => cc::compile(&arguments, cc::Language::Cxx),
        Command::Fortran(arguments) => cc::compile(&arguments, cc::Language::Fortran),
        Command::Wrappers(arguments) => wrappers::wrappers(&arguments, format),
        Command::Mpirun(arguments) => return mpirun::launch(&arguments),
        Command::Doctor => doctor::doctor(format),
        Command::Completions { shell } => completions(shell),
        Command::Check(arguments) => check::check(&arguments, format),
    };
    verdict.map(Status::from)
}
