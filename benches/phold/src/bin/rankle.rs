//! A task and a mailbox for each actor.

use phold::{TRAFFIC, Traffic};
use rankle_sim_core::{Config, Mailboxes, Sim, Time};

fn main() {
    let (sim, actors) = (Sim::new(Config::default()), TRAFFIC.with_borrow(|it| it.actors));
    let mail = Mailboxes::new(&sim, actors);
    for own in 0..actors {
        let mail = mail.clone();
        sim.spawn(async move {
            loop {
                if let Some((to, delay)) = TRAFFIC.with_borrow_mut(Traffic::draw) {
                    mail.send(to, Time::from_ns(delay), ());
                }
                mail.receive(own).await;
                TRAFFIC.with_borrow_mut(Traffic::deliver);
            }
        });
    }
    sim.run();
    assert!(TRAFFIC.with_borrow(Traffic::is_over));
}
