//! What the OSU Micro-Benchmarks and the Intel MPI Benchmarks say about a table, in the lines above it.

use std::sync::LazyLock;

use regex::Regex;

use super::column::words;
use super::pattern;
use super::series::{Operation, Unusable};

#[derive(Debug, Clone)]
pub(super) struct Benchmark {
    suite: Suite,
    /// As it was printed, without a version.
    name: String,
    synchronization: Option<String>,
    window: Option<String>,
    datatype: Option<String>,
    mode: Option<String>,
    processes: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Suite {
    Osu,
    Intel(Option<IntelPart>),
}

/// The two of Intel's programs that have benchmarks of the same names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum IntelPart {
    Ext,
    Rma,
}

impl IntelPart {
    /// The part whose output begins with `comment`.
    pub(super) fn announced_by(comment: &str) -> Option<Self> {
        let comment = comment.to_lowercase();
        if !comment.starts_with("intel") {
            None
        } else if comment.contains("mpi-2 part") {
            Some(Self::Ext)
        } else {
            comment.contains("rma part").then_some(Self::Rma)
        }
    }
}

impl Benchmark {
    /// The benchmark whose title is `comment`, which is without its `#`.
    pub(super) fn titled(comment: &str, part: Option<IntelPart>) -> Option<Self> {
        static OSU: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"(?i)^(OSU\s.*\sTest\b.*?)(\s+v[0-9].*)?$"));
        static INTEL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)^Benchmarking\s+(\S+)$"));
        let (suite, title) = match OSU.captures(comment) {
            Some(title) => (Suite::Osu, title),
            None => (Suite::Intel(part), INTEL.captures(comment)?),
        };
        let (synchronization, window, datatype, mode, processes) = Default::default();
        Some(Self {
            suite,
            name: title[1].to_owned(),
            synchronization,
            window,
            datatype,
            mode,
            processes,
        })
    }

    /// Takes in a comment under its title.
    pub(super) fn note(&mut self, comment: &str) {
        let Some((key, value)) = comment.split_once([':', '=']) else { return };
        let field = match words(key).join(" ").as_str() {
            "synchronization" => &mut self.synchronization,
            "window creation" => &mut self.window,
            "datatype" => &mut self.datatype,
            "mode" => &mut self.mode,
            "processes" => &mut self.processes,
            _ => return,
        };
        *field =
            value.split_whitespace().next().map(|it| it.trim_end_matches(['.', ';']).to_owned());
    }

    pub(super) fn labels(&self) -> Vec<String> {
        let name = match (self.suite, self.osu_operation()) {
            (Suite::Osu, Some(Operation::Put)) => "put",
            (Suite::Osu, Some(Operation::Get)) => "get",
            (Suite::Osu, Some(Operation::Send)) => "send",
            _ => &self.name,
        };
        let mut labels = vec![name.to_owned()];
        labels.extend(
            [&self.synchronization, &self.window, &self.datatype, &self.mode]
                .into_iter()
                .flatten()
                .cloned(),
        );
        labels.extend(self.processes.iter().map(|count| format!("{count} processes")));
        labels
    }

    /// What its times are of.
    pub(super) fn operation(&self) -> Result<Operation, Unusable> {
        let operation = match self.suite {
            Suite::Osu => {
                self.osu_operation().ok_or_else(|| Unusable::OsuBenchmark(self.name.clone()))?
            }
            Suite::Intel(part) => self.intel_operation(part)?,
        };
        if let Some(other) = unless_among(&self.synchronization, &["MPI_Win_flush"]) {
            return Err(Unusable::Synchronization(other));
        }
        if let Some(other) = unless_among(&self.window, &["MPI_Win_create", "MPI_Win_allocate"]) {
            return Err(Unusable::Window(other));
        }
        match unless_among(&self.processes, &["2"]) {
            Some(other) => Err(Unusable::Processes(other)),
            None => Ok(operation),
        }
    }

    /// Any other word in a title, such as `Multi` or `CUDA`, means that something else was measured.
    fn osu_operation(&self) -> Option<Operation> {
        match words(&self.name).join(" ").as_str() {
            "osu mpi put latency test" => Some(Operation::Put),
            "osu mpi get latency test" => Some(Operation::Get),
            "osu mpi latency test" => Some(Operation::Send),
            _ => None,
        }
    }

    fn intel_operation(&self, part: Option<IntelPart>) -> Result<Operation, Unusable> {
        let operation = match self.name.to_lowercase().as_str() {
            "pingpong" | "pingpongspecificsource" | "pingponganysource" => {
                return Ok(Operation::Send);
            }
            "unidir_put" => Operation::Put,
            "unidir_get" => Operation::Get,
            _ => return Err(Unusable::IntelBenchmark(self.name.clone())),
        };
        // Without the banner, only a capital tells IMB-EXT's `Unidir_Put` from IMB-RMA's `Unidir_put`.
        let is_spelled_as_rma = ["Unidir_put", "Unidir_get"].contains(&self.name.as_str());
        if !is_spelled_as_rma && part != Some(IntelPart::Rma) || part == Some(IntelPart::Ext) {
            return Err(Unusable::IntelFence);
        }
        let is_single =
            self.mode.as_ref().is_some_and(|it| it.eq_ignore_ascii_case("NON-AGGREGATE"));
        if is_single { Ok(operation) } else { Err(Unusable::Aggregate) }
    }
}

fn unless_among(value: &Option<String>, allowed: &[&str]) -> Option<String> {
    value.clone().filter(|value| !allowed.iter().any(|it| it.eq_ignore_ascii_case(value)))
}

/// The ranks, and the slowest one's milliseconds, from `nprocs: 64, min: 310 ms, max: 340 ms, avg: 325 ms`.
pub(super) fn osu_init_row(line: &str) -> Option<Vec<String>> {
    static ROW: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^\W*nprocs:\s*([0-9]+).*\bmax:\s*(\S+)\s+ms\b"));
    let (_, cells) = ROW.captures(line)?.extract::<2>();
    Some(cells.map(String::from).into())
}
