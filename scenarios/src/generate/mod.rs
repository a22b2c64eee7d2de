//! Random one-sided programs that MPI allows, and that check their own results.
//!
//! A program makes one or two windows and takes them through a few *phases*, each under one style of
//! synchronisation, with a barrier between. Operations are drawn at random and kept only if they
//! are legal beside those already in the phase.

mod mistake;
mod operation;
mod oracle;
mod passive;
mod phase;
mod sampler;
mod window;

use std::collections::BTreeSet;
use std::sync::Arc;

use rankle_mpi::settings::{Checks, Liberty};

use crate::diagnostic::Problem;
use crate::scenario::Document;
use crate::steps::Program;
use crate::{Expect, LoadError, Scenario, syntax};
pub use mistake::Mistake;
use phase::Phase;
use sampler::Sampler;
use window::Window;

/// Each rank's steps are written out, so a program grows with their number.
const RANKS_MAX: u32 = 64;

/// Writes programs for the cluster and the stack of one scenario.
#[derive(Debug, Clone)]
pub struct Generator {
    base: Scenario,
}

impl Generator {
    /// A generator that takes everything but the program from `base`.
    pub fn new(base: &Scenario) -> Result<Self, LoadError> {
        match base.cluster().ranks {
            ..=RANKS_MAX => Ok(Self { base: base.clone() }),
            ranks => Err(Problem::new(format!(
                "programs are generated for at most {RANKS_MAX} ranks, not {ranks}"
            ))
            .alone()),
        }
    }

    /// The scenario that they are written for.
    pub fn base(&self) -> &Scenario {
        &self.base
    }

    /// The program with this `number`, as a scenario that a sound stack passes.
    pub fn program(&self, number: u64) -> Scenario {
        self.scenario(number, &self.text(number, &BTreeSet::new()).0)
    }

    /// That program with one error planted in it, unless it offers no chance for any.
    pub fn erroneous_program(&self, number: u64) -> Option<(Scenario, Mistake)> {
        let [mut trial, mut sampler] = [(); 2].map(|()| Sampler::new(number, &BTreeSet::new()));
        self.write(&mut trial);
        let mistake;
        (sampler.planter, mistake) = trial.planter.choose(number)?;
        Some((self.scenario(number, &self.write(&mut sampler)), mistake))
    }

    /// That program, less every window, phase, epoch and operation without which it `still_fails`.
    /// Each candidate is a program that MPI allows, and the last one accepted is returned.
    pub fn shrink(&self, number: u64, mut still_fails: impl FnMut(&Scenario) -> bool) -> Scenario {
        let mut omitted = BTreeSet::new();
        let (mut text, parts) = self.text(number, &omitted);
        loop {
            let omitted_before = omitted.len();
            for part in 0..parts {
                if !omitted.insert(part) {
                    continue;
                }
                let (smaller, _) = self.text(number, &omitted);
                if smaller == text || still_fails(&self.scenario(number, &smaller)) {
                    text = smaller;
                } else {
                    omitted.remove(&part);
                }
            }
            if omitted.len() == omitted_before {
                return self.scenario(number, &text);
            }
        }
    }

    /// The program as RON, and its number of parts.
    fn text(&self, number: u64, omitted: &BTreeSet<usize>) -> (String, usize) {
        let mut sampler = Sampler::new(number, omitted);
        (self.write(&mut sampler), sampler.parts)
    }

    fn write(&self, sampler: &mut Sampler) -> String {
        let cluster = self.base.cluster();
        format!("(steps: [{}])", steps(sampler, cluster.ranks, cluster.nodes_in_use()).join(",\n"))
    }

    fn scenario(&self, number: u64, text: &str) -> Scenario {
        let Document { name, cluster, stack, protocol, limits, .. } = &*self.base.document;
        let program = syntax::parse::<Program>(text)
            .ok()
            .and_then(|mut program| program.resolve().is_ok().then_some(program));
        let mut stack = stack.clone();
        // They count on the zeroes that their steps promise.
        stack.liberties.retain(|&it| it != Liberty::GarbageMemory);
        let document = Document {
            name: format!("{name}-program-{number}"),
            about: format!("generated program {number}"),
            cluster: cluster.clone(),
            stack,
            protocol: protocol.clone(),
            limits: *limits,
            checks: Checks::Full,
            program: program.expect("a generated program is well formed"),
            expect: Expect::Pass,
            ..Document::default()
        };
        Scenario { document: Arc::new(document), ..self.base.clone() }
    }
}

fn steps(sampler: &mut Sampler, ranks: u32, nodes: u32) -> Vec<String> {
    let mut windows: Vec<_> = ["a", "b"][..sampler.between(1, 2)]
        .iter()
        .map(|name| Window::new(sampler, name, ranks, nodes))
        .collect();
    let mut steps: Vec<_> =
        windows.iter().filter(|it| it.is_kept).flat_map(Window::creation).collect();
    for _ in 0..sampler.between(1, 4) {
        if sampler.one_in(2) {
            windows.reverse();
        }
        let Some((first, others)) = windows.split_first_mut() else { break };
        let outer = Phase::generate(sampler, first);
        steps.extend(outer.opening);
        // An active-target epoch holds nobody up, so another window can go through a phase inside it.
        if let Some(second) = others.first_mut().filter(|_| outer.can_enclose && sampler.one_in(2))
        {
            let inner = Phase::generate(sampler, second);
            steps.extend(inner.opening.into_iter().chain(inner.closing));
        }
        steps.extend(outer.closing);
    }
    steps.extend(windows.iter().filter(|it| it.is_kept).flat_map(Window::destruction));
    steps
}

/// `steps`, for the ranks of which `condition` holds.
fn when(condition: &str, steps: &[String]) -> Option<String> {
    (!steps.is_empty()).then(|| format!("If(when: {condition:?}, then: [{}])", steps.join(", ")))
}
