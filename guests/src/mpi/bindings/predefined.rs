//! The predefined datatypes.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{Datatype, ErrorClass};
use rankle_observation::Element;

use super::datatypes::{Contents, NamedDatatype};
use super::{Call, Done, refuse};
use crate::mpi::abi::*;

/// The handles of the datatypes of Fortran's kinds start here, where `mpi.h` has none.
const FIRST_KIND: i64 = 0x4c80_0000;

fn element_of(handle: MPI_Datatype) -> Option<Element> {
    Some(match handle {
        MPI_BYTE | MPI_PACKED => Element::Byte,
        MPI_C_BOOL | MPI_CXX_BOOL => Element::Bool,
        MPI_CHAR | MPI_SIGNED_CHAR | MPI_INT8_T | MPI_CHARACTER | MPI_INTEGER1 => Element::Char,
        MPI_UNSIGNED_CHAR | MPI_UINT8_T => Element::UnsignedChar,
        MPI_SHORT | MPI_INT16_T | MPI_INTEGER2 => Element::Short,
        MPI_UNSIGNED_SHORT | MPI_UINT16_T => Element::UnsignedShort,
        MPI_INT | MPI_INT32_T | MPI_WCHAR | MPI_INTEGER | MPI_INTEGER4 | MPI_LOGICAL => {
            Element::Int
        }
        MPI_UNSIGNED | MPI_UINT32_T => Element::Unsigned,
        MPI_LONG | MPI_LONG_LONG_INT | MPI_INT64_T | MPI_AINT | MPI_OFFSET | MPI_COUNT
        | MPI_INTEGER8 => Element::Long,
        MPI_UNSIGNED_LONG | MPI_UNSIGNED_LONG_LONG | MPI_UINT64_T => Element::UnsignedLong,
        MPI_FLOAT | MPI_REAL | MPI_REAL4 => Element::Float,
        MPI_DOUBLE | MPI_REAL8 | MPI_DOUBLE_PRECISION => Element::Double,
        MPI_LONG_DOUBLE => Element::LongDouble,
        MPI_C_COMPLEX | MPI_CXX_FLOAT_COMPLEX | MPI_COMPLEX | MPI_COMPLEX8 => Element::FloatComplex,
        MPI_C_DOUBLE_COMPLEX | MPI_CXX_DOUBLE_COMPLEX | MPI_DOUBLE_COMPLEX | MPI_COMPLEX16 => {
            Element::DoubleComplex
        }
        MPI_C_LONG_DOUBLE_COMPLEX | MPI_CXX_LONG_DOUBLE_COMPLEX => Element::LongDoubleComplex,
        MPI_SHORT_INT => Element::ShortInt,
        MPI_2INT | MPI_2INTEGER => Element::TwoInt,
        MPI_2REAL => Element::TwoFloat,
        MPI_2DOUBLE_PRECISION => Element::TwoDouble,
        MPI_LONG_INT => Element::LongInt,
        MPI_FLOAT_INT => Element::FloatInt,
        MPI_DOUBLE_INT => Element::DoubleInt,
        MPI_LONG_DOUBLE_INT => Element::LongDoubleInt,
        _ => return None,
    })
}

/// The element of the predefined datatype that has this name, such as `MPI_INT`.
pub(crate) fn element_named(name: &str) -> Option<Element> {
    element_of(MPI_Datatype(HANDLES.iter().find(|constant| constant.name == name)?.value))
}

pub(super) fn datatype(handle: MPI_Datatype) -> Option<Rc<NamedDatatype>> {
    let mut datatype = Datatype::from(element_of(handle)?);
    if matches!(handle, MPI_LONG | MPI_UNSIGNED_LONG | MPI_LONG_INT) {
        datatype = datatype.narrow_in_external32();
    }
    Some(committed(datatype, MPI_COMBINER_NAMED, &[]))
}

fn committed(datatype: Datatype, combiner: Int, integers: &[Int]) -> Rc<NamedDatatype> {
    let mut contents = Contents::default();
    (contents.combiner, contents.integers) = (combiner, integers.into());
    Rc::new(NamedDatatype { datatype, is_committed: Cell::new(true), contents })
}

/// `MPI_Type_match_size`.
pub(in crate::mpi) fn of_size(class: Int, size: Int) -> Done<MPI_Datatype> {
    Ok(match (class, size) {
        (MPI_TYPECLASS_INTEGER, 1) => MPI_INTEGER1,
        (MPI_TYPECLASS_INTEGER, 2) => MPI_INTEGER2,
        (MPI_TYPECLASS_INTEGER, 4) => MPI_INTEGER4,
        (MPI_TYPECLASS_INTEGER, 8) => MPI_INTEGER8,
        (MPI_TYPECLASS_REAL, 4) => MPI_REAL4,
        (MPI_TYPECLASS_REAL, 8) => MPI_REAL8,
        (MPI_TYPECLASS_REAL, 16) => MPI_LONG_DOUBLE,
        (MPI_TYPECLASS_COMPLEX, 8) => MPI_COMPLEX8,
        (MPI_TYPECLASS_COMPLEX, 16) => MPI_COMPLEX16,
        (MPI_TYPECLASS_COMPLEX, 32) => MPI_C_LONG_DOUBLE_COMPLEX,
        _ => return refuse(ErrorClass::Arg, format!("no type of its class has {size} bytes")),
    })
}

/// `MPI_Type_get_value_index`.
pub(in crate::mpi) fn pair_of(parts: [MPI_Datatype; 2]) -> MPI_Datatype {
    match parts {
        [MPI_SHORT, MPI_INT] => MPI_SHORT_INT,
        [MPI_INT, MPI_INT] => MPI_2INT,
        [MPI_LONG, MPI_INT] => MPI_LONG_INT,
        [MPI_FLOAT, MPI_INT] => MPI_FLOAT_INT,
        [MPI_DOUBLE, MPI_INT] => MPI_DOUBLE_INT,
        [MPI_LONG_DOUBLE, MPI_INT] => MPI_LONG_DOUBLE_INT,
        [MPI_INTEGER, MPI_INTEGER] => MPI_2INTEGER,
        [MPI_REAL, MPI_REAL] => MPI_2REAL,
        [MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION] => MPI_2DOUBLE_PRECISION,
        _ => MPI_DATATYPE_NULL,
    }
}

/// The type that gfortran gives a range, or a precision and a range.
pub(in crate::mpi) fn of_kind(
    call: &Call<'_>,
    combiner: Int,
    wanted: &[Int],
) -> Done<MPI_Datatype> {
    let is_real = combiner == MPI_COMBINER_F90_REAL;
    let element = match *wanted {
        [..=2] => Element::Char,
        [..=4] => Element::Short,
        [..=9] => Element::Int,
        [..=18] => Element::Long,
        [..=6, ..=37] => {
            if is_real {
                Element::Float
            } else {
                Element::FloatComplex
            }
        }
        [..=15, ..=307] => {
            if is_real {
                Element::Double
            } else {
                Element::DoubleComplex
            }
        }
        [..=18, ..=4931] => {
            if is_real {
                Element::LongDouble
            } else {
                Element::LongDoubleComplex
            }
        }
        _ => return refuse(ErrorClass::Arg, "no type has that precision and range"),
    };
    let mut kinds = call.objects.kinds.borrow_mut();
    let next = MPI_Datatype(FIRST_KIND + kinds.len() as i64);
    let handle = *kinds.entry((combiner, wanted.into())).or_insert(next);
    call.objects.datatypes.set(handle, committed(element.into(), combiner, wanted));
    Ok(handle)
}
