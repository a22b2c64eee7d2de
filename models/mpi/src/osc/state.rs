//! The layout of a rank's state block: the 64-bit words through which a window is synchronised.

use rankle_machine::host::Block;
use rankle_observation::Rank;

use super::{Flavor, Region};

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
pub(super) const DYNAMIC_REGIONS_MAX: u32 = 16_384;

pub(super) const GLOBAL_LOCK: Field = field(0, "global_lock");
pub(super) const LOCAL_LOCK: Field = field(1, "local_lock");
pub(super) const ACCUMULATE_LOCK: Field = field(2, "accumulate_lock");
pub(super) const POST_INDEX: Field = field(3, "post_index");
pub(super) const NUM_COMPLETE_MSGS: Field = field(37, "num_complete_msgs");
pub(super) const REGIONS_LOCK: Field = field(38, "regions_lock");
pub(super) const DISP_UNIT: Field = field(39, "disp_unit");
/// A generation in the high half, and a count in the low.
pub(super) const REGION_COUNT: Field = field(40, "region_count");
/// A base and a size for each region.
pub(super) const REGIONS: Field = field(41, "region table");

/// osc/sm has a ticket lock where the others have their global and local locks, and no regions.
pub(super) const NEXT_TICKET: Field = field(0, "lock.counter");
pub(super) const WRITER_TICKET: Field = field(1, "lock.write");
pub(super) const READER_TICKET: Field = field(38, "lock.read");

pub(super) const fn post_slot(slot: u32) -> Field {
    field(4 + slot, "post_peers slot")
}

pub(super) fn new_block(owner: Rank, flavor: Flavor, region: Region) -> Block {
    let regions = if flavor == Flavor::Dynamic { DYNAMIC_REGIONS_MAX } else { 1 };
    let block = Block::new(owner, u64::from(REGIONS.index + 2 * regions) * 8);
    block.store(DISP_UNIT.index, region.displacement_unit);
    block.store(REGIONS.index, region.base.0);
    block.store(REGIONS.index + 1, region.size);
    block
}
