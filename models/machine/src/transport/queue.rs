//! Completion queues: how a process learns of messages, and of its own transfers one by one.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fmt;
use std::rc::Rc;

use super::{Endpoint, Message};
use crate::host::{AccessError, Process};

/// One entry of a [`CompletionQueue`].
pub enum CompletionEntry {
    /// A message has come, over this endpoint of its sender's.
    Received(Endpoint, Message),
    /// A transfer that was [posted](Endpoint::post) is over.
    Transferred {
        /// The number that was posted with it.
        context: u64,
        /// The old value if it was an atomic and otherwise 0, or why the peer's NIC refused it.
        result: Result<u64, AccessError>,
    },
}

/// A queue of completions, as from `fi_cq_open` or `ibv_create_cq`. Clones are the same queue.
///
/// An entry is written inside the progress engine of the process that it concerns, so a client
/// calls [`Process::progress`] and then [`read`](Self::read).
#[derive(Clone, Default)]
pub struct CompletionQueue(Rc<Queue>);

#[derive(Default)]
struct Queue {
    entries: RefCell<VecDeque<CompletionEntry>>,
    handler: Option<Handler>,
}

type Handler = Box<dyn Fn(&CompletionQueue)>;

impl CompletionQueue {
    /// A queue that calls `handler` as each entry is written, so that it can be read at once. Such
    /// a queue can serve every process of a job.
    pub fn with_handler(handler: impl Fn(&Self) + 'static) -> Self {
        Self(Rc::new(Queue { entries: RefCell::default(), handler: Some(Box::new(handler)) }))
    }

    /// Takes the oldest entry, if there is one.
    #[inline]
    pub fn read(&self) -> Option<CompletionEntry> {
        self.0.entries.borrow_mut().pop_front()
    }

    /// Has `process` make progress until there is an entry, and takes it, as `fi_cq_sread` does.
    pub async fn wait(&self, process: &Process) -> CompletionEntry {
        process.progress_until(|| !self.0.entries.borrow().is_empty()).await;
        self.read().expect("an entry has come")
    }

    #[inline]
    pub(super) fn write(&self, entry: CompletionEntry) {
        self.0.entries.borrow_mut().push_back(entry);
        if let Some(handler) = &self.0.handler {
            handler(self);
        }
    }
}

impl fmt::Debug for CompletionQueue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("CompletionQueue")
            .field("entries", &self.0.entries.borrow().len())
            .finish()
    }
}
