//! Proves that a polling loop of a process is endless, by finding that its state repeats.
//!
//! At a call, the registers that outlive it are on the stack. So the top of the stack tells a loop that
//! counts from one that may repeat, and only then is all the memory of the process read.

use rankle_machine::host::{PATIENCE, Process};
use rankle_observation::{Loop, Observation, Round};
use rankle_sim_core::Digest;

use super::GuestRank;
use crate::process::Request;

/// The frames of the shim, and of the loop or its nearest callee.
const STACK_BYTES: usize = 1536;

/// One polling loop, from when it has outlasted its patience.
pub(super) struct Cycle {
    /// The job's advances and overtakings when last looked at, and the rounds since it advanced.
    advances: u64,
    overtakings: u32,
    stalled: u64,
    /// So many of those pass before a look. It doubles each time that one fails.
    patience: u64,
    mark: Option<Mark>,
}

/// A point in the loop.
struct Mark {
    call: Digest,
    memory: Digest,
    /// The rounds since it was last met, and whether the memory then was as the time before.
    age: u16,
    has_repeated: Option<bool>,
}

impl Cycle {
    pub(super) fn is_proven(&self) -> bool {
        self.mark.as_ref().is_some_and(|mark| mark.has_repeated == Some(true))
    }

    /// Counts a round, and says whether the job has stood still for long enough to be worth a look.
    fn is_due(&mut self, process: &Process) -> bool {
        let (standstill, sim) = (process.standstill(), process.sim());
        let is_moving = !standstill.is_total || standstill.advances != self.advances;
        (self.advances, self.stalled) =
            (standstill.advances, if is_moving { 0 } else { self.stalled + 1 });
        let is_quiet = sim.horizon() <= sim.now() || self.mark.is_some();
        self.stalled >= self.patience * if is_quiet { 1 } else { 4 }
    }

    pub(super) fn start_over(&mut self, process: &Process) {
        if self.mark.take().is_some() {
            self.put_off();
            self.report(process, Round::Changed);
        }
    }

    fn put_off(&mut self) {
        self.patience = self.stalled.max(self.patience) * 2;
    }

    fn report(&mut self, process: &Process, round: Round) {
        process.observe(Observation::PollRound(process.thread_id(), round));
        self.advances = process.standstill().advances;
    }
}

impl GuestRank {
    /// Takes `request`, a call of `function`, as a round of a polling loop if the rank is in one.
    pub(crate) async fn look_for_cycle(&self, function: &str, request: &Request) {
        let process = &self.process;
        let is_polling = self.job.histories[self.number() as usize]
            .borrow_mut()
            .pace(self.thread())
            .polls
            .is_long();
        let cycle = self.cycles.borrow_mut().swap_remove(&self.thread());
        let mut cycle = match (cycle, is_polling) {
            (None, false) => return,
            (Some(_), false) => {
                return process.observe(Observation::PollEnded(process.thread_id()));
            }
            (Some(cycle), true) => cycle,
            (None, true) => {
                let place = self.job.processes().place(self.number(), request.site);
                let call = place.map_or(function.into(), |place| format!("{function} at {place}"));
                process.observe(Observation::PollBegan(process.thread_id(), Loop::Inferred(&call)));
                Cycle {
                    advances: 0,
                    overtakings: 0,
                    stalled: 0,
                    patience: (PATIENCE / 4).into(),
                    mark: None,
                }
            }
        };
        if cycle.is_due(process) && self.has_come_round(&mut cycle, request) {
            let overtakings = process.standstill().overtakings;
            // A pause would let in a rank that this loop starves.
            if std::mem::replace(&mut cycle.overtakings, overtakings) < overtakings {
                cycle.report(process, Round::Repeated);
                cycle.put_off();
            } else {
                process.end_cycle().await;
            }
        }
        self.cycles.borrow_mut().insert(self.thread(), cycle);
    }

    fn has_come_round(&self, cycle: &mut Cycle, request: &Request) -> bool {
        let (processes, mut stack) = (self.job.processes(), [0; STACK_BYTES]);
        let is_readable = processes.read(self.number(), request.scratch as u64, &mut stack).is_ok();
        let call = Digest::default().with_bytes(bytemuck::bytes_of(request)).with_bytes(&stack);
        let memory = match &mut cycle.mark {
            Some(mark) if mark.call != call && mark.age < PATIENCE => {
                mark.age += 1;
                return false;
            }
            Some(mark) if mark.call != call => None,
            _ => processes.state_digest(self.number(), request).filter(|_| is_readable),
        };
        drop(processes);
        let has_repeated = cycle.mark.as_ref().map(|mark| Some(mark.memory) == memory);
        let has_failed_before =
            cycle.mark.as_ref().is_some_and(|it| it.has_repeated == Some(false));
        let memory = memory.filter(|_| !has_failed_before || has_repeated == Some(true));
        cycle.mark = memory.map(|memory| Mark { call, memory, age: 0, has_repeated });
        if cycle.mark.is_none() {
            cycle.put_off();
        }
        if has_repeated != Some(true) {
            cycle.report(&self.process, Round::Changed);
        }
        has_repeated == Some(true)
    }
}
