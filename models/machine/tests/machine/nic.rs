//! Sends, completion queues and registered regions, on every transport.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::Machine;
use rankle_machine::host::{AccessError, Atomic, Location, Payload, Process, RemoteKey};
use rankle_machine::pmix::{Effort, Fence, Scope};
use rankle_machine::transport::{
    Action, CompletionEntry, CompletionQueue, Counter, Endpoint, Message, TransportKind,
};
use rankle_observation::{Address, FindingKind, Rank};
use rankle_sim_core::Time;

use crate::Job;

const KINDS: [TransportKind; 4] =
    [TransportKind::Rdma, TransportKind::Ugni, TransportKind::Tcp, TransportKind::SharedMemory];

pub(crate) fn to_peer(machine: &Machine, process: &Process) -> Endpoint {
    machine.network().endpoint(process, Rank(1 - process.rank().0), |_| true).unwrap()
}

async fn receive(queue: &CompletionQueue, process: &Process) -> (Endpoint, Message) {
    match queue.wait(process).await {
        CompletionEntry::Received(endpoint, message) => (endpoint, message),
        CompletionEntry::Transferred { .. } => panic!("no transfer was posted"),
    }
}

/// Posts `action` and waits for its entry.
async fn post(endpoint: &Endpoint, action: Action, remote: Location) -> Result<u64, AccessError> {
    let queue = CompletionQueue::default();
    endpoint.post(action, remote, None, &queue, 77);
    match queue.wait(endpoint.local()).await {
        CompletionEntry::Transferred { context: 77, result } => result,
        _ => panic!("the entry is not the transfer's"),
    }
}

/// Each rank registers the first 16 of 32 bytes. Returns its own address and key, and its peer's.
async fn swap_regions(machine: &Machine, process: &Process) -> [(Address, RemoteKey); 2] {
    let (pmix, base) = (machine.pmix(), process.allocate(32).unwrap());
    let key = machine.network().register(process, base, 16);
    pmix.put(process, "region", &[base.0, key.0].map(u64::to_le_bytes).concat(), Scope::Global, 32);
    pmix.commit(process).await;
    let card = pmix.get(process, Rank(1 - process.rank().0), "region", Effort::Blocking).await;
    let word = |nth: usize| u64::from_le_bytes(card.as_ref().unwrap().as_chunks().0[nth]);
    [(base, key), (Address(word(0)), RemoteKey(word(1)))]
}

#[test]
fn a_send_brings_its_header_and_its_bytes_and_the_way_back() {
    for kind in KINDS {
        let queues = [(); 2].map(|()| CompletionQueue::default());
        Job::over(kind).run(async move |machine, process| {
            machine.pmix().fence(process, Fence::Barrier).await;
            let ping = Message::new([1, u64::MAX], (0..=200).collect());
            if process.rank() == Rank(0) {
                to_peer(machine, process).send(ping.clone(), &queues[1]);
                assert_eq!(receive(&queues[0], process).await.1, ping);
            } else {
                let (endpoint, message) = receive(&queues[1], process).await;
                assert_eq!(endpoint.local().rank(), Rank(0));
                endpoint.reversed().send(message, &queues[0]);
            }
        });
    }
}

#[test]
fn a_message_enters_a_queue_only_when_its_receiver_makes_progress() {
    let queue = CompletionQueue::default();
    Job::over(TransportKind::Rdma).run(async move |machine, process| {
        if process.rank() == Rank(0) {
            return to_peer(machine, process).send(Message::new([0; 2], Payload::new()), &queue);
        }
        process.sim().sleep(Time::from_secs(1)).await;
        assert!(queue.read().is_none());
        process.progress().await;
        assert!(queue.read().is_some() && queue.read().is_none());
    });
}

#[test]
fn tagged_messages_keep_their_order_on_a_nic_that_keeps_none() {
    let in_order = |seed, send: fn(Endpoint, Message, &CompletionQueue)| {
        let (queue, order) = (CompletionQueue::default(), Rc::new(RefCell::new(Vec::new())));
        let (job, seen) =
            (Job { seed: Some(seed), ..Job::over(TransportKind::Rdma) }, order.clone());
        job.run(async move |machine, process| {
            for nth in 0..8 {
                if process.rank() == Rank(0) {
                    send(to_peer(machine, process), Message::new([nth, 0], Payload::new()), &queue);
                } else {
                    let (_, message) = receive(&queue, process).await;
                    seen.borrow_mut().push(message.header[0]);
                }
            }
        });
        order.take().is_sorted()
    };
    assert!((0..100).all(|seed| in_order(seed, Endpoint::send_tagged)));
    assert!(!(0..100).all(|seed| in_order(seed, Endpoint::send)));
}

