//! Window creation, and finding a peer on first use.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::host::{Block, RemoteKey};
use rankle_machine::transport::{AtomicScope, Counter};
use rankle_observation::{Address, Element, ReduceOp};
use rankle_sim_core::Map;

use super::selection::Selection;
use super::{OscRdmaSettings, StateRoute};
use crate::comm::Comm;
use crate::error::Result;
use crate::osc::peer::{Path, Peer, own_key};
use crate::osc::state::{self, DISP_UNIT};
use crate::osc::{Flavor, Region};

/// A registration key and an address.
const LISTING_BYTES: u64 = 16;

/// The runtime memory that one rank has registered.
struct Listing {
    state: Block,
    key: Option<RemoteKey>,
    /// A leader's share of the table that says where each rank lives.
    places: Option<Block>,
}

/// This rank's displacement unit and size, where every rank seems to have the same. An origin then
/// goes by its own, and not by the target's.
#[derive(Default)]
struct Uniform {
    displacement_unit: Option<u64>,
    size: Option<u64>,
}

impl Uniform {
    /// A quantity is uniform if its minimum is minus the minimum of its negatives.
    async fn agree(comm: &Comm, region: Region) -> Result<Self> {
        let (unit, size) = (region.displacement_unit as i64, region.size as i64);
        let mut longs = [unit, -unit, size, -size].map(i64::to_le_bytes);
        comm.allreduce(longs.as_flattened_mut(), Element::Long, ReduceOp::Min).await?;
        let [unit, minus_unit, size, minus_size] = longs.map(i64::from_le_bytes);
        Ok(Self {
            displacement_unit: (unit == minus_unit.wrapping_neg())
                .then_some(region.displacement_unit),
            size: (size == minus_size.wrapping_neg()).then_some(region.size),
        })
    }
}

pub(super) struct Peers {
    comm: Comm,
    flavor: Flavor,
    selection: Selection,
    state_route: StateRoute,
    listings: Rc<[Listing]>,
    known: RefCell<Map<u32, Rc<Peer>>>,
    uniform: Uniform,
    pub(super) releases: Counter,
}

impl Peers {
    pub(super) async fn new(
        settings: OscRdmaSettings,
        comm: &Comm,
        flavor: Flavor,
        region: Region,
    ) -> Result<Self> {
        let (selection, key) = (Selection::new(settings, comm), own_key(comm, region));
        // Without an endpoint to itself a rank must mix CPU atomics with the transport's.
        if selection.atomics != AtomicScope::NicAndCpu {
            selection.connect(comm, comm.rank()).await?;
        }
        let uniform = match flavor {
            Flavor::Dynamic => Uniform::default(),
            _ => Uniform::agree(comm, region).await?,
        };
        let state = state::new_block(comm.process().rank(), flavor, region);
        let listing = Listing { state, key, places: share_of_places(comm) };
        Ok(Self {
            comm: comm.clone(),
            flavor,
            selection,
            state_route: settings.state_route,
            listings: comm.allgather(listing, LISTING_BYTES).await?,
            known: RefCell::default(),
            uniform,
            releases: Counter::default(),
        })
    }

    pub(super) fn own_state(&self) -> &Block {
        &self.listings[self.comm.rank() as usize].state
    }

    pub(super) async fn get(&self, rank: u32) -> Result<Rc<Peer>> {
        if let Some(peer) = self.known.borrow().get(&rank) {
            return Ok(peer.clone());
        }
        let peer = Rc::new(Box::pin(self.resolve(rank)).await?);
        self.known.borrow_mut().insert(rank, peer.clone());
        Ok(peer)
    }

