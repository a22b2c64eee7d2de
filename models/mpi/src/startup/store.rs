//! What ranks have put and committed. It is stored once for the job: a node's copy of it is a flag.

use std::fmt;

use super::Pml;

/// The packed size of a rank's choice of PML.
const PML_ENTRY: u64 = 32;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Key {
    FabricAddress,
    SharedMemoryAddress,
    Pml,
}

impl Key {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::FabricAddress => "btl.address",
            Self::SharedMemoryAddress => "btl.sm",
            Self::Pml => "pml.base.2.0",
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// Who may read a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Ranks of the same node.
    Local,
    /// Ranks of other nodes.
    Remote,
    Global,
}

/// One rank's keys.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Blob {
    scopes: [Option<Scope>; 3],
    /// The value of [`Key::Pml`]. An address has no value but that it is known.
    pub(super) pml: Pml,
}

impl Blob {
    /// `PMIx_Put`, which only stages the key in the client.
    pub(super) fn put(&mut self, key: Key, scope: Scope) {
        self.scopes[key as usize] = Some(scope);
    }

    pub(super) fn has(&self, key: Key) -> bool {
        self.scopes[key as usize].is_some()
    }

    /// Whether a reader that stands `Local` or `Remote` to the owner sees `key`.
    pub(super) fn shows(&self, key: Key, reader: Scope) -> bool {
        self.scopes[key as usize].is_some_and(|scope| scope == reader || scope == Scope::Global)
    }

    /// The bytes of it that leave the node.
    pub(super) fn remote_bytes(&self, address_bytes: u64) -> u64 {
        let entries = [(Key::FabricAddress, address_bytes), (Key::Pml, PML_ENTRY)];
        entries
            .into_iter()
            .filter(|&(key, _)| self.shows(key, Scope::Remote))
            .map(|(_, bytes)| bytes)
            .sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_says_who_sees_a_key_and_whether_it_leaves_the_node() {
        for (scope, seen, bytes) in [
            (Scope::Local, [true, false], 0),
            (Scope::Remote, [false, true], 9),
            (Scope::Global, [true, true], 9),
        ] {
            let mut blob = Blob::default();
            blob.put(Key::FabricAddress, scope);
            assert_eq!(
                [Scope::Local, Scope::Remote].map(|reader| blob.shows(Key::FabricAddress, reader)),
                seen
            );
            assert_eq!(blob.remote_bytes(9), bytes);
        }
    }
}
