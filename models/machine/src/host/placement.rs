//! Which node each rank runs on.

use std::ops::Range;
use std::rc::Rc;

use rankle_observation::Rank;

use crate::fabric::Node;

/// The ranks of a job on its nodes. Every node has a rank.
#[derive(Debug, Clone)]
pub struct Placement {
    /// How many ranks there are.
    pub size: u32,
    /// How many nodes there are.
    pub nodes: u32,
    layout: Layout,
}

#[derive(Debug, Clone)]
enum Layout {
    /// The first `wide_nodes` hold `width` consecutive ranks each, and any others one fewer.
    Blocks {
        width: u32,
        wide_nodes: u32,
    },
    Mapped(Rc<RankMap>),
}

#[derive(Debug)]
struct RankMap {
    node_of_rank: Vec<u32>,
    /// All the ranks, by node and then by number.
    by_node: Vec<u32>,
    /// Where each node's ranks start in `by_node`, and where the last node's end.
    starts: Vec<u32>,
}

impl Placement {
    /// As even as can be. Nodes that would be empty are left out. Neither number is zero.
    pub fn even(size: u32, nodes: u32) -> Self {
        let nodes = nodes.min(size);
        let width = size.div_ceil(nodes);
        let wide_nodes = size - nodes * (width - 1);
        Self { size, nodes, layout: Layout::Blocks { width, wide_nodes } }
    }

    /// Each node full before the next is used. Neither number is zero.
    pub fn filled(size: u32, ranks_per_node: u32) -> Self {
        let width = ranks_per_node.min(size);
        let nodes = size.div_ceil(width);
        Self { size, nodes, layout: Layout::Blocks { width, wide_nodes: nodes } }
    }

    /// Each rank where `node_of_rank` says. The error is the first node that it skips.
    pub fn mapped(node_of_rank: &[u32]) -> Result<Self, Node> {
        let size = node_of_rank.len() as u32;
        let node_of = |rank: &u32| node_of_rank[*rank as usize];
        let mut by_node = Vec::from_iter(0..size);
        by_node.sort_by_key(node_of);

        let (mut nodes, mut starts) = (0, vec![0]);
        for neighbours in by_node.chunk_by(|one, other| node_of(one) == node_of(other)) {
            if node_of(&neighbours[0]) != nodes {
                return Err(Node(nodes));
            }
            starts.push(starts[nodes as usize] + neighbours.len() as u32);
            nodes += 1;
        }
        let map = RankMap { node_of_rank: node_of_rank.to_vec(), by_node, starts };
        Ok(Self { size, nodes, layout: Layout::Mapped(Rc::new(map)) })
    }

    /// Every rank, in order.
    pub fn ranks(&self) -> impl ExactSizeIterator<Item = Rank> + use<> {
        (0..self.size).map(Rank)
    }

    /// The node that `rank` runs on.
    #[inline]
    pub fn node(&self, rank: Rank) -> Node {
        match &self.layout {
            Layout::Blocks { width, wide_nodes } => match rank.0.checked_sub(wide_nodes * width) {
                None => Node(rank.0 / width),
                Some(beyond) => Node(wide_nodes + beyond / (width - 1)),
            },
            Layout::Mapped(map) => Node(map.node_of_rank[rank.index()]),
        }
    }

    /// In ascending order.
    pub fn ranks_on(&self, node: Node) -> impl ExactSizeIterator<Item = Rank> {
        self.positions(node).map(|position| self.rank_at(position))
    }

    /// The lowest rank of `node`.
    pub fn leader(&self, node: Node) -> Rank {
        self.rank_at(self.positions(node).start)
    }

    /// How many lower ranks share the node of `rank`.
    pub fn local_rank(&self, rank: Rank) -> usize {
        let Range { start, end } = self.positions(self.node(rank));
        match &self.layout {
            Layout::Blocks { .. } => (rank.0 - start) as usize,
            Layout::Mapped(map) => {
                map.by_node[start as usize..end as usize].partition_point(|&it| it < rank.0)
            }
        }
    }

    #[inline]
    pub(crate) fn same_node(&self, one: Rank, other: Rank) -> bool {
        match self.layout {
            // This spares a division, on the path of every message.
            Layout::Blocks { .. } => self.positions(self.node(one)).contains(&other.0),
            Layout::Mapped(_) => self.node(one) == self.node(other),
        }
    }

    /// Where the ranks of `node` stand, when all are sorted by node.
    #[inline]
    fn positions(&self, node: Node) -> Range<u32> {
        match &self.layout {
            Layout::Blocks { width, wide_nodes } => {
                let first = |node: u32| node * width - node.saturating_sub(*wide_nodes);
                first(node.0)..first(node.0 + 1).min(self.size)
            }
            Layout::Mapped(map) => map.starts[node.index()]..map.starts[node.index() + 1],
        }
    }

    #[inline]
    fn rank_at(&self, position: u32) -> Rank {
        match &self.layout {
            Layout::Blocks { .. } => Rank(position),
            Layout::Mapped(map) => Rank(map.by_node[position as usize]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The ranks of each node, once every other question is seen to agree with them.
    fn members(placement: Placement) -> Vec<Vec<u32>> {
        for rank in placement.ranks() {
            let node = placement.node(rank);
            assert_eq!(placement.ranks_on(node).nth(placement.local_rank(rank)), Some(rank));
            assert_eq!(placement.ranks_on(node).min(), Some(placement.leader(node)));
            let neighbours = placement.ranks().filter(|&other| placement.same_node(rank, other));
            assert!(neighbours.eq(placement.ranks_on(node)));
        }
        let ranks_on = |node| placement.ranks_on(Node(node)).map(|rank| rank.0).collect();
        (0..placement.nodes).map(ranks_on).collect()
    }

    fn widths(placement: Placement) -> Vec<usize> {
        members(placement).iter().map(Vec::len).collect()
    }

    #[test]
    fn ranks_are_placed_in_blocks() {
        assert_eq!(widths(Placement::even(5, 4)), [2, 1, 1, 1]);
        assert_eq!(widths(Placement::even(6, 2)), [3, 3]);
        assert_eq!(widths(Placement::even(2, 8)), [1, 1]);
        assert_eq!(widths(Placement::filled(5, 4)), [4, 1]);
        assert_eq!(widths(Placement::filled(2, 64)), [2]);
    }

    #[test]
    fn a_map_places_ranks_anywhere() {
        let placement = Placement::mapped(&[1, 0, 2, 1, 0, 1]).unwrap();
        assert_eq!(members(placement), [vec![1, 4], vec![0, 3, 5], vec![2]]);
    }

    #[test]
    fn a_map_may_not_skip_a_node() {
        assert_eq!(Placement::mapped(&[0, u32::MAX]).err(), Some(Node(1)));
    }
}
