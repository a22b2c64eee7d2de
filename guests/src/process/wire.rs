//! The messages between rankle and the shim, defined once for Rust and for C.

use bytemuck::{Pod, Zeroable};
use rankle_observation::WATCHED_MAX;

/// Declares each type in Rust, and gives the same in C as `DECLARATIONS`. A field is made of bytes or
/// of 64-bit words or of those types, and `Pod` allows no padding, so the two languages agree on the layout.
macro_rules! messages {
    (
        $($(#[$about:meta])* $seen:vis struct $name:ident {
            $($(#[$about_field:meta])* $field_seen:vis $field:ident: $type:tt,)*
        })*
        ;
        $($(#[$about_enum:meta])* $enum_seen:vis enum $enum:ident {
            $($(#[$about_variant:meta])* $variant:ident,)*
        })*
    ) => {
        $(
            $(#[$about])*
            #[derive(Clone, Copy, Pod, Zeroable)]
            #[repr(C)]
            $seen struct $name { $($(#[$about_field])* $field_seen $field: $type,)* }
        )*
        $(
            $(#[$about_enum])*
            #[derive(Debug, Clone, Copy, PartialEq, Eq)]
            $enum_seen enum $enum { $($(#[$about_variant])* $variant,)* }

            impl TryFrom<u64> for $enum {
                type Error = ();

                fn try_from(number: u64) -> Result<Self, ()> {
                    [$(Self::$variant),*].get(number as usize).copied().ok_or(())
                }
            }
        )*
        const DECLARATIONS: &str = concat!(
            $("struct ", stringify!($name), " {\n", $("    ", c_field!($field $type), ";\n",)* "};\n",)*
            $("enum {", $(" ", stringify!($enum), "_", stringify!($variant), ",",)* " };\n",)*
        );
    };
}

macro_rules! c_field {
    ($name:ident u8) => { concat!("char ", stringify!($name)) };
    ($name:ident i64) => { concat!("long ", stringify!($name)) };
    ($name:ident u64) => { concat!("unsigned long ", stringify!($name)) };
    ($name:ident $type:ident) => { concat!("struct ", stringify!($type), " ", stringify!($name)) };
    ($name:ident [$type:ident; $len:literal]) => { concat!(c_field!($name $type), "[", $len, "]") };
}

/// As `concat!`, for constants.
macro_rules! joined {
    ($($part:expr),*) => {
        text(&join::<{ 0 $(+ $part.len())* }>(&[$($part),*]))
    };
}

messages! {
    /// A call that a process makes. Any bytes are one, since a wild store may have made them.
    pub struct Request {
        name: [u8; 48],
        /// The address that it returns to. In a greeting, where the program is loaded.
        pub site: u64,
        /// If this is not 0, the site is the address of a script's name, and this is the line there.
        pub line: u64,
        /// The [`Language`] of its caller.
        pub language: u64,
        /// The number of the thread that makes it, or -1 if that has none.
        pub thread: i64,
        /// The address of a few words that a callback's arguments may point to.
        pub scratch: i64,
        /// Its arguments, and zeros after them.
        pub arguments: [i64; 14],
        /// The address of its log, or 0 if it is not instrumented.
        pub log: u64,
        /// How many entries that has gained since the call before.
        pub logged: u64,
        /// Where the copy of its caller's stack is from, or 0 if none comes with it.
        pub(super) frame: u64,
    }

    /// A request with that copy.
    pub(super) struct Letter {
        pub(super) request: Request,
        pub(super) frame: [u8; 512],
    }

    /// An entry of that log: adjacent loads or stores, from one place in the code.
    pub struct Access {
        /// The address of that place.
        pub site: u64,
        /// The first address that it touches.
        pub start: u64,
        /// The one after the last.
        pub end: u64,
        /// An [`AccessKind`].
        pub kind: u64,
    }

    /// The answer to a request.
    pub(super) struct Response {
        /// A function to call with the values, or 0 to return the first. The rest are then the
        /// bounds of the ranges in which to log accesses.
        pub(super) callback: i64,
        pub(super) values: [i64; 13],
        /// Whether it calls `rankle_stop` first, where a debugger has a breakpoint.
        pub(super) stops: u64,
        /// What to store in the stack from this address first, as `frame.rs` encodes it.
        pub(super) frame: u64,
        pub(super) results_len: u64,
        pub(super) results: [u8; 128],
    }

    /// The shared page of `mailbox.rs`. A state says which rank has the slot, and whether it is full.
    pub(super) struct Slots {
        pub(super) request_state: u64,
        pub(super) letter: Letter,
        pub(super) response_state: u64,
        pub(super) response: Response,
        /// How many calls the ranks have answered themselves.
        pub(super) local_answers: u64,
    }

    /// What a template is to do. It is sent only as far as its text goes.
    pub(super) struct Order {
        /// An [`OrderKind`].
        pub(super) kind: i64,
        pub(super) pid: i64,
        /// Of a fork: the rank's folder, and then its variables, up to an empty string.
        pub(super) text: [u8; 8192],
    }
    ;
    pub(super) enum OrderKind {
        Fork,
        AwaitOne,
        AwaitAll,
    }

    /// Which of MPI's interfaces a call comes through.
    pub enum Language {
        /// `mpi.h`.
        C,
        /// `mpif.h`, or the module `mpi`.
        Fortran,
        /// The module `mpi_f08`.
        Fortran08,
    }

    /// What an [`Access`] does.
    pub enum AccessKind {
        /// It reads.
        Load,
        /// It reads through a `volatile` or an atomic.
        VolatileLoad,
        /// It writes.
        Store,
        /// It gives a block back.
        Free,
    }

    /// Why a process makes a request named `report`, which has this and an address.
    pub enum Report {
        /// Its log should be read.
        FullLog,
        /// It keeps loading the same few bytes.
        Repeats,
        /// It is about to make an atomic access to a shared window.
        Atomic,
        /// It has a shared window, and is about to make a memory fence.
        Fence,
        /// It is about to start a thread, and needs a channel for it.
        NewThread,
        /// It has started that thread.
        ThreadStarted,
        /// The thread is ending.
        ThreadEnds,
    }

    /// A function of the shim's that rankle calls back. The greeting has their addresses.
    pub enum Helper {
        /// `calloc` of so many bytes.
        Allocate,
        /// `free`.
        Free,
        /// Maps so many bytes of the file that [`Job::send_file`](super::Job::send_file) has sent.
        MapFile,
        /// `munmap`.
        Unmap,
        /// `fflush` of every stream.
        FlushOutput,
        /// Takes a file that has been sent so, and returns its descriptor.
        TakeFile,
        /// `syscall`, which returns an error's number negated.
        SystemCall,
        /// For a real library, and no function: memory for the arguments of callbacks.
        Scratch,
        /// For a real library: `dlsym`.
        LookUp,
        /// Leaves a template behind, which takes orders over the file that is sent.
        TakeSnapshot,
    }
}

pub(super) const FRAME_BYTES: usize = size_of::<Letter>() - size_of::<Request>();
pub(super) const RESULT_BYTES: usize =
    size_of::<Response>() - std::mem::offset_of!(Response, results);

/// The argument of a `sched_yield` that is the shim's own, and that the filter lets through.
pub(super) const OWN_YIELD: u32 = 0x7261_6e6b;

/// The most entries of a log.
pub const LOG_MAX: u64 = 4096;

/// What a call has on its stack for rankle's use.
const SCRATCH_WORDS: &str = "12";

/// The file of rankle's MPI. A program of `rankle cc` has this name in it.
pub const MPI_LIBRARY: &str = "librankle-mpi.so";

/// Raise it when a message changes its meaning and keeps its declaration.
const REVISION: u32 = 3;

/// The mark of every version's shim starts so. A program with one in its own file is of an old version.
pub(super) const MARK_STEM: &str = "rankle MPI shim, protocol ";

/// The name of the shim's greeting. It ends in a digest of the declarations, so a shim that was built
/// for other messages is never served.
pub(super) const MARK: &str = joined!(MARK_STEM, text(&digits(digest(DECLARATIONS.as_bytes()))));

/// The C source that every rank has. `CALL(name, arguments…)` in it makes a [`Request`].
pub const SHIM: &str = joined!(
    DECLARATIONS,
    "static const char MARK[] = \"",
    MARK,
    "\";\nenum { SCRATCH_WORDS = ",
    SCRATCH_WORDS,
    ", OWN_YIELD = ",
    text(&digits(OWN_YIELD)),
    " };\n",
    include_str!("../../c/shim.c"),
    include_str!("../../c/libc.c")
);

/// The same with what only rankle's own MPI library has, but for the stubs.
pub fn library_shim() -> String {
    let limits = format!("enum {{ LOG_MAX = {LOG_MAX}, WATCHED_MAX = {WATCHED_MAX} }};\n");
    let parts = [
        include_str!("../../c/accesses.c"),
        include_str!("../../c/threads.c"),
        include_str!("../../c/library.c"),
    ];
    [SHIM, &limits, &parts.concat()].concat()
}

impl Request {
    /// The function that was called. It is empty if the bytes are no name.
    pub fn name(&self) -> &str {
        let name = std::ffi::CStr::from_bytes_until_nul(&self.name).ok();
        name.and_then(|name| name.to_str().ok()).unwrap_or_default()
    }
}

/// FNV-1a.
const fn digest(mut bytes: &[u8]) -> u32 {
    let mut digest = 0x811c_9dc5 ^ REVISION;
    while let [byte, rest @ ..] = bytes {
        digest = (digest ^ *byte as u32).wrapping_mul(0x0100_0193);
        bytes = rest;
    }
    digest
}

const fn digits(mut number: u32) -> [u8; 10] {
    let (mut digits, mut place) = ([b'0'; 10], 10);
    while number > 0 {
        place -= 1;
        digits[place] += (number % 10) as u8;
        number /= 10;
    }
    digits
}

const fn join<const LEN: usize>(mut parts: &[&str]) -> [u8; LEN] {
    let (mut bytes, mut len) = ([0; LEN], 0);
    while let [part, rest @ ..] = parts {
        bytes.split_at_mut(len).1.split_at_mut(part.len()).0.copy_from_slice(part.as_bytes());
        (parts, len) = (rest, len + part.len());
    }
    bytes
}

const fn text(bytes: &[u8]) -> &str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => unreachable!(),
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn the_shim_lays_out_its_messages_as_rust_does() {
        let sizes = [
            ("Request", size_of::<Request>()),
            ("Access", size_of::<Access>()),
            ("Response", size_of::<Response>()),
            ("Slots", size_of::<Slots>()),
            ("Order", size_of::<Order>()),
        ];
        let checks = sizes.map(|(name, size)| {
            format!("_Static_assert(sizeof(struct {name}) == {size}, \"{name}\");\n")
        });
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("shim.c"), [DECLARATIONS, &checks.concat()].concat())
            .unwrap();
        let flags = ["-std=gnu11", "-O1", "-Wall", "-Wextra", "-Werror", "-c", "shim.c"];
        let built = Command::new("cc").args(flags).current_dir(&folder).output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    }
}
