//! Accumulates are atomic for each element, and one origin's take effect in the order issued.
//!
//! An element is updated at the instant of its write. What the write leaves must be the operation
//! applied to what it replaced, and that is also what must be fetched. So no copy of the window is
//! needed, only the bytes of each operation's own effects.

use std::ops::Range;
use std::rc::Rc;

use rankle_observation::Map;
use rankle_observation::{
    Blame, Call, CallId, ContextId, Coverage, Effect, Element, Epoch, Finding, FindingKind,
    LockType, Observation, Operation, Rank, ReduceOp, Touch,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Stage {
    Untouched,
    Read,
    Done,
}

/// Packed bytes that arrive in pieces.
#[derive(Default)]
struct Gathered {
    bytes: Vec<u8>,
    received: usize,
}

/// Another operation's write, between an accumulate's read of an element and its write.
struct Intrusion {
    call: CallId,
    function: &'static str,
    standing: Standing,
}

/// What should have kept an intrusion from doing harm. A later one says more about the run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    /// MPI promises atomicity against it.
    Atomic,
    /// The two were under conflicting locks.
    LockedOut,
    /// Only the program could.
    Forbidden,
}

struct Accumulate {
    operation: Rc<Operation>,
    op: ReduceOp,
    /// Of each byte of the target.
    stages: Vec<Stage>,
    operand: Gathered,
    compare: Vec<u8>,
    read: Gathered,
    replaced: Gathered,
    written: Gathered,
    fetched: Gathered,
    /// Whether some element changed between its read and its write.
    disturbed: bool,
    intrusion: Option<Intrusion>,
}

/// The accumulates under way to each window, in the order issued.
#[derive(Default)]
pub(super) struct Atomicity(Map<(ContextId, Rank), Vec<Accumulate>>);

impl Atomicity {
    pub(super) fn observe(&mut self, observation: Observation<'_>, findings: &mut Vec<Finding>) {
        match observation {
            Observation::Enter(_, Call::Access(operation))
                if operation.coverage == Coverage::Whole =>
            {
                self.follow(operation);
            }
            Observation::Offloaded(operation) => self.follow(operation),
            Observation::Widened(operation) => {
                let under_way = self.0.get_mut(&(operation.window, operation.target));
                under_way
                    .into_iter()
                    .for_each(|all| all.retain(|it| it.operation.call != operation.call));
            }
            Observation::Effect(effect) if !self.0.is_empty() => self.account(effect, findings),
            _ => {}
        }
    }

    fn follow(&mut self, operation: &Rc<Operation>) {
        if let Some(op) = operation.kind.op().filter(|_| operation.len() > 0) {
            let under_way = self.0.entry((operation.window, operation.target)).or_default();
            under_way.push(Accumulate::new(operation, op));
        }
    }

    fn account(&mut self, effect: &Effect<'_>, findings: &mut Vec<Finding>) {
        let (operation, touch) = (effect.operation, effect.touch());
        let key = (operation.window, operation.target);
        let Some(under_way) = self.0.get_mut(&key) else { return };
        if let Touch::TargetWrite(_) = touch {
            let others =
                under_way.iter_mut().filter(|other| other.operation.call != operation.call);
            others.for_each(|other| other.suffer(effect));
        }
        let Some(place) = under_way.iter().position(|it| it.operation.call == operation.call)
        else {
            return;
        };
        if under_way[place].record(effect, touch) {
            findings
                .extend(under_way[..place].iter().find_map(|earlier| earlier.overtaken_by(effect)));
        }
        if under_way[place].is_finished() {
            findings.extend(under_way.remove(place).judge());
        }
        if under_way.is_empty() {
            self.0.swap_remove(&key);
        }
    }
}

impl Gathered {
    fn add(&mut self, offset: u64, piece: &[u8]) {
        let end = offset as usize + piece.len();
        self.bytes.resize(self.bytes.len().max(end), 0);
        self.bytes[offset as usize..end].copy_from_slice(piece);
        self.received += piece.len();
    }

    fn get(&self, range: &Range<usize>) -> &[u8] {
        self.bytes.get(range.clone()).unwrap_or_default()
    }
}

