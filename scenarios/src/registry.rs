//! The one-sided protocols that a program has added, so that files can name them.

use std::sync::{Arc, PoisonError, RwLock};

use rankle_mpi::protocol::Protocol;

static PROTOCOLS: RwLock<Vec<Arc<dyn Protocol>>> = RwLock::new(Vec::new());

/// Lets any scenario of this process choose `protocol`, by giving its name in the field `protocol`.
pub fn register_protocol(protocol: impl Protocol + 'static) {
    PROTOCOLS.write().unwrap_or_else(PoisonError::into_inner).push(Arc::new(protocol));
}

pub(crate) fn find(name: &str) -> Option<Arc<dyn Protocol>> {
    PROTOCOLS
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .iter()
        .rfind(|it| it.name() == name)
        .cloned()
}
