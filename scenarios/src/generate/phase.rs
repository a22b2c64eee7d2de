//! One phase on one window, and the active-target styles.

use rankle_mpi::ReduceOp;

use super::Sampler;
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
        let steps = lines.iter().flat_map(|line| match *line {
            Line::Step(ref step) => vec![step.clone()],
            Line::Completed(id) if self.omitted.contains(&id) => Vec::new(),
            Line::Completed(id) => {
                let kind = self.operations[id].kind;
                let results = if kind.fetches() { &self.fetched[id][..] } else { &[] };
                // The buffer is the program's again, and a late read of it would now show.
                let reuse = (kind != Kind::Get)
                    .then(|| format!("Fill(buffer: \"from{}\", with: 9)", self.id(id)));
                expectations(&self.result_of(id), results, self.window.element)
                    .into_iter()
                    .chain(reuse)
                    .collect()
            }
        });
        steps.collect()
    }

    /// The steps by which `rank` checks its own part of the window.
    pub(super) fn inspection(&self, rank: usize) -> Vec<String> {
        expectations(self.window.name, &self.window.contents[rank], self.window.element)
    }

    /// Some ranks store to their own part, just before they expose it.
    fn local_stores(&mut self) -> Vec<String> {
        let (name, element) = (self.window.name, self.window.element);
        let values: Vec<_> = (0..self.window.ranks())
            .map(|_| self.sampler.one_in(2).then(|| Value::any(self.sampler, element)))
            .collect();
        for (contents, value) in
            self.window.contents.iter_mut().zip(&values).filter(|(_, value)| value.is_some())
        {
            contents.fill(*value);
        }
        self.window
            .on_each(|rank| values[rank].map(|value| value.fill(name, element)).unwrap_or_default())
    }

    /// An epoch in which each rank accesses some of its `targets`, and then takes its `closers`.
    fn active(
        &mut self,
        mut opening: Vec<String>,
        targets: &[Vec<usize>],
        closers: impl Fn(usize) -> Vec<String>,
    ) -> Phase {
        let (mut issues, mut completions) = (Vec::new(), Vec::new());
        for (origin, targets) in targets.iter().enumerate() {
            let (mut issued, mut completed) = (Vec::new(), Vec::new());
            for _ in 0..if targets.is_empty() { 0 } else { self.sampler.between(0, 4) } {
                let target = self.sampler.pick(targets);
                if let Some(operation) =
                    self.draw(SyncPosition { origin, completions: 0, exclusive: false }, target)
                {
                    if !self.sampler.keeps() {
                        self.omitted.push(operation);
                        continue;
                    }
                    issued.extend(
                        self.preparation(operation).chain([Line::Step(self.call(operation, ""))]),
                    );
                    completed.push(Line::Completed(operation));
                }
            }
            issues.push(issued);
            completions.push(completed);
        }
        self.compute_values();
        opening.extend(self.window.on_each(|rank| self.render(&issues[rank])));
        let mut closing = self.window.on_each(|rank| {
            [closers(rank), self.render(&completions[rank]), self.inspection(rank)].concat()
        });
        closing.extend(self.window.on_all(&[self.window.barrier()]));
        Phase { opening, closing, can_enclose: true }
    }

    fn fence(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let [open, close] = ["NoPrecede", "NoSucceed"]
            .map(|mode| format!("Fence(assert: [{}], {win})", self.sampler.maybe(mode)));
        let opening = [self.local_stores(), self.window.on_all(&[open])].concat();
        self.active(opening, &vec![Vec::from_iter(0..ranks); ranks], |_| vec![close.clone()])
    }

    fn pscw(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let targets: Vec<Vec<_>> =
            (0..ranks).map(|_| (0..ranks).filter(|_| !self.sampler.one_in(3)).collect()).collect();
        let origins =
            |target| Vec::from_iter((0..ranks).filter(|&origin| targets[origin].contains(&target)));
        let mode = if self.sampler.one_in(4) { "NoCheck" } else { "" };
        let mut opening = self.local_stores();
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
        self.active(opening, &targets, |_| vec![format!("Complete({win})"), wait.clone()])
    }
}
