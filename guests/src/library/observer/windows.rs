//! Windows, their epochs, and the operations in them.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rankle_observation::{
    AccumulateHints, Address, Buffer, Call, Collective, ContextId, Coverage, Epoch, Flush, Group,
    Layout, Lock, LockType, Operation, OperationKind, Pscw, Rank, ReduceOp,
};
use rankle_sim_core::Map;

use super::abi::RawHandle;
use super::communicators::Comm;
use super::{Family, Observed};
use crate::client::{Ptr, Served};

/// As on the model, a buffer of more pieces is too costly to follow.
const PIECES_MAX: u64 = 1 << 22;

/// Open MPI's one-sided components, by how each names a new window. osc/sm gives it no name.
const OSC_COMPONENTS: [(&str, &str); 3] =
    [("rdma", "osc/rdma"), ("pt2pt", "osc/pt2pt"), ("", "osc/sm")];

pub(super) struct Window {
    context: ContextId,
    group: Group,
    has_fenced: Cell<bool>,
    /// The groups of its open epochs of general active-target synchronisation.
    targets: RefCell<Option<Group>>,
    origins: RefCell<Option<Group>>,
    /// By target, with `None` for all.
    locks: RefCell<Map<Option<Rank>, Lock>>,
}

/// One rank's part of a window.
#[derive(Clone, Copy)]
pub(super) struct Exposed {
    base: Address,
    unit: u64,
}

/// An address, a count and a datatype.
#[derive(Clone, Copy)]
pub(super) struct Data(pub(super) Address, pub(super) i32, pub(super) RawHandle);

/// An operation's buffers at the origin, in the order of its arguments, and any `MPI_Op`.
pub(super) enum Intent {
    Put(Data),
    Get(Data),
    Accumulate(Data, RawHandle),
    GetAccumulate(Data, Data, RawHandle),
    FetchAndOp([Data; 2], RawHandle),
    CompareAndSwap([Data; 3]),
}

impl Window {
    /// `None` stands for every target, and there is no answer for a rank that is no member.
    fn target(&self, rank: Option<u32>) -> Option<Option<Rank>> {
        rank.map_or(Some(None), |rank| self.group.member(rank).map(Some))
    }

    fn epoch_on(&self, target: Rank) -> Option<Epoch> {
        let locks = self.locks.borrow();
        let lock = locks.get(&Some(target)).or(locks.get(&None)).copied().map(Epoch::Lock);
        let is_started =
            self.targets.borrow().as_ref().is_some_and(|it| it.position(target).is_some());
        lock.or(is_started.then_some(Epoch::Start))
            .or(self.has_fenced.get().then_some(Epoch::Fence))
    }
}

