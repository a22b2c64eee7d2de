//! What the nominal run offers a strategy.

use std::cell::RefCell;
use std::rc::Rc;

use super::Choice;
use crate::Rng;

const SAMPLE_MAX: usize = 256;
/// A retry loop meets one site again and again, and would crowd out all the others.
const OCCURRENCES_MAX: u32 = 4;

/// The number of decisions in a model's nominal run, and an even sample of them.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    pub(super) choices: u64,
    pub(super) sample: Vec<Choice>,
}

impl Survey {
    /// Has `run` run the model once, under the strategy that it is given.
    pub fn take(run: impl FnOnce(Box<dyn FnMut(&Choice) -> u8>)) -> Self {
        let survey = Rc::new(RefCell::new(Self::default()));
        let (shared, mut rng) = (survey.clone(), Rng::new(0, "survey"));
        run(Box::new(move |choice| {
            if choice.occurrence < OCCURRENCES_MAX {
                shared.borrow_mut().add(choice, &mut rng);
            }
            0
        }));
        survey.take()
    }

    /// Reservoir sampling.
    fn add(&mut self, choice: &Choice, rng: &mut Rng) {
        self.choices += 1;
        if self.sample.len() < SAMPLE_MAX {
            self.sample.push(*choice);
        } else if let Some(place) = self.sample.get_mut(rng.below(self.choices) as usize) {
            *place = *choice;
        }
    }
}
