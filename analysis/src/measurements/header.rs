//! A line that names columns, and the rows that belong under it.

use super::column::{self, Column, Extent, Statistic, Timing};
use super::number::is_number;
use super::series::Unusable;

const COLUMNS_MAX: usize = 256;

/// What parts the cells of a line.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Separator {
    Character(u8),
    Spaces,
}

impl Separator {
    /// From the least telling to the most.
    const ALL: [Self; 5] = [
        Self::Spaces,
        Self::Character(b','),
        Self::Character(b'|'),
        Self::Character(b';'),
        Self::Character(b'\t'),
    ];

    /// The cells of `line`, without any empty ones at its end.
    fn split(self, line: &str) -> Vec<String> {
        let mut cells = match self {
            Self::Spaces => split_at_spaces(line),
            Self::Character(separator) if line.contains(char::from(separator)) => {
                split_as_csv(line, separator)
            }
            Self::Character(_) => Vec::new(),
        };
        while cells.last().is_some_and(String::is_empty) {
            cells.pop();
        }
        cells
    }
}

fn split_as_csv(line: &str, separator: u8) -> Vec<String> {
    // A reader takes long to build, and only quotes need one.
    if !line.contains('"') {
        return line.split(char::from(separator)).map(|cell| cell.trim().to_owned()).collect();
    }
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .from_reader(line.as_bytes());
    let Some(Ok(record)) = reader.records().next() else { return Vec::new() };
    record.iter().map(|cell| cell.trim().trim_matches('"').to_owned()).collect()
}

/// A single space does not part `Avg Latency (us)` or `64 KiB`.
fn split_at_spaces(line: &str) -> Vec<String> {
    let (mut cells, mut previous) = (Vec::<String>::new(), "");
    for word in line.split(char::is_whitespace) {
        let is_unit = word.starts_with(['(', '['])
            || (column::size_unit(word).is_some() && is_number(previous));
        let continues = !previous.is_empty()
            && (is_unit || (column::is_modifier(previous) && !is_number(word)));
        match cells.last_mut() {
            _ if word.is_empty() => {}
            Some(cell) if continues => *cell += &format!(" {word}"),
            _ => cells.push(word.trim_matches('"').to_owned()),
        }
        previous = word;
    }
    cells
}

/// A line of the file, split in every way that gives it several cells.
pub(super) struct Line {
    pub(super) number: usize,
    splits: Vec<(Separator, Vec<String>)>,
}

impl Line {
    pub(super) fn new(number: usize, text: &str) -> Self {
        let splits = Separator::ALL.into_iter().map(|separator| (separator, separator.split(text)));
        Self { number, splits: splits.filter(|(_, cells)| cells.len() > 1).collect() }
    }

    pub(super) fn has_numbers(&self) -> bool {
        self.splits.iter().flat_map(|(_, cells)| cells).any(|cell| is_number(cell))
    }

    /// Every way in which it could be a header. Only the rows under it can settle that.
    pub(super) fn into_headers(self) -> impl Iterator<Item = Header> {
        let is_header =
            |names: &[String]| names.len() <= COLUMNS_MAX && !names.iter().any(|it| is_number(it));
        let headers = self.splits.into_iter().filter(move |(_, names)| is_header(names));
        headers.map(|(separator, names)| Header::new(separator, names))
    }
}

#[derive(Debug, Clone)]
pub(super) struct Header {
    pub(super) separator: Separator,
    pub(super) names: Vec<String>,
    pub(super) columns: Vec<Column>,
    /// The place and meaning of the column that was varied.
    pub(super) extent: Result<(usize, Extent), Unusable>,
    /// The best columns of times for each thing that was timed.
    pub(super) timings: Vec<(usize, Timing)>,
}

/// How well a line suits a header.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RowMatch {
    /// It is meant as a row, but something is wrong with it.
    Damaged,
    Row,
}

impl Header {
    pub(super) fn new(separator: Separator, names: Vec<String>) -> Self {
        let columns: Vec<_> = names.iter().map(|name| Column::named(name)).collect();
        Self {
            separator,
            extent: best_extent(&names, &columns),
            timings: best_timings(&columns),
            names,
            columns,
        }
    }

    /// Whether it has both a column that was varied and one of times.
    pub(super) fn is_complete(&self) -> bool {
        self.missing_column().is_none()
    }

    pub(super) fn missing_column(&self) -> Option<Unusable> {
        match (&self.extent, self.timings.is_empty()) {
            (Ok(_), false) => None,
            (Ok(_), true) => Some(Unusable::NoTime),
            (Err(Unusable::NoAbscissa), true) => Some(Unusable::NoColumns),
            (Err(cause), _) => Some(cause.clone()),
        }
    }

    /// The cells of `line`, unless it is plainly no row of this table.
    pub(super) fn row<'a>(&self, line: &'a Line) -> Option<(RowMatch, &'a [String])> {
        let (_, cells) = line.splits.iter().find(|it| it.0 == self.separator)?;
        Some((self.row_match(cells)?, cells))
    }

    fn row_match(&self, cells: &[String]) -> Option<RowMatch> {
        let cell = |place: usize| cells.get(place).map_or("", String::as_str);
        let (Ok((x, _)), true) = (&self.extent, self.is_complete()) else {
            let is_row = cells.len() == self.names.len() && cells.iter().any(|it| is_number(it));
            return is_row.then_some(RowMatch::Row);
        };
        let has_size = is_number(cell(*x));
        let has_time = self.timings.iter().any(|(place, _)| is_number(cell(*place)));
        // Any line of a log has spaces in it, so only numbers make it a row.
        let (is_row, is_damaged) = if self.separator == Separator::Spaces {
            let fits = cells.len() == self.names.len();
            let is_nearly_size = cell(*x).starts_with(|c: char| c.is_ascii_digit());
            (has_size && has_time && fits, has_time && (has_size || (fits && is_nearly_size)))
        } else {
            let fits = cells.len() <= self.names.len();
            let is_footer = cells.iter().any(|it| {
                ["total", "sum", "average", "mean"].contains(&it.to_lowercase().as_str())
            });
            (has_size && fits, has_size || (has_time && !is_footer))
        };
        if is_row { Some(RowMatch::Row) } else { is_damaged.then_some(RowMatch::Damaged) }
    }
}

/// Sizes come before nodes and nodes before ranks, and a plain name before a qualified one.
fn best_extent(names: &[String], columns: &[Column]) -> Result<(usize, Extent), Unusable> {
    let mut extents = Vec::new();
    for (place, column) in columns.iter().enumerate() {
        if let Column::Extent(extent) = column {
            extents.push((place, *extent));
        }
    }
    extents.sort_by_key(|(_, it)| (it.is_qualified, *it));
    match extents[..] {
        [] => Err(Unusable::NoAbscissa),
        [(one, best), (other, next), ..] if best == next => {
            Err(Unusable::TwoAbscissas(names[one].clone(), names[other].clone()))
        }
        [best, ..] => Ok(best),
    }
}

fn best_timings(columns: &[Column]) -> Vec<(usize, Timing)> {
    let mut timings = Vec::new();
    for (place, column) in columns.iter().enumerate() {
        if let Column::Time(timing) = column {
            timings.push((place, timing.clone()));
        }
    }
    let is_outdone = |timing: &Timing| {
        timings.iter().any(|(_, other)| {
            other.statistic < timing.statistic
                && (other.subject == timing.subject || timing.statistic == Statistic::Extreme)
        })
    };
    timings.iter().filter(|(_, timing)| !is_outdone(timing)).cloned().collect()
}
