//! Tells a hang of a real library from a long wait.
//!
//! Progress is an MPI call beginning or ending, the start or the end of a transfer that its call has
//! not made before, the arrival of a message, or a change in shared memory.
//!
//! When every rank is in MPI and many rounds pass without any, the schedule is paused and the ranks are
//! slowed at random, so that a stall of the schedule's making can end. If as many rounds again change
//! nothing, it is a hang.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use rankle_machine::host::{PATIENCE, Process};
use rankle_observation::{Blame, Finding, FindingKind};
use rankle_sim_core::{Digest, Sim, Steering, Time};

use super::{Client, Halt, Served};

/// The rounds for each rank after which a hang is suspected, and then confirmed.
const ROUNDS_PER_RANK: u32 = 16 * PATIENCE as u32;
const RANKS_DESCRIBED_MAX: usize = 3;

/// A stuck call of any other function may be waiting for something that was not observed.
pub(crate) type Accountable = fn(&str) -> bool;

pub(crate) struct Watchdog {
    clients: RefCell<Vec<Weak<Client>>>,
    is_accountable: Accountable,
    rounds: Cell<u32>,
    /// The ranks' shared memory when suspicion began.
    suspicion: Cell<Option<Digest>>,
    has_seen_retry: Cell<bool>,
    /// Whether the schedule is paused for a reason of the caller's.
    is_held: Cell<bool>,
}

impl Watchdog {
    pub(crate) fn new(is_accountable: Accountable) -> Self {
        let (clients, rounds, suspicion, has_seen_retry, is_held) = Default::default();
        Self { clients, is_accountable, rounds, suspicion, has_seen_retry, is_held }
    }

    pub(super) fn admit(&self, client: &Rc<Client>) {
        self.clients.borrow_mut().push(Rc::downgrade(client));
    }

    /// Pauses the schedule until it is told otherwise.
    pub(crate) fn hold_schedule(&self, sim: &Sim, is_held: bool) {
        self.is_held.set(is_held);
        self.steer(sim);
    }

    pub(crate) fn is_schedule_held(&self) -> bool {
        self.is_held.get()
    }

    fn steer(&self, sim: &Sim) {
        let is_paused = self.is_held.get() || self.suspicion.get().is_some();
        sim.steer(if is_paused { Steering::Paused } else { Steering::On });
    }

    pub(crate) fn note_progress(&self, sim: &Sim) {
        self.rounds.set(0);
        if self.suspicion.take().is_some() {
            self.steer(sim);
        }
    }

    pub(super) fn note_retry(&self) {
        self.has_seen_retry.set(true);
    }

    /// How long a rank may pause when nothing else is under way. Under suspicion it keeps doubling.
    pub(super) fn back_off(&self, process: &Process) -> Time {
        let rounds = self.suspicion.get().map_or(0, |_| self.rounds.get());
        let doublings = rounds / process.placement().size / u32::from(PATIENCE);
        process.trip() * (1 << doublings)
    }

    pub(super) fn count_round(&self, client: &Client) -> Served<()> {
        let process = client.process();
        self.rounds.update(|rounds| rounds + 1);
        if self.rounds.get() < ROUNDS_PER_RANK * process.placement().size {
            return Ok(());
        }
        self.rounds.set(0);
        let clients = self.clients.borrow();
        let living = Vec::from_iter(clients.iter().filter_map(Weak::upgrade));
        if clients.len() < process.placement().size as usize
            || living.iter().any(|it| !it.guest.is_in_library.get() && !it.guest.polls_until_done())
        {
            return Ok(());
        }
        // Before a snapshot there may be no processes to look at.
        let look = || client.guest.job.processes().shared_memory_digest();
        let memory = if self.is_held.get() { Digest::default() } else { look() };
        if self.suspicion.replace(Some(memory)) != Some(memory) || process.delay_left() > Time::ZERO
        {
            self.has_seen_retry.set(false);
            self.steer(process.sim());
            return Ok(());
        }
        process.abort_job(self.diagnose(client, living)?);
        Err(Halt::Ended)
    }

    /// What the checkers say of who waits for whom, and then where those ranks are in the library.
    fn diagnose(&self, client: &Client, mut living: Vec<Rc<Client>>) -> Served<Finding> {
        let mut finding = client.machine().diagnose_hang().expect("a rank is in a call");
        if self.has_seen_retry.get() && finding.blame != Blame::Program {
            finding.kind = FindingKind::Livelock;
        }
        if finding.blame == Blame::Runtime && !(self.is_accountable)(finding.function) {
            finding.blame = Blame::Unknown;
        }
        living.sort_by_key(|it| {
            let rank = it.process().rank();
            (!finding.calls.iter().any(|call| call.rank == rank), rank)
        });
        for rank in living.iter().filter(|it| it.guest.awaits_reply()).take(RANKS_DESCRIBED_MAX) {
            let deed =
                rank.waiting.poller.get().map_or("is".into(), |it| format!("polls with {it}"));
            let frames = rank.backtrace()?.join(" < ");
            finding.message += &format!("; {} {deed} in {frames}", rank.process().rank());
        }
        Ok(finding)
    }
}
