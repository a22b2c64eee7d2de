//! Groups.

use rankle_mpi::group::{self, Likeness};
use rankle_mpi::{ErrorClass, require};
use rankle_observation::{Group, Rank};

use super::{Call, Done, or_undefined, peer, rank_number};
use crate::mpi::abi::*;

pub(in crate::mpi) fn give(call: &Call<'_>, out: Out<MPI_Group>, group: Group) -> Done {
    if group.size() == 0 { out.write(call, MPI_GROUP_EMPTY) } else { call.give(out, group) }
}

pub(in crate::mpi) fn code(likeness: Likeness) -> Int {
    match likeness {
        Likeness::Identical => MPI_IDENT,
        Likeness::Congruent => MPI_CONGRUENT,
        Likeness::Similar => MPI_SIMILAR,
        Likeness::Unequal => MPI_UNEQUAL,
    }
}

pub(in crate::mpi) fn position(group: &Group, rank: Rank) -> Int {
    or_undefined(group.position(rank).map(u64::from))
}

pub(in crate::mpi) fn translate(
    call: &Call<'_>,
    from: MPI_Group,
    ranks: &[Int],
    to: MPI_Group,
    out: Out<Int>,
) -> Done {
    let (from, to) = (call.get(from)?, call.get(to)?);
    let translate = |&rank: &Int| match peer(rank)? {
        Some(rank) => Ok(position(&to, group::member(&from, rank)?)),
        None => Ok(MPI_PROC_NULL),
    };
    out.write_all(call, &ranks.iter().map(translate).collect::<Done<Vec<_>>>()?)
}

pub(in crate::mpi) fn select(
    call: &Call<'_>,
    function: fn(&Group, &[u32]) -> rankle_mpi::Result<Group>,
    group: MPI_Group,
    ranks: Vec<Int>,
    out: Out<MPI_Group>,
) -> Done {
    let (group, ranks) = (call.get(group)?, ranks.into_iter().map(rank_number));
    give(call, out, function(&group, &ranks.collect::<Done<Vec<_>>>()?)?)
}

/// The ranks of (first, last, stride) triples. Any more than the job has would be refused anyway.
pub(in crate::mpi) fn in_ranges(call: &Call<'_>, count: Int, ranges: Ranges) -> Done<Vec<Int>> {
    let ints = In::<Int>::new(ranges.0).read_all(call, count.saturating_mul(3))?;
    let triples = ints.as_chunks::<3>().0;
    require(triples.iter().all(|it| it[2] != 0), ErrorClass::Arg, || "a range has a stride of 0")?;
    let range = |&[first, last, stride]: &[Int; 3]| {
        std::iter::successors(Some(first), move |rank| rank.checked_add(stride))
            .take_while(move |&rank| if stride > 0 { rank <= last } else { rank >= last })
    };
    Ok(triples.iter().flat_map(range).take(call.mpi.size() as usize + 1).collect())
}
