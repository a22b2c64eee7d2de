//! Pages, and the registrations that pin them for a NIC.

use std::ops::Range;

use super::{Address, Blame, CallId};

/// The bytes in a page.
pub const PAGE: u64 = 4096;

/// The numbers of the pages that `len` bytes at `address` touch.
pub fn pages_of(address: Address, len: u64) -> Range<u64> {
    address.0 / PAGE..(address + len).0.div_ceil(PAGE)
}

/// Tells registrations apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegistrationId(pub u64);

/// Something that happened to pages of one rank, which are given by their virtual numbers.
#[derive(Debug, Clone)]
pub enum PageEvent {
    /// They were given back, by the program itself or by the runtime.
    Unmapped(Range<u64>, Blame),
    /// A new registration holds them.
    Pinned(RegistrationId, Range<u64>),
    /// A call that asked for a registration was handed this one, new or not.
    Granted(RegistrationId),
    /// A call moved data through it.
    Used(RegistrationId, Range<u64>, CallId, &'static str),
    /// That registration is gone.
    Unpinned(RegistrationId),
}
