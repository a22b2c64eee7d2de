//! The `rankle` command.

use mimalloc::MiMalloc;
use rankle_guests::host::WatchedAllocator;

/// A run allocates many small things, and a large one gains from huge pages.
#[global_allocator]
static ALLOCATOR: WatchedAllocator<MiMalloc> =
    WatchedAllocator { inner: MiMalloc, on_failure: rankle::cli::allocation_failed };

fn main() -> std::process::ExitCode {
    rankle::cli::main()
}
