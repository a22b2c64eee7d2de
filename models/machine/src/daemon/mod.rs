//! The daemons that launch a job: each a queue in front of one CPU, and the messages between them.

mod exchange;
mod launch;
mod settings;
mod tree;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_sim_core::{
    Actor, Agent, Map, Probe, RecordKind, Rng, Sim, Site, TaskId, Time, metrics,
};

pub(crate) use exchange::Exchange;
pub use settings::{DaemonSettings, FenceAlgorithm, Launcher, Refusal, Routing};

use crate::fabric::{Fabric, Node};
use tree::Tree;

pub(crate) const CONNECTIONS_CROSSED: Probe =
    Probe::new("two daemons connected to each other at once");

static WIRE: Site = Site::new("daemon-wire", "has a message to another daemon delayed");

static BUSY: Site = Site::new("daemon-busy", "is held back, before it serves a request,");

const HEADER: u64 = 64;

/// A generator is six times the size of a daemon, so beyond this many daemons they share.
const GENERATORS_MAX: u32 = 16_384;

struct Daemon {
    agent: Agent,
    busy_until: Cell<Time>,
    queued: Cell<u64>,
    /// How far it has got in its stream of noise.
    draws: Cell<u64>,
}

/// One daemon's end of a direct connection.
enum Socket {
    /// With the messages that wait for it.
    Connecting(Vec<TaskId>),
    Open,
}

metrics! {
    /// What the daemons, and the PMIx servers inside them, have counted.
    pub(crate) struct DaemonMetrics {
        /// Messages between nodes that carry or ask for ranks' keys. A relayed one counts once.
        modex_messages,
        /// Their bytes, headers included.
        modex_bytes,
        /// Round trips for one rank's keys.
        direct_fetches,
        /// Every message between daemons, at every hop.
        daemon_messages,
        /// Their bytes, headers included.
        daemon_bytes,
        /// The most work that waited at one daemon at once.
        deepest_server_queue,
    }
}

pub(crate) struct Daemons {
    pub(crate) sim: Sim,
    settings: DaemonSettings,
    tree: Tree,
    network: Rc<Fabric>,
    all: Vec<Daemon>,
    /// Each with the daemon whose stream it is at.
    generators: RefCell<Vec<(u32, Rng)>>,
    sockets: RefCell<Map<(u32, u32), Socket>>,
    pub(crate) metrics: DaemonMetrics,
}

impl Launcher {
    /// How many daemons come before that of the first node with ranks.
    fn extra_nodes(self) -> u32 {
        (self == Self::OnOwnNode).into()
    }
}

impl Daemons {
    pub(crate) fn new(
        sim: &Sim,
        settings: DaemonSettings,
        nodes: u32,
        network: Rc<Fabric>,
    ) -> Self {
        let size = settings.count(nodes);
        let daemon = |index| Daemon {
            agent: Agent::new(Actor { role: "daemon", index }),
            busy_until: Cell::default(),
            queued: Cell::new(0),
            draws: Cell::new(0),
        };
        let generator = |daemon| (daemon, sim.noise("daemon", daemon));
        Self {
            sim: sim.clone(),
            settings,
            tree: Tree { size, radix: settings.radix },
            network,
            all: (0..size).map(daemon).collect(),
            generators: RefCell::new((0..size.min(GENERATORS_MAX)).map(generator).collect()),
            sockets: RefCell::default(),
            metrics: DaemonMetrics::default(),
        }
    }

    pub(crate) fn count(&self) -> u32 {
        self.tree.size
    }

    /// Counts a message that carries or asks for `payload` bytes of ranks' keys.
    pub(crate) fn count_modex_message(&self, payload: u64) {
        self.metrics.modex_messages.add(1);
        self.metrics.modex_bytes.add(HEADER.saturating_add(payload));
    }

    /// The daemon of `node`.
    pub(crate) fn on(&self, node: Node) -> u32 {
        node.0 + self.settings.launcher.extra_nodes()
    }

    /// The node whose ranks `daemon` serves, if it has any.
    pub(crate) fn serves(&self, daemon: u32) -> Option<Node> {
        daemon.checked_sub(self.settings.launcher.extra_nodes()).map(Node)
    }

    fn draw(&self, daemon: u32, limit: Time) -> Time {
        let (draws, mut generators) =
            (&self.all[daemon as usize].draws, self.generators.borrow_mut());
        let (user, generator) = &mut generators[(daemon % GENERATORS_MAX) as usize];
        if *user != daemon {
            (*user, *generator) = (daemon, self.sim.noise("daemon", daemon).after(draws.get()));
        }
        draws.update(|draws| draws + 1);
        generator.time_below(limit)
    }

