//! `rankle show`.

use rankle_mpi::Verdict;
use rankle_scenarios::Overrides;

use super::Failure;
use super::arguments::ScenarioArguments;
use super::output::Format;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// Spell out every setting, as any override also does
    #[arg(long)]
    resolved: bool,
}

pub(super) fn show(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let (source, overrides) = (arguments.scenario.source()?, arguments.scenario.overrides());
    let scenario = source.load(&overrides)?;
    let as_written = overrides == Overrides::default() && !arguments.resolved;
    format.print(
        || if as_written { source.text().to_owned() } else { scenario.to_ron() },
        || &scenario,
    )?;
    Ok(Verdict::Pass)
}
