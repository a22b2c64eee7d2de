//! Collectives among daemons. Only sizes travel: what a node knows afterwards is one flag.

use std::cell::Cell;
use std::rc::Rc;

use rankle_sim_core::TaskId;

use super::FenceAlgorithm;
use super::daemon::{DaemonTraffic, Daemons};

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
pub(super) struct Exchange {
    daemons: Rc<Daemons>,
    inboxes: Vec<Inbox>,
    /// Where its messages count, if they are part of the modex.
    tally: Option<Rc<DaemonTraffic>>,
}

impl Exchange {
    pub(super) fn new(daemons: &Rc<Daemons>, tally: Option<Rc<DaemonTraffic>>) -> Rc<Self> {
        // A daemon on its own receives nothing.
        let inboxes = if daemons.tree.size > 1 { daemons.tree.size } else { 0 };
        Rc::new(Self {
            daemons: daemons.clone(),
            inboxes: (0..inboxes).map(|_| Inbox::default()).collect(),
            tally,
        })
    }

    fn post(self: &Rc<Self>, from: u32, to: u32, message: Message, bytes: u64) {
        self.tally.iter().for_each(|tally| tally.count(bytes));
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
        let Some(inbox) = self.inboxes.get(daemon as usize) else { return 0 };
        while !enough(inbox) {
            inbox.waiter.set(self.daemons.sim.current());
            self.daemons.sim.park().await;
        }
        inbox.bytes.get()
    }

    /// The part of `daemon` in an allgather. `before(d)` is the bytes of all daemons below `d`.
    pub(super) async fn allgather(
        self: &Rc<Self>,
        daemon: u32,
        algorithm: FenceAlgorithm,
        before: impl Fn(u32) -> u64,
    ) {
        let size = self.daemons.tree.size;
        // The bytes of `count` daemons from `first`, round the ring.
        let span = |first: u32, count: u32| {
            before((first + count).min(size)) - before(first)
                + before((first + count).saturating_sub(size))
        };
        match algorithm {
            FenceAlgorithm::Tree => self.up_and_down(daemon, span(daemon, 1), before(size)).await,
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
    pub(super) async fn up_and_down(self: &Rc<Self>, daemon: u32, own: u64, result: u64) {
        let tree = self.daemons.tree;
        let children = tree.children(daemon).count() as u32;
        let subtree = self.receive(daemon, |inbox| inbox.messages.get() == children).await;
        if let Some(parent) = tree.parent(daemon) {
            self.post(daemon, parent, Message::Counted, own.saturating_add(subtree));
            self.receive(daemon, |inbox| inbox.steps.get() != 0).await;
        }
        tree.children(daemon).for_each(|child| self.post(daemon, child, Message::Step(0), result));
    }
}
