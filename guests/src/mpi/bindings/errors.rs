//! Error codes and error handlers.

use std::collections::BTreeMap;

use rankle_mpi::{Error, ErrorClass, require};
use rankle_sim_core::Map;

use super::objects::Handle;
use super::{Call, Done, refuse};
use crate::job::Stage;
use crate::mpi::abi::*;
use crate::mpi::rank::Stop;

#[derive(Clone, Copy)]
pub(in crate::mpi) enum Errhandler {
    Fatal,
    Return,
    /// The address of a function of the program's, and the kind of object that it is for.
    User(i64, &'static str),
}

impl Errhandler {
    pub(super) fn predefined(handle: MPI_Errhandler) -> Option<Self> {
        match handle {
            MPI_ERRORS_ARE_FATAL | MPI_ERRORS_ABORT => Some(Self::Fatal),
            MPI_ERRORS_RETURN => Some(Self::Return),
            _ => None,
        }
    }
}

/// A predefined code is its own class.
#[derive(Default)]
pub(super) struct ErrorCodes {
    /// The class of each that the program has added.
    added: BTreeMap<Int, Int>,
    /// What the program has said of a code, or else the cause of its latest error.
    texts: Map<Int, Vec<u8>>,
}

impl ErrorCodes {
    pub(super) fn last(&self) -> Int {
        self.added.last_key_value().map_or(MPI_ERR_LASTCODE, |(&code, _)| code)
    }
}

pub(super) fn code_of(class: ErrorClass) -> Int {
    let name = class.to_string();
    let constant = ERROR_CLASSES.iter().find(|it| it.name == name);
    constant.expect("mpi.h defines every class of error").value as Int
}

pub(in crate::mpi) fn class(call: &Call<'_>, code: Int) -> Done<Int> {
    let codes = call.objects.error_codes.borrow();
    match code {
        0..=MPI_ERR_LASTCODE => Ok(code),
        _ if codes.added.contains_key(&code) => Ok(codes.added[&code]),
        _ => refuse(ErrorClass::Arg, format!("there is no error code {code}")),
    }
}

pub(in crate::mpi) fn string(call: &Call<'_>, code: Int, string: Out<Char>, len: Out<Int>) -> Done {
    let name =
        || ERROR_CLASSES.iter().find(|it| it.value == i64::from(code)).map(|it| it.name.into());
    let text = call.objects.error_codes.borrow().texts.get(&code).cloned().or_else(name);
    len.write(call, string.write_string(call, &text.unwrap_or_default(), MPI_MAX_ERROR_STRING)?)
}

/// Without a class, the code is a new class.
pub(in crate::mpi) fn add_code(call: &Call<'_>, class: Option<Int>) -> Int {
    let mut codes = call.objects.error_codes.borrow_mut();
    let code = codes.last() + 1;
    codes.added.insert(code, class.unwrap_or(code));
    code
}

pub(in crate::mpi) fn remove_code(call: &Call<'_>, code: Int) -> Done {
    let mut codes = call.objects.error_codes.borrow_mut();
    let is_in_use = codes.texts.contains_key(&code)
        || codes.added.iter().any(|(&other, &class)| class == code && other != code);
    require(!is_in_use, ErrorClass::Other, || {
        format!("the error {code} still has a string or codes")
    })?;
    Ok(require(codes.added.remove(&code).is_some(), ErrorClass::Other, || {
        format!("the program has added no error {code}")
    })?)
}

pub(in crate::mpi) fn remove_string(call: &Call<'_>, code: Int) -> Done {
    let was_there = code > MPI_ERR_LASTCODE
        && call.objects.error_codes.borrow_mut().texts.swap_remove(&code).is_some();
    Ok(require(was_there, ErrorClass::Other, || {
        format!("the program has added no string for the error {code}")
    })?)
}

pub(in crate::mpi) fn add_string(call: &Call<'_>, code: Int, string: In<Char>) -> Done {
    let text = string.read_string(call, MPI_MAX_ERROR_STRING)?;
    call.objects.error_codes.borrow_mut().texts.insert(code, text);
    Ok(())
}

pub(in crate::mpi) fn create_handler<H: Handle>(
    call: &Call<'_>,
    function: i64,
    out: Out<MPI_Errhandler>,
) -> Done {
    call.give(out, Errhandler::User(function, H::NAME))
}

pub(in crate::mpi) fn set_handler<H: Handle>(
    call: &Call<'_>,
    owner: H,
    handle: MPI_Errhandler,
) -> Done {
    require_owner(call, owner)?;
    let handler = call.get(handle)?;
    if let Errhandler::User(_, kind) = handler
        && kind != H::NAME
    {
        return refuse(ErrorClass::Arg, format!("its error handler was made for a {kind}"));
    }
    call.objects.annotate(owner, |it| it.errhandler = Some((handle, handler)));
    Ok(())
}

/// The one that a new object is given, which may be null.
pub(super) fn set_initial_handler(
    call: &Call<'_>,
    owner: impl Handle,
    handle: MPI_Errhandler,
) -> Done {
    if handle == MPI_ERRHANDLER_NULL { Ok(()) } else { set_handler(call, owner, handle) }
}

/// `MPI_FILE_NULL` has the handler of files that are yet to be opened.
fn require_owner(call: &Call<'_>, owner: impl Handle) -> Done {
    if owner.to_word() == MPI_FILE_NULL.0 { Ok(()) } else { call.get(owner).map(drop) }
}

pub(in crate::mpi) fn handler(call: &Call<'_>, owner: impl Handle) -> Done<MPI_Errhandler> {
    require_owner(call, owner).map(|()| in_charge(call, owner.to_word()).0)
}

pub(super) fn in_charge(call: &Call<'_>, subject: i64) -> (MPI_Errhandler, Errhandler) {
    call.objects.annotate(subject, |it| it.errhandler).unwrap_or(match MPI_File(subject) {
        MPI_FILE_NULL => (MPI_ERRORS_RETURN, Errhandler::Return),
        _ => (MPI_ERRORS_ARE_FATAL, Errhandler::Fatal),
    })
}

/// MPI counts references to a handler, so its other copies stay good.
pub(in crate::mpi) fn free_handler(call: &Call<'_>, pointer: InOut<MPI_Errhandler>) -> Done {
    call.get(pointer.read(call)?)?;
    pointer.write(call, MPI_ERRHANDLER_NULL)
}

pub(in crate::mpi) async fn call_handler(call: &Call<'_>, owner: impl Handle, code: Int) -> Done {
    require_owner(call, owner)?;
    let error = Error::program(ErrorClass::Other, format!("it raises error code {code}"));
    invoke(call, owner.to_word(), code, error).await
}

/// Gives `error` to the handler that is in charge of the call. Returns its code, if the handler does.
pub(super) async fn raise(call: &Call<'_>, error: Error) -> Done<Int> {
    let is_valid = |&it: &i64| {
        let uses = [
            call.get(MPI_Comm(it)).err(),
            call.get(MPI_Win(it)).err(),
            call.get(MPI_File(it)).err(),
            call.get(MPI_Session(it)).err(),
        ];
        uses.iter().any(Option::is_none)
    };
    // MPI 4 moved the errors of no object from MPI_COMM_WORLD to MPI_COMM_SELF, and programs expect either.
    let fallback = match in_charge(call, MPI_COMM_SELF.0).1 {
        _ if call.function.starts_with("MPI_File_") => MPI_FILE_NULL.0,
        Errhandler::Fatal => MPI_COMM_WORLD.0,
        _ => MPI_COMM_SELF.0,
    };
    let is_in_charge = |it: &i64| is_valid(it) && call.function != "MPI_File_open";
    let subject = call.error_subject.get().filter(is_in_charge).unwrap_or(fallback);
    let error = call.mpi.fail(error, call.function);
    let (code, text) = (code_of(error.class()), format!("{}: {}", error.class(), error.cause()));
    call.objects.error_codes.borrow_mut().texts.insert(code, text.into());
    invoke(call, subject, code, error).await.map(|()| code)
}

async fn invoke(call: &Call<'_>, subject: i64, code: Int, error: Error) -> Done {
    let is_running = call.stage() == Stage::Initialized || !call.objects.sessions.is_empty();
    match is_running.then(|| in_charge(call, subject).1) {
        Some(Errhandler::Return) => Ok(()),
        Some(Errhandler::User(function, _)) => {
            let (subject_at, code_at) = (call.scratch, call.scratch.offset(8));
            subject_at.write(call, VoidPointer(subject))?;
            code_at.write(call, code)?;
            call.rank.call_back(function, &[subject_at.word(), code_at.word()]).await.map(drop)
        }
        Some(Errhandler::Fatal) | None => {
            // A call that was refused never began, and the finding must not name the one before it.
            call.mpi.process().begin_call();
            Err(Stop::Fatal(call.mpi.fail(error, call.function)))
        }
    }
}
