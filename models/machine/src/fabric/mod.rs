//! The network between nodes: LogGP costs, with contention at NICs and on links.

mod topology;

use std::cell::{Cell, RefCell};

use rankle_sim_core::{Bandwidth, Rng, Sim, Time, metrics};
use serde::{Deserialize, Serialize};

use topology::Switches;
pub use topology::Topology;

/// The LogGP parameters of the network. The defaults are round figures for 100 Gb/s InfiniBand.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FabricSettings {
    /// L: from one NIC to another on the same switch, for a packet of no length.
    pub latency: Time,
    /// o: CPU time to hand a NIC a request, or to take a message from it.
    pub overhead: Time,
    /// g: the least time between two packets from one NIC.
    pub gap: Time,
    /// 1/G: the rate at which a NIC sends, and at which it receives.
    pub bandwidth: Bandwidth,
    /// Each packet takes up to this much longer, drawn uniformly from the seed.
    pub jitter: Time,
    /// How the nodes are joined.
    pub topology: Topology,
    /// The latency of each link between two switches.
    pub hop_latency: Time,
}

impl Default for FabricSettings {
    fn default() -> Self {
        Self {
            latency: Time::from_ns(700),
            overhead: Time::from_ns(100),
            gap: Time::from_ns(100),
            bandwidth: Bandwidth::from_gbps(100),
            jitter: Time::ZERO,
            topology: Topology::Crossbar,
            hop_latency: Time::from_ns(100),
        }
    }
}

impl FabricSettings {
    /// TCP on gigabit Ethernet, as measured between Slurm's daemons: 46 µs, and 110 MB/s.
    pub fn management() -> Self {
        Self { latency: Time::from_us(40), bandwidth: Bandwidth::from_mbps(880), ..Self::default() }
    }
}

/// A machine of the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(pub u32);

impl Node {
    /// Its number, for indexing.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// When each direction of a node's one NIC is next free.
#[derive(Clone, Default)]
struct Port {
    sending: Cell<Time>,
    receiving: Cell<Time>,
}

/// A packet on its way from one node to another.
pub(crate) struct Transit {
    from: Node,
    to: Node,
    bytes: u64,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Unsent,
    /// Its head is at this switch, and the tail follows it.
    AtSwitch(u32),
    AtNic,
    Received,
}

impl Transit {
    pub(crate) fn new(from: Node, to: Node, bytes: u64) -> Self {
        Self { from, to, bytes, stage: Stage::Unsent }
    }
}

metrics! {
    /// What a fabric has carried.
    pub(crate) struct FabricMetrics {
        /// Packets between nodes.
        fabric_packets,
        /// Their bytes, headers included.
        fabric_bytes,
    }
}

pub(crate) struct Fabric {
    pub(crate) settings: FabricSettings,
    sim: Sim,
    ports: Vec<Port>,
    switches: Option<Switches>,
    noise: Option<RefCell<Rng>>,
    pub(crate) metrics: FabricMetrics,
}

impl Fabric {
    /// `name` names the stream of its jitter.
    pub(crate) fn new(sim: &Sim, name: &str, settings: &FabricSettings, nodes: u32) -> Self {
        Self {
            settings: settings.clone(),
            switches: Switches::new(&settings.topology, nodes),
            sim: sim.clone(),
            ports: vec![Port::default(); nodes as usize],
            noise: (settings.jitter > Time::ZERO).then(|| sim.noise(name, 0).into()),
            metrics: FabricMetrics::default(),
        }
    }

    /// Sends a packet, and returns when its last byte has arrived.
    pub(crate) async fn carry(&self, from: Node, to: Node, bytes: u64) {
        let mut transit = Transit::new(from, to, bytes);
        while let Some(next) = self.advance(&mut transit) {
            self.sim.sleep_until(next).await;
        }
    }

