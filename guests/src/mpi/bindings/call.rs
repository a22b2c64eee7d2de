//! One call of one of MPI's functions.

use std::cell::Cell;

use rankle_mpi::{Datatype, ErrorClass, Mpi, Window};

use super::objects::{Handle, Objects};
use super::{Done, errors, refuse, threads};
use crate::job::Stage;
use crate::mpi::abi::{
    Dialect, InOut, Language, MPI_Datatype, MPI_Win, Out, Parameter, VoidPointer,
};
use crate::mpi::rank::{CRank, Stop};
use crate::mpi::table::{Function, Kind};
use crate::process::Request;

pub(in crate::mpi) struct Call<'a> {
    pub(in crate::mpi) rank: &'a CRank,
    pub(in crate::mpi) mpi: &'a Mpi,
    pub(in crate::mpi) objects: &'a Objects,
    pub(super) called: &'static Function,
    /// The name of that, in whichever width.
    pub(super) function: &'static str,
    pub(super) dialect: Dialect,
    /// From Fortran, the lengths of its strings follow the others.
    pub(in crate::mpi) arguments: [i64; 14],
    /// The address that it returns to.
    pub(super) site: u64,
    /// A few words in the process, for what a callback takes by pointer.
    pub(super) scratch: InOut<VoidPointer>,
    /// The object whose error handler is in charge.
    pub(in crate::mpi) error_subject: Cell<Option<i64>>,
}

/// Makes a call, and returns what the C function does.
pub(in crate::mpi) async fn dispatch(
    rank: &CRank,
    function: &'static Function,
    request: &Request,
) -> Done<i64> {
    let (kind, bind) = function.row.binding.ok_or_else(|| rank.unimplemented(function))?;
    let language = request.language.try_into().map_err(|()| rank.guest.garbled())?;
    let call = Call {
        rank,
        mpi: &rank.mpi,
        objects: &rank.objects,
        called: function,
        function: function.stem(),
        dialect: Dialect { language, width: function.width },
        arguments: request.arguments,
        site: request.site,
        scratch: InOut::new(request.scratch),
        error_subject: Cell::new(None),
    };
    let result = match call.require_allowed(kind) {
        Ok(()) if kind == Kind::AnyTime => bind(&call).await,
        Ok(()) => threads::admit(&call, kind, bind(&call)).await,
        Err(stop) => Err(stop),
    };
    match rank.stop_in_callback.take().map_or(result, Err) {
        Err(Stop::Error(error)) => errors::raise(&call, error).await.map(i64::from),
        other => other,
    }
}

impl Call<'_> {
    fn require_allowed(&self, kind: Kind) -> Done {
        match kind {
            Kind::AnyTime => Ok(()),
            _ if kind != Kind::Local && self.rank.is_in_instant_callback() => refuse(
                ErrorClass::Other,
                "it comes from a reduction's function, which may not communicate",
            ),
            _ if !self.objects.sessions.is_empty() => Ok(()),
            _ => self.require_stage(Stage::Initialized),
        }
    }

    pub(super) fn is_fortran(&self) -> bool {
        self.dialect.language != Language::C
    }

    /// The argument that has this name, which one must.
    pub(super) fn argument<T: Parameter>(&self, name: &str) -> T {
        let place = self.called.parameter_names().position(|it| it == name);
        T::from_word(self.arguments[place.expect("a binding knows its parameters")])
    }

    pub(in crate::mpi) fn stage(&self) -> Stage {
        self.rank.guest.stage.get()
    }

    pub(super) fn require_stage(&self, stage: Stage) -> Done {
        match self.stage() {
            now if now == stage => Ok(()),
            Stage::Started => refuse(ErrorClass::Other, "it comes before MPI_Init"),
            Stage::Initialized => refuse(ErrorClass::Other, "MPI is initialized already"),
            Stage::Finalized => refuse(ErrorClass::Other, "it comes after MPI_Finalize"),
        }
    }

    pub(in crate::mpi) fn get<H: Handle>(&self, handle: H) -> Done<H::Object> {
        H::table(self.objects).get(handle)
    }

    /// The object, if it is one that the program may change or free.
    pub(in crate::mpi) fn own<H: Handle>(&self, handle: H) -> Done<H::Object> {
        H::table(self.objects).own(handle)
    }

    pub(in crate::mpi) fn datatype(&self, handle: MPI_Datatype) -> Done<Datatype> {
        self.get(handle).map(|it| it.datatype.clone())
    }

    pub(in crate::mpi) fn window(&self, handle: MPI_Win) -> Done<Window> {
        self.get(handle).map(|it| it.window)
    }

    /// Hands the program a new handle to `object`.
    pub(in crate::mpi) fn give<H: Handle>(&self, out: Out<H>, object: H::Object) -> Done {
        out.write(self, H::table(self.objects).add(object))
    }

    /// Releases a handle, and makes the program's copy of it null.
    pub(in crate::mpi) fn free<H: Handle>(&self, pointer: InOut<H>) -> Done {
        H::table(self.objects).remove(pointer.read(self)?)?;
        pointer.write(self, H::NULL)
    }
}
