//! One phase on one window, and the active-target styles.

use std::ops::Range;

use rankle_mpi::{LockType, ReduceOp};

use super::Sampler;
use super::mistake::Mistake;
use super::operation::{Kind, Operation, SyncPosition, any_op};
use super::oracle::{Cell, Value, compute_values, expectations};
use super::window::Window;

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
    favourite: ReduceOp,
    fetched: Vec<Vec<Cell>>,
}

impl Phase {
    pub(super) fn generate(sampler: &mut Sampler, window: &mut Window) -> Self {
        let before = (!(sampler.keeps() && window.is_kept)).then(|| window.contents.clone());
        let favourite = any_op(sampler, window.element);
        let (operations, omitted, fetched) = Default::default();
        let mut draft = Draft { sampler, window, operations, omitted, favourite, fetched };
        let phase = match draft.sampler.between(0, 7) {
            0 => draft.fence(),
            1 => draft.pscw(),
            2 => draft.signal(),
            _ => draft.locks(),
        };
        let Some(contents) = before else { return phase };
        window.contents = contents;
        Self { opening: Vec::new(), closing: Vec::new(), ..phase }
    }
}

impl Draft<'_> {
    fn id(&self, operation: usize) -> String {
        format!("_{}{operation}", self.window.name)
    }

    /// Draws an operation on `target` that is legal in the phase, if one comes up in a few tries.
    pub(super) fn draw(&mut self, position: SyncPosition, target: usize) -> Option<usize> {
        let mut candidates = (0..4).filter_map(|_| {
            Operation::any(self.sampler, self.window, position, target, self.favourite)
        });
        let legal =
            candidates.find(|new| self.operations.iter().all(|old| new.is_legal_beside(old)))?;
        Some(self.add(legal))
    }

    pub(super) fn add(&mut self, operation: Operation) -> usize {
        self.operations.push(operation);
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
        self.omitted.iter().for_each(|&id| operations[id].count = 0);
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

    /// The steps that check what an operation fetched, and overwrite what it sent. A late read of that would show.
    fn reuse(&self, id: usize) -> Vec<String> {
        let kind = self.operations[id].kind;
        let results = if kind.fetches() { &self.fetched[id][..] } else { &[] };
        let overwrite =
            (kind != Kind::Get).then(|| format!("Fill(buffer: \"from{}\", with: 9)", self.id(id)));
        expectations(&self.result_of(id), results, self.window.element)
            .into_iter()
            .chain(overwrite)
            .collect()
    }

    /// The steps by which `rank` checks its own part of the window.
    pub(super) fn inspection(&self, rank: usize) -> Vec<String> {
        expectations(self.window.name, &self.window.contents[rank], self.window.element)
    }

    /// The steps by which each rank stores to its own part, if it does, just before it exposes that.
    fn local_stores(&mut self) -> Vec<Vec<String>> {
        let (name, element) = (self.window.name, self.window.element);
        let values: Vec<_> = (0..self.window.ranks())
            .map(|_| self.sampler.one_in(2).then(|| Value::any(self.sampler, element)))
            .collect();
        for (contents, value) in
            self.window.contents.iter_mut().zip(&values).filter(|(_, value)| value.is_some())
        {
            contents.fill(*value);
        }
        values
            .iter()
            .map(|it| it.map(|value| value.fill(name, element)).unwrap_or_default())
            .collect()
    }

    /// An epoch that follows `stores` and `openers`, in which each rank accesses some of its `targets`.
    fn active(
        &mut self,
        stores: &[Vec<String>],
        openers: Vec<String>,
        targets: &[Vec<usize>],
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
                    if !self.sampler.keeps() {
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
        let mut closing = self.window.on_each(|rank| {
            let mut steps =
                [closers.clone(), self.render(&completions[rank]), self.inspection(rank)];
            if self.plants(Mistake::EarlyLoad, aimed_at(rank).any(|it| self.is_inspected(it))) {
                steps.rotate_right(1);
            }
            steps.concat()
        });
        closing.extend(self.window.on_all(&[self.window.barrier()]));
        Phase { opening, closing, can_enclose: true }
    }

    fn fence(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let [open, close] = ["NoPrecede", "NoSucceed"]
            .map(|mode| format!("Fence(assert: [{}], {win})", self.sampler.maybe(mode)));
        let (stores, opening) = (self.local_stores(), self.window.on_all(&[open]));
        self.active(&stores, opening, &vec![Vec::from_iter(0..ranks); ranks], vec![close])
    }

    fn pscw(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let targets: Vec<Vec<_>> =
            (0..ranks).map(|_| (0..ranks).filter(|_| !self.sampler.one_in(3)).collect()).collect();
        let origins =
            |target| Vec::from_iter((0..ranks).filter(|&origin| targets[origin].contains(&target)));
        let mode = if self.sampler.one_in(4) { "NoCheck" } else { "" };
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
        let wait = match self.sampler.one_in(3) {
            true => format!("Poll(steps: [Test(flag: \"done\", {win})], until: \"done\")"),
            false => format!("Wait({win})"),
        };
        self.active(&stores, opening, &targets, vec![format!("Complete({win})"), wait])
    }
}
