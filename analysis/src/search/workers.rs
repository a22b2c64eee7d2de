//! Hands runs to threads in order, so that a search that ends early has done a prefix of them.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rankle_mpi::{Obstacle, Outcome, Verdict};
use rankle_scenarios::{InternalError, Scenario};
use rankle_sim_core::{Decision, Interrupt, Replay, Survey};
use rayon::prelude::*;

use super::systematic::Schedules;
use super::tally::{Tally, Trial};
use super::{Control, Ending, Method, Monitor, Search, Subject, repeat, survey};
use crate::Shard;

/// So that a generated program is written once for several runs, and a search can still end soon.
const BATCH_SEEDS_MAX: u64 = 16;

/// What a thread takes at once.
enum Batch {
    /// Of one program.
    Seeds(Range<u64>),
    Schedule(u64, Vec<Decision>),
}

type Batches<'a> = Box<dyn Iterator<Item = Batch> + Send + 'a>;

struct Workers<'a> {
    search: &'a Search,
    subject: Subject<'a>,
    monitor: &'a dyn Monitor,
    interrupt: &'a Interrupt,
    /// Of the one program that is searched by seeds.
    survey: Option<Survey>,
    /// With how many have been taken.
    batches: Mutex<(Peekable<Batches<'a>>, u64)>,
    in_order: Mutex<InOrder>,
    /// Batches are taken in order and run to their end, so the first such error is always among them.
    has_internal_error: AtomicBool,
}

/// Counts batches in their order and up to one that ends the search, whichever thread finishes first.
#[derive(Default)]
struct InOrder {
    tally: Tally,
    next: u64,
    early: BTreeMap<u64, Tally>,
    has_end: bool,
}

pub(super) fn tally(
    search: &Search,
    shard: Shard,
    subject: Subject<'_>,
    monitor: &dyn Monitor,
) -> (Tally, Ending) {
    let (first, interrupt) = (subject.scenario(search.first_seed), &monitor.interrupts().schedules);
    let surveyed = (search.method.is_seeded() && matches!(subject, Subject::One(_)))
        .then(|| survey(&first, interrupt));
    let (survey, nominal) = surveyed.unzip();
    let nominal = nominal
        .filter(|it| it.verdict() != Verdict::Pass || !it.suppressed.is_empty())
        .map(|outcome| {
            let (mut tally, trial) = (Tally::default(), Trial { ordinal: 0, seed: 0 });
            tally.add(trial, &outcome);
            tally.note_internal_error(InternalError::of(&first, 0, &outcome).map(|it| (trial, it)));
            Box::new(tally)
        });
    let is_over = nominal.as_ref().is_some_and(|it| it.ends(search) || it.stopped > 0);
    let batches: Batches<'_> = match search.method {
        Method::Systematic(bound) => {
            let all = [Vec::new()].into_iter().chain(Schedules::new(
                &first,
                search.first_seed,
                bound,
                interrupt,
            ));
            Box::new(all.zip(0..).map(|(schedule, ordinal)| Batch::Schedule(ordinal, schedule)))
        }
        _ => Box::new(seed_batches(search, subject.seeds_per_program())),
    };
    let in_order = Mutex::default();
    let batches: Batches<'_> =
        Box::new(batches.zip(0..).filter(move |it| shard.holds(it.1)).map(|it| it.0));
    let batches = Mutex::new((batches.peekable(), 0));
    let workers = Workers {
        search,
        subject,
        monitor,
        interrupt,
        survey,
        batches,
        in_order,
        has_internal_error: AtomicBool::new(false),
    };
    let threads = if is_over { 0 } else { rayon::current_num_threads() };
    let threads = (0..threads).into_par_iter().with_max_len(1);
    let tally = threads.map(|_| workers.work()).reduce(Tally::default, Tally::merge);
    let mut tally = tally.merge(std::mem::take(&mut lock(&workers.in_order).tally));
    tally.nominal = nominal;
    if is_over {
        tally = tally.with_nominal();
    }
    let is_whole = tally.obstacle.is_none() && tally.stopped == 0 && !interrupt.is_raised();
    let ending = if search.stop_at_first && tally.failed > 0 {
        Ending::FirstFailure
    } else if is_whole && lock(&workers.batches).0.peek().is_none() {
        Ending::Finished
    } else {
        Ending::Unfinished
    };
    (tally, ending)
}

fn seed_batches(search: &Search, per_program: u64) -> impl Iterator<Item = Batch> + use<> {
    let (mut next, end) = (search.first_seed, search.first_seed.saturating_add(search.seeds));
    std::iter::from_fn(move || {
        let len = (per_program - next % per_program).min(BATCH_SEEDS_MAX).min(end - next);
        next += len;
        (len > 0).then(|| Batch::Seeds(next - len..next))
    })
}

