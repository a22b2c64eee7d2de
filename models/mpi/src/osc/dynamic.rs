//! Dynamic windows: the owner's table of regions, its lock, and the origin's cache of it.

use std::cell::RefCell;
use std::ops::Range;

use rankle_machine::host::Block;
use rankle_observation::{Address, Buffer, LockType, PAGE};
use rankle_sim_core::Probe;
use serde::{Deserialize, Serialize};

use super::lock::Hold;
use super::peer::{Path, Peer};
use super::state::{DYNAMIC_REGIONS_MAX, REGION_COUNT, REGIONS, REGIONS_LOCK};
use crate::error::{Error, ErrorClass, Result};

pub(super) const REGIONS_REFRESHED: Probe =
    Probe::new("an origin refreshed its cache of dynamic regions");

const READING: Hold = Hold::new(REGIONS_LOCK, LockType::Shared, 1 << 63);
const WRITING: Hold = Hold::new(REGIONS_LOCK, LockType::Exclusive, 1 << 63);

/// Dynamic windows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct DynamicSettings {
    /// What an origin holds while it translates an address.
    pub translation: Translation,
    /// Which count of regions a refresh of the cache goes by.
    pub region_count: RegionCount,
    /// What an attach does with the table's lock when the table is full.
    pub full_table: FullTable,
    /// What an attach of no bytes does.
    pub empty_region: EmptyRegion,
    /// How many regions the table holds, as `osc_rdma_max_attach` says, if it has a limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_attach: Option<u32>,
}

impl DynamicSettings {
    /// A table that keeps its lock when it is full is Open MPI's, and has its default size.
    fn limit(self) -> Option<u32> {
        self.max_attach.or((self.full_table == FullTable::KeepsLock).then_some(64))
    }
}

/// The locking around address translation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Translation {
    /// Nothing, but that a refresh takes `regions_lock` shared.
    #[default]
    Unlocked,
    /// `regions_lock`, exclusively, around that refresh too. As from Open MPI 4.1.1 to 4.1.4.
    UnderExclusiveLock,
}

/// The count of regions that a refresh copies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RegionCount {
    /// One read again under the lock.
    #[default]
    ReadUnderLock,
    /// The one read before the lock was taken, as in Open MPI 4.1.1.
    ReadBeforeLock,
}

/// An attach that finds no room.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum FullTable {
    /// It releases the lock, and returns its error.
    #[default]
    ReleasesLock,
    /// It returns its error with the lock held, as in Open MPI 4.1.1.
    KeepsLock,
}

/// An attach of no bytes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EmptyRegion {
    /// It is like any other.
    #[default]
    Recorded,
    /// It succeeds and leaves no record, so that its detach fails, as in Open MPI.
    Forgotten,
}

/// An origin's copy of one target's table.
#[derive(Default)]
pub(super) struct RegionCache {
    generation: u64,
    regions: Vec<Range<u64>>,
}

/// One rank's part in a dynamic window.
pub(super) struct Regions {
    settings: DynamicSettings,
    /// Whole pages, sorted, each with the addresses of the attachments that it serves.
    attached: RefCell<Vec<(Range<u64>, Vec<Address>)>>,
}

impl Regions {
    pub(super) fn new(settings: DynamicSettings) -> Self {
        Self { settings, attached: RefCell::default() }
    }

    /// `own` is this rank, as a peer.
    pub(super) async fn attach(&self, own: &Peer, base: Address, size: u64) -> Result {
        if size == 0 && self.settings.empty_region == EmptyRegion::Forgotten {
            return Ok(());
        }
        own.acquire(WRITING).await?;
        let inserted = self.insert(&own.state, base, size);
        if inserted.is_ok() || self.settings.full_table == FullTable::ReleasesLock {
            own.release(WRITING).await?;
        }
        inserted
    }

    fn insert(&self, state: &Block, base: Address, size: u64) -> Result {
        let pages = base.0 / PAGE * PAGE
            ..(base + size).0.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
        let mut attached = self.attached.borrow_mut();
        if let Some((_, users)) = attached.iter_mut().find(|(region, _)| holds(region, &pages)) {
            users.push(base);
            return Ok(());
        }
        if let Some(limit) = self.settings.limit().filter(|&it| attached.len() >= it as usize) {
            let cause = format!("all {limit} entries of the region table are in use");
            return Err(Error::runtime(ErrorClass::RmaAttach, cause));
        }
        if attached.len() >= DYNAMIC_REGIONS_MAX as usize {
            let cause =
                format!("a window has at most {DYNAMIC_REGIONS_MAX} regions in separate pages");
            return Err(Error::limit(ErrorClass::RmaAttach, cause));
        }
        let place = attached.partition_point(|(region, _)| region.start < pages.start);
        attached.insert(place, (pages, vec![base]));
        publish(state, &attached);
        Ok(())
    }

