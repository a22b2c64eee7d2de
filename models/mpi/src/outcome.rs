//! What a run comes to.

use std::collections::BTreeSet;
use std::fmt;

use rankle_observation::{Finding, Obstacle};
use rankle_sim_core::{Decision, Digest, Probe, Record, Time};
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
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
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
    /// Messages between nodes that carry or ask for ranks' keys. One that is relayed counts once.
    pub modex_messages: u64,
    /// Their bytes, headers included.
    pub modex_bytes: u64,
    /// Round trips for one rank's keys.
    pub direct_fetches: u64,
    /// Every message between daemons, at every hop.
    pub daemon_messages: u64,
    /// Their bytes, headers included.
    pub daemon_bytes: u64,
    /// The most work that waited at one daemon at once.
    pub deepest_server_queue: u64,
    /// Packets between nodes, on the fabric.
    pub fabric_packets: u64,
    /// Their bytes, headers included.
    pub fabric_bytes: u64,
    /// Attempts on a lock or a slot that had to be made again.
    pub lock_retries: u64,
    /// uGNI's bound datagrams.
    pub datagrams: u64,
    /// Those of them that were posted after `MPI_Init`.
    pub datagrams_after_init: u64,
    /// The memory of all its mailboxes.
    pub mailbox_bytes: u64,
    /// How often a receive queue overran.
    pub queue_overruns: u64,
    /// Calls of `GNI_MemRegister`.
    pub registrations: u64,
    /// The CPU time of those and of deregistering, over all ranks.
    pub registration_time_ns: u64,
    /// Registrations that a cache had already.
    pub cache_hits: u64,
    /// Those that it gave up for lack of room.
    pub cache_evictions: u64,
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
