//! Switches, the links between them, and the route of a packet. Routes are computed hop by hop, so
//! there is no table of them.

use std::cell::Cell;

use petgraph::csr::Csr;
use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

use super::Node;

const LINKS_MAX: u64 = 16 << 20;

/// How nodes are joined. Every link has the fabric's bandwidth, in each direction.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub enum Topology {
    /// One switch, so that packets meet only at NICs.
    #[default]
    Crossbar,
    /// Leaves under spines. A packet takes the spine that its destination's number picks.
    FatTree {
        /// The nodes on each leaf switch.
        nodes_per_leaf: u32,
        /// How many of them share one uplink.
        oversubscription: u32,
    },
    /// Groups of fully connected routers, with one link between any two groups. Routes are minimal.
    Dragonfly {
        /// The nodes on each router.
        nodes_per_router: u32,
        /// The routers in each group.
        routers_per_group: u32,
    },
    /// A router for each node. A packet goes the shorter way round each dimension in turn.
    Torus {
        /// The length of each dimension. Left empty, it is the smallest cube that holds the nodes.
        #[serde(default)]
        shape: Vec<u32>,
    },
}

/// A topology, sized for a job.
enum Shape {
    FatTree { width: u32, leaves: u32, spines: u32 },
    Dragonfly { width: u32, routers: u32, groups: u32 },
    Torus(Vec<u32>),
}

impl Topology {
    /// Its shape, unless it is one switch; or why it cannot join `nodes`.
    fn shape(&self, nodes: u32) -> Result<Option<Shape>, String> {
        let (shape, links) = match *self {
            Self::Crossbar => return Ok(None),
            Self::FatTree { nodes_per_leaf: width @ 1.., oversubscription: ratio @ 1.. } => {
                let (leaves, spines) = (nodes.div_ceil(width), width.div_ceil(ratio));
                (
                    Shape::FatTree { width, leaves, spines },
                    2 * u128::from(leaves) * u128::from(spines),
                )
            }
            Self::Dragonfly { nodes_per_router: width @ 1.., routers_per_group: routers @ 1.. } => {
                let groups = nodes.div_ceil(width).div_ceil(routers);
                let links = u128::from(groups) * (u128::from(routers).pow(2) + u128::from(groups));
                (Shape::Dragonfly { width, routers, groups }, links)
            }
            Self::Torus { ref shape } => {
                let side = || (1u32..).take_while(|side| side.pow(3) < nodes).count() as u32 + 1;
                let shape = if shape.is_empty() { vec![side(); 3] } else { shape.clone() };
                let routers =
                    shape.iter().fold(1u64, |product, &side| product.saturating_mul(side.into()));
                if routers < nodes.into() {
                    return Err(format!("a torus of {routers} routers cannot hold {nodes} nodes"));
                }
                let links = u128::from(routers) * 2 * shape.len() as u128;
                (Shape::Torus(shape), links)
            }
            _ => return Err("none of its sizes may be zero".into()),
        };
        if links > LINKS_MAX.into() {
            return Err(format!("it would have {links} links, and the limit is {LINKS_MAX}"));
        }
        Ok(Some(shape))
    }

    pub(crate) fn validate(&self, nodes: u32) -> Result<(), String> {
        self.shape(nodes).map(drop)
    }
}

impl Shape {
    fn switches(&self) -> u32 {
        match *self {
            Self::FatTree { leaves, spines, .. } => leaves + spines,
            Self::Dragonfly { routers, groups, .. } => routers * groups,
            Self::Torus(ref shape) => shape.iter().product(),
        }
    }

    fn switch_of(&self, node: Node) -> u32 {
        match *self {
            Self::FatTree { width, .. } | Self::Dragonfly { width, .. } => node.0 / width,
            Self::Torus(_) => node.0,
        }
    }

    fn neighbours(&self, switch: u32) -> Vec<u32> {
        match *self {
            Self::FatTree { leaves, spines, .. } if switch < leaves => {
                (leaves..leaves + spines).collect()
            }
            Self::FatTree { leaves, .. } => (0..leaves).collect(),
            Self::Dragonfly { routers, groups, .. } => {
                let (group, place) = (switch / routers, switch % routers);
                let global = (place..groups)
                    .step_by(routers as usize)
                    .map(|other| gateway(other, group, routers));
                (group * routers..(group + 1) * routers).chain(global).collect()
            }
            Self::Torus(ref shape) => {
                let both_ways =
                    |(stride, side)| [1, side - 1].map(|by| turn(switch, stride, side, by));
                dimensions(shape).flat_map(both_ways).collect()
            }
        }
    }

