//! Collectives among daemons. Only sizes travel, since the data is stored once for the job.

use std::cell::Cell;
use std::rc::Rc;

use rankle_sim_core::TaskId;

use super::{Daemons, FenceAlgorithm};

/// What one daemon has received in one collective.
#[derive(Default)]
struct Inbox {
    messages: Cell<u32>,
    /// A bit for each numbered step.
    steps: Cell<u64>,
    bytes: Cell<u64>,
    waiter: Cell<Option<TaskId>>,
}

#[derive(Clone, Copy)]
enum Message {
    /// One of several that are only counted.
    Counted,
    Step(u32),
}

/// One collective, in which every daemon takes part.
pub(crate) struct Exchange {
    daemons: Rc<Daemons>,
    inboxes: Vec<Inbox>,
    /// What the daemons have contributed, if it is an allgather of ranks' keys.
    contributions: Option<PrefixSums>,
}

/// A Fenwick tree, so that the bytes of any run of daemons are quick to add up.
struct PrefixSums(Vec<Cell<u64>>);

impl PrefixSums {
    fn add(&self, daemon: u32, bytes: u64) {
        let mut index = daemon as usize;
        while let Some(sum) = self.0.get(index) {
            sum.update(|sum| sum + bytes);
            index |= index + 1;
        }
    }

    /// The bytes of all daemons below `daemon`.
    fn before(&self, daemon: u32) -> u64 {
        let (mut end, mut total) = (daemon as usize, 0);
        while end > 0 {
            total += self.0[end - 1].get();
            end &= end - 1;
        }
        total
    }
}

impl Exchange {
    /// An allgather if it `collects`, and otherwise a barrier.
    pub(crate) fn new(daemons: &Rc<Daemons>, collects: bool) -> Rc<Self> {
        // A daemon on its own receives nothing.
        let inboxes = if daemons.tree.size > 1 { daemons.tree.size } else { 0 };
        Rc::new(Self {
            daemons: daemons.clone(),
            inboxes: (0..inboxes).map(|_| Inbox::default()).collect(),
            contributions: collects
                .then(|| PrefixSums(vec![Cell::new(0); daemons.tree.size as usize])),
        })
    }

    pub(crate) fn collects(&self) -> bool {
        self.contributions.is_some()
    }

    fn post(self: &Rc<Self>, from: u32, to: u32, message: Message, bytes: u64) {
        if self.collects() {
            self.daemons.count_modex_message(bytes);
        }
        let this = self.clone();
        self.daemons.sim.spawn(async move {
            this.daemons.send(from, to, bytes).await;
            let inbox = &this.inboxes[to as usize];
            match message {
                Message::Counted => inbox.messages.update(|messages| messages + 1),
                Message::Step(step) => inbox.steps.update(|steps| steps | 1 << step),
            }
            inbox.bytes.update(|total| total.saturating_add(bytes));
            inbox.waiter.take().into_iter().for_each(|waiter| this.daemons.sim.wake(waiter));
        });
    }

    async fn receive(&self, daemon: u32, enough: impl Fn(&Inbox) -> bool) -> u64 {
        if self.inboxes.is_empty() {
            return 0;
        }
        let inbox = &self.inboxes[daemon as usize];
        while !enough(inbox) {
            inbox.waiter.set(self.daemons.sim.current());
            self.daemons.sim.park().await;
        }
        inbox.bytes.get()
    }

    /// The part of `daemon`, which has `own` bytes to give if the exchange collects.
    pub(crate) async fn join(self: &Rc<Self>, daemon: u32, algorithm: FenceAlgorithm, own: u64) {
        let Some(contributions) = &self.contributions else {
            return self.up_and_down(daemon, 0, || 0).await;
        };
        contributions.add(daemon, own);
        let (size, before) = (self.daemons.tree.size, |daemon| contributions.before(daemon));
        // The bytes of `count` daemons from `first`, round the ring. A daemon passes on only what
        // it has received, so all of them have contributed by then.
        let span = |first: u32, count: u32| {
            before((first + count).min(size)) - before(first)
                + before((first + count).saturating_sub(size))
        };
        match algorithm {
            FenceAlgorithm::Tree => self.up_and_down(daemon, own, || before(size)).await,
            FenceAlgorithm::Ring => {
                for step in 0..size - 1 {
                    self.post(
                        daemon,
                        (daemon + 1) % size,
                        Message::Counted,
                        span((daemon + size - step) % size, 1),
                    );
                    self.receive(daemon, |inbox| inbox.messages.get() > step).await;
                }
            }
            FenceAlgorithm::Bruck => {
                for (step, distance) in
                    (0..).map(|step| (step, 1 << step)).take_while(|&(_, distance)| distance < size)
                {
                    let bytes = span(daemon, distance.min(size - distance));
                    self.post(
                        daemon,
                        (daemon + size - distance) % size,
                        Message::Step(step),
                        bytes,
                    );
                    self.receive(daemon, |inbox| inbox.steps.get() & 1 << step != 0).await;
                }
            }
        }
    }

    /// Sends `own` bytes up the tree with those of the subtree, and passes `result` bytes down.
    pub(super) async fn up_and_down(
        self: &Rc<Self>,
        daemon: u32,
        own: u64,
        result: impl Fn() -> u64,
    ) {
        let tree = self.daemons.tree;
        let children = tree.children(daemon).count() as u32;
        let subtree = self.receive(daemon, |inbox| inbox.messages.get() == children).await;
        if let Some(parent) = tree.parent(daemon) {
            self.post(daemon, parent, Message::Counted, own.saturating_add(subtree));
            self.receive(daemon, |inbox| inbox.steps.get() != 0).await;
        }
        let result = result();
        tree.children(daemon).for_each(|child| self.post(daemon, child, Message::Step(0), result));
    }
}
