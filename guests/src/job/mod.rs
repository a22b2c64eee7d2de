//! One run of a program: what its ranks share, and what is added to its outcome.

mod cycle;
mod debugging;
mod endings;
mod executable;
mod launch;
mod memory;
mod pace;
mod places;
mod prologue;
mod rank;
mod threads;

use std::cell::{Cell, RefCell, RefMut};
use std::rc::Rc;

use rankle_machine::host::{Memory, Placement};
use rankle_mpi::settings::{SettingError, Stack};
use rankle_mpi::{Obstacle, Outcome, Simulation};
use rankle_observation::{Finding, Note, NoteKind};
use rankle_sim_core::{Interrupt, Map, RecordKind};
use smallvec::SmallVec;

pub use debugging::Debugger;
pub use executable::{App, Executable, ExecutableError, Polling, Runtime, StartUp, Stdin};
pub(crate) use pace::Activity;
pub(crate) use rank::{Ended, GuestRank, INSTANT_CLOCK_STEP, Stage, Turn};

pub use crate::library::{Family, Library};
use crate::process::{self, Capture, Echo, Event, Files, HostError, Sequel, Stream};
use crate::{library, mpi};
use debugging::Debugging;
use memory::Processes;
use pace::Pace;

/// A call in the program's text. It covers the simulator's calls from this ordinal to the next one's.
struct CallSite {
    ordinal: u32,
    /// Its place in [`History::places`]. A long run has many calls, from few places.
    place: u32,
    thread: u8,
}

#[derive(Default)]
struct History {
    sites: Vec<CallSite>,
    /// The function that is called at each address.
    places: Map<(u64, &'static str), ()>,
    /// That of each thread.
    paces: SmallVec<[Pace; 1]>,
}

impl History {
    fn pace(&mut self, thread: u8) -> &mut Pace {
        self.paces.resize(self.paces.len().max(usize::from(thread) + 1), Pace::default());
        &mut self.paces[usize::from(thread)]
    }
}

pub(crate) struct Job {
    pub(crate) executable: Executable,
    /// There are none if they could not be started, or once the run is concluded.
    processes: RefCell<Option<process::Job>>,
    failure_to_start: Option<HostError>,
    histories: Vec<RefCell<History>>,
    /// What each rank has come to before the simulation, if it has run by then.
    first_events: RefCell<Map<u32, Result<Event, HostError>>>,
    /// How many ranks of a script have yet to gather for the snapshot.
    stragglers: Cell<u32>,
    /// Whether any rank has started MPI, and the finding if that is so and another has exited without.
    has_any_started: Cell<bool>,
    early_exit: RefCell<Option<Finding>>,
    exit_status: Cell<Option<u8>>,
    /// Whether a real library has made a window.
    pub(crate) has_windows: Cell<bool>,
    /// The run must be made again, in another sandbox or from a snapshot.
    starts_again: Cell<bool>,
    /// The host has refused an access to a rank's memory, for this reason.
    refusal: RefCell<Option<String>>,
    debugging: Option<RefCell<Debugging>>,
}

impl Executable {
    /// Makes `simulation` with a process of this program for every rank. Output is echoed only in a
    /// run on the [real files](Files::Real), since any other may have to start again.
    pub fn run(
        &self,
        simulation: Simulation<'_>,
        files: Files,
        echo: Echo,
        debugger: Option<&Debugger>,
    ) -> Result<Outcome, SettingError> {
        let mut next_attempt = simulation.attempts();
        let placement = next_attempt().placement()?;
        self.require_ranks(placement.size)?;
        loop {
            let attempt = next_attempt();
            let job = Job::new(
                self,
                files,
                echo,
                debugger,
                (&placement, attempt.stack()),
                attempt.interrupter(),
            );
            if self.preloads_model && job.run_prologue() == Sequel::StartsAgain {
                job.processes.take().into_iter().for_each(process::Job::finish);
                continue;
            }
            let (shared, locator) = (job.clone(), job.clone());
            let attempt = attempt.locating(move |finding| locator.locate(finding));
            let outcome = match &self.library {
                Some(library) => library::run(library, shared, files, attempt)?,
                None => attempt.run_guests(job.memory(), job.steering_at_launch(), move |it| {
                    mpi::live(shared.clone(), it)
                })?,
            };
            if let Some(outcome) = job.conclude(outcome) {
                return Ok(outcome);
            }
        }
    }
}

impl Job {
    fn new(
        executable: &Executable,
        files: Files,
        echo: Echo,
        debugger: Option<&Debugger>,
        (placement, stack): (&Placement, &Stack),
        interrupt: &Interrupt,
    ) -> Rc<Self> {
        let start = || {
            let invalid =
                |cause: &dyn ToString| HostError::Start(executable.path.clone(), cause.to_string());
            let pattern = executable.pattern().map_err(|cause| invalid(&cause))?;
            let capture = Capture::new(pattern, executable.output_prefix.clone(), echo);
            let seats = launch::seats(executable, placement);
            let mut plan =
                launch::plan(executable, files, placement, stack).map_err(|it| invalid(&it))?;
            if debugger.is_some() {
                launch::admit_debugger(&mut plan);
            }
            process::Job::start(plan, seats, capture, interrupt.clone())
        };
        let (mut processes, failure_to_start) = match start() {
            Ok(processes) => (Some(processes), None),
            Err(cause) => (None, Some(cause)),
        };
        Rc::new(Self {
            executable: executable.clone(),
            debugging: debugger.zip(processes.as_mut()).map(|(it, job)| Debugging::new(it, job)),
            processes: RefCell::new(processes),
            failure_to_start,
            histories: placement.ranks().map(|_| RefCell::default()).collect(),
            first_events: RefCell::default(),
            stragglers: Cell::new(0),
            has_any_started: Cell::new(false),
            early_exit: RefCell::new(None),
            exit_status: Cell::new(None),
            has_windows: Cell::new(false),
            starts_again: Cell::new(false),
            refusal: RefCell::new(None),
        })
    }