    pub(super) async fn detach(&self, own: &Peer, base: Address) -> Result {
        own.acquire(WRITING).await?;
        let removed = self.remove(&own.state, base);
        own.release(WRITING).await.and(removed)
    }

    fn remove(&self, state: &Block, base: Address) -> Result {
        let mut attached = self.attached.borrow_mut();
        if !attached.iter().any(|(_, users)| users.contains(&base)) {
            return Err(Error::runtime(ErrorClass::RmaAttach, "it has no record of the attach"));
        }
        attached.iter_mut().for_each(|(_, users)| users.retain(|&user| user != base));
        if let Some(unused) = attached.iter().position(|(_, users)| users.is_empty()) {
            attached.remove(unused);
            publish(state, &attached);
        }
        Ok(())
    }

    /// Checks that the peer's regions hold all of `data`.
    pub(super) async fn translate(&self, peer: &Peer, data: &Buffer) -> Result {
        if self.settings.translation == Translation::Unlocked {
            return self.search(peer, data).await;
        }
        peer.origin.premise(|| {
            format!(
                "wants {}'s regions_lock exclusive, while it translates an address",
                peer.rank()
            )
        });
        peer.acquire(WRITING).await?;
        let found = self.search(peer, data).await;
        peer.release(WRITING).await.and(found)
    }

    async fn search(&self, peer: &Peer, data: &Buffer) -> Result {
        let found = if matches!(peer.state_path, Path::Direct) {
            let count = peer.state.load(REGION_COUNT.index) as u32;
            cover(&Vec::from_iter(entries(&peer.state, REGIONS.index, count)), data)
        } else {
            self.refresh(peer).await?;
            cover(&peer.regions.borrow().regions, data)
        };
        let cause = || format!("it finds no region of {}'s that holds the access", peer.rank());
        if found { Ok(()) } else { Err(Error::runtime(ErrorClass::RmaRange, cause())) }
    }

    async fn refresh(&self, peer: &Peer) -> Result {
        let read_count = async || Ok::<_, Error>(peer.read_words(REGION_COUNT, 1).await?.load(0));
        let mut stamp = read_count().await?;
        if stamp as u32 == 0 {
            peer.regions.take();
        } else if stamp >> 32 != peer.regions.borrow().generation {
            REGIONS_REFRESHED.reach(peer.origin.sim());
            peer.origin.premise(|| {
                format!(
                    "needs {}'s regions_lock shared, to refresh its cache of regions",
                    peer.rank()
                )
            });
            peer.acquire(READING).await?;
            if self.settings.region_count == RegionCount::ReadUnderLock {
                stamp = read_count().await?;
            }
            let table = peer.read_words(REGIONS, 2 * stamp as u32).await?;
            peer.release(READING).await?;
            peer.regions.replace(RegionCache {
                generation: stamp >> 32,
                regions: entries(&table, 0, stamp as u32).collect(),
            });
        }
        Ok(())
    }
}

fn holds(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// Whether `regions`, which are in order of their starts, hold all of `data` between them.
fn cover(regions: &[Range<u64>], data: &Buffer) -> bool {
    let is_held = |bytes: Range<u64>| {
        let reach = |end: u64, region: &Range<u64>| {
            if region.start <= end { end.max(region.end) } else { end }
        };
        regions.iter().fold(bytes.start, reach) >= bytes.end
    };
    is_held(data.span()) || data.ranges().all(is_held)
}

fn entries(block: &Block, first: u32, count: u32) -> impl Iterator<Item = Range<u64>> {
    (first..first + 2 * count)
        .step_by(2)
        .map(|index| block.load(index)..block.load(index) + block.load(index + 1))
}

/// Writes the table where origins read it, under a new generation.
fn publish(state: &Block, attached: &[(Range<u64>, Vec<Address>)]) {
    for ((region, _), index) in attached.iter().zip((REGIONS.index..).step_by(2)) {
        state.store(index, region.start);
        state.store(index + 1, region.end - region.start);
    }
    let generation = (state.load(REGION_COUNT.index) >> 32) + 1;
    state.store(REGION_COUNT.index, generation << 32 | attached.len() as u64);
}