impl Observed<'_> {
    fn window(&self, win: RawHandle) -> Option<Rc<Window>> {
        self.observer.windows.borrow().get(&self.observer.handle(win)).cloned()
    }

    fn no_check(&self, assertions: i32) -> bool {
        assertions & self.observer.constants().mode_no_check != 0
    }

    pub(super) async fn create_window(
        &self,
        kind: Collective,
        comm: RawHandle,
        slot: Ptr<u8>,
        unit: u32,
        base: impl FnOnce() -> Served<Address>,
    ) -> Served {
        let observer = self.observer;
        let Some(Comm { context, group }) = observer.comm(comm) else { return self.opaque().await };
        let code = self.make(Call::Collective(kind, context, group.clone())).await?;
        if code != 0 {
            return Ok(code);
        }
        let (handle, context) = (observer.handle_at(slot)?, observer.next_context(&group));
        self.client.guest.job.has_windows.set(true);
        let exposed = Exposed { base: base()?, unit: unit.into() };
        observer.agreement.exposed.borrow_mut().insert((context, self.process().rank()), exposed);
        let (has_fenced, targets, origins, locks) = Default::default();
        observer.windows.borrow_mut().insert(
            handle,
            Rc::new(Window { context, group, has_fenced, targets, origins, locks }),
        );
        if observer.family == Family::OpenMpi {
            let name = observer.name_of("PMPI_Win_get_name", handle)?;
            let component = OSC_COMPONENTS.iter().find(|it| name.split(' ').next() == Some(it.0));
            component.iter().for_each(|it| self.process().note_path([it.1, "for", "windows"]));
        }
        Ok(code)
    }

    pub(super) async fn free_window(&self, slot: Ptr<u8>) -> Served {
        let handle = self.observer.handle_at(slot).ok();
        let window = handle.and_then(|it| self.observer.windows.borrow_mut().swap_remove(&it));
        self.describe(
            window.map(|it| Call::Collective(Collective::WinFree, it.context, it.group.clone())),
            None,
        )
        .await
    }

    pub(super) async fn fence(&self, win: RawHandle) -> Served {
        let window = self.window(win).inspect(|it| it.has_fenced.set(true));
        self.describe(
            window.map(|it| Call::Collective(Collective::WinFence, it.context, it.group.clone())),
            None,
        )
        .await
    }

    pub(super) async fn post(&self, win: RawHandle, group: RawHandle, assertions: i32) -> Served {
        self.open(win, group, Pscw::Post { no_check: self.no_check(assertions) }, |it| &it.origins)
            .await
    }

    pub(super) async fn start(&self, win: RawHandle, group: RawHandle, assertions: i32) -> Served {
        self.open(win, group, Pscw::Start { no_check: self.no_check(assertions) }, |it| &it.targets)
            .await
    }

    async fn open(
        &self,
        win: RawHandle,
        group: RawHandle,
        step: Pscw,
        epoch: fn(&Window) -> &RefCell<Option<Group>>,
    ) -> Served {
        let Some(window) = self.window(win).filter(|it| epoch(it).borrow().is_none()) else {
            return self.opaque().await;
        };
        let group = self.observer.group(group)?;
        epoch(&window).replace(Some(group.clone()));
        self.make(Call::Pscw(step, window.context, group)).await
    }

    pub(super) async fn end_access(&self, win: RawHandle) -> Served {
        let call = self
            .window(win)
            .and_then(|it| Some(Call::Pscw(Pscw::Complete, it.context, it.targets.take()?)));
        self.describe(call, None).await
    }

    /// With a `flag` it is a test, which counts as the wait only if it succeeds.
    pub(super) async fn end_exposure(&self, win: RawHandle, flag: Option<Ptr<i32>>) -> Served {
        let open = self.window(win).and_then(|it| Some((it.origins.clone().take()?, it)));
        let Some((origins, window)) = open else { return self.opaque().await };
        let call = Call::Pscw(Pscw::Wait(self.name()), window.context, origins);
        self.begin().await;
        let code = self.enter(&call).await?;
        if code != 0 || flag.map(|flag| flag.read(self.client)).transpose()? == Some(0) {
            return self.leave(&Call::Local(self.name()), code);
        }
        window.origins.take();
        self.leave(&call, code)
    }

    pub(super) async fn lock(
        &self,
        win: RawHandle,
        of: Option<(u32, LockType)>,
        assertions: i32,
    ) -> Served {
        let place = self.window(win).and_then(|it| Some((it.target(of.map(|it| it.0))?, it)));
        let Some((target, window)) =
            place.filter(|(target, it)| !it.locks.borrow().contains_key(target))
        else {
            return self.opaque().await;
        };
        let (call, kind) = (self.process().next_call(), of.map_or(LockType::Shared, |it| it.1));
        let lock = Lock {
            call,
            window: window.context,
            target,
            kind,
            no_check: self.no_check(assertions),
        };
        window.locks.borrow_mut().insert(target, lock);
        self.make(Call::Lock(lock)).await
    }

    pub(super) async fn unlock(&self, win: RawHandle, rank: Option<u32>) -> Served {
        let lock =
            self.window(win).and_then(|it| it.locks.borrow_mut().swap_remove(&it.target(rank)?));
        self.describe(lock.map(Call::Unlock), None).await
    }

    pub(super) async fn flush(&self, win: RawHandle, depth: Flush, rank: Option<u32>) -> Served {
        self.describe(
            self.window(win).and_then(|it| Some(Call::Flush(depth, it.context, it.target(rank)?))),
            None,
        )
        .await
    }

    pub(super) fn origin(&self) -> Data {
        Data(
            self.argument("origin_addr"),
            self.argument("origin_count"),
            self.argument("origin_datatype"),
        )
    }

    pub(super) fn target(&self) -> (i32, RawHandle) {
        (self.argument("target_count"), self.argument("target_datatype"))
    }

    pub(super) async fn access(&self, intent: Intent, target: (i32, RawHandle)) -> Served {
        let Some(operation) = self.operation(intent, target)?.map(Rc::new) else {
            return self.opaque().await;
        };
        let has_request = self.function.parameter_names().any(|name| name == "request");
        self.begin().await;
        self.observer.ledger.open(&operation);
        self.describe_begun(Call::Access(operation), has_request.then(|| self.argument("request")))
            .await
    }

    fn buffer(&self, Data(address, count, datatype): Data) -> Served<Option<Buffer>> {
        let datatype = self.observer.datatype(self.observer.handle(datatype))?;
        let buffer = datatype
            .zip(count.try_into().ok())
            .and_then(|(it, count)| it.buffer(address, count).ok());
        Ok(buffer.filter(|it| it.layout.run_count() <= PIECES_MAX))
    }

    fn kind(&self, intent: Intent) -> Served<Option<OperationKind>> {
        let op_of = |op| self.observer.op(self.observer.handle(op));
        // `MPI_NO_OP` ignores its operand, which may be anything.
        let operand = |data, op| match op {
            Some(ReduceOp::NoOp) => {
                Ok(Some(Buffer::new(Address(0), Layout::contiguous(Default::default(), 0))))
            }
            _ => self.buffer(data),
        };
        let fetching = |origin, result, op| {
            let op = op_of(op)?;
            Served::<_>::Ok(operand(origin, op)?.zip(self.buffer(result)?).zip(op))
        };
        Ok(match intent {
            Intent::Put(origin) => self.buffer(origin)?.map(|origin| OperationKind::Put { origin }),
            Intent::Get(result) => self.buffer(result)?.map(|result| OperationKind::Get { result }),
            Intent::Accumulate(origin, op) => self
                .buffer(origin)?
                .zip(op_of(op)?)
                .map(|(origin, op)| OperationKind::Accumulate { origin, op }),
            Intent::GetAccumulate(origin, result, op) => fetching(origin, result, op)?
                .map(|((origin, result), op)| OperationKind::GetAccumulate { origin, result, op }),
            Intent::FetchAndOp([origin, result], op) => fetching(origin, result, op)?
                .map(|((origin, result), op)| OperationKind::FetchAndOp { origin, result, op }),
            Intent::CompareAndSwap([origin, compare, result]) => {
                let buffers =
                    self.buffer(origin)?.zip(self.buffer(compare)?).zip(self.buffer(result)?);
                buffers.map(|((origin, compare), result)| OperationKind::CompareAndSwap {
                    origin,
                    compare,
                    result,
                })
            }
        })
    }

    /// There is none if an argument is unknown or invalid, or if the target is still making the window.
    fn operation(
        &self,
        intent: Intent,
        (count, datatype): (i32, RawHandle),
    ) -> Served<Option<Operation>> {
        let (target_rank, displacement): (u32, u64) =
            (self.argument("target_rank"), self.argument("target_disp"));
        let place = self.window(self.argument("win")).and_then(|window| {
            let target = window.group.member(target_rank)?;
            let Exposed { base, unit } =
                *self.observer.agreement.exposed.borrow().get(&(window.context, target))?;
            Some((
                window.context,
                target,
                window.epoch_on(target)?,
                base + displacement.checked_mul(unit)?,
            ))
        });
        let Some((window, target, epoch, address)) = place else { return Ok(None) };
        let Some((kind, target_buffer)) =
            self.kind(intent)?.zip(self.buffer(Data(address, count, datatype))?)
        else {
            return Ok(None);
        };
        let fits = |it: &Buffer| {
            it.layout.len() == target_buffer.layout.len()
                && self.process().is_mapped(it.address, it.layout.extent())
        };
        let is_valid =
            [kind.source(), kind.result(), kind.compare()].into_iter().flatten().all(fits);
        let (call, function, coverage) = (self.process().next_call(), self.name(), Coverage::Nic);
        Ok(is_valid.then_some(Operation {
            call,
            kind,
            target_rank,
            displacement,
            target_buffer,
            function,
            window,
            target,
            epoch,
            coverage,
            hints: AccumulateHints::default(),
        }))
    }
}
