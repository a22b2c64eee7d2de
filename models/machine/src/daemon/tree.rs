//! The radix tree of daemons. Daemon r, on a level of width W, has the children r + W, r + 2W, ….

#[derive(Debug, Clone, Copy)]
pub(super) struct Tree {
    pub(super) size: u32,
    /// At least 2.
    pub(super) radix: u32,
}

impl Tree {
    /// The first daemon of the level that holds `daemon`, and the level's width.
    fn level(self, daemon: u32) -> (u64, u64) {
        let (mut first, mut width) = (0, 1);
        while first + width <= daemon.into() {
            (first, width) = (first + width, width * u64::from(self.radix));
        }
        (first, width)
    }

    pub(super) fn parent(self, daemon: u32) -> Option<u32> {
        let (first, width) = self.level(daemon);
        let above = width / u64::from(self.radix);
        (daemon > 0).then(|| (first - above + (u64::from(daemon) - first) % above) as u32)
    }

    pub(super) fn children(self, daemon: u32) -> impl Iterator<Item = u32> {
        let (_, width) = self.level(daemon);
        let all = (1..=u64::from(self.radix)).map(move |nth| u64::from(daemon) + nth * width);
        all.take_while(move |&child| child < self.size.into()).map(|child| child as u32)
    }

    pub(super) fn are_linked(self, one: u32, other: u32) -> bool {
        self.parent(one) == Some(other) || self.parent(other) == Some(one)
    }

    /// The daemon after `from` on the way to another.
    pub(super) fn next_hop(self, from: u32, to: u32) -> u32 {
        let mut lineage = std::iter::successors(Some(to), |&daemon| self.parent(daemon));
        lineage
            .find(|&daemon| self.parent(daemon) == Some(from))
            .or(self.parent(from))
            .expect("every daemon but the root itself lies below the root")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn depth(tree: Tree, daemon: u32) -> usize {
        std::iter::successors(tree.parent(daemon), |&daemon| tree.parent(daemon)).count()
    }

    #[test]
    fn at_radix_64_there_are_65_daemons_within_one_hop_and_4161_within_two() {
        let tree = Tree { size: 5000, radix: 64 };
        assert_eq!([64, 65, 4160, 4161].map(|daemon| depth(tree, daemon)), [1, 2, 2, 3]);
        assert_eq!(Vec::from_iter(tree.children(1).take(2)), [65, 129]);
    }

    #[test]
    fn parents_children_and_routes_agree() {
        let tree = Tree { size: 50, radix: 3 };
        for from in 0..tree.size {
            assert!(tree.children(from).all(|child| tree.parent(child) == Some(from)));
            for to in 0..tree.size {
                let route: Vec<_> = std::iter::successors(Some(from), |&at| {
                    (at != to).then(|| tree.next_hop(at, to))
                })
                .take(99)
                .collect();
                assert!(route.len() <= 1 + depth(tree, from) + depth(tree, to));
                assert!(route.windows(2).all(|hop| tree.are_linked(hop[0], hop[1])));
            }
        }
    }
}
