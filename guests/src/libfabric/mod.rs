//! A stand-in for libfabric, with one provider: the machine's RDMA NIC.
//!
//! It grants what is asked and no more, so the schedule may break any guarantee that a library has not
//! asked for. The library's objects are blocks on its own heap, and their state is here.

mod abi;
mod completion;
mod functions;
mod info;
mod objects;
mod receive;
mod transmit;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_machine::host::{Block, RemoteKey};
use rankle_machine::transport::CompletionQueue;
use rankle_observation::{Address, Operation, Rank};
use rankle_sim_core::Map;

pub(crate) use functions::{EXPORTED, slots, tables_in_c};

use objects::{Endpoint, Object};
use transmit::Part;

/// What the providers of a job know of each other, as NICs would learn from packets.
#[derive(Default)]
pub(crate) struct Directory {
    /// An endpoint's name is its place here.
    endpoints: RefCell<Vec<Rc<Endpoint>>>,
    /// Each region by its key as the library has it, with the address that an offset of 0 stands for.
    regions: RefCell<Map<(Rank, u64), (RemoteKey, u64)>>,
}

/// A send, between its posting and its match.
struct Message {
    to: Rc<Endpoint>,
    from: u64,
    /// `FI_MSG` or `FI_TAGGED`, and any `FI_REMOTE_CQ_DATA`.
    flags: u64,
    tag: u64,
    data: u64,
    bytes: Block,
    len: u64,
    /// Its send, if that is complete only once it is matched.
    awaited: Option<Rc<transmit::Posted>>,
}

/// One transfer between the memory of two ranks.
pub(crate) struct Transfer {
    pub(crate) kind: TransferKind,
    pub(crate) target: Rank,
    pub(crate) remote: Address,
    /// Where a write's data is, or where a read's goes.
    pub(crate) local: Option<Address>,
    pub(crate) len: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TransferKind {
    Read,
    Write,
    /// An atomic that is sure to write.
    Update,
    /// One that writes only if a comparison holds, or never.
    Fetch,
}

/// Says which one-sided operation a transfer is for, if any.
pub(crate) type Attribution = Box<dyn Fn(&Transfer) -> Option<Rc<Operation>>>;

/// The libfabric of one rank.
pub(crate) struct Provider {
    directory: Rc<Directory>,
    attribution: Attribution,
    objects: RefCell<Map<Address, Object>>,
    /// The `mr_mode` of its first domain. Components that share a domain must all be told the same.
    mr_mode: Cell<Option<i32>>,
    /// The blocks of closed regions, which serve new ones.
    spare_regions: RefCell<Vec<Address>>,
    /// What it has posted, by the number that the NIC's completion has.
    completions: CompletionQueue,
    parts: RefCell<Map<u64, Part>>,
    parts_posted: Cell<u64>,
    mailbox: Rc<Mailbox>,
}

/// The sends that are on their way to a rank, by the number that their arrival has.
#[derive(Default)]
struct Mailbox {
    arrivals: CompletionQueue,
    messages: RefCell<Map<u64, Message>>,
    sent: Cell<u64>,
}

impl Provider {
    pub(crate) fn new(directory: &Rc<Directory>, attribution: Attribution) -> Self {
        let (objects, mr_mode, spare_regions, completions, parts, parts_posted, mailbox) =
            Default::default();
        let directory = directory.clone();
        Self {
            directory,
            attribution,
            objects,
            mr_mode,
            spare_regions,
            completions,
            parts,
            parts_posted,
            mailbox,
        }
    }
}

/// Messages name their endpoints, which name their mailboxes.
impl Drop for Directory {
    fn drop(&mut self) {
        for endpoint in self.endpoints.get_mut() {
            endpoint.mailbox.messages.take();
            endpoint.inbox.take();
        }
    }
}
