//! How soon each strategy finds each catalogued bug. It counts schedules, so any machine agrees.

use rankle::analysis::{Method, Search, Shrinking};
use rankle::scenarios::{Expect, Overrides, Scenario, catalogue};

use crate::process::Outcome;

const BLOCKS: u64 = 100;
const BLOCK_SEEDS: u64 = 200;

pub(crate) fn strategies() -> Outcome<()> {
    println!("| Bug | `portfolio` | `random` | `pct` | `hold` | `systematic` | Shrinks to |");
    for source in catalogue() {
        let scenario = source.load(&Overrides::default())?;
        if scenario.expect() == Expect::Pass {
            continue;
        }
        let seeded = [Method::Portfolio, Method::Random, Method::Pct, Method::Hold].map(|method| {
            let mut firsts: Vec<_> = (0..BLOCKS)
                .map(|block| first_failure(&scenario, method, block, BLOCK_SEEDS))
                .collect();
            firsts.sort_by_key(|first| first.unwrap_or(u64::MAX));
            let median = firsts[firsts.len() / 2].map_or("none".into(), |first| first.to_string());
            match firsts.iter().flatten().count() as u64 {
                BLOCKS => median,
                found => format!("{median} ({found})"),
            }
        });
        let systematic = first_failure(&scenario, Method::Systematic(2), 0, u64::MAX);
        let systematic = systematic.map_or("none".into(), |first| first.to_string());
        let sizes = (0..BLOCKS)
            .flat_map(|block| block_of(block, BLOCK_SEEDS).explore(&scenario, &()).groups);
        let most = sizes.map(|group| group.recording.decisions.len()).max().unwrap_or(0);
        println!("| `{}` | {} | {systematic} | {most} |", scenario.name(), seeded.join(" | "));
    }
    Ok(())
}

fn block_of(block: u64, seeds: u64) -> Search {
    let mut search = Search::new(seeds);
    search.first_seed = block * BLOCK_SEEDS;
    search
}

/// How many schedules it takes, if the block has one that fails.
fn first_failure(scenario: &Scenario, method: Method, block: u64, seeds: u64) -> Option<u64> {
    let mut search = block_of(block, seeds);
    (search.method, search.stop_at_first, search.shrinking) = (method, true, Shrinking::Off);
    let exploration = search.explore(scenario, &());
    (exploration.failed > 0).then_some(exploration.schedules)
}
