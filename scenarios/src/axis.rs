//! One dimension of a sweep: a field, and the values that it takes.

use rankle_sim_core::{Bandwidth, Bytes, Time};
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::syntax::Children;
use crate::{Grid, LoadError};

/// What a number counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unit {
    /// Things, or nothing in particular.
    Count,
    /// Picoseconds.
    Time,
    /// Bytes.
    Size,
    /// Bits per second.
    Rate,
}

impl Unit {
    /// The number that `text` stands for, in the smallest step of its unit.
    pub fn read(text: &str) -> Option<(u64, Self)> {
        let text = text.trim().trim_matches('"');
        (text.replace('_', "").parse().ok().map(|count| (count, Self::Count)))
            .or_else(|| Some((text.parse::<Time>().ok()?.as_ps(), Self::Time)))
            .or_else(|| Some((text.parse::<Bytes>().ok()?.0, Self::Size)))
            .or_else(|| Some((text.parse::<Bandwidth>().ok()?.as_bps(), Self::Rate)))
    }

    /// The inverse of [`read`](Self::read).
    pub fn write(self, steps: u64) -> String {
        match self {
            Self::Count => steps.to_string(),
            Self::Time => Time::from_ps(steps).to_string(),
            Self::Size => Bytes(steps).to_string(),
            Self::Rate => Bandwidth::from_bps(steps).to_string(),
        }
    }

    /// A bare number goes with any unit.
    fn common(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Count, unit) | (unit, Self::Count) => Some(unit),
            _ => (self == other).then_some(self),
        }
    }
}

/// A field, and the values that a sweep gives it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Axis {
    /// The field's path, or else `ranks`, `nodes` or `ppn`.
    pub path: String,
    /// As `--set` would take them. A size is its number of bytes.
    pub values: Vec<String>,
}

impl Axis {
    /// Reads values and ranges between commas: `A..B` by one, `A..B:+S` by `S`, `A..B:xF` by a factor.
    pub fn parse(path: &str, values: &str) -> Result<Self, LoadError> {
        Self::new(path, split(values))
            .map_err(|problem| problem.within(&format!("--vary {path}={values}")))
    }

    /// From a scenario file, where it is a list or else a string as for the flag.
    pub(crate) fn from_ron(path: &str, ron: &str) -> Result<Self, Problem> {
        match crate::syntax::parse::<String>(ron) {
            Ok(text) => Self::new(path, split(&text)),
            Err(_) if ron.starts_with('[') => {
                Self::new(path, Children::of(ron).0.into_iter().map(|it| it.1).collect())
            }
            Err(_) => {
                Err(Problem::new("expected a list, or a range in quotes such as \"2..64:x2\""))
            }
        }
    }

    fn new(path: &str, items: Vec<&str>) -> Result<Self, Problem> {
        let mut values = indexmap::IndexSet::new();
        for item in items {
            match (
                item.split_once("..").filter(|(first, _)| Unit::read(first).is_some()),
                Unit::read(item),
            ) {
                (Some((first, rest)), _) => {
                    values.extend(range(first, rest.trim_start_matches('='))?)
                }
                (None, Some((steps, unit))) => values.extend([value(steps, unit)]),
                (None, None) if item.is_empty() => return Err(Problem::new("a value is missing")),
                (None, None) => values.extend([item.to_owned()]),
            }
            Grid::require_room(values.len() as u64)?;
        }
        if values.is_empty() {
            return Err(Problem::new("there are no values"));
        }
        Ok(Self { path: path.to_owned(), values: values.into_iter().collect() })
    }

    /// Its values as numbers, if they all are.
    pub fn numbers(&self) -> Option<(Vec<u64>, Unit)> {
        let read: Vec<_> =
            self.values.iter().map(|value| Unit::read(value)).collect::<Option<_>>()?;
        let unit = read.iter().try_fold(Unit::Count, |unit, &(_, its)| unit.common(its))?;
        let unit =
            if unit == Unit::Count && self.path.ends_with("bytes") { Unit::Size } else { unit };
        Some((read.into_iter().map(|(steps, _)| steps).collect(), unit))
    }
}

