//! Making and freeing windows.

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{
    Address, Blame, Buffer, Call, Collective, Element, Group, Layout, Observation, PAGE,
};

use super::Mpi;
use super::collective::collective;
use super::epochs::Epochs;
use super::exposure::Exposure;
use super::memory::out_of_memory;
use super::registrations::Registrations;
use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result, require};
use crate::group::is_subset;
use crate::hints::WindowHints;
use crate::liberty::Liberty;
use crate::osc::{Flavor, Osc, Region, liberal};

/// One rank's handle to a window.
#[derive(Clone)]
pub struct Window(pub(super) Rc<WindowState>);

pub(super) struct WindowState {
    pub(super) comm: Comm,
    pub(super) osc: Box<dyn Osc>,
    pub(super) epochs: RefCell<Epochs>,
    pub(super) exposures: Rc<Vec<Exposure>>,
    flavor: Flavor,
    region: Region,
    /// Of a shared window: where this rank has mapped the parts of all.
    segment: Option<Range<u64>>,
    registrations: Registrations,
}

impl Window {
    /// The address of this rank's part.
    pub fn base(&self) -> Address {
        self.0.region.base
    }

    /// The processes that share the window.
    pub fn group(&self) -> &Group {
        self.0.comm.group()
    }

    /// `MPI_Win_shared_query`: the part of `rank`, as elements that this rank may load and store.
    pub fn shared_query(&self, rank: u32, element: Element) -> Result<Buffer> {
        let region = self.shared_part(rank)?;
        Ok(Buffer::new(region.base, Layout::contiguous(element, region.size / element.size())))
    }

    /// The same for ranks that each map the segment at an address of their own. `None` is
    /// `MPI_PROC_NULL`, which stands for the first part that is not empty.
    ///
    /// Of a window that is not shared, only the rank's own part is within its reach.
    pub fn shared_region(&self, rank: Option<u32>) -> Result<Region> {
        if matches!(self.0.flavor, Flavor::Create | Flavor::Allocate) {
            let (own, rank) = (self.0.region, rank.unwrap_or(self.0.comm.rank()));
            let nothing = Region { base: Address(0), size: 0, ..own };
            return self
                .0
                .comm
                .member(rank)
                .map(|_| if rank == self.0.comm.rank() { own } else { nothing });
        }
        let parts = (0..self.group().size()).map(|rank| self.shared_part(rank));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let first_filled = || parts.iter().position(|part| part.size > 0).unwrap_or(0) as u32;
        let rank = rank.unwrap_or_else(first_filled);
        let part = self.shared_part(rank)?;
        let offset = |rank: u32| self.0.exposures[rank as usize].offset.get();
        Ok(Region {
            base: Address(self.base().0 - offset(self.0.comm.rank()) + offset(rank)),
            ..part
        })
    }

    fn shared_part(&self, rank: u32) -> Result<Region> {
        self.0.require_flavor(Flavor::Shared)?;
        let peer = self.0.comm.member(rank)?;
        self.0.exposures[rank as usize].region(peer)
    }

    /// How the window was made, and this rank's part of it.
    pub fn own_part(&self) -> (Flavor, Region) {
        (self.0.flavor, self.0.region)
    }

    /// The group of the given ranks of the window, for `win_post` and `win_start`.
    pub fn subgroup(&self, ranks: impl IntoIterator<Item = u32>) -> Result<Group> {
        self.0.comm.subgroup(ranks)
    }
}

impl Mpi {
    /// `MPI_Win_create` on the span of `memory`, with its element as the unit of displacement.
    pub async fn win_create(&self, memory: &Buffer, comm: &Comm) -> Result<Window> {
        self.win_over(Flavor::Create, region_of(memory), comm).await
    }

    /// `MPI_Win_allocate` of `count` zeroed elements, which are also the unit of displacement.
    pub async fn win_allocate(
        &self,
        element: Element,
        count: u64,
        comm: &Comm,
    ) -> Result<(Window, Buffer)> {
        let memory = self.validate("MPI_Win_allocate", || self.allocate(element, count))?;
        Ok((self.win_over(Flavor::Allocate, region_of(&memory), comm).await?, memory))
    }

