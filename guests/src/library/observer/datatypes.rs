//! Datatypes, as the calls that make them describe them.

use bytemuck::Pod;
use rankle_mpi::{Datatype, Dimension};

use super::abi::{Handle, RawHandle};
use super::{Observed, Observer};
use crate::client::{Ptr, Served};
use crate::mpi::element_named;

/// Each is a displacement and a length.
type Blocks = Vec<(i64, u64)>;

impl Observer {
    /// One whose making was not seen is predefined, and known by its name, or else unknown.
    pub(super) fn datatype(&self, handle: Handle) -> Served<Option<Datatype>> {
        if let Some(known) = self.datatypes.borrow().get(&handle) {
            return Ok(known.clone());
        }
        if handle == self.null_datatype_handle()? {
            return Ok(None);
        }
        let datatype =
            element_named(&self.name_of("PMPI_Type_get_name", handle)?).map(Datatype::from);
        self.datatypes.borrow_mut().insert(handle, datatype.clone());
        Ok(datatype)
    }
}

impl Observed<'_> {
    /// The library has found the arguments valid by the time that `describe` reads them.
    pub(super) async fn define(
        &self,
        slot: Ptr<u8>,
        describe: impl FnOnce() -> Served<Option<Datatype>>,
    ) -> Served {
        let code = self.silently().await?;
        if code == 0 {
            let (handle, datatype) = (self.observer.handle_at(slot)?, describe()?);
            self.observer.datatypes.borrow_mut().insert(handle, datatype);
        }
        Ok(code)
    }

    pub(super) async fn derive(
        &self,
        old: RawHandle,
        slot: Ptr<u8>,
        derive: impl FnOnce(&Datatype) -> Served<Option<Datatype>>,
    ) -> Served {
        let old = self.observer.handle(old);
        self.define(slot, || self.observer.datatype(old)?.as_ref().map_or(Ok(None), derive)).await
    }

    pub(super) fn blocks<T: Pod + Into<i64>>(
        &self,
        count: u32,
        displacements: Ptr<T>,
        lens: Ptr<u32>,
    ) -> Served<Blocks> {
        let displacements =
            displacements.read_all(self.client, count.into())?.into_iter().map(T::into);
        Ok(displacements
            .zip(lens.read_all(self.client, count.into())?.into_iter().map(u64::from))
            .collect())
    }

    pub(super) fn even_blocks<T: Pod + Into<i64>>(
        &self,
        count: u32,
        displacements: Ptr<T>,
        len: u32,
    ) -> Served<Blocks> {
        Ok(displacements
            .read_all(self.client, count.into())?
            .into_iter()
            .map(|it| (it.into(), len.into()))
            .collect())
    }

    pub(super) fn dimensions(
        &self,
        count: u32,
        lists: [Ptr<u32>; 3],
        order: i32,
    ) -> Served<Vec<Dimension>> {
        let [sizes, subsizes, starts] = lists.map(|list| list.read_all(self.client, count.into()));
        let triples = sizes?.into_iter().zip(subsizes?).zip(starts?);
        let mut dimensions = Vec::from_iter(triples.map(|((size, subsize), start)| Dimension {
            size: size.into(),
            subsize: subsize.into(),
            start: start.into(),
        }));
        if order != self.observer.constants().order_c {
            dimensions.reverse();
        }
        Ok(dimensions)
    }

    pub(super) fn structure(&self, blocks: Blocks, types: Ptr<u8>) -> Served<Option<Datatype>> {
        let handles = self.observer.handles_at(types, blocks.len() as u64)?.into_iter();
        let types =
            handles.map(|it| self.observer.datatype(it)).collect::<Served<Option<Vec<_>>>>()?;
        Ok(types.and_then(|types| {
            Datatype::structure(blocks.iter().zip(&types).map(|(&(at, len), of)| (at, len, of)))
                .ok()
        }))
    }
}
