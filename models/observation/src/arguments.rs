//! What a send, a receive or a collective is given besides its peers.

use serde::{Deserialize, Serialize};

use std::fmt;

use super::{Buffer, CallId, Envelope, Rank, ReduceOp};

/// The buffers that a call holds until it is [complete](super::Observation::Completed).
#[derive(Debug, Clone, Copy)]
pub struct Arguments<'a> {
    /// Those that it sends from.
    pub reads: &'a [Buffer],
    /// Those that it receives into.
    pub writes: &'a [Buffer],
    /// What it does with them.
    pub role: Role,
    /// Of [`Flow::Routed`]: the position of the peer of each read, and of each write.
    pub peers: [&'a [u32]; 2],
}

/// What a call does with its buffers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It sends a message.
    Send(SendMode),
    /// It receives one.
    Receive,
    /// It takes part in a collective, which may be a reduction.
    Collective(Flow, Option<Reduction>),
    /// Nothing that concerns another rank's call. A one-sided call's operation has the buffers.
    Alone,
}

/// What the return of a send may depend on.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum SendMode {
    /// On the receive, if the message is large.
    #[default]
    Standard,
    /// On the receive, always.
    Synchronous,
    /// As for a standard send. The program promises that the receive has been posted.
    Ready,
    /// On nothing, since the message is copied to a buffer that the program has attached.
    Buffered,
}

/// Whose data reaches whom in a collective.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flow {
    /// There is none, and each rank waits for all.
    Barrier,
    /// The root's reaches all.
    FromRoot,
    /// That of all reaches the root.
    ToRoot,
    /// That of any rank may reach any other, and has one type signature.
    AllToAll,
    /// The same with a buffer for each peer, and a signature for each pair.
    Pairwise,
    /// Each buffer has a peer of its own, and those of two peers match in order.
    Routed,
}

/// The operation of a reduction.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reduction {
    /// One of MPI's.
    Predefined(ReduceOp),
    /// A function of the program's.
    User,
}

impl fmt::Display for Reduction {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Predefined(op) => op.fmt(out),
            Self::User => out.write_str("an operation of its own"),
        }
    }
}

/// A receive has taken a message.
#[derive(Debug, Clone, Copy)]
pub struct Match {
    /// The message's.
    pub envelope: Envelope,
    /// The call that posted the receive, if that can be seen.
    pub receive: Option<CallId>,
    /// How many earlier messages with the same envelope it has overtaken.
    pub overtaken: usize,
}

impl Envelope {
    /// Whether a receive with this sender and tag, where `None` is a wildcard, takes the message.
    pub fn fits(&self, from: Option<Rank>, tag: Option<u32>) -> bool {
        from.is_none_or(|from| from == self.from) && tag.is_none_or(|tag| tag == self.tag)
    }
}
