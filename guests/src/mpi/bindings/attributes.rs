//! Names, keyvals and attributes, which are alike for communicators, windows and datatypes.

use rankle_mpi::ErrorClass;

use super::objects::Handle;
use super::{Call, Done, refuse, windows};
use crate::mpi::abi::*;

/// A keyval's functions, by their addresses. 0 does nothing.
#[derive(Clone, Copy)]
pub(in crate::mpi) struct Callbacks {
    copy: i64,
    delete: i64,
    extra_state: VoidPointer,
    /// The kind of object that it was made for.
    owner: &'static str,
}

pub(in crate::mpi) fn set_name(call: &Call<'_>, owner: impl Handle, name: In<Char>) -> Done {
    call.get(owner)?;
    let name = name.read_string(call, MPI_MAX_OBJECT_NAME - 1)?;
    call.objects.annotate(owner, |it| it.name = Some(name.trim_ascii_end().into()));
    Ok(())
}

pub(in crate::mpi) fn get_name(
    call: &Call<'_>,
    owner: impl Handle,
    name: Out<Char>,
    len: Out<Int>,
) -> Done {
    call.get(owner)?;
    let predefined =
        || HANDLES.iter().find(|it| it.value == owner.to_word()).map(|it| it.name.into());
    let text = call.objects.annotate(owner, |it| it.name.clone()).or_else(predefined);
    len.write(call, name.write_string(call, &text.unwrap_or_default(), MPI_MAX_OBJECT_NAME)?)
}

pub(in crate::mpi) fn create_keyval<H: Handle, C, D>(
    call: &Call<'_>,
    copy: Callback<C>,
    delete: Callback<D>,
    keyval: Out<Keyval>,
    extra_state: VoidPointer,
) -> Done {
    call.give(
        keyval,
        Callbacks { copy: copy.word(), delete: delete.word(), extra_state, owner: H::NAME },
    )
}

fn callbacks<H: Handle>(call: &Call<'_>, key: Keyval) -> Done<Callbacks> {
    let callbacks = call.get(key)?;
    if callbacks.owner != H::NAME {
        return refuse(
            ErrorClass::Keyval,
            format!("its keyval was made for a {}", callbacks.owner),
        );
    }
    Ok(callbacks)
}

pub(in crate::mpi) fn free_keyval<H: Handle>(call: &Call<'_>, pointer: InOut<Keyval>) -> Done {
    callbacks::<H>(call, pointer.read(call)?)?;
    call.free(pointer)
}

pub(in crate::mpi) async fn set<H: Handle>(
    call: &Call<'_>,
    owner: H,
    key: Keyval,
    value: VoidPointer,
) -> Done {
    call.get(owner)?;
    let callbacks = callbacks::<H>(call, key)?;
    delete(call, owner, key).await?;
    call.objects.annotate(owner, |it| it.attributes.insert(key, (callbacks, value)));
    Ok(())
}

pub(in crate::mpi) fn get<H: Handle>(
    call: &Call<'_>,
    owner: H,
    key: Keyval,
    value: Out<VoidPointer>,
    flag: Out<Flag>,
) -> Done {
    call.get(owner)?;
    let found = match call.objects.annotate(owner, |it| it.attributes.get(&key).copied()) {
        Some((_, found)) => Some(found),
        None if (MPI_TAG_UB..=MPI_WIN_MODEL).contains(&(key.0 as Int)) => {
            predefined(call, owner, key)?
        }
        None => callbacks::<H>(call, key).map(|_| None)?,
    };
    flag.write(call, found.is_some())?;
    found.map_or(Ok(()), |found| value.write(call, found))
}

fn predefined(call: &Call<'_>, owner: impl Handle, key: Keyval) -> Done<Option<VoidPointer>> {
    let value = match call.window(MPI_Win(owner.to_word())) {
        Ok(window) => windows::attribute(&window, key.0 as Int),
        Err(_) => job_attribute(call, key.0 as Int).map(i64::from),
    };
    let Some(value) = value.map(VoidPointer) else { return Ok(None) };
    if key.0 == i64::from(MPI_WIN_BASE) {
        return Ok(Some(value));
    }
    // The others are given by pointer. A little-endian word reads as an int too.
    let known = call.objects.annotate(owner, |it| it.cells.get(&key).copied());
    let cell = known.map_or_else(|| call.allocate(8), Ok)?;
    call.objects.annotate(owner, |it| it.cells.insert(key, cell));
    Out::new(cell.0).write(call, value).map(|()| Some(cell))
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

async fn call_back(call: &Call<'_>, function: i64, arguments: &[i64]) -> Done {
    match call.rank.call_back(function, arguments).await? {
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
    if let Some((Callbacks { delete, extra_state, .. }, value)) = attribute
        && delete != 0
    {
        call_back(call, delete, &[owner.to_word(), key.0, value.0, extra_state.0]).await?;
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
    for (key, (callbacks, value)) in call.objects.annotate(from, |it| it.attributes.clone()) {
        let (copy, is_wanted) = (call.scratch, call.scratch.offset(8));
        let copied = match callbacks.copy {
            0 => None,
            function if function == MPI_COMM_DUP_FN.word() => Some(value),
            function => {
                is_wanted.write(call, false)?;
                let state = callbacks.extra_state.0;
                let arguments =
                    [from.to_word(), key.0, state, value.0, copy.word(), is_wanted.word()];
                call_back(call, function, &arguments).await?;
                is_wanted.read(call)?.then(|| copy.read(call)).transpose()?
            }
        };
        let attribute = copied.map(|value| (key, (callbacks, value)));
        call.objects.annotate(to, |it| it.attributes.extend(attribute));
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

/// Frees a communicator or a datatype.
pub(in crate::mpi) async fn free_owner<H: Handle>(call: &Call<'_>, pointer: InOut<H>) -> Done {
    call.objects.forget_annotations(begin_free(call, pointer).await?);
    call.free(pointer)
}
