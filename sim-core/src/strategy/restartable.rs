//! Lets one strategy steer a run that has to start again.

use std::cell::RefCell;
use std::rc::Rc;

use super::{Choice, Strategy};

/// A strategy, and the answers that it has given. A run that starts again meets the same decisions in
/// the same order, so it gets those answers first, and the strategy is asked each question once.
pub struct Restartable(Rc<RefCell<Log>>);

struct Log {
    strategy: Box<dyn Strategy>,
    answers: Vec<u8>,
}

impl Restartable {
    /// For a run that has not begun.
    pub fn new(strategy: Box<dyn Strategy>) -> Self {
        Self(Rc::new(RefCell::new(Log { strategy, answers: Vec::new() })))
    }

    /// The strategy for one attempt at the run.
    pub fn attempt(&self) -> impl Strategy + use<> {
        let (log, mut asked) = (self.0.clone(), 0);
        move |choice: &Choice| {
            let Log { strategy, answers } = &mut *log.borrow_mut();
            if asked == answers.len() {
                answers.push(strategy.choose(choice));
            }
            asked += 1;
            answers[asked - 1]
        }
    }
}
