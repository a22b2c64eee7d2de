//! The layout of a rank's state block: the 64-bit words through which a window is synchronised.

/// One word of the block, under its name in osc/rdma.
#[derive(Debug, Clone, Copy)]
pub(super) struct Field {
    pub(super) index: u32,
    pub(super) name: &'static str,
}

const fn field(index: u32, name: &'static str) -> Field {
    Field { index, name }
}

pub(super) const POST_SLOTS: u32 = 32;

pub(super) const POST_INDEX: Field = field(3, "post_index");
pub(super) const NUM_COMPLETE_MSGS: Field = field(37, "num_complete_msgs");
/// Followed by the region count, and then by each region's base and size.
pub(super) const DISP_UNIT: Field = field(39, "disp_unit");
pub(super) const REGIONS: Field = field(41, "regions");

pub(super) const fn post_slot(slot: u32) -> Field {
    field(4 + slot, "post_peers slot")
}

/// The size of a block with room for `regions`.
pub(super) const fn bytes(regions: u32) -> u64 {
    (REGIONS.index + 2 * regions) as u64 * 8
}
