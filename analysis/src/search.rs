//! Runs many schedules, on all cores, with a result that does not depend on how many there are.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use rankle_models::Outcome;
use rankle_scenarios::{Generator, Scenario};
use rankle_sim_core::RandomDelays;
use rayon::prelude::*;

use crate::Exploration;
use crate::tally::Tally;

/// Tallies are merged after this many blocks, which keeps memory flat over any number of seeds.
const BLOCKS_PER_BATCH: u64 = 512;
const BLOCK_SEEDS_MAX: u64 = 64;

/// Which schedules to try. It runs on the current rayon pool.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// How many.
    pub seeds: u64,
    /// The seed of the first. The others follow it.
    pub first_seed: u64,
    /// Whether to stop after the first seed that fails.
    pub stop_at_first: bool,
}

#[derive(Clone, Copy)]
enum Subject<'a> {
    One(&'a Scenario),
    Generated(&'a Generator, u64),
}

impl Subject<'_> {
    fn seeds_per_program(self) -> u64 {
        if let Self::Generated(_, seeds) = self { seeds } else { 1 }
    }

    fn scenario(self, seed: u64) -> Scenario {
        match self {
            Self::One(scenario) => scenario.clone(),
            Self::Generated(generator, seeds) => generator.program(seed / seeds),
        }
    }
}

impl Search {
    /// The seeds from 0 below `seeds`.
    pub fn new(seeds: u64) -> Self {
        Self { seeds, first_seed: 0, stop_at_first: false }
    }

    /// Searches `scenario`. `progress` is told of each few schedules as they finish.
    pub fn explore(&self, scenario: &Scenario, progress: impl Fn(u64) + Sync) -> Exploration {
        self.search(Subject::One(scenario), progress)
    }

    /// Searches generated programs, with `schedules_each` seeds for each in turn: seed `s` runs
    /// program `s / schedules_each`.
    pub fn explore_generated(
        &self,
        generator: &Generator,
        schedules_each: u64,
        progress: impl Fn(u64) + Sync,
    ) -> Exploration {
        self.search(Subject::Generated(generator, schedules_each.max(1)), progress)
    }

    fn search(&self, subject: Subject<'_>, progress: impl Fn(u64) + Sync) -> Exploration {
        let end = self.first_seed.saturating_add(self.seeds);
        let block = (self.seeds / BLOCKS_PER_BATCH).clamp(1, BLOCK_SEEDS_MAX);
        let block = block.next_multiple_of(subject.seeds_per_program().min(BLOCK_SEEDS_MAX));
        let first_failure = AtomicU64::new(u64::MAX);
        let mut total = Tally::default();
        'search: for batch in split(self.first_seed..end, block * BLOCKS_PER_BATCH) {
            let run_block = |seeds| {
                let tally = self.run_block(subject, seeds, &first_failure);
                progress(tally.schedules);
                tally
            };
            let blocks: Vec<_> = split(batch, block).collect();
            for tally in blocks.into_par_iter().with_max_len(1).map(run_block).collect::<Vec<_>>() {
                total.merge(tally);
                if self.stop_at_first && total.failed > 0 {
                    break 'search;
                }
            }
        }
        Exploration::new(total, |seed| {
            let scenario = subject.scenario(seed);
            let outcome = run(&scenario, seed);
            (scenario, outcome)
        })
    }

    fn run_block(
        &self,
        subject: Subject<'_>,
        seeds: Range<u64>,
        first_failure: &AtomicU64,
    ) -> Tally {
        let (mut tally, mut scenario) = (Tally::default(), None);
        for seed in seeds.take_while(|&seed| seed < first_failure.load(Ordering::Relaxed)) {
            scenario.take_if(|_| seed % subject.seeds_per_program() == 0);
            tally.add(seed, run(scenario.get_or_insert_with(|| subject.scenario(seed)), seed));
            if self.stop_at_first && tally.failed > 0 {
                first_failure.fetch_min(seed, Ordering::Relaxed);
            }
        }
        tally
    }
}

fn run(scenario: &Scenario, seed: u64) -> Outcome {
    scenario.run(|run| run.seed(seed).strategy(RandomDelays::new(seed)))
}

fn split(seeds: Range<u64>, len: u64) -> impl Iterator<Item = Range<u64>> {
    let end = seeds.end;
    seeds.step_by(len as usize).map(move |start| start..start.saturating_add(len).min(end))
}
