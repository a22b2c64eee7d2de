//! The order of tasks, budgets, decisions and the trace.

use std::cell::RefCell;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rankle_sim_core::{
    Actor, Agent, Budget, Callback, Config, Decision, Handler, RandomDelays, RecordKind, Replay,
    Rng, Sim, Site, Stop, Strategy, Summary, Time,
};

static LATE: Site = Site::new("late", "is late");

fn walker(index: u32) -> Actor {
    Actor { role: "walker", index }
}

fn with_budget(events: u64, time: Time) -> Sim {
    let mut config = Config::default();
    config.budget = Budget::new(events, time);
    Sim::new(config)
}

fn spawn<F: Future<Output = ()> + 'static>(sim: &Sim, task: impl FnOnce(Sim) -> F) {
    sim.spawn(task(sim.clone()));
}

/// Three walkers take five steps each, and may be late twice in every step.
fn walk(strategy: impl Strategy + 'static, traced: bool) -> Summary {
    let mut config = Config::default();
    config.strategy = Some(Box::new(strategy));
    config.traced = traced;
    let sim = Sim::new(config);
    for index in 0..3 {
        spawn(&sim, async move |sim| {
            let (agent, stride) = (Agent::new(walker(index)), Time::from_ns(10));
            for _ in 0..5 {
                agent.advance();
                let late = sim.delay(&agent, &LATE, stride) + sim.delay(&agent, &LATE, stride);
                sim.sleep(stride + late).await;
                sim.absorb(index.into());
            }
        });
    }
    sim.run();
    sim.finish()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn sleepers_resume_by_deadline_and_then_by_arrival(
        deadlines in prop::collection::vec(1..8u64, 0..40),
    ) {
        let sim = Sim::new(Config::default());
        let woken = Rc::new(RefCell::new(Vec::new()));
        for (index, &deadline) in deadlines.iter().enumerate() {
            let woken = woken.clone();
            spawn(&sim, async move |sim| {
                sim.sleep(Time::from_ns(deadline)).await;
                woken.borrow_mut().push((sim.now().as_ns(), index));
            });
        }
        prop_assert_eq!(sim.run(), Stop::Idle);
        let mut expected: Vec<_> = deadlines.into_iter().zip(0..).collect();
        expected.sort();
        prop_assert_eq!(woken.take(), expected);
    }

    #[test]
    fn a_replay_repeats_the_run_whether_traced_or_not(seed: u64) {
        let first = walk(RandomDelays::new(seed), false);
        let again = walk(Replay::new(&first.decisions), true);
        prop_assert_eq!((first.digest, first.events), (again.digest, again.events));
        prop_assert_eq!(first.decisions, again.decisions);
    }

    #[test]
    fn deleting_a_decision_changes_the_digest_and_keeps_the_others(seed: u64) {
        let first = walk(RandomDelays::new(seed), false);
        if let Some((_, rest)) = first.decisions.split_first() {
            let again = walk(Replay::new(rest), false);
            prop_assert_ne!(first.digest, again.digest);
            prop_assert_eq!(Replay::unused(rest, &again.decisions), []);
        }
    }
}

#[test]
fn a_replay_reports_keys_that_never_came_up_and_answers_off_the_menu() {
    let mut schedules = (0..).map(|seed| walk(RandomDelays::new(seed), false).decisions);
    let mut schedule: Vec<Decision> = schedules.find(|made| made.len() >= 2).unwrap();
    schedule.truncate(2);
    schedule[0].at.step = 99;
    schedule[1].choice = 200;
    let made = walk(Replay::new(&schedule), false).decisions;
    assert_eq!(Replay::unused(&schedule, &made), schedule);
}

#[test]
fn budgets_stop_an_endless_task() {
    let endless = async |sim: Sim| loop {
        sim.sleep(Time::from_ns(1)).await;
    };
    let sim = with_budget(100, Time::MAX);
    spawn(&sim, endless);
    assert_eq!(sim.run(), Stop::EventBudget);
    assert_eq!(sim.finish().events, 100);

    let sim = with_budget(u64::MAX, Time::from_ns(7));
    spawn(&sim, endless);
    assert_eq!((sim.run(), sim.now()), (Stop::TimeBudget, Time::from_ns(7)));
}

