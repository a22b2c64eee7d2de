//! The memory that a window has registered with the transports.

use std::cell::RefCell;

use rankle_machine::host::RemoteKey;
use rankle_observation::Address;
use smallvec::SmallVec;

use super::Mpi;

/// The key of one rank's part of a window, or of each attachment, with its base.
#[derive(Default)]
pub(super) struct Registrations(RefCell<SmallVec<[(Address, RemoteKey); 1]>>);

impl Registrations {
    pub(super) fn open(&self, mpi: &Mpi, base: Address, size: u64) {
        if size > 0 {
            self.0.borrow_mut().push((base, mpi.network().register(mpi.process(), base, size)));
        }
    }

    /// Closes the regions whose base is `unwanted`.
    pub(super) fn close(&self, mpi: &Mpi, unwanted: impl Fn(Address) -> bool) {
        self.0.borrow_mut().retain(|&mut (base, key)| {
            if unwanted(base) {
                let closed = mpi.network().deregister(mpi.process(), key);
                closed.expect("only its window closes a window's region");
            }
            !unwanted(base)
        });
    }
}
