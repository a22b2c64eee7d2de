//! The network between nodes: a crossbar with LogGP costs.

use std::cell::{Cell, RefCell};

use rankle_sim_core::{Bandwidth, Rng, Sim, Time};
use serde::{Deserialize, Serialize};

/// The LogGP parameters of the network. The defaults are round figures for 100 Gb/s InfiniBand.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FabricSettings {
    /// L: from one NIC to another, for a packet of no length.
    pub latency: Time,
    /// o: CPU time to hand a NIC a request, or to take a message from it.
    pub overhead: Time,
    /// g: the least time between two packets from one NIC.
    pub gap: Time,
    /// 1/G: the rate at which a NIC sends, and at which it receives.
    pub bandwidth: Bandwidth,
    /// Each packet takes up to this much longer, drawn uniformly from the seed.
    pub jitter: Time,
}

impl Default for FabricSettings {
    fn default() -> Self {
        Self {
            latency: Time::from_ns(700),
            overhead: Time::from_ns(100),
            gap: Time::from_ns(100),
            bandwidth: Bandwidth::from_gbps(100),
            jitter: Time::ZERO,
        }
    }
}

/// A machine of the cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Node(pub(crate) u32);

impl Node {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// When each direction of a node's one NIC is next free.
#[derive(Clone, Default)]
struct Port {
    sending: Cell<Time>,
    receiving: Cell<Time>,
}

pub(crate) struct Fabric {
    pub(crate) settings: FabricSettings,
    sim: Sim,
    ports: Vec<Port>,
    noise: Option<RefCell<Rng>>,
    pub(crate) packets: Cell<u64>,
    pub(crate) bytes: Cell<u64>,
}

impl Fabric {
    pub(crate) fn new(sim: &Sim, settings: FabricSettings, nodes: u32) -> Self {
        Self {
            settings,
            sim: sim.clone(),
            ports: vec![Port::default(); nodes as usize],
            noise: (settings.jitter > Time::ZERO).then(|| sim.noise("fabric").into()),
            packets: Cell::new(0),
            bytes: Cell::new(0),
        }
    }

    /// Sends a packet, and returns when its last byte has arrived.
    pub(crate) async fn carry(&self, from: Node, to: Node, bytes: u64) {
        if from != to {
            self.packets.update(|packets| packets + 1);
            self.bytes.update(|total| total.saturating_add(bytes));
        }
        let serialisation = self.settings.bandwidth.time(bytes);
        let sending = &self.ports[from.index()].sending;
        let departure = self.sim.now().max(sending.get());
        sending.set(departure + serialisation.max(self.settings.gap));
        self.sim.sleep_until(departure + self.flight() + serialisation).await;

        // Booked only now, so that a sender with a backlog does not hold up packets that come first.
        let receiving = &self.ports[to.index()].receiving;
        receiving.set(self.sim.now().max(receiving.get() + serialisation));
        self.sim.sleep_until(receiving.get()).await;
    }

    /// How long a packet of no length takes. Hardware acknowledgements cost this and no more.
    pub(crate) fn flight(&self) -> Time {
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
        let sim = Sim::new(Config::default());
        let fabric = Rc::new(Fabric::new(&sim, FabricSettings::default(), 4));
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
    fn small_packets_leave_a_gap_apart() {
        assert_eq!(finish_ns(&[(0, 1, 0); 3]), 700 + 200);
    }
}
