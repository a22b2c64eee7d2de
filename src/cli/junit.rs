//! JUnit XML, for a CI server. Each search is one test case, so its name is the same in every run.

use std::path::{Path, PathBuf};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rankle_analysis::{Exploration, Output, head, write_file};
use rankle_mpi::Verdict;
use rankle_scenarios::{Scenario, Source, Suppression};

use super::Failure;

const UNFINISHED: &str = "rankle did not finish; its standard error says why";

/// The flags that fit a search into CI.
#[derive(Debug, Default, clap::Args)]
pub(super) struct CiArguments {
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub(super) junit: Option<PathBuf>,
    /// Only count the findings that a line of this file matches, such as `data-race at halo.c:42`
    #[arg(long, value_name = "FILE")]
    pub(super) suppress: Vec<PathBuf>,
}

impl CiArguments {
    pub(super) fn suppressions(&self) -> Result<Vec<Suppression>, Failure> {
        let read = |path: &PathBuf| Suppression::read_all(&Source::read(path)?);
        Ok(self.suppress.iter().map(read).collect::<Result<Vec<_>, _>>()?.concat())
    }

    pub(super) fn outputs(&self) -> Vec<Output> {
        self.junit.iter().map(|path| Output::named("--junit", path)).collect()
    }

    /// Keeps an earlier report from standing for a command that is refused. Any other file may be an input.
    pub(super) fn withdraw(&self) -> Result<(), Failure> {
        let is_ours = |path: &&Path| {
            path.is_file()
                && head(path).is_some_and(|it| it.contains("<testsuites name=\"rankle\""))
        };
        let case = || Case::named("rankle", Verdict::Inconclusive, UNFINISHED, "");
        self.junit.as_deref().filter(is_ours).map_or(Ok(()), |path| write(path, vec![case()]))
    }

    /// Writes an error for each of `scenarios`, which stays if rankle is killed.
    pub(super) fn begin<'a>(
        &self,
        scenarios: impl IntoIterator<Item = &'a Scenario>,
    ) -> Result<(), Failure> {
        let unfinished = |scenario| Case::new(scenario, Verdict::Inconclusive, UNFINISHED, "");
        self.write(|| scenarios.into_iter().map(unfinished).collect())
    }

    pub(super) fn write(&self, cases: impl FnOnce() -> Vec<Case>) -> Result<(), Failure> {
        self.junit.as_deref().map_or(Ok(()), |path| write(path, cases()))
    }
}

pub(super) struct Case(TestCase);

impl Case {
    /// `summary` is why it has not passed, and `report` is what a terminal would show.
    pub(super) fn new(scenario: &Scenario, verdict: Verdict, summary: &str, report: &str) -> Self {
        let names = Vec::from_iter([scenario.name()].into_iter().chain(scenario.variant()));
        Self::named(&names.join(" "), verdict, summary, report)
    }

    fn named(name: &str, verdict: Verdict, summary: &str, report: &str) -> Self {
        let mut status = match verdict {
            Verdict::Pass => TestCaseStatus::success(),
            Verdict::Fail => TestCaseStatus::non_success(NonSuccessKind::Failure),
            _ => TestCaseStatus::non_success(NonSuccessKind::Error),
        };
        status.set_message(xml(summary)).set_description(xml(report)).set_type(verdict.to_string());
        let mut case = TestCase::new(xml(name), status);
        case.set_classname("rankle");
        if verdict == Verdict::Pass {
            case.set_system_out(xml(report));
        }
        Self(case)
    }

    pub(super) fn of_search(scenario: &Scenario, exploration: &Exploration, report: &str) -> Self {
        let first = exploration.groups.first();
        let summary = match (first, &exploration.cut_short) {
            (Some(group), _) => format!("{}: {}", group.finding.kind, group.finding.message),
            (None, Some((_, cause))) => cause.clone(),
            (None, None) => "the search did not finish".into(),
        };
        let case = Self::new(scenario, exploration.verdict(), &summary, report);
        first.into_iter().fold(case, |case, group| case.with_output(&group.output))
    }

    pub(super) fn with_output(mut self, output: &rankle_mpi::Output) -> Self {
        let [stdout, stderr] =
            [&output.stdout, &output.stderr].map(|it| xml(&String::from_utf8_lossy(it)));
        self.0.set_system_out(stdout).set_system_err(stderr);
        self
    }
}

/// The writer drops the control characters that XML forbids, but not these two.
fn xml(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}

fn write(path: &Path, cases: Vec<Case>) -> Result<(), Failure> {
    let (mut report, mut suite) = (Report::new("rankle"), TestSuite::new("rankle"));
    suite.add_test_cases(cases.into_iter().map(|case| case.0));
    report.add_test_suite(suite);
    Ok(write_file(path, report.to_string().expect("a string takes any XML"))?)
}
