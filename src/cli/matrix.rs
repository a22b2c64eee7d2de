//! `rankle matrix`.

use rankle_analysis::{Exploration, Rate, Shrinking};
use rankle_mpi::Verdict;
use serde::Serialize;

use super::arguments::ScenarioArguments;
use super::output::Format;
use super::search::SearchArguments;
use super::supervisor::was_interrupted;
use super::{Failure, text};

const SYMPTOMS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    scenario: ScenarioArguments,
    #[command(flatten)]
    search: SearchArguments,
}

#[derive(Serialize)]
struct Matrix<'a> {
    scenario: &'a str,
    variants: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    about: &'a str,
    experiments: Vec<Cell<'a>>,
}

#[derive(Serialize)]
struct Cell<'a> {
    name: &'a str,
    reported: &'a str,
    schedules: u64,
    failed: u64,
    inconclusive: u64,
    /// The commonest first.
    symptoms: Vec<Symptom>,
}

#[derive(Serialize)]
struct Symptom {
    kind: &'static str,
    function: &'static str,
    message: String,
    count: u64,
}

pub(super) fn matrix(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    let (source, chosen) = (arguments.scenario.source()?, arguments.scenario.overrides());
    let base = source.load(&chosen)?;
    if base.variants().next().is_none() || base.experiments().next().is_none() {
        let name = base.name();
        return Err(Failure::Usage(format!(
            "a matrix needs variants and experiments, and {name} does not have both"
        )));
    }
    let wanted = |only: &Option<String>, name| only.as_deref().is_none_or(|only| only == name);
    let mut variants = Vec::new();
    for (name, variant) in base.variants().filter(|(name, _)| wanted(&chosen.variant, *name)) {
        let mut row = Row { name, about: &variant.about, experiments: Vec::new() };
        for (name, experiment) in base.experiments().filter(|it| wanted(&chosen.experiment, it.0)) {
            let mut overrides = chosen.clone().variant(row.name);
            overrides.experiment = Some(name.to_owned());
            let (scenario, search) = (source.load(&overrides)?, &arguments.search);
            let scenario = scenario.with_files(search.access.files());
            let exploration = search.explore(search.search(Shrinking::Off)?, &scenario)?;
            if was_interrupted() {
                return Err(Failure::Interrupted);
            }
            row.experiments.push(Cell::new(name, &experiment.reported, exploration));
        }
        variants.push(row);
    }
    let matrix = Matrix { scenario: base.name(), variants };
    format.print(|| matrix.report(), || &matrix)?;
    Ok(Verdict::Pass)
}

impl<'a> Cell<'a> {
    fn new(name: &'a str, reported: &'a str, exploration: Exploration) -> Self {
        let Exploration { schedules, failed, inconclusive, groups, .. } = exploration;
        let symptoms = groups.into_iter().map(|group| Symptom {
            kind: group.finding.kind.name(),
            function: group.finding.function,
            message: group.finding.message,
            count: group.count,
        });
        let mut symptoms: Vec<_> = symptoms.collect();
        symptoms.sort_by_key(|symptom| std::cmp::Reverse(symptom.count));
        Self { name, reported, schedules, failed, inconclusive, symptoms }
    }

    /// A line for each symptom.
    fn lines(&self) -> Vec<Vec<String>> {
        let share = |count| Rate::new(count, self.schedules).to_string();
        let symptoms = self.symptoms.iter().map(|symptom| match symptom.function {
            "" => (symptom.count, symptom.kind.to_owned()),
            function => (symptom.count, format!("{} in {function}", symptom.kind)),
        });
        let cut_short = (self.inconclusive > 0).then(|| (self.inconclusive, "inconclusive".into()));
        let symptoms = cut_short
            .into_iter()
            .chain(symptoms)
            .map(|(count, what)| format!("{what} ({})", share(count)));
        let hidden = (self.symptoms.len() + usize::from(self.inconclusive > 0))
            .saturating_sub(SYMPTOMS_SHOWN);
        let rest = (hidden > 0).then(|| format!("and {hidden} more"));
        let mut symptoms = symptoms.take(SYMPTOMS_SHOWN).chain(rest);
        let first = symptoms.next().unwrap_or("none".into());
        let first = vec![self.name.into(), share(self.failed), first, self.reported.into()];
        [first]
            .into_iter()
            .chain(symptoms.map(|more| vec![String::new(), String::new(), more]))
            .collect()
    }
}

impl Matrix<'_> {
    fn report(&self) -> String {
        let mut report = String::new();
        for row in &self.variants {
            let header = ["experiment", "failed", "symptom", "reported"].map(String::from).to_vec();
            let lines = [header].into_iter().chain(row.experiments.iter().flat_map(Cell::lines));
            report += &text::paragraph(&format!("{}: ", row.name), row.about);
            report += &(text::table(&lines.collect::<Vec<_>>()) + "\n");
        }
        let schedules =
            self.variants.iter().flat_map(|row| &row.experiments).map(|cell| cell.schedules).max();
        let searched = text::counted(schedules.unwrap_or(0), "schedule");
        report
            + &format!(
                "Each cell is {searched}. The rates describe this search, not a real cluster.\n"
            )
    }
}
