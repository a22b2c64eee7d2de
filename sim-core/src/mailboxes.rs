//! Messages between tasks, in virtual time.

use std::cell::RefCell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::Poll;

use crate::{Sim, Time};

/// Numbered mailboxes for messages of one type. Clones are the same mailboxes.
///
/// A message costs one event, and no task or allocation of its own. Messages arrive by deadline,
/// and with equal deadlines in the order they were sent. Each mailbox is for one task to read.
///
/// ```
/// use rankle_sim_core::{Config, Mailboxes, Sim, Time};
///
/// let sim = Sim::new(Config::default());
/// let mail = Mailboxes::new(&sim, 1);
/// mail.send(0, Time::from_us(2), "second");
/// mail.send(0, Time::from_us(1), "first");
/// sim.spawn(async move { assert_eq!(mail.receive(0).await, "first") });
/// sim.run();
/// ```
pub struct Mailboxes<T>(Rc<Shared<T>>);

struct Shared<T> {
    sim: Sim,
    /// The executor's number for mailbox 0.
    first: u32,
    count: u32,
    /// By the executor's number for the letter.
    contents: RefCell<Vec<Option<T>>>,
}

impl<T> Clone for Mailboxes<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Mailboxes<T> {
    /// `count` empty ones, numbered from 0.
    pub fn new(sim: &Sim, count: u32) -> Self {
        let first = sim.executor().post.add_mailboxes(count);
        Self(Rc::new(Shared { sim: sim.clone(), first, count, contents: RefCell::default() }))
    }

    /// Has `message` arrive after `delay`. One for a mailbox that does not exist is lost.
    #[inline]
    pub fn send(&self, to: u32, delay: Time, message: T) {
        if to >= self.0.count {
            return;
        }
        let letter = self.0.sim.executor().send(self.0.first + to, delay) as usize;
        let mut contents = self.0.contents.borrow_mut();
        if contents.len() <= letter {
            contents.resize_with(letter + 1, || None);
        }
        contents[letter] = Some(message);
    }

    /// Waits for the next message in mailbox `own`.
    #[inline]
    pub fn receive(&self, own: u32) -> impl Future<Output = T> {
        poll_fn(move |_| {
            let letter =
                (own < self.0.count).then(|| self.0.sim.executor().collect(self.0.first + own));
            let message = letter
                .flatten()
                .and_then(|letter| self.0.contents.borrow_mut()[letter as usize].take());
            message.map_or(Poll::Pending, Poll::Ready)
        })
    }
}
