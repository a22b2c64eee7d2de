//! The passive-target styles of phase.

use rankle_mpi::{LockType, ReduceOp};

use super::any_wait;
use super::mistake::Mistake;
use super::operation::{Kind, Operation, SyncPosition};
use super::oracle::Value;
use super::phase::{Draft, Line, Phase};
use super::sampler::Topic;
use super::window::Flavor;

/// Which locks a phase's ranks may take, so that `NoCheck` is true and no two can deadlock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Regime {
    /// Shared locks only: several at once or `lock_all`, with or without `NoCheck`.
    Sharing,
    /// One lock at a time, of any kind.
    Contending,
    /// Each rank has one target to itself, this many ranks on, and may lock it with `NoCheck`.
    Owning(usize),
}

/// One rank's script, as far as it is written.
struct Script {
    lines: Vec<Line>,
    position: SyncPosition,
    /// Operations that are not yet complete at the origin.
    incomplete: Vec<usize>,
}

impl Script {
    fn step(&mut self, step: String) {
        self.lines.push(Line::Step(step));
    }

    /// Takes a `step` that completes at the origin those operations that `covers` picks.
    fn complete(&mut self, step: String, covers: impl Fn(usize) -> bool) {
        self.complete_by(Line::Step(step), covers);
    }

    /// The same for a step that completes them at their targets too.
    fn deliver(&mut self, line: Line, covers: impl Fn(usize) -> bool) {
        self.complete_by(line, covers);
        self.position.stage += 1;
    }

    fn complete_by(&mut self, line: Line, covers: impl Fn(usize) -> bool) {
        self.lines.push(line);
        self.lines.extend(
            self.incomplete.extract_if(.., |&mut operation| covers(operation)).map(Line::Completed),
        );
    }
}

