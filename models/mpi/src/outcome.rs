//! What a run comes to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use rankle_machine::Machine;
use rankle_observation::{Finding, Note, Obstacle};
use rankle_sim_core::{Actor, Decision, Digest, Probe, Readings, Record, RecordKind, Time};
use serde::Serialize;

/// The judgement on a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Every rank finished, and no rule was broken.
    Pass,
    /// There is a finding.
    Fail,
    /// A budget ran out first.
    Inconclusive,
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// What a run cost. Each phase of start-up ends when the last rank finishes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Metrics {
    /// From the start of the launcher until the last rank has done `MPI_Init`: the next five together.
    pub init_time_ns: u64,
    /// Starting the daemons and the ranks.
    pub launch_time_ns: u64,
    /// Opening components, and committing keys.
    pub open_time_ns: u64,
    /// The first fence.
    pub modex_time_ns: u64,
    /// The PML check, and adding peers.
    pub add_procs_time_ns: u64,
    /// The closing fence.
    pub barrier_time_ns: u64,
    /// From then until the end of the run.
    pub program_time_ns: u64,
    /// The median of the program's own timings, or 0 if it took none.
    pub latency_ns: u64,
    /// The bytes that it moved in those, over the time that they took.
    pub bandwidth_bytes_per_s: u64,
    /// What the machine's components have counted, such as `modex_bytes` and `fabric_packets`.
    #[serde(flatten)]
    pub machine: Readings,
}

impl Metrics {
    /// These readings, with every time at zero.
    pub(crate) fn of_machine(machine: Readings) -> Self {
        Self {
            init_time_ns: 0,
            launch_time_ns: 0,
            open_time_ns: 0,
            modex_time_ns: 0,
            add_procs_time_ns: 0,
            barrier_time_ns: 0,
            program_time_ns: 0,
            latency_ns: 0,
            bandwidth_bytes_per_s: 0,
            machine,
        }
    }
}

impl Default for Metrics {
    fn default() -> Self {
        Self::of_machine(Machine::initial_metrics())
    }
}

/// A way that the runtime took, such as "put native to TCP".
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct ProtocolPath(pub(crate) [&'static str; 3]);

impl fmt::Display for ProtocolPath {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0.join(" "))
    }
}

/// What the ranks of a C program wrote, in the order in which they did.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Output {
    /// To standard output.
    pub stdout: Vec<u8>,
    /// To standard error.
    pub stderr: Vec<u8>,
    /// What a launcher would exit with: the code of `MPI_Abort`, or the status of the first rank that
    /// failed, as a shell gives it.
    pub exit_status: Option<u8>,
    /// The first MiB of each rank's standard output.
    pub by_rank: BTreeMap<u32, Vec<u8>>,
    /// The pids of the ranks, on a host where they differ from run to run.
    pub changing_pids: Vec<i32>,
}

impl Output {
    /// Whether two runs wrote the same, but for pids that the host would not let repeat.
    pub fn is_same_as(&self, other: &Self) -> bool {
        let streams = |it: &Self| [&it.stdout, &it.stderr].map(|stream| it.without_pids(stream));
        (&self.stdout, &self.stderr) == (&other.stdout, &other.stderr)
            || streams(self) == streams(other)
    }

    /// The first rank whose standard output is not as in `other`, with its first line that differs
    /// and the line of `other` there. A line is empty if the output has ended.
    pub fn difference(&self, other: &Self) -> Option<(u32, [String; 2])> {
        BTreeSet::from_iter(self.by_rank.keys().chain(other.by_rank.keys())).into_iter().find_map(
            |rank| {
                let texts = [self, other].map(|it| {
                    it.by_rank.get(rank).map(|text| it.without_pids(text)).unwrap_or_default()
                });
                let [ours, theirs] = texts
                    .each_ref()
                    .map(|it| it.split_inclusive(|&byte| byte == b'\n').chain([&[][..]]));
                let lines: [&[u8]; 2] =
                    ours.zip(theirs).find(|(ours, theirs)| ours != theirs)?.into();
                Some((*rank, lines.map(|line| String::from_utf8_lossy(line).trim_end().to_owned())))
            },
        )
    }

    fn without_pids(&self, stream: &[u8]) -> Vec<u8> {
        let pids =
            BTreeSet::from_iter(self.changing_pids.iter().map(|it| it.to_string().into_bytes()));
        let words = stream.chunk_by(|one, next| one.is_ascii_digit() && next.is_ascii_digit());
        words.filter(|&word| !pids.contains(word)).flatten().copied().collect()
    }
}

/// The result of one run.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// The rules that were broken, in the order in which they were.
    pub findings: Vec<Finding>,
    /// How many others each suppression has matched, by its number.
    pub suppressed: BTreeMap<usize, u64>,
    /// What else is worth knowing of it.
    pub notes: Vec<Note>,
    /// If a budget ran out: which, and who was waiting for what.
    pub cut_short: Option<String>,
    /// What cut it short, if that was not a budget.
    pub obstacle: Option<Obstacle>,
    /// What a C program wrote.
    pub output: Output,
    /// What it cost.
    pub metrics: Metrics,
    /// The program's own timings, shortest first.
    pub samples: Vec<Time>,
    /// How many ranks returned from `MPI_Finalize`.
    pub ranks_finished: u32,
    /// When the last rank finished, or else when the run stopped.
    pub virtual_time: Time,
    /// The protocol paths taken.
    pub paths: Vec<ProtocolPath>,
    /// Equal for runs in which the same calls and effects happened at the same times.
    pub digest: Digest,
    /// Equal for runs in which they happened in the same order, whatever the times.
    pub interleaving: Digest,
    /// The probes that were reached.
    pub probes: Vec<Probe>,
    /// How many events were simulated.
    pub events: u64,
    /// The schedule: the decisions that differed from nominal.
    pub decisions: Vec<Decision>,
    /// The causal trace, if one was asked for.
    pub trace: Vec<Record>,
}

impl Outcome {
    /// Of a run that could not be started.
    pub fn obstructed(obstacle: Obstacle, cause: String) -> Self {
        Self { obstacle: Some(obstacle), cut_short: Some(cause), ..Self::default() }
    }

    /// Adds a finding that could be made only once the run was over.
    pub fn add_finding(&mut self, mut finding: Finding) {
        if !self.trace.is_empty() {
            let job = Actor { role: "job", index: 0 };
            finding.record = Some(Record::append(
                &mut self.trace,
                job,
                RecordKind::Finding,
                finding.message.clone(),
            ));
        }
        self.findings.push(finding);
    }

    /// Whether it was stopped from outside, and so tells only of its beginning.
    pub fn was_interrupted(&self) -> bool {
        self.obstacle == Some(Obstacle::Interrupted)
    }

    /// The judgement.
    pub fn verdict(&self) -> Verdict {
        match (self.findings.is_empty(), &self.cut_short) {
            (false, _) => Verdict::Fail,
            (true, Some(_)) => Verdict::Inconclusive,
            (true, None) => Verdict::Pass,
        }
    }
}
