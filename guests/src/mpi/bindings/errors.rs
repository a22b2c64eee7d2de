//! Error codes and error handlers.

use rankle_mpi::{Error, ErrorClass};
use rankle_sim_core::Map;

use super::objects::{Handle, Object};
use super::{Call, Done, refuse};
use crate::mpi::header::{CONSTANTS, constant};
use crate::mpi::rank::{Stage, Stop};

#[derive(Clone, Copy)]
pub(super) enum Errhandler {
    Fatal,
    Return,
    /// A function of the program's.
    User(i64),
}

impl Object for Errhandler {
    const NAME: &str = "error handler";
    const KIND: Handle = 8;
    const INVALID: ErrorClass = ErrorClass::Arg;

    fn predefined(handle: Handle) -> Option<Self> {
        let all = [
            (constant!(MPI_ERRORS_ARE_FATAL), Self::Fatal),
            (constant!(MPI_ERRORS_RETURN), Self::Return),
        ];
        all.into_iter().find(|it| it.0 == handle).map(|it| it.1)
    }
}

/// A predefined code is its own class.
#[derive(Default)]
pub(super) struct ErrorCodes {
    /// The class of each that the program has added.
    added: Vec<i64>,
    /// What the program has said of a code, or else the cause of its latest error.
    texts: Map<i64, Vec<u8>>,
}

impl ErrorCodes {
    pub(super) fn last(&self) -> i64 {
        constant!(MPI_ERR_LASTCODE) + self.added.len() as i64
    }

    fn class(&self, code: i64) -> Done<i64> {
        match usize::try_from(code - constant!(MPI_ERR_LASTCODE) - 1) {
            _ if !(0..=self.last()).contains(&code) => {
                refuse(ErrorClass::Arg, format!("there is no error code {code}"))
            }
            Ok(place) => Ok(self.added[place]),
            Err(_) => Ok(code),
        }
    }

    fn text(&self, code: i64) -> Vec<u8> {
        let is_class = |name: &str| name.starts_with("MPI_ERR_") || name == "MPI_SUCCESS";
        let name = || {
            CONSTANTS
                .iter()
                .find(|&(name, &value)| value == code && is_class(name))
                .map(|it| it.0.as_bytes().into())
        };
        self.texts.get(&code).cloned().or_else(name).unwrap_or_default()
    }
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, ..], objects) = (call.arguments, call.objects);
    let codes = &objects.error_codes;
    match call.function {
        "MPI_Error_class" => call.set_int(second, codes.borrow().class(first)?),
        "MPI_Error_string" => {
            let text = codes.borrow().text(first);
            call.set_int(third, call.set_string(second, &text, constant!(MPI_MAX_ERROR_STRING))?)
        }
        "MPI_Add_error_class" | "MPI_Add_error_code" => {
            let code = codes.borrow().last() + 1;
            let (class, out) = if call.function == "MPI_Add_error_class" {
                (code, first)
            } else {
                (codes.borrow().class(first)?, second)
            };
            codes.borrow_mut().added.push(class);
            call.set_int(out, code)
        }
        "MPI_Add_error_string" => {
            codes
                .borrow_mut()
                .texts
                .insert(first, call.string(second, constant!(MPI_MAX_ERROR_STRING))?);
            Ok(())
        }
        "MPI_Comm_create_errhandler" | "MPI_Win_create_errhandler" => {
            call.set_word(second, objects.errhandlers.add(Errhandler::User(first)))
        }
        "MPI_Comm_set_errhandler" | "MPI_Win_set_errhandler" | "MPI_Errhandler_set" => {
            objects.require_annotatable(call.function, first)?;
            let handler = objects.errhandlers.get(second)?;
            objects.annotate(first, |it| it.errhandler = Some((second, handler)));
            Ok(())
        }
        "MPI_Comm_get_errhandler" | "MPI_Win_get_errhandler" => {
            objects.require_annotatable(call.function, first)?;
            let handler = objects.annotate(first, |it| it.errhandler);
            call.set_word(second, handler.map_or(constant!(MPI_ERRORS_ARE_FATAL), |it| it.0))
        }
        "MPI_Comm_call_errhandler" | "MPI_Win_call_errhandler" => {
            objects.require_annotatable(call.function, first)?;
            let error = Error::program(ErrorClass::Other, format!("it raises error code {second}"));
            invoke(call, first, second, error).await
        }
        // MPI counts references to a handler, so its other copies stay good.
        "MPI_Errhandler_free" => {
            objects.errhandlers.get(call.word(first)?).and_then(|_| call.set_word(first, 0))
        }
        _ => Err(call.rank.unimplemented()),
    }
}

/// Gives `error` to the handler of `subject`. Returns its code, if the handler does.
pub(super) async fn raise(call: &Call<'_>, subject: Handle, error: Error) -> Done<i64> {
    let (objects, error) = (call.objects, call.mpi.fail(error, call.function));
    let is_valid = objects.comms.get(subject).is_ok() || objects.windows.get(subject).is_ok();
    let subject = if is_valid { subject } else { constant!(MPI_COMM_WORLD) };
    let class = error.class().to_string();
    let code = CONSTANTS.get(class.as_str()).copied().unwrap_or(constant!(MPI_ERR_UNKNOWN));
    objects
        .error_codes
        .borrow_mut()
        .texts
        .insert(code, format!("{class}: {}", error.cause()).into());
    invoke(call, subject, code, error).await.map(|()| code)
}

async fn invoke(call: &Call<'_>, subject: Handle, code: i64, error: Error) -> Done {
    let handler = call.objects.annotate(subject, |it| it.errhandler);
    match handler.filter(|_| call.rank.stage.get() == Stage::Initialized) {
        Some((_, Errhandler::Return)) => Ok(()),
        Some((_, Errhandler::User(function))) => {
            call.set_word(call.scratch, subject)?;
            call.set_int(call.scratch + 8, code)?;
            call.rank.call_back(function, &[call.scratch, call.scratch + 8]).await.map(drop)
        }
        _ => {
            // A call that was refused never began, and the finding must not name the one before it.
            call.mpi.process().begin_call();
            Err(Stop::Fatal(call.mpi.fail(error, call.function)))
        }
    }
}
