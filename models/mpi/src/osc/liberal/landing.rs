//! What one operation does to memory, once it has reached its target.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use rankle_machine::host::{Payload, Process};
use rankle_observation::{Buffer, Operation, ReduceOp};

/// The rest of a put comes so long after its last word that a rank which is a little late still sees the gap.
const GAP_TRIPS: u64 = 1024;

pub(super) struct Landing {
    pub(super) operation: Rc<Operation>,
    /// What it sends, and what it compares with.
    operands: OnceCell<[Payload; 2]>,
}

impl Landing {
    pub(super) fn new(operation: &Rc<Operation>) -> Rc<Self> {
        Rc::new(Self { operation: operation.clone(), operands: OnceCell::new() })
    }

    fn read(&self, owner: &Process, buffer: Option<&Buffer>) -> Payload {
        buffer
            .map(|it| owner.gather(it, 0..self.operation.len(), Some(&self.operation)))
            .unwrap_or_default()
    }

    pub(super) fn read_operands(&self, origin: &Process) {
        self.operands(origin);
    }

    fn operands(&self, origin: &Process) -> &[Payload; 2] {
        let buffers = [self.operation.source(), self.operation.compare()];
        self.operands.get_or_init(|| buffers.map(|buffer| self.read(origin, buffer)))
    }

    pub(super) async fn land(&self, origin: &Process, target: &Process, is_backwards: bool) {
        let (operation, [source, compare]) = (&*self.operation, self.operands(origin));
        let (len, element) = (operation.len() as usize, operation.target_buffer.layout.element());
        let write = |data: &[u8], part: Range<usize>| {
            origin.note(Some(operation), || {
                format!("writes {} bytes to {}'s window", part.len(), target.rank())
            });
            target.scatter(
                &operation.target_buffer,
                part.start as u64,
                &data[part],
                Some(operation),
            );
        };
        // A buffer that could not be read has been reported.
        if operation.source().is_some() && source.len() < len {
            return;
        }
        if !operation.is_atomic() && operation.result().is_none() {
            let last =
                if is_backwards { len.saturating_sub(element.size().max(4) as usize) } else { 0 };
            write(source, last..len);
            if last > 0 {
                let gap = origin.trip() * GAP_TRIPS;
                origin.note_delay(gap);
                origin.sim().sleep(gap).await;
                write(source, 0..last);
            }
            return;
        }
        origin.note(Some(operation), || format!("reads {len} bytes of {}'s window", target.rank()));
        let old = self.read(target, Some(&operation.target_buffer));
        let op = operation.kind.op().filter(|&op| op != ReduceOp::NoOp && old.len() == len);
        if let Some(op) = op.filter(|_| operation.compare().is_none() || *compare == old) {
            let mut new = old.clone();
            op.apply(element, &mut new, source);
            write(&new, 0..len);
        }
        operation.result().inspect(|result| origin.scatter(result, 0, &old, Some(operation)));
    }
}
