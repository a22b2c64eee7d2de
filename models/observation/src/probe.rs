//! Conditions that a thorough search should meet at least once.

use std::fmt;

use rankle_sim_core::Sim;

/// The part of the stack without which a probe cannot be reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Area {
    Anywhere,
    /// The RDMA NIC or uGNI.
    Nic,
    Ugni,
    OscUcx,
    DirectModex,
}

macro_rules! probes {
    ($($name:ident in $area:ident: $text:literal,)*) => {
        /// A named condition in the models. A clean search says little about one that it never met.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
                pub enum Probe {
            $(#[doc = $text] $name,)*
        }

        impl Probe {
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The condition, in words.
            pub fn name(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }

            pub fn area(self) -> Area {
                match self { $(Self::$name => Area::$area),* }
            }
        }
    };
}

probes! {
    LandedAfterCompletion in Anywhere: "a put landed after its completion was reported",
    Torn in Anywhere: "a transfer landed in two pieces",
    KeptInOrder in Anywhere: "a transfer waited for an earlier one",
    Overtook in Nic: "a transfer overtook an earlier one",
    SourceReadLate in Nic: "a NIC read a buffer late",
    Unexpected in Anywhere: "a message came before its receive",
    Rendezvous in Anywhere: "a message went by rendezvous",
    ReaderTurnedAway in Anywhere: "a shared lock was turned away",
    WriterTurnedAway in Anywhere: "an exclusive lock was turned away",
    BackedOff in Anywhere: "a retry loop ran long enough to back off",
    PostSlotTaken in Anywhere: "a post found its slot taken",
    RegionsRefreshed in Anywhere: "an origin refreshed its cache of dynamic regions",
    OverlapFlushed in OscUcx: "an accumulate waited for an overlapping one",
    AwaitedCommit in DirectModex: "a get waited for its target to commit",
    JoinedFetch in DirectModex: "a get joined another's fetch",
    ConnectionsCrossed in DirectModex: "two daemons connected to each other at once",
    OutOfCredits in Ugni: "a message waited for a connection or a credit",
    OutOfWildcards in Ugni: "a datagram found no wildcard",
    QueueOverran in Ugni: "a receive queue overran",
    CacheHit in Ugni: "a registration came from the cache",
}

const _: () = assert!(Probe::ALL.len() <= 64, "the engine keeps a bit for each");

impl Probe {
    pub fn reach(self, sim: &Sim) {
        sim.reach(self as u8);
    }

    pub fn among(bits: u64) -> Vec<Self> {
        Self::ALL.iter().copied().filter(|&probe| bits >> probe as u8 & 1 == 1).collect()
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}
