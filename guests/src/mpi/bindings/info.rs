//! Info objects. Hints are kept and reported, and none changes what the models do.

use rankle_mpi::{ErrorClass, require};
use rankle_sim_core::Map;

use super::objects::{Handle, Object};
use super::{Call, Done, natural, refuse};
use crate::mpi::header::constant;

const WINDOW_HINTS: [(&str, &str); 6] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
];

#[derive(Clone, Default)]
pub(super) struct Info(Map<Vec<u8>, Vec<u8>>);

impl Object for Info {
    const NAME: &str = "info";
    const KIND: Handle = 7;
    const INVALID: ErrorClass = ErrorClass::Info;

    fn predefined(handle: Handle) -> Option<Self> {
        (handle == constant!(MPI_INFO_ENV)).then(Self::default)
    }
}

/// The hints of an argument, which may be null.
pub(super) fn hints(call: &Call<'_>, handle: Handle) -> Done<Info> {
    if handle == 0 { Ok(Info::default()) } else { call.objects.infos.get(handle) }
}

pub(super) fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, fifth, ..], objects) = (call.arguments, call.objects);
    let (infos, key) =
        (&objects.infos, || text(call, second, constant!(MPI_MAX_INFO_KEY), ErrorClass::InfoKey));
    match call.function {
        "MPI_Info_create" => call.set_word(first, infos.add(Info::default())),
        "MPI_Info_dup" => call.set_word(second, infos.add(infos.get(first)?)),
        "MPI_Info_free" => infos.remove(call.word(first)?).and_then(|_| call.set_word(first, 0)),
        "MPI_Info_set" => {
            let mut info = infos.own(first)?;
            info.0.insert(
                key()?,
                text(call, third, constant!(MPI_MAX_INFO_VAL), ErrorClass::InfoValue)?,
            );
            infos.set(first, info);
            Ok(())
        }
        "MPI_Info_delete" => {
            let mut info = infos.own(first)?;
            require(
                info.0.shift_remove(&key()?).is_some(),
                ErrorClass::InfoNoKey,
                || "there is no such key",
            )?;
            infos.set(first, info);
            Ok(())
        }
        "MPI_Info_get" => {
            let value = infos.get(first)?.0.shift_remove(&key()?);
            call.set_int(fifth, value.is_some())?;
            value.map_or(Ok(()), |value| call.set_string(fourth, &value, third + 1).map(drop))
        }
        "MPI_Info_get_valuelen" => {
            let value = infos.get(first)?.0.shift_remove(&key()?);
            call.set_int(fourth, value.is_some())?;
            value.map_or(Ok(()), |value| call.set_int(third, value.len() as i64))
        }
        "MPI_Info_get_nkeys" => call.set_int(second, infos.get(first)?.0.len() as i64),
        "MPI_Info_get_nthkey" => {
            match infos.get(first)?.0.get_index(natural(second, ErrorClass::Arg, "index")? as usize)
            {
                Some((key, _)) => {
                    call.set_string(third, key, constant!(MPI_MAX_INFO_KEY) + 1).map(drop)
                }
                None => refuse(ErrorClass::Arg, format!("there is no key number {second}")),
            }
        }
        "MPI_Comm_set_info" | "MPI_Win_set_info" => {
            objects.require_annotatable(call.function, first)?;
            let Info(new) = hints(call, second)?;
            objects.annotate(first, |it| it.hints.0.extend(new));
            Ok(())
        }
        "MPI_Comm_get_info" | "MPI_Win_get_info" => {
            objects.require_annotatable(call.function, first)?;
            let Info(given) = objects.annotate(first, |it| it.hints.clone());
            let known = WINDOW_HINTS.iter().filter(|_| call.function == "MPI_Win_get_info");
            let in_use = known.map(|&(key, default)| {
                (key.into(), given.get(key.as_bytes()).cloned().unwrap_or(default.into()))
            });
            call.set_word(second, infos.add(Info(in_use.collect())))
        }
        _ => Err(call.rank.unimplemented()),
    }
}

fn text(call: &Call<'_>, pointer: i64, most: i64, class: ErrorClass) -> Done<Vec<u8>> {
    let text = call.string(pointer, most + 1)?;
    require(text.len() as i64 <= most, class, || {
        format!("a string is longer than {most} characters")
    })?;
    Ok(text)
}
