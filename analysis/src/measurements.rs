//! A user's own measurements: what an OSU micro-benchmark printed, or a CSV.

use std::path::Path;

use rankle_scenarios::{Source, Unit};
use rankle_sim_core::{Map, Time};

use crate::Error;

const POINTS_MAX: usize = 100_000;

/// What the measurements vary.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abscissa {
    Bytes,
    Nodes,
    Ranks,
}

/// What a latency is of, numbered as the study `put-latency` does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Put,
    Get,
    /// Half a round trip.
    Send,
}

/// Times by size, by number of nodes or by number of ranks.
#[derive(Debug, Clone)]
pub struct Measurements {
    pub(crate) origin: String,
    pub(crate) path: std::path::PathBuf,
    pub(crate) abscissa: Abscissa,
    pub(crate) operation: Operation,
    /// By name, each in order of its abscissa, with the median of any repeats.
    pub(crate) series: Map<String, Vec<(u64, Time)>>,
}

/// Which columns hold what.
struct Header {
    separator: Option<u8>,
    x: (usize, Abscissa),
    /// With the name of its unit.
    time: (usize, &'static str),
    group: Option<usize>,
    columns: usize,
}

fn words(cell: &str) -> Vec<String> {
    cell.to_lowercase().split(|c: char| !c.is_alphanumeric()).map(String::from).collect()
}

fn cells(line: &str, separator: Option<u8>) -> Vec<String> {
    let Some(separator) = separator else {
        return line.split_whitespace().map(String::from).collect();
    };
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(separator)
        .from_reader(line.as_bytes());
    reader
        .records()
        .flatten()
        .take(1)
        .flat_map(|record| Vec::from_iter(record.iter().map(|it| it.trim().to_owned())))
        .collect()
}

impl Header {
    /// `None` if `line` is no header at all, and an error if it is one with no time in it.
    fn read(line: &str) -> Option<Result<Self, String>> {
        let line = line.trim_start_matches(['#', ' ']);
        let separator = [b'\t', b';', b','].into_iter().find(|&it| line.contains(char::from(it)));
        // OSU lines its columns up with spaces, and has single ones inside their names.
        let spaced = || {
            line.split("  ")
                .filter(|it| !it.trim().is_empty())
                .map(String::from)
                .collect::<Vec<_>>()
        };
        let names = if separator.is_none() && spaced().len() > 1 {
            spaced()
        } else {
            cells(&line.replace(" (", "("), separator)
        };
        let names: Vec<_> = names.iter().map(|name| words(name)).collect();
        let find = |wanted: &[&str]| {
            names.iter().position(|name| name.iter().any(|word| wanted.contains(&word.as_str())))
        };
        let abscissas = [
            (&["bytes", "size"][..], Abscissa::Bytes),
            (&["nodes", "node"], Abscissa::Nodes),
            (&["ranks", "nprocs", "procs"], Abscissa::Ranks),
        ];
        let x = abscissas
            .into_iter()
            .find_map(|(wanted, abscissa)| Some((find(wanted)?, abscissa)))
            .filter(|_| names.len() > 1)?;
        let units: [(&[&str], _); 4] = [
            (&["ns", "nsec", "nanoseconds"], "ns"),
            (&["us", "µs", "μs", "usec", "microseconds"], "us"),
            (&["ms", "msec", "milliseconds"], "ms"),
            (&["s", "sec", "secs", "seconds"], "s"),
        ];
        let has = |column: usize, wanted: &[&str]| {
            names[column].iter().any(|word| wanted.contains(&word.as_str()))
        };
        let times = (0..names.len()).filter(|&it| {
            it != x.0 && !has(it, &["mb", "gb", "per", "min", "max", "std", "stddev"])
        });
        let times = times
            .filter_map(|column| Some((column, units.iter().find(|unit| has(column, unit.0))?.1)));
        let Some(time) = times.min_by_key(|it| !has(it.0, &["median"])) else {
            return Some(Err(
                "no column is a time with its unit in its name, such as `latency_us` or `seconds`"
                    .into(),
            ));
        };
        let group = find(&["config", "series", "label", "name", "variant"])
            .filter(|it| ![x.0, time.0].contains(it));
        Some(Ok(Self { separator, x, time, group, columns: names.len() }))
    }

