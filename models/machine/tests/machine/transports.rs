//! Each transport keeps every guarantee that its settings give, and breaks each one that they
//! withhold in some schedule.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_machine::fabric::FabricSettings;
use rankle_machine::host::{Atomic, Block, Location, Payload, Placement, Process};
use rankle_machine::transport::{
    Action, AtomicScope, Completion, CompletionQueue, Counter, Emulate, Endpoint, Landing, Message,
    Order, RdmaSettings, SingleCopy, TransportKind, TransportSettings,
};
use rankle_machine::{Machine, MachineSettings};
use rankle_observation::Rank;
use rankle_sim_core::{Bytes, Config, RandomDelays, Sim, Time};

/// Enough that a behaviour of one schedule in 20 is missed once in 10⁸ times.
const SCHEDULES: u64 = 400;

/// One way from rank 0 to rank 1.
#[derive(Debug, Clone)]
struct Link {
    settings: TransportSettings,
    emulate: Emulate,
    nodes: u32,
}

fn link(
    kind: TransportKind,
    emulate: Emulate,
    adjust: impl FnOnce(&mut TransportSettings),
) -> Link {
    let mut settings = TransportSettings::default();
    settings.loaded = vec![kind];
    adjust(&mut settings);
    Link { settings, emulate, nodes: if kind == TransportKind::SharedMemory { 1 } else { 2 } }
}

fn native(kind: TransportKind) -> Link {
    link(kind, Emulate::MissingOperations, |_| {})
}

fn rdma(adjust: impl FnOnce(&mut RdmaSettings)) -> Link {
    link(TransportKind::Rdma, Emulate::MissingOperations, |settings| adjust(&mut settings.rdma))
}

struct Rig {
    sim: Sim,
    machine: Machine,
    origin: Process,
    target: Process,
    endpoint: Endpoint,
}

impl Link {
    fn rig(&self, seed: u64) -> Rc<Rig> {
        let mut config = Config::default();
        config.strategy = Some(Box::new(RandomDelays::new(seed)));
        let sim = Sim::new(config);
        let settings = MachineSettings { transports: self.settings.clone(), ..Default::default() };
        let machine =
            Machine::new(&sim, Placement::even(2, self.nodes), &settings, Box::new(())).unwrap();
        let [origin, target] = [0, 1].map(|rank| machine.process(Rank(rank)).unwrap());
        let endpoint = machine.network().endpoint(&origin, Rank(1), |_| true);
        Rc::new(Rig {
            sim,
            machine,
            origin,
            target,
            endpoint: endpoint.unwrap().emulating(self.emulate),
        })
    }

    /// Runs `story` as the origin, against a target that polls, and returns what it says.
    fn run<T: 'static>(&self, seed: u64, story: impl AsyncFnOnce(Rc<Rig>) -> T + 'static) -> T {
        self.run_against(seed, async |target| target.progress_until(|| false).await, story)
    }

    fn run_against<T: 'static>(
        &self,
        seed: u64,
        target: impl AsyncFnOnce(Process) + 'static,
        story: impl AsyncFnOnce(Rc<Rig>) -> T + 'static,
    ) -> T {
        let (rig, result) = (self.rig(seed), Rc::new(Cell::new(None)));
        let (sim, slot, process) = (rig.sim.clone(), result.clone(), rig.target.clone());
        sim.spawn(async move { target(process).await });
        sim.spawn(async move { slot.set(Some(story(rig).await)) });
        sim.run();
        sim.finish();
        result.take().expect("the origin finished")
    }
}

impl Rig {
    fn start(&self, action: Action, remote: &Block) -> Counter {
        let counter = Counter::default();
        self.endpoint.start(action, start_of(remote), None, &counter);
        counter
    }

    async fn finish(&self, counter: &Counter) {
        self.origin.progress_until(|| counter.is_drained()).await;
    }

    /// Long enough for any schedule's delays to be over.
    async fn linger(&self) {
        self.sim.sleep(Time::from_secs(1)).await;
        self.origin.progress().await;
    }

    fn bytes(&self, block: &Block, len: u64) -> Vec<u8> {
        self.origin.read(&start_of(block), len, None).to_vec()
    }

    fn filled(&self, owner: u32, bytes: &[u8]) -> Block {
        let block = Block::new(Rank(owner), bytes.len() as u64);
        self.origin.write(&start_of(&block), bytes, None);
        block
    }
}

fn start_of(block: &Block) -> Location {
    block.word(0, "test data").into()
}

fn ever(happens: impl Fn(u64) -> bool) -> bool {
    (0..SCHEDULES).any(happens)
}

