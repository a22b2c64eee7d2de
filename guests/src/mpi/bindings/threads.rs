//! Levels of thread support, and which thread may call when.

use std::cell::{Cell, RefCell};

use rankle_observation::{Finding, Observation, ThreadId};
use rankle_sim_core::Map;

use super::{Call, Done};
use crate::mpi::abi::*;
use crate::mpi::rank::Stop;
use crate::mpi::table::Kind;

const LEVELS: [&str; 3] = ["MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED"];

#[derive(Default)]
pub(in crate::mpi) struct Threads {
    level: Cell<Int>,
    /// The one that started MPI.
    main: Cell<Option<ThreadId>>,
    /// The latest call that has not returned, by its thread and its function.
    inside: Cell<Option<(ThreadId, &'static str)>>,
    /// The same for the collectives on each communicator.
    collectives: RefCell<Map<MPI_Comm, (ThreadId, &'static str)>>,
    /// The windows that a thread is at work on.
    busy_windows: RefCell<Map<MPI_Win, ()>>,
}

impl Threads {
    pub(in crate::mpi) fn level(&self) -> Int {
        self.level.get()
    }
}

/// A program gets the level that it asks for, and no more.
pub(super) fn grant(call: &Call<'_>, level: Int) {
    let (threads, process) = (&call.objects.threads, call.mpi.process());
    threads.level.update(|old| old.max(level.min(MPI_THREAD_MULTIPLE)));
    threads.main.update(|main| main.or(Some(process.thread_id())));
    call.rank.guest.may_any_thread_call.set(threads.level() >= MPI_THREAD_SERIALIZED);
    if threads.level() == MPI_THREAD_MULTIPLE {
        process.observe(Observation::ThreadsAdmitted);
    }
}

pub(in crate::mpi) fn is_main(call: &Call<'_>) -> bool {
    call.objects.threads.main.get() == Some(call.mpi.process().thread_id())
}

/// Makes the call that is `body`, if the level allows that.
pub(super) async fn admit(
    call: &Call<'_>,
    kind: Kind,
    body: impl Future<Output = Done<i64>>,
) -> Done<i64> {
    let (threads, process) = (&call.objects.threads, call.mpi.process());
    let (thread, level) = (process.thread_id(), threads.level());
    if level == MPI_THREAD_MULTIPLE {
        return match kind {
            Kind::OneSided => take_turn_on(call, call.argument("win"), body).await,
            Kind::Collective => alone_on(call, call.argument("comm"), body).await,
            _ => body.await,
        };
    }
    let outer = threads.inside.replace(Some((thread, call.function)));
    let (when, needed) = match outer.filter(|(other, _)| *other != thread) {
        Some((other, function)) => {
            (format!(" while {other} is in {function}"), "MPI_THREAD_MULTIPLE")
        }
        None if level < MPI_THREAD_SERIALIZED && !is_main(call) => {
            (String::new(), "MPI_THREAD_SERIALIZED")
        }
        None => {
            let result = body.await;
            threads.inside.set(outer);
            return result;
        }
    };
    let level = LEVELS[level as usize];
    forbid(call, &format!("{when}. That needs {needed}, and the program has asked for {level}"))
}

fn forbid(call: &Call<'_>, circumstance: &str) -> Done<i64> {
    let (process, function) = (call.mpi.process(), call.function);
    let message = format!("{} calls {function}{circumstance}", process.thread_id());
    process.begin_call();
    process.abort_job(Finding::program_error(message).involving(process.call(), function));
    Err(Stop::Ended)
}

/// Nothing would tell the other ranks which of two such calls comes first.
async fn alone_on(
    call: &Call<'_>,
    comm: MPI_Comm,
    body: impl Future<Output = Done<i64>>,
) -> Done<i64> {
    let (collectives, thread) = (&call.objects.threads.collectives, call.mpi.process().thread_id());
    let rival = collectives.borrow_mut().insert(comm, (thread, call.function));
    if let Some((other, function)) = rival.filter(|(other, _)| *other != thread) {
        let rule = "Threads must order their collectives on one communicator";
        return forbid(call, &format!(" while {other} is in {function}. {rule}"));
    }
    let result = body.await;
    collectives.borrow_mut().swap_remove(&comm);
    result
}

async fn take_turn_on(
    call: &Call<'_>,
    win: MPI_Win,
    body: impl Future<Output = Done<i64>>,
) -> Done<i64> {
    let (busy, process) = (&call.objects.threads.busy_windows, call.mpi.process());
    let take = || busy.borrow_mut().insert(win, ()).is_none();
    if !take() {
        call.mpi
            .block(
                rankle_observation::Call::Thread(call.function, "to be done with the window"),
                take,
            )
            .await?;
    }
    let result = body.await;
    busy.borrow_mut().swap_remove(&win);
    if process.has_helpers() {
        process.wake();
    }
    result
}
