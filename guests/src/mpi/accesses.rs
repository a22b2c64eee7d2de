//! The loads and stores that an instrumented process has logged. The other end is `guests/c/accesses.c`.

use bytemuck::Zeroable;
use rankle_observation::{Address, LocalAccess, LocalKind, Note, NoteKind, Observation};

use super::rank::CRank;
use crate::job::{Activity, Ended};
use crate::process::{Access, AccessKind, LOG_MAX, Report, Request};

const UNSEEN: &str =
    "the program is not instrumented, so races with its own loads and stores were not looked for";

impl CRank {
    /// Shows the checkers what the process did on its way to `request`.
    pub(super) fn take_accesses(&self, request: &Request) -> Result<(), Ended> {
        let process = self.mpi.process();
        if request.log == 0 && !process.watched().is_empty() {
            process.add_note(Note::new(NoteKind::Unseen, UNSEEN));
        }
        if request.logged == 0 {
            self.guest.note_log_for_debugger(request, &[]);
            return Ok(());
        }
        let mut log = vec![Access::zeroed(); request.logged.min(LOG_MAX) as usize];
        let read = process.load(Address(request.log), bytemuck::cast_slice_mut(&mut log));
        read.map_err(|_| self.guest.garbled())?;
        log.retain(|it| it.start < it.end);
        // A loop down the columns of an array leaves pieces that join up.
        log.sort_unstable_by_key(|it| (it.kind, it.site, it.start));
        log.dedup_by(|next, run| {
            let joins = (next.kind, next.site) == (run.kind, run.site) && next.start <= run.end;
            run.end = if joins { run.end.max(next.end) } else { run.end };
            joins
        });
        self.guest.note_log_for_debugger(request, &log);
        for Access { site, start, end, kind } in log {
            let kind = match kind.try_into().map_err(|()| self.guest.garbled())? {
                AccessKind::Load => LocalKind::Load,
                AccessKind::VolatileLoad => LocalKind::VolatileLoad,
                AccessKind::Store => LocalKind::Store,
                AccessKind::Free => LocalKind::Free,
            };
            self.guest.job.processes().notice_site(self.guest.number(), site);
            if kind == LocalKind::Store {
                process.note_stores();
            }
            process.observe(Observation::Accessed(
                process.rank(),
                &LocalAccess { kind, bytes: start..end, site },
            ));
        }
        Ok(())
    }

    /// Answers a request named `report`. The other ranks run meanwhile, since the process may be waiting.
    pub(super) async fn hear_report(&self, request: &Request) -> Result<i64, Ended> {
        let (process, [report, address, ..]) =
            (self.mpi.process(), request.arguments.map(|it| it as u64));
        let report = report.try_into().map_err(|()| self.guest.garbled())?;
        let (deed, synchronised) = match report {
            Report::FullLog => return Ok(0),
            Report::NewThread => return self.make_thread_channel(),
            Report::ThreadStarted => return self.start_thread(request).await.map(|()| 0),
            Report::ThreadEnds => return Err(self.end_thread(request).await),
            Report::Repeats => ("a load", None),
            Report::Atomic => ("an atomic", Some(Some(Address(address)))),
            Report::Fence => ("a memory fence", Some(None)),
        };
        self.guest.note_call(deed, Activity::LocalPoll, request.site).await;
        self.guest.look_for_cycle(deed, request).await;
        process.charge(process.cpu().atomic);
        process.settle().await;
        if let Some(address) = synchronised {
            process.observe(Observation::Synchronised(process.rank(), address));
        }
        Ok(0)
    }
}
