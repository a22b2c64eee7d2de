//! `rankle explore`.

use std::path::Path;

use indicatif::HumanCount;
use rankle_analysis::{Distinct, Ending, Exploration, Method, Search, Shrinking, Subject};
use rankle_mpi::Verdict;
use rankle_scenarios::Scenario;

use super::arguments::{ScenarioArguments, Sharding};
use super::finding::{self, Detail};
use super::generation::Generation;
use super::junit::{Case, CiArguments};
use super::output::Format;
use super::saved::Saved;
use super::search::SearchArguments;
use super::{Failure, colour, inputs, json, text};

#[derive(clap::Args)]
#[command(mut_arg("scenario", |it| it.required_unless_present("generate")))]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    #[command(flatten)]
    search: SearchArguments,
    #[command(flatten)]
    sharding: Sharding,
    /// Stop after the first schedule that fails
    #[arg(long, conflicts_with = "shard")]
    stop_at_first: bool,
    #[command(flatten)]
    generation: Generation,
    #[command(flatten)]
    ci: CiArguments,
}

pub(super) fn explore(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    arguments.ci.withdraw()?;
    let files = arguments.search.access.files();
    let suppressions = arguments.ci.suppressions()?;
    let generator = arguments.generation.generator(&arguments.scenario, files, &suppressions)?;
    let scenario = match &generator {
        Some(generator) => generator.base().clone(),
        None => arguments.scenario.load_suppressing(suppressions)?.with_files(files),
    };
    inputs::protect([&scenario], &arguments.ci.outputs())?;
    arguments.ci.begin([&scenario])?;
    let mut search = arguments.search.search(Shrinking::On)?;
    search.stop_at_first = arguments.stop_at_first;
    let subject = generator.as_ref().map_or(Subject::One(&scenario), |it| {
        Subject::Generated(it, arguments.generation.seeds_per_program)
    });
    let exploration = match arguments.sharding.shard(&arguments.search.out)? {
        Some(shard) => arguments.search.explore_shard(search, shard, subject)?,
        None => arguments.search.explore(search, subject)?,
    };
    present(&scenario, &search, &exploration, &arguments.search.out, &arguments.ci, format)
}

/// Saves the replay files of a search, and reports it.
pub(super) fn present(
    scenario: &Scenario,
    search: &Search,
    exploration: &Exploration,
    out: &Path,
    ci: &CiArguments,
    format: Format,
) -> Result<Verdict, Failure> {
    let saved = exploration.groups.iter().map(|group| {
        let is_generated = group.recording.scenario.name() != scenario.name();
        if is_generated { Saved::replay_and_program(group, out) } else { Saved::replay(group, out) }
    });
    // A folder that cannot be written must not cost the user the result of the search.
    let saved: Result<Vec<_>, _> = saved.collect();
    let replays = saved.as_deref().unwrap_or_default();
    let report = || report(scenario, search, exploration, replays);
    format.print(report, || json::Explore::new(scenario, exploration, replays))?;
    ci.write(|| vec![Case::of_search(scenario, exploration, &report())])?;
    saved.map(|_| exploration.verdict())
}

pub(super) fn report(
    scenario: &Scenario,
    search: &Search,
    exploration: &Exploration,
    replays: &[Saved],
) -> String {
    let Exploration { schedules, failed, inconclusive, digest, .. } = *exploration;
    // Generated programs have placements of their own.
    let shown = exploration.groups.first().filter(|it| it.cause.is_some());
    let mut report = text::heading(shown.map_or(scenario, |it| &it.recording.scenario));
    for (index, group) in exploration.groups.iter().enumerate() {
        let detail = if index == 0 { Detail::Whole } else { Detail::WithoutStory };
        report += &finding::group(group, schedules, detail, replays.get(index));
    }
    if exploration.left_out > 0 {
        report += &format!(
            "\nNo cause was found for {}: shrinking was stopped, or they did not fail again.\n",
            text::counted(exploration.left_out, "failing program")
        );
    }
    if let Some((seed, cause)) = &exploration.cut_short {
        report += &format!("\ninconclusive in {}\n", text::counted(inconclusive, "schedule"));
        report += &text::paragraph("  ", &format!("with seed {seed}, {cause}"));
    }
    report += &text::notes(&exploration.notes);
    report += &format!("\n{}", text::suppressed(&exploration.suppressed));
    report += &(coverage(search, exploration) + &text::scope(scenario, &exploration.paths));
    let (verdict, searched) = (exploration.verdict(), text::counted(schedules, "schedule"));
    let (rate, events) =
        (exploration.failure_rate().with_interval(), text::counted(exploration.events, "event"));
    report += &format!(
        "\n{}: {} of {searched} failed ({rate})\n",
        colour::verdict(verdict),
        HumanCount(failed)
    );
    report += &format!(
        "{events}, digest {digest}. The rates describe this search, not a real cluster.\n"
    );
    if verdict == Verdict::Pass {
        report += "This is no proof: it covers these schedules, and only the mechanisms that are modelled.\n";
    }
    report
}

fn coverage(search: &Search, exploration: &Exploration) -> String {
    let interleavings = match exploration.interleavings {
        Distinct::Exactly(count) => text::counted(count, "distinct interleaving"),
        Distinct::About(count) => format!("about {} distinct interleavings", HumanCount(count)),
    };
    let extent = match (search.method, exploration.ending) {
        (Method::Systematic(bound), Ending::Finished) => {
            format!("; it finished every schedule of at most {}", text::counted(bound, "deviation"))
        }
        (Method::Systematic(bound), _) => format!("; it did not finish its bound of {bound}"),
        _ if exploration.obstacle.is_some() => "; it stopped at a rank that spun".into(),
        (_, Ending::Unfinished) => "; it was interrupted".into(),
        _ => String::new(),
    };
    let extent = match exploration.stopped {
        0 => extent,
        count => format!(
            "{extent}; {} in progress at its end did not count",
            text::counted(count, "schedule")
        ),
    };
    let missed: Vec<_> =
        exploration.probes.iter().filter(|it| it.1 == 0).map(|it| it.0.name()).collect();
    let mut text = format!("coverage: {interleavings}{extent}\n");
    if !missed.is_empty() && exploration.verdict() == Verdict::Pass {
        text += &text::paragraph("never reached: ", &missed.join("; "));
    }
    text
}
