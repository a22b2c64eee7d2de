//! The built-in scenarios.

use crate::Source;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../catalogue/", $name, ".ron")))),*]
    };
}

pub(crate) const ENTRIES: &[(&str, &str)] = embed![
    "pscw-early-counter",
    "dynamic-window-livelock",
    "zero-size-window",
    "nocheck-accumulate",
    "nonblocking-accumulate",
    "false-delivery-complete",
    "get-accumulate-overtake",
    "fetch-op-vs-accumulate",
    "unlock-wipes-reader",
    "flush-local-no-progress",
    "noprecede-fence"
];

/// Every built-in scenario.
pub fn catalogue() -> impl Iterator<Item = Source> {
    ENTRIES.iter().map(|&(name, text)| Source::new(name, text))
}
