//! Info objects, and what their hints mean for the objects that take them.

use rankle_mpi::{AccumulateHints, CommHints, ErrorClass, WindowHints, require};
use rankle_sim_core::Map;

use super::objects::Handle;
use super::{Call, Done, natural, refuse};
use crate::mpi::abi::*;

pub(in crate::mpi) const WINDOW_HINTS: [(&str, &str); 7] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
    MEMORY_KINDS,
];

pub(in crate::mpi) const COMM_HINTS: [(&str, &str); 5] = [
    ("mpi_assert_no_any_source", "false"),
    ("mpi_assert_no_any_tag", "false"),
    ("mpi_assert_exact_length", "false"),
    ("mpi_assert_allow_overtaking", "false"),
    MEMORY_KINDS,
];

pub(in crate::mpi) const FILE_HINTS: [(&str, &str); 6] = [
    ("filename", ""),
    ("collective_buffering", "false"),
    ("cb_buffer_size", "16777216"),
    ("cb_nodes", "1"),
    ("access_style", "random"),
    MEMORY_KINDS,
];

pub(in crate::mpi) const SESSION_HINTS: [(&str, &str); 2] =
    [("thread_level", "MPI_THREAD_MULTIPLE"), MEMORY_KINDS];

const MEMORY_KINDS: (&str, &str) = ("mpi_memory_alloc_kinds", "mpi,system");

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

pub(in crate::mpi) fn get_string(
    call: &Call<'_>,
    handle: MPI_Info,
    key: In<Char>,
    room: InOut<Int>,
    value: Out<Char>,
    flag: Out<Flag>,
) -> Done {
    look_up(call, handle, key, flag)?.map_or(Ok(()), |text| value.write_measured(call, &text, room))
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

/// Returns all the hints that `owner` then has.
pub(in crate::mpi) fn add_hints(
    call: &Call<'_>,
    owner: impl Handle,
    handle: MPI_Info,
) -> Done<Info> {
    call.get(owner)?;
    let new = hints(call, handle)?;
    Ok(call.objects.annotate(owner, |it| {
        it.hints.extend(new);
        it.hints.clone()
    }))
}

pub(super) fn has(info: &Info, key: &str, value: &str) -> bool {
    info.get(key.as_bytes()).is_some_and(|it| it.trim_ascii() == value.as_bytes())
}

pub(in crate::mpi) fn set_for_comm(call: &Call<'_>, comm: MPI_Comm, handle: MPI_Info) -> Done {
    let (object, info) = (call.get(comm)?, add_hints(call, comm, handle)?);
    let [no_any_source, no_any_tag, exact_length, allow_overtaking, _] =
        COMM_HINTS.map(|(key, _)| has(&info, key, "true"));
    object.set_hints(CommHints { no_any_source, no_any_tag, exact_length, allow_overtaking });
    Ok(())
}

pub(in crate::mpi) fn set_for_window(call: &Call<'_>, win: MPI_Win, handle: MPI_Info) -> Done {
    let (window, info) = (call.window(win)?, add_hints(call, win, handle)?);
    Ok(call.mpi.win_set_hints(call.function, window_hints(&info), &window)?)
}

pub(super) fn window_hints(info: &Info) -> WindowHints {
    let is_waived = |order: &str| {
        let kept = info.get(&b"accumulate_ordering"[..]);
        kept.is_some_and(|list| {
            list.split(|&byte| byte == b',').all(|it| it.trim_ascii() != order.as_bytes())
        })
    };
    let unordered = [["rar", "raw"], ["war", "waw"]].map(|orders| orders.map(is_waived));
    WindowHints {
        no_locks: has(info, "no_locks", "true"),
        same_size: has(info, "same_size", "true"),
        same_disp_unit: has(info, "same_disp_unit", "true"),
        noncontiguous: has(info, "alloc_shared_noncontig", "true"),
        accumulates: AccumulateHints { unordered, same_op: has(info, "accumulate_ops", "same_op") },
    }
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
    Ok(if call.is_fortran() { text.trim_ascii().into() } else { text })
}
