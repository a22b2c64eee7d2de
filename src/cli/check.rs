//! `rankle check`.

use std::path::PathBuf;

use indicatif::HumanCount;
use rankle_analysis::{Exploration, FindingGroup, Output, Page, Shrinking, Suppressed, write_file};
use rankle_mpi::Verdict;
use rankle_scenarios::{Expect, LoadError, Scenario, Source, Suppression, catalogue};
use serde::Serialize;

use super::colour::{BAD, GOOD, paint};
use super::finding::{self, Detail};
use super::junit::{Case, CiArguments};
use super::output::{Format, print, print_json};
use super::saved::Saved;
use super::search::SearchArguments;
use super::supervisor::was_interrupted;
use super::{Failure, ambient, inputs, json, text};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Built-in names or paths [default: the whole catalogue]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    #[command(flatten)]
    search: SearchArguments,
    /// Also write the results, with each bug's story and diagram, as one HTML file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    ci: CiArguments,
}

/// One scenario or variant, searched.
struct Checked {
    scenario: Scenario,
    exploration: Exploration,
    /// The files of its groups. An expected failure of a variant is not saved.
    replays: Vec<Saved>,
}

pub(super) fn check(arguments: &Arguments, format: Format) -> Result<Verdict, Failure> {
    arguments.ci.withdraw()?;
    let sources = match arguments.scenarios.as_slice() {
        [] => catalogue().collect(),
        names => names.iter().map(Source::find).collect::<Result<Vec<_>, _>>()?,
    };
    let suppressions = arguments.ci.suppressions()?;
    let families =
        sources.iter().map(|it| with_variants(it, &suppressions)).collect::<Result<Vec<_>, _>>()?;
    let mut outputs = arguments.ci.outputs();
    outputs.extend(arguments.html.as_ref().map(|path| Output::named("--html", path)));
    inputs::protect(families.iter().flatten(), &outputs)?;
    arguments.ci.begin(families.iter().flatten())?;
    let tell_stories = families.len() == 1;
    let (mut all, mut page) = (Vec::new(), Page::new("rankle check"));
    page.paragraph(
        "The failure rates describe this search, not a real cluster. A pass is no proof.",
    );
    page.code(&text::command(["rankle".into()].into_iter().chain(std::env::args_os().skip(1))));
    for family in families {
        let family = family.into_iter().map(|scenario| Checked::new(scenario, &arguments.search));
        let family = family.collect::<Result<Vec<_>, _>>()?;
        if was_interrupted() {
            return Err(Failure::Interrupted);
        }
        if format == Format::Text {
            print(&report(&family, tell_stories))?;
        }
        if arguments.html.is_some() {
            describe(&family, &mut page);
        }
        all.extend(family);
    }
    let unexpected = all.iter().filter(|checked| !checked.is_as_expected()).count();
    let verdict = if unexpected == 0 { Verdict::Pass } else { Verdict::Fail };
    if format == Format::Text {
        let notes = all.iter().flat_map(|it| &it.exploration.notes);
        print(&(text::suppressed(&suppressed(&all)) + &text::unchecked(notes)))?;
    }
    match (format, unexpected) {
        (Format::Json, _) => {
            print_json(&Document { verdict, checks: all.iter().map(Entry::new).collect() })?
        }
        (Format::Text, 0) => print(&format!(
            "{}: {} came out as expected\n",
            paint(GOOD, "ok"),
            text::counted(all.len() as u64, "check")
        ))?,
        (Format::Text, _) => print(&format!(
            "{}: {unexpected} of {} did not come out as expected\n",
            paint(BAD, "FAILED"),
            all.len()
        ))?,
    }
    if let Some(path) = &arguments.html {
        write_file(path, page.finish())?;
    }
    arguments.ci.write(|| all.iter().map(Checked::case).collect())?;
    Ok(verdict)
}

/// What each suppression has matched, in all the searches together.
fn suppressed(all: &[Checked]) -> Vec<(Suppression, Suppressed)> {
    let mut totals: Vec<(Suppression, Suppressed)> = Vec::new();
    for (suppression, matched) in all.iter().flat_map(|it| &it.exploration.suppressed) {
        match totals.iter_mut().find(|it| it.0 == *suppression) {
            Some((_, total)) => *total += *matched,
            None => totals.push((suppression.clone(), *matched)),
        }
    }
    totals
}

/// The scenario as it stands, and then each variant.
fn with_variants(
    source: &Source,
    suppressions: &[Suppression],
) -> Result<Vec<Scenario>, LoadError> {
    let mut overrides = ambient::own_protocol();
    overrides.suppressions = suppressions.to_vec();
    let base = source.load(&overrides)?;
    let variants = base.variants().map(|(name, _)| source.load(&overrides.clone().variant(name)));
    [Ok(base.clone())].into_iter().chain(variants).collect()
}

impl Checked {
    fn new(scenario: Scenario, search: &SearchArguments) -> Result<Self, Failure> {
        let scenario = scenario.with_files(search.access.files());
        let exploration = search.explore(search.search(Shrinking::On)?, &scenario)?;
        let mut checked = Self { scenario, exploration, replays: Vec::new() };
        if checked.scenario.variant().is_none() || !checked.is_as_expected() {
            let groups = checked.exploration.groups.iter();
            checked.replays =
                groups.map(|group| Saved::replay(group, &search.out)).collect::<Result<_, _>>()?;
        }
        Ok(checked)
    }

