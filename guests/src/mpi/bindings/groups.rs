//! Groups.

use rankle_mpi::{ErrorClass, require};
use rankle_observation::{Group, Rank};

use super::objects::{Handle, Object};
use super::{Call, Done, peer, rank_number, refuse};
use crate::mpi::header::constant;

impl Object for Group {
    const NAME: &str = "group";
    const KIND: Handle = 2;
    const INVALID: ErrorClass = ErrorClass::Group;

    fn predefined(handle: Handle) -> Option<Self> {
        (handle == constant!(MPI_GROUP_EMPTY)).then(|| Self::from_iter([]))
    }
}

pub(super) fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, fifth, ..], groups) =
        (call.arguments, &call.objects.groups);
    if call.function == "MPI_Group_free" {
        return groups.remove(call.word(first)?).and_then(|_| call.set_word(first, 0));
    }
    let group = groups.get(first)?;
    match call.function {
        "MPI_Group_size" => call.set_int(second, group.size()),
        "MPI_Group_rank" => call.set_int(second, position(&group, call.mpi.process().rank())),
        "MPI_Group_translate_ranks" => {
            let other = groups.get(fourth)?;
            let translate = |rank| {
                peer(rank)?.map_or(Ok(rank), |_| Ok(position(&other, member(&group, rank)?)))
            };
            call.set_ints(
                fifth,
                &call.ints(third, second)?.into_iter().map(translate).collect::<Done<Vec<_>>>()?,
            )
        }
        "MPI_Group_compare" => call.set_int(third, compare(&group, &groups.get(second)?)),
        "MPI_Group_union" => {
            give(call, third, group.members().chain(groups.get(second)?.members()).collect())
        }
        "MPI_Group_intersection" => {
            give(call, third, select(&group, &groups.get(second)?, Option::is_some))
        }
        "MPI_Group_difference" => {
            give(call, third, select(&group, &groups.get(second)?, Option::is_none))
        }
        "MPI_Group_incl" | "MPI_Group_excl" | "MPI_Group_range_incl" | "MPI_Group_range_excl" => {
            let ranks = if call.function.contains("range") {
                spell_out(&group, &call.ints(third, 3 * second)?)?
            } else {
                call.ints(third, second)?
            };
            let named = ranks.iter().map(|&rank| member(&group, rank)).collect::<Done<Group>>()?;
            require(
                named.size() as usize == ranks.len(),
                ErrorClass::Rank,
                || "it names a rank twice",
            )?;
            give(
                call,
                fourth,
                if call.function.ends_with("incl") {
                    named
                } else {
                    select(&group, &named, Option::is_none)
                },
            )
        }
        _ => Err(call.rank.unimplemented()),
    }
}

pub(super) fn give(call: &Call<'_>, pointer: i64, group: Group) -> Done {
    call.set_word(
        pointer,
        if group.size() == 0 { constant!(MPI_GROUP_EMPTY) } else { call.objects.groups.add(group) },
    )
}

pub(super) fn compare(one: &Group, other: &Group) -> i64 {
    if one.members().eq(other.members()) {
        constant!(MPI_IDENT)
    } else if one.size() == other.size() && one.members().all(|it| other.position(it).is_some()) {
        constant!(MPI_SIMILAR)
    } else {
        constant!(MPI_UNEQUAL)
    }
}

fn position(group: &Group, rank: Rank) -> i64 {
    group.position(rank).map_or(constant!(MPI_UNDEFINED), i64::from)
}

fn member(group: &Group, rank: i64) -> Done<Rank> {
    let missing =
        || refuse(ErrorClass::Rank, format!("there is no rank {rank} among {}", group.size()));
    group.member(rank_number(rank)?).map_or_else(missing, Ok)
}

/// The members of `group` whose position in `other` is `wanted`.
fn select(group: &Group, other: &Group, wanted: fn(&Option<u32>) -> bool) -> Group {
    group.members().filter(|&it| wanted(&other.position(it))).collect()
}

/// The ranks of (first, last, stride) triples. Any more than the group has would be refused anyway.
fn spell_out(group: &Group, triples: &[i64]) -> Done<Vec<i64>> {
    let triples = triples.as_chunks().0;
    require(
        triples.iter().all(|[_, _, stride]| *stride != 0),
        ErrorClass::Arg,
        || "a range has a stride of 0",
    )?;
    let range = |&[first, last, stride]: &[i64; 3]| {
        (0..)
            .map(move |nth| first + nth * stride)
            .take_while(move |rank| (last - rank) * stride.signum() >= 0)
    };
    Ok(triples.iter().flat_map(range).take(group.size() as usize + 1).collect())
}
