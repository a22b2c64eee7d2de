//! Random programs that MPI allows, and that check their own results.
//!
//! A program makes one or two windows and takes them through a few *phases*, each under one style of
//! synchronisation, with a barrier between. Operations are drawn at random and kept only if they
//! are legal beside those already in the phase. Phases of messages and of collectives may go between.

mod collectives;
mod messages;
mod mistake;
mod operation;
mod oracle;
mod parameters;
mod passive;
mod payload;
mod phase;
mod program;
mod sampler;
mod setting;
mod specimen;
mod window;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rankle_guests::job::{Executable, Polling, Stdin};
use rankle_guests::listing::{Compiler, Listing};
use rankle_mpi::settings::{Checks, Liberty};
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::scenario::Document;
use crate::steps::{Lowered, Program, Spellings};
use crate::{Expect, LoadError, Scenario, syntax};
pub use mistake::Mistake;
use sampler::{Sampler, Topic};
pub use setting::Aspect;
pub use specimen::{Reproducer, Specimen};

/// A loop that polls with messages keeps a hung library from looking hung, and only this ends such a run.
const EVENTS_MAX: u64 = 500_000;

/// How much of MPI the programs use.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Breadth {
    /// Small one-sided operations, under every kind of synchronisation.
    #[default]
    OneSided,
    /// Also derived datatypes, info hints, sizes round thresholds, messages and collectives.
    All,
}

/// What a generator writes, and what runs it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Recipe {
    /// How much of MPI.
    pub breadth: Breadth,
    /// The compiler wrapper of the library that runs them. Without one, they run on the model.
    pub mpicc: Option<String>,
    /// The variables that such a library is always given.
    pub environment: BTreeMap<String, String>,
    /// What is chosen along with each program, in this order.
    pub varied: Vec<Aspect>,
}

/// Writes programs for the cluster and the stack of one scenario.
#[derive(Debug, Clone)]
pub struct Generator {
    base: Scenario,
    recipe: Recipe,
    compiler: Option<Compiler>,
}

/// A program before it is parsed.
struct Text {
    steps: String,
    spellings: Spellings,
    /// Everything else of its scenario.
    setting: Document,
    /// So many of the sampler's parts, the first ones, are of that.
    setting_parts: usize,
}

impl Text {
    fn is_same_as(&self, other: &Self) -> bool {
        let [ours, theirs] = [self, other].map(|Self { steps, spellings, setting, .. }| {
            (steps, spellings, &setting.cluster, &setting.stack, &setting.executable)
        });
        ours == theirs
    }
}

impl Generator {
    /// A generator of one-sided programs, which takes everything but the program from `base`.
    pub fn new(base: &Scenario) -> Result<Self, LoadError> {
        Self::following(base, Recipe::default())
    }

    /// One that follows `recipe`. With an `mpicc`, this builds the interpreter that runs the programs.
    pub fn following(base: &Scenario, recipe: Recipe) -> Result<Self, LoadError> {
        let (ranks, most) = (base.cluster().ranks, Listing::RANKS_MAX);
        if ranks > most {
            let cause = format!("programs are generated for at most {most} ranks, not {ranks}");
            return Err(Problem::new(cause).alone());
        }
        let (mut document, mut compiler) = (Document::clone(&base.document), None);
        document.executable = None;
        if let Some(mpicc) = &recipe.mpicc {
            let built = Compiler::new(mpicc).and_then(|it| compiler.insert(it).interpreter());
            let built = built.map_err(|cause| {
                Problem::new(cause.to_string().trim()).within(&format!("--mpicc {mpicc}"))
            })?;
            let mut executable = Executable::default();
            executable.path = built.display().to_string();
            (executable.environment, executable.stdin) = (recipe.environment.clone(), Stdin::All);
            executable.polling = Polling::UntilDone;
            document.executable = Some(executable);
            document.limits.events.get_or_insert(EVENTS_MAX);
        }
        Ok(Self { base: base.rebuilt(document)?, recipe, compiler })
    }

    /// The scenario that they are written for.
    pub fn base(&self) -> &Scenario {
        &self.base
    }

    /// That as a file, without the path at which this host keeps the interpreter.
    pub fn base_to_ron(&self) -> String {
        syntax::write(&Document { executable: None, ..Document::clone(&self.base.document) }, 4)
    }

    /// What it follows.
    pub fn recipe(&self) -> &Recipe {
        &self.recipe
    }

    /// The program with this `number`, as a scenario that a sound stack passes.
    pub fn program(&self, number: u64) -> Scenario {
        self.specimen(number).scenario
    }

    /// The same, with its traits.
    pub fn specimen(&self, number: u64) -> Specimen {
        self.parse(number, &self.write(number, &mut self.sampler(number, &BTreeSet::new())))
    }

