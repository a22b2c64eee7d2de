//! `rankle explore`.

use std::path::PathBuf;

use indicatif::HumanCount;
use rankle_analysis::Exploration;
use rankle_models::Verdict;

use super::arguments::{ScenarioArguments, SearchArguments};
use super::output::{Format, save_replay};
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
    let exploration = arguments.search.explore(search, &scenario)?;

    // A folder that cannot be written must not cost the user the result of the search.
    let saved: Result<Vec<_>, _> =
        exploration.groups.iter().map(|group| save_replay(group, &arguments.search.out)).collect();
    let replays = saved.as_deref().unwrap_or_default();
    format.print(
        || text::heading(&scenario, &exploration.paths) + &report(&exploration, replays),
        || json::Explore::new(&scenario, &exploration, replays),
    )?;
    saved.map(|_| exploration.verdict())
}

fn report(exploration: &Exploration, replays: &[PathBuf]) -> String {
    let Exploration { schedules, failed, inconclusive, digest, .. } = *exploration;
    let mut report = String::new();
    for (index, group) in exploration.groups.iter().enumerate() {
        report += &text::group(group, schedules, &[], replays.get(index).map(AsRef::as_ref));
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
