//! What a column holds, going by the words of its name.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;
use super::series::{Abscissa, Operation};

const TIME_UNITS: [(&str, u64); 5] = [
    ("ps psec picosecond picoseconds", 1),
    ("ns nsec nsecs nanos nanosec nanosecond nanoseconds", 1_000),
    ("us µs μs usec usecs µsec μsec micros microsec microsecond microseconds", 1_000_000),
    ("ms msec msecs millis millisec millisecond milliseconds", 1_000_000_000),
    ("s sec secs second seconds", 1_000_000_000_000),
];

/// Benchmarks double their sizes, so that their kilobyte is 1,024 bytes.
const SIZE_UNITS: [(&str, u64); 4] = [
    ("b byte bytes nbytes", 1),
    ("k kb kib kbyte kbytes kilobyte kilobytes kibibytes", 1 << 10),
    ("m mb mib mbyte mbytes megabyte megabytes mebibytes", 1 << 20),
    ("g gb gib gbyte gbytes gigabyte gigabytes gibibytes", 1 << 30),
];

const SIZES: &str = "size sizes msgsize msglen length len";
const ABOUT_SIZES: &str =
    "message msg transfer xfer payload buffer buf data packet put get send in of n num number";
const NODES: &str = "node nodes nnodes";
const RANKS: &str = "ranks nranks nprocs procs processes np tasks ntasks";
const TIMES: &str = "t time times latency latencies lat duration elapsed";
const RATES: &str = "bandwidth bw throughput rate mbps gbps gbit mbit";
const MEANS: &str = "avg average mean";
const EXTREMES: &str = "min max minimum maximum tail";
const SPREADS: &str = "std stddev stdev sd dev deviation sigma variance err error stderr ci iqr";
const NAMES: &str = "config configuration series label name variant";
const BOOKKEEPING: &str = "run runs trial trials rep reps repeat repeats repetition repetitions iteration iterations \
     iter iters sample samples seed date timestamp id jobid index unnamed note notes comment comments validation defects";

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Column {
    /// Something that may have been varied.
    Extent(Extent),
    RanksPerNode,
    Time(Timing),
    /// The name of each row's series.
    Name,
    Operation,
    /// A rate, a spread or a count of repeats, which tells no series from another.
    Ignored,
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Extent {
    pub(super) abscissa: Abscissa,
    /// Whether its name says more, as `total_bytes` does.
    pub(super) is_qualified: bool,
    /// The bytes, nodes or ranks in its unit.
    pub(super) scale: u64,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Timing {
    /// What was timed, as `get` in `get_median_us`. It may be empty.
    pub(super) subject: String,
    pub(super) statistic: Statistic,
    /// The picoseconds in its unit.
    pub(super) scale: u64,
}

/// From the best to fit to the worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Statistic {
    Median,
    Mean,
    Unstated,
    /// A minimum, a maximum or a percentile.
    Extreme,
}

/// The words of `text`, in lower case. A slash is the word `per`.
pub(super) fn words(text: &str) -> Vec<String> {
    static HUMP: LazyLock<Regex> = LazyLock::new(|| pattern("([a-z]{2})([A-Z])"));
    let text = HUMP.replace_all(text, "$1 $2").replace('/', " per ").to_lowercase();
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(String::from)
        .collect()
}

fn is_among(word: &str, lists: &[&str]) -> bool {
    // Every word of a log comes here, and `contains` turns most away quickly.
    lists.iter().any(|list| list.contains(word) && list.split(' ').any(|it| it == word))
}

fn unit(word: &str, units: &[(&str, u64)]) -> Option<u64> {
    units.iter().find(|(names, _)| is_among(word, &[names])).map(|&(_, scale)| scale)
}

/// The bytes in the unit of this name.
pub(super) fn size_unit(name: &str) -> Option<u64> {
    unit(&name.to_lowercase(), &SIZE_UNITS)
}

fn is_percentile(word: &str) -> bool {
    word.strip_prefix('p').is_some_and(|percent| percent.parse::<u16>().is_ok())
}

/// Whether `word` only begins a name, as `Avg` does `Avg Latency(us)`.
pub(super) fn is_modifier(word: &str) -> bool {
    let word = word.to_lowercase();
    is_percentile(&word)
        || is_among(&word, &[MEANS, EXTREMES, "median message msg transmit put get"])
}

/// The operation that `text` names, such as `get` or `MPI_Put`.
pub(super) fn operation(text: &str) -> Option<Operation> {
    let mut words = words(text);
    words.retain(|word| !is_among(word, &["mpi osu flush", TIMES]));
    match words.concat().as_str() {
        "put" => Some(Operation::Put),
        "get" => Some(Operation::Get),
        "send" | "pingpong" => Some(Operation::Send),
        _ => None,
    }
}

impl Column {
    pub(super) fn named(name: &str) -> Self {
        let name = Name(words(name));
        if name.0.is_empty() || name.has(RATES) || name.has(SPREADS) || name.has("timestamp date") {
            return Self::Ignored;
        }
        if let Some(scale) = name.0.iter().rev().find_map(|word| unit(word, &TIME_UNITS)) {
            return if name.is_rate() { Self::Ignored } else { Self::Time(name.timing(scale)) };
        }
        if name.has("ppn") || (name.has(RANKS) && name.has("per") && name.has(NODES)) {
            return Self::RanksPerNode;
        }
        match name.extent() {
            Some(extent) => Self::Extent(extent),
            None if name.is_only(&["op operation"]) => Self::Operation,
            None if name.has(NAMES) => Self::Name,
            None if name.has(BOOKKEEPING) => Self::Ignored,
            None => Self::Unknown,
        }
    }
}

struct Name(Vec<String>);

impl Name {
    fn has(&self, list: &str) -> bool {
        self.0.iter().any(|word| is_among(word, &[list]))
    }

    fn is_only(&self, lists: &[&str]) -> bool {
        self.0.iter().all(|word| is_among(word, lists))
    }

    /// Of a name with a unit of time in it. `MB/s` and `ops per sec` are rates, and `time / us` is not.
    fn is_rate(&self) -> bool {
        let is_per_time = |words: &[String]| {
            !is_among(&words[0], &[TIMES])
                && words[1] == "per"
                && unit(&words[2], &TIME_UNITS).is_some()
        };
        let has_size = self.0.iter().any(|word| word.len() > 1 && size_unit(word).is_some());
        has_size || self.0.windows(3).any(is_per_time)
    }

    fn timing(&self, scale: u64) -> Timing {
        let statistic = if self.has("median") {
            Statistic::Median
        } else if self.has(EXTREMES) || self.0.iter().any(|word| is_percentile(word)) {
            Statistic::Extreme
        } else if self.has(MEANS) {
            Statistic::Mean
        } else {
            Statistic::Unstated
        };
        let is_of_subject = |word: &&str| {
            !is_among(word, &[TIMES, MEANS, EXTREMES, "median in per"])
                && !is_percentile(word)
                && unit(word, &TIME_UNITS).is_none()
        };
        let subject: Vec<_> = self.0.iter().map(String::as_str).filter(is_of_subject).collect();
        Timing { subject: subject.join(" "), statistic, scale }
    }

    fn extent(&self) -> Option<Extent> {
        let counted = |abscissa, list| Extent {
            abscissa,
            is_qualified: !self.is_only(&[list, "n num number of count mpi"]),
            scale: 1,
        };
        let is_plain = self
            .0
            .iter()
            .all(|word| is_among(word, &[SIZES, ABOUT_SIZES, "per"]) || size_unit(word).is_some());
        // One letter is a unit only beside a word for size.
        let units = self.0.iter().filter(|word| word.len() > 1 || self.has(SIZES));
        let scale = units.filter_map(|word| size_unit(word)).max();
        if scale.is_some() || (is_plain && self.has(SIZES)) {
            Some(Extent {
                abscissa: Abscissa::Bytes,
                is_qualified: !is_plain,
                scale: scale.unwrap_or(1),
            })
        } else if self.has(NODES) && !self.has("per name list") {
            Some(counted(Abscissa::Nodes, NODES))
        } else if self.has(RANKS) || (self.has("size") && self.has("world comm")) {
            Some(counted(Abscissa::Ranks, RANKS))
        } else {
            None
        }
    }
}
