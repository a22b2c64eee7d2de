//! One run of a C program: what its ranks share, and what is added to its outcome.

use std::cell::{Cell, OnceCell, RefCell};
use std::io;
use std::rc::Rc;

use nix::sys::signal::{Signal, kill};
use rankle_sim_core::RecordKind;

use super::cores::Affinity;
use super::files::Overlay;
use super::memory::Processes;
use super::pace::Pace;
use super::rank::CRank;
use super::template::Template;
use super::{Executable, Files};
use crate::error::Result;
use crate::host::Memory;
use crate::observation::{Finding, Rank};
use crate::{Mpi, Obstacle, Outcome};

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
    path: String,
    template: io::Result<Rc<Template>>,
    _pinned: Option<Affinity>,
    pub(super) files: Files,
    pub(super) overlay: RefCell<Overlay>,
    pub(super) is_traced: bool,
    pub(super) processes: Processes,
    pub(super) histories: Vec<RefCell<History>>,
    obstacle: OnceCell<(Obstacle, String)>,
}

impl Job {
    pub(crate) fn new(
        executable: &Executable,
        files: Files,
        ranks: u32,
        is_traced: bool,
    ) -> Rc<Self> {
        let template = Template::of(executable);
        Rc::new(Self {
            path: executable.path.clone(),
            _pinned: template.as_ref().ok().map(|it| it.core.pin()),
            template,
            files,
            overlay: RefCell::default(),
            is_traced,
            processes: Processes((0..ranks).map(|_| Cell::new(None)).collect()),
            histories: (0..ranks).map(|_| RefCell::default()).collect(),
            obstacle: OnceCell::new(),
        })
    }

    pub(crate) fn memory(&self) -> Box<dyn Memory> {
        Box::new(self.processes.clone())
    }

    /// The whole life of one rank.
    pub(crate) async fn serve(self: Rc<Self>, mpi: Mpi) -> Result {
        let template = self.template.as_ref().map_err(ToString::to_string);
        match template
            .and_then(|it| CRank::fork(&self, it, &mpi).map_err(|cause| cause.to_string()))
        {
            Ok(rank) => Box::pin(rank.live()).await,
            Err(cause) => {
                self.obstruct(&mpi, Obstacle::Host, format!("cannot run {}: {cause}", self.path));
                Ok(())
            }
        }
    }

    pub(super) fn obstruct(&self, mpi: &Mpi, obstacle: Obstacle, cause: String) {
        self.obstacle.get_or_init(|| (obstacle, cause));
        mpi.process().sim().halt();
    }

    /// The function and the place of one of a rank's calls.
    fn site(&self, rank: u32, ordinal: u32) -> Option<(&'static str, Option<String>)> {
        let sites = &self.histories.get(rank as usize)?.borrow().sites;
        let site = &sites[sites.partition_point(|it| it.ordinal <= ordinal).checked_sub(1)?];
        Some((site.function, self.template.as_ref().ok()?.places.of(site.address)))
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

    /// Ends the processes that are left, and completes `outcome`.
    pub(crate) fn conclude(&self, outcome: &mut Outcome) {
        outcome.findings.iter_mut().for_each(|finding| self.add_places(finding));
        for record in outcome.trace.iter_mut().filter(|it| it.kind == RecordKind::Enter) {
            let site = record.subject.and_then(|call| self.site((call >> 32) as u32, call as u32));
            record.text.extend(site.and_then(|(_, place)| Some(format!(" ({})", place?))));
        }
        let is_cut_off = outcome.findings.is_empty() && outcome.cut_short.is_none();
        if let Some(rank) =
            self.processes.0.iter().position(|it| it.get().is_some()).filter(|_| is_cut_off)
        {
            outcome.cut_short = Some(format!(
                "the budget ran out after MPI_Finalize, before rank {rank} had exited"
            ));
        }
        if let Some(cause) = &mut outcome.cut_short {
            let pollers = self.histories.iter().zip(0..).filter_map(|(history, rank)| {
                let (polls, latest) =
                    (history.borrow().pace.polls()?, self.latest_call(Rank(rank))?);
                Some(format!(
                    "; rank {rank} had done nothing but poll for {polls} calls, up to {latest}"
                ))
            });
            cause.extend(pollers.take(POLLERS_NAMED_MAX));
        }
        if let Some((obstacle, cause)) = self.obstacle.get() {
            (outcome.obstacle, outcome.cut_short) = (Some(*obstacle), Some(cause.clone()));
        }
        let Ok(template) = &self.template else { return };
        let left =
            self.processes.0.iter().filter_map(Cell::take).map(|pid| kill(pid, Signal::SIGKILL));
        if (left.count() == 0 || template.await_all()) && outcome.obstacle.is_none() {
            template.clone().keep();
        }
        [outcome.output.stdout, outcome.output.stderr] =
            template.streams.each_ref().map(|it| it.take());
    }
}
