//! What a client asks of the NIC for one transfer, as with libfabric's flags.

use super::{Completion, Counter, Order};

/// The terms of one transfer. The NIC keeps them and its own settings, and the schedule may do
/// whatever else.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Terms {
    /// What the completion of a put must imply. A NIC that advertises less makes up for that with an
    /// acknowledgement. One that advertises enough is taken at its word.
    pub completion: Completion,
    /// The orders that it must keep.
    pub orders: Vec<Order>,
    /// Whether an atomic stays behind earlier atomics, whatever it may overtake besides.
    pub keeps_atomics_in_order: bool,
    /// Whether it and all later transfers to the peer stay behind all earlier ones.
    pub is_fence: bool,
    /// It makes a put a send, whose landing is counted here inside the receiver's progress engine.
    pub arrival: Option<Counter>,
}

impl Terms {
    /// Terms that ask for this completion, and for no order.
    pub fn new(completion: Completion) -> Self {
        let (orders, keeps_atomics_in_order, is_fence, arrival) = Default::default();
        Self { completion, orders, keeps_atomics_in_order, is_fence, arrival }
    }
}