impl Accumulate {
    fn new(operation: &Rc<Operation>, op: ReduceOp) -> Self {
        Self {
            operation: operation.clone(),
            op,
            stages: vec![Stage::Untouched; operation.len() as usize],
            operand: Gathered::default(),
            compare: Vec::new(),
            read: Gathered::default(),
            replaced: Gathered::default(),
            written: Gathered::default(),
            fetched: Gathered::default(),
            disturbed: false,
            intrusion: None,
        }
    }

    fn element(&self) -> Element {
        self.operation.target_buffer.layout.element()
    }

    /// Whether `effect`, of another operation, touches an element whose stage is `wanted`.
    fn is_touched_by(&self, effect: &Effect<'_>, wanted: impl Fn(Stage) -> bool) -> bool {
        let overlap = self.operation.target_buffer.overlap(effect.address, effect.len());
        overlap
            .flat_map(|packed| &self.stages[packed.start as usize..packed.end as usize])
            .any(|&stage| wanted(stage))
    }

    /// Takes down one of its own effects. Returns whether elements took effect by it.
    fn record(&mut self, effect: &Effect<'_>, touch: Touch) -> bool {
        let after = effect.after.unwrap_or_default();
        let (offset, stage) = match touch {
            Touch::TargetRead(offset) => {
                self.read.add(offset, effect.before);
                (
                    offset,
                    if self.operation.source().is_some() && !self.swap_fails() {
                        Stage::Read
                    } else {
                        Stage::Done
                    },
                )
            }
            Touch::TargetWrite(offset) => {
                let seen = self.stages.iter().zip(&self.read.bytes).skip(offset as usize);
                self.disturbed |= seen
                    .zip(effect.before)
                    .any(|((&stage, seen), now)| stage == Stage::Read && seen != now);
                self.replaced.add(offset, effect.before);
                self.written.add(offset, after);
                (offset, Stage::Done)
            }
            _ => {
                match touch {
                    Touch::SourceRead(offset) => self.operand.add(offset, effect.before),
                    Touch::CompareRead => self.compare = effect.before.to_vec(),
                    Touch::ResultWrite(offset) => self.fetched.add(offset, after),
                    _ => {}
                }
                return false;
            }
        };
        self.stages[offset as usize..][..effect.before.len()]
            .iter_mut()
            .for_each(|reached| *reached = stage.max(*reached));
        stage == Stage::Done
    }

    /// What a compare-and-swap compares with. A buffer given twice is read as the operand.
    fn expected(&self) -> &[u8] {
        if self.operation.compare() == self.operation.source() {
            &self.operand.bytes
        } else {
            &self.compare
        }
    }

    fn swap_fails(&self) -> bool {
        self.operation.compare().is_some()
            && !self.expected().is_empty()
            && self.read.received > 0
            && self.expected() != self.read.bytes
    }

    fn suffer(&mut self, write: &Effect<'_>) {
        if !self.is_touched_by(write, |stage| stage == Stage::Read) {
            return;
        }
        let other = write.operation;
        let standing = match (self.operation.epoch, other.epoch) {
            _ if other.is_atomic() && other.target_buffer.layout.element() == self.element() => {
                Standing::Atomic
            }
            (Epoch::Lock(ours), Epoch::Lock(theirs))
                if ours.call.rank != theirs.call.rank
                    && ours.window == theirs.window
                    && [ours.kind, theirs.kind].contains(&LockType::Exclusive) =>
            {
                Standing::LockedOut
            }
            _ => Standing::Forbidden,
        };
        if self
            .intrusion
            .as_ref()
            .is_none_or(|it| it.standing == Standing::Atomic || it.standing < standing)
        {
            self.intrusion =
                Some(Intrusion { call: other.call, function: other.function, standing });
        }
    }

