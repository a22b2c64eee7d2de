//! What a run cost, as each component counts it.

use std::cell::Cell;
use std::ops::Index;

use serde::Serialize;

/// One number that a component keeps of a run. [`metrics!`](crate::metrics) declares and names it.
#[derive(Debug, Default)]
pub struct Metric(Cell<u64>);

impl Metric {
    /// Adds `amount`, and stops at the largest value.
    #[inline]
    pub fn add(&self, amount: u64) {
        self.0.update(|total| total.saturating_add(amount));
    }

    /// Keeps the higher of its value and `level`.
    #[inline]
    pub fn raise_to(&self, level: u64) {
        self.0.update(|highest| highest.max(level));
    }

    /// Its value.
    pub fn get(&self) -> u64 {
        self.0.get()
    }
}

/// Declares a component's metrics: a struct with a [`Metric`] for each name, and a method
/// `readings` that gives their names and values in that order.
///
/// ```
/// rankle_sim_core::metrics! {
///     /// What a link has carried.
///     struct LinkMetrics {
///         /// Packets, in either direction.
///         link_packets,
///     }
/// }
///
/// let metrics = LinkMetrics::default();
/// metrics.link_packets.add(2);
/// assert_eq!(metrics.readings(), [("link_packets", 2)]);
/// ```
#[macro_export]
macro_rules! metrics {
    ($(#[$doc:meta])* $vis:vis struct $name:ident { $($(#[$field_doc:meta])* $field:ident,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Default)]
        $vis struct $name {
            $($(#[$field_doc])* $vis $field: $crate::Metric,)*
        }

        impl $name {
            $vis fn readings(&self) -> [(&'static str, u64); [$(stringify!($field)),*].len()] {
                [$((stringify!($field), self.$field.get())),*]
            }
        }
    };
}

/// The values of some metrics by name, in a fixed order. They serialise as a map.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Readings(Vec<(&'static str, u64)>);

impl Readings {
    /// The value of the metric called `name`, if there is one.
    pub fn get(&self, name: &str) -> Option<u64> {
        self.iter().find(|&(its, _)| its == name).map(|(_, value)| value)
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.0.iter().copied()
    }

    /// These readings, followed by `more`.
    #[must_use]
    pub fn and(mut self, more: &[(&'static str, u64)]) -> Self {
        self.0.extend_from_slice(more);
        self
    }
}

/// Panics if there is no metric of that name.
impl Index<&str> for Readings {
    type Output = u64;

    fn index(&self, name: &str) -> &u64 {
        let found = self.0.iter().find(|&&(its, _)| its == name);
        &found.expect("there is a metric of that name").1
    }
}

impl Serialize for Readings {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.iter())
    }
}