    /// `MPI_Win_allocate_shared`. The ranks' parts follow one another, in order.
    pub async fn win_allocate_shared(
        &self,
        element: Element,
        count: u64,
        comm: &Comm,
    ) -> Result<(Window, Buffer)> {
        let layout = Layout::contiguous(element, count);
        let map = |total| {
            let segment = *comm.share(|| self.process().allocate_shared(total));
            segment.ok_or_else(|| out_of_memory(total))
        };
        let window = self
            .win_over_segment((layout.len(), element.size()), WindowHints::default(), comm, map)
            .await?;
        Ok((window.clone(), Buffer::new(window.base(), layout)))
    }

    /// The same, where `map` maps the whole segment, given its size.
    pub async fn win_over_segment(
        &self,
        (size, displacement_unit): (u64, u64),
        hints: WindowHints,
        comm: &Comm,
        map: impl FnOnce(u64) -> Result<Address>,
    ) -> Result<Window> {
        self.validate("MPI_Win_allocate_shared", || {
            comm.require_intra()?;
            require(
                comm.nodes().count() == 1,
                ErrorClass::RmaShared,
                || "its ranks are on several nodes; --nodes 1 puts them on one",
            )
        })?;
        let create = async || {
            let has_gap = hints.noncontiguous
                && self.liberties().takes(Liberty::WaivedGuarantee, self.process());
            let sizes =
                comm.allgather(if has_gap { size.saturating_add(PAGE) } else { size }, 8).await?;
            let total =
                |sizes: &[u64]| sizes.iter().fold(0, |sum: u64, &size| sum.saturating_add(size));
            let start = map(total(&sizes))?;
            let region = Region {
                base: start + total(&sizes[..comm.rank() as usize]),
                size,
                displacement_unit,
            };
            self.create_window(Flavor::Shared, region, Some(start.0..start.0 + total(&sizes)), comm)
                .await
        };
        self.call(collective(Collective::WinAllocateShared, comm), create).await
    }

    /// `MPI_Win_create_dynamic`.
    pub async fn win_create_dynamic(&self, comm: &Comm) -> Result<Window> {
        let nothing = Region { base: Address(0), size: 0, displacement_unit: 1 };
        self.win_over(Flavor::Dynamic, nothing, comm).await
    }

    /// Makes a window of any flavor but shared, over memory that is there already.
    pub async fn win_over(&self, flavor: Flavor, region: Region, comm: &Comm) -> Result<Window> {
        let kind = match flavor {
            Flavor::Allocate => Collective::WinAllocate,
            Flavor::Dynamic => Collective::WinCreateDynamic,
            _ => Collective::WinCreate,
        };
        self.validate(kind.function(), || {
            comm.require_intra().and(self.require_mapped(region.base, region.size))
        })?;
        self.call(collective(kind, comm), async || {
            self.create_window(flavor, region, None, comm).await
        })
        .await
    }

    async fn create_window(
        &self,
        flavor: Flavor,
        region: Region,
        segment: Option<Range<u64>>,
        parent: &Comm,
    ) -> Result<Window> {
        let comm = parent.duplicate();
        let exposures = comm.share(|| vec![Exposure::default(); comm.size() as usize]);
        let own = &exposures[comm.rank() as usize];
        own.begin(flavor, region);
        own.offset.set(segment.as_ref().map_or(0, |segment| region.base.0 - segment.start));
        if matches!(flavor, Flavor::Allocate | Flavor::Shared) {
            self.soil(region.base, region.size);
        }
        self.disclose(Observation::Exposed(
            self.process().rank(),
            &exposure(&comm, region.base, region.size, &segment),
        ));
        let registrations = Registrations::default();
        registrations.open(self, region.base, region.size);
        let osc = match liberal::Habits::of(&comm) {
            Some(habits) => Box::pin(liberal::create(comm.clone(), flavor, habits)).await?,
            None => self.job.protocol.create(comm.clone(), flavor, region).await?,
        };
        Ok(Window(Rc::new(WindowState {
            comm,
            osc,
            epochs: RefCell::default(),
            exposures,
            flavor,
            region,
            segment,
            registrations,
        })))
    }

