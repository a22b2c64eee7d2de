//! Completion queues and counters. Reading one is what makes progress.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::mem::offset_of;
use std::rc::Rc;

use rankle_machine::transport::CompletionEntry;
use rankle_observation::Address;
use rankle_sim_core::Time;

use super::Provider;
use super::abi::*;
use crate::client::{Client, Ptr, Served, failure};

pub(super) struct Queue {
    /// Each format is a longer start of the error's.
    entry_bytes: usize,
    entries: RefCell<VecDeque<Entry>>,
}

#[derive(Default)]
pub(super) struct Counter {
    successes: Cell<u64>,
    pub(super) errors: Cell<u64>,
}

/// How one side of an endpoint reports.
pub(super) struct Reporting {
    /// The flags of a call that takes none.
    pub(super) usual_flags: u64,
    /// With whether it takes only the completions that are asked for.
    queue: OnceCell<(Rc<Queue>, bool)>,
    /// Each with the kinds of operation that it counts.
    counters: RefCell<Vec<(Rc<Counter>, u64)>>,
}

impl Queue {
    pub(super) fn new(format: i32) -> Self {
        let entry_bytes = match format {
            FI_CQ_FORMAT_MSG => offset_of!(Entry, buf),
            FI_CQ_FORMAT_DATA => offset_of!(Entry, tag),
            FI_CQ_FORMAT_TAGGED => offset_of!(Entry, olen),
            _ => offset_of!(Entry, flags),
        };
        Self { entry_bytes, entries: RefCell::default() }
    }
}

impl Reporting {
    pub(super) fn new(usual_flags: u64) -> Self {
        Self { usual_flags, queue: OnceCell::new(), counters: RefCell::default() }
    }

    pub(super) fn bind_queue(&self, queue: &Rc<Queue>, flags: u64) -> bool {
        self.queue.set((queue.clone(), flags & FI_SELECTIVE_COMPLETION != 0)).is_ok()
    }

    pub(super) fn bind_counter(&self, counter: &Rc<Counter>, kinds: u64) -> bool {
        self.counters.borrow_mut().push((counter.clone(), kinds));
        true
    }

    /// `flags`, with `FI_COMPLETION` if every operation gets an entry.
    pub(super) fn completed(&self, flags: u64) -> u64 {
        let is_selective = self.queue.get().is_some_and(|it| it.1);
        if is_selective { flags } else { flags | FI_COMPLETION }
    }

    /// Reports the end of an operation that was posted with `flags`. An error always gets an entry.
    pub(super) fn report(&self, entry: Entry, flags: u64) {
        let kind = entry.flags & (FI_SEND | FI_RECV | FI_READ | FI_WRITE);
        for (counter, _) in self.counters.borrow().iter().filter(|(_, kinds)| kinds & kind != 0) {
            let count = if entry.err == 0 { &counter.successes } else { &counter.errors };
            count.update(|count| count + 1);
        }
        if let Some((queue, _)) =
            self.queue.get().filter(|_| flags & FI_COMPLETION != 0 || entry.err != 0)
        {
            queue.entries.borrow_mut().push_back(entry);
        }
    }
}

impl Provider {
    /// Passes on what the NIC has reported. Returns whether there was anything.
    fn collect(&self, client: &Client) -> Served<bool> {
        let mut is_any = false;
        while let Some(CompletionEntry::Transferred { context, result }) = self.completions.read() {
            is_any = true;
            self.finish_part(client, context, result);
        }
        while let Some(CompletionEntry::Transferred { context, .. }) = self.mailbox.arrivals.read()
        {
            is_any = true;
            client.note_progress();
            let message = self.mailbox.messages.borrow_mut().swap_remove(&context);
            let message = message.expect("a message arrives once");
            message.to.clone().take_in(client, message)?;
        }
        Ok(is_any)
    }

    pub(super) async fn read_queue(
        &self,
        client: &Client,
        cq: Fid,
        into: Address,
        most: u64,
    ) -> Served {
        let queue = self.queue(cq)?;
        if queue.entries.borrow().is_empty() {
            client.poll("fi_cq_read", || self.collect(client)).await?;
        }
        let (mut entries, mut bytes) = (queue.entries.borrow_mut(), Vec::new());
        let count = entries.iter().take(most as usize).take_while(|entry| entry.err == 0).count();
        if count == 0 {
            return match entries.front() {
                None => failure(libc::EAGAIN),
                Some(entry) if entry.err != 0 => failure(FI_EAVAIL),
                // A read of no entries only drives progress.
                Some(_) => Ok(0),
            };
        }
        for entry in entries.drain(..count) {
            bytes.extend(&bytemuck::bytes_of(&entry)[..queue.entry_bytes]);
        }
        client.note_news();
        client.store(into, &bytes).map(|()| count as i64)
    }

    pub(super) fn read_error(&self, client: &Client, cq: Fid, into: Ptr<Entry>) -> Served {
        let queue = self.queue(cq)?;
        let mut entries = queue.entries.borrow_mut();
        let Some(&entry) = entries.front().filter(|entry| entry.err != 0) else {
            return failure(libc::EAGAIN);
        };
        entries.pop_front();
        into.write(client, entry).map(|()| 1)
    }

    pub(super) async fn read_counter(&self, client: &Client, cntr: Fid) -> Served {
        let counter = self.counter(cntr)?;
        client.poll("fi_cntr_read", || self.collect(client)).await?;
        Ok(counter.successes.get() as i64)
    }

    pub(super) async fn await_counter(
        &self,
        client: &Client,
        cntr: Fid,
        threshold: u64,
        milliseconds: i32,
    ) -> Served {
        let (counter, start) = (self.counter(cntr)?, client.guest.now());
        let (errors, limit) = (counter.errors.get(), u64::try_from(milliseconds).ok());
        while counter.successes.get() < threshold {
            client.poll("fi_cntr_wait", || self.collect(client)).await?;
            if counter.errors.get() > errors {
                return failure(FI_EAVAIL);
            }
            let is_over =
                limit.is_some_and(|it| client.guest.now() - start >= Time::from_us(1000 * it));
            if is_over && counter.successes.get() < threshold {
                return failure(libc::ETIMEDOUT);
            }
        }
        Ok(0)
    }
}
