//! One run of a C program: what its ranks share, and what is added to its outcome.

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use rankle_machine::host::{Memory, Placement};
use rankle_mpi::Result;
use rankle_mpi::Simulation;
use rankle_mpi::settings::SettingError;
use rankle_mpi::{Mpi, Obstacle, Outcome};
use rankle_observation::{Finding, Rank};
use rankle_sim_core::{Interrupt, RecordKind};

use super::memory::Processes;
use super::pace::Pace;
use super::rank::CRank;
use super::{Executable, launch};
use crate::process::{self, Capture, Echo, Files, HostError, Stream};

const POLLERS_NAMED_MAX: usize = 3;

/// A call in the program's text. It covers the simulator's calls from this ordinal to the next one's.
pub(super) struct CallSite {
    pub(super) ordinal: u32,
    pub(super) function: &'static str,
    pub(super) address: u64,
}

#[derive(Default)]
pub(super) struct History {
    pub(super) sites: Vec<CallSite>,
    pub(super) pace: Pace,
}

pub(crate) struct Job {
    pub(super) executable: Executable,
    /// There are none if they could not be started, or once the run is concluded.
    pub(super) processes: RefCell<Option<process::Job>>,
    failure_to_start: Option<HostError>,
    pub(super) histories: Vec<RefCell<History>>,
    pub(super) exit_status: Cell<Option<u8>>,
    /// The run changes a file of which its sandbox has no copy, and must be made again.
    pub(super) is_outgrown: Cell<bool>,
    /// The host has refused an access to a rank's memory, for this reason.
    pub(super) refusal: RefCell<Option<String>>,
}

impl Executable {
    /// Makes `simulation` with a process of this program for every rank. Output is echoed only in a
    /// run on the [real files](Files::Real), since any other may have to start again.
    pub fn run(
        &self,
        simulation: Simulation<'_>,
        files: Files,
        echo: Echo,
    ) -> Result<Outcome, SettingError> {
        let placement = simulation.placement()?;
        self.require_ranks(placement.size)?;
        let mut next_attempt = simulation.attempts();
        // A run that changes a file of which its sandbox has no copy is made again in one that has.
        loop {
            let attempt = next_attempt();
            let job = Job::new(self, files, echo, &placement, attempt.interrupter());
            let shared = job.clone();
            let outcome = attempt.run_guests(job.memory(), move |mpi| shared.clone().serve(mpi))?;
            if let Some(outcome) = job.conclude(outcome) {
                return Ok(outcome);
            }
        }
    }
}

impl Job {
    pub(crate) fn new(
        executable: &Executable,
        files: Files,
        echo: Echo,
        placement: &Placement,
        interrupt: &Interrupt,
    ) -> Rc<Self> {
        let start = || {
            let invalid =
                |cause: &dyn ToString| HostError::Start(executable.path.clone(), cause.to_string());
            let pattern = executable.pattern().map_err(|cause| invalid(&cause))?;
            let capture = Capture::new(pattern, executable.output_prefix.clone(), echo);
            let seats = launch::seats(executable, placement);
            process::Job::start(launch::plan(executable, files), seats, capture, interrupt.clone())
        };
        let (processes, failure_to_start) = match start() {
            Ok(processes) => (Some(processes), None),
            Err(cause) => (None, Some(cause)),
        };
        Rc::new(Self {
            executable: executable.clone(),
            processes: RefCell::new(processes),
            failure_to_start,
            histories: placement.ranks().map(|_| RefCell::default()).collect(),
            exit_status: Cell::new(None),
            is_outgrown: Cell::new(false),
            refusal: RefCell::new(None),
        })
    }

