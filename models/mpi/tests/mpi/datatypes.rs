//! Derived datatypes.

use rankle_mpi::{Address, Datatype, Dimension, Element, ErrorClass, Mpi, Target};

use crate::assert_sound;

fn int() -> Datatype {
    Element::Int.into()
}

/// The displacement of each of its `int`s, in a message's order.
fn places(datatype: &Datatype) -> Vec<i64> {
    const BASE: u64 = 1000;
    let buffer = datatype.buffer(Address(BASE), 1).unwrap();
    let starts = buffer.layout.runs().flat_map(|run| (run.offset..run.offset + run.len).step_by(4));
    starts.map(|offset| (buffer.address.0 + offset) as i64 - BASE as i64).collect()
}

#[test]
fn constructors_place_their_elements_as_mpi_says() {
    let backwards = int().vector(3, 2, -3).unwrap();
    assert_eq!(places(&backwards), [0, 4, -12, -8, -24, -20]);
    assert_eq!((backwards.lower_bound(), backwards.extent()), (-24, 32));
    assert_eq!(places(&int().indexed([(5, 1), (0, 0), (-1, 2)]).unwrap()), [20, -4, 0]);

    let dimensions =
        [Dimension { size: 4, subsize: 2, start: 1 }, Dimension { size: 5, subsize: 2, start: 3 }];
    let corner = int().subarray(&dimensions).unwrap();
    assert_eq!(places(&corner), [32, 36, 52, 56]);
    assert_eq!((corner.extent(), corner.true_lower_bound(), corner.true_extent()), (80, 32, 28));
}

#[test]
fn a_struct_is_padded_and_counts_its_basic_elements() {
    let [double, char] = [Element::Double, Element::Char].map(Datatype::from);
    let record = Datatype::structure([(0, 1, &double), (8, 3, &char)]).unwrap();
    assert_eq!((record.size(), record.extent()), (11, 16));
    let table = record.vector(4, 1, 2).unwrap();
    assert_eq!(
        [0, 8, 9, 11, 19, 54].map(|it| table.elements_in(it)),
        [0, 1, 2, 4, 5, 19].map(Some)
    );
    assert_eq!(
        [table.elements_in(12), table.count_in(11), table.count_in(88)],
        [None, None, Some(2)]
    );
}

#[test]
fn a_type_costs_its_description_however_many_elements_it_has() {
    let plane = int().vector(1 << 16, 1, 2).unwrap().vector(1 << 16, 1, 2).unwrap();
    let space = plane.vector(1 << 16, 1, 2).unwrap();
    assert_eq!(space.size(), 4 << 48);
    assert_eq!(space.elements_in((4 << 47) + 4), Some((1 << 47) + 1));
    assert_eq!(space.vector(1 << 16, 1, 2).unwrap_err().class(), ErrorClass::Type);
}

#[test]
fn types_may_nest_deeper_than_a_stack() {
    let nested = (0..200_000).fold(int(), |inner, _| inner.contiguous(1).unwrap());
    assert_eq!((nested.size(), nested.elements_in(2)), (4, None));
}

#[test]
fn a_matrix_arrives_transposed_by_a_message_and_by_a_put() {
    assert_sound(2, async |mpi: Mpi| {
        let transposed = int().vector(3, 1, 3)?.hvector(3, 1, 4)?;
        let (window, exposed) = mpi.win_allocate(Element::Int, 9, mpi.world()).await?;
        let matrix = mpi.allocate(Element::Int, 9)?;
        mpi.win_fence(&[], &window).await?;
        if mpi.rank() == 0 {
            mpi.store_values(&matrix, &[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
            mpi.send(&transposed.buffer(matrix.address, 1)?, 1, 0, mpi.world()).await?;
            mpi.put(&matrix, Target::new(1, 0).with_datatype(1, &transposed)?, &window).await?;
        } else {
            mpi.recv(&matrix, None, None, mpi.world()).await?;
        }
        mpi.win_fence(&[], &window).await?;
        if mpi.rank() == 1 {
            let expected = [1, 4, 7, 2, 5, 8, 3, 6, 9];
            assert_eq!([mpi.load_values(&matrix)?, mpi.load_values(&exposed)?], [expected; 2]);
        }
        mpi.win_free(&window).await
    });
}
