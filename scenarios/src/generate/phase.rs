//! One phase on one window, and the active-target styles.

use std::ops::Range;

use rankle_mpi::{LockType, ReduceOp};

use super::Sampler;
use super::mistake::Mistake;
use super::operation::{Operation, SyncPosition, any_op};
use super::oracle::{Cell, Value, compute_values, expectations};
use super::sampler::Topic;
use super::window::Window;
use crate::steps::Hint;

/// The steps of a phase, for all ranks.
pub(super) struct Phase {
    pub(super) opening: Vec<String>,
    pub(super) closing: Vec<String>,
    /// Whether other steps may go between the two.
    pub(super) can_enclose: bool,
}

/// A part of one rank's script.
pub(super) enum Line {
    Step(String),
    /// With its other fields, and the operations of its epoch.
    Lock(LockType, String, Range<usize>),
    /// Of one target or of all, after operations at this position.
    Flush(SyncPosition, Option<usize>),
    /// This operation has just been called.
    Issued(usize),
    /// This operation is complete at the origin. What it fetched is not known until all are drawn.
    Completed(usize),
}

/// A phase in the making.
pub(super) struct Draft<'a> {
    pub(super) sampler: &'a mut Sampler,
    pub(super) window: &'a mut Window,
    pub(super) operations: Vec<Operation>,
    /// Those that are drawn, and then left out of a shrunk program.
    pub(super) omitted: Vec<usize>,
    /// Each of them before shrinking, and the number in the names of its buffers.
    drawn: Vec<(Operation, usize)>,
    favourite: ReduceOp,
    /// Whether shrinking has made every reduction a sum.
    has_only_sums: bool,
    is_kept: bool,
    fetched: Vec<Vec<Cell>>,
}

impl Phase {
    pub(super) fn generate(sampler: &mut Sampler, window: &mut Window) -> Self {
        let is_kept = sampler.keeps() && window.is_kept;
        let before = (!is_kept).then(|| window.contents.clone());
        let (favourite, has_only_sums) = (any_op(sampler, window.drawn.element), !sampler.keeps());
        let style =
            sampler.between(0, if window.drawn.hints.contains(&Hint::NoLocks) { 1 } else { 7 });
        let (operations, omitted, drawn, fetched) = Default::default();
        let mut draft = Draft {
            sampler,
            window,
            operations,
            omitted,
            drawn,
            favourite,
            has_only_sums,
            is_kept,
            fetched,
        };
        let phase = match style {
            0 => draft.fence(),
            1 => draft.pscw(),
            2 if draft.sampler.has(Topic::Polling)
                && !draft.window.drawn.hints.contains(&Hint::SameOp) =>
            {
                draft.signal()
            }
            _ => draft.locks(),
        };
        let Some(contents) = before else { return phase };
        window.contents = contents;
        Self { opening: Vec::new(), closing: Vec::new(), ..phase }
    }
}

