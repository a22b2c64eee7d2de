//! Making and freeing windows.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::Mpi;
use super::communication::collective;
use super::epochs::Epochs;
use crate::comm::Comm;
use crate::error::{ErrorClass, Result, require};
use crate::observation::{Address, Buffer, Collective, Element, Group};
use crate::osc::{Flavor, Osc, Region};

/// One rank's handle to a window.
#[derive(Clone)]
pub struct Window(pub(super) Rc<WindowState>);

pub(super) struct WindowState {
    pub(super) comm: Comm,
    pub(super) osc: Box<dyn Osc>,
    pub(super) epochs: RefCell<Epochs>,
    /// What each rank really exposes. Calls are validated against it; no protocol sees it.
    pub(super) regions: Rc<Vec<Cell<Option<Region>>>>,
    flavor: Flavor,
    region: Region,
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

    /// The group of the given ranks of the window, for `win_post` and `win_start`.
    pub fn subgroup(&self, ranks: impl IntoIterator<Item = u32>) -> Result<Group> {
        self.0.comm.subgroup(ranks)
    }
}

impl Mpi {
    /// `MPI_Win_create` on the span of `memory`, with its element as the unit of displacement.
    pub async fn win_create(&self, memory: &Buffer, comm: &Comm) -> Result<Window> {
        let region = region_of(memory);
        self.validate("MPI_Win_create", || self.require_mapped(region.base, region.size))?;
        self.create_window(Collective::WinCreate, Flavor::Create, region, comm).await
    }

    /// `MPI_Win_allocate` of `count` zeroed elements, which are also the unit of displacement.
    pub async fn win_allocate(
        &self,
        element: Element,
        count: u64,
        comm: &Comm,
    ) -> Result<(Window, Buffer)> {
        let memory = self.validate("MPI_Win_allocate", || self.allocate(element, count))?;
        let window =
            self.create_window(Collective::WinAllocate, Flavor::Allocate, region_of(&memory), comm);
        Ok((window.await?, memory))
    }

    async fn create_window(
        &self,
        kind: Collective,
        flavor: Flavor,
        region: Region,
        parent: &Comm,
    ) -> Result<Window> {
        let create = async || {
            let comm = parent.duplicate();
            let regions = comm.share(|| vec![Cell::new(None); comm.size() as usize]);
            regions[comm.rank() as usize].set(Some(region));
            let osc = self.job.protocol.create(comm.clone(), flavor, region).await?;
            let epochs = RefCell::default();
            Ok(Window(Rc::new(WindowState { comm, osc, epochs, regions, flavor, region })))
        };
        self.call(collective(kind, parent), create).await
    }

    /// `MPI_Win_free`.
    pub async fn win_free(&self, window: &Window) -> Result {
        let Window(window) = window;
        self.validate("MPI_Win_free", || window.epochs.borrow_mut().free())?;
        self.call(collective(Collective::WinFree, &window.comm), async || window.osc.free().await)
            .await?;
        if window.flavor == Flavor::Allocate {
            let process = self.process();
            process.host.memory.borrow_mut().free(process.rank(), window.region.base);
        }
        Ok(())
    }
}

impl WindowState {
    pub(super) fn require_members(&self, group: &Group) -> Result {
        let stranger = group.members().find(|&rank| self.comm.group().position(rank).is_none());
        require(
            stranger.is_none(),
            ErrorClass::Rank,
            || "its group has a rank from outside the window",
        )
    }
}

fn region_of(memory: &Buffer) -> Region {
    let displacement_unit = memory.layout.element().size();
    Region { base: memory.address, size: memory.layout.extent(), displacement_unit }
}