    /// `cost`, give or take the noise.
    fn roughly(&self, daemon: u32, cost: Time) -> Time {
        let spread = Time::from_ps(cost.as_ps() / 100) * self.settings.noise_percent.into();
        cost - spread + self.draw(daemon, spread * 2)
    }

    /// Queues one piece of work at `daemon`, and returns when it has been done.
    pub(crate) async fn serve(&self, daemon: u32) {
        let Daemon { agent, busy_until, queued, .. } = &self.all[daemon as usize];
        busy_until.set(
            busy_until.get().max(self.sim.now())
                + self.sim.delay(agent, &BUSY, self.network.settings.latency)
                + self.roughly(daemon, self.settings.service),
        );
        queued.update(|queued| queued + 1);
        self.metrics.deepest_server_queue.raise_to(queued.get());
        self.sim.sleep_until(busy_until.get()).await;
        queued.update(|queued| queued - 1);
    }

    pub(crate) fn note(&self, daemon: u32, text: impl FnOnce() -> String) {
        self.sim.record(self.all[daemon as usize].agent.actor(), RecordKind::Event, None, text);
    }

    /// The same for something that later events rest on.
    pub(crate) fn premise(&self, daemon: u32, text: impl FnOnce() -> String) {
        self.sim.record(self.all[daemon as usize].agent.actor(), RecordKind::Premise, None, text);
    }

    /// Returns when `to` has received the message, which is never if it is dropped.
    pub(crate) async fn send(self: &Rc<Self>, mut from: u32, to: u32, bytes: u64) {
        while from != to {
            let next = match self.settings.routing {
                Routing::Tree => self.tree.next_hop(from, to),
                Routing::Direct => to,
            };
            if self.settings.routing == Routing::Direct
                && !self.tree.are_linked(from, to)
                && self.queue_for_socket(from, to)
            {
                self.sim.park().await;
            }
            self.hop(from, next, bytes).await;
            from = next;
        }
    }

    async fn hop(&self, from: u32, to: u32, bytes: u64) {
        self.metrics.daemon_messages.add(1);
        self.metrics.daemon_bytes.add(HEADER.saturating_add(bytes));
        self.serve(from).await;
        self.sim
            .sleep(self.sim.delay(
                &self.all[from as usize].agent,
                &WIRE,
                self.network.settings.latency,
            ))
            .await;
        // A launcher of its own is on the node after the last.
        let node = |daemon| self.serves(daemon).unwrap_or(Node(self.tree.size - 1));
        self.network.carry(node(from), node(to), HEADER.saturating_add(bytes)).await;
        self.serve(to).await;
    }

    /// Whether the running task must wait for a connection. The first to do so starts it.
    fn queue_for_socket(self: &Rc<Self>, from: u32, to: u32) -> bool {
        let mut sockets = self.sockets.borrow_mut();
        let socket = sockets.entry((from, to)).or_insert_with(|| {
            self.sim.spawn(self.clone().connect(from, to));
            Socket::Connecting(Vec::new())
        });
        let Socket::Connecting(queue) = socket else { return false };
        queue.extend(self.sim.current());
        true
    }

    async fn connect(self: Rc<Self>, from: u32, to: u32) {
        self.note(from, || format!("connects to daemon {to}"));
        self.hop(from, to, 0).await;
        let refused = to > from && self.sockets.borrow().contains_key(&(to, from));
        if refused {
            CONNECTIONS_CROSSED.reach(&self.sim);
            self.premise(to, || {
                format!("refuses daemon {from}'s connection, which has crossed its own")
            });
        } else {
            self.open(to, from);
        }
        self.hop(to, from, 0).await;
        if !refused {
            self.open(from, to);
        } else if self.settings.refusal == Refusal::Close
            && let Some(Socket::Connecting(queue)) = self.sockets.borrow_mut().get_mut(&(from, to))
        {
            // The message at the head is already being sent, and is not in the queue proper.
            self.premise(from, || {
                format!(
                    "takes the closed socket for a failure, and drops {} of its queued messages",
                    queue.len() - 1
                )
            });
            queue.truncate(1);
        }
    }

    fn open(&self, daemon: u32, peer: u32) {
        if let Some(Socket::Connecting(queue)) =
            self.sockets.borrow_mut().insert((daemon, peer), Socket::Open)
        {
            queue.into_iter().for_each(|message| self.sim.wake(message));
        }
    }
}
