use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A shape's description, which gives both the shape and, the slow way, the offset of each byte.
#[derive(Debug, Clone)]
enum Tree {
    Dense(u64),
    Repeat(u64, i64, Box<Tree>),
    List(Vec<(u64, Tree)>),
}

impl Tree {
    fn layout(&self) -> Layout {
        Layout::new(Element::Byte, self.shape())
    }

    fn shape(&self) -> Shape {
        match self {
            Self::Dense(len) => Shape::dense(*len),
            Self::Repeat(count, stride, inner) => inner.shape().repeated(*count, (*stride).into()),
            Self::List(parts) => Shape::list(parts.iter().map(|(at, part)| (*at, part.shape()))),
        }
    }

    fn offsets(&self) -> Vec<u64> {
        let moved = |by: u64, tree: &Self| tree.offsets().into_iter().map(move |it| it + by);
        match self {
            Self::Dense(len) => (0..*len).collect(),
            Self::Repeat(count, stride, inner) => {
                let lowest = (stride * (*count as i64 - 1)).min(0);
                (0..*count as i64)
                    .flat_map(|nth| moved((nth * stride - lowest) as u64, inner))
                    .collect()
            }
            Self::List(parts) => parts.iter().flat_map(|(at, part)| moved(*at, part)).collect(),
        }
    }
}

fn any_tree() -> impl Strategy<Value = Tree> {
    (0..5u64).prop_map(Tree::Dense).prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            (0..4u64, -12..13i64, inner.clone()).prop_map(|(count, stride, inner)| Tree::Repeat(
                count,
                stride,
                inner.into()
            )),
            prop::collection::vec((0..12u64, inner), 0..4).prop_map(Tree::List),
        ]
    })
}

fn bytes(runs: impl Iterator<Item = Run>) -> Vec<u64> {
    runs.flat_map(|run| run.offset..run.end()).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 3000, ..Default::default() })]

    #[test]
    fn a_layout_knows_of_itself_what_a_walk_finds(tree in any_tree()) {
        let (layout, offsets) = (tree.layout(), tree.offsets());
        prop_assert_eq!(&bytes(layout.runs()), &offsets);
        prop_assert_eq!(layout.extent(), offsets.iter().max().map_or(0, |last| last + 1));
        let runs = offsets.chunk_by(|one, next| one + 1 == *next).count();
        prop_assert_eq!((layout.runs().count(), layout.run_count()), (runs, runs as u64));
        let distinct = std::collections::BTreeSet::from_iter(&offsets).len();
        prop_assert_eq!(layout.overlaps_itself(), distinct < offsets.len());
    }

    #[test]
    fn packing_and_unpacking_move_the_bytes_that_a_walk_finds(tree in any_tree()) {
        let (layout, offsets) = (tree.layout(), tree.offsets());
        let span = Vec::from_iter((0..layout.extent()).map(|offset| offset as u8 | 0x80));
        let (mut data, mut copy) = (vec![0; offsets.len()], vec![0; span.len()]);
        layout.pack(&span, &mut data);
        prop_assert_eq!(&data, &Vec::from_iter(offsets.iter().map(|&it| span[it as usize])));
        layout.unpack(&data, &mut copy);
        let kept = (0..).zip(span).map(|(at, byte)| if offsets.contains(&at) { byte } else { 0 });
        prop_assert_eq!(copy, Vec::from_iter(kept));
    }

    #[test]
    fn a_prefix_holds_the_first_bytes(tree in any_tree(), len in 0..20usize) {
        let (prefix, mut offsets) = (tree.layout().prefix(len as u64), tree.offsets());
        offsets.truncate(len);
        prop_assert_eq!(prefix.extent(), offsets.iter().max().map_or(0, |last| last + 1));
        prop_assert_eq!(bytes(prefix.runs()), offsets);
    }

    #[test]
    fn zipping_pairs_the_nth_bytes(one in any_tree(), other in any_tree()) {
        let (ours, theirs) = (one.layout(), other.layout());
        let pairs = ours.zip(&theirs).flat_map(|(here, there, len)| (0..len).map(move |byte| (here + byte, there + byte)));
        prop_assert_eq!(Vec::from_iter(pairs), Vec::from_iter(one.offsets().into_iter().zip(other.offsets())));
    }

    #[test]
    fn ranges_convert_between_memory_and_packed_data(tree in any_tree(), start in 0..20u64, len in 1..9u64) {
        let (buffer, offsets) = (Buffer::new(Address(3), tree.layout()), tree.offsets());
        let expected = offsets.iter().copied().skip(start as usize).take(len as usize);
        prop_assert_eq!(bytes(buffer.layout.runs_within(start..start + len)), Vec::from_iter(expected));

        let mut overlap = Vec::from_iter(buffer.overlap(Address(start), len).flatten());
        overlap.sort();
        let is_among = |byte: &u64| (start..start + len).contains(&(3 + offsets[*byte as usize]));
        prop_assert_eq!(overlap, Vec::from_iter((0..buffer.layout.len()).filter(is_among)));
        for run in buffer.layout.runs().filter(|_| !buffer.layout.overlaps_itself()) {
            prop_assert_eq!(buffer.locate(Address(3 + run.offset), run.len), Some(run.packed_offset));
        }
    }
}

#[test]
fn a_trillion_pieces_are_described_and_searched_without_a_walk() {
    let buffer = Buffer::new(Address(0), Layout::strided(Element::Int, 1 << 40, 8));
    assert_eq!(buffer.layout.run_count(), 1 << 40);
    assert!(!buffer.layout.overlaps_itself());
    assert_eq!(buffer.locate(Address(8 << 39), 4), Some(4 << 39));
    assert_eq!(buffer.layout.prefix(4 << 39).extent(), (8 << 39) - 4);
}

#[test]
fn a_list_that_grows_by_one_member_at_a_time_stays_shallow() {
    let grow = |shape, nth: u64| Shape::list([(0, shape), (2 * nth, Shape::dense(1))]);
    let on_a_small_stack = std::thread::Builder::new().stack_size(64 << 10).spawn(move || {
        let layout = Layout::new(Element::Byte, (0..3000).fold(Shape::default(), grow));
        Buffer::new(Address(0), layout).locate(Address(0), 1)
    });
    assert_eq!(on_a_small_stack.unwrap().join().unwrap(), Some(0));
}
