//! What a rank's handles stand for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_mpi::{Comm, ErrorClass};
use rankle_observation::Group;
use rankle_sim_core::Map;

use super::attributes::Callbacks;
use super::datatypes::NamedDatatype;
use super::errors::{Errhandler, ErrorCodes};
use super::info::Info;
use super::operations::Operation;
use super::requests::Pending;
use super::windows::Win;
use super::{Done, refuse};
use crate::mpi::abi::*;

/// Below this are the handles of `mpi.h`.
const FIRST_HANDLE: i64 = 0x1000;

/// A type of handle.
pub(in crate::mpi) trait Handle: Scalar {
    type Object: Clone;
    const NAME: &str;
    /// The lowest four bits of each.
    const KIND: i64;
    /// The class of error for one that stands for nothing.
    const INVALID: ErrorClass;

    fn table(objects: &Objects) -> &Table<Self>;

    fn predefined(self) -> Option<Self::Object>;
}

macro_rules! objects {
    ($($table:ident: $handle:ty => $object:ty, $name:literal, $kind:literal, $invalid:ident, $predefined:expr;)*) => {
        /// All that one rank has handles to.
        #[derive(Default)]
        pub(in crate::mpi) struct Objects {
            $(pub(super) $table: Table<$handle>,)*
            pub(super) error_codes: RefCell<ErrorCodes>,
            /// The size of each block from `MPI_Alloc_mem`.
            pub(super) blocks: RefCell<Map<u64, u64>>,
            pub(in crate::mpi) thread_level: Cell<Int>,
            annotations: RefCell<Map<i64, Annotations>>,
        }

        $(impl Handle for $handle {
            type Object = $object;
            const NAME: &str = $name;
            const KIND: i64 = $kind;
            const INVALID: ErrorClass = ErrorClass::$invalid;

            fn table(objects: &Objects) -> &Table<Self> {
                &objects.$table
            }

            fn predefined(self) -> Option<$object> {
                $predefined(self)
            }
        })*
    };
}

objects! {
    comms: MPI_Comm => Comm, "communicator", 1, Comm, |_| None;
    groups: MPI_Group => Group, "group", 2, Group, |it| (it == MPI_GROUP_EMPTY).then(|| Group::world(0));
    datatypes: MPI_Datatype => Rc<NamedDatatype>, "datatype", 3, Type, NamedDatatype::predefined;
    operations: MPI_Op => Operation, "operation", 4, Op, Operation::predefined;
    windows: MPI_Win => Win, "window", 5, Win, |_| None;
    requests: MPI_Request => Pending, "request", 6, Request, |_| None;
    infos: MPI_Info => Info, "info", 7, Info, |it| (it == MPI_INFO_ENV).then(Info::default);
    errhandlers: MPI_Errhandler => Errhandler, "error handler", 8, Arg, Errhandler::predefined;
    keyvals: Keyval => Callbacks, "keyval", 10, Keyval, |_| None;
}

/// No handle is given out twice, so one that is used after its release is always noticed.
pub(in crate::mpi) struct Table<H: Handle> {
    objects: RefCell<Map<i64, H::Object>>,
    issued: Cell<i64>,
}

impl<H: Handle> Default for Table<H> {
    fn default() -> Self {
        Self { objects: RefCell::default(), issued: Cell::new(0) }
    }
}

impl<H: Handle> Table<H> {
    pub(super) fn add(&self, object: H::Object) -> H {
        let number = self.issued.replace(self.issued.get() + 1);
        let handle = H::from_word(FIRST_HANDLE + (number << 4) + H::KIND);
        self.set(handle, object);
        handle
    }

    pub(super) fn set(&self, handle: H, object: H::Object) {
        self.objects.borrow_mut().insert(handle.to_word(), object);
    }

    pub(super) fn get(&self, handle: H) -> Done<H::Object> {
        let word = handle.to_word();
        let object = self.objects.borrow().get(&word).cloned();
        let was_issued = || word & 0xf == H::KIND && (word - FIRST_HANDLE) >> 4 < self.issued.get();
        let state = match word {
            0 => "null",
            FIRST_HANDLE.. if was_issued() => "one that has been freed",
            _ => "not valid",
        };
        object
            .or_else(|| handle.predefined())
            .map_or_else(|| refuse(H::INVALID, format!("its {} is {state}", H::NAME)), Ok)
    }

    pub(super) fn own(&self, handle: H) -> Done<H::Object> {
        let object = self.get(handle)?;
        if is_predefined(handle) {
            refuse(H::INVALID, format!("its {} is predefined", H::NAME))
        } else {
            Ok(object)
        }
    }

    /// As in "2 windows", if the program has any.
    fn count(&self) -> Option<String> {
        let count = self.objects.borrow().keys().filter(|&&word| word >= FIRST_HANDLE).count();
        (count > 0).then(|| format!("{count} {}{}", H::NAME, if count == 1 { "" } else { "s" }))
    }

    /// A predefined object stays.
    pub(super) fn remove(&self, handle: H) -> Done {
        self.get(handle)?;
        self.objects.borrow_mut().swap_remove(&handle.to_word());
        Ok(())
    }
}

pub(super) fn is_predefined(handle: impl Handle) -> bool {
    handle.to_word() < FIRST_HANDLE
}

/// What a program has hung on a communicator, a window or a datatype.
#[derive(Clone, Default)]
pub(super) struct Annotations {
    pub(super) name: Option<Vec<u8>>,
    /// In the order in which they were set.
    pub(super) attributes: Map<Keyval, (Callbacks, VoidPointer)>,
    /// Where the program has been shown the value of each predefined attribute.
    pub(super) cells: Map<Keyval, VoidPointer>,
    /// `None` is `MPI_ERRORS_ARE_FATAL`.
    pub(super) errhandler: Option<(MPI_Errhandler, Errhandler)>,
    pub(super) hints: Info,
}

impl Objects {
    /// Handles of different types never have the same value.
    pub(super) fn annotate<T>(
        &self,
        handle: impl Scalar,
        change: impl FnOnce(&mut Annotations) -> T,
    ) -> T {
        change(self.annotations.borrow_mut().entry(handle.to_word()).or_default())
    }

    /// What the program has yet to free. A request is the checkers' business.
    pub(super) fn leaks(&self) -> Vec<String> {
        let Self { windows, comms, groups, datatypes, operations, infos, .. } = self;
        let counts = [
            windows.count(),
            comms.count(),
            groups.count(),
            datatypes.count(),
            operations.count(),
            infos.count(),
        ];
        counts.into_iter().flatten().collect()
    }

    pub(super) fn forget_annotations(&self, handle: impl Handle) {
        self.annotations.borrow_mut().swap_remove(&handle.to_word());
    }
}
