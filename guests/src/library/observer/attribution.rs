//! Says which one-sided operation a transfer is for, by the bytes of the target's window that it touches.
//!
//! An operation can be given transfers from its call until its origin next synchronises it. Those that a
//! library posts later, or to a buffer of its own, are for no operation that the checkers know of.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::host::Process;
use rankle_observation::{Call, Collective, Observation, Operation, Pscw, Rank, Touch};
use rankle_sim_core::Map;

use crate::libfabric::{Transfer, TransferKind};

/// One rank's operations that may yet be given a transfer, by target, in the order issued.
pub(super) struct Ledger {
    process: Process,
    open: RefCell<Map<Rank, Vec<Entry>>>,
}

struct Entry {
    operation: Rc<Operation>,
    /// How many of its bytes at the target have been posted. There is none before its first transfer.
    posted: Option<u64>,
}

impl Entry {
    /// A put never reads its target, and a get never writes it.
    fn may_take(&self, transfer: &Transfer) -> bool {
        let operation = &self.operation;
        let suits = match transfer.kind {
            _ if operation.is_atomic() => true,
            TransferKind::Read => operation.source().is_none(),
            TransferKind::Write => operation.source().is_some(),
            TransferKind::Update | TransferKind::Fetch => false,
        };
        suits && operation.target_buffer.locate(transfer.remote, transfer.len).is_some()
    }

    fn is_all_posted(&self) -> bool {
        self.posted.is_some_and(|bytes| bytes >= self.operation.len())
    }
}

impl Ledger {
    pub(super) fn new(process: &Process) -> Self {
        Self { process: process.clone(), open: RefCell::default() }
    }

    pub(super) fn open(&self, operation: &Rc<Operation>) {
        let entry = Entry { operation: operation.clone(), posted: None };
        self.open.borrow_mut().entry(operation.target).or_default().push(entry);
    }

    /// Closes what `call` has just finished with.
    pub(super) fn settle(&self, call: &Call) {
        let mut open = self.open.borrow_mut();
        let (window, target) = match *call {
            Call::Access(ref operation) => {
                let entries = open.entry(operation.target).or_default();
                return drop(entries.pop_if(|latest| latest.is_all_posted()));
            }
            Call::AwaitAll(_, ref requests) => {
                for request in requests.iter() {
                    if let Call::Access(done) = request {
                        open.entry(done.target)
                            .or_default()
                            .retain(|it| it.operation.call != done.call);
                    }
                }
                return;
            }
            Call::Collective(Collective::WinFence | Collective::WinFree, window, _)
            | Call::Pscw(Pscw::Complete, window, _) => (window, None),
            Call::Flush(_, window, target) => (window, target),
            Call::Unlock(lock) => (lock.window, lock.target),
            _ => return,
        };
        open.retain(|&rank, entries| {
            entries.retain(|it| {
                it.operation.window != window || target.is_some_and(|target| target != rank)
            });
            !entries.is_empty()
        });
    }

    pub(super) fn attribute(&self, transfer: &Transfer) -> Option<Rc<Operation>> {
        let mut open = self.open.borrow_mut();
        let entries = open.get_mut(&transfer.target)?;
        let is_current = |entry: &Entry| entry.operation.call == self.process.call();
        // A library finishes what it has begun, and then does what it is being asked, before any backlog.
        let candidates = entries.iter().enumerate().filter(|(_, entry)| entry.may_take(transfer));
        let (place, _) =
            candidates.min_by_key(|(_, entry)| (entry.posted.is_none(), !is_current(entry)))?;
        let entry = &mut entries[place];
        let operation = entry.operation.clone();
        if entry.posted.is_none() {
            self.offload(&operation);
        }
        // An accumulate that reads first has still to write.
        let counts = transfer.kind != TransferKind::Read || !operation.must_write();
        *entry.posted.get_or_insert(0) += if counts { transfer.len } else { 0 };
        if entry.is_all_posted() && !is_current(entry) {
            entries.remove(place);
        }
        self.announce(&operation, transfer);
        Some(operation)
    }

    /// The library reads an accumulate's operands unseen. The program may not change them meanwhile, so
    /// reading them here tells the checkers the same.
    fn offload(&self, operation: &Rc<Operation>) {
        self.process.observe(Observation::Offloaded(operation));
        for buffer in operation
            .source()
            .into_iter()
            .chain(operation.compare())
            .filter(|_| operation.is_atomic())
        {
            self.process.gather(buffer, 0..buffer.layout.len(), Some(operation));
        }
    }

    fn announce(&self, operation: &Operation, transfer: &Transfer) {
        let is_atomic = matches!(transfer.kind, TransferKind::Update | TransferKind::Fetch);
        if is_atomic && transfer.len > operation.target_buffer.layout.element().size() {
            self.process.observe(Observation::Widened(operation));
        }
        let is_in = |buffer: Option<&rankle_observation::Buffer>| {
            buffer
                .zip(transfer.local)
                .is_some_and(|(buffer, local)| buffer.locate(local, transfer.len).is_some())
        };
        let (read, write) = (Some(Touch::TargetRead(0)), Some(Touch::TargetWrite(0)));
        let touches = match transfer.kind {
            TransferKind::Read => {
                [read, is_in(operation.result()).then_some(Touch::ResultWrite(0))]
            }
            TransferKind::Write => {
                [write, is_in(operation.source()).then_some(Touch::SourceRead(0))]
            }
            TransferKind::Update => [read, write],
            TransferKind::Fetch => [read, None],
        };
        for touch in touches.into_iter().flatten() {
            self.process.observe(Observation::Posted(operation, touch, transfer.len));
        }
    }
}
