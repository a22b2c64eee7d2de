//! A rank whose threads take turns. rankle holds each of their waits on a futex, and lets one thread go
//! on only when all are at rest. All send their calls down the rank's channel, and each has a channel
//! of its own for the replies.

use std::os::fd::OwnedFd;

use rankle_sim_core::{Map, Time};

use super::channel::{Channel, Reply};
use super::error::{Attempt, HostError};
use super::job::{Guest, Job};
use super::seccomp::{Answer, Trap};

/// The channel of a thread that has yet to start.
pub struct ThreadChannel(Channel);

#[derive(Default)]
pub(super) struct Threads {
    channels: Map<u8, Channel>,
    /// The one that replies go to.
    addressee: u8,
    /// The call with which one is waking another.
    pub(super) waking: Option<Trap>,
}

impl Guest {
    pub(super) fn addressee(&self) -> u8 {
        self.threads.as_ref().map_or(0, |threads| threads.addressee)
    }

    pub(super) fn reply_channel(&self) -> Option<&Channel> {
        let own =
            self.threads.as_ref().and_then(|threads| threads.channels.get(&threads.addressee));
        own.or(self.channel.as_ref())
    }
}

impl Job {
    /// Whether the rank has begun to start threads that take turns.
    pub fn has_threads(&self, rank: u32) -> bool {
        self.guests[rank as usize].threads.is_some()
    }

    /// Both ends of a channel for a thread that a rank is about to start.
    pub fn make_thread_channel(
        &mut self,
        rank: u32,
    ) -> Result<(ThreadChannel, OwnedFd), HostError> {
        self.guests[rank as usize].threads.get_or_insert_default();
        Channel::pair().map(|(ours, theirs)| (ThreadChannel(ours), theirs)).to("make a channel")
    }

    /// Gives that thread its `number`. Without one, it is left to the host.
    pub fn admit_thread(
        &mut self,
        rank: u32,
        number: Option<u8>,
        ThreadChannel(channel): ThreadChannel,
    ) {
        match (number, &mut self.guests[rank as usize].threads) {
            (Some(number), Some(threads)) => drop(threads.channels.insert(number, channel)),
            // A failure means that the rank has ended, which its next turn shows.
            _ => drop(channel.reply(&Reply::Return(-1).response())),
        }
    }

    /// Has replies go to this thread from now on.
    pub fn address_thread(&mut self, rank: u32, number: u8) {
        self.guests[rank as usize]
            .threads
            .iter_mut()
            .for_each(|threads| threads.addressee = number);
    }

    /// Lets the thread that is [waking another](super::Event::Wakes) go on, after `delay`.
    pub fn delay_waker(&mut self, rank: u32, now: Time, delay: Time) -> Result<(), HostError> {
        let guest = &mut self.guests[rank as usize];
        let trap = guest
            .threads
            .as_mut()
            .and_then(|it| it.waking.take())
            .expect("a thread is waking another");
        if delay > Time::ZERO {
            guest.waits.put_off(trap, now, now + delay);
            return Ok(());
        }
        self.stage.sandbox.listener.answer(&trap, Answer::Proceed).to("answer a system call")
    }

    /// When a thread that is in no call may next be able to go on.
    pub fn next_wake(&self, rank: u32, now: Time) -> Option<Time> {
        let guest = &self.guests[rank as usize];
        guest.waits.is_any_futex_changed().then_some(now).or_else(|| guest.next_deadline(now))
    }
}
