//! The one-sided protocol of a library that takes liberties. It stands for no real one.
//!
//! It sends no messages of its own: its ranks share their state, and pay a trip for each visit.

mod channel;
mod landing;

use std::cell::RefCell;
use std::rc::Rc;

use async_trait::async_trait;
use rankle_observation::{Address, Assertion, Epoch, Flush, Group, LockType, Operation};
use rankle_sim_core::Map;

use super::{Flavor, Osc};
use crate::comm::Comm;
use crate::error::Result;
use crate::liberty::Liberty;
use channel::{Channel, Gate, Target};

/// The liberties that it takes in this run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Habits {
    is_late: bool,
    reorders: bool,
    defers: bool,
    withdraws_order: bool,
    needs_target: bool,
}

impl Habits {
    /// There are none unless the schedule takes some liberty with windows.
    pub(crate) fn of(comm: &Comm) -> Option<Self> {
        let has = |liberty| comm.messaging().liberties.is_habit(liberty, comm.process().sim());
        let habits = Self {
            is_late: has(Liberty::LateCompletion),
            reorders: has(Liberty::AnyLandingOrder),
            defers: has(Liberty::DeferredSynchronisation),
            withdraws_order: has(Liberty::WaivedGuarantee),
            needs_target: has(Liberty::TargetMustCall),
        };
        (habits != Self::default()).then_some(habits)
    }
}

struct Liberal {
    comm: Comm,
    habits: Habits,
    targets: Rc<Vec<Rc<Target>>>,
    channels: RefCell<Map<u32, Rc<Channel>>>,
    /// Whether `MPI_Win_lock_all` is in force, and needs each lock to be taken.
    locks_all: std::cell::Cell<bool>,
}

pub(crate) async fn create(comm: Comm, flavor: Flavor, mut habits: Habits) -> Result<Box<dyn Osc>> {
    // Once an epoch is open, ranks may load each other's parts, and count on what was attached before it.
    habits.defers &= !matches!(flavor, Flavor::Shared | Flavor::Dynamic);
    let targets = comm.share(|| {
        comm.group().members().map(|rank| Target::new(comm.process().peer(rank))).collect()
    });
    comm.barrier().await?;
    let (channels, locks_all) = Default::default();
    Ok(Box::new(Liberal { comm, habits, targets, channels, locks_all }))
}

impl Liberal {
    fn own(&self) -> &Target {
        &self.targets[self.comm.rank() as usize]
    }

    fn channel(&self, target: u32) -> Rc<Channel> {
        let new = || {
            Channel::new(self.comm.process(), self.targets[target as usize].clone(), self.habits)
        };
        self.channels.borrow_mut().entry(target).or_insert_with(new).clone()
    }

    /// The channel to `target`, or all that have been used.
    fn channels(&self, target: Option<u32>) -> Vec<Rc<Channel>> {
        match target {
            Some(target) => vec![self.channel(target)],
            None => self.channels.borrow().values().cloned().collect(),
        }
    }

    fn channels_to(&self, group: &Group) -> Vec<Rc<Channel>> {
        let position =
            |member| self.comm.group().position(member).expect("a group has been validated");
        group.members().map(|member| self.channel(position(member))).collect()
    }

    async fn drain(&self, channels: &[Rc<Channel>]) {
        channels.iter().for_each(Channel::set_going);
        let process = self.comm.process();
        process.progress().await;
        for channel in channels {
            process.progress_until(|| channel.is_drained()).await;
        }
    }

    /// Waits at the gates that have just been queued, unless that may be put off.
    async fn open(&self, channels: &[Rc<Channel>], may_defer: bool) {
        if may_defer && self.habits.defers {
            self.comm.process().premise(|| "opens the epoch without waiting for its target".into());
        } else {
            self.drain(channels).await;
        }
    }
}

#[async_trait(?Send)]
impl Osc for Liberal {
    async fn access(&self, operation: &Rc<Operation>) -> Result {
        let channel = self.channel(operation.target_rank);
        match operation.epoch {
            Epoch::Fence => channel.add_gate(Gate::Fence(self.own().fences())),
            Epoch::Start => channel.add_gate(Gate::Post),
            Epoch::Lock(_) if self.locks_all.get() => channel.ask_for_lock(LockType::Shared),
            Epoch::Lock(_) => {}
        }
        channel.add_operation(operation);
        Ok(())
    }

    async fn free(&self) -> Result {
        self.comm.barrier().await
    }

    async fn fence(&self, assertions: &[Assertion]) -> Result {
        self.own().count_fence();
        if self.habits.defers && assertions.contains(&Assertion::NoPrecede) {
            self.open(&[], true).await;
            return Ok(());
        }
        self.drain(&self.channels(None)).await;
        self.comm.barrier().await
    }

    async fn post(&self, origins: &Group, _: &[Assertion]) -> Result {
        origins.members().for_each(|origin| self.own().count_post(origin));
        Ok(())
    }

    async fn start(&self, targets: &Group, _: &[Assertion]) -> Result {
        let channels = self.channels_to(targets);
        channels
            .iter()
            .filter(|_| !self.habits.defers)
            .for_each(|channel| channel.add_gate(Gate::Post));
        self.open(&channels, true).await;
        Ok(())
    }

    async fn complete(&self, targets: &Group) -> Result {
        let channels = self.channels_to(targets);
        self.drain(&channels).await;
        channels.iter().for_each(|channel| channel.count_complete());
        Ok(())
    }

    async fn wait(&self, origins: &Group) -> Result {
        for origin in origins.members() {
            self.comm.process().progress_until(|| self.own().is_completed_by(origin)).await;
        }
        Ok(())
    }

    async fn test(&self, origins: &Group) -> Result<bool> {
        self.comm.process().progress().await;
        Ok(origins.members().all(|origin| self.own().is_completed_by(origin)))
    }

    async fn lock(&self, target: u32, kind: LockType, assertions: &[Assertion]) -> Result {
        if !assertions.contains(&Assertion::NoCheck) {
            self.channel(target).ask_for_lock(kind);
            self.open(&self.channels(Some(target)), target != self.comm.rank()).await;
        }
        Ok(())
    }

    async fn unlock(&self, target: u32) -> Result {
        self.drain(&self.channels(Some(target))).await;
        self.channel(target).release();
        Ok(())
    }

    async fn lock_all(&self, assertions: &[Assertion]) -> Result {
        self.locks_all.set(!assertions.contains(&Assertion::NoCheck));
        for target in
            (0..self.comm.size()).filter(|&it| it == self.comm.rank() || !self.habits.defers)
        {
            self.lock(target, LockType::Shared, assertions).await?;
        }
        Ok(())
    }

    async fn unlock_all(&self) -> Result {
        let channels = self.channels(None);
        self.drain(&channels).await;
        channels.iter().for_each(|channel| channel.release());
        self.locks_all.set(false);
        Ok(())
    }

    async fn flush(&self, target: Option<u32>, depth: Flush) -> Result {
        let mut channels = self.channels(target);
        channels.retain(|channel| depth == Flush::Remote || !channel.complete_locally());
        self.drain(&channels).await;
        Ok(())
    }

    async fn attach(&self, _: Address, _: u64) -> Result {
        Ok(())
    }

    async fn detach(&self, _: Address) -> Result {
        Ok(())
    }
}
