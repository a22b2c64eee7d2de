//! Ranks and ordered sets of them.

use std::fmt;
use std::rc::Rc;

use rankle_sim_core::Actor;

/// A process, by its rank in `MPI_COMM_WORLD`. Ranks within other communicators are plain `u32`s.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rank(pub u32);

impl Rank {
    /// Its place in a table of all ranks.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Its name in decisions and traces.
    pub fn actor(self) -> Actor {
        Actor { role: "rank", index: self.0 }
    }
}

impl fmt::Display for Rank {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "rank {}", self.0)
    }
}

/// One thread of a process. The main thread is number 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId {
    /// Its process.
    pub rank: Rank,
    /// Which of its threads it is.
    pub number: u8,
}

macro_rules! thread_roles {
    ($($number:literal)*) => { ["rank", $(concat!("thread ", $number, " of rank")),*] };
}

impl ThreadId {
    const ROLES: [&str; 64] = thread_roles!(
        1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32
        33 34 35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
    );
    /// How many threads a process may have at once.
    pub const PER_RANK_MAX: usize = Self::ROLES.len();

    /// Its name in decisions and traces.
    pub fn actor(self) -> Actor {
        Actor { role: Self::ROLES[usize::from(self.number)], index: self.rank.0 }
    }
}

impl fmt::Display for ThreadId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.actor().fmt(out)
    }
}

/// An ordered set of processes. Clones share their storage.
#[derive(Debug, Clone)]
pub struct Group(Members);

#[derive(Debug, Clone)]
enum Members {
    /// World ranks `0..n`, with no table however large the job.
    First(u32),
    Listed(Rc<Listed>),
}

#[derive(Debug)]
struct Listed {
    in_order: Vec<Rank>,
    by_rank: Vec<(Rank, u32)>,
}

impl Group {
    /// The group of `MPI_COMM_WORLD`.
    pub fn world(size: u32) -> Self {
        Self(Members::First(size))
    }

    /// How many processes it holds.
    pub fn size(&self) -> u32 {
        match &self.0 {
            Members::First(size) => *size,
            Members::Listed(listed) => listed.in_order.len() as u32,
        }
    }

    /// The process at `position`.
    pub fn member(&self, position: u32) -> Option<Rank> {
        match &self.0 {
            Members::First(size) => (position < *size).then_some(Rank(position)),
            Members::Listed(listed) => listed.in_order.get(position as usize).copied(),
        }
    }

    /// Where `rank` stands in the group.
    pub fn position(&self, rank: Rank) -> Option<u32> {
        match &self.0 {
            Members::First(size) => (rank.0 < *size).then_some(rank.0),
            Members::Listed(listed) => {
                let found = listed.by_rank.binary_search_by_key(&rank, |&(member, _)| member);
                found.ok().map(|index| listed.by_rank[index].1)
            }
        }
    }

    /// The processes, in order.
    pub fn members(&self) -> impl Iterator<Item = Rank> {
        (0..self.size()).filter_map(|position| self.member(position))
    }
}

/// A rank that is named twice keeps its first place.
impl FromIterator<Rank> for Group {
    fn from_iter<I: IntoIterator<Item = Rank>>(ranks: I) -> Self {
        let mut by_rank: Vec<(Rank, u32)> = ranks.into_iter().zip(0..).collect();
        by_rank.sort_unstable();
        by_rank.dedup_by_key(|&mut (rank, _)| rank);
        by_rank.sort_unstable_by_key(|&(_, position)| position);
        let in_order: Vec<Rank> = by_rank.iter().map(|&(rank, _)| rank).collect();
        by_rank.iter_mut().zip(0..).for_each(|((_, position), closed_up)| *position = closed_up);
        by_rank.sort_unstable();
        Self(Members::Listed(Rc::new(Listed { in_order, by_rank })))
    }
}
