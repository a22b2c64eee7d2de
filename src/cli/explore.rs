//! `rankle explore`.

use indicatif::HumanCount;
use rankle_analysis::Exploration;
use rankle_models::Verdict;
use rankle_scenarios::Generator;

use super::arguments::{ScenarioArguments, SearchArguments};
use super::output::Format;
use super::saved::Saved;
use super::{Failure, json, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    #[command(flatten)]
    search: SearchArguments,
    /// How schedules are chosen
    #[arg(long, value_name = "S", value_enum, default_value_t = Strategy::Random)]
    strategy: Strategy,
    /// Stop after the first seed that fails
    #[arg(long)]
    stop_at_first: bool,
    /// Run generated programs, which MPI allows, in place of the scenario's own
    #[arg(long)]
    generate: bool,
    /// How many of the seeds go to each generated program
    #[arg(long, value_name = "N", default_value_t = 10, requires = "generate", value_parser = clap::value_parser!(u64).range(1..))]
    seeds_per_program: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Strategy {
    /// Delay deliveries, completions, polls and ranks at random
    Random,
}

pub(super) fn explore(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let scenario = arguments.scenario.load()?;
    let mut search = arguments.search.search();
    search.stop_at_first = arguments.stop_at_first;
    let generator = arguments.generate.then(|| Generator::new(&scenario)).transpose()?;
    let exploration = arguments.search.run(|progress| match &generator {
        None => search.explore(&scenario, progress),
        Some(generator) => {
            search.explore_generated(generator, arguments.seeds_per_program, progress)
        }
    })?;

    // A folder that cannot be written must not cost the user the result of the search.
    let save = if arguments.generate { Saved::replay_and_program } else { Saved::replay };
    let saved: Result<Vec<_>, _> =
        exploration.groups.iter().map(|group| save(group, &arguments.search.out)).collect();
    let replays = saved.as_deref().unwrap_or_default();
    format.print(
        || text::heading(&scenario, &exploration.paths) + &report(&exploration, replays),
        || json::Explore::new(&scenario, &exploration, replays),
    )?;
    saved.map(|_| exploration.verdict())
}

fn report(exploration: &Exploration, replays: &[Saved]) -> String {
    let Exploration { schedules, failed, inconclusive, digest, .. } = *exploration;
    let mut report = String::new();
    for (index, group) in exploration.groups.iter().enumerate() {
        report += &text::group(group, schedules, &[], replays.get(index));
    }
    if let Some((seed, cause)) = &exploration.cut_short {
        report += &format!("\ninconclusive in {}\n", text::counted(inconclusive, "schedule"));
        report += &text::paragraph("  ", &format!("with seed {seed}, {cause}"));
    }
    let (verdict, events) = (exploration.verdict(), text::counted(exploration.events, "event"));
    let searched = text::counted(schedules, "schedule");
    report += &format!(
        "\n{verdict}: {} of {searched} failed; {events}, digest {digest}\n",
        HumanCount(failed)
    );
    if verdict == Verdict::Pass {
        report += "This is no proof: it covers these schedules, and only the mechanisms that are modelled.\n";
    }
    report
}