/// A program's values are plain numbers, and a field that takes a size takes one too.
fn value(steps: u64, unit: Unit) -> String {
    if unit == Unit::Size { Unit::Count } else { unit }.write(steps)
}

/// At the commas that are in no bracket and no string.
fn split(text: &str) -> Vec<&str> {
    let (mut depth, mut quoted) = (0i32, false);
    let is_separator = |c| {
        quoted ^= c == '"';
        depth += i32::from(!quoted && "([{".contains(c)) - i32::from(!quoted && ")]}".contains(c));
        c == ',' && depth == 0 && !quoted
    };
    text.trim().trim_end_matches(',').split(is_separator).map(str::trim).collect()
}

fn range(first: &str, rest: &str) -> Result<Vec<String>, Problem> {
    let (last, step) = rest.split_at(rest.find([':', '+', '*', 'x']).unwrap_or(rest.len()));
    let step = step.trim_start_matches(':').trim();
    let malformed =
        |cause| Problem::new(cause).help("ranges are like 1..8, 0us..2us:+500ns and 8..1MiB:x2");
    let read = |text| {
        Unit::read(text)
            .ok_or_else(|| malformed(format!("{text:?} is no whole number or quantity")))
    };
    let ((first, one), (last, other)) = (read(first)?, read(last)?);
    let mixed = || malformed("its numbers are of different kinds".into());
    let unit = one.common(other).ok_or_else(mixed)?;
    let (factor, (increment, step_unit)) = match step.strip_prefix(['x', '*']) {
        Some(factor) => (read(factor)?.0, (0, unit)),
        None if step.is_empty() => (1, (1, Unit::Count)),
        None => (1, read(step.trim_start_matches('+'))?),
    };
    let needs_unit = matches!(unit, Unit::Time | Unit::Rate);
    if needs_unit && (step_unit != unit || (one != other && first != 0)) {
        return Err(malformed("both its ends, and a step that is added, need units".into()));
    }
    unit.common(step_unit).ok_or_else(mixed)?;
    let next = |&steps: &u64| steps.checked_mul(factor)?.checked_add(increment);
    if first > last || next(&first).is_some_and(|second| second <= first) {
        return Err(malformed("it never gets from its start to its end".into()));
    }
    Grid::require_room((last - first).checked_div(increment).unwrap_or(0))?;
    let all = std::iter::successors(Some(first), next).take_while(|&steps| steps <= last);
    Ok(all.map(|steps| value(steps, unit)).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn lists_and_ranges_spell_out() {
        for (text, values) in [
            ("1..3, 8", "1|2|3|8"),
            ("512..2KiB:x2", "512|1024|2048"),
            ("0..1us:+500ns", "0ps|500ns|1us"),
            ("25Gb/s..100Gb/s*2", "3.125GB/s|6.25GB/s|12.5GB/s"),
            ("(ranks: 2, nodes: 1),[Self, Tcp],", "(ranks: 2, nodes: 1)|[Self, Tcp]"),
        ] {
            assert_eq!(Axis::parse("x", text).unwrap().values.join("|"), values);
        }
    }

    #[test]
    fn a_range_that_is_endless_vast_or_ambiguous_is_refused() {
        for text in [
            "0..8:x2",
            "1..8:x1",
            "1..8:+0",
            "8..1",
            "1us..2us",
            "1..2us:x2",
            "1..99999999999",
            "1,,2",
            "",
        ] {
            assert!(Axis::parse("x", text).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn no_text_panics(text in r#"([0-9]{1,3}|18446744073709551615|\.\.|us|KiB|[:+x*,"()é ]){0,9}"#) {
            prop_assert!(Axis::parse("x", &text).ok().is_none_or(|axis| !axis.values.is_empty()));
        }
    }
}
