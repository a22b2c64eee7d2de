//! Info objects. Hints are kept and reported, and none changes what the models do.

use rankle_mpi::{ErrorClass, require};
use rankle_sim_core::Map;

use super::objects::Handle;
use super::{Call, Done, natural, refuse};
use crate::mpi::abi::*;

pub(in crate::mpi) const WINDOW_HINTS: [(&str, &str); 6] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
];

pub(in crate::mpi) type Info = Map<Vec<u8>, Vec<u8>>;

/// The hints of an argument, which may be null.
pub(super) fn hints(call: &Call<'_>, handle: MPI_Info) -> Done<Info> {
    if handle == MPI_INFO_NULL { Ok(Info::default()) } else { call.get(handle) }
}

pub(in crate::mpi) fn set(
    call: &Call<'_>,
    handle: MPI_Info,
    key: In<Char>,
    value: In<Char>,
) -> Done {
    let mut info = call.own(handle)?;
    info.insert(read_key(call, key)?, text(call, value, MPI_MAX_INFO_VAL, ErrorClass::InfoValue)?);
    call.objects.infos.set(handle, info);
    Ok(())
}

pub(in crate::mpi) fn delete(call: &Call<'_>, handle: MPI_Info, key: In<Char>) -> Done {
    let mut info = call.own(handle)?;
    let was_there = info.shift_remove(&read_key(call, key)?).is_some();
    require(was_there, ErrorClass::InfoNoKey, || "there is no such key")?;
    call.objects.infos.set(handle, info);
    Ok(())
}

pub(in crate::mpi) fn get(
    call: &Call<'_>,
    handle: MPI_Info,
    key: In<Char>,
    most: Int,
    value: Out<Char>,
    flag: Out<Flag>,
) -> Done {
    let Some(text) = look_up(call, handle, key, flag)? else { return Ok(()) };
    value.write_string(call, &text, most.saturating_add(1)).map(drop)
}

pub(in crate::mpi) fn get_valuelen(
    call: &Call<'_>,
    handle: MPI_Info,
    key: In<Char>,
    len: Out<Int>,
    flag: Out<Flag>,
) -> Done {
    look_up(call, handle, key, flag)?.map_or(Ok(()), |text| len.write(call, text.len() as Int))
}

pub(in crate::mpi) fn get_nthkey(
    call: &Call<'_>,
    handle: MPI_Info,
    nth: Int,
    key: Out<Char>,
) -> Done {
    match call.get(handle)?.get_index(natural(nth, ErrorClass::Arg, "index")? as usize) {
        Some((text, _)) => key.write_string(call, text, MPI_MAX_INFO_KEY + 1).map(drop),
        None => refuse(ErrorClass::Arg, format!("there is no key number {nth}")),
    }
}

pub(in crate::mpi) fn add_hints(call: &Call<'_>, owner: impl Handle, handle: MPI_Info) -> Done {
    call.get(owner)?;
    let new = hints(call, handle)?;
    call.objects.annotate(owner, |it| it.hints.extend(new));
    Ok(())
}

/// The value of each `known` hint, which is its default unless the program has given another.
pub(in crate::mpi) fn hints_in_use(
    call: &Call<'_>,
    owner: impl Handle,
    known: &[(&str, &str)],
) -> Done<Info> {
    call.get(owner)?;
    let given = call.objects.annotate(owner, |it| it.hints.clone());
    let in_use = |&(key, default): &(&str, &str)| {
        (key.into(), given.get(key.as_bytes()).cloned().unwrap_or(default.into()))
    };
    Ok(known.iter().map(in_use).collect())
}

fn look_up(
    call: &Call<'_>,
    handle: MPI_Info,
    key: In<Char>,
    flag: Out<Flag>,
) -> Done<Option<Vec<u8>>> {
    let value = call.get(handle)?.swap_remove(&read_key(call, key)?);
    flag.write(call, value.is_some()).map(|()| value)
}

fn read_key(call: &Call<'_>, key: In<Char>) -> Done<Vec<u8>> {
    text(call, key, MPI_MAX_INFO_KEY, ErrorClass::InfoKey)
}

fn text(call: &Call<'_>, string: In<Char>, most: Int, class: ErrorClass) -> Done<Vec<u8>> {
    let text = string.read_string(call, most + 1)?;
    require(text.len() as Int <= most, class, || {
        format!("a string is longer than {most} characters")
    })?;
    Ok(text)
}
