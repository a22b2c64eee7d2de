//! Virtual and physical pages. A physical page needs a name of its own only while it is pinned: when
//! it is then unmapped, it keeps its bytes, and whoever pinned it goes on reaching those.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::{Rc, Weak};

use rankle_observation::{
    Address, Blame, CallId, Observation, PAGE, PageEvent, Rank, RegistrationId, pages_of,
};
use rankle_sim_core::Map;

use super::{Block, Host, Location};

/// A pinned physical page. It has bytes of its own once no virtual page maps it.
type Frame = OnceCell<Block>;

#[derive(Default)]
pub(crate) struct PageTable {
    pinned: RefCell<Map<(Rank, u64), Weak<Frame>>>,
    registrations: Cell<u64>,
    /// How many pinned pages have been unmapped.
    pub(crate) orphans: Cell<u64>,
}

/// The physical pages that some virtual ones had when they were registered.
pub(crate) struct Pinned {
    host: Weak<Host>,
    owner: Rank,
    id: RegistrationId,
    pub(crate) pages: Range<u64>,
    frames: Vec<Rc<Frame>>,
}

impl Host {
    pub(crate) fn pin(self: &Rc<Self>, owner: Rank, pages: Range<u64>) -> Pinned {
        let frame = |page| {
            let mut table = self.pages.pinned.borrow_mut();
            let entry = table.entry((owner, page)).or_default();
            entry.upgrade().unwrap_or_else(|| {
                let frame = Rc::default();
                *entry = Rc::downgrade(&frame);
                frame
            })
        };
        let id = RegistrationId(self.pages.registrations.get());
        self.pages.registrations.set(id.0 + 1);
        let frames = pages.clone().map(frame).collect();
        self.observe(Observation::Pages(owner, &PageEvent::Pinned(id, pages.clone())));
        Pinned { host: Rc::downgrade(self), owner, id, pages, frames }
    }

    /// `munmap` of the allocation that holds `address`, if any does.
    pub(crate) fn unmap(&self, rank: Rank, address: Address, by: Blame) {
        let Ok((base, len)) = self.memory.borrow().mapping(rank, address) else { return };
        self.observe(Observation::Pages(rank, &PageEvent::Unmapped(pages_of(base, len), by)));
        let mut table = self.pages.pinned.borrow_mut();
        for page in pages_of(base, if table.is_empty() { 0 } else { len }) {
            if let Some(frame) = table.swap_remove(&(rank, page)).and_then(|it| it.upgrade()) {
                let (start, orphan) = (Address(page * PAGE), Block::new(rank, PAGE));
                let mapped = PAGE.min(base.0 + len - start.0);
                orphan.write(0, &self.read(&Location::Application(rank, start), mapped, None));
                frame.get_or_init(|| orphan);
                self.pages.orphans.update(|orphans| orphans + 1);
            }
        }
        self.memory.borrow_mut().free(rank, address);
    }
}

impl Pinned {
    fn observe(&self, event: &PageEvent) {
        self.host.upgrade().inspect(|host| host.observe(Observation::Pages(self.owner, event)));
    }

    pub(crate) fn covers(&self, pages: &Range<u64>) -> bool {
        self.pages.start <= pages.start && pages.end <= self.pages.end
    }

    /// What the kernel would tell a library that had asked to hear of unmappings.
    pub(crate) fn has_lost_pages(&self) -> bool {
        self.frames.iter().any(|frame| frame.get().is_some())
    }

    pub(crate) fn grant(&self) {
        self.observe(&PageEvent::Granted(self.id));
    }

    /// Notes that `call` moves `len` bytes at `address` through it.
    pub(crate) fn serve(&self, address: Address, len: u64, call: CallId, function: &'static str) {
        self.observe(&PageEvent::Used(self.id, pages_of(address, len), call, function));
    }

    /// Where a NIC finds `address`, and how many of the `len` bytes from there lie together.
    pub(crate) fn translate(&self, address: Address, len: u64) -> (Location, u64) {
        let pages = pages_of(address, len);
        let orphan =
            |page: u64| self.frames.get(page.checked_sub(self.pages.start)? as usize)?.get();
        if let Some(block) = orphan(pages.start) {
            let (start, offset) = (Location::from(block.word(0, "old page")), address.0 % PAGE);
            return (start.offset(offset), len.min(PAGE - offset));
        }
        let lost = pages.into_iter().find(|&page| orphan(page).is_some());
        (
            Location::Application(self.owner, address),
            lost.map_or(len, |page| page * PAGE - address.0),
        )
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        self.observe(&PageEvent::Unpinned(self.id));
    }
}
