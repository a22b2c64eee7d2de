//! Makes a failing schedule, and a generated program, as small as they will go.

use std::cell::OnceCell;

use rankle_mpi::Outcome;
use rankle_scenarios::{Generator, InternalError, Scenario, Specimen};
use rankle_sim_core::{Decision, Interrupt, Replay, Survey};

use super::tally::Signature;
use super::{Control, Method, Monitor, survey};

/// A smaller program numbers its calls anew, so its race must be looked for again.
const SEEDS_PER_SMALLER_PROGRAM: u64 = 60;
/// Runs of a C program are dear, and a failure that needs no decision is hardly a race.
const SEEDS_WITHOUT_A_RACE: u64 = 3;

/// A schedule of more decisions than this is worth so many more seeds, and so many events.
const PLAIN_DECISIONS_MAX: usize = 3;
const PLAINER_SEEDS: u64 = 3000;
const PLAINER_EVENTS: u64 = 3_000_000;

/// A run that has the finding.
pub(super) struct Failure {
    pub(super) scenario: Scenario,
    pub(super) seed: u64,
    pub(super) outcome: Outcome,
}

pub(super) struct Shrinker<'a> {
    pub(super) signature: &'a Signature,
    pub(super) monitor: &'a dyn Monitor,
    pub(super) interrupt: &'a Interrupt,
    /// The first that any of its runs has met, which ends the shrinking.
    pub(super) internal_error: OnceCell<InternalError>,
}

impl Shrinker<'_> {
    pub(super) fn reproduce(
        &self,
        scenario: &Scenario,
        seed: u64,
        schedule: &[Decision],
    ) -> Option<Failure> {
        self.failure(
            scenario,
            seed,
            scenario.run(|run| {
                run.seed(seed).strategy(Replay::new(schedule)).interrupt(self.interrupt)
            }),
        )
    }

    fn failure(&self, scenario: &Scenario, seed: u64, outcome: Outcome) -> Option<Failure> {
        self.note_internal_error(scenario, seed, &outcome);
        self.signature.find(&outcome).filter(|_| !outcome.was_interrupted())?;
        Some(Failure { scenario: scenario.clone(), seed, outcome })
    }

    fn survey(&self, scenario: &Scenario) -> Survey {
        let (survey, nominal) = survey(scenario, self.interrupt);
        self.note_internal_error(scenario, 0, &nominal);
        survey
    }

    fn note_internal_error(&self, scenario: &Scenario, seed: u64, outcome: &Outcome) {
        if let Some(error) = InternalError::of(scenario, seed, outcome) {
            self.internal_error.get_or_init(|| error);
        }
    }

    pub(super) fn may_go_on(&self) -> bool {
        self.internal_error.get().is_none() && self.monitor.control() != Control::Stop
    }

    /// Goes on from `schedule` if it has the finding too. Decisions that never came up are dropped.
    fn adopt(&self, best: &mut Failure, schedule: &[Decision]) -> bool {
        let smaller = self.may_go_on().then(|| self.reproduce(&best.scenario, best.seed, schedule));
        smaller.flatten().map(|smaller| *best = smaller).is_some()
    }

    /// Removes and reduces decisions until no single one can be removed or reduced.
    pub(super) fn schedule(&self, mut best: Failure) -> Failure {
        let mut span = best.outcome.decisions.len();
        while span > 1 {
            self.remove_spans(&mut best, span);
            span = span.div_ceil(2).min(best.outcome.decisions.len());
        }
        while self.remove_spans(&mut best, 1) || self.reduce(&mut best) {}
        best
    }

    fn remove_spans(&self, best: &mut Failure, span: usize) -> bool {
        let (mut end, mut removed) = (best.outcome.decisions.len(), false);
        // From the back, since a late decision cannot change what an earlier one meets.
        while end > 0 && self.may_go_on() {
            let (start, mut schedule) = (end.saturating_sub(span), best.outcome.decisions.clone());
            schedule.drain(start..end);
            removed |= self.adopt(best, &schedule);
            end = start.min(best.outcome.decisions.len());
        }
        removed
    }

    fn reduce(&self, best: &mut Failure) -> bool {
        let mut reduced = false;
        for place in (0..best.outcome.decisions.len()).rev() {
            let mut schedule = best.outcome.decisions.clone();
            let Some(present) = schedule.get(place).map(|it| it.choice) else { continue };
            reduced |= (1..present).any(|choice| {
                schedule[place].choice = choice;
                self.adopt(best, &schedule)
            });
        }
        reduced
    }

    /// A schedule can be minimal and still long, if many small delays add up to just the right one.
    /// Another seed then often has the same finding more plainly.
    pub(super) fn try_other_seeds(&self, mut best: Failure) -> Failure {
        let is_plain = |failure: &Failure| failure.outcome.decisions.len() <= PLAIN_DECISIONS_MAX;
        if is_plain(&best) {
            return best;
        }
        let (scenario, mut events) = (best.scenario.clone(), 0);
        let survey = self.survey(&scenario);
        for seed in 0..PLAINER_SEEDS {
            if is_plain(&best) || events > PLAINER_EVENTS || !self.may_go_on() {
                break;
            }
            let outcome = Method::Portfolio.run(&scenario, seed, &survey, self.interrupt);
            events += outcome.events;
            if let Some(other) = self.failure(&scenario, seed, outcome) {
                events += other.outcome.events * other.outcome.decisions.len() as u64;
                best = std::cmp::min_by_key(best, self.schedule(other), |it| {
                    it.outcome.decisions.len()
                });
            }
        }
        best
    }

    /// Runs `scenario` as a search by `method` did under `seed`.
    pub(super) fn repeat(&self, scenario: &Scenario, method: Method, seed: u64) -> Option<Failure> {
        self.failure(
            scenario,
            seed,
            method.run(scenario, seed, &self.survey(scenario), self.interrupt),
        )
    }

    /// Looks for the finding in a program much like that of `known`, under its schedule and so many seeds.
    pub(super) fn find_again(
        &self,
        scenario: &Scenario,
        known: &Failure,
        seeds: u64,
    ) -> Option<Failure> {
        let search = || {
            let survey = self.survey(scenario);
            (0..seeds).take_while(|_| self.may_go_on()).find_map(|seed| {
                self.failure(
                    scenario,
                    seed,
                    Method::Portfolio.run(scenario, seed, &survey, self.interrupt),
                )
            })
        };
        let as_before = || self.reproduce(scenario, known.seed, &known.outcome.decisions);
        self.may_go_on().then(|| as_before().or_else(search)).flatten()
    }

    /// Drops what it can of the generated program `number`, of which `best` is a run.
    pub(super) fn program(
        &self,
        generator: &Generator,
        number: u64,
        mut best: Failure,
    ) -> (Failure, Specimen) {
        let is_race = best.scenario.executable().is_none() || !best.outcome.decisions.is_empty();
        let seeds = if is_race { SEEDS_PER_SMALLER_PROGRAM } else { SEEDS_WITHOUT_A_RACE };
        let specimen = generator.shrink(number, |smaller| {
            self.find_again(smaller, &best, seeds).map(|found| best = found).is_some()
        });
        (self.schedule(best), specimen)
    }
}