    /// The switch after `at` on the way to `destination`, which is on another.
    fn next(&self, at: u32, destination: Node) -> u32 {
        let goal = self.switch_of(destination);
        match *self {
            Self::FatTree { leaves, spines, .. } if at < leaves => leaves + destination.0 % spines,
            Self::Dragonfly { routers, .. } if at / routers != goal / routers => {
                let exit = gateway(at / routers, goal / routers, routers);
                if at == exit { gateway(goal / routers, at / routers, routers) } else { exit }
            }
            Self::FatTree { .. } | Self::Dragonfly { .. } => goal,
            Self::Torus(ref shape) => {
                let step = dimensions(shape).find_map(|(stride, side)| {
                    let ahead = (goal / stride % side + side - at / stride % side) % side;
                    (ahead > 0).then(|| {
                        turn(at, stride, side, if ahead <= side / 2 { 1 } else { side - 1 })
                    })
                });
                step.unwrap_or(goal)
            }
        }
    }
}

/// The router of `group` that has the link to `other`.
fn gateway(group: u32, other: u32, routers: u32) -> u32 {
    group * routers + other % routers
}

/// The stride and the length of each dimension.
fn dimensions(shape: &[u32]) -> impl Iterator<Item = (u32, u32)> {
    shape.iter().scan(1, |stride, &side| Some((std::mem::replace(stride, *stride * side), side)))
}

fn turn(switch: u32, stride: u32, side: u32, by: u32) -> u32 {
    let place = switch / stride % side;
    switch - place * stride + (place + by) % side * stride
}

/// The graph of switches. Each link knows when it is next free.
pub(super) struct Switches {
    shape: Shape,
    graph: Csr<(), Cell<Time>>,
}

impl Switches {
    /// Nothing for a crossbar. `topology` has been validated.
    pub(super) fn new(topology: &Topology, nodes: u32) -> Option<Self> {
        let shape = topology.shape(nodes).ok()??;
        let links = (0..shape.switches()).flat_map(|switch| {
            let mut neighbours = shape.neighbours(switch);
            neighbours.sort_unstable();
            neighbours.dedup();
            neighbours
                .into_iter()
                .filter(move |&other| other != switch)
                .map(move |other| (switch, other, Cell::default()))
        });
        let graph = Csr::from_sorted_edges(&links.collect::<Vec<_>>()).ok()?;
        Some(Self { shape, graph })
    }

    pub(super) fn switch_of(&self, node: Node) -> u32 {
        self.shape.switch_of(node)
    }

    /// The link that leads from the switch `at` towards a node, and the switch at its end. There is none
    /// at the node's own switch.
    pub(super) fn hop(&self, at: u32, to: Node) -> Option<(&Cell<Time>, u32)> {
        let next = (at != self.switch_of(to)).then(|| self.shape.next(at, to))?;
        let link = self.graph.neighbors_slice(at).binary_search(&next);
        Some((&self.graph.edges_slice(at)[link.expect("a route follows links")], next))
    }

    /// The links from one node's switch to another's.
    pub(super) fn route(&self, from: Node, to: Node) -> impl Iterator<Item = &Cell<Time>> {
        let first = self.hop(self.switch_of(from), to);
        std::iter::successors(first, move |&(_, at)| self.hop(at, to)).map(|(link, _)| link)
    }
}

#[cfg(test)]
mod tests {
    use petgraph::algo::dijkstra;

    use super::*;

    #[test]
    fn routes_follow_the_graph_and_are_as_short_as_the_topology_promises() {
        let topologies = [
            (Topology::FatTree { nodes_per_leaf: 4, oversubscription: 2 }, 2),
            (Topology::Dragonfly { nodes_per_router: 2, routers_per_group: 3 }, 3),
            (Topology::Torus { shape: vec![5, 2, 1, 3] }, 4),
            (Topology::Torus { shape: Vec::new() }, 6),
        ];
        for (topology, diameter) in topologies {
            let switches = Switches::new(&topology, 29).unwrap();
            for from in (0..29).map(Node) {
                let distances =
                    dijkstra(&switches.graph, switches.shape.switch_of(from), None, |_| 1);
                for to in (0..29).map(Node) {
                    let (hops, least) = (
                        switches.route(from, to).count(),
                        distances[&switches.shape.switch_of(to)],
                    );
                    // A dragonfly's minimal route is not always the graph's shortest.
                    let longest = if matches!(topology, Topology::Dragonfly { .. }) {
                        diameter
                    } else {
                        least
                    };
                    assert!(
                        (least..=longest.min(diameter)).contains(&hops),
                        "{topology:?} {from:?} {to:?}"
                    );
                }
            }
        }
    }

    #[test]
    fn impossible_topologies_are_refused() {
        let refusal = |topology: Topology| topology.validate(100_000).unwrap_err();
        assert!(
            refusal(Topology::FatTree { nodes_per_leaf: 4, oversubscription: 0 }).contains("zero")
        );
        assert!(refusal(Topology::Torus { shape: vec![4, 4] }).contains("cannot hold"));
        assert!(
            refusal(Topology::Dragonfly { nodes_per_router: 1, routers_per_group: 1 })
                .contains("limit")
        );
    }
}