    /// That program with one error planted in it, unless it offers no chance for any.
    pub fn erroneous_program(&self, number: u64) -> Option<(Scenario, Mistake)> {
        let [mut trial, mut sampler] = [(); 2].map(|()| self.sampler(number, &BTreeSet::new()));
        self.write(number, &mut trial);
        let mistake;
        (sampler.planter, mistake) = trial.planter.choose(number)?;
        Some((self.parse(number, &self.write(number, &mut sampler)).scenario, mistake))
    }

    /// That program, less every part of it and of its setting without which it `still_fails`.
    /// Each candidate is a program that MPI allows, and the last one accepted is returned.
    pub fn shrink(&self, number: u64, mut still_fails: impl FnMut(&Scenario) -> bool) -> Specimen {
        let mut omitted = BTreeSet::new();
        let mut sampler = self.sampler(number, &omitted);
        let mut text = self.write(number, &mut sampler);
        loop {
            let mut has_shrunk = false;
            // Another setting needs another snapshot, which is worth it only once the program is small.
            for part in (text.setting_parts..sampler.parts).chain(0..text.setting_parts) {
                if !omitted.insert(part) {
                    continue;
                }
                let smaller = self.write(number, &mut self.sampler(number, &omitted));
                if smaller.is_same_as(&text) {
                    continue;
                }
                if still_fails(&self.parse(number, &smaller).scenario) {
                    (text, has_shrunk) = (smaller, true);
                } else {
                    omitted.remove(&part);
                }
            }
            if !has_shrunk {
                return self.parse(number, &text);
            }
        }
    }

    fn sampler(&self, number: u64, omitted: &BTreeSet<usize>) -> Sampler {
        Sampler::new(number, self.recipe.breadth, omitted)
    }

    fn write(&self, number: u64, sampler: &mut Sampler) -> Text {
        let Document { name, cluster, stack, protocol, limits, executable, suppressions, .. } =
            &*self.base.document;
        let mut setting = Document {
            name: format!("{name}-program-{number}"),
            about: format!("generated program {number}"),
            cluster: cluster.clone(),
            stack: stack.clone(),
            protocol: protocol.clone(),
            limits: *limits,
            checks: Checks::Full,
            executable: executable.clone(),
            suppressions: suppressions.clone(),
            expect: Expect::Pass,
            ..Document::default()
        };
        // They count on the zeroes that their steps promise.
        setting.stack.liberties.retain(|&it| it != Liberty::GarbageMemory);
        setting::vary(sampler, number, &self.recipe.varied, &mut setting);
        let setting_parts = sampler.parts;
        let steps = program::steps(sampler, setting.cluster.ranks, setting.cluster.nodes_in_use());
        let spellings =
            self.compiler.as_ref().map(|_| program::spellings(sampler)).unwrap_or_default();
        Text {
            steps: format!("(steps: [{}])", steps.join(",\n")),
            spellings,
            setting,
            setting_parts,
        }
    }

    fn parse(&self, number: u64, Text { steps, spellings, setting, .. }: &Text) -> Specimen {
        let program = syntax::parse::<Program>(steps)
            .map_err(|(problem, _)| problem)
            .and_then(|mut it| it.resolve().map(|()| it).map_err(|(_, problem)| problem));
        let program = program
            .unwrap_or_else(|problem| unreachable!("program {number} is ill formed: {problem:?}"));
        let (mut document, mut traits, mut listing) = (setting.clone(), BTreeSet::new(), None);
        if let Some(executable) = &mut document.executable {
            let Lowered { listing: calls, traits: own } =
                program.lower(setting.cluster.ranks, *spellings);
            executable.input = Some(listing.insert(calls).to_script());
            traits = own;
            traits.extend([setting::variables(setting), setting::nic_changes(setting)].concat());
            traits.extend(setting::placement_traits(&setting.cluster));
        } else {
            document.program = program;
        }
        let scenario = Scenario { document: Arc::new(document), ..self.base.clone() };
        Specimen { scenario, traits, listing }
    }
}

/// `steps`, for the ranks of which `condition` holds.
fn when(condition: &str, steps: &[String]) -> Option<String> {
    (!steps.is_empty()).then(|| format!("If(when: {condition:?}, then: [{}])", steps.join(", ")))
}

/// For each of so many ranks of the world, that rank's `steps`.
fn on_each(ranks: usize, steps: impl Fn(usize) -> Vec<String>) -> Vec<String> {
    (0..ranks).filter_map(|rank| when(&format!("rank == {rank}"), &steps(rank))).collect()
}

/// A step that completes `request`, by waiting or by testing.
fn any_wait(sampler: &mut Sampler, request: &str) -> String {
    match sampler.pick(&[false, true]) & sampler.keeps() && sampler.has(Topic::Polling) {
        true => format!(
            "Poll(steps: [TestRequest(request: {request:?}, flag: \"done\")], until: \"done\")"
        ),
        false => format!("WaitRequest(request: {request:?})"),
    }
}
