//! What one rank really exposes in a window. Calls are validated against it; no protocol sees it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rankle_observation::{Address, Layout, Rank, Run};

use crate::error::{Error, ErrorClass, Result, require};
use crate::hints::WindowHints;
use crate::osc::{Flavor, Region};

#[derive(Clone, Default)]
pub(super) struct Exposure {
    window: Cell<Option<(Flavor, Region)>>,
    pub(super) hints: Cell<WindowHints>,
    /// In a shared window, how far into the segment its part is.
    pub(super) offset: Cell<u64>,
    /// The size of each attachment.
    attached: RefCell<BTreeMap<Address, u64>>,
}

impl Exposure {
    pub(super) fn begin(&self, flavor: Flavor, region: Region) {
        self.window.set(Some((flavor, region)));
    }

    pub(super) fn region(&self, owner: Rank) -> Result<Region> {
        let early = || {
            Error::runtime(
                ErrorClass::Win,
                format!("{owner} has not yet begun to create the window"),
            )
        };
        self.window.get().map(|(_, region)| region).ok_or_else(early)
    }

    /// The address of an access, if MPI allows it.
    pub(super) fn locate(
        &self,
        owner: Rank,
        displacement: u64,
        layout: &Layout,
    ) -> Result<Address> {
        let (region, extent) = (self.region(owner)?, layout.extent());
        if layout.is_empty() {
            return Ok(region.base);
        }
        if self.window.get().is_some_and(|(flavor, _)| flavor == Flavor::Dynamic) {
            let address = Address(displacement);
            let is_attached = |offset, len| self.has_attached(address + offset, len);
            if !is_attached(0, extent) {
                let stray = layout.runs().find(|run| !is_attached(run.offset, run.len));
                stray.map_or(Ok(()), |Run { len, .. }| {
                    let cause =
                        format!("{owner} has not attached the {len} bytes that it is aimed at");
                    Err(Error::program(ErrorClass::RmaRange, cause))
                })?;
            }
            return Ok(address);
        }
        region.locate(displacement, extent).ok_or_else(|| {
            let start = displacement.saturating_mul(region.displacement_unit);
            let end = start.saturating_add(extent);
            let cause =
                format!("bytes {start}..{end} lie outside the {} of {owner}'s window", region.size);
            Error::program(ErrorClass::RmaRange, cause)
        })
    }

    /// Whether one attachment, or several that adjoin, hold the `len` bytes at `address`.
    fn has_attached(&self, mut address: Address, len: u64) -> bool {
        let (attached, end) = (self.attached.borrow(), address + len);
        while address < end {
            match attached.range(..=address).next_back() {
                Some((&base, &size)) if address < base + size => address = base + size,
                _ => return false,
            }
        }
        true
    }

    pub(super) fn require_unattached(&self, base: Address, size: u64) -> Result {
        let attached = self.attached.borrow();
        let nearest = attached.range(..base + size.max(1)).next_back();
        let clear = nearest.is_none_or(|(&other, &other_size)| other + other_size.max(1) <= base);
        require(clear, ErrorClass::RmaAttach, || "some of that memory is already attached")
    }

    pub(super) fn attach(&self, base: Address, size: u64) {
        self.attached.borrow_mut().insert(base, size);
    }

    /// Returns the size.
    pub(super) fn detach(&self, base: Address) -> Result<u64> {
        let size = self.attached.borrow_mut().remove(&base);
        size.ok_or_else(|| {
            Error::program(ErrorClass::RmaRange, "nothing is attached at that address")
        })
    }

    pub(super) fn attachments(&self) -> Vec<(Address, u64)> {
        self.attached.borrow().iter().map(|(&base, &size)| (base, size)).collect()
    }
}
