//! MPI's functions on [groups](Group).

use rankle_observation::{Group, Rank};

use crate::error::{Error, ErrorClass, Result, require};

/// How alike two groups or communicators are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    /// `MPI_IDENT`: one communicator, or groups with the same members in the same order.
    Identical,
    /// `MPI_CONGRUENT`: two communicators with identical groups.
    Congruent,
    /// `MPI_SIMILAR`: the same members in another order.
    Similar,
    /// `MPI_UNEQUAL`.
    Unequal,
}

/// The process that has `rank` in `group`.
pub fn member(group: &Group, rank: u32) -> Result<Rank> {
    group.member(rank).ok_or_else(|| {
        Error::program(ErrorClass::Rank, format!("there is no rank {rank} among {}", group.size()))
    })
}

/// `MPI_Group_compare`.
pub fn compare(one: &Group, other: &Group) -> Likeness {
    if one.members().eq(other.members()) {
        Likeness::Identical
    } else if one.size() == other.size() && is_subset(one, other) {
        Likeness::Similar
    } else {
        Likeness::Unequal
    }
}

/// `MPI_Group_union`.
pub fn union(one: &Group, other: &Group) -> Group {
    one.members().chain(other.members()).collect()
}

/// `MPI_Group_intersection`.
pub fn intersection(one: &Group, other: &Group) -> Group {
    one.members().filter(|&it| other.position(it).is_some()).collect()
}

/// `MPI_Group_difference`.
pub fn difference(one: &Group, other: &Group) -> Group {
    one.members().filter(|&it| other.position(it).is_none()).collect()
}

/// `MPI_Group_incl`.
pub fn incl(group: &Group, ranks: &[u32]) -> Result<Group> {
    let named = ranks.iter().map(|&rank| member(group, rank)).collect::<Result<Group>>()?;
    require(named.size() as usize == ranks.len(), ErrorClass::Rank, || "it names a rank twice")?;
    Ok(named)
}

/// `MPI_Group_excl`.
pub fn excl(group: &Group, ranks: &[u32]) -> Result<Group> {
    Ok(difference(group, &incl(group, ranks)?))
}

pub(crate) fn is_subset(part: &Group, whole: &Group) -> bool {
    part.members().all(|it| whole.position(it).is_some())
}
