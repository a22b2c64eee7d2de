//! Post, start, complete and wait, through slots and a counter in the state block.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use rankle_machine::host::{Atomic, Block};
use rankle_observation::{Assertion, Group};
use rankle_sim_core::Probe;
use serde::{Deserialize, Serialize};

use super::peer::Peer;
use super::state::{NUM_COMPLETE_MSGS, POST_INDEX, POST_SLOTS, post_slot};
use crate::comm::{Comm, Tag};
use crate::error::Result;

pub(super) const POST_SLOT_TAKEN: Probe = Probe::new("a post found its slot taken");

/// What a post does when its slot, one of 32 at the origin, is taken.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FullPostSlot {
    /// It sends a message instead, so that it never blocks. No release does this.
    #[default]
    SendMessage,
    /// It retries until the origin has emptied the slot, as Open MPI does.
    Retry,
}

/// Finds a peer by its rank in the window.
pub(super) trait FindPeer: AsyncFn(u32) -> Result<Rc<Peer>> {}

impl<F: AsyncFn(u32) -> Result<Rc<Peer>>> FindPeer for F {}

pub(super) struct Pscw {
    comm: Comm,
    state: Block,
    full_slot: FullPostSlot,
    /// Targets whose posts have been taken from the slots, and not yet used by a start.
    posted: RefCell<BTreeSet<u32>>,
}

impl Pscw {
    pub(super) fn new(comm: &Comm, state: &Block, full_slot: FullPostSlot) -> Self {
        Self { comm: comm.clone(), state: state.clone(), full_slot, posted: RefCell::default() }
    }

    fn ranks(&self, group: &Group) -> impl Iterator<Item = u32> {
        group.members().filter_map(|member| self.comm.group().position(member))
    }

    pub(super) async fn post(
        &self,
        origins: &Group,
        assertions: &[Assertion],
        peer: impl FindPeer,
    ) -> Result {
        self.state.store(NUM_COMPLETE_MSGS.index, 0);
        if !assertions.contains(&Assertion::NoCheck) {
            for origin in self.ranks(origins) {
                self.post_to(origin, &*peer(origin).await?).await?;
            }
        }
        Ok(())
    }

    /// Writes this rank, plus one, into one of the origin's slots.
    async fn post_to(&self, rank: u32, origin: &Peer) -> Result {
        let slot = post_slot(
            (origin.atomic(POST_INDEX, Atomic::add(1)).await? % u64::from(POST_SLOTS)) as u32,
        );
        let claim = Atomic::compare_swap(0, u64::from(self.comm.rank()) + 1);
        while let occupant @ 1.. = origin.atomic(slot, claim).await? {
            POST_SLOT_TAKEN.reach(origin.origin.sim());
            if self.full_slot == FullPostSlot::SendMessage {
                return self.comm.send_internal(rank, Tag::Post, 0, &[]).await;
            }
            // The origin may be stuck in a post to this rank, in the same way.
            self.collect_posts();
            let is_free = |occupant| {
                self.collect_posts();
                occupant == 0
            };
            origin.spin(slot, occupant, is_free).await;
        }
        Ok(())
    }

    fn collect_posts(&self) {
        let mut posted = self.posted.borrow_mut();
        for slot in (0..POST_SLOTS).map(post_slot) {
            if let Some(rank) = self.state.load(slot.index).checked_sub(1) {
                posted.insert(rank as u32);
                self.comm.process().write(
                    &self.state.word(slot.index, slot.name).into(),
                    &[0; 8],
                    None,
                );
            }
        }
        posted.extend(std::iter::from_fn(|| self.comm.try_recv_internal(Tag::Post)));
    }

    /// Blocks until all of `targets` have posted.
    pub(super) async fn start(&self, targets: &Group, assertions: &[Assertion]) -> Result {
        let mut missing = self.ranks(targets).peekable();
        let all_posted = || {
            self.collect_posts();
            while missing.next_if(|target| self.posted.borrow_mut().remove(target)).is_some() {}
            missing.peek().is_none()
        };
        if !assertions.contains(&Assertion::NoCheck) {
            self.comm.process().progress_until(all_posted).await;
        }
        Ok(())
    }

    /// Tells each target that the epoch is over. The caller has waited for its transfers.
    pub(super) async fn complete(&self, targets: &Group, peer: impl FindPeer) -> Result {
        for target in self.ranks(targets) {
            peer(target).await?.atomic(NUM_COMPLETE_MSGS, Atomic::add(1)).await?;
        }
        Ok(())
    }

    fn is_complete(&self, origins: &Group) -> bool {
        let complete = self.state.load(NUM_COMPLETE_MSGS.index) == u64::from(origins.size());
        if complete {
            self.comm.process().note(None, || {
                format!("finds num_complete_msgs at {}, as awaited", origins.size())
            });
        }
        complete
    }

    /// Makes progress only while the counter is short. No last poll follows.
    pub(super) async fn wait(&self, origins: &Group) -> Result {
        self.comm.process().progress_until(|| self.is_complete(origins)).await;
        Ok(())
    }

    pub(super) async fn test(&self, origins: &Group) -> Result<bool> {
        let complete = self.is_complete(origins);
        if !complete {
            self.comm.process().progress().await;
        }
        Ok(complete)
    }
}
