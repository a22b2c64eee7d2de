//! A user's own measurements: tables of times, alone or inside a job's log.
//!
//! [`log`] finds the tables, each under a [`header`] whose names give every [`column`] its meaning,
//! and perhaps under the title of a [`benchmark`]. A [`table`] then yields one or more [`Series`].
//! Series are never mixed: where there are several, the user chooses.

mod benchmark;
mod column;
mod header;
mod log;
mod number;
mod series;
mod table;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use rankle_scenarios::Source;
use regex::Regex;

pub(crate) use series::{Abscissa, Operation, Series};

use crate::Error;
use series::Unusable;

const MEASUREMENTS_MAX: usize = 100_000;
const SERIES_MAX: usize = 2_000;
const NAMES_LISTED_MAX: usize = 40;

/// Times by size, by number of nodes or by number of ranks.
#[derive(Debug, Clone)]
pub struct Measurements {
    pub(crate) path: PathBuf,
    /// At least one has points.
    series: Vec<Series>,
}

/// What is wrong with a file, and on which line.
#[derive(Debug)]
struct Fault {
    line: usize,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
enum Cause {
    #[error("it has {found} columns, and the header on line {header_line} has {expected}")]
    Width { found: usize, expected: usize, header_line: usize },
    #[error("{0:?} is no whole number")]
    Count(String),
    #[error("{0:?} is no time above zero")]
    Time(String),
    #[error("the mark in {0:?} may be a decimal point or part thousands; write it as in 1234.5")]
    Mark(String),
    #[error("it is past the limit of {MEASUREMENTS_MAX} measurements")]
    TooManyMeasurements,
    #[error("it is past the limit of {SERIES_MAX} series")]
    TooManySeries,
}

impl Cause {
    fn on(self, line: usize) -> Fault {
        Fault { line, cause: self }
    }
}

impl Measurements {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(path, Source::read(path)?.text())
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Error> {
        let series = read_series(text).map_err(|it| error_on(path, it.line, it.cause))?;
        Self { path: path.to_owned(), series }.with_points()
    }

    /// Keeps only the series of this name, or else those with this word of a name or a title.
    pub fn select(mut self, name: &str) -> Result<Self, Error> {
        let is_same = |other: &String| other.to_lowercase() == name.trim().to_lowercase();
        let tests: [&dyn Fn(&Series) -> bool; 3] =
            [&|it| it.name == name, &|it| is_same(&it.name), &|it| it.labels.iter().any(is_same)];
        let Some(is_wanted) = tests.into_iter().find(|test| self.series.iter().any(test)) else {
            let choice = match self.usable()[..] {
                [_] => "its one series needs no --series".into(),
                _ => format!("it has {}", self.names()),
            };
            return Err(Error::at(&self.path, format!("it has no series {name:?}; {choice}")));
        };
        self.series.retain(is_wanted);
        self.with_points()
    }

    /// The series that can be simulated, or if there are none, those that can at least be plotted.
    pub(crate) fn usable(&self) -> Vec<&Series> {
        let plottable = self.series.iter().filter(|it| !it.points.is_empty());
        let fit: Vec<_> = plottable.clone().filter(|it| it.operation.is_ok()).collect();
        if fit.is_empty() { plottable.collect() } else { fit }
    }

    /// The one series to fit, and what it measures.
    pub(crate) fn only(&self) -> Result<(&Series, Operation), Error> {
        let usable = self.usable();
        match (&usable[..], usable.first().map(|it| &it.operation)) {
            ([series], Some(Ok(operation))) => Ok((series, *operation)),
            (_, Some(Ok(_))) => Err(Error::at(
                &self.path,
                format!("it has several series, so choose one with --series: {}", self.names()),
            )),
            _ => Err(self.why_unusable()),
        }
    }

    /// How many of its series are of no use.
    pub(crate) fn passed_over(&self) -> usize {
        self.series.len() - self.usable().len()
    }

    fn names(&self) -> String {
        let usable = self.usable();
        let names = usable.iter().take(NAMES_LISTED_MAX).map(|it| format!("{:?}", it.name));
        let mut names: Vec<_> = names.collect();
        names.extend((usable.len() > NAMES_LISTED_MAX).then(|| "…".into()));
        names.join(", ")
    }

    fn with_points(self) -> Result<Self, Error> {
        if self.usable().is_empty() { Err(self.why_unusable()) } else { Ok(self) }
    }

    /// Tells of the table that came nearest to being of use.
    fn why_unusable(&self) -> Error {
        let causes =
            self.series.iter().filter_map(|it| Some((it.line, it.operation.as_ref().err()?)));
        match causes.min_by_key(|(_, cause)| cause.distance()) {
            None | Some((_, Unusable::NoColumns)) => Error::at(
                &self.path,
                "it has no header that names a column of bytes, nodes or ranks and one of times, with measurements under it",
            ),
            Some((line, cause)) => error_on(&self.path, line, cause),
        }
    }
}

fn read_series(text: &str) -> Result<Vec<Series>, Fault> {
    let (mut all, mut measurements) = (Vec::new(), 0);
    for table in log::tables(text)? {
        for series in table.series()? {
            measurements += series.points.len();
            if measurements > MEASUREMENTS_MAX {
                return Err(Cause::TooManyMeasurements.on(series.line));
            }
            if all.len() == SERIES_MAX {
                return Err(Cause::TooManySeries.on(series.line));
            }
            all.push(series);
        }
    }
    Ok(series::conclude(all))
}

fn error_on(path: &Path, line: usize, cause: impl ToString) -> Error {
    Error::Input(format!("{}:{line}", path.display()), cause.to_string())
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}
