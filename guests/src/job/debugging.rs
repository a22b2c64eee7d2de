//! Where a debugger stops a rank. One run finds that out, and a second run stops there.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use rankle_mpi::Outcome;
use rankle_observation::{Address, CodeSite, Finding, FindingKind, Rank};
use rankle_sim_core::Map;

use super::{GuestRank, Job};
use crate::process::{Access, Gdb, Helper, Reply, ReplyNumber, Request, Session};

/// What is done for the rank that is to be debugged. Clones share what the first run has found.
#[derive(Debug, Clone)]
pub struct Debugger {
    rank: Rank,
    /// There is none in the first run.
    command: Option<Vec<String>>,
    stop: Arc<Mutex<Option<Stop>>>,
}

#[derive(Debug, Clone, Copy)]
struct Stop {
    moment: Moment,
    /// The address that the program's call, or its report of an access, returns to.
    site: u64,
}

#[derive(Debug, Clone, Copy)]
enum Moment {
    Reply(ReplyNumber),
    /// The site's first access to `data` once so many logs have been handed over.
    Access {
        logs: u64,
        data: u64,
    },
    /// The signal that the rank dies of.
    Signal,
}

/// What one run notes of that rank.
pub(super) struct Debugging {
    debugger: Debugger,
    /// Each call: its first ordinal, its site, and the first reply to it.
    calls: Vec<(u32, u64, ReplyNumber)>,
    logs: u64,
    /// The accesses of each site, each with the number of logs before its own.
    accesses: Map<u64, Vec<(Range<u64>, u64)>>,
    /// By the message of the finding.
    stops: Map<String, Stop>,
}

impl Debugger {
    /// One whose run only finds out where `rank` is at the first finding.
    pub fn rehearsing(rank: Rank) -> Self {
        Self { rank, command: None, stop: Arc::default() }
    }

    /// After that run, one that stops there under `gdb`, which is a program and its arguments.
    #[must_use]
    pub fn with_gdb(&self, gdb: Vec<String>) -> Self {
        assert!(!gdb.is_empty(), "a command has a program");
        Self { command: Some(gdb), ..self.clone() }
    }

    /// Whether the first run has found a place to stop at.
    pub fn has_stop(&self) -> bool {
        self.stop().is_some()
    }

    fn stop(&self) -> Option<Stop> {
        *self.stop.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn gdb(&self) -> Option<Gdb> {
        let Stop { moment, site } = self.stop()?;
        let reply = if let Moment::Reply(reply) = moment { Some(reply) } else { None };
        Some(Gdb { command: self.command.clone()?, reply, site })
    }
}

impl Debugging {
    pub(super) fn new(debugger: &Debugger, job: &mut crate::process::Job) -> RefCell<Self> {
        job.debug(debugger.rank.0, debugger.gdb());
        let (calls, logs, accesses, stops) = Default::default();
        RefCell::new(Self { debugger: debugger.clone(), calls, logs, accesses, stops })
    }

    /// The latest access of `site` to the data at fault, or else its latest of all.
    fn stop_at_access(&self, &CodeSite { address: site, data, .. }: &CodeSite) -> Option<Stop> {
        let accesses = self.accesses.get(&site)?;
        let exact = data.and_then(|data| {
            Some((data, accesses.iter().rfind(|(bytes, _)| bytes.contains(&data))?.1))
        });
        let (data, logs) =
            exact.or_else(|| accesses.last().map(|(bytes, logs)| (bytes.start, *logs)))?;
        Some(Stop { moment: Moment::Access { logs, data }, site })
    }

