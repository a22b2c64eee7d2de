//! Datatypes: the predefined ones, queries, and packing.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::LazyLock;

use rankle_mpi::{ErrorClass, require};
use rankle_observation::Element;
use rankle_sim_core::Map;

use super::constructors::Constructor;
use super::objects::{Handle, Object};
use super::requests::STATUS_BYTES_AT;
use super::type_map::TypeMap;
use super::{Call, Done, attributes, natural};
use crate::mpi::header::{CONSTANTS, constant};

const NAMES: &[(Element, &[&str])] = &[
    (Element::Byte, &["MPI_BYTE", "MPI_PACKED"]),
    (Element::Bool, &["MPI_C_BOOL", "MPI_CXX_BOOL"]),
    (Element::Char, &["MPI_CHAR", "MPI_SIGNED_CHAR", "MPI_INT8_T", "MPI_CHARACTER"]),
    (Element::UnsignedChar, &["MPI_UNSIGNED_CHAR", "MPI_UINT8_T"]),
    (Element::Short, &["MPI_SHORT", "MPI_INT16_T"]),
    (Element::UnsignedShort, &["MPI_UNSIGNED_SHORT", "MPI_UINT16_T"]),
    (Element::Int, &["MPI_INT", "MPI_INT32_T", "MPI_WCHAR", "MPI_INTEGER", "MPI_LOGICAL"]),
    (Element::Unsigned, &["MPI_UNSIGNED", "MPI_UINT32_T"]),
    (
        Element::Long,
        &["MPI_LONG", "MPI_LONG_LONG_INT", "MPI_INT64_T", "MPI_AINT", "MPI_OFFSET", "MPI_COUNT"],
    ),
    (Element::UnsignedLong, &["MPI_UNSIGNED_LONG", "MPI_UNSIGNED_LONG_LONG", "MPI_UINT64_T"]),
    (Element::Float, &["MPI_FLOAT", "MPI_REAL", "MPI_REAL4"]),
    (Element::Double, &["MPI_DOUBLE", "MPI_REAL8", "MPI_DOUBLE_PRECISION"]),
    (Element::LongDouble, &["MPI_LONG_DOUBLE"]),
    (Element::FloatComplex, &["MPI_C_COMPLEX", "MPI_CXX_FLOAT_COMPLEX", "MPI_COMPLEX"]),
    (
        Element::DoubleComplex,
        &["MPI_C_DOUBLE_COMPLEX", "MPI_CXX_DOUBLE_COMPLEX", "MPI_DOUBLE_COMPLEX"],
    ),
    (Element::LongDoubleComplex, &["MPI_C_LONG_DOUBLE_COMPLEX", "MPI_CXX_LONG_DOUBLE_COMPLEX"]),
    (Element::ShortInt, &["MPI_SHORT_INT"]),
    (Element::TwoInt, &["MPI_2INT"]),
    (Element::LongInt, &["MPI_LONG_INT"]),
    (Element::FloatInt, &["MPI_FLOAT_INT"]),
    (Element::DoubleInt, &["MPI_DOUBLE_INT"]),
    (Element::LongDoubleInt, &["MPI_LONG_DOUBLE_INT"]),
];

static PREDEFINED: LazyLock<Map<Handle, (&str, Element)>> = LazyLock::new(|| {
    let named =
        NAMES.iter().flat_map(|&(element, names)| names.iter().map(move |&name| (name, element)));
    named.map(|(name, element)| (CONSTANTS[name], (name, element))).collect()
});

pub(super) struct Datatype {
    pub(super) map: TypeMap,
    pub(super) is_committed: Cell<bool>,
    pub(super) recipe: Recipe,
}

/// The arguments that made a datatype, as `MPI_Type_get_contents` gives them back.
#[derive(Default)]
pub(super) struct Recipe {
    pub(super) combiner: i64,
    pub(super) integers: Vec<i64>,
    pub(super) addresses: Vec<i64>,
    pub(super) datatypes: Vec<(Handle, Rc<Datatype>)>,
}

impl Object for Rc<Datatype> {
    const NAME: &str = "datatype";
    const KIND: Handle = 3;
    const INVALID: ErrorClass = ErrorClass::Type;

    fn predefined(handle: Handle) -> Option<Self> {
        let (map, recipe) = (
            TypeMap::basic(PREDEFINED.get(&handle)?.1),
            Recipe { combiner: constant!(MPI_COMBINER_NAMED), ..Recipe::default() },
        );
        Some(Self::new(Datatype { map, is_committed: Cell::new(true), recipe }))
    }
}

