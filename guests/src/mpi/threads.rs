//! The start and the end of a rank's threads. The other end is `guests/c/threads.c`.

use std::os::fd::AsFd;

use rankle_mpi::Obstacle;

use super::rank::CRank;
use crate::job::{Activity, Ended};
use crate::process::{Helper, Request};

impl CRank {
    /// Gives the running thread the channel of one that it is about to start, and returns its descriptor.
    pub(super) fn make_thread_channel(&self) -> Result<i64, Ended> {
        self.guest.call_off_gathering();
        let made = self.guest.job.processes().make_thread_channel(self.guest.number());
        let (ours, theirs) =
            made.map_err(|cause| self.guest.obstruct(Obstacle::Host, cause.to_string()))?;
        self.unborn.borrow_mut().insert(self.guest.thread(), ours);
        Ok(self.ask_with_file(Helper::TakeFile, &[], Some(theirs.as_fd())))
    }

    /// The schedule decides which of the two threads goes on first.
    pub(super) async fn start_thread(&self, request: &Request) -> Result<(), Ended> {
        let channel = self.unborn.borrow_mut().swap_remove(&self.guest.thread());
        let (channel, this) =
            channel.zip(self.this.upgrade()).ok_or_else(|| self.guest.garbled())?;
        let life = async move {
            this.guest.await_turn().await;
            let served = async {
                this.serve(this.return_and_watch(this.guest.thread().into()).await?).await.map(Some)
            };
            this.conclude(Box::pin(served).await).unwrap_or_else(|error| this.mpi.abort(&error));
        };
        let number = self.mpi.process().spawn_thread(life).map(|thread| thread.number);
        self.guest.job.processes().admit_thread(self.guest.number(), number, channel);
        self.note_work("pthread_create", request).await;
        self.guest.await_turn().await;
        Ok(())
    }

    pub(super) async fn end_thread(&self, request: &Request) -> Ended {
        self.note_work("pthread_exit", request).await;
        self.guest.dismiss_thread().await
    }

    async fn note_work(&self, function: &'static str, request: &Request) {
        self.guest.note_call(function, Activity::Work, request.site).await;
        self.guest.look_for_cycle(function, request).await;
    }
}