impl Draft<'_> {
    pub(super) fn locks(&mut self) -> Phase {
        let owning = Regime::Owning(self.sampler.between(0, self.window.ranks() - 1));
        let regime = self.sampler.pick(&[
            Regime::Sharing,
            Regime::Sharing,
            Regime::Contending,
            Regime::Contending,
            owning,
        ]);
        let scripts = (0..self.window.ranks()).map(|origin| {
            let position = SyncPosition { origin, ..SyncPosition::default() };
            let mut script = Script { lines: Vec::new(), position, incomplete: Vec::new() };
            for _ in 0..self.sampler.between(0, 3) {
                let (kept, written, drawn) =
                    (self.sampler.keeps(), script.lines.len(), self.operations.len());
                self.epoch(regime, &mut script);
                self.between_epochs(&mut script);
                if !kept {
                    script.lines.truncate(written);
                    self.omitted.extend(drawn..self.operations.len());
                }
            }
            script.lines
        });
        let scripts = scripts.collect::<Vec<_>>();
        self.finish(&scripts, None)
    }

    fn epoch(&mut self, regime: Regime, script: &mut Script) {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let mode = if regime == Regime::Contending { "" } else { self.sampler.maybe("NoCheck") };
        // Rank 0 is a hot spot, so that epochs meet.
        let anyone = self.sampler.between(0, ranks - 1);
        let anyone = self.sampler.pick(&[0, anyone]);
        let either =
            self.sampler.pick(&[LockType::Exclusive, LockType::Exclusive, LockType::Shared]);
        let locks = match regime {
            Regime::Owning(shift) => Some((either, vec![(script.position.origin + shift) % ranks])),
            _ if self.sampler.one_in(3) => None,
            Regime::Contending => Some((either, vec![anyone])),
            Regime::Sharing => Some((
                LockType::Shared,
                (0..ranks).filter(|&rank| rank == anyone || self.sampler.one_in(3)).collect(),
            )),
        };
        let Some((kind, targets)) = locks else {
            script.position.exclusive = false;
            script.step(format!("LockAll(assert: [{mode}], {win})"));
            self.accesses(&Vec::from_iter((0..ranks).chain([anyone; 2])), script);
            script.deliver(Line::Step(format!("UnlockAll({win})")), |_| true);
            script.position.completions += 1;
            return;
        };
        script.position.exclusive = kind == LockType::Exclusive;
        let (place, first) = (script.lines.len(), self.operations.len());
        let used = self.accesses(&targets, script);
        let is_needed =
            |target: &usize| self.sampler.keeps() || used.is_empty() || used.contains(target);
        let targets = Vec::from_iter(targets.into_iter().filter(is_needed));
        let fields = |target| format!("rank: {target}, assert: [{mode}], {win}");
        let lock = |target| Line::Lock(kind, fields(target), first..self.operations.len());
        script.lines.splice(place..place, targets.iter().map(lock));
        for target in targets {
            script.deliver(Line::Step(format!("Unlock(rank: {target}, {win})")), |operation| {
                self.operations[operation].target == target
            });
        }
        script.position.completions += 1;
    }

    /// Returns the targets that its steps name.
    fn accesses(&mut self, targets: &[usize], script: &mut Script) -> Vec<usize> {
        let (win, mut used) = (self.window.win(), Vec::new());
        // Operations may count on a flush before them, so they are left out along with it.
        let mut is_cut = false;
        for _ in 0..self.sampler.between(0, 5) {
            let target = self.sampler.pick(targets);
            let Some(operation) = self.draw(script.position, target) else { continue };
            let (kept, written) = (self.sampler.keeps() && !is_cut, script.lines.len());
            let has_request = self.issue(operation, script);
            if kept {
                used.push(target);
            } else {
                script.lines.truncate(written);
                self.omitted.push(operation);
            }
            if has_request {
                continue;
            }
            let on_target = |operation: usize| self.operations[operation].target == target;
            let sequel = match self.sampler.between(0, 11) {
                odd @ (1 | 3) if !self.sampler.has(Topic::FlushAll) => odd - 1,
                sequel => sequel,
            };
            let (position, is_kept) = (script.position, self.sampler.keeps() && !is_cut);
            let is_whole = sequel == 3 || sequel == 2 && targets.iter().all(|&it| it == target);
            script.position.completions += usize::from(is_whole);
            is_cut |= is_whole && !is_kept && !used.is_empty();
            used.extend((is_kept && matches!(sequel, 0 | 2)).then_some(target));
            match sequel {
                _ if !is_kept => {}
                0 => script.complete(format!("FlushLocal(rank: {target}, {win})"), on_target),
                1 => script.complete(format!("FlushLocalAll({win})"), |_| true),
                2 => script.deliver(Line::Flush(position, Some(target)), on_target),
                3 => script.deliver(Line::Flush(position, None), |_| true),
                4 => script.step(format!("Sync({win})")),
                _ => {}
            }
        }
        used
    }

    /// Writes the call of `operation`. Returns whether it was drawn with a request, to be awaited at once.
    fn issue(&mut self, operation: usize, script: &mut Script) -> bool {
        let has_request =
            self.operations[operation].kind.can_have_request() && self.sampler.one_in(5);
        let wait = has_request.then(|| any_wait(self.sampler, "request"));
        let wait = self.sampler.or_plain(wait, None);
        script.lines.extend(self.preparation(operation));
        script.incomplete.push(operation);
        script
            .step(self.call(operation, if wait.is_some() { ", request: \"request\"" } else { "" }));
        script.lines.push(Line::Issued(operation));
        wait.into_iter().for_each(|wait| script.complete(wait, |it| it == operation));
        has_request
    }

    /// What a rank may do between epochs, while others go on.
    fn between_epochs(&mut self, script: &mut Script) {
        if self.window.drawn.flavor == Flavor::Dynamic && self.sampler.one_in(2) {
            if !self.sampler.keeps() || self.window.flavor != Flavor::Dynamic {
                return;
            }
            let fields = format!("buffer: {:?}, {}", self.window.spare(), self.window.win());
            script.step(format!("Attach({fields})"));
            script.step("Compute(\"2us\")".into());
            script.step(format!("Detach({fields})"));
        } else if self.sampler.one_in(6) {
            script.step("Compute(\"2us\")".into());
        }
    }

    /// One rank polls an element atomically until another replaces it.
    pub(super) fn signal(&mut self) -> Phase {
        let (win, ranks) = (self.window.win(), self.window.ranks());
        let [poller, signaller, elsewhere] = [(); 3].map(|()| self.sampler.between(0, ranks - 1));
        let holder = self.sampler.pick(&[poller, poller, elsewhere]);
        let news = Value::any(self.sampler, self.window.element);
        let is_news = self.window.contents[holder]
            .first()
            .is_some_and(|old| old.is_some_and(|old| old.number != news.number));
        if poller == signaller || !is_news {
            return self.locks();
        }
        let mut scripts: Vec<_> = (0..ranks).map(|_| Vec::new()).collect();
        for (origin, kind) in [
            (poller, Kind::FetchAndOp(ReduceOp::NoOp)),
            (signaller, Kind::Accumulate(ReduceOp::Replace)),
        ] {
            let operation = self.add(Operation::single(
                kind,
                SyncPosition { origin, ..SyncPosition::default() },
                holder,
                news,
            ));
            let mut body = format!(
                "{}, {}(rank: {holder}, {win})",
                self.call(operation, ""),
                self.sampler.pick(&["Flush", "FlushLocal"])
            );
            if origin == poller {
                body = format!(
                    "Poll(steps: [{body}], until: \"{}[0] == {}\")",
                    self.result_of(operation),
                    news.number
                );
            }
            let epoch = [format!("LockAll({win})"), body, format!("UnlockAll({win})")];
            scripts[origin].extend(self.preparation(operation).chain(epoch.map(Line::Step)));
        }
        self.finish(&scripts, Some(poller))
    }

    /// Ends a phase: once all are done, each rank locks its own part and checks it. A `poller` has
    /// waited for its update already.
    fn finish(&mut self, scripts: &[Vec<Line>], poller: Option<usize>) -> Phase {
        self.compute_values();
        let inspections = self.inspections();
        let inspected = self.sampler.keeps();
        let (win, barrier) = (self.window.win(), self.window.on_all(&[self.window.barrier()]));
        let inspect = |rank: usize| {
            let lock = format!("Lock(kind: Shared, rank: {rank}, {win})");
            let unlock = format!("Unlock(rank: {rank}, {win})");
            match &inspections[rank][..] {
                [] => Vec::new(),
                checks => [&[lock], checks, &[unlock]].concat(),
            }
        };
        let is_rival = |it: &Operation| {
            it.position.origin != it.target
                && poller != Some(it.target)
                && !it.position.exclusive
                && self.is_inspected(it)
        };
        let has_barrier =
            !self.plants(Mistake::NoBarrier, inspected && self.operations.iter().any(is_rival));
        Phase {
            opening: self.window.on_each(|rank| self.render(&scripts[rank])),
            closing: if inspected {
                [
                    if has_barrier { barrier.clone() } else { Vec::new() },
                    self.window.on_each(inspect),
                    barrier,
                ]
                .concat()
            } else {
                barrier
            },
            can_enclose: false,
        }
    }
}
