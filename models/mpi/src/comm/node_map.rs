//! How the ranks of a communicator fall on nodes.

use rankle_machine::host::Placement;
use rankle_observation::Group;
use rankle_sim_core::Map;

/// Nodes are numbered by their lowest rank in the communicator, which is their leader.
pub(crate) struct NodeMap {
    members: Vec<Vec<u32>>,
    /// Each rank's node, and its place among that node's members.
    places: Vec<(u32, u32)>,
}

impl NodeMap {
    pub(super) fn new(group: &Group, placement: &Placement) -> Self {
        let mut nodes = Map::<_, Vec<u32>>::default();
        let places = group.members().zip(0..).map(|(member, rank)| {
            let entry = nodes.entry(placement.node(member));
            let node = entry.index() as u32;
            let members = entry.or_default();
            members.push(rank);
            (node, members.len() as u32 - 1)
        });
        let places = places.collect();
        Self { members: nodes.into_values().collect(), places }
    }

    pub(crate) fn count(&self) -> u32 {
        self.members.len() as u32
    }

    pub(crate) fn place(&self, rank: u32) -> (u32, u32) {
        self.places[rank as usize]
    }

    pub(crate) fn members(&self, node: u32) -> &[u32] {
        &self.members[node as usize]
    }

    pub(crate) fn leader(&self, node: u32) -> u32 {
        self.members(node)[0]
    }
}
