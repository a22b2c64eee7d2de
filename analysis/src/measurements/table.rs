//! The rows under one header, and the series that they hold.

use std::collections::{BTreeMap, BTreeSet};

use rankle_sim_core::Map;

use super::benchmark::Benchmark;
use super::column::{self, Column, Extent, Timing};
use super::header::{Header, Line, Separator};
use super::number::{self, DecimalMark, is_number};
use super::series::{Abscissa, Operation, Series, Unusable};
use super::{Cause, Fault, SERIES_MAX};

#[derive(Debug, Clone)]
pub(super) struct Table {
    /// Where it begins.
    line: usize,
    pub(super) header: Header,
    pub(super) benchmark: Option<Benchmark>,
    /// Empty unless the header is complete.
    pub(super) rows: Vec<Row>,
}

#[derive(Debug, Clone)]
pub(super) struct Row {
    pub(super) line: usize,
    pub(super) cells: Vec<String>,
}

impl Row {
    fn cell(&self, place: usize) -> &str {
        self.cells.get(place).map_or("", String::as_str)
    }
}

impl Table {
    pub(super) fn new(line: usize, header: Header, benchmark: Option<Benchmark>) -> Self {
        Self { line, header, benchmark, rows: Vec::new() }
    }

    /// Whether `line` is a row of a greater size than the last. A benchmark that has printed a power of
    /// two goes on to another, and not to a number such as a job's id.
    pub(super) fn is_continued_by(&self, line: &Line) -> bool {
        let Ok((x, extent)) = self.header.extent else { return false };
        let size = |cells: &[String]| {
            number::count(cells.get(x)?, extent.scale, DecimalMark::Unknown).ok()
        };
        let last = self.rows.last().and_then(|row| size(&row.cells));
        let next = self.header.row(line).and_then(|(_, cells)| size(cells));
        let (Some(last), Some(next)) = (last, next) else { return false };
        let is_doubling = self.benchmark.is_some() && last.is_power_of_two();
        next > last && (!is_doubling || next.is_power_of_two())
    }

    pub(super) fn series(&self) -> Result<Vec<Series>, Fault> {
        let (Ok((x, extent)), None) = (&self.header.extent, self.header.missing_column()) else {
            return Ok(vec![self.blank_series()]);
        };
        let reader = Reader {
            table: self,
            x: *x,
            extent: *extent,
            mark: self.decimal_mark(),
            keys: self.keys(*x),
        };
        let mut all = Map::default();
        for row in &self.rows {
            let read = reader.add(row, &mut all);
            // What is wrong in a benchmark that cannot be fitted must not cost the user the rest of the log.
            if self.benchmark.as_ref().is_none_or(|it| it.operation().is_ok()) {
                read.map_err(|cause| cause.on(row.line))?;
            }
            if all.len() > SERIES_MAX {
                return Err(Cause::TooManySeries.on(row.line));
            }
        }
        Ok(all.into_values().collect())
    }

    /// A series with what the title and the header say, and no points.
    fn blank_series(&self) -> Series {
        let titled = self.benchmark.as_ref().map_or(Ok(Operation::Put), Benchmark::operation);
        Series {
            name: String::new(),
            labels: self.benchmark.as_ref().map(Benchmark::labels).unwrap_or_default(),
            line: self.line,
            column: String::new(),
            abscissa: self.header.extent.as_ref().map_or(Abscissa::Bytes, |it| it.1.abscissa),
            ranks_per_node: None,
            operation: titled
                .and_then(|operation| self.header.missing_column().map_or(Ok(operation), Err)),
            points: Vec::new(),
        }
    }

    fn decimal_mark(&self) -> DecimalMark {
        let mut cells = self.rows.iter().flat_map(|row| &row.cells).filter(|cell| is_number(cell));
        match cells.find_map(|cell| DecimalMark::shown_by(cell)) {
            Some(mark) => mark,
            None if self.has_semicolons_and_commas() => DecimalMark::Comma,
            None => DecimalMark::Unknown,
        }
    }

    /// A spreadsheet parts columns by semicolons where the comma is its decimal point.
    fn has_semicolons_and_commas(&self) -> bool {
        let has_comma =
            |row: &Row| self.header.timings.iter().any(|it| row.cell(it.0).contains(','));
        self.header.separator == Separator::Character(b';') && self.rows.iter().any(has_comma)
    }

    /// The columns that say which series a row is of.
    fn keys(&self, x: usize) -> Vec<usize> {
        let mut keys = Vec::new();
        let mut doubtful = Vec::new();
        for (place, column) in self.header.columns.iter().enumerate().filter(|it| it.0 != x) {
            match column {
                Column::Name | Column::Operation => keys.push(place),
                Column::Time(_) | Column::Ignored => {}
                _ if self.is_category(place) => keys.push(place),
                _ if self.job_size_columns().contains(&Some(place)) => {}
                _ => doubtful.push(place),
            }
        }
        doubtful.retain(|&place| self.tells_repeats_apart(place, x, &keys));
        keys.extend(doubtful);
        keys.sort_unstable();
        keys
    }

