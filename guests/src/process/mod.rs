//! Runs unmodified programs as the ranks of a job, one at a time. It gives their calls no meaning.
//!
//! A [`Job`] is the processes of one run. They live in a sandbox that the kernel enforces, and talk
//! to rankle in two ways. The shim in a program sends each of its calls over a channel. A seccomp
//! filter stops the system calls that wait, read the clock or change a file, whoever makes them.
//! [`Job::resume`] lets one rank run until it needs the simulation, and returns that [`Event`].

#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "processes are real")]

mod access;
mod background;
mod channel;
mod clock;
mod cores;
mod debugger;
mod error;
mod frame;
mod input;
mod job;
mod mailbox;
mod memory;
mod output;
mod packet;
mod places;
mod program;
mod recent;
mod rest;
mod sandbox;
mod seccomp;
mod snapshot;
mod sources;
mod stage;
mod syscall;
mod tape;
mod tasks;
mod template;
mod threads;
mod timers;
mod trap;
mod turn;
mod waits;
mod wire;

pub use channel::Reply;
pub use debugger::{Gdb, ReplyNumber, Session, TRACER_VARIABLE};
pub use error::HostError;
pub use input::{Input, has_taken_input};
pub use job::{Job, Launch, Seat};
pub use memory::Fault;
pub(crate) use output::COMPLAINTS_MAX;
pub use output::{Capture, Echo, Remarks, Stream};
pub use program::{Linkage, Program};
pub(crate) use sandbox::keep_if_asked;
pub use sandbox::{Files, Isolation, isolation};
pub use snapshot::Sequel;
pub use stage::release_sandbox;
pub use threads::ThreadChannel;
pub use turn::Event;
pub use wire::{
    Access, AccessKind, Helper, LOG_MAX, Language, MPI_LIBRARY, Report, Request, SHIM, library_shim,
};
