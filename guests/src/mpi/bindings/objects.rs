//! What a rank's handles stand for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_mpi::Comm;
use rankle_mpi::ErrorClass;
use rankle_observation::Group;
use rankle_sim_core::Map;

use super::attributes::Keyval;
use super::datatypes::Datatype;
use super::errors::{Errhandler, ErrorCodes};
use super::info::Info;
use super::reductions::Reduction;
use super::requests::Pending;
use super::windows::Win;
use super::{Done, refuse};

pub(super) type Handle = i64;

/// Below this are the handles of `mpi.h`.
const FIRST_HANDLE: Handle = 0x1000;

/// Something that a handle can stand for.
pub(super) trait Object: Clone {
    const NAME: &str;
    /// The lowest four bits of its handles.
    const KIND: Handle;
    /// The class of error for a handle that stands for none.
    const INVALID: ErrorClass;

    fn predefined(_: Handle) -> Option<Self> {
        None
    }
}

/// No handle is given out twice, so one that is used after its release is always noticed.
pub(super) struct Table<T> {
    objects: RefCell<Map<Handle, T>>,
    issued: Cell<Handle>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { objects: RefCell::default(), issued: Cell::new(0) }
    }
}

impl<T: Object> Table<T> {
    pub(super) fn add(&self, object: T) -> Handle {
        let handle = FIRST_HANDLE + (self.issued.replace(self.issued.get() + 1) << 4) + T::KIND;
        self.set(handle, object);
        handle
    }

    pub(super) fn set(&self, handle: Handle, object: T) {
        self.objects.borrow_mut().insert(handle, object);
    }

    pub(super) fn get(&self, handle: Handle) -> Done<T> {
        let object = self.objects.borrow().get(&handle).cloned();
        let state = match handle {
            0 => "null",
            FIRST_HANDLE..
                if handle & 0xf == T::KIND && (handle - FIRST_HANDLE) >> 4 < self.issued.get() =>
            {
                "one that has been freed"
            }
            _ => "not valid",
        };
        object
            .or_else(|| T::predefined(handle))
            .map_or_else(|| refuse(T::INVALID, format!("its {} is {state}", T::NAME)), Ok)
    }

    /// The object, if it is one that the program may free.
    pub(super) fn own(&self, handle: Handle) -> Done<T> {
        let object = self.get(handle)?;
        if handle < FIRST_HANDLE {
            refuse(T::INVALID, format!("its {} is predefined", T::NAME))
        } else {
            Ok(object)
        }
    }

    /// A predefined object stays.
    pub(super) fn remove(&self, handle: Handle) -> Done<T> {
        let object = self.get(handle)?;
        self.objects.borrow_mut().swap_remove(&handle);
        Ok(object)
    }
}

/// What a program has hung on a communicator, a window or a datatype.
#[derive(Clone, Default)]
pub(super) struct Annotations {
    pub(super) name: Option<Vec<u8>>,
    /// By keyval, in the order in which they were set.
    pub(super) attributes: Map<Handle, (Keyval, i64)>,
    /// Where the program has been shown the value of each predefined attribute.
    pub(super) cells: Map<Handle, i64>,
    /// With its handle. `None` is `MPI_ERRORS_ARE_FATAL`.
    pub(super) errhandler: Option<(Handle, Errhandler)>,
    pub(super) hints: Info,
}

/// All that one rank has handles to.
#[derive(Default)]
pub(in crate::mpi) struct Objects {
    pub(super) comms: Table<Comm>,
    pub(super) groups: Table<Group>,
    pub(super) datatypes: Table<Rc<Datatype>>,
    pub(super) reductions: Table<Reduction>,
    pub(super) windows: Table<Win>,
    pub(super) requests: Table<Pending>,
    pub(super) infos: Table<Info>,
    pub(super) errhandlers: Table<Errhandler>,
    pub(super) keyvals: Table<Keyval>,
    pub(super) error_codes: RefCell<ErrorCodes>,
    pub(super) thread_level: Cell<i64>,
    pub(super) annotations: RefCell<Map<Handle, Annotations>>,
}

impl Objects {
    pub(super) fn annotate<T>(
        &self,
        handle: Handle,
        change: impl FnOnce(&mut Annotations) -> T,
    ) -> T {
        change(self.annotations.borrow_mut().entry(handle).or_default())
    }

    /// Checks that `handle` is of the kind that `function` is named for.
    pub(super) fn require_annotatable(&self, function: &str, handle: Handle) -> Done {
        match function.split('_').nth(1) {
            Some("Win") => self.windows.get(handle).map(drop),
            Some("Type") => self.datatypes.get(handle).map(drop),
            _ => self.comms.get(handle).map(drop),
        }
    }
}