    /// Gives a window the info hints that `function` was given. What they promise must be true.
    pub fn win_set_hints(
        &self,
        function: &'static str,
        hints: WindowHints,
        Window(window): &Window,
    ) -> Result {
        window.own_exposure().hints.set(hints);
        let promised = window.exposures.iter().zip(window.comm.group().members());
        self.validate(function, || {
            for (exposure, rank) in promised.take_while(|_| hints.same_size || hints.same_disp_unit) {
                let (ours, theirs) = (window.region, exposure.region(rank)?);
                for (hint, is_given, ours, theirs) in [
                    ("same_size", hints.same_size, ours.size, theirs.size),
                    ("same_disp_unit", hints.same_disp_unit, ours.displacement_unit, theirs.displacement_unit),
                ] {
                    require(!is_given || ours == theirs, ErrorClass::InfoValue, || {
                        format!("it has the info hint {hint}, but gives {ours} where {rank} gives {theirs}")
                    })?;
                }
            }
            Ok(())
        })
    }

    /// `MPI_Win_attach`, of the span of `memory`.
    pub async fn win_attach(&self, memory: &Buffer, Window(window): &Window) -> Result {
        let (Region { base, size, .. }, own) = (region_of(memory), window.own_exposure());
        self.validate("MPI_Win_attach", || {
            window.require_flavor(Flavor::Dynamic)?;
            self.require_mapped(base, size)?;
            own.require_unattached(base, size)
        })?;
        let attach = async || {
            window.registrations.open(self, base, size);
            window.osc.attach(base, size).await
        };
        self.call(Call::Local("MPI_Win_attach"), attach).await?;
        own.attach(base, size);
        self.disclose(Observation::Exposed(
            self.process().rank(),
            &exposure(&window.comm, base, size, &None),
        ));
        Ok(())
    }

    /// `MPI_Win_detach`.
    pub async fn win_detach(&self, base: Address, Window(window): &Window) -> Result {
        let size = self.validate("MPI_Win_detach", || {
            window.require_flavor(Flavor::Dynamic)?;
            window.own_exposure().detach(base)
        })?;
        self.withdraw(window, base, size);
        window.registrations.close(self, |it| it == base);
        self.call(Call::Local("MPI_Win_detach"), async || window.osc.detach(base).await).await
    }

    /// `MPI_Win_free`.
    pub async fn win_free(&self, window: &Window) -> Result {
        let Window(window) = window;
        self.validate("MPI_Win_free", || window.epochs.borrow_mut().free())?;
        self.call(collective(Collective::WinFree, &window.comm), async || window.osc.free().await)
            .await?;
        for (base, size) in window.own_exposure().attachments() {
            self.withdraw(window, base, size);
        }
        self.withdraw(window, window.region.base, window.region.size);
        window.registrations.close(self, |_| true);
        if matches!(window.flavor, Flavor::Allocate | Flavor::Shared) {
            self.process().unmap(window.region.base, Blame::Runtime);
        }
        Ok(())
    }

    fn withdraw(&self, window: &WindowState, base: Address, size: u64) {
        self.disclose(Observation::Withdrawn(
            self.process().rank(),
            &exposure(&window.comm, base, size, &window.segment),
        ));
    }
}

impl WindowState {
    pub(super) fn own_exposure(&self) -> &Exposure {
        &self.exposures[self.comm.rank() as usize]
    }

    fn require_flavor(&self, flavor: Flavor) -> Result {
        self.epochs.borrow().require_not_freed()?;
        let wrong = || {
            Error::program(
                ErrorClass::RmaFlavor,
                format!("the window's flavor is {:?}, not {flavor:?}", self.flavor),
            )
        };
        if self.flavor == flavor { Ok(()) } else { Err(wrong()) }
    }

    pub(super) fn require_members(&self, group: &Group) -> Result {
        require(
            is_subset(group, self.comm.group()),
            ErrorClass::Rank,
            || "its group has a rank from outside the window",
        )
    }
}

fn exposure(
    comm: &Comm,
    base: Address,
    size: u64,
    segment: &Option<Range<u64>>,
) -> rankle_observation::Exposure {
    rankle_observation::Exposure {
        window: comm.context(),
        bytes: base.0..base.0 + size,
        segment: segment.clone(),
    }
}

fn region_of(memory: &Buffer) -> Region {
    let displacement_unit = memory.layout.element().size();
    Region { base: memory.address, size: memory.layout.extent(), displacement_unit }
}
