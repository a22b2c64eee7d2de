//! A task for each actor, and one for each message, as the models have for each transfer.

use std::cell::Cell;
use std::rc::Rc;

use phold::{TRAFFIC, Traffic};
use rankle_sim_core::{Config, Sim, TaskId, Time};

#[derive(Clone, Default)]
struct Inbox {
    unread: Cell<u32>,
    reader: Cell<Option<TaskId>>,
}

async fn carry(sim: Sim, inboxes: Rc<[Inbox]>, to: u32, delay: Time) {
    sim.sleep(delay).await;
    let inbox = &inboxes[to as usize];
    inbox.unread.update(|unread| unread + 1);
    sim.wake(inbox.reader.get().expect("every actor is spawned before the run"));
}

async fn act(sim: Sim, inboxes: Rc<[Inbox]>, own: usize) {
    loop {
        if let Some((to, delay)) = TRAFFIC.with_borrow_mut(Traffic::draw) {
            sim.spawn(carry(sim.clone(), inboxes.clone(), to, Time::from_ns(delay)));
        }
        while inboxes[own].unread.get() == 0 {
            sim.park().await;
        }
        inboxes[own].unread.update(|unread| unread - 1);
        TRAFFIC.with_borrow_mut(Traffic::deliver);
    }
}

fn main() {
    let (sim, actors) = (Sim::new(Config::default()), TRAFFIC.with_borrow(|it| it.actors));
    let inboxes: Rc<[Inbox]> = vec![Inbox::default(); actors as usize].into();
    for (own, inbox) in inboxes.iter().enumerate() {
        inbox.reader.set(Some(sim.spawn(act(sim.clone(), inboxes.clone(), own))));
    }
    sim.run();
    assert!(TRAFFIC.with_borrow(Traffic::is_over));
}