    fn row(&self, line: &str) -> Result<(String, u64, Time), String> {
        let cells = cells(line, self.separator);
        if self.separator.is_some() && cells.iter().skip(self.columns).any(|cell| !cell.is_empty())
        {
            return Err(format!(
                "it has {} columns, and the header has {}",
                cells.len(),
                self.columns
            ));
        }
        let cell = |column: usize| {
            cells.get(column).ok_or_else(|| format!("it has no column {}", column + 1))
        };
        let (x, time) = (cell(self.x.0)?, cell(self.time.0)?);
        let x = Unit::read(x.trim_end_matches(".0"))
            .filter(|it| matches!(it.1, Unit::Count | Unit::Size))
            .ok_or_else(|| format!("{x:?} is no whole number"))?
            .0;
        // Where semicolons part the columns, a comma is the decimal point.
        let number =
            if self.separator == Some(b';') { time.replace(',', ".") } else { time.clone() };
        Ok((
            self.group.map(cell).transpose()?.cloned().unwrap_or_default(),
            x,
            positive_time(&number, self.time.1)?,
        ))
    }
}

fn positive_time(number: &str, unit: &str) -> Result<Time, String> {
    let scale = format!("1{unit}").parse().map_or(0, Time::as_ps);
    let picoseconds = number
        .parse::<f64>()
        .ok()
        .map(|it| (it * scale as f64).round())
        .filter(|it| (1.0..1e18).contains(it));
    picoseconds
        .map(|it| Time::from_ps(it as u64))
        .ok_or_else(|| format!("{number:?} is no time above zero"))
}

/// As in `nprocs: 64, min: 310 ms, max: 340 ms, avg: 325 ms`. A job has started when all its ranks have.
fn osu_init_row(line: &str) -> Option<Result<(String, u64, Time), String>> {
    let words: Vec<_> =
        line.strip_prefix("nprocs:")?.split([' ', ',']).filter(|it| !it.is_empty()).collect();
    let [ranks, _, _, _, "max:", time, unit, ..] = words[..] else { return None };
    Some(positive_time(time, unit).map(|time| (String::new(), ranks.parse().unwrap_or(0), time)))
}

impl Measurements {
    /// Reads the file at `path`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(&Source::read(path)?)
    }

    /// Reads some text. Lines before the header and comments after it are passed over.
    fn parse(source: &Source) -> Result<Self, Error> {
        let (mut header, mut operation) = (
            Err((
                0,
                "it has no header that names a column of bytes, nodes or ranks, and one of times"
                    .to_owned(),
            )),
            Operation::Put,
        );
        let (mut rows, mut abscissa) = (Vec::new(), None);
        let fault = |line: usize, cause| {
            Error::Input(
                if line == 0 {
                    source.origin().into()
                } else {
                    format!("{}:{line}", source.origin())
                },
                cause,
            )
        };
        for (line, number) in source.text().lines().map(str::trim).zip(1..) {
            if line.contains("OSU") && line.starts_with('#') {
                operation = osu_operation(line).map_err(|cause| fault(number, cause))?;
            } else if let Some(row) = osu_init_row(line) {
                abscissa = Some(Abscissa::Ranks);
                rows.push(row.map_err(|cause| fault(number, cause))?);
            } else if let Ok(Header { x: (_, its), .. }) = header {
                let is_blank = line.chars().all(|c| ",;\t\" ".contains(c));
                if !is_blank
                    && !line.starts_with('#')
                    && Header::read(line).is_none_or(|it| it.is_err())
                {
                    abscissa = Some(its);
                    rows.extend(
                        header
                            .iter()
                            .map(|it: &Header| it.row(line))
                            .collect::<Result<Vec<_>, _>>()
                            .map_err(|cause| fault(number, cause))?,
                    );
                }
            } else if let Some(read) = Header::read(line) {
                header = read.map_err(|cause| (number, cause));
            }
            if rows.len() > POINTS_MAX {
                return Err(fault(
                    number,
                    format!("it is past the limit of {POINTS_MAX} measurements"),
                ));
            }
        }
        let Some(abscissa) = abscissa else {
            let (line, cause) =
                header.err().unwrap_or((0, "it has a header and no measurements".into()));
            return Err(fault(line, cause));
        };
        rows.sort_by_key(|&(_, x, time)| (x, time));
        let mut series = Map::<_, Vec<_>>::default();
        rows.into_iter()
            .for_each(|(name, x, time)| series.entry(name).or_default().push((x, time)));
        for points in series.values_mut() {
            *points = points
                .chunk_by(|one, other| one.0 == other.0)
                .map(|repeats| repeats[repeats.len() / 2])
                .collect();
        }
        Ok(Self {
            path: source.origin().into(),
            origin: source.origin().to_owned(),
            abscissa,
            operation,
            series,
        })
    }

    /// Keeps only the series of this name.
    pub fn select(mut self, name: &str) -> Result<Self, Error> {
        let names = self.names();
        self.series.retain(|its, _| its == name);
        if self.series.is_empty() {
            return Err(Error::Input(
                self.origin,
                format!("it has no series {name:?}; it has {names}"),
            ));
        }
        Ok(self)
    }

    pub(crate) fn names(&self) -> String {
        Vec::from_iter(self.series.keys().take(40).map(|name| format!("{name:?}"))).join(", ")
    }
}

fn osu_operation(title: &str) -> Result<Operation, String> {
    let words = words(title);
    let has = |word: &str| words.iter().any(|it| it == word);
    let is_plain = ["mpi", "latency"].map(String::from);
    match () {
        () if has("init") => Ok(Operation::Put),
        () if has("latency") && has("put") => Ok(Operation::Put),
        () if has("latency") && has("get") && !has("accumulate") => Ok(Operation::Get),
        () if words.windows(2).any(|pair| pair == is_plain) => Ok(Operation::Send),
        () => Err("of OSU's benchmarks, only osu_put_latency, osu_get_latency, osu_latency and osu_init can be used".into()),
    }
}
