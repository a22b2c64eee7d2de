//! Where the `mpi.h` of Open MPI and that of MPICH differ.

use rankle_observation::{LockType, ReduceOp};

use super::{Family, Observer};
use crate::client::{FromWord, Ptr, Served};

/// An address in Open MPI, and an `int` in MPICH.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Handle(pub(super) i64);

/// A handle as it is passed, where MPICH's has anything in its upper half.
#[derive(Clone, Copy)]
pub(super) struct RawHandle(i64);

impl FromWord for RawHandle {
    fn from_word(word: i64) -> Self {
        Self(word)
    }
}

pub(super) struct Constants {
    pub(super) any_source: i32,
    pub(super) mode_no_check: i32,
    pub(super) order_c: i32,
    lock_exclusive: i32,
}

const OPEN_MPI: Constants =
    Constants { any_source: -1, mode_no_check: 1, order_c: 0, lock_exclusive: 1 };
const MPICH: Constants =
    Constants { any_source: -2, mode_no_check: 1024, order_c: 56, lock_exclusive: 234 };

const MPICH_COMM_WORLD: i64 = 0x4400_0000;
const MPICH_COMM_NULL: i64 = 0x0400_0000;
const MPICH_DATATYPE_NULL: i64 = 0x0c00_0000;
const MPICH_MAX: i64 = 0x5800_0001;

/// In the order of MPICH's handles, with the ends of Open MPI's symbols.
const OPS: [(ReduceOp, &str); 14] = [
    (ReduceOp::Max, "max"),
    (ReduceOp::Min, "min"),
    (ReduceOp::Sum, "sum"),
    (ReduceOp::Prod, "prod"),
    (ReduceOp::Land, "land"),
    (ReduceOp::Band, "band"),
    (ReduceOp::Lor, "lor"),
    (ReduceOp::Bor, "bor"),
    (ReduceOp::Lxor, "lxor"),
    (ReduceOp::Bxor, "bxor"),
    (ReduceOp::MinLoc, "minloc"),
    (ReduceOp::MaxLoc, "maxloc"),
    (ReduceOp::Replace, "replace"),
    (ReduceOp::NoOp, "no_op"),
];

impl Observer {
    pub(super) fn constants(&self) -> &'static Constants {
        if self.family == Family::OpenMpi { &OPEN_MPI } else { &MPICH }
    }

    pub(super) fn handle(&self, RawHandle(word): RawHandle) -> Handle {
        Handle(if self.family == Family::OpenMpi { word } else { (word as i32).into() })
    }

    /// `count` handles in the program's memory.
    pub(super) fn handles_at(&self, address: Ptr<u8>, count: u64) -> Served<Vec<Handle>> {
        Ok(match self.family {
            Family::OpenMpi => {
                address.offset(0).read_all(&self.client, count)?.into_iter().map(Handle).collect()
            }
            Family::Mpich => address
                .offset::<i32>(0)
                .read_all(&self.client, count)?
                .into_iter()
                .map(|it| Handle(it.into()))
                .collect(),
        })
    }

    pub(super) fn handle_at(&self, address: Ptr<u8>) -> Served<Handle> {
        Ok(self.handles_at(address, 1)?[0])
    }

    fn predefined(&self, in_open_mpi: &str, in_mpich: i64) -> Served<Handle> {
        if self.family == Family::OpenMpi {
            self.client.symbol(in_open_mpi).map(Handle)
        } else {
            Ok(Handle(in_mpich))
        }
    }

    pub(super) fn world_handle(&self) -> Served<Handle> {
        self.predefined("ompi_mpi_comm_world", MPICH_COMM_WORLD)
    }

    pub(super) fn null_comm_handle(&self) -> Served<Handle> {
        self.predefined("ompi_mpi_comm_null", MPICH_COMM_NULL)
    }

    pub(super) fn null_datatype_handle(&self) -> Served<Handle> {
        self.predefined("ompi_mpi_datatype_null", MPICH_DATATYPE_NULL)
    }

    pub(super) fn lock_type(&self, value: i32) -> LockType {
        if value == self.constants().lock_exclusive {
            LockType::Exclusive
        } else {
            LockType::Shared
        }
    }

    pub(super) fn op(&self, handle: Handle) -> Served<Option<ReduceOp>> {
        for ((op, name), number) in OPS.into_iter().zip(MPICH_MAX..) {
            if self.predefined(&format!("ompi_mpi_op_{name}"), number)? == handle {
                return Ok(Some(op));
            }
        }
        Ok(None)
    }

    /// The name that the library gives an object, as from `MPI_Type_get_name`.
    pub(super) fn name_of(&self, getter: &str, handle: Handle) -> Served<String> {
        let (getter, len) = (self.client.function(getter)?, self.client.scratch::<u8>());
        let name = len.offset::<u8>(8);
        name.write(&self.client, 0)?;
        self.client.call(getter, &[handle.0, name.word(), len.word()])?;
        Ok(String::from_utf8_lossy(&self.client.string(name.address())?).into())
    }
}
