//! What ranks have put and committed. It is stored once for the job, and a node's copy of it is a
//! [`View`]. Entries lie in one array, since there may be a million ranks.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::Map;

use crate::host::Payload;

/// Who may read a key.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Ranks of the same node.
    Local,
    /// Ranks of other nodes.
    Remote,
    /// All of them.
    Global,
}

/// Numbers the entries of the job from 1, in the order of their puts. 0 is none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct EntryId(u32);

struct Entry {
    /// Its owner's entry before it.
    previous: EntryId,
    /// Its key's place in `keys`.
    key: u32,
    /// Where its value ends in `values`. It starts where that of the job's entry before it ends.
    end: u32,
    packed_bytes: u32,
    /// How many fences its owner had entered when it was committed.
    fences_before: u32,
    scope: Scope,
}

#[derive(Clone, Default)]
struct Client {
    newest: EntryId,
    /// Its newest entry at its last commit, if it has made one.
    committed: Option<EntryId>,
    fences: u32,
}

/// How much of one rank's committed data a reader's node has.
#[derive(Clone, Copy)]
pub(super) enum View {
    /// All, since it is the same node.
    Local,
    /// What the job's first `fences` brought, and the entries up to `fetched`.
    Remote { fences: u32, fetched: EntryId },
}

pub(super) struct Store {
    clients: Vec<Client>,
    entries: Vec<Entry>,
    keys: Map<Rc<str>, ()>,
    values: Vec<u8>,
}

impl Store {
    pub(super) fn new(ranks: u32) -> Self {
        let (entries, keys, values) = Default::default();
        Self { clients: vec![Client::default(); ranks as usize], entries, keys, values }
    }

    pub(super) fn put(
        &mut self,
        rank: Rank,
        key: &str,
        value: &[u8],
        scope: Scope,
        packed_bytes: u32,
    ) {
        let known = self.keys.get_index_of(key);
        let key = known.unwrap_or_else(|| self.keys.insert_full(key.into(), ()).0) as u32;
        self.values.extend_from_slice(value);
        let end = self.values.len().try_into().expect("a job puts less than 4 GiB");
        let id =
            EntryId((self.entries.len() + 1).try_into().expect("a job makes fewer than 2³² puts"));
        let previous = std::mem::replace(&mut self.clients[rank.index()].newest, id);
        self.entries.push(Entry { previous, key, end, packed_bytes, fences_before: 0, scope });
    }

    /// Publishes what `rank` has put, and returns whether that was its first commit.
    pub(super) fn commit(&mut self, rank: Rank) -> bool {
        let client = &mut self.clients[rank.index()];
        let earlier = client.committed.replace(client.newest);
        let mut id = client.newest;
        while id > earlier.unwrap_or_default() {
            let entry = &mut self.entries[id.0 as usize - 1];
            (entry.fences_before, id) = (client.fences, entry.previous);
        }
        earlier.is_none()
    }

    /// Notes that `rank` enters a fence, and returns how many it has entered before.
    pub(super) fn enter_fence(&mut self, rank: Rank) -> u32 {
        let fences = &mut self.clients[rank.index()].fences;
        std::mem::replace(fences, *fences + 1)
    }

    /// The newest entry that `rank` has committed, if it has made a commit.
    pub(super) fn last_commit(&self, rank: Rank) -> Option<EntryId> {
        self.clients[rank.index()].committed
    }

    /// The committed entries of `rank`, newest first.
    fn committed(&self, rank: Rank) -> impl Iterator<Item = (EntryId, &Entry)> {
        let entry = |id: EntryId| Some((id, &self.entries[id.0.checked_sub(1)? as usize]));
        std::iter::successors(self.last_commit(rank).and_then(entry), move |it| {
            entry(it.1.previous)
        })
    }

    fn under(&self, rank: Rank, key: &str) -> impl Iterator<Item = (EntryId, &Entry)> {
        let keys = self.keys.keys();
        self.committed(rank).filter(move |(_, entry)| *keys[entry.key as usize] == *key)
    }

    /// Whether `rank` has committed `key`, in any scope.
    pub(super) fn has(&self, rank: Rank, key: &str) -> bool {
        self.under(rank, key).next().is_some()
    }

    /// The newest value of `key` that `view` shows.
    pub(super) fn get(&self, rank: Rank, key: &str, view: View) -> Option<Payload> {
        let (id, entry) = self.under(rank, key).find(|&(id, entry)| match view {
            View::Local => entry.scope != Scope::Remote,
            View::Remote { fences, fetched } => {
                entry.scope != Scope::Local && (entry.fences_before < fences || id <= fetched)
            }
        })?;
        let start = id.0.checked_sub(2).map_or(0, |before| self.entries[before as usize].end);
        Some(Payload::from_slice(&self.values[start as usize..entry.end as usize]))
    }

    /// The packed size of what `rank` has committed for other nodes.
    pub(super) fn remote_bytes(&self, rank: Rank) -> u64 {
        let leaving = self.committed(rank).filter(|(_, entry)| entry.scope != Scope::Local);
        leaving.map(|(_, entry)| u64::from(entry.packed_bytes)).sum()
    }
}
