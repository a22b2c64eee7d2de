//! The constructors of derived datatypes.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{ErrorClass, require};

use super::datatypes::{Datatype, Recipe};
use super::objects::Handle;
use super::type_map::TypeMap;
use super::{Call, Done, natural};
use crate::mpi::header::{CONSTANTS, constant};

/// Reads a constructor's arguments in order, and notes them in its recipe.
pub(super) struct Constructor<'a> {
    pub(super) call: &'a Call<'a>,
    pub(super) next: usize,
    pub(super) recipe: Recipe,
}

impl Constructor<'_> {
    fn word(&mut self) -> i64 {
        self.next += 1;
        self.call.arguments[self.next - 1]
    }

    fn int(&mut self) -> i64 {
        let value = self.word();
        self.recipe.integers.push(value);
        value
    }

    fn address(&mut self) -> i128 {
        let value = self.word();
        self.recipe.addresses.push(value);
        value.into()
    }

    fn ints(&mut self, count: i64) -> Done<Vec<i64>> {
        self.call.ints(self.word(), count).inspect(|values| self.recipe.integers.extend(values))
    }

    fn addresses(&mut self, count: i64) -> Done<Vec<i64>> {
        self.call.words(self.word(), count).inspect(|values| self.recipe.addresses.extend(values))
    }

    fn datatype(&mut self, handle: Handle) -> Done<Rc<Datatype>> {
        self.call
            .objects
            .datatypes
            .get(handle)
            .inspect(|it| self.recipe.datatypes.push((handle, it.clone())))
    }

    fn old(&mut self) -> Done<Rc<Datatype>> {
        let handle = self.word();
        self.datatype(handle)
    }

    pub(super) fn finish(mut self) -> Done {
        let kind = self.call.function.trim_start_matches("MPI_Type_").trim_start_matches("create_");
        let map = match kind {
            "contiguous" => TypeMap::of([(0, length(self.int())?, &self.old()?.map)])?,
            "vector" | "hvector" => {
                let (count, len) = (length(self.int())?, length(self.int())?);
                let (stride, old) = (
                    if kind == "vector" { self.int().into() } else { self.address() },
                    self.old()?,
                );
                old.map.strided(
                    count,
                    len,
                    stride * i128::from(if kind == "vector" { old.map.extent } else { 1 }),
                )?
            }
            "resized" => self.old()?.map.clone().resized(self.address(), self.address())?,
            "subarray" => self.subarray()?,
            _ => self.blocks(kind)?,
        };
        self.recipe.combiner = CONSTANTS[format!("MPI_COMBINER_{}", kind.to_uppercase()).as_str()];
        let (pointer, Self { call, recipe, .. }) = (self.word(), self);
        call.set_word(
            pointer,
            call.objects.datatypes.add(Rc::new(Datatype {
                map,
                is_committed: Cell::new(false),
                recipe,
            })),
        )
    }

    /// The indexed forms, and struct.
    fn blocks(&mut self, kind: &str) -> Done<TypeMap> {
        let (count, by_extent) = (self.int(), kind.starts_with("indexed"));
        let lengths = if kind.ends_with("block") { vec![self.int()] } else { self.ints(count)? };
        let lengths = lengths.into_iter().map(length).collect::<Done<Vec<_>>>()?;
        let places = if by_extent { self.ints(count)? } else { self.addresses(count)? };
        let handles =
            if kind == "struct" { self.call.words(self.word(), count)? } else { vec![self.word()] };
        let olds = handles.into_iter().map(|it| self.datatype(it)).collect::<Done<Vec<_>>>()?;
        let parts =
            places.into_iter().zip(lengths.into_iter().cycle()).zip(olds.iter().cycle()).map(
                |((place, len), old)| {
                    (
                        i128::from(place) * i128::from(if by_extent { old.map.extent } else { 1 }),
                        len,
                        &old.map,
                    )
                },
            );
        let map = TypeMap::of(parts)?;
        Ok(if kind == "struct" { map.padded() } else { map })
    }

    fn subarray(&mut self) -> Done<TypeMap> {
        let count = self.int();
        let (sizes, lengths, starts) = (self.ints(count)?, self.ints(count)?, self.ints(count)?);
        let mut dimensions: Vec<_> = sizes.into_iter().zip(lengths).zip(starts).collect();
        if self.int() == constant!(MPI_ORDER_C) {
            dimensions.reverse();
        }
        dimensions.into_iter().try_fold(self.old()?.map.clone(), |inner, ((size, len), start)| {
            require(
                start >= 0 && start + len <= size,
                ErrorClass::Arg,
                || "its subarray lies outside its array",
            )?;
            let extent = i128::from(inner.extent);
            Ok(TypeMap::of([(i128::from(start) * extent, length(len)?, &inner)])?
                .resized(0, i128::from(size) * extent)?)
        })
    }
}

fn length(value: i64) -> Done<u64> {
    natural(value, ErrorClass::Count, "count")
}
