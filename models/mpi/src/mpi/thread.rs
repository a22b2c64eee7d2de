//! Threads and mutexes.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankle_observation::{Call, ThreadId};

use super::Mpi;
use crate::error::{Error, ErrorClass, Result, require};

const JOIN: Call = Call::Thread("pthread_join", "to end");

/// A thread that has been started.
#[derive(Debug, Clone)]
pub struct Thread {
    ended: Rc<Cell<bool>>,
}

/// A fair mutex for the threads of one rank. Clones are the same mutex.
#[derive(Debug, Clone, Default)]
pub struct Mutex {
    /// The holder, and then those that wait.
    line: Rc<RefCell<VecDeque<ThreadId>>>,
}

impl Mpi {
    /// `pthread_create`. A rank has at most 64 threads at once, and `MPI_Finalize` joins any that are
    /// left. Any thread may call MPI, but only one at a time may be in a one-sided call.
    pub async fn spawn<F>(&self, body: impl FnOnce(Mpi) -> F + 'static) -> Result<Thread>
    where
        F: Future<Output = Result> + 'static,
    {
        let (mpi, thread) = (self.clone(), Thread { ended: Rc::default() });
        let ended = thread.ended.clone();
        let life = async move {
            body(mpi.clone()).await.unwrap_or_else(|error| mpi.abort(&error));
            ended.set(true);
        };
        let too_many = || {
            let cause = format!("a rank has at most {} threads at once", ThreadId::PER_RANK_MAX);
            Error::limit(ErrorClass::NoMem, cause)
        };
        let create = async || self.process().spawn_thread(life).ok_or_else(too_many);
        self.call(Call::Local("pthread_create"), create).await.map(|_| thread)
    }

    /// `pthread_join`.
    pub async fn join(&self, thread: &Thread) -> Result {
        self.block(JOIN, || thread.ended.get()).await
    }

    pub(super) async fn join_all(&self) -> Result {
        let alone = || !self.process().has_helpers();
        if alone() { Ok(()) } else { Box::pin(self.block(JOIN, alone)).await }
    }

    /// `pthread_mutex_lock`.
    pub async fn mutex_lock(&self, Mutex { line }: &Mutex) -> Result {
        let (thread, mut relocked) = (self.process().thread_id(), None);
        let has_it = || {
            let mut line = line.borrow_mut();
            let waits_for_itself = *relocked.get_or_insert_with(|| {
                line.push_back(thread);
                line.len() > 1 && line[0] == thread
            });
            !waits_for_itself && line[0] == thread
        };
        self.block(Call::Thread("pthread_mutex_lock", "to unlock the mutex"), has_it).await
    }

    /// `pthread_mutex_unlock`.
    pub async fn mutex_unlock(&self, Mutex { line }: &Mutex) -> Result {
        let process = self.process();
        let unlock = async || {
            let held = line.borrow().front() == Some(&process.thread_id());
            require(held, ErrorClass::Arg, || "it does not hold the mutex")?;
            line.borrow_mut().pop_front();
            process.wake();
            Ok(())
        };
        self.call(Call::Local("pthread_mutex_unlock"), unlock).await
    }

    /// Waits, as `call`, for another thread to make `done` true and wake the rank.
    pub async fn block(&self, call: Call, done: impl FnMut() -> bool) -> Result {
        let wait = async || {
            self.process().block_until(done).await;
            Ok(())
        };
        self.call(call, wait).await
    }
}
