//! Every schedule with at most so many non-nominal decisions, each once, the shortest first.
//!
//! A schedule is extended only at decisions that come after its last one. Its run is the same up to
//! there, so each schedule has exactly one parent: itself without its last decision.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_scenarios::Scenario;
use rankle_sim_core::{Choice, Decision, Interrupt, Replay, Strategy};

pub(super) struct Schedules<'a> {
    scenario: &'a Scenario,
    seed: u64,
    bound: usize,
    interrupt: &'a Interrupt,
    /// The length of the schedules that are being given out, and whether there has been one.
    length: usize,
    any_of_length: bool,
    /// A schedule, and for each of its prefixes the extensions still to be tried, last first.
    prefix: Vec<Decision>,
    untried: Vec<Vec<Decision>>,
}

impl<'a> Schedules<'a> {
    /// Gives all but the nominal schedule.
    pub(super) fn new(
        scenario: &'a Scenario,
        seed: u64,
        bound: u32,
        interrupt: &'a Interrupt,
    ) -> Self {
        let (prefix, untried) = Default::default();
        Self {
            scenario,
            seed,
            bound: bound as usize,
            interrupt,
            length: 0,
            any_of_length: true,
            prefix,
            untried,
        }
    }

    fn descend(&mut self) {
        let later = Rc::new(RefCell::new(Vec::new()));
        let (log, mut replay, mut to_come) =
            (later.clone(), Replay::new(&self.prefix), self.prefix.len());
        let listener = move |choice: &Choice| {
            let answer = replay.choose(choice);
            if to_come == 0 {
                let decisions =
                    (1..=choice.menu.last()).map(|it| Decision { at: choice.key(), choice: it });
                log.borrow_mut().extend(decisions);
            }
            to_come = to_come.saturating_sub(usize::from(answer != 0));
            answer
        };
        self.scenario.run(|run| run.seed(self.seed).strategy(listener).interrupt(self.interrupt));
        self.untried.push(later.take().into_iter().rev().collect());
    }
}

impl Iterator for Schedules<'_> {
    type Item = Vec<Decision>;

    fn next(&mut self) -> Option<Vec<Decision>> {
        loop {
            match self.untried.last_mut().map(Vec::pop) {
                None if self.length == self.bound || !self.any_of_length => return None,
                None => {
                    (self.length, self.any_of_length) = (self.length + 1, false);
                    self.descend();
                }
                Some(None) => {
                    self.untried.pop();
                    self.prefix.pop();
                }
                Some(Some(last)) if self.untried.len() == self.length => {
                    self.any_of_length = true;
                    return Some(self.prefix.iter().cloned().chain([last]).collect());
                }
                Some(Some(decision)) => {
                    self.prefix.push(decision);
                    self.descend();
                }
            }
        }
    }
}
