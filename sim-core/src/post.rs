//! The executor's side of messages: which letters lie in which mailbox, and who waits there.

use crate::RecordId;

struct Letter {
    mailbox: u32,
    /// The one that was delivered there next.
    next: Option<u32>,
    /// The sender's latest record.
    cause: Option<RecordId>,
}

#[derive(Clone, Default)]
struct Mailbox {
    /// The first and the last of its letters.
    ends: Option<(u32, u32)>,
    /// The slot of the task that waits.
    waiter: Option<u32>,
}

#[derive(Default)]
pub(crate) struct Post {
    letters: Vec<Letter>,
    vacant: Vec<u32>,
    mailboxes: Vec<Mailbox>,
}

impl Post {
    /// Returns the number of the first.
    pub(crate) fn add_mailboxes(&mut self, count: u32) -> u32 {
        let first = self.mailboxes.len();
        self.mailboxes.resize(first + count as usize, Mailbox::default());
        first as u32
    }

    #[inline]
    pub(crate) fn address(&mut self, mailbox: u32, cause: Option<RecordId>) -> u32 {
        let letter = Letter { mailbox, next: None, cause };
        let Some(number) = self.vacant.pop() else {
            self.letters.push(letter);
            return self.letters.len() as u32 - 1;
        };
        self.letters[number as usize] = letter;
        number
    }

    /// The task that waits at the mailbox that a letter is for.
    #[inline]
    pub(crate) fn waiter(&self, number: u32) -> Option<u32> {
        self.mailboxes[self.letters[number as usize].mailbox as usize].waiter
    }

    /// Returns the task that waits for it, if one does, and the letter's cause.
    #[inline]
    pub(crate) fn deliver(&mut self, number: u32) -> Option<(u32, Option<RecordId>)> {
        let Letter { mailbox, cause, .. } = self.letters[number as usize];
        let Mailbox { ends, waiter } = &mut self.mailboxes[mailbox as usize];
        if let Some((_, last)) = *ends {
            self.letters[last as usize].next = Some(number);
        }
        *ends = Some((ends.map_or(number, |(first, _)| first), number));
        waiter.take().map(|slot| (slot, cause))
    }

    /// Takes the first letter out of `mailbox`, or else leaves the task in `slot` waiting for one.
    #[inline]
    pub(crate) fn collect(&mut self, mailbox: u32, slot: Option<u32>) -> Option<u32> {
        let Mailbox { ends, waiter } = &mut self.mailboxes[mailbox as usize];
        let Some((first, last)) = *ends else {
            *waiter = slot;
            return None;
        };
        *ends = self.letters[first as usize].next.map(|next| (next, last));
        self.vacant.push(first);
        Some(first)
    }
}
