//! Names, keyvals and attributes, which are alike for communicators, windows and datatypes.

use rankle_mpi::ErrorClass;

use super::objects::{Handle, Object};
use super::{Call, Done, datatypes, refuse, windows};
use crate::mpi::header::constant;

/// The program's callbacks. 0 does nothing.
#[derive(Clone, Copy)]
pub(super) struct Keyval {
    copy: i64,
    delete: i64,
    extra_state: i64,
}

impl Object for Keyval {
    const NAME: &str = "keyval";
    const KIND: Handle = 10;
    const INVALID: ErrorClass = ErrorClass::Keyval;
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, ..], objects) = (call.arguments, call.objects);
    let action = call.function.splitn(3, '_').last().unwrap_or_default();
    if !action.ends_with("keyval") {
        objects.require_annotatable(call.function, first)?;
    }
    match action {
        "set_name" => {
            let name = call.string(second, constant!(MPI_MAX_OBJECT_NAME) - 1)?;
            objects.annotate(first, |it| it.name = Some(name.trim_ascii_end().into()));
            Ok(())
        }
        "get_name" => {
            let name = objects
                .annotate(first, |it| it.name.clone())
                .unwrap_or_else(|| default_name(first).into());
            call.set_int(third, call.set_string(second, &name, constant!(MPI_MAX_OBJECT_NAME))?)
        }
        "create_keyval" => call.set_int(
            third,
            objects.keyvals.add(Keyval { copy: first, delete: second, extra_state: fourth }),
        ),
        "free_keyval" => objects
            .keyvals
            .remove(call.int(first)?)
            .and_then(|_| call.set_int(first, constant!(MPI_KEYVAL_INVALID))),
        "set_attr" => {
            let keyval = objects.keyvals.get(second)?;
            delete(call, first, second).await?;
            objects.annotate(first, |it| it.attributes.insert(second, (keyval, third)));
            Ok(())
        }
        "get_attr" | "get" => {
            let value = get(call, first, second)?;
            call.set_int(fourth, value.is_some())?;
            value.map_or(Ok(()), |value| call.set_word(third, value))
        }
        "delete_attr" => delete(call, first, second).await,
        _ => Err(call.rank.unimplemented()),
    }
}

fn default_name(handle: Handle) -> &'static str {
    let comms = [
        (constant!(MPI_COMM_WORLD), "MPI_COMM_WORLD"),
        (constant!(MPI_COMM_SELF), "MPI_COMM_SELF"),
    ];
    let comm = comms.into_iter().find(|it| it.0 == handle).map(|it| it.1);
    comm.or_else(|| datatypes::predefined_name(handle)).unwrap_or_default()
}

fn get(call: &Call<'_>, object: Handle, keyval: Handle) -> Done<Option<i64>> {
    let objects = call.objects;
    if let Some((_, value)) = objects.annotate(object, |it| it.attributes.get(&keyval).copied()) {
        return Ok(Some(value));
    }
    if !(constant!(MPI_TAG_UB)..=constant!(MPI_WIN_MODEL)).contains(&keyval) {
        return objects.keyvals.get(keyval).map(|_| None);
    }
    let predefined = objects
        .windows
        .get(object)
        .map_or_else(|_| job_attributes(call), |it| windows::attributes(&it));
    let Some((_, value)) = predefined.into_iter().find(|it| it.0 == keyval) else {
        return Ok(None);
    };
    if keyval == constant!(MPI_WIN_BASE) {
        return Ok(Some(value));
    }
    // The others are given by pointer. A little-endian word reads as an int too.
    let cell = objects
        .annotate(object, |it| it.cells.get(&keyval).copied())
        .map_or_else(|| call.allocate(8), Ok)?;
    objects.annotate(object, |it| it.cells.insert(keyval, cell));
    call.set_word(cell, value).map(|()| Some(cell))
}

fn job_attributes(call: &Call<'_>) -> Vec<(Handle, i64)> {
    vec![
        (constant!(MPI_TAG_UB), i32::MAX.into()),
        (constant!(MPI_HOST), constant!(MPI_PROC_NULL)),
        (constant!(MPI_IO), constant!(MPI_ANY_SOURCE)),
        (constant!(MPI_WTIME_IS_GLOBAL), 1),
        (constant!(MPI_UNIVERSE_SIZE), call.mpi.size().into()),
        (constant!(MPI_LASTUSEDCODE), call.objects.error_codes.borrow().last()),
        (constant!(MPI_APPNUM), call.rank.app_number() as i64),
    ]
}

async fn call_back(call: &Call<'_>, function: i64, arguments: &[i64]) -> Done {
    match call.rank.call_back(function, arguments).await? {
        0 => Ok(()),
        code => refuse(ErrorClass::Other, format!("the callback of an attribute returned {code}")),
    }
}

async fn delete(call: &Call<'_>, object: Handle, key: Handle) -> Done {
    let attribute = call.objects.annotate(object, |it| it.attributes.get(&key).copied());
    if let Some((keyval, value)) = attribute.filter(|(keyval, _)| keyval.delete != 0) {
        call_back(call, keyval.delete, &[object, key, value, keyval.extra_state]).await?;
    }
    call.objects.annotate(object, |it| it.attributes.shift_remove(&key));
    Ok(())
}

/// The latest first.
pub(super) async fn delete_all(call: &Call<'_>, object: Handle) -> Done {
    while let Some(key) =
        call.objects.annotate(object, |it| it.attributes.last().map(|(&key, _)| key))
    {
        delete(call, object, key).await?;
    }
    Ok(())
}

pub(super) async fn copy_all(call: &Call<'_>, from: Handle, to: Handle) -> Done {
    for (key, (keyval, value)) in call.objects.annotate(from, |it| it.attributes.clone()) {
        let (copy, wanted) = (call.scratch, call.scratch + 8);
        let copied = match keyval.copy {
            0 => None,
            function if function == constant!(MPI_COMM_DUP_FN) => Some(value),
            function => {
                call.set_int(wanted, false)?;
                call_back(call, function, &[from, key, keyval.extra_state, value, copy, wanted])
                    .await?;
                (call.int(wanted)? != 0).then(|| call.word(copy)).transpose()?
            }
        };
        call.objects
            .annotate(to, |it| it.attributes.extend(copied.map(|value| (key, (keyval, value)))));
    }
    Ok(())
}

/// Clears an object that is being freed, and the program's handle to it at `pointer`.
pub(super) fn forget(call: &Call<'_>, object: Handle, pointer: i64) -> Done {
    call.objects.annotations.borrow_mut().swap_remove(&object);
    call.set_word(pointer, 0)
}