    /// Whether a column holds words that rows share, such as the names of transports.
    fn is_category(&self, place: usize) -> bool {
        let mut seen = BTreeSet::new();
        let mut words = self
            .rows
            .iter()
            .map(|row| row.cell(place))
            .filter(|it| !it.is_empty() && !is_number(it));
        words.any(|word| !seen.insert(word))
    }

    /// Whether two rows differ in a column though they agree in `x` and in `keys`.
    fn tells_repeats_apart(&self, place: usize, x: usize, keys: &[usize]) -> bool {
        let mut seen = BTreeMap::new();
        self.rows.iter().any(|row| {
            let point: Vec<_> = keys.iter().chain([&x]).map(|&key| row.cell(key)).collect();
            *seen.entry(point).or_insert(row.cell(place)) != row.cell(place)
        })
    }

    /// In a table of start-up times: the columns of ranks per node, of ranks and of nodes.
    fn job_size_columns(&self) -> [Option<usize>; 3] {
        if self.header.extent.as_ref().is_ok_and(|it| it.1.abscissa == Abscissa::Bytes) {
            return [None; 3];
        }
        let columns = &self.header.columns;
        let counting = |abscissa| {
            columns.iter().position(|it| matches!(it, Column::Extent(extent) if extent.abscissa == abscissa && !extent.is_qualified))
        };
        [
            columns.iter().position(|it| *it == Column::RanksPerNode),
            counting(Abscissa::Ranks),
            counting(Abscissa::Nodes),
        ]
    }
}

/// Reads the rows of a table whose header is complete.
struct Reader<'a> {
    table: &'a Table,
    x: usize,
    extent: Extent,
    mark: DecimalMark,
    keys: Vec<usize>,
}

impl Reader<'_> {
    /// Adds the times of `row` to their series, which `all` holds by their labels.
    fn add(&self, row: &Row, all: &mut Map<Vec<String>, Series>) -> Result<(), Cause> {
        let header = &self.table.header;
        let (found, expected) = (row.cells.len(), header.names.len());
        if found > expected || (found < expected && header.separator == Separator::Spaces) {
            return Err(Cause::Width { found, expected, header_line: self.table.line });
        }
        let at = number::count(row.cell(self.x), self.extent.scale, self.mark)?;
        for (place, timing) in header.timings.iter().filter(|it| !row.cell(it.0).is_empty()) {
            let series = self.series_of(row, *place, timing)?;
            // MPI returns from an empty put or get at once, so its time says nothing of the network.
            if at == 0
                && series.abscissa == Abscissa::Bytes
                && series.operation != Ok(Operation::Send)
            {
                continue;
            }
            let time = number::time(row.cell(*place), timing.scale, self.mark)?;
            all.entry(series.labels.clone()).or_insert(series).points.push((at, time));
        }
        Ok(())
    }

    fn series_of(&self, row: &Row, place: usize, timing: &Timing) -> Result<Series, Cause> {
        let Header { names, columns, timings, .. } = &self.table.header;
        let mut series = self.table.blank_series();
        series.column.clone_from(&names[place]);
        for &key in &self.keys {
            let cell = row.cell(key);
            if columns[key] == Column::Operation {
                series.operation =
                    column::operation(cell).ok_or_else(|| Unusable::Operation(cell.into()));
            }
            let is_telling = columns[key] == Column::Name || !(cell.is_empty() || is_number(cell));
            series.labels.push(if is_telling {
                cell.to_owned()
            } else {
                format!("{}={cell}", names[key])
            });
        }
        series.ranks_per_node = self.ranks_per_node(row)?;
        series.labels.extend(series.ranks_per_node.map(|count| format!("ppn={count}")));
        let is_one_of_several =
            timings.iter().filter(|it| it.1.subject == timing.subject).count() > 1;
        if is_one_of_several || (timing.subject.is_empty() && timings.len() > 1) {
            series.labels.push(names[place].clone());
        } else if !timing.subject.is_empty() {
            series.labels.push(timing.subject.clone());
        }
        if let (Ok(_), Some(operation)) = (&series.operation, column::operation(&timing.subject)) {
            series.operation = Ok(operation);
        }
        Ok(series)
    }

    fn ranks_per_node(&self, row: &Row) -> Result<Option<u32>, Cause> {
        let count = |place: usize| {
            let count = number::count(row.cell(place), 1, self.mark)?;
            u32::try_from(count)
                .ok()
                .filter(|&it| it > 0)
                .ok_or_else(|| Cause::Count(row.cell(place).into()))
        };
        match self.table.job_size_columns() {
            [Some(ranks_per_node), ..] => count(ranks_per_node).map(Some),
            [None, Some(ranks), Some(nodes)] => Ok(Some(count(ranks)?.div_ceil(count(nodes)?))),
            _ => Ok(None),
        }
    }
}