impl Draft<'_> {
    fn id(&self, operation: usize) -> String {
        self.drawn[operation].1.to_string()
    }

    /// Draws an operation on `target` that is legal in the phase, if one comes up in a few tries.
    pub(super) fn draw(&mut self, position: SyncPosition, target: usize) -> Option<usize> {
        let breadth = self.sampler.breadth;
        let mut candidates = (0..4).filter_map(|_| {
            Operation::any(self.sampler, self.window, position, target, self.favourite)
        });
        let legal = candidates.find(|new| {
            self.drawn.iter().all(|(old, _)| new.is_legal_beside(old, self.window, breadth))
        })?;
        Some(self.add(legal))
    }

    pub(super) fn add(&mut self, operation: Operation) -> usize {
        self.drawn.push((operation, self.sampler.fresh_name()));
        self.operations.push(operation.shrunk(
            self.sampler,
            self.window.element,
            self.has_only_sums,
        ));
        self.operations.len() - 1
    }

    pub(super) fn preparation(&self, operation: usize) -> impl Iterator<Item = Line> + use<> {
        self.operations[operation]
            .preparation(self.window, &self.id(operation))
            .into_iter()
            .map(Line::Step)
    }

    pub(super) fn call(&self, operation: usize, extra: &str) -> String {
        self.operations[operation].call(self.window, &self.id(operation), extra)
    }

    pub(super) fn result_of(&self, operation: usize) -> String {
        format!("into{}", self.id(operation))
    }

    /// Works out the values, once every operation is drawn.
    pub(super) fn compute_values(&mut self) {
        let mut operations = self.operations.clone();
        let is_omitted = |id: &usize| !self.is_kept || self.omitted.contains(id);
        (0..operations.len()).filter(is_omitted).for_each(|id| operations[id].count = 0);
        self.fetched = compute_values(&operations, &mut self.window.contents, self.window.element);
    }

    pub(super) fn render(&self, lines: &[Line]) -> Vec<String> {
        let win = self.window.win();
        let steps =
            lines.iter().flat_map(|line| match *line {
                Line::Step(ref step) => vec![step.clone()],
                Line::Lock(kind, ref fields, ref epoch) => {
                    let is_needed = kind == LockType::Exclusive
                        && self.needs_exclusion(&self.operations[epoch.clone()]);
                    let kind = if self.plants(Mistake::SharedLock, is_needed) {
                        LockType::Shared
                    } else {
                        kind
                    };
                    vec![format!("Lock(kind: {kind:?}, {fields})")]
                }
                Line::Flush(SyncPosition { origin, stage, .. }, target) => {
                    let is_local =
                        self.plants(Mistake::LocalFlush, self.needs_flush(origin, stage, target));
                    let name = if is_local { "FlushLocal" } else { "Flush" };
                    vec![target.map_or(format!("{name}All({win})"), |it| {
                        format!("{name}(rank: {it}, {win})")
                    })]
                }
                Line::Issued(id) => {
                    let Operation { kind, count, .. } = self.operations[id];
                    let is_read = kind.fetches() && self.fetched[id].iter().any(Option::is_some);
                    let is_early =
                        self.plants(Mistake::EarlyReuse, count > 0 && (kind.writes() || is_read));
                    if is_early { self.reuse(id) } else { Vec::new() }
                }
                Line::Completed(id) if self.omitted.contains(&id) => Vec::new(),
                Line::Completed(id) => self.reuse(id),
            });
        steps.collect()
    }

    fn reuse(&self, id: usize) -> Vec<String> {
        self.operations[id].reuse(self.window, &self.id(id), &self.fetched[id])
    }

    /// The steps by which each rank checks its own part of the window.
    pub(super) fn inspections(&mut self) -> Vec<Vec<String>> {
        let Window { name, element, ref contents, .. } = *self.window;
        let inspection = |cells: &Vec<_>| match self.sampler.keeps() && self.is_kept {
            true => expectations(name, cells, element),
            false => Vec::new(),
        };
        contents.iter().map(inspection).collect()
    }

    /// The steps by which each rank stores to its own part, if it does, just before it exposes that.
    fn local_stores(&mut self) -> Vec<Vec<String>> {
        let (name, element) = (self.window.name, self.window.element);
        let values = Vec::from_iter((0..self.window.ranks()).map(|_| {
            let value = self.sampler.one_in(2).then(|| Value::any(self.sampler, element));
            self.sampler.or_plain(value, None)
        }));
        for (contents, value) in
            self.window.contents.iter_mut().zip(&values).filter(|(_, value)| value.is_some())
        {
            contents.fill(*value);
        }
        values
            .iter()
            .map(|it| it.map(|value| value.fill(name, 1, element)).unwrap_or_default())
            .collect()
    }

    /// An epoch that follows `stores` and `openers`, in which each rank accesses some of those of
    /// its `targets` that shrinking has kept.
    fn active(
        &mut self,
        stores: &[Vec<String>],
        openers: Vec<String>,
        [targets, kept_targets]: [&[Vec<usize>]; 2],
        mut closers: Vec<String>,
    ) -> Phase {
        let (mut issues, mut completions) = (Vec::new(), Vec::new());
        for (origin, targets) in targets.iter().enumerate() {
            let (mut issued, mut completed) = (Vec::new(), Vec::new());
            for _ in 0..if targets.is_empty() { 0 } else { self.sampler.between(0, 4) } {
                let target = self.sampler.pick(targets);
                if let Some(operation) =
                    self.draw(SyncPosition { origin, ..SyncPosition::default() }, target)
                {
                    if !self.sampler.keeps() || !kept_targets[origin].contains(&target) {
                        self.omitted.push(operation);
                        continue;
                    }
                    issued.extend(
                        self.preparation(operation)
                            .chain([Line::Step(self.call(operation, "")), Line::Issued(operation)]),
                    );
                    completed.push(Line::Completed(operation));
                }
            }
            issues.push(issued);
            completions.push(completed);
        }
        self.compute_values();
        let inspections = self.inspections();
        let aimed_at =
            |rank| self.operations.iter().filter(move |it| it.target == rank && it.count > 0);
        let is_fence = closers.len() == 1;
        if self.plants(
            Mistake::NoFence,
            is_fence && self.operations.iter().any(|it| self.is_inspected(it)),
        ) {
            closers.clear();
        }
        let is_late = |rank: usize| {
            self.plants(
                Mistake::LateStore,
                !stores[rank].is_empty() && aimed_at(rank).any(|it| it.position.origin != rank),
            )
        };
        let late = (0..stores.len()).find(|&rank| is_late(rank));
        let store = |is_late| {
            self.window.on_each(|rank| {
                if (late == Some(rank)) == is_late { stores[rank].clone() } else { Vec::new() }
            })
        };
        let opening = [
            store(false),
            openers,
            store(true),
            self.window.on_each(|rank| self.render(&issues[rank])),
        ]
        .concat();
        let is_early =
            |rank| self.plants(Mistake::EarlyLoad, aimed_at(rank).any(|it| self.is_inspected(it)));
        let (completions, early): (Vec<_>, Vec<_>) =
            (0..stores.len()).map(|rank| (self.render(&completions[rank]), is_early(rank))).unzip();
        let inspect = |is_early| {
            self.window.on_each(|rank| {
                if early[rank] == is_early { inspections[rank].clone() } else { Vec::new() }
            })
        };
        let closing = [
            inspect(true),
            self.window.on_all(&closers),
            self.window.on_each(|rank| completions[rank].clone()),
            inspect(false),
            self.window.on_all(&[self.window.barrier()]),
        ]
        .concat();
        Phase { opening, closing, can_enclose: true }
    }

    fn fence(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let [open, close] = ["NoPrecede", "NoSucceed"]
            .map(|mode| format!("Fence(assert: [{}], {win})", self.sampler.maybe(mode)));
        let (stores, opening) = (self.local_stores(), self.window.on_all(&[open]));
        let everyone = vec![Vec::from_iter(0..ranks); ranks];
        self.active(&stores, opening, [&everyone; 2], vec![close])
    }

    fn pscw(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let drawn: Vec<Vec<_>> =
            (0..ranks).map(|_| (0..ranks).filter(|_| !self.sampler.one_in(3)).collect()).collect();
        let kept =
            drawn.iter().map(|all| all.iter().copied().filter(|_| self.sampler.keeps()).collect());
        let targets: Vec<Vec<_>> = kept.collect();
        let origins =
            |target| Vec::from_iter((0..ranks).filter(|&origin| targets[origin].contains(&target)));
        let mode = if self.sampler.one_in(4) & self.sampler.keeps() { "NoCheck" } else { "" };
        let (stores, mut opening) = (self.local_stores(), Vec::new());
        opening.extend(self.window.on_each(|rank| {
            vec![format!("Post(group: {:?}, assert: [{mode}], {win})", origins(rank))]
        }));
        opening.extend(
            self.window.on_all(&Vec::from_iter((!mode.is_empty()).then(|| self.window.barrier()))),
        );
        opening.extend(self.window.on_each(|rank| {
            vec![format!("Start(group: {:?}, assert: [{mode}], {win})", targets[rank])]
        }));
        let wait = match self.sampler.one_in(3) & self.sampler.keeps()
            && self.sampler.has(Topic::Polling)
        {
            true => format!("Poll(steps: [Test(flag: \"done\", {win})], until: \"done\")"),
            false => format!("Wait({win})"),
        };
        self.active(&stores, opening, [&drawn, &targets], vec![format!("Complete({win})"), wait])
    }
}