#[test]
fn work_that_takes_no_time_still_runs_out_of_budget() {
    let sim = with_budget(100, Time::MAX);
    spawn(&sim, async |sim| {
        loop {
            sim.spend(1).await;
        }
    });
    assert_eq!(sim.run(), Stop::EventBudget);
}

#[test]
fn a_deadline_that_overflows_is_out_of_budget() {
    let sim = Sim::new(Config::default());
    spawn(&sim, async |sim| sim.sleep(Time::from_secs(u64::MAX)).await);
    assert_eq!(sim.run(), Stop::TimeBudget);
}

#[test]
fn a_stale_id_does_not_wake_the_task_that_took_its_slot() {
    let sim = Sim::new(Config::default());
    let finished = sim.spawn(async {});
    sim.run();
    spawn(&sim, async |sim| {
        sim.park().await;
        sim.halt();
    });
    sim.run();
    sim.wake(finished);
    assert_eq!(sim.run(), Stop::Idle);
}

#[test]
fn a_record_knows_its_cause_and_its_waker() {
    let mut config = Config::default();
    config.traced = true;
    let sim = Sim::new(config);
    let say =
        |sim: &Sim, text: &str| sim.record(walker(0), RecordKind::Event, None, || text.into());
    spawn(&sim, async move |sim| {
        say(&sim, "asks");
        let asker = sim.current().unwrap();
        spawn(&sim, async move |sim| {
            say(&sim, "answers");
            sim.wake(asker);
        });
        sim.park().await;
        say(&sim, "hears");
    });
    sim.run();
    let links: Vec<_> = (sim.finish().trace.iter())
        .map(|record| [record.cause, record.woken_by].map(|link| link.map(|id| id.index())))
        .collect();
    assert_eq!(links, [[None, None], [Some(0), None], [Some(0), Some(1)]]);
}

/// Notes each record that it is called for, with the time.
struct Diary(Sim, RefCell<Vec<(u32, u64)>>);

impl Handler for Diary {
    fn call(&self, record: u32) {
        self.1.borrow_mut().push((record, self.0.now().as_ns()));
    }

    fn clear(&self) {}
}

#[test]
fn callbacks_and_sleepers_go_by_deadline_and_then_by_arrival() {
    let (sim, mut handler) = (Sim::new(Config::default()), None);
    let diary = sim.register(|id| {
        handler = Some(id);
        Diary(sim.clone(), RefCell::default())
    });
    let callback = move |record| Callback { handler: handler.unwrap(), record };
    spawn(&sim, async move |sim| {
        sim.call_at(Time::from_ns(9), callback(0));
        sim.call_at(Time::from_ns(5), callback(1));
        sim.sleep(Time::from_ns(5)).await;
        sim.call_at(Time::ZERO, callback(2));
        sim.call(callback(3));
    });
    assert_eq!(sim.run(), Stop::Idle);
    assert_eq!(*diary.1.borrow(), [(1, 5), (3, 5), (2, 5), (0, 9)]);
}

#[test]
fn a_nested_future_is_part_of_its_task_and_spares_the_outer_one_its_events() {
    let (sim, seen) = (Sim::new(Config::default()), Rc::new(RefCell::new((0, None))));
    let (polls, result) = (seen.clone(), seen.clone());
    let naps = async |sim: Sim| {
        for _ in 0..10 {
            sim.sleep(Time::from_ns(1)).await;
        }
        sim.current()
    };
    let own = sim.clone();
    let mut outer = Box::pin(async move {
        let twice_nested = own.clone();
        let task = own.nest(async move { twice_nested.nest(naps(twice_nested.clone())).await });
        let is_same_task = task.await == own.current();
        result.borrow_mut().1 = Some((is_same_task, own.now().as_ns()));
    });
    sim.spawn(std::future::poll_fn(move |context| {
        polls.borrow_mut().0 += 1;
        outer.as_mut().poll(context)
    }));
    // With company, each nap is a trip through the queue.
    spawn(&sim, async move |sim| _ = naps(sim).await);
    sim.run();
    assert_eq!(*seen.borrow(), (2, Some((true, 10))));
}

#[test]
fn random_streams_are_pinned() {
    let draws = |stream| {
        let mut rng = Rng::new(7, stream);
        [(); 4].map(|()| rng.below(1000))
    };
    assert_eq!([draws("a"), draws("b")], [[302, 304, 743, 889], [305, 503, 477, 586]]);
}