    /// Reads a peer of this node from the shared segment, and any other with two blocking gets,
    /// or one if the window is dynamic.
    async fn resolve(&self, rank: u32) -> Result<Peer> {
        let (origin, nodes) = (self.comm.process(), self.comm.nodes());
        let on_node = self.is_on_node(rank);
        let (node, local) = if on_node { nodes.place(rank) } else { self.read_place(rank).await? };
        let listing = &self.listings[nodes.members(node)[local as usize] as usize];
        let state = listing.state.clone();
        let paths = self.paths(rank, nodes.leader(node)).await;
        let region = match self.flavor {
            Flavor::Dynamic => None,
            _ if on_node => Some(self.region(&state, DISP_UNIT.index)),
            _ => {
                let first = state.word(DISP_UNIT.index, "window description");
                Some(self.region(&paths[0].read_words(origin, first.into(), 4).await?, 0))
            }
        };
        Ok(Peer::new(&self.comm, state, paths, (region, listing.key), &self.releases))
    }

    /// The window that the four `words` from `first` describe.
    fn region(&self, words: &Block, first: u32) -> Region {
        if let Some(size) = self.uniform.size.filter(|&size| size != words.load(first + 3)) {
            self.comm.process().premise(|| format!(
   "goes by its own window's size, {size} bytes, and not the target's {}: at creation, an allreduce \
    found min(size) = -min(-size), which it took to mean that all sizes are equal", words.load(first + 3)));
        }
        Region {
            displacement_unit: self.uniform.displacement_unit.unwrap_or(words.load(first)),
            base: Address(words.load(first + 2)),
            size: self.uniform.size.unwrap_or(words.load(first + 3)),
        }
    }

    fn is_on_node(&self, rank: u32) -> bool {
        self.comm.nodes().place(rank).0 == self.comm.nodes().place(self.comm.rank()).0
    }

    async fn read_place(&self, rank: u32) -> Result<(u32, u32)> {
        let share = places_per_leader(&self.comm);
        let (holder, entry) = (self.comm.nodes().leader(rank / share), rank % share);
        let places = self.listings[holder as usize].places.as_ref();
        let places = places.expect("each leader of several has a share of the table");
        let place = if self.is_on_node(holder) {
            places.load(entry)
        } else {
            let (path, entry) = (self.through(holder).await, places.word(entry, "rank table"));
            path.read_words(self.comm.process(), entry.into(), 1).await?.load(0)
        };
        Ok(((place >> 32) as u32, place as u32))
    }

    /// The paths to the state and to the data of `rank`.
    async fn paths(&self, rank: u32, leader: u32) -> [Path; 2] {
        let mapped = self.selection.cpu_atomics && self.is_on_node(rank);
        let is_self = rank == self.comm.rank();
        let alone = self.comm.nodes().members(self.comm.nodes().place(rank).0).len() == 1;
        let in_segment = matches!(self.flavor, Flavor::Allocate | Flavor::Shared);
        let data_path = if (mapped && in_segment) || (is_self && (mapped || alone)) {
            Path::Direct
        } else {
            self.through(if in_segment { leader } else { rank }).await
        };
        let state_path = match (self.state_route, &data_path) {
            // A rank's own words follow its data only where the CPU is atomic against the others.
            (StateRoute::WithData, Path::Direct)
                if self.selection.atomics == AtomicScope::NicOnly =>
            {
                if mapped && in_segment {
                    Path::Direct
                } else {
                    self.through(rank).await
                }
            }
            (StateRoute::WithData, _) => data_path.clone(),
            (StateRoute::Leader, _) if mapped => Path::Direct,
            (StateRoute::Leader, _) => self.through(leader).await,
        };
        [state_path, data_path]
    }

    async fn through(&self, rank: u32) -> Path {
        self.selection.connect(&self.comm, rank).await.into()
    }
}

fn places_per_leader(comm: &Comm) -> u32 {
    comm.size().div_ceil(comm.nodes().count())
}

/// This rank's share of the table of (node, local index), if it leads one of several nodes.
fn share_of_places(comm: &Comm) -> Option<Block> {
    let (nodes, share) = (comm.nodes(), places_per_leader(comm));
    let (node, local) = nodes.place(comm.rank());
    (local == 0 && nodes.count() > 1).then(|| {
        let places = Block::new(comm.process().rank(), u64::from(share) * 8);
        for (entry, rank) in (0..share).zip(node * share..comm.size()) {
            let (node, local) = nodes.place(rank);
            places.store(entry, u64::from(node) << 32 | u64::from(local));
        }
        places
    })
}