    /// Judges `effect`, by which a later accumulate has taken effect.
    fn overtaken_by(&self, effect: &Effect<'_>) -> Option<Finding> {
        let (earlier, later) = (&self.operation, effect.operation);
        let fetches = earlier.result().is_some() || later.result().is_some();
        // Nobody can tell the order of two sums, or of two reads.
        let commute = Some(self.op) == later.kind.op()
            && (self.op == ReduceOp::NoOp || (!fetches && self.op != ReduceOp::Replace));
        let overtaken = earlier.origin() == later.origin()
            && later.must_follow(earlier)
            && !commute
            && !self.swap_fails()
            && self.is_touched_by(effect, |stage| stage < Stage::Done);
        overtaken.then(|| {
            let message = format!(
                "{later} took effect on {} before its earlier {} on the same element",
                later.target, earlier.function
            );
            atomicity(message)
                .involving(later.call, later.function)
                .involving(earlier.call, earlier.function)
        })
    }

    fn is_finished(&self) -> bool {
        let len = self.operation.len() as usize;
        let at_target = if self.operation.source().is_none() || self.swap_fails() {
            &self.read
        } else {
            &self.written
        };
        let fetches =
            self.operation.result().is_some() && self.operation.coverage == Coverage::Whole;
        at_target.received >= len && (!fetches || self.fetched.received >= len)
    }

    fn judge(&self) -> Option<Finding> {
        let size = self.element().size() as usize;
        let wrong = (0..self.stages.len() / size).find_map(|index| {
            self.fault(index * size..(index + 1) * size).map(|fault| (index, fault))
        });
        let (operation, (index, fault)) = (&self.operation, wrong?);
        let message = format!(
            "{operation} {fault}, in element {index} of its target on {}",
            operation.target
        );
        let finding = match &self.intrusion {
            Some(Intrusion { call, function, standing: Standing::Atomic })
                if call.rank == operation.origin() =>
            {
                atomicity(format!(
                    "{message}: another {function} of its own wrote it between the read and the write"
                ))
            }
            Some(Intrusion { call, function, standing: Standing::Atomic }) => atomicity(format!(
                "{message}: {}'s {function} wrote it between the read and the write",
                call.rank
            )),
            Some(Intrusion { call, function, standing: Standing::LockedOut }) => Finding::new(
                FindingKind::LockExclusion,
                Blame::Runtime,
                format!("{message}: {}'s {function} wrote it under a conflicting lock", call.rank),
            ),
            Some(Intrusion { call, function, .. }) => Finding::program_error(format!(
                "{message}: {}'s {function} may not touch it at the same time",
                call.rank
            )),
            // A real library's own stores are as unseen as the program's.
            None if self.disturbed && operation.coverage == Coverage::Nic => Finding::new(
                FindingKind::Atomicity,
                Blame::Unknown,
                format!("{message}: the library or the program stored to it meanwhile"),
            ),
            None if self.disturbed => {
                Finding::program_error(format!("{message}: the program stored to it meanwhile"))
            }
            None => atomicity(message),
        };
        let finding = finding.involving(operation.call, operation.function);
        Some(
            self.intrusion
                .iter()
                .fold(finding, |finding, other| finding.involving(other.call, other.function)),
        )
    }

    /// What is wrong with the element at `bytes`, if anything.
    fn fault(&self, bytes: Range<usize>) -> Option<String> {
        let show = |bytes: &[u8]| self.element().show(bytes);
        let written = self.written.get(&bytes);
        let old =
            if written.is_empty() { self.read.get(&bytes) } else { self.replaced.get(&bytes) };
        let mut right = old.to_vec();
        if self.operation.compare().is_none() || self.expected() == old {
            self.op.apply(self.element(), &mut right, self.operand.get(&bytes));
        }
        if !written.is_empty() && written != right {
            return Some(format!(
                "wrote {} over {}, where it should have left {}",
                show(written),
                show(old),
                show(&right)
            ));
        }
        // A real library's results may still be coming back, and in any order.
        let fetched = self.fetched.get(&bytes);
        (self.fetched.received >= self.stages.len() && fetched != old)
            .then(|| format!("fetched {} where the old value was {}", show(fetched), show(old)))
    }
}

fn atomicity(message: String) -> Finding {
    Finding::new(FindingKind::Atomicity, Blame::Runtime, message)
}
