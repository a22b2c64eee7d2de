//! What MPI keeps of uGNI in one process.

use std::cell::{OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::{Map, TaskId};

use super::Domain;

#[derive(Default)]
pub(super) struct Station {
    /// From `MPI_Init` on.
    pub(super) domain: OnceCell<Rc<Domain>>,
    pub(super) post_office: RefCell<PostOffice>,
}

#[derive(Default)]
pub(super) struct PostOffice {
    pub(super) mailboxes: Map<Rank, Mailbox>,
    /// How many of them are waiting for a datagram.
    pub(super) connecting: u32,
    pub(super) wildcards: u32,
    /// The peers whose datagrams have come and found no match.
    pub(super) callers: VecDeque<Rank>,
    /// The receive queue, which names a sender for each message.
    pub(super) notifications: Vec<Rank>,
    pub(super) overrun: bool,
}

/// One end of a connection.
#[derive(Default)]
pub(super) struct Mailbox {
    pub(super) state: Connection,
    /// How many messages have been numbered for the peer, and how many of them it has room for.
    pub(super) sent: u64,
    pub(super) allowed: u64,
    /// The others, by number.
    pub(super) backlog: VecDeque<(u64, TaskId)>,
    pub(super) arrived: Vec<TaskId>,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
pub(super) enum Connection {
    #[default]
    None,
    /// Its bound datagram awaits a match.
    Posted,
    /// The kernel has swapped the datagrams, and the process has not yet looked.
    Matched,
    Open,
}
