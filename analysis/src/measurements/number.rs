//! Numbers as people and spreadsheets write them.

use std::sync::LazyLock;

use rankle_sim_core::Time;
use regex::Regex;

use super::column::size_unit;
use super::{Cause, pattern};

/// A number that is whole if its marks part thousands.
static GROUPED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[1-9][0-9]{0,2}([.,'’_\s][0-9]{3})+$"));

/// What stands for the decimal point in a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum DecimalMark {
    Point,
    Comma,
    /// No cell shows it.
    Unknown,
}

impl DecimalMark {
    /// The mark that `cell` proves, as `1,5` does and `1,500` does not.
    pub(super) fn shown_by(cell: &str) -> Option<Self> {
        if GROUPED.is_match(cell) && !(cell.contains('.') && cell.contains(',')) {
            return None;
        }
        let last = cell.chars().rfind(|c| ['.', ','].contains(c))?;
        Some(if last == '.' { Self::Point } else { Self::Comma })
    }
}

/// Whether `cell` is a number, perhaps of some unit of size, whatever its marks mean.
pub(super) fn is_number(cell: &str) -> bool {
    let digits = split_unit(cell).0.replace(|c: char| is_gap(c) || c == ',' || c == '.', "");
    digits.parse::<f64>().is_ok()
}

/// A whole number of bytes, nodes or ranks, from a column whose unit has `scale` of them.
pub(super) fn count(cell: &str, scale: u64, mark: DecimalMark) -> Result<u64, Cause> {
    let (number, own_scale) = split_unit(cell);
    let scale = own_scale.unwrap_or(scale);
    // No fraction of a byte has been measured, so `1,024` can only be thousands.
    let is_thousands = scale == 1 && GROUPED.is_match(number) && !number.ends_with("000");
    let value = if is_thousands {
        number.replace(|c: char| !c.is_ascii_digit(), "").parse().ok()
    } else {
        decimal(number, mark)?
    };
    let whole = value
        .map(|it| it * scale as f64)
        .filter(|it| it.fract() == 0.0 && (0.0..1e18).contains(it));
    whole.map(|it| it as u64).ok_or_else(|| Cause::Count(cell.into()))
}

/// A time, from a column whose unit has `scale` picoseconds.
pub(super) fn time(cell: &str, scale: u64, mark: DecimalMark) -> Result<Time, Cause> {
    let picoseconds = decimal(cell, mark)?.map(|it| (it * scale as f64).round());
    let valid = picoseconds.filter(|it| (1.0..1e18).contains(it));
    valid.map(|it| Time::from_ps(it as u64)).ok_or_else(|| Cause::Time(cell.into()))
}

fn is_gap(character: char) -> bool {
    character.is_whitespace() || ['\'', '’', '_'].contains(&character)
}

fn split_unit(cell: &str) -> (&str, Option<u64>) {
    let number = cell.trim_end_matches(char::is_alphabetic);
    match size_unit(&cell[number.len()..]) {
        Some(scale) => (number.trim_end(), Some(scale)),
        None => (cell, None),
    }
}

fn decimal(cell: &str, mark: DecimalMark) -> Result<Option<f64>, Cause> {
    let (point, other) = match DecimalMark::shown_by(cell).unwrap_or(mark) {
        DecimalMark::Unknown if cell.matches(',').count() == 1 => {
            return Err(Cause::Mark(cell.into()));
        }
        DecimalMark::Point | DecimalMark::Unknown => ('.', ','),
        DecimalMark::Comma => (',', '.'),
    };
    let (whole, fraction) = cell.split_once(point).unwrap_or((cell, ""));
    let whole = if GROUPED.is_match(whole) {
        whole.replace(|c| is_gap(c) || c == other, "")
    } else {
        whole.to_owned()
    };
    let plain = if fraction.is_empty() { whole } else { format!("{whole}.{fraction}") };
    Ok(plain.parse().ok())
}
