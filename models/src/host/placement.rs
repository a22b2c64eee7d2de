//! Which node each rank runs on.

use std::ops::Range;

use crate::fabric::Node;
use crate::observation::Rank;

/// Ranks in blocks: the first `wide_nodes` hold `width` each, and any others one fewer.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) size: u32,
    pub(crate) nodes: u32,
    width: u32,
    wide_nodes: u32,
}

impl Placement {
    /// As even as can be. Nodes that would be empty are left out. Neither number is zero.
    pub(crate) fn even(size: u32, nodes: u32) -> Self {
        let nodes = nodes.min(size);
        let width = size.div_ceil(nodes);
        Self { size, nodes, width, wide_nodes: size - nodes * (width - 1) }
    }

    /// Each node full before the next is used. Neither number is zero.
    pub(crate) fn filled(size: u32, ranks_per_node: u32) -> Self {
        let width = ranks_per_node.min(size);
        let nodes = size.div_ceil(width);
        Self { size, nodes, width, wide_nodes: nodes }
    }

    pub(crate) fn ranks(&self) -> impl ExactSizeIterator<Item = Rank> + use<> {
        (0..self.size).map(Rank)
    }

    pub(crate) fn node(&self, rank: Rank) -> Node {
        match rank.0.checked_sub(self.wide_nodes * self.width) {
            None => Node(rank.0 / self.width),
            Some(beyond) => Node(self.wide_nodes + beyond / (self.width - 1)),
        }
    }

    pub(crate) fn ranks_on(&self, node: Node) -> Range<u32> {
        let first = |node: u32| node * self.width - node.saturating_sub(self.wide_nodes);
        first(node.0)..first(node.0 + 1).min(self.size)
    }

    pub(crate) fn same_node(&self, one: Rank, other: Rank) -> bool {
        self.ranks_on(self.node(one)).contains(&other.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn widths(placement: Placement) -> Vec<usize> {
        for rank in placement.ranks() {
            assert!(placement.ranks_on(placement.node(rank)).contains(&rank.0));
        }
        (0..placement.nodes).map(|node| placement.ranks_on(Node(node)).len()).collect()
    }

    #[test]
    fn ranks_are_placed_in_blocks() {
        assert_eq!(widths(Placement::even(5, 4)), [2, 1, 1, 1]);
        assert_eq!(widths(Placement::even(6, 2)), [3, 3]);
        assert_eq!(widths(Placement::even(2, 8)), [1, 1]);
        assert_eq!(widths(Placement::filled(5, 4)), [4, 1]);
        assert_eq!(widths(Placement::filled(2, 64)), [2]);
    }
}