    /// Books what a packet has now come to, and returns when it comes to the next, unless it has arrived.
    /// Nothing is booked ahead, so that a sender with a backlog does not hold up packets that come first.
    pub(crate) fn advance(&self, transit: &mut Transit) -> Option<Time> {
        let (&mut Transit { from, to, bytes, stage }, now) = (&mut *transit, self.sim.now());
        let serialisation = self.settings.bandwidth.time(bytes);
        let (head, switch) = match stage {
            Stage::Unsent => {
                if from != to {
                    self.metrics.fabric_packets.add(1);
                    self.metrics.fabric_bytes.add(bytes);
                }
                let sending = &self.ports[from.index()].sending;
                let departure = now.max(sending.get());
                sending.set(departure + serialisation.max(self.settings.gap));
                (departure, self.switches.as_ref().map(|switches| switches.switch_of(from)))
            }
            Stage::AtSwitch(at) => {
                let hop = self.switches.as_ref().and_then(|switches| switches.hop(at, to));
                let (link, next) = hop.expect("a packet stops only where it has a link to take");
                let head = now.max(link.get());
                link.set(head + serialisation);
                (head + self.settings.hop_latency, Some(next))
            }
            Stage::AtNic => {
                let receiving = &self.ports[to.index()].receiving;
                receiving.set(now.max(receiving.get() + serialisation));
                transit.stage = Stage::Received;
                return Some(receiving.get());
            }
            Stage::Received => return None,
        };
        let last = self.switches.as_ref().map(|switches| switches.switch_of(to));
        let next;
        (transit.stage, next) = match switch.filter(|_| switch != last) {
            Some(at) => (Stage::AtSwitch(at), head),
            None => (Stage::AtNic, head + self.latency() + serialisation),
        };
        Some(next)
    }

    /// How long a hardware acknowledgement takes. It waits for nothing.
    pub(crate) fn flight(&self, from: Node, to: Node) -> Time {
        let hops = self.switches.as_ref().map_or(0, |switches| switches.route(from, to).count());
        self.latency() + self.settings.hop_latency * hops as u64
    }

    fn latency(&self) -> Time {
        let jitter =
            self.noise.as_ref().map(|rng| rng.borrow_mut().time_below(self.settings.jitter));
        self.settings.latency + jitter.unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use std::rc::Rc;

    use rankle_sim_core::Config;

    use super::*;

    /// When the last of `packets`, each (from, to, bytes) and all sent at once, has arrived.
    fn finish_ns(packets: &[(u32, u32, u64)]) -> u64 {
        finish_on(Topology::Crossbar, packets)
    }

    fn finish_on(topology: Topology, packets: &[(u32, u32, u64)]) -> u64 {
        let sim = Sim::new(Config::default());
        let fabric = Rc::new(Fabric::new(
            &sim,
            "test",
            &FabricSettings { topology, ..Default::default() },
            64,
        ));
        for &(from, to, bytes) in packets {
            let fabric = fabric.clone();
            sim.spawn(async move { fabric.carry(Node(from), Node(to), bytes).await });
        }
        sim.run();
        sim.now().as_ns()
    }

    #[test]
    fn a_packet_costs_latency_plus_serialisation() {
        assert_eq!(finish_ns(&[(0, 1, 12_500)]), 700 + 1000);
    }

    #[test]
    fn packets_queue_at_a_shared_nic_and_nowhere_else() {
        assert_eq!(finish_ns(&[(0, 1, 12_500), (0, 2, 12_500)]), 700 + 2000);
        assert_eq!(finish_ns(&[(0, 2, 12_500), (1, 2, 12_500)]), 700 + 2000);
        assert_eq!(finish_ns(&[(0, 1, 12_500), (2, 3, 12_500), (1, 0, 12_500)]), 700 + 1000);
    }

    #[test]
    fn an_oversubscribed_fat_tree_slows_traffic_between_leaves_and_not_within_one() {
        let permutation =
            |to: fn(u32) -> u32| Vec::from_iter((0..64).map(|from| (from, to(from), 1_250_000)));
        let (across, within) = (permutation(|from| (from + 16) % 64), permutation(|from| from ^ 1));
        for oversubscription in [1, 2, 4, 8] {
            let tree = || Topology::FatTree { nodes_per_leaf: 16, oversubscription };
            assert_eq!(
                finish_on(tree(), &across),
                700 + 200 + 100_000 * u64::from(oversubscription)
            );
            assert_eq!(finish_on(tree(), &within), 700 + 100_000);
        }
    }

    #[test]
    fn groups_of_a_dragonfly_share_one_link_and_a_torus_costs_its_distance() {
        let dragonfly = Topology::Dragonfly { nodes_per_router: 4, routers_per_group: 1 };
        assert_eq!(finish_on(dragonfly, &[(0, 4, 12_500), (1, 5, 12_500)]), 700 + 100 + 2000);
        assert_eq!(
            finish_on(Topology::Torus { shape: vec![8, 8] }, &[(0, 7 + 8 * 3, 0)]),
            700 + 4 * 100
        );
    }

    #[test]
    fn small_packets_leave_a_gap_apart() {
        assert_eq!(finish_ns(&[(0, 1, 0); 3]), 700 + 200);
    }
}
