//! How a rank learns the addresses of its peers.

use crate::host::Process;
use crate::observation::Rank;
use crate::transport::{Endpoint, Network, TransportKind};

/// The one source of endpoints. Every address is known from the start, so a look-up is instant.
pub(crate) struct AddressBook {
    pub(crate) network: Network,
}

impl AddressBook {
    /// An endpoint on the best `usable` transport that reaches `to`, if any does.
    pub(crate) async fn look_up(
        &self,
        from: &Process,
        to: Rank,
        usable: impl Fn(TransportKind) -> bool,
    ) -> Option<Endpoint> {
        self.network.endpoint(from, to, usable)
    }
}