/// What held when a put's completion was reported.
#[derive(Debug, Clone, Copy)]
struct AtCompletion {
    source_read: bool,
    sent: bool,
    visible: bool,
}

fn put_once(link: &Link, seed: u64, len: u64) -> AtCompletion {
    link.run(seed, async move |rig| {
        let data: Vec<u8> = (0..len).map(|index| (index % 251) as u8 + 1).collect();
        let (source, window) = (rig.filled(0, &data), Block::new(Rank(1), len));
        rig.finish(&rig.start(Action::Put(start_of(&source), len), &window)).await;
        let sent = rig.machine.metrics()["fabric_packets"] > 0
            && rig.sim.now() > FabricSettings::default().latency * 2;
        let visible = rig.bytes(&window, len) == data;
        rig.origin.write(&start_of(&source), &vec![0; data.len()], None);
        rig.linger().await;
        AtCompletion { source_read: rig.bytes(&window, len) == data, sent, visible }
    })
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Read,
    Write,
    Send,
}

fn kinds(order: Order) -> (Kind, Kind) {
    let kinds = [Kind::Read, Kind::Write, Kind::Send];
    let name = format!("{order:?}");
    let (later, earlier) = name.split_once("After").unwrap();
    let kind = |name: &str| *kinds.iter().find(|kind| format!("{kind:?}") == name).unwrap();
    (kind(later), kind(earlier))
}

/// Issues `transfers` back to back, and returns when each took effect at the target, to the tick.
fn effect_ticks(link: &Link, seed: u64, transfers: Vec<Kind>) -> Vec<u64> {
    link.run(seed, async move |rig| {
        let (clock, one) = (Block::new(Rank(1), 8), rig.filled(0, &[1; 8]));
        let slots: Vec<_> = transfers.iter().map(|_| Block::new(Rank(1), 8)).collect();
        let ticks: Vec<_> = transfers.iter().map(|_| Block::new(Rank(0), 8)).collect();
        for ((kind, slot), tick) in transfers.iter().zip(&slots).zip(&ticks) {
            match kind {
                Kind::Read => drop(rig.start(Action::Get(start_of(tick), 8), &clock)),
                Kind::Write => drop(rig.start(Action::Put(start_of(&one), 8), slot)),
                Kind::Send => {
                    let slot = slot.clone();
                    let queue = CompletionQueue::with_handler(move |_| slot.store(0, 1));
                    rig.endpoint.clone().send(Message::new([0; 2], Payload::new()), &queue);
                }
            }
        }
        let watcher = rig.clone();
        let ticks_seen = ticks.clone();
        rig.sim.spawn(async move {
            for now in 1..=2000 {
                clock.store(0, now);
                watcher.sim.sleep(watcher.origin.cpu().call * now).await;
                let newly = slots
                    .iter()
                    .zip(&ticks_seen)
                    .filter(|(slot, tick)| slot.load(0) != 0 && tick.load(0) == 0);
                newly.for_each(|(_, tick)| tick.store(0, now));
            }
        });
        rig.origin.progress().await;
        rig.linger().await;
        ticks.iter().map(|tick| tick.load(0)).collect()
    })
}

/// The origin adds 1 through the transport, ten times, while the target adds 1 with its CPU.
fn loses_an_update(link: &Link, seed: u64, cpu_adds: u64) -> bool {
    let word = Block::new(Rank(1), 8);
    let shared = word.clone();
    let target = async move |target: Process| {
        for _ in 0..cpu_adds {
            target.atomic(&start_of(&shared), Atomic::add(1), None).await;
            target.progress().await;
        }
        target.progress_until(|| false).await;
    };
    link.run_against(seed, target, async move |rig| {
        let counters = [(); 10].map(|()| rig.start(Action::Atomic(Atomic::add(1)), &word));
        for counter in &counters {
            rig.finish(counter).await;
        }
        rig.linger().await;
        word.load(0) != 10 + cpu_adds
    })
}

/// Whether a put lands while the target computes outside MPI.
fn lands_unpolled(link: &Link, seed: u64) -> bool {
    link.run_against(
        seed,
        async |_| {},
        async |rig| {
            let window = Block::new(Rank(1), 8);
            rig.start(Action::Put(start_of(&rig.filled(0, &[1; 8])), 8), &window);
            rig.origin.progress().await;
            rig.linger().await;
            window.load(0) != 0
        },
    )
}

