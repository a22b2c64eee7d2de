//! The usual reductions on the usual types, as loops that the compiler can vectorise.

use super::{Element, ReduceOp};

#[inline]
fn combine<T, const SIZE: usize>(
    (target, operand): (&mut [u8], &[u8]),
    (load, store): (impl Fn([u8; SIZE]) -> T, impl Fn(T) -> [u8; SIZE]),
    op: impl Fn(T, T) -> T,
) {
    for (target, operand) in target.as_chunks_mut().0.iter_mut().zip(operand.as_chunks().0) {
        *target = store(op(load(*target), load(*operand)));
    }
}

macro_rules! apply_as {
    ($type:ty, $op:expr, $data:expr, $add:expr, $multiply:expr) => {{
        let bytes = (<$type>::from_le_bytes, <$type>::to_le_bytes);
        match $op {
            ReduceOp::Sum => combine($data, bytes, $add),
            ReduceOp::Prod => combine($data, bytes, $multiply),
            ReduceOp::Min => combine($data, bytes, |old, new| if new < old { new } else { old }),
            ReduceOp::Max => combine($data, bytes, |old, new| if new > old { new } else { old }),
            _ => return false,
        }
    }};
    ($type:ty, $op:expr, $data:expr) => {
        apply_as!($type, $op, $data, <$type>::wrapping_add, <$type>::wrapping_mul)
    };
}

/// Does what [`ReduceOp::apply`] does, if it has a loop for that. Says whether it has.
pub(super) fn apply(op: ReduceOp, element: Element, data: (&mut [u8], &[u8])) -> bool {
    match element {
        Element::Int => apply_as!(i32, op, data),
        Element::Unsigned => apply_as!(u32, op, data),
        Element::Long => apply_as!(i64, op, data),
        Element::UnsignedLong => apply_as!(u64, op, data),
        Element::Float => apply_as!(f32, op, data, |old, new| old + new, |old, new| old * new),
        Element::Double => apply_as!(f64, op, data, |old, new| old + new, |old, new| old * new),
        _ => return false,
    }
    true
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_loop_agrees_with_the_definition(old: [[u8; 32]; 2], operand: [[u8; 32]; 2]) {
            // No NaN, whose payload is the processor's choice.
            let [old, operand] = [old, operand].map(|it| Vec::from_iter(it.concat().iter().map(|byte| byte & 0xbf)));
            for (&op, &element) in ReduceOp::ALL.iter().flat_map(|op| Element::ALL.iter().map(move |it| (op, it))) {
                let (mut quick, mut plain) = (old.clone(), old.clone());
                if apply(op, element, (&mut quick, &operand)) {
                    op.apply_to_each(element, &mut plain, &operand);
                    prop_assert_eq!(quick, plain, "{:?} of {:?}", op, element);
                }
            }
        }
    }
}
