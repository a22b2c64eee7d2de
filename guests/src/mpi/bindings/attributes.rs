//! Names, keyvals and attributes, which are alike for communicators, windows and datatypes.

use rankle_mpi::ErrorClass;

use super::objects::Handle;
use super::procedure::Argument::{Pointer, Value};
use super::procedure::{Argument, Procedure};
use super::{Call, Done, refuse, windows};
use crate::mpi::abi::*;

/// A keyval's functions.
#[derive(Clone, Copy)]
pub(in crate::mpi) struct Callbacks {
    copy: Option<Procedure>,
    delete: Option<Procedure>,
    extra_state: i64,
    /// The kind of object that it was made for.
    owner: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Attribute {
    callbacks: Callbacks,
    value: i64,
    /// Fortran has set it, so C takes it by pointer.
    is_integer: bool,
}

pub(in crate::mpi) fn set_name(call: &Call<'_>, owner: impl Handle, name: In<Char>) -> Done {
    call.get(owner)?;
    let name = name.read_string(call, MPI_MAX_OBJECT_NAME - 1)?;
    call.objects.annotate(owner, |it| it.name = Some(name.trim_ascii_end().into()));
    Ok(())
}

pub(in crate::mpi) fn get_name<H: Handle>(
    call: &Call<'_>,
    owner: H,
    name: Out<Char>,
    len: Out<Int>,
) -> Done {
    if owner.to_word() != H::NULL.to_word() {
        call.get(owner)?;
    }
    let predefined =
        || HANDLES.iter().find(|it| it.value == owner.to_word()).map(|it| it.name.into());
    let text = call.objects.annotate(owner, |it| it.name.clone()).or_else(predefined);
    len.write(call, name.write_string(call, &text.unwrap_or_default(), MPI_MAX_OBJECT_NAME)?)
}

pub(in crate::mpi) fn create_keyval<H: Handle>(
    call: &Call<'_>,
    functions: [i64; 2],
    keyval: Out<Keyval>,
    extra_state: impl Into<i64>,
) -> Done {
    let [copy, delete] = functions.map(|address| Procedure::given_to(call, address));
    call.give(keyval, Callbacks { copy, delete, extra_state: extra_state.into(), owner: H::NAME })
}

fn callbacks<H: Handle>(call: &Call<'_>, key: Keyval) -> Done<Callbacks> {
    // One that is freed lasts as long as an attribute has it.
    let in_use = |freed| call.objects.any_attribute(key).map(|it| it.callbacks).ok_or(freed);
    let callbacks = call.get(key).or_else(in_use)?;
    if callbacks.owner != H::NAME {
        return refuse(
            ErrorClass::Keyval,
            format!("its keyval was made for a {}", callbacks.owner),
        );
    }
    Ok(callbacks)
}

pub(in crate::mpi) fn free_keyval<H: Handle>(call: &Call<'_>, pointer: InOut<Keyval>) -> Done {
    let key = pointer.read(call)?;
    callbacks::<H>(call, key)?;
    if call.get(key).is_ok() { call.free(pointer) } else { pointer.write(call, Keyval::NULL) }
}

pub(in crate::mpi) async fn set<H: Handle>(
    call: &Call<'_>,
    owner: H,
    key: Keyval,
    value: impl Into<i64>,
) -> Done {
    call.get(owner)?;
    let callbacks = callbacks::<H>(call, key)?;
    delete(call, owner, key).await?;
    let attribute = Attribute { callbacks, value: value.into(), is_integer: call.is_fortran() };
    call.objects.annotate(owner, |it| it.attributes.insert(key, attribute));
    Ok(())
}

pub(in crate::mpi) fn get<H: Handle, T: Scalar>(
    call: &Call<'_>,
    owner: H,
    key: Keyval,
    out: Out<T>,
    flag: Out<Flag>,
) -> Done {
    call.get(owner)?;
    let number = key.0 as Int;
    let found = match call.objects.annotate(owner, |it| it.attributes.get(&key).copied()) {
        Some(found) => Some((found.value, found.is_integer)),
        None if (MPI_TAG_UB..=MPI_WIN_MODEL).contains(&number) => {
            let value = match call.window(MPI_Win(owner.to_word())) {
                Ok(window) => windows::attribute(&window, number),
                Err(_) => job_attribute(call, number).map(i64::from),
            };
            value.map(|value| (value, number != MPI_WIN_BASE))
        }
        None => callbacks::<H>(call, key).map(|_| None)?,
    };
    flag.write(call, found.is_some())?;
    match found {
        Some((value, true)) if !call.is_fortran() => {
            out.write(call, T::from_word(cell_with(call, owner, key, value)?))
        }
        Some((value, _)) => out.write(call, T::from_word(value)),
        None => Ok(()),
    }
}

/// The address of `value`. A little-endian word reads as an int too.
fn cell_with(call: &Call<'_>, owner: impl Handle, key: Keyval, value: i64) -> Done<i64> {
    let known = call.objects.annotate(owner, |it| it.cells.get(&key).copied());
    let cell = known.map_or_else(|| call.allocate(8), Ok)?;
    call.objects.annotate(owner, |it| it.cells.insert(key, cell));
    Out::new(cell.0).write(call, value).map(|()| cell.0)
}

fn job_attribute(call: &Call<'_>, key: Int) -> Option<Int> {
    Some(match key {
        MPI_TAG_UB => Int::MAX,
        MPI_HOST => MPI_PROC_NULL,
        MPI_IO => MPI_ANY_SOURCE,
        MPI_WTIME_IS_GLOBAL => 1,
        MPI_UNIVERSE_SIZE => call.mpi.size() as Int,
        MPI_LASTUSEDCODE => call.objects.error_codes.borrow().last(),
        MPI_APPNUM => call.rank.guest.app_number() as Int,
        _ => return None,
    })
}

async fn call_back(call: &Call<'_>, function: Procedure, arguments: &[Argument]) -> Done {
    match function.call(call, arguments).await? {
        MPI_SUCCESS => Ok(()),
        code => refuse(ErrorClass::Other, format!("the callback of an attribute returned {code}")),
    }
}

pub(in crate::mpi) async fn delete<H: Handle>(call: &Call<'_>, owner: H, key: Keyval) -> Done {
    call.get(owner)?;
    let attribute = call.objects.annotate(owner, |it| it.attributes.get(&key).copied());
    if attribute.is_none() {
        callbacks::<H>(call, key)?;
    }
    if let Some(Attribute { callbacks, value, .. }) = attribute
        && let Some(delete) = callbacks.delete
    {
        call_back(call, delete, &[owner.to_word(), key.0, value, callbacks.extra_state].map(Value))
            .await?;
    }
    call.objects.annotate(owner, |it| it.attributes.shift_remove(&key));
    Ok(())
}

/// The latest first.
pub(super) async fn delete_all(call: &Call<'_>, owner: impl Handle) -> Done {
    while let Some(key) = call.objects.annotate(owner, |it| it.attributes.last().map(|it| *it.0)) {
        delete(call, owner, key).await?;
    }
    Ok(())
}

pub(super) async fn copy_all<H: Handle>(call: &Call<'_>, from: H, to: H) -> Done {
    for (key, attribute) in call.objects.annotate(from, |it| it.attributes.clone()) {
        let Attribute {
            callbacks: Callbacks { copy: Some(function), extra_state, .. }, value, ..
        } = attribute
        else {
            continue;
        };
        let (copy, is_wanted) = (call.scratch.offset::<MPI_Aint>(0), call.scratch.offset(8));
        copy.write(call, 0).and(is_wanted.write(call, false))?;
        let given = [from.to_word(), key.0, extra_state, value].map(Value);
        call_back(
            call,
            function,
            &[&given[..], &[copy.word(), is_wanted.word()].map(Pointer)].concat(),
        )
        .await?;
        if is_wanted.read(call)? {
            let value = copy.read(call)?;
            call.objects
                .annotate(to, |it| it.attributes.insert(key, Attribute { value, ..attribute }));
        }
    }
    Ok(())
}

/// Deletes the attributes of an object that the program frees, and returns its handle.
pub(super) async fn begin_free<H: Handle>(call: &Call<'_>, pointer: InOut<H>) -> Done<H> {
    let owner = pointer.read(call)?;
    call.error_subject.set(owner.error_subject());
    call.own(owner)?;
    delete_all(call, owner).await.map(|()| owner)
}

/// Frees a datatype, or a communicator.
pub(in crate::mpi) async fn free_owner<H: Handle>(call: &Call<'_>, pointer: InOut<H>) -> Done {
    call.objects.forget_annotations(begin_free(call, pointer).await?);
    call.free(pointer)
}
