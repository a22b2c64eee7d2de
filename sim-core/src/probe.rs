//! Conditions that a thorough search should meet at least once.

use std::fmt;

use crate::Sim;

/// A named condition in a model. A clean search says little about one that it never met.
///
/// A component declares each of its probes as a constant beside the code that reaches it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Probe(&'static str);

impl Probe {
    /// The probe of the condition that `name` gives in words. Probes of one name are the same one.
    pub const fn new(name: &'static str) -> Self {
        Self(name)
    }

    /// The condition, in words.
    pub fn name(self) -> &'static str {
        self.0
    }

    /// Notes that the run has met the condition.
    #[inline]
    pub fn reach(self, sim: &Sim) {
        let mut reached = sim.probes();
        // Comparing addresses first spares comparing the text, on the path of every message.
        if !reached.iter().any(|other| std::ptr::eq(other.0, self.0) || *other == self) {
            reached.push(self);
        }
    }
}

impl fmt::Display for Probe {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.0)
    }
}
