//! A task and a channel for each actor. A channel has no delay, so each message is a task that sleeps.

use std::sync::Arc;
use std::time::Duration;

use futures_channel::mpsc::unbounded;
use futures_util::StreamExt;
use phold::{TRAFFIC, Traffic};

fn main() {
    let runtime = madsim::runtime::Runtime::with_seed_and_config(0, Default::default());
    let (node, (announce_end, mut end)) = (runtime.create_node().build(), unbounded());
    let channels = (0..TRAFFIC.with_borrow(|it| it.actors)).map(|_| unbounded::<()>());
    let (senders, inboxes): (Vec<_>, Vec<_>) = channels.unzip();
    let senders = Arc::new(senders);
    for mut inbox in inboxes {
        let (senders, announce_end) = (senders.clone(), announce_end.clone());
        node.spawn(async move {
            while !TRAFFIC.with_borrow(Traffic::is_over) {
                if let Some((to, delay)) = TRAFFIC.with_borrow_mut(Traffic::draw) {
                    let senders = senders.clone();
                    madsim::task::spawn(async move {
                        madsim::time::sleep(Duration::from_nanos(delay)).await;
                        senders[to as usize].unbounded_send(()).unwrap();
                    });
                }
                inbox.next().await;
                TRAFFIC.with_borrow_mut(Traffic::deliver);
            }
            announce_end.unbounded_send(()).unwrap();
        });
    }
    runtime.block_on(async move { end.next().await });
}
