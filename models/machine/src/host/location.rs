//! Places that a transfer can name: application memory, or the runtime's own.

use std::cell::RefCell;
use std::fmt;
use std::ops::Range;
use std::rc::Rc;

use rankle_observation::{Address, LockWord, Rank};

use super::RemoteKey;

/// Memory that belongs to the runtime: protocol state, or a bounce buffer. It always lives in the
/// simulator, and for as long as anything names it. Clones name the same bytes. An access past its
/// end is an internal error.
#[derive(Debug, Clone)]
pub struct Block(Rc<BlockBytes>);

#[derive(Debug)]
struct BlockBytes {
    owner: Rank,
    bytes: RefCell<Box<[u8]>>,
    /// Ranks of the node that spin on it, and are parked until it is next written.
    watchers: RefCell<Vec<Rank>>,
}

impl Block {
    /// `len` zeroed bytes in the process `owner`.
    pub fn new(owner: Rank, len: u64) -> Self {
        let bytes = RefCell::new(vec![0; len as usize].into());
        Self(Rc::new(BlockBytes { owner, bytes, watchers: RefCell::default() }))
    }

    /// A copy of `bytes` in the process `owner`.
    pub fn holding(owner: Rank, bytes: &[u8]) -> Self {
        let block = Self::new(owner, bytes.len() as u64);
        block.write(0, bytes);
        block
    }

    /// The 64-bit word at `index`, under the name that traces and findings give it.
    pub fn word(&self, index: u32, name: &'static str) -> Word {
        Word { block: self.clone(), offset: u64::from(index) * 8, name }
    }

    /// The process that it is in.
    pub fn owner(&self) -> Rank {
        self.0.owner
    }

    pub(super) fn take_watchers(&self) -> Vec<Rank> {
        self.0.watchers.take()
    }

    pub(super) fn read(&self, offset: u64, into: &mut [u8]) {
        into.copy_from_slice(&self.0.bytes.borrow()[self.span(offset, into.len())]);
    }

    pub(super) fn write(&self, offset: u64, new: &[u8]) {
        let span = self.span(offset, new.len());
        self.0.bytes.borrow_mut()[span].copy_from_slice(new);
    }

    /// A protocol lays out its own blocks, so an access past the end is its bug.
    fn span(&self, offset: u64, len: usize) -> Range<usize> {
        let (size, end) = (self.0.bytes.borrow().len(), (offset as usize).saturating_add(len));
        assert!(
            end <= size,
            "{len} bytes at {offset} lie outside a block of {size} in {}",
            self.0.owner
        );
        offset as usize..end
    }

    /// A plain load of the word at `index`.
    pub fn load(&self, index: u32) -> u64 {
        let mut bytes = [0; 8];
        self.read(u64::from(index) * 8, &mut bytes);
        u64::from_le_bytes(bytes)
    }

    /// A plain store to the word at `index`.
    pub fn store(&self, index: u32, value: u64) {
        self.write(u64::from(index) * 8, &value.to_le_bytes());
    }
}

/// A named place in a [`Block`].
#[derive(Debug, Clone)]
pub struct Word {
    pub(super) block: Block,
    pub(super) offset: u64,
    name: &'static str,
}

impl Word {
    /// A plain load, by a rank that wants to be woken at the next write.
    pub(super) fn watch(&self, watcher: Rank) -> u64 {
        self.block.0.watchers.borrow_mut().push(watcher);
        self.block.load((self.offset / 8) as u32)
    }

    pub(super) fn as_lock(&self) -> LockWord {
        let identity =
            self.block.0.bytes.borrow().as_ptr().addr().wrapping_add(self.offset as usize);
        LockWord { identity, owner: self.block.owner(), name: self.name }
    }
}

impl fmt::Display for Word {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}'s {}", self.block.owner(), self.name)
    }
}

/// The start of some bytes, anywhere in the job.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Location {
    /// In a rank's application memory. A NIC takes the address on trust.
    Application(Rank, Address),
    /// The same, inside the region that the key names. A NIC refuses an access that is not.
    Registered(Rank, Address, RemoteKey),
    /// In the runtime's memory.
    Runtime(Word),
}

impl Location {
    /// Its owner and address, if it is in application memory.
    pub(crate) fn application(&self) -> Option<(Rank, Address)> {
        match *self {
            Self::Application(rank, address) | Self::Registered(rank, address, _) => {
                Some((rank, address))
            }
            Self::Runtime(_) => None,
        }
    }

    /// The place `bytes` further on.
    #[must_use]
    pub fn offset(&self, bytes: u64) -> Self {
        match self {
            Self::Application(rank, address) => Self::Application(*rank, *address + bytes),
            Self::Registered(rank, address, key) => Self::Registered(*rank, *address + bytes, *key),
            Self::Runtime(word) => {
                Self::Runtime(Word { offset: word.offset.saturating_add(bytes), ..word.clone() })
            }
        }
    }
}

impl From<Word> for Location {
    fn from(word: Word) -> Self {
        Self::Runtime(word)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Application(rank, _) | Self::Registered(rank, ..) => {
                write!(out, "{rank}'s memory")
            }
            Self::Runtime(word) => word.fmt(out),
        }
    }
}
