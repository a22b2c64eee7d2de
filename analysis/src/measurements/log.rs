//! Finds the tables in a file, among whatever else a job printed.

use std::sync::LazyLock;

use regex::Regex;

use super::benchmark::{Benchmark, IntelPart, osu_init_row};
use super::header::{Header, Line, RowMatch, Separator};
use super::table::{Row, Table};
use super::{Cause, Fault, MEASUREMENTS_MAX, SERIES_MAX, pattern};

/// A longer line is no part of a table.
const LINE_BYTES_MAX: usize = 16 << 10;

/// How many headings of no known column are remembered. Most lines of a log could be one.
const HEADINGS_MAX: usize = 16;

/// What `srun --label`, Hydra's `-prepend-rank` and Open MPI's `--tag-output` put before a line.
static RANK_PREFIX: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^( *[0-9]+: |\[[0-9]+\] |.*<stdout>: ?)"));

pub(super) fn tables(text: &str) -> Result<Vec<Table>, Fault> {
    let mut log = Log::default();
    for (line, number) in text.lines().zip(1..).filter(|it| it.0.len() <= LINE_BYTES_MAX) {
        log.read(RANK_PREFIX.replace(line, "").trim_start_matches([' ', '\u{feff}']), number);
        if log.rows > MEASUREMENTS_MAX {
            return Err(Cause::TooManyMeasurements.on(number));
        }
        if log.tables.len() > SERIES_MAX {
            return Err(Cause::TooManySeries.on(number));
        }
    }
    log.close_table();
    log.tables.extend(log.start_up);
    Ok(log.tables)
}

#[derive(Default)]
struct Log {
    tables: Vec<Table>,
    /// The table that the last row went to.
    open: Option<Table>,
    /// Whether any other line has come since that row.
    is_interrupted: bool,
    /// The lines since that row that could be headers, as tables without rows.
    headings: Vec<Table>,
    benchmark: Option<Benchmark>,
    /// Whether no table has come since that benchmark's title.
    is_title_unused: bool,
    intel_part: Option<IntelPart>,
    /// Each run of osu_init prints one row of this.
    start_up: Option<Table>,
    rows: usize,
}

impl Log {
    fn read(&mut self, line: &str, number: usize) {
        // A spreadsheet quotes and pads a comment like any other row.
        let bare = line.trim_matches(|c: char| c.is_whitespace() || "\",;|".contains(c));
        if let Some(comment) = bare.strip_prefix('#') {
            self.read_comment(comment.trim_start_matches(|c: char| c.is_whitespace() || c == '#'));
            self.note_headings(
                Line::new(number, line.trim_start_matches(['#', ' '])),
                Style::Comment,
            );
            self.is_interrupted = true;
        } else if let Some(cells) = osu_init_row(line) {
            self.add_start_up(Row { line: number, cells });
        } else {
            self.read_plain(Line::new(number, line));
        }
    }

    fn read_plain(&mut self, line: Line) {
        let is_row = line.has_numbers() && (self.begin_table(&line) || self.continue_table(&line));
        if is_row {
            // A few stray numbers may come between a header and its first row.
            let is_stray = self.open.as_ref().is_some_and(|it| it.header.extent.is_err());
            self.headings.retain(|it| is_stray && it.header.is_complete());
        } else {
            self.note_headings(line, Style::Plain);
        }
        self.is_interrupted = !is_row;
    }

    fn read_comment(&mut self, comment: &str) {
        self.intel_part = IntelPart::announced_by(comment).or(self.intel_part);
        if let Some(benchmark) = Benchmark::titled(comment, self.intel_part) {
            self.close_table();
            self.headings.clear();
            (self.benchmark, self.is_title_unused) = (Some(benchmark), true);
        } else if let Some(benchmark) = &mut self.benchmark {
            benchmark.note(comment);
        }
    }

    fn note_headings(&mut self, line: Line, style: Style) {
        let number = line.number;
        // OSU prints a header for each datatype, under one title.
        let is_titled = self.is_title_unused || style == Style::Comment;
        for header in line.into_headers() {
            if style == Style::Plain || header.extent.is_ok() {
                let benchmark = self.benchmark.clone().filter(|_| is_titled);
                self.headings.push(Table::new(number, header, benchmark));
            }
        }
        while self.headings.len() > HEADINGS_MAX {
            let oldest_incomplete = self.headings.iter().position(|it| !it.header.is_complete());
            self.headings.remove(oldest_incomplete.unwrap_or(0));
        }
    }

    /// Opens a table if `line` is a row under one of the headings.
    fn begin_table(&mut self, line: &Line) -> bool {
        let benchmark = self.open.as_ref().filter(|it| it.benchmark.is_some());
        let is_mid_benchmark = benchmark.is_some_and(|it| it.is_continued_by(line));
        // Any two words look like a heading, and must not cut a benchmark's table short.
        let may_interrupt = |header: &Header| {
            header.is_complete()
                || benchmark.is_none()
                || (header.extent.is_ok() && !is_mid_benchmark)
        };
        let candidates = self.headings.iter().filter(|it| may_interrupt(&it.header));
        let readings = candidates.filter_map(|table| Some((table, table.header.row(line)?)));
        // Of equals, this takes the last.
        let best = readings.max_by_key(|(table, (row_match, _))| {
            (table.header.is_complete(), *row_match, table.header.extent.is_ok())
        });
        let Some((table, (row_match, cells))) = best else { return false };
        if row_match == RowMatch::Damaged && is_mid_benchmark {
            return false;
        }
        let table = table.clone();
        self.is_title_unused &= table.header.extent.is_err();
        self.open_table(table, Row { line: line.number, cells: cells.to_vec() });
        true
    }

    fn continue_table(&mut self, line: &Line) -> bool {
        let Some(table) = &self.open else { return false };
        let Some((_, cells)) = table.header.row(line) else { return false };
        let row = Row { line: line.number, cells: cells.to_vec() };
        if !self.is_interrupted || !table.header.is_complete() || table.is_continued_by(line) {
            self.add_row(row);
        } else if table.benchmark.is_some() {
            // The benchmark has ended, and these numbers are another program's.
            self.close_table();
            return false;
        } else {
            // Sizes that start again after a gap may be another series.
            self.open_table(Table::new(line.number, table.header.clone(), None), row);
        }
        true
    }

    fn open_table(&mut self, table: Table, first: Row) {
        self.close_table();
        self.open = Some(table);
        self.add_row(first);
    }

    fn add_row(&mut self, row: Row) {
        if let Some(table) = self.open.as_mut().filter(|it| it.header.is_complete()) {
            table.rows.push(row);
            self.rows += 1;
        }
    }

    /// Of the tables that are not of sizes and times, the first of each kind is enough to complain of.
    fn close_table(&mut self) {
        let Some(table) = self.open.take() else { return };
        let is_clutter = table.benchmark.is_none()
            && !table.header.is_complete()
            && self
                .tables
                .iter()
                .any(|it| it.header.missing_column() == table.header.missing_column());
        if !is_clutter {
            self.tables.push(table);
        }
    }

    fn add_start_up(&mut self, row: Row) {
        let header = || Header::new(Separator::Spaces, vec!["nprocs".into(), "max (ms)".into()]);
        self.start_up.get_or_insert_with(|| Table::new(row.line, header(), None)).rows.push(row);
        self.rows += 1;
        self.benchmark = None;
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Plain,
    Comment,
}
