//! The schedules of collectives whose ranks send straight to peers of their own: those of
//! neighbourhoods and of intercommunicators. A peer is given by its seat.

use rankle_observation::Buffer;

use super::schedule::{Schedule, Step};
use super::{Op, Tag};
use crate::error::Result;

impl Schedule {
    /// Two ranks' messages to each other match in order.
    pub(crate) fn routed<'a>(
        sends: impl IntoIterator<Item = (u32, &'a Buffer)>,
        receives: impl IntoIterator<Item = (u32, &'a Buffer)>,
    ) -> Self {
        let mut schedule = Self::new(Tag::Movement);
        sends.into_iter().for_each(|(to, buffer)| schedule.send_buffer(buffer, to));
        receives.into_iter().for_each(|(from, buffer)| schedule.recv_buffer(buffer, from));
        schedule
    }

    /// Sends `send` to each of `peers`, and reduces what they send. `recv` has the part of that result
    /// which the rank keeps, and how many bytes come before and after it.
    pub(crate) fn reduce_from(
        peers: &[u32],
        send: Option<&Buffer>,
        recv: Option<(&Buffer, [u64; 2])>,
        op: Op,
    ) -> Result<Self> {
        let Some(data) = send.or(recv.map(|it| it.0)) else { return Ok(Self::new(Tag::Movement)) };
        let mut schedule = Self::reducing(Tag::Movement, op, data)?;
        if let Some(send) = send {
            let own = schedule.reserve([send.layout.len()]);
            schedule.pack(send, own);
            schedule.steps.extend(peers.iter().map(|&to| Step::Send(to, own)));
        }
        if let (Some((recv, [before, after])), Some((&last, others))) = (recv, peers.split_last()) {
            let total = schedule.reserve([before, recv.layout.len(), after]);
            let next = schedule.reserve([schedule.len(total)]);
            schedule.steps.push(Step::Recv(last, total));
            for &from in others.iter().rev() {
                schedule.steps.push(Step::Recv(from, next));
                schedule.fold(next, total);
            }
            schedule.unpack(total.nth(1), recv);
        }
        Ok(schedule)
    }

    /// Of one that is [routed](Self::routed): the peer of each read, and of each write.
    pub(crate) fn peers(&self) -> [Vec<u32>; 2] {
        let mut peers = [Vec::new(), Vec::new()];
        for step in &self.steps {
            match *step {
                Step::Send(to, _) => peers[0].push(to),
                Step::Recv(from, _) => peers[1].push(from),
                _ => {}
            }
        }
        peers
    }
}
