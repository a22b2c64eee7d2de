//! Barrier, allreduce and allgather, all by recursive doubling.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankle_machine::transport::Counter;
use rankle_observation::{Address, Buffer, Element, Layout, ReduceOp};
use serde::{Deserialize, Serialize};

use super::{Comm, Pattern, Tag};
use crate::error::{Error, ErrorClass, Result, require};

/// The collective component.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CollectiveSettings {
    /// What its type table maps `MPI_LONG` to, in the program's reductions and the runtime's own.
    pub long: Signedness,
}

/// How the bits of an integer are read.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Signedness {
    /// In two's complement.
    #[default]
    Signed,
    /// As never negative, as Open MPI's table for hcoll had it from 4.1.2.
    Unsigned,
}

/// One rank's part in a recursive doubling.
#[derive(Debug, Clone, Copy)]
enum Round {
    /// Sends to a peer all that it has, which comes from this many ranks.
    Give(u32, u32),
    /// Combines what a peer sends with what it has.
    Combine(u32),
    /// Takes the finished result from a peer.
    Adopt(u32),
}

/// The rounds of `rank`. Where `size` is no power of two, the first even ranks hand their part to
/// their odd neighbour and sit out.
fn rounds(rank: u32, size: u32) -> impl Iterator<Item = Round> {
    let steps = size.ilog2();
    let extra = size - (1 << steps);
    let (paired, odd) = (rank < 2 * extra, rank % 2 == 1);
    let (sits_out, stands_in) = (paired && !odd, paired && odd);
    let seat = if paired { rank / 2 } else { rank - extra };
    let exchange = move |step: u32| {
        let other = seat ^ (1 << step);
        let peer = if other < extra { 2 * other + 1 } else { other + extra };
        [Round::Give(peer, (size >> (steps - step)).max(1)), Round::Combine(peer)]
    };
    (sits_out.then(|| [Round::Give(rank + 1, 1), Round::Adopt(rank + 1)]).into_iter().flatten())
        .chain(stands_in.then(|| Round::Combine(rank - 1)))
        .chain((0..if sits_out { 0 } else { steps }).flat_map(exchange))
        .chain(stands_in.then(|| Round::Give(rank - 1, size)))
}

/// The contributions to one allgather. They are stored once, not once per rank.
struct Gathering<T> {
    slots: RefCell<Vec<Option<T>>>,
    whole: OnceCell<Option<Rc<[T]>>>,
}

impl Comm {
    /// Returns once every rank has entered.
    pub async fn barrier(&self) -> Result {
        self.synchronise(Tag::Barrier, 0).await
    }

    /// Starts a barrier that goes on inside the progress engine. The counter drains at its end.
    pub(crate) async fn start_barrier(&self) -> Result<Counter> {
        let tag = Tag::Ibarrier(self.next_share());
        let mut steps = Vec::new();
        for round in rounds(self.rank(), self.size()) {
            steps.push(match round {
                Round::Give(peer, _) => (peer, Some(self.connect(peer, |_| true).await?)),
                Round::Combine(peer) | Round::Adopt(peer) => (peer, None),
            });
        }
        let (comm, done) = (self.clone(), Counter::default());
        done.defer(self.process(), async move {
            for (peer, endpoint) in steps {
                if let Some(endpoint) = endpoint {
                    comm.signal(&endpoint, tag);
                    continue;
                }
                let nothing = Buffer::new(Address(0), Layout::contiguous(Element::Byte, 0));
                let receive =
                    comm.post_receive(nothing, Pattern { from: Some(peer), tag: Some(tag) });
                receive.done.drained(comm.process().sim()).await;
            }
        });
        Ok(done)
    }

    /// Sends the messages of an allgather of `bytes` per rank, with nothing in them.
    async fn synchronise(&self, tag: Tag, bytes: u64) -> Result {
        for round in rounds(self.rank(), self.size()) {
            match round {
                Round::Give(peer, ranks) => {
                    self.send_internal(peer, tag, bytes * u64::from(ranks), &[]).await?
                }
                Round::Combine(peer) | Round::Adopt(peer) => {
                    drop(self.recv_internal(peer, tag).await)
                }
            }
        }
        Ok(())
    }

    /// Gives every rank each rank's `value`, which costs `bytes` on the wire.
    pub async fn allgather<T: 'static>(&self, value: T, bytes: u64) -> Result<Rc<[T]>> {
        let gathering = self.share(|| Gathering {
            slots: RefCell::new((0..self.size()).map(|_| None).collect()),
            whole: OnceCell::new(),
        });
        if let Some(slot) = gathering.slots.borrow_mut().get_mut(self.rank() as usize) {
            *slot = Some(value);
        }
        self.synchronise(Tag::Allgather, bytes).await?;
        let whole = gathering.whole.get_or_init(|| gathering.slots.take().into_iter().collect());
        let unmatched =
            || Error::program(ErrorClass::Arg, "the ranks are in different collectives");
        whole.clone().ok_or_else(unmatched)
    }

    /// Replaces `data` with its reduction over all ranks.
    pub async fn allreduce(&self, data: &mut [u8], element: Element, op: ReduceOp) -> Result {
        let len = data.len() as u64;
        let element = match (element, self.messaging().collectives.long) {
            (Element::Long, Signedness::Unsigned) => {
                self.process().premise(|| "reduces MPI_LONG as unsigned in an allreduce, so a negative value looks huge".into());
                Element::UnsignedLong
            }
            _ => element,
        };
        for round in rounds(self.rank(), self.size()) {
            let (peer, op) = match round {
                Round::Give(peer, _) => {
                    self.send_internal(peer, Tag::Allreduce, len, data).await?;
                    continue;
                }
                Round::Combine(peer) => (peer, op),
                Round::Adopt(peer) => (peer, ReduceOp::Replace),
            };
            let theirs = self.recv_internal(peer, Tag::Allreduce).await;
            require(theirs.len() == data.len(), ErrorClass::Truncate, || {
                format!("it reduces {len} bytes, but rank {peer} reduces {}", theirs.len())
            })?;
            self.process().charge_copy(len);
            op.apply(element, data, &theirs);
        }
        Ok(())
    }
}