/// A thread that panicked ends the search anyway.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Workers<'_> {
    fn work(&self) -> Tally {
        let mut own = Tally::default();
        while let Some((number, batch)) = self.take() {
            if self.may_end_early() {
                let mut tally = Tally::default();
                self.run(batch, &mut tally);
                lock(&self.in_order).add(number, tally, self.search);
            } else {
                self.run(batch, &mut own);
            }
        }
        own
    }

    /// Only a C program meets obstacles that the nominal schedule does not.
    fn may_end_early(&self) -> bool {
        self.search.stop_at_first || self.subject.base().executable().is_some()
    }

    fn take(&self) -> Option<(u64, Batch)> {
        let has_end = self.may_end_early() && lock(&self.in_order).has_end;
        if has_end
            || self.has_internal_error.load(Ordering::Relaxed)
            || self.monitor.control() != Control::Continue
        {
            return None;
        }
        let (batches, taken) = &mut *lock(&self.batches);
        let batch = batches
            .next_if(|it| !matches!(it, Batch::Schedule(nth, _) if *nth >= self.search.seeds))?;
        *taken += 1;
        Some((*taken - 1, batch))
    }

    fn add(
        &self,
        tally: &mut Tally,
        trial: Trial,
        outcome: &Outcome,
        error: Option<InternalError>,
    ) {
        tally.add(trial, outcome);
        if let Some(error) = error {
            self.has_internal_error.store(true, Ordering::Relaxed);
            tally.note_internal_error(Some((trial, error)));
        }
    }

    fn run(&self, batch: Batch, tally: &mut Tally) {
        let Search { first_seed, method, stop_at_first, .. } = *self.search;
        let count = |tally: &mut Tally,
                     trial: Trial,
                     scenario: &Scenario,
                     run: &dyn Fn() -> Outcome| {
            let is_hunt = self.subject.c_generator().is_some() && method.is_seeded();
            // The failures of a hunt are repeated when they are told apart.
            let mut outcome = if scenario.executable().is_some() && !is_hunt {
                repeat::checked(trial.ordinal, run)
            } else {
                run()
            };
            let mut is_last = outcome.obstacle.is_some();
            if is_hunt {
                tally.cases.note(trial.seed / self.subject.seeds_per_program(), trial, &outcome);
                // A program that has not passed needs no more seeds, and says nothing of the next.
                is_last |= outcome.verdict() != Verdict::Pass;
                // A library that cannot run at all shows that at once.
                outcome.obstacle.take_if(|it| {
                    *it == Obstacle::Spin || *it == Obstacle::Unsupported && trial.seed > first_seed
                });
            }
            self.add(tally, trial, &outcome, InternalError::of(scenario, trial.seed, &outcome));
            self.monitor.advance();
            is_last || stop_at_first && outcome.verdict() == Verdict::Fail
        };
        match batch {
            Batch::Schedule(ordinal, schedule) => {
                let scenario = self.subject.scenario(first_seed);
                let run = || {
                    scenario.run(|run| {
                        run.seed(first_seed)
                            .strategy(Replay::new(&schedule))
                            .interrupt(self.interrupt)
                    })
                };
                count(tally, Trial { ordinal, seed: first_seed }, &scenario, &run);
            }
            Batch::Seeds(mut seeds) => {
                let generated;
                let (scenario, survey) = match &self.survey {
                    Some(survey) => (self.subject.base(), survey),
                    None => {
                        let scenario = self.subject.scenario(seeds.start);
                        let (survey, nominal) = survey(&scenario, self.interrupt);
                        if let Some(error) = InternalError::of(&scenario, 0, &nominal) {
                            let trial = Trial { ordinal: seeds.start, seed: seeds.start };
                            return self.add(tally, trial, &nominal, Some(error));
                        }
                        generated = (survey, scenario);
                        (&generated.1, &generated.0)
                    }
                };
                seeds.any(|seed| {
                    count(tally, Trial { ordinal: seed, seed }, scenario, &|| {
                        method.run(scenario, seed, survey, self.interrupt)
                    })
                });
            }
        }
    }
}

impl Tally {
    /// Whether `search` goes no further once it has these runs.
    fn ends(&self, search: &Search) -> bool {
        self.obstacle.is_some() || (search.stop_at_first && self.failed > 0)
    }
}

impl InOrder {
    fn add(&mut self, number: u64, tally: Tally, search: &Search) {
        self.has_end |= tally.ends(search);
        self.early.insert(number, tally);
        while !self.tally.ends(search)
            && let Some(next) = self.early.remove(&self.next)
        {
            self.tally = std::mem::take(&mut self.tally).merge(next);
            self.next += 1;
        }
    }
}