    /// Only for a rank that is being served.
    pub(super) fn processes(&self) -> RefMut<'_, process::Job> {
        RefMut::map(self.processes.borrow_mut(), |processes| match processes {
            Some(processes) => processes,
            None => unreachable!("no rank is served without processes"),
        })
    }

    pub(crate) fn memory(self: &Rc<Self>) -> Box<dyn Memory> {
        Box::new(Processes(self.clone()))
    }

    /// The whole life of one rank.
    pub(crate) async fn serve(self: Rc<Self>, mpi: Mpi) -> Result {
        if let Some(cause) = &self.failure_to_start {
            mpi.process().obstruct(Obstacle::Host, cause.to_string());
            return Ok(());
        }
        Box::pin(CRank::new(self, mpi).live()).await
    }

    /// The function and the place of one of a rank's calls.
    fn site(&self, rank: u32, ordinal: u32) -> Option<(&'static str, Option<String>)> {
        let sites = &self.histories.get(rank as usize)?.borrow().sites;
        let site = &sites[sites.partition_point(|it| it.ordinal <= ordinal).checked_sub(1)?];
        Some((site.function, self.processes().place(rank, site.address)))
    }

    /// As in "MPI_Put at repro.c:27".
    pub(super) fn latest_call(&self, rank: Rank) -> Option<String> {
        let (function, place) = self.site(rank.0, u32::MAX)?;
        Some(place.map_or(function.into(), |place| format!("{function} at {place}")))
    }

    fn add_places(&self, finding: &mut Finding) {
        let sites = finding
            .calls
            .iter()
            .filter_map(|call| Some((call.rank, self.site(call.rank.0, call.ordinal)?)));
        let places = sites.filter_map(|(rank, (function, place))| {
            Some(format!("{rank}'s {function} at {}", place?))
        });
        let places: Vec<_> = places.collect();
        if !finding.function.is_empty() && !places.is_empty() {
            finding.message += &format!(" [{}]", places.join(", "));
        }
    }

    /// Ends the processes that are left, and completes `outcome`, unless the run must be made again.
    pub(crate) fn conclude(&self, mut outcome: Outcome) -> Option<Outcome> {
        if self.failure_to_start.is_none() && !self.is_outgrown.get() {
            self.add_to(&mut outcome);
        }
        self.processes.take().into_iter().for_each(process::Job::finish);
        (!self.is_outgrown.get()).then_some(outcome)
    }

    fn add_to(&self, outcome: &mut Outcome) {
        outcome.findings.iter_mut().for_each(|finding| self.add_places(finding));
        for record in outcome.trace.iter_mut().filter(|it| it.kind == RecordKind::Enter) {
            let site = record.subject.and_then(|call| self.site((call >> 32) as u32, call as u32));
            record.text.extend(site.and_then(|(_, place)| Some(format!(" ({})", place?))));
        }
        let is_cut_off = outcome.findings.is_empty() && outcome.cut_short.is_none();
        let mut ranks = 0..self.histories.len() as u32;
        if is_cut_off && let Some(rank) = ranks.find(|&rank| self.processes().is_alive(rank)) {
            outcome.cut_short = Some(format!(
                "the budget ran out after MPI_Finalize, before rank {rank} had exited"
            ));
        }
        if let Some(cause) = outcome.cut_short.as_mut().filter(|_| outcome.obstacle.is_none()) {
            let pollers = self.histories.iter().zip(0..).filter_map(|(history, rank)| {
                let (polls, latest) =
                    (history.borrow().pace.polls()?, self.latest_call(Rank(rank))?);
                Some(format!(
                    "; rank {rank} had done nothing but poll for {polls} calls, up to {latest}"
                ))
            });
            cause.extend(pollers.take(POLLERS_NAMED_MAX));
        }
        let mut processes = self.processes();
        let shortage = || (!outcome.findings.is_empty()).then(|| processes.shortage()).flatten();
        if let Some(cause) = self.refusal.take().or_else(shortage) {
            outcome.findings.clear();
            (outcome.obstacle, outcome.cut_short) = (Some(Obstacle::Host), Some(cause));
        }
        for rank in 0..self.histories.len() as u32 {
            processes.close_output(rank, outcome.virtual_time);
        }
        let output = &mut outcome.output;
        [output.stdout, output.stderr] =
            [Stream::Out, Stream::Err].map(|it| processes.take_output(it));
        (output.exit_status, output.changing_pids) =
            (self.exit_status.get(), processes.changing_pids());
    }
}