pub(super) fn predefined_name(handle: Handle) -> Option<&'static str> {
    PREDEFINED.get(&handle).map(|it| it.0)
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, fifth, sixth, ..], datatypes) =
        (call.arguments, &call.objects.datatypes);
    let as_int = |count: Option<u64>| {
        count.and_then(|it| i32::try_from(it).ok()).map_or(constant!(MPI_UNDEFINED), i64::from)
    };
    let tell_bounds =
        |(lower, extent)| call.set_word(second, lower).and_then(|()| call.set_word(third, extent));
    match call.function {
        "MPI_Type_commit" => datatypes.get(call.word(first)?).map(|it| it.is_committed.set(true)),
        "MPI_Type_free" => {
            let handle = call.word(first)?;
            datatypes.own(handle)?;
            attributes::delete_all(call, handle).await?;
            datatypes.remove(handle).and_then(|_| attributes::forget(call, handle, first))
        }
        "MPI_Type_size" => call.set_int(second, as_int(Some(datatypes.get(first)?.map.size()))),
        "MPI_Type_size_x" => call.set_word(second, datatypes.get(first)?.map.size() as i64),
        "MPI_Type_get_extent" | "MPI_Type_get_extent_x" => {
            tell_bounds(datatypes.get(first).map(|it| (it.map.lower_bound, it.map.extent))?)
        }
        "MPI_Type_get_true_extent" | "MPI_Type_get_true_extent_x" => {
            tell_bounds(datatypes.get(first)?.map.true_bounds())
        }
        "MPI_Type_get_envelope" => {
            let Recipe { combiner, integers, addresses, datatypes } = &datatypes.get(first)?.recipe;
            let counts =
                [(second, integers.len()), (third, addresses.len()), (fourth, datatypes.len())];
            counts
                .into_iter()
                .try_for_each(|(pointer, count)| call.set_int(pointer, count as i64))?;
            call.set_int(fifth, *combiner)
        }
        "MPI_Type_get_contents" => tell_contents(call, &datatypes.own(first)?.recipe),
        "MPI_Get_count" | "MPI_Get_elements" => {
            let (len, map) = (
                call.word(first.wrapping_add(STATUS_BYTES_AT))? as u64,
                &datatypes.get(second)?.map,
            );
            let whole =
                || len.is_multiple_of(map.packed_len()).then(|| len / map.packed_len().max(1));
            call.set_int(
                third,
                as_int(if call.function == "MPI_Get_count" {
                    whole()
                } else {
                    map.elements_in(len.min(1 << 56))
                }),
            )
        }
        "MPI_Pack_size" => {
            let count = natural(first, ErrorClass::Count, "count")?;
            call.set_int(fourth, as_int(count.checked_mul(datatypes.get(second)?.map.packed_len())))
        }
        "MPI_Pack" => {
            let data = call.buffer([first, second, third])?;
            call.unpack(
                &call.pack(&data)?,
                &call.buffer(advance(call, [fourth, fifth, sixth], data.layout.len())?)?,
            )
        }
        "MPI_Unpack" => {
            let data = call.buffer([fourth, fifth, sixth])?;
            call.unpack(
                &call.pack(&call.buffer(advance(
                    call,
                    [first, second, third],
                    data.layout.len(),
                )?)?)?,
                &data,
            )
        }
        "MPI_Type_dup" => {
            let (old, mut recipe) = (
                datatypes.get(first)?,
                Recipe { combiner: constant!(MPI_COMBINER_DUP), ..Recipe::default() },
            );
            recipe.datatypes.push((first, old.clone()));
            let new = datatypes.add(Rc::new(Datatype {
                map: old.map.clone(),
                is_committed: old.is_committed.clone(),
                recipe,
            }));
            call.set_word(second, new)?;
            attributes::copy_all(call, first, new).await
        }
        _ => Constructor { call, next: 0, recipe: Recipe::default() }.finish(),
    }
}

/// The next `len` bytes of a packed buffer, whose position it moves past them.
fn advance(call: &Call<'_>, [start, size, position]: [i64; 3], len: u64) -> Done<[i64; 3]> {
    let (at, len) = (natural(call.int(position)?, ErrorClass::Arg, "position")? as i64, len as i64);
    require(at + len <= size, ErrorClass::Truncate, || {
        format!("{len} bytes from position {at} do not fit {size}")
    })?;
    call.set_int(position, at + len).map(|()| [start.wrapping_add(at), len, constant!(MPI_PACKED)])
}

fn tell_contents(call: &Call<'_>, Recipe { integers, addresses, datatypes, .. }: &Recipe) -> Done {
    let [_, room @ .., integers_at, addresses_at, datatypes_at] =
        std::array::from_fn::<_, 7, _>(|it| call.arguments[it]);
    let fits = [integers.len(), addresses.len(), datatypes.len()]
        .into_iter()
        .zip(room)
        .all(|(len, room)| len as i64 <= room);
    require(fits, ErrorClass::Arg, || "its arrays are too short")?;
    let handle = |(handle, datatype): &(Handle, Rc<Datatype>)| match PREDEFINED.contains_key(handle)
    {
        true => *handle,
        false => call.objects.datatypes.add(datatype.clone()),
    };
    call.set_ints(integers_at, integers)?;
    call.set_words(addresses_at, addresses)?;
    call.set_words(datatypes_at, &Vec::from_iter(datatypes.iter().map(handle)))
}