    /// Only for a rank that is being served.
    pub(crate) fn processes(&self) -> RefMut<'_, process::Job> {
        RefMut::map(self.processes.borrow_mut(), |processes| match processes {
            Some(processes) => processes,
            None => unreachable!("no rank is served without processes"),
        })
    }

    pub(crate) fn memory(self: &Rc<Self>) -> Box<dyn Memory> {
        Box::new(Processes(self.clone()))
    }

    /// Ends the processes that are left, and completes `outcome`, unless the run must be made again.
    fn conclude(&self, mut outcome: Outcome) -> Option<Outcome> {
        if self.processes.borrow().as_ref().is_some_and(process::Job::has_diverged) {
            self.starts_again.set(true);
        }
        if self.failure_to_start.is_none() && !self.starts_again.get() {
            self.add_to(&mut outcome);
        }
        let session = self.conclude_debugging(&outcome);
        self.processes.take().into_iter().for_each(process::Job::finish);
        drop(session);
        (!self.starts_again.get()).then_some(outcome)
    }

    fn add_to(&self, outcome: &mut Outcome) {
        for record in outcome.trace.iter_mut().filter(|it| it.kind == RecordKind::Enter) {
            let site =
                record.subject.and_then(|call| self.site((call >> 32) as u32, call as u32, None));
            record.text.extend(site.and_then(|(_, place)| Some(format!(" ({})", place?))));
        }
        if self.executable.library.is_some() && self.has_windows.get() {
            let unseen = "on a real library, races with loads, stores and the buffers of messages were not looked for";
            outcome.notes.push(Note::new(NoteKind::Unseen, unseen));
        }
        let is_cut_off = outcome.findings.is_empty()
            && outcome.cut_short.is_none()
            && outcome.notes.iter().all(|note| note.kind != NoteKind::EndedEarly);
        let mut ranks = 0..self.histories.len() as u32;
        if is_cut_off && let Some(rank) = ranks.find(|&rank| self.processes().is_alive(rank)) {
            outcome.cut_short = Some(format!(
                "the budget ran out after MPI_Finalize, before rank {rank} had exited"
            ));
        }
        if let Some(cause) = outcome.cut_short.as_mut().filter(|_| outcome.obstacle.is_none()) {
            cause.extend(self.pollers().filter_map(|rank| {
                Some(format!(
                    "; {rank} had long done nothing but poll, up to {}",
                    self.latest_call(rank)?
                ))
            }));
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
        output.by_rank = processes.take_output_by_rank();
        (output.exit_status, output.changing_pids) =
            (self.exit_status.get(), processes.changing_pids());
    }
}
