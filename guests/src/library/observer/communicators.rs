//! Communicators and groups. Their members are asked of the library.

use std::cell::RefCell;

use rankle_observation::{Call, Collective, ContextId, Group, Rank};
use rankle_sim_core::Map;

use super::abi::{Handle, RawHandle};
use super::{Observed, Observer};
use crate::client::{Ptr, SCRATCH_BYTES, Served};

/// Two lists of so many ranks fit the scratch memory.
const RANKS_AT_ONCE: usize = SCRATCH_BYTES as usize / 8;

#[derive(Clone)]
pub(super) struct Comm {
    pub(super) context: ContextId,
    pub(super) group: Group,
}

impl Observer {
    /// The context of the next object that `group` makes together.
    pub(super) fn next_context(&self, group: &Group) -> ContextId {
        let (members, mut made) =
            (Vec::from_iter(group.members()), self.contexts_made.borrow_mut());
        let earlier = made.entry(members.clone()).or_default();
        *earlier += 1;
        let mut contexts = self.agreement.contexts.borrow_mut();
        let fresh = ContextId(contexts.len() as u32);
        *contexts.entry((members, *earlier)).or_insert(fresh)
    }

    pub(super) fn learn_world(&self) -> Served<()> {
        let group = Group::world(self.client.process().placement().size);
        let world = Comm { context: self.next_context(&group), group };
        self.comms.borrow_mut().insert(self.world_handle()?, world);
        Ok(())
    }

    pub(super) fn world(&self) -> Served<Comm> {
        Ok(self.comms.borrow()[&self.world_handle()?].clone())
    }

    pub(super) fn comm(&self, comm: RawHandle) -> Option<Comm> {
        self.comms.borrow().get(&self.handle(comm)).cloned()
    }

    pub(super) fn group(&self, group: RawHandle) -> Served<Group> {
        let handle = self.handle(group);
        if let Some(known) = self.groups.borrow().get(&handle) {
            return Ok(known.clone());
        }
        let members =
            self.with_group_of(self.world_handle()?, |world| self.translate(handle, world))?;
        self.groups.borrow_mut().insert(handle, members.clone());
        Ok(members)
    }

    fn with_group_of(
        &self,
        comm: Handle,
        ask: impl FnOnce(Handle) -> Served<Group>,
    ) -> Served<Group> {
        let (client, slot) = (&self.client, self.client.scratch::<u8>());
        let (get, free) =
            (client.function("PMPI_Comm_group")?, client.function("PMPI_Group_free")?);
        client.call(get, &[comm.0, slot.word()])?;
        let group = self.handle_at(slot)?;
        let answer = ask(group)?;
        slot.offset(0).write(client, group.0)?;
        client.call(free, &[slot.word()]).map(|_| answer)
    }

    fn translate(&self, group: Handle, world: Handle) -> Served<Group> {
        let (client, from) = (&self.client, self.client.scratch::<u32>());
        let (size, translate) =
            (client.function("PMPI_Group_size")?, client.function("PMPI_Group_translate_ranks")?);
        from.write(client, 0)?;
        client.call(size, &[group.0, from.word()])?;
        let (to, mut members) = (from.offset::<u32>(SCRATCH_BYTES / 2), Vec::new());
        for ranks in Vec::from_iter(0..from.read(client)?).chunks(RANKS_AT_ONCE) {
            from.write_all(client, ranks)?;
            client
                .call(translate, &[group.0, ranks.len() as i64, from.word(), world.0, to.word()])?;
            members.extend(to.read_all(client, ranks.len() as u64)?);
        }
        Ok(members
            .into_iter()
            .filter(|&it| it < client.process().placement().size)
            .map(Rank)
            .collect())
    }
}

impl Observed<'_> {
    pub(super) fn collective(&self, comm: RawHandle, root: Option<u32>) -> Option<Call> {
        let Comm { context, group } = self.observer.comm(comm)?;
        Some(Call::Collective(Collective::Named(self.name(), root), context, group))
    }

    pub(super) async fn derive_comm(&self, parent: RawHandle, child: Ptr<u8>) -> Served {
        match self.collective(parent, None) {
            Some(call) => self.adopt_comm(child, self.make(call).await?),
            None => self.opaque().await,
        }
    }

    /// Takes down the communicator that a call has left in `slot`, if its `code` is success.
    pub(super) fn adopt_comm(&self, slot: Ptr<u8>, code: i64) -> Served {
        let observer = self.observer;
        let handle = (code == 0).then(|| observer.handle_at(slot)).transpose()?;
        if let Some(handle) = handle
            && handle != observer.null_comm_handle()?
        {
            let members = |own| {
                observer
                    .with_group_of(observer.world_handle()?, |world| observer.translate(own, world))
            };
            let group = observer.with_group_of(handle, members)?;
            observer
                .comms
                .borrow_mut()
                .insert(handle, Comm { context: observer.next_context(&group), group });
        }
        Ok(code)
    }

    /// Drops what is known of the handle in `slot`, which the call frees. A bad pointer is left for the
    /// library to refuse.
    pub(super) fn forget<T>(&self, known: &RefCell<Map<Handle, T>>, slot: Ptr<u8>) -> &Self {
        if let Ok(handle) = self.observer.handle_at(slot) {
            known.borrow_mut().swap_remove(&handle);
        }
        self
    }
}
