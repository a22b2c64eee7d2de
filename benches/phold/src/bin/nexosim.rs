//! A model for each actor, on one thread. With a third argument, every actor has a port to every
//! other. Without, they send through one model of the network, which takes far fewer ports.

use std::time::Duration;

use nexosim::model::{Context, Model, schedulable};
use nexosim::ports::Output;
use nexosim::simulation::{Mailbox, SimInit};
use nexosim::time::MonotonicTime;
use phold::{TRAFFIC, Traffic};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
struct Meshed {
    ports: Vec<Output<()>>,
}

#[Model]
impl Meshed {
    #[nexosim(init)]
    async fn init(&mut self, context: &Context<Self>) {
        Self::pass_on(context);
    }

    fn receive(&mut self, (): (), context: &Context<Self>) {
        TRAFFIC.with_borrow_mut(Traffic::deliver);
        Self::pass_on(context);
    }

    fn pass_on(context: &Context<Self>) {
        if let Some((to, delay)) = TRAFFIC.with_borrow_mut(Traffic::draw) {
            context
                .schedule_event(Duration::from_nanos(delay), schedulable!(Self::emit), to)
                .unwrap();
        }
    }

    #[nexosim(schedulable)]
    async fn emit(&mut self, to: u32) {
        self.ports[to as usize].send(()).await;
    }
}

#[derive(Serialize, Deserialize)]
struct Leaf {
    uplink: Output<(u32, u64)>,
}

#[Model]
impl Leaf {
    #[nexosim(init)]
    async fn init(&mut self) {
        self.pass_on().await;
    }

    async fn receive(&mut self) {
        TRAFFIC.with_borrow_mut(Traffic::deliver);
        self.pass_on().await;
    }

    async fn pass_on(&mut self) {
        if let Some(message) = TRAFFIC.with_borrow_mut(Traffic::draw) {
            self.uplink.send(message).await;
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Network {
    ports: Vec<Output<()>>,
}

#[Model]
impl Network {
    fn carry(&mut self, (to, delay): (u32, u64), context: &Context<Self>) {
        context.schedule_event(Duration::from_nanos(delay), schedulable!(Self::emit), to).unwrap();
    }

    #[nexosim(schedulable)]
    async fn emit(&mut self, to: u32) {
        self.ports[to as usize].send(()).await;
    }
}

fn mesh(actors: usize, bench: SimInit) -> SimInit {
    let mailboxes: Vec<_> = (0..actors).map(|_| Mailbox::new()).collect();
    let addresses: Vec<_> = mailboxes.iter().map(Mailbox::address).collect();
    mailboxes.into_iter().fold(bench, |bench, mailbox| {
        let mut ports: Vec<_> = (0..actors).map(|_| Output::new()).collect();
        ports.iter_mut().zip(&addresses).for_each(|(port, to)| port.connect(Meshed::receive, to));
        bench.add_model(Meshed { ports }, mailbox, "actor")
    })
}

fn star(actors: usize, mut bench: SimInit) -> SimInit {
    let (centre, mut ports) = (Mailbox::with_capacity(actors), Vec::new());
    for _ in 0..actors {
        let (mailbox, mut uplink, mut port) = (Mailbox::new(), Output::new(), Output::new());
        uplink.connect(Network::carry, &centre);
        port.connect(Leaf::receive, &mailbox);
        ports.push(port);
        bench = bench.add_model(Leaf { uplink }, mailbox, "actor");
    }
    bench.add_model(Network { ports }, centre, "network")
}

fn main() {
    let wire = if std::env::args().len() > 3 { mesh } else { star };
    let bench = wire(TRAFFIC.with_borrow(|it| it.actors) as usize, SimInit::with_num_threads(1));
    bench.init(MonotonicTime::EPOCH).unwrap().run().unwrap();
    assert!(TRAFFIC.with_borrow(Traffic::is_over));
}
