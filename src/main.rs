//! The `rankle` command.

/// A run allocates many small things, and a large one gains from huge pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    rankle::cli::main()
}
