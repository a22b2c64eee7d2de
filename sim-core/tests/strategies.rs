//! The strategies, on a planted race.

use std::cell::Cell;
use std::rc::Rc;

use rankle_sim_core::{
    Actor, Agent, Config, Portfolio, RandomDelays, Sim, Site, Strategy, Survey, Time,
};

static STAGES: [Site; 3] = [Site::new("send", ""), Site::new("wire", ""), Site::new("land", "")];
static READER: Site = Site::new("reader", "");
const ROUNDS: u64 = 6;
const UNIT: Time = Time::from_us(1);

/// Three writers each send an update in every round, through three stages. In the last round a
/// reader relies on one of them having passed one stage of its own, 40 units after the start. So it
/// fails only if those three decisions are all long delays, while the reader keeps time.
fn fails(strategy: impl Strategy + 'static) -> bool {
    let mut config = Config::default();
    config.strategy = Some(Box::new(strategy));
    let sim = Sim::new(config);
    let (acknowledged, failed) = (Rc::new(Cell::new(0)), Rc::new(Cell::new(false)));
    for writer in 0..3 {
        let (sim, acknowledged) = (sim.clone(), acknowledged.clone());
        sim.clone().spawn(async move {
            let agent = Agent::new(Actor { role: "writer", index: writer });
            let mut last = Time::ZERO;
            for _ in 0..ROUNDS {
                agent.advance();
                last = STAGES.each_ref().map(|site| sim.delay(&agent, site, UNIT))[writer as usize];
            }
            sim.sleep(last).await;
            acknowledged.update(|writers| writers + 1);
        });
    }
    let (reader, verdict) = (sim.clone(), failed.clone());
    sim.spawn(async move {
        let agent = Agent::new(Actor { role: "reader", index: 0 });
        for _ in 0..ROUNDS {
            agent.advance();
            reader.sleep(reader.delay(&agent, &READER, UNIT)).await;
        }
        reader.sleep(UNIT * 40).await;
        verdict.set(acknowledged.get() == 0);
    });
    sim.run();
    failed.get()
}

#[test]
fn the_portfolio_finds_a_race_of_three_delays_ten_times_sooner_than_jitter() {
    // Jitter fails about 1 schedule in 5,000, so this many give its rate to about 15%.
    const SEEDS: u64 = 200_000;
    let survey = Survey::take(|nominal| assert!(!fails(nominal)));
    let jitter = (0..SEEDS).filter(|&seed| fails(RandomDelays::new(seed))).count();
    let portfolio = (0..SEEDS).filter(|&seed| fails(Portfolio::new(seed, &survey))).count();
    println!(
        "of {SEEDS} schedules, {jitter} fail under jitter and {portfolio} under the portfolio"
    );
    assert!(jitter > 0 && portfolio >= 10 * jitter);
}