/// Whether the data of a put is what its buffer held inside the call.
fn copies_in_the_call(link: &Link, seed: u64) -> bool {
    link.run(seed, async |rig| {
        let (source, window) = (rig.filled(0, &[1; 8]), Block::new(Rank(1), 8));
        let counter = rig.start(Action::Put(start_of(&source), 8), &window);
        rig.origin.settle().await;
        source.store(0, 0);
        rig.finish(&counter).await;
        rig.linger().await;
        window.load(0) != 0
    })
}

fn tears(link: &Link, seed: u64) -> bool {
    let (window, torn) = (Block::new(Rank(1), 64), Rc::new(RefCell::new(false)));
    let (watched, seen) = (window.clone(), torn.clone());
    let target = async move |target: Process| {
        target.progress_until(|| watched.load(0) != watched.load(7)).await;
        seen.replace(true);
        target.progress_until(|| false).await;
    };
    link.run_against(seed, target, async move |rig| {
        rig.finish(&rig.start(Action::Put(start_of(&rig.filled(0, &[1; 64])), 64), &window)).await;
    });
    torn.take()
}

fn any_link() -> impl Strategy<Value = Link> {
    let kinds = vec![TransportKind::Rdma, TransportKind::Tcp, TransportKind::SharedMemory];
    let completions = vec![Completion::Inject, Completion::Transmit, Completion::Delivery];
    let choices = (
        prop::sample::select(kinds),
        prop::sample::select(vec![Emulate::Everything, Emulate::MissingOperations]),
        prop::sample::select(completions),
        prop::sample::subsequence(Order::ALL.to_vec(), 0..=9),
        prop::sample::select(vec![SingleCopy::Available, SingleCopy::Unavailable]),
        prop::sample::select(vec![Bytes(56), Bytes(200), Bytes(65_536)]),
    );
    choices.prop_map(|(kind, emulate, completion, orders, single_copy, limit)| {
        link(kind, emulate, |it| {
            (it.rdma.completion, it.rdma.orders) = (completion, orders);
            it.shared_memory.single_copy = single_copy;
            (it.rdma.eager_limit, it.tcp.eager_limit, it.shared_memory.eager_limit) =
                (limit, limit, limit);
            (it.rdma.max_send, it.tcp.max_send, it.shared_memory.max_send) = (limit, limit, limit);
        })
    })
}

fn any_kinds() -> impl Strategy<Value = Vec<Kind>> {
    prop::collection::vec(prop::sample::select(vec![Kind::Read, Kind::Write, Kind::Send]), 2..7)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn a_completed_put_is_as_far_as_the_settings_promise(link in any_link(), len in 1..700u64, seed: u64) {
        let promised = match (link.emulate, link.settings.loaded[0]) {
            (Emulate::Everything, _) | (_, TransportKind::SharedMemory) => Completion::Delivery,
            (_, TransportKind::Tcp) => Completion::Inject,
            _ => link.settings.rdma.completion,
        };
        let held = put_once(&link, seed, len);
        prop_assert!(held.source_read);
        prop_assert!(held.sent || promised < Completion::Transmit || link.nodes == 1);
        prop_assert!(held.visible || promised < Completion::Delivery);
    }

    #[test]
    fn a_completed_get_has_all_its_data(link in any_link(), data in prop::collection::vec(1..=255u8, 1..700), seed: u64) {
        let (expected, len) = (data.clone(), data.len() as u64);
        let got = link.run(seed, async move |rig| {
            let result = Block::new(Rank(0), len);
            rig.finish(&rig.start(Action::Get(start_of(&result), len), &rig.filled(1, &data))).await;
            rig.bytes(&result, len)
        });
        prop_assert_eq!(got, expected);
    }

    #[test]
    fn the_nic_keeps_the_orders_that_are_set(orders in prop::sample::subsequence(Order::ALL.to_vec(), 1..=9), transfers in any_kinds(), seed: u64) {
        // A send takes effect when the target polls, so the others wait for that too.
        let link = rdma(|nic| (nic.orders, nic.landing) = (orders.clone(), Landing::TargetPolls));
        let ticks = effect_ticks(&link, seed, transfers.clone());
        for later in 0..transfers.len() {
            for earlier in 0..later {
                let ordered = orders.iter().any(|&order| kinds(order) == (transfers[later], transfers[earlier]));
                prop_assert!(ticks[earlier] > 0 && (!ordered || ticks[earlier] <= ticks[later]));
            }
        }
    }

    #[test]
    fn a_socket_is_first_in_first_out(transfers in any_kinds(), seed: u64) {
        let transfers = transfers.into_iter().map(|kind| if kind == Kind::Read { Kind::Write } else { kind });
        let ticks = effect_ticks(&native(TransportKind::Tcp), seed, transfers.collect());
        prop_assert!(ticks[0] > 0 && ticks.is_sorted());
    }

    #[test]
    fn shared_memory_keeps_sends_in_order(sends in 2..7usize, seed: u64) {
        let ticks = effect_ticks(&native(TransportKind::SharedMemory), seed, vec![Kind::Send; sends]);
        prop_assert!(ticks[0] > 0 && ticks.is_sorted());
    }

    #[test]
    fn atomics_exclude_each_other_and_the_cpu_if_they_claim_to(mut link in any_link(), seed: u64) {
        prop_assert!(!loses_an_update(&link, seed, 0));
        link.settings.rdma.atomics = AtomicScope::NicAndCpu;
        prop_assert!(!loses_an_update(&link, seed, 50));
    }
}

