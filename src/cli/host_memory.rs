//! Ends rankle with a message when it outgrows the host's memory, where it would else abort or be killed.
//!
//! A job that is certain not to fit is refused before it starts. This is for those that only turn out
//! not to.

use std::fmt::Arguments;
use std::io::{Cursor, Write};
use std::time::Duration;

use rankle_guests::host::{self, Limiter, MemoryLimit, Rounded};

const TICK: Duration = Duration::from_millis(25);

/// The kernel needs some of a limit for itself, and memory may grow between two looks.
const HEADROOM_SHARE: u64 = 32;
const HEADROOM_MIN: u64 = 48 << 20;

/// For the global allocator, when it cannot meet a request.
pub fn allocation_failed(bytes: usize) -> ! {
    exit_out_of_memory(format_args!("it asked for {} more", Rounded(bytes as u64)))
}

/// Past some limits no allocation fails, and the kernel kills the process instead.
#[expect(clippy::disallowed_methods, reason = "it watches the host")]
pub(super) fn watch() {
    let limit = MemoryLimit::get();
    if matches!(limit.by, Limiter::Machine | Limiter::Cgroup) {
        let headroom = (limit.bytes / HEADROOM_SHARE).max(HEADROOM_MIN).min(limit.bytes / 4);
        // Without the thread, the kernel's kill is all that is lost.
        let _ = std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(TICK);
                if let Some(used) = host::memory_in_use().filter(|&it| it > limit.bytes - headroom)
                {
                    exit_out_of_memory(format_args!("it has {} in use", Rounded(used)));
                }
            }
        });
    }
}

/// It allocates nothing. Every output is written whole or not at all, so none is left damaged.
fn exit_out_of_memory(state: Arguments<'_>) -> ! {
    let (mut line, limit) = (Cursor::new([0; 400]), MemoryLimit::get());
    let _ = writeln!(
        line,
        "error: rankle has run out of memory: {state}, and {limit}. Try fewer ranks, smaller buffers \
         or --jobs 1"
    );
    let _ = nix::unistd::write(std::io::stderr(), &line.get_ref()[..line.position() as usize]);
    host::exit_now(2)
}
