//! The collectives that only move data. A rank leaves as soon as its own part is done.

use rankle_machine::host::Payload;

use super::{Comm, Tag};
use crate::error::Result;

impl Comm {
    async fn give(&self, to: u32, data: &[u8]) -> Result {
        self.send_internal(to, Tag::Movement, data.len() as u64, data).await
    }

    /// The root's `data`, down a binomial tree.
    pub async fn broadcast(&self, mut data: Payload, root: u32) -> Result<Payload> {
        let size = self.size();
        let (seat, rank_of) = ((self.rank() + size - root) % size, |seat| (seat + root) % size);
        let levels = seat.trailing_zeros().min(size.next_power_of_two().ilog2());
        if seat > 0 {
            data = self.recv_internal(rank_of(seat - (1 << levels)), Tag::Movement).await;
        }
        for child in (0..levels).rev().map(|level| seat + (1 << level)).filter(|&it| it < size) {
            self.give(rank_of(child), &data).await?;
        }
        Ok(data)
    }

    /// Every rank's `data` at the root, and nothing elsewhere.
    pub async fn gather(&self, data: Payload, root: u32) -> Result<Vec<Payload>> {
        if self.rank() != root {
            return self.give(root, &data).await.map(|()| Vec::new());
        }
        Ok(self.collect(data).await)
    }

    /// This rank's share of the root's `parts`.
    pub async fn scatter(&self, parts: Vec<Payload>, root: u32) -> Result<Payload> {
        if self.rank() != root {
            return Ok(self.recv_internal(root, Tag::Movement).await);
        }
        self.distribute(parts).await
    }

    /// What each rank has among its `parts` for this one.
    pub async fn alltoall(&self, parts: Vec<Payload>) -> Result<Vec<Payload>> {
        let own = self.distribute(parts).await?;
        Ok(self.collect(own).await)
    }

    /// What the rank before passes on, if there is one. The next rank gets `extend` of it.
    pub async fn relay(
        &self,
        extend: impl FnOnce(Option<&[u8]>) -> Payload,
    ) -> Result<Option<Payload>> {
        let mut earlier = None;
        if let Some(from) = self.rank().checked_sub(1) {
            earlier = Some(self.recv_internal(from, Tag::Movement).await);
        }
        if self.rank() + 1 < self.size() {
            self.give(self.rank() + 1, &extend(earlier.as_deref())).await?;
        }
        Ok(earlier)
    }

    /// Sends the others their parts, and returns this rank's.
    async fn distribute(&self, mut parts: Vec<Payload>) -> Result<Payload> {
        for (part, to) in parts.iter().zip(0..).filter(|&(_, to)| to != self.rank()) {
            self.give(to, part).await?;
        }
        Ok(parts.get_mut(self.rank() as usize).map(std::mem::take).unwrap_or_default())
    }

    async fn collect(&self, mut own: Payload) -> Vec<Payload> {
        let mut parts = Vec::new();
        for from in 0..self.size() {
            let is_own = from == self.rank();
            parts.push(if is_own {
                std::mem::take(&mut own)
            } else {
                self.recv_internal(from, Tag::Movement).await
            });
        }
        parts
    }
}