#[test]
fn a_weaker_completion_comes_before_the_stages_that_it_does_not_cover() {
    let inject = rdma(|nic| nic.completion = Completion::Inject);
    let transmit = rdma(|nic| nic.completion = Completion::Transmit);
    assert!(ever(|seed| !put_once(&inject, seed, 8).sent));
    assert!(ever(|seed| !put_once(&inject, seed, 8).visible));
    assert!(ever(|seed| !put_once(&transmit, seed, 8).visible));
    assert!(ever(|seed| !put_once(&native(TransportKind::Tcp), seed, 8).sent));
    assert!(ever(|seed| !put_once(&native(TransportKind::Tcp), seed, 8).visible));
}

#[test]
fn what_is_advertised_changes_no_behaviour() {
    let liar = rdma(|nic| {
        (nic.completion, nic.advertised_completion) =
            (Completion::Inject, Some(Completion::Delivery));
        nic.advertised_atomics = Some(AtomicScope::NicAndCpu);
    });
    assert!(ever(|seed| !put_once(&liar, seed, 8).visible));
    assert!(ever(|seed| loses_an_update(&liar, seed, 50)));
}

#[test]
fn each_order_that_is_not_set_is_broken_though_all_others_are_set() {
    for withheld in Order::ALL {
        let link =
            rdma(|nic| nic.orders = Order::ALL.into_iter().filter(|&it| it != withheld).collect());
        let (later, earlier) = kinds(withheld);
        let overtakes = |seed| !effect_ticks(&link, seed, vec![earlier, later]).is_sorted();
        assert!(ever(overtakes), "{withheld:?}");
    }
}

#[test]
fn the_cpu_can_get_between_the_halves_of_a_nic_only_atomic() {
    assert!(ever(|seed| loses_an_update(
        &rdma(|nic| nic.atomics = AtomicScope::NicOnly),
        seed,
        50
    )));
}

#[test]
fn only_hardware_lands_a_put_while_the_target_computes() {
    for link in [rdma(|_| {}), native(TransportKind::SharedMemory)] {
        assert!(!ever(|seed| !lands_unpolled(&link, seed)));
    }
    let emulated = link(TransportKind::Rdma, Emulate::Everything, |_| {});
    for link in
        [rdma(|nic| nic.landing = Landing::TargetPolls), native(TransportKind::Tcp), emulated]
    {
        assert!(!ever(|seed| lands_unpolled(&link, seed)));
    }
}

#[test]
fn a_buffer_is_read_late_unless_the_put_is_inline() {
    assert!(ever(|seed| !copies_in_the_call(&rdma(|_| {}), seed)));
    assert!(ever(|seed| !copies_in_the_call(&native(TransportKind::Tcp), seed)));
    assert!(!ever(|seed| !copies_in_the_call(&rdma(|nic| nic.inline_limit = Bytes(8)), seed)));
}

#[test]
fn a_put_can_land_in_pieces() {
    assert!(ever(|seed| tears(&rdma(|_| {}), seed)));
    assert!(ever(|seed| tears(&native(TransportKind::Tcp), seed)));
}

#[test]
fn an_emulated_put_travels_in_fragments_that_are_each_answered() {
    let link =
        link(TransportKind::Tcp, Emulate::Everything, |it| it.tcp.max_send = Bytes(48 + 100));
    let packets = link.run(0, async |rig| {
        let (source, window) = (Block::new(Rank(0), 300), Block::new(Rank(1), 300));
        rig.finish(&rig.start(Action::Put(start_of(&source), 300), &window)).await;
        rig.machine.metrics()["fabric_packets"]
    });
    assert_eq!(packets, 2 * 300u64.div_ceil(96));
}
