//! Stable names for the points at which a run could go another way.

use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};
use std::fmt;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The menu of every delay, in multiples of the cost that it stretches.
pub(crate) const DELAY_FACTORS: [u64; 6] = [0, 1, 4, 16, 64, 1024];

/// Something that acts, such as rank 3.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Actor {
    /// What kind of thing it is.
    pub role: &'static str,
    /// Which one of that kind.
    pub index: u32,
}

impl fmt::Display for Actor {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{} {}", self.role, self.index))
    }
}

/// A place in a model where a decision is made. Declare each as a `static`.
#[derive(Debug)]
pub struct Site {
    name: &'static str,
    pub(crate) story: &'static str,
}

impl Site {
    /// `name` is unique, and is saved in schedules. `story` tells what a deviation here does, as in
    /// "is held back".
    pub const fn new(name: &'static str, story: &'static str) -> Self {
        Self { name, story }
    }

    /// The name under which schedules know this site.
    pub fn name(&self) -> &'static str {
        self.name
    }
}

/// An actor that meets decisions. It counts them within steps of its own, so that a deviation
/// early in a run does not renumber the decisions after it.
#[derive(Debug)]
pub struct Agent {
    role: &'static str,
    index: u32,
    step: Cell<u32>,
    /// Only a run with a strategy has any.
    visits: OnceCell<Box<RefCell<Visits>>>,
}

type Visits = SmallVec<[(&'static Site, u32); 8]>;

impl Agent {
    /// An agent at step 0.
    pub fn new(Actor { role, index }: Actor) -> Self {
        Self { role, index, step: Cell::new(0), visits: OnceCell::new() }
    }

    /// Who this is.
    pub fn actor(&self) -> Actor {
        Actor { role: self.role, index: self.index }
    }

    /// The step that it is in.
    pub fn step(&self) -> u32 {
        self.step.get()
    }

    /// Begins the next step.
    pub fn advance(&self) {
        self.step.set(self.step.get().wrapping_add(1));
        self.visits.get().iter().for_each(|visits| visits.borrow_mut().clear());
    }

    /// Counts a visit, and returns how many came before it in this step.
    pub(crate) fn visit(&self, site: &'static Site) -> u32 {
        let mut visits = self.visits.get_or_init(Box::default).borrow_mut();
        match visits.iter_mut().find(|(seen, _)| std::ptr::eq(*seen, site)) {
            Some((_, latest)) => {
                *latest = latest.wrapping_add(1);
                *latest
            }
            None => {
                visits.push((site, 0));
                0
            }
        }
    }
}

/// Names one decision of a run.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Key {
    /// The role and index of the actor that met it.
    pub actor: (Cow<'static, str>, u32),
    /// The actor's step: for a rank, the ordinal of its MPI call.
    pub step: u32,
    /// The name of the site.
    pub site: Cow<'static, str>,
    /// How many times the actor had been at that site in that step.
    pub occurrence: u32,
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { actor: (role, index), step, site, occurrence } = self;
        write!(out, "{role} {index}, step {step}, site {site:?}, occurrence {occurrence}")
    }
}

/// An answer that differs from nominal. A schedule is a list of these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    /// Which decision was answered.
    pub at: Key,
    /// The entry of the site's menu, counting from the nominal 0.
    pub choice: u8,
}
