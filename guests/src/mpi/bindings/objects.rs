//! What a rank's handles stand for.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_mpi::{Comm, ErrorClass, Message};
use rankle_observation::Group;
use rankle_sim_core::Map;

use super::attributes::{Attribute, Callbacks};
use super::buffers::Attached;
use super::datatypes::NamedDatatype;
use super::errors::{Errhandler, ErrorCodes};
use super::files::OpenFile;
use super::info::Info;
use super::operations::Operation;
use super::pending::Pending;
use super::threads::Threads;
use super::windows::Win;
use super::{Done, predefined, refuse};
use crate::mpi::abi::*;

/// A handle that is given out has these two bits, as none of `mpi.h` has. Then come four for its
/// kind, and then its number.
const GIVEN: u32 = 0b11 << 30;
const NUMBER_BITS: u32 = 26;

/// A type of handle.
pub(in crate::mpi) trait Handle: Scalar {
    type Object: Clone;
    const NAME: &str;
    const NULL: Self;
    const KIND: u32;
    /// The class of error for one that stands for nothing.
    const INVALID: ErrorClass;

    fn table(objects: &Objects) -> &Table<Self>;

    fn predefined(self) -> Option<Self::Object>;
}

macro_rules! objects {
    ($($table:ident: $handle:ty => $object:ty, $name:literal, $null:expr, $kind:literal, $invalid:ident, $predefined:expr;)*) => {
        /// All that one rank has handles to.
        #[derive(Default)]
        pub(in crate::mpi) struct Objects {
            $(pub(super) $table: Table<$handle>,)*
            pub(super) error_codes: RefCell<ErrorCodes>,
            /// The size of each block from `MPI_Alloc_mem`.
            pub(super) blocks: RefCell<Map<u64, u64>>,
            pub(in crate::mpi) threads: Threads,
            /// Whether `MPI_Init` or a session has started the runtime.
            pub(in crate::mpi) has_started: Cell<bool>,
            /// How often the tools interface has been initialized, and not finalized.
            pub(super) tool_users: Cell<u32>,
            /// The datatypes of Fortran's kinds, by their combiners and parameters.
            pub(super) kinds: RefCell<Map<(Int, Vec<Int>), MPI_Datatype>>,
            annotations: RefCell<Map<i64, Annotations>>,
        }

        $(impl Handle for $handle {
            type Object = $object;
            const NAME: &str = $name;
            const NULL: Self = $null;
            const KIND: u32 = $kind;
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
    comms: MPI_Comm => Comm, "communicator", MPI_COMM_NULL, 1, Comm, |_| None;
    groups: MPI_Group => Group, "group", MPI_GROUP_NULL, 2, Group,
        |it| (it == MPI_GROUP_EMPTY).then(|| Group::world(0));
    datatypes: MPI_Datatype => Rc<NamedDatatype>, "datatype", MPI_DATATYPE_NULL, 3, Type,
        predefined::datatype;
    files: MPI_File => Rc<OpenFile>, "file", MPI_FILE_NULL, 4, File, |_| None;
    errhandlers: MPI_Errhandler => Errhandler, "error handler", MPI_ERRHANDLER_NULL, 5, Arg,
        Errhandler::predefined;
    operations: MPI_Op => Operation, "operation", MPI_OP_NULL, 6, Op, Operation::predefined;
    infos: MPI_Info => Info, "info", MPI_INFO_NULL, 7, Info,
        |it| (it == MPI_INFO_ENV).then(Info::default);
    windows: MPI_Win => Win, "window", MPI_WIN_NULL, 8, Win, |_| None;
    keyvals: Keyval => Callbacks, "keyval", Keyval(MPI_KEYVAL_INVALID as i64), 9, Keyval, |_| None;
    messages: MPI_Message => Rc<Message>, "message", MPI_MESSAGE_NULL, 10, Request, |_| None;
    requests: MPI_Request => Pending, "request", MPI_REQUEST_NULL, 11, Request, |_| None;
    sessions: MPI_Session => (), "session", MPI_SESSION_NULL, 14, Session, |_| None;
}

/// A handle comes round again only after 2^26 others, so one that is used after its release is noticed.
pub(in crate::mpi) struct Table<H: Handle> {
    objects: RefCell<Map<i64, H::Object>>,
    issued: Cell<u32>,
}

impl<H: Handle> Default for Table<H> {
    fn default() -> Self {
        Self { objects: RefCell::default(), issued: Cell::new(0) }
    }
}

impl<H: Handle> Table<H> {
    fn nth(number: u32) -> H {
        H::from_word((GIVEN | H::KIND << NUMBER_BITS | (number % (1 << NUMBER_BITS))).into())
    }

    pub(super) fn add(&self, object: H::Object) -> H {
        let mut handles = std::iter::repeat_with(|| {
            Self::nth(self.issued.replace(self.issued.get().wrapping_add(1)))
        });
        let handle = handles.find(|it| !self.objects.borrow().contains_key(&it.to_word()));
        handle.inspect(|&handle| self.set(handle, object)).expect("the handles go on for ever")
    }

    pub(super) fn words(&self) -> Vec<i64> {
        self.objects.borrow().keys().copied().collect()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.objects.borrow().is_empty()
    }

    pub(super) fn set(&self, handle: H, object: H::Object) {
        self.objects.borrow_mut().insert(handle.to_word(), object);
    }

    pub(super) fn get(&self, handle: H) -> Done<H::Object> {
        let word = handle.to_word();
        let object = self.objects.borrow().get(&word).cloned();
        let number = word as u32 % (1 << NUMBER_BITS);
        let state = match word {
            _ if word == H::NULL.to_word() => "null",
            _ if word == Self::nth(number).to_word() && number < self.issued.get() => {
                "one that has been freed"
            }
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
        let count = self
            .objects
            .borrow()
            .keys()
            .filter(|&&word| !is_predefined(H::from_word(word)))
            .count();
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
    handle.to_word() as u32 & GIVEN != GIVEN
}

/// What a program has hung on an object.
#[derive(Clone, Default)]
pub(super) struct Annotations {
    pub(super) name: Option<Vec<u8>>,
    /// In the order in which they were set.
    pub(super) attributes: Map<Keyval, Attribute>,
    /// Where the program has been shown the value of each attribute that it takes by pointer.
    pub(super) cells: Map<Keyval, VoidPointer>,
    /// `None` is the default for its kind.
    pub(super) errhandler: Option<(MPI_Errhandler, Errhandler)>,
    pub(super) hints: Info,
    /// For buffered sends.
    pub(super) buffer: Option<Attached>,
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
        let Self { windows, files, comms, groups, datatypes, operations, infos, .. } = self;
        let counts = [
            windows.count(),
            files.count(),
            comms.count(),
            groups.count(),
            datatypes.count(),
            operations.count(),
            infos.count(),
        ];
        counts.into_iter().flatten().collect()
    }

    pub(super) fn any_attribute(&self, key: Keyval) -> Option<Attribute> {
        self.annotations.borrow().values().find_map(|it| it.attributes.get(&key).copied())
    }

    pub(super) fn forget_annotations(&self, handle: impl Handle) {
        self.annotations.borrow_mut().swap_remove(&handle.to_word());
    }
}
