//! Post, start, complete and wait, through slots and a counter in the state block.

use std::cell::RefCell;
use std::collections::BTreeSet;

use super::peer::Peer;
use super::state::{NUM_COMPLETE_MSGS, POST_INDEX, POST_SLOTS, post_slot};
use crate::comm::Comm;
use crate::error::Result;
use crate::host::{Atomic, Block};
use crate::observation::{Group, Rank};

pub(super) struct Pscw {
    comm: Comm,
    state: Block,
    /// Targets whose posts have been taken from the slots, and not yet used by a start.
    posted: RefCell<BTreeSet<Rank>>,
}

impl Pscw {
    pub(super) fn new(comm: &Comm, state: &Block) -> Self {
        Self { comm: comm.clone(), state: state.clone(), posted: RefCell::default() }
    }

    /// Opens an exposure epoch.
    pub(super) fn expose(&self) {
        self.state.store(NUM_COMPLETE_MSGS.index, 0);
    }

    /// Tells `origin` that this rank has posted, by writing its rank into one of `origin`'s slots.
    pub(super) async fn post_to(&self, origin: &Peer) -> Result {
        let slot = origin.atomic(POST_INDEX, Atomic::add(1)).await? % u64::from(POST_SLOTS);
        let claim = Atomic::compare_swap(0, u64::from(self.comm.process().rank().0) + 1);
        while origin.atomic(post_slot(slot as u32), claim).await? != 0 {
            // The origin may be stuck in a post to this rank, in the same way.
            self.collect_posts();
            self.comm.process().progress().await;
        }
        Ok(())
    }

    fn collect_posts(&self) {
        for slot in (0..POST_SLOTS).map(post_slot) {
            if let Some(rank) = self.state.load(slot.index).checked_sub(1) {
                self.posted.borrow_mut().insert(Rank(rank as u32));
                self.state.store(slot.index, 0);
            }
        }
    }

    /// Blocks until all of `targets` have posted.
    pub(super) async fn await_posts(&self, targets: &Group) {
        let mut missing = targets.members().peekable();
        let all_posted = || {
            self.collect_posts();
            while missing.next_if(|target| self.posted.borrow_mut().remove(target)).is_some() {}
            missing.peek().is_none()
        };
        self.comm.process().progress_until(all_posted).await;
    }

    /// Tells `target` that this rank's access epoch is over.
    pub(super) async fn complete_to(&self, target: &Peer) -> Result {
        target.atomic(NUM_COMPLETE_MSGS, Atomic::add(1)).await.map(drop)
    }

    fn is_complete(&self, origins: &Group) -> bool {
        self.state.load(NUM_COMPLETE_MSGS.index) == u64::from(origins.size())
    }

    /// Makes progress only while the counter is short. No last poll follows.
    pub(super) async fn wait(&self, origins: &Group) {
        let process = self.comm.process();
        process.progress_until(|| self.is_complete(origins)).await;
        process.note(None, || format!("finds num_complete_msgs at {}, as awaited", origins.size()));
    }
}
