//! Error codes and error handlers.

use rankle_mpi::{Error, ErrorClass};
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
            MPI_ERRORS_ARE_FATAL => Some(Self::Fatal),
            MPI_ERRORS_RETURN => Some(Self::Return),
            _ => None,
        }
    }
}

/// A predefined code is its own class.
#[derive(Default)]
pub(super) struct ErrorCodes {
    /// The class of each that the program has added.
    added: Vec<Int>,
    /// What the program has said of a code, or else the cause of its latest error.
    texts: Map<Int, Vec<u8>>,
}

impl ErrorCodes {
    pub(super) fn last(&self) -> Int {
        MPI_ERR_LASTCODE + self.added.len() as Int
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
        0.. if code <= codes.last() => Ok(codes.added[(code - MPI_ERR_LASTCODE - 1) as usize]),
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
    codes.added.push(class.unwrap_or(code));
    code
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
    call.get(owner)?;
    let handler = call.get(handle)?;
    if let Errhandler::User(_, kind) = handler
        && kind != H::NAME
    {
        return refuse(ErrorClass::Arg, format!("its error handler was made for a {kind}"));
    }
    call.objects.annotate(owner, |it| it.errhandler = Some((handle, handler)));
    Ok(())
}

pub(in crate::mpi) fn handler(call: &Call<'_>, owner: impl Handle) -> Done<MPI_Errhandler> {
    call.get(owner)?;
    Ok(call.objects.annotate(owner, |it| it.errhandler).map_or(MPI_ERRORS_ARE_FATAL, |it| it.0))
}

/// MPI counts references to a handler, so its other copies stay good.
pub(in crate::mpi) fn free_handler(call: &Call<'_>, pointer: InOut<MPI_Errhandler>) -> Done {
    call.get(pointer.read(call)?)?;
    pointer.write(call, MPI_ERRHANDLER_NULL)
}

pub(in crate::mpi) async fn call_handler(call: &Call<'_>, owner: impl Handle, code: Int) -> Done {
    call.get(owner)?;
    let error = Error::program(ErrorClass::Other, format!("it raises error code {code}"));
    invoke(call, owner.to_word(), code, error).await
}

/// Gives `error` to the handler that is in charge of the call. Returns its code, if the handler does.
pub(super) async fn raise(call: &Call<'_>, error: Error) -> Done<Int> {
    let is_valid = |&it: &i64| call.get(MPI_Comm(it)).is_ok() || call.get(MPI_Win(it)).is_ok();
    let subject = call.error_subject.get().filter(is_valid).unwrap_or(MPI_COMM_WORLD.0);
    let error = call.mpi.fail(error, call.function);
    let (code, text) = (code_of(error.class()), format!("{}: {}", error.class(), error.cause()));
    call.objects.error_codes.borrow_mut().texts.insert(code, text.into());
    invoke(call, subject, code, error).await.map(|()| code)
}

async fn invoke(call: &Call<'_>, subject: i64, code: Int, error: Error) -> Done {
    let handler = call.objects.annotate(subject, |it| it.errhandler);
    match handler.filter(|_| call.stage() == Stage::Initialized).map(|it| it.1) {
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