#[test]
fn a_message_costs_its_payload_unless_it_says_otherwise() {
    let bytes = |message: Message| {
        let machine = Job::over(TransportKind::Rdma).run(async move |machine, process| {
            if process.rank() == Rank(0) {
                to_peer(machine, process).send(message.clone(), &CompletionQueue::default());
            }
        });
        machine.metrics()["fabric_bytes"]
    };
    let (empty, full) =
        (Message::new([0; 2], Payload::new()), Message::new([0; 2], (0..100).collect()));
    assert_eq!(bytes(full), bytes(empty.clone()) + 100);
    assert_eq!(
        bytes(empty.clone().with_wire_bytes(1000)),
        bytes(empty) - Message::HEADER_BYTES + 1000
    );
}

#[test]
fn the_right_key_lets_puts_atomics_and_gets_through() {
    for kind in KINDS {
        Job::over(kind).run(async |machine, process| {
            let [(own, _), (base, key)] = swap_regions(machine, process).await;
            let (endpoint, local) = (to_peer(machine, process), own + 16);
            let last_word = Location::Registered(endpoint.peer().rank(), base + 8, key);
            let buffer = Location::Application(process.rank(), local);
            process.store(local, &40u64.to_le_bytes()).unwrap();
            assert_eq!(
                post(&endpoint, Action::Put(buffer.clone(), 8), last_word.clone()).await,
                Ok(0)
            );
            assert_eq!(
                post(&endpoint, Action::Atomic(Atomic::add(2)), last_word.clone()).await,
                Ok(40)
            );
            assert_eq!(post(&endpoint, Action::Get(buffer.clone(), 8), last_word).await, Ok(0));
            assert_eq!(*process.read(&buffer, 8, None), 42u64.to_le_bytes());
        });
    }
}

#[test]
fn a_wrong_key_a_stale_key_and_an_overrun_fail_and_move_nothing() {
    for kind in KINDS {
        Job::over(kind).run(async |machine, process| {
            let [(own, own_key), (base, key)] = swap_regions(machine, process).await;
            let (endpoint, pmix) = (to_peer(machine, process), machine.pmix());
            let (peer, add) = (endpoint.peer().rank(), Action::Atomic(Atomic::add(1)));
            let refusal = async |address, key| {
                post(&endpoint, add.clone(), Location::Registered(peer, address, key))
                    .await
                    .unwrap_err()
            };
            assert_eq!(refusal(base, RemoteKey(99)).await, AccessError::UnknownKey(RemoteKey(99)));
            assert_eq!(refusal(base, own_key).await, AccessError::WrongOwner(process.rank()));
            for start in [-1, 9, 16] {
                let outside = AccessError::OutOfBounds { owner: peer, size: 16, start, len: 8 };
                assert_eq!(refusal(Address(base.0.wrapping_add_signed(start)), key).await, outside);
            }
            assert_eq!(
                machine.network().deregister(process, key),
                Err(AccessError::WrongOwner(peer))
            );

            pmix.fence(process, Fence::Barrier).await;
            assert_eq!(machine.network().key_of(process, own + 8, 8), Some(own_key));
            machine.network().deregister(process, own_key).unwrap();
            assert_eq!(machine.network().key_of(process, own + 8, 8), None);
            assert_ne!(machine.network().register(process, own, 16), own_key);
            pmix.fence(process, Fence::Barrier).await;
            assert_eq!(refusal(base, key).await, AccessError::UnknownKey(key));

            pmix.fence(process, Fence::Barrier).await;
            assert_eq!(
                *process.read(&Location::Application(process.rank(), own), 32, None),
                [0; 32]
            );
        });
    }
}

#[test]
fn a_refusal_that_only_a_counter_awaits_aborts_the_job() {
    let (machine, finished) = Job::over(TransportKind::Rdma).attempt(async |machine, process| {
        let (endpoint, counter) = (to_peer(machine, process), Counter::default());
        let nowhere = Location::Registered(endpoint.peer().rank(), Address(0), RemoteKey(5));
        endpoint.start(Action::Atomic(Atomic::add(1)), nowhere, None, &counter);
        counter.flush(process).await;
    });
    let finding = machine.take_report().findings.remove(0);
    assert_eq!((finished, finding.kind), (0, FindingKind::RuntimeError));
    assert!(finding.message.contains("no open registration has the key 5"), "{}", finding.message);
}
