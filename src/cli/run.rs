//! `rankle run`.

use rankle_guests::process::Files;
use rankle_mpi::{Outcome, Verdict};
use rankle_scenarios::Scenario;

use super::arguments::ScenarioArguments;
use super::output::Format;
use super::pictures::Pictures;
use super::{Failure, inputs, internal_error, json, program, saved, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    /// The seed of the scenario's own noise
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    pictures: Pictures,
}

pub(super) fn run(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let scenario =
        arguments.scenario.load()?.with_files(Files::Real).with_echo(program::echo(format));
    inputs::protect([&scenario], &arguments.pictures.outputs())?;
    let outcome = scenario.run(|run| {
        let run = run.seed(arguments.seed);
        if arguments.pictures.are_wanted() { run.traced() } else { run }
    });
    internal_error::refuse(&scenario, arguments.seed, &outcome, saved::DEFAULT_FOLDER.as_ref())?;
    program::require_simulated(&outcome)?;
    format.print(
        || text::heading(&scenario) + &text::run(&scenario, &outcome) + &table(&scenario, &outcome),
        || json::Run::new(&scenario, &outcome),
    )?;
    arguments.pictures.write(&outcome)?;
    Ok(outcome.verdict())
}

/// The metrics under their JSON names, without the zeros of what has had no part in the run.
fn table(scenario: &Scenario, outcome: &Outcome) -> String {
    let mut metrics = serde_json::to_value(&outcome.metrics).expect("metrics are numbers");
    let fields = metrics.as_object_mut().expect("metrics have names");
    let mut absent = Vec::from_iter(scenario.stack().transports.unloaded_metrics());
    if outcome.samples.is_empty() {
        absent.extend(["latency_ns", "bandwidth_bytes_per_s"]);
    }
    fields.retain(|name, value| *value != 0 || !absent.contains(&name.as_str()));
    let width = fields.keys().map(String::len).max().unwrap_or(0);
    fields
        .iter()
        .map(|(name, value)| format!("  {name:width$}  {:>12}\n", value.to_string()))
        .collect()
}
