//! What a send carries.

use crate::host::Payload;

/// The bytes of one send. They are copied inside the call, as by `fi_inject`.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Message {
    /// Two words for the receiver to match on, like libfabric's tag and remote CQ data.
    pub header: [u64; 2],
    /// The data.
    pub payload: Payload,
    pub(super) wire_bytes: u64,
}

impl Message {
    /// The bytes of a header.
    pub const HEADER_BYTES: u64 = 16;

    /// A message that is as long on the wire as its header and its payload.
    #[inline]
    pub fn new(header: [u64; 2], payload: Payload) -> Self {
        Self { header, wire_bytes: Self::HEADER_BYTES + payload.len() as u64, payload }
    }

    /// The same message, timed as `bytes` in all. A model uses this where its own encoding is not
    /// the size of the real one.
    #[inline]
    #[must_use]
    pub fn with_wire_bytes(mut self, bytes: u64) -> Self {
        self.wire_bytes = bytes;
        self
    }
}