    fn is_as_expected(&self) -> bool {
        self.exploration.meets(self.scenario.expect())
    }

    fn name(&self) -> &str {
        self.scenario.variant().unwrap_or("as it stands")
    }

    /// The group that the scenario is about, or else the first.
    fn main_group(&self) -> Option<(usize, &FindingGroup)> {
        let mut groups = self.exploration.groups.iter().enumerate();
        let expected = |(_, group): &(usize, &FindingGroup)| matches!(self.scenario.expect(), Expect::Finds(kind) | Expect::Always(kind) if kind == group.finding.kind);
        groups.clone().find(expected).or_else(|| groups.next())
    }

    fn outcome(&self) -> String {
        let Exploration { schedules, inconclusive, .. } = self.exploration;
        let searched = text::counted(schedules, "schedule");
        match self.main_group() {
            Some((_, group)) => {
                let kind = group.finding.kind;
                format!("{kind} in {} of {searched}", HumanCount(self.exploration.count(kind)))
            }
            None if inconclusive > 0 => {
                format!("inconclusive in {} of {searched}", HumanCount(inconclusive))
            }
            None => format!("passes {searched}"),
        }
    }

    fn row(&self, width: usize) -> String {
        let outcome = self.outcome();
        if self.is_as_expected() {
            format!("  {}    {:width$}  {outcome}\n", paint(GOOD, "ok"), self.name())
        } else {
            format!(
                "  {}  {:width$}  {outcome}; expected {}\n",
                paint(BAD, "FAIL"),
                self.name(),
                self.scenario.expect()
            )
        }
    }

    fn explanation(&self) -> String {
        let Some((index, group)) = self.main_group() else {
            let cause = self.exploration.cut_short.as_ref();
            return cause.map(|(_, cause)| text::paragraph("  ", cause)).unwrap_or_default();
        };
        let (schedules, saved) = (self.exploration.schedules, self.replays.get(index));
        text::heading(&self.scenario)
            + &finding::group(group, schedules, Detail::Whole, saved)
            + "\n"
    }

    fn case(&self) -> Case {
        let summary = format!("{}; expected {}", self.outcome(), self.scenario.expect());
        let suppressed = text::suppressed(&self.exploration.suppressed)
            + &text::unchecked(&self.exploration.notes);
        if self.is_as_expected() {
            return Case::new(
                &self.scenario,
                Verdict::Pass,
                "",
                &format!("{summary}\n{suppressed}"),
            );
        }
        let case =
            Case::new(&self.scenario, Verdict::Fail, &summary, &(self.explanation() + &suppressed));
        self.main_group().into_iter().fold(case, |case, (_, group)| case.with_output(&group.output))
    }
}

fn report(family: &[Checked], tell_stories: bool) -> String {
    let base = family.first().expect("a family begins with its scenario");
    let explained = |checked: &&Checked| {
        !checked.is_as_expected() || (tell_stories && checked.scenario.variant().is_none())
    };
    let width = family.iter().map(|checked| checked.name().chars().count()).max().unwrap_or(0);
    family.iter().filter(explained).map(Checked::explanation).collect::<String>()
        + &text::paragraph(&format!("{}: ", base.scenario.name()), base.scenario.about())
        + &family.iter().map(|checked| checked.row(width)).collect::<String>()
        + "\n"
}

fn describe(family: &[Checked], page: &mut Page) {
    let base = family.first().expect("a family begins with its scenario");
    page.heading(base.scenario.name());
    page.paragraph(base.scenario.about());
    page.paragraph(base.scenario.upstream());
    let row = |checked: &Checked| {
        let about = base
            .scenario
            .variants()
            .find(|it| Some(it.0) == checked.scenario.variant())
            .map(|it| it.1.about.clone());
        let judgement = if checked.is_as_expected() {
            "yes".into()
        } else {
            format!("NO: expected {}", checked.scenario.expect())
        };
        vec![checked.name().into(), about.unwrap_or_default(), checked.outcome(), judgement]
    };
    let header = ["variant", "about", "outcome", "as expected"].map(String::from).to_vec();
    page.table(&[header].into_iter().chain(family.iter().map(row)).collect::<Vec<_>>());
    for checked in family {
        if let Some((group, saved)) =
            checked.main_group().and_then(|(index, it)| Some((it, checked.replays.get(index)?)))
        {
            page.story(&group.story());
            page.code(&saved.replay_command());
        }
    }
}

#[derive(Serialize)]
struct Document<'a> {
    verdict: Verdict,
    checks: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    expect: String,
    as_expected: bool,
    #[serde(flatten)]
    exploration: json::Explore<'a>,
}

impl<'a> Entry<'a> {
    fn new(checked: &'a Checked) -> Self {
        Self {
            expect: checked.scenario.expect().to_string(),
            as_expected: checked.is_as_expected(),
            exploration: json::Explore::new(
                &checked.scenario,
                &checked.exploration,
                &checked.replays,
            ),
        }
    }
}
