//! The `rankle` command.

fn main() -> std::process::ExitCode {
    rankle::cli::main()
}