    /// The rank's own access or call among those of `finding`, or else the call that it is in.
    fn stop_at(&self, finding: &Finding, job: &crate::process::Job) -> Option<Stop> {
        let rank = self.debugger.rank;
        if let Some(access) = finding.sites.iter().rfind(|it| it.rank == rank) {
            return self.stop_at_access(access);
        }
        let involved = finding.calls.iter().find(|call| call.rank == rank);
        let (ordinal, thread) = involved.map_or((u32::MAX, 0), |it| (it.ordinal, it.thread));
        let mut own = self.calls.iter().rev().filter(|(_, _, reply)| reply.thread == thread);
        let latest = own.clone().next()?;
        // A finding that names no function is about the rank as it is now.
        let call =
            if finding.function.is_empty() { latest } else { own.find(|it| it.0 <= ordinal)? };
        let &(_, site, first_reply) = call;
        let moment = match job.is_alive(rank.0) {
            false if finding.kind == FindingKind::Crash => Moment::Signal,
            true if std::ptr::eq(call, latest) => Moment::Reply(job.next_reply(thread)),
            _ => Moment::Reply(first_reply),
        };
        Some(Stop { moment, site })
    }
}

impl Job {
    fn debugging_of(&self, rank: Rank) -> Option<std::cell::RefMut<'_, Debugging>> {
        Some(self.debugging.as_ref()?.borrow_mut()).filter(|it| it.debugger.rank == rank)
    }

    pub(super) fn note_finding_for_debugger(&self, finding: &Finding) {
        let Some(mut debugging) = self.debugging.as_ref().map(RefCell::borrow_mut) else { return };
        if let Some(stop) = debugging.stop_at(finding, &self.processes()) {
            debugging.stops.entry(finding.message.clone()).or_insert(stop);
        }
    }

    /// Ends either run. The ranks are still there, and gdb lasts until its session is dropped.
    pub(super) fn conclude_debugging(&self, outcome: &Outcome) -> Option<Session> {
        let Debugging { debugger, stops, calls, .. } = &*self.debugging.as_ref()?.borrow();
        let (mut job, rank) = (self.processes(), debugger.rank.0);
        if debugger.command.is_none() {
            // A finding that is made after the run has no moment of its own.
            let last =
                calls.last().map(|&(_, site, reply)| Stop { moment: Moment::Reply(reply), site });
            let stop =
                outcome.findings.first().and_then(|it| stops.get(&it.message).copied().or(last));
            *debugger.stop.lock().unwrap_or_else(PoisonError::into_inner) = stop;
        } else if let Some(Stop { moment: Moment::Reply(reply), .. }) = debugger.stop()
            && job.is_alive(rank)
            && job.next_reply(reply.thread) == reply
        {
            // The call never returns, so a callback that does no harm takes the place of its reply.
            let flush = job.helper(rank, Helper::FlushOutput);
            job.address_thread(rank, reply.thread);
            // The run is over, whatever comes of it.
            let _ = job.resume(rank, &Reply::Callback(flush, &[]), outcome.virtual_time);
        }
        job.take_session()
    }
}

impl GuestRank {
    pub(super) fn note_call_for_debugger(&self, site: u64) {
        if let Some(mut debugging) = self.job.debugging_of(self.process.rank()) {
            let call = self.process.next_call();
            debugging.calls.push((
                call.ordinal,
                site,
                self.job.processes().next_reply(call.thread),
            ));
        }
    }

    /// Takes note of the `log` that has come with `request`, and says if the next is to have the stop.
    pub(crate) fn note_log_for_debugger(&self, request: &Request, log: &[Access]) {
        let Some(mut debugging) = self.job.debugging_of(self.process.rank()) else { return };
        let earlier = debugging.logs;
        debugging.logs += 1;
        for &Access { site, start, end, .. } in log {
            debugging.accesses.entry(site).or_default().push((start..end, earlier));
        }
        if let Some(Stop { moment: Moment::Access { logs, data }, site }) =
            debugging.debugger.stop()
            && logs == debugging.logs
        {
            let sought = Access { site, start: data, end: data, kind: 0 };
            let address = Address(request.log.wrapping_sub(size_of::<Access>() as u64));
            // A rank that has garbled its request does not stop.
            let _ = self.process.store_unpolled(address, bytemuck::bytes_of(&sought));
        }
    }
}
