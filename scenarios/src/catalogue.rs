//! The built-in scenarios.

use crate::Source;

/// The named RON files of a folder of this crate, as (name, text).
macro_rules! embed {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../", $folder, "/", $name, ".ron")))),*]
    };
}
pub(crate) use embed;

pub(crate) const ENTRIES: &[(&str, &str)] = embed!["catalogue":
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
    "noprecede-fence",
    "flush-all-skips-locks",
    "refused-attach",
    "pml-check-stall",
    "pml-mismatch",
    "modex-read-before-commit",
    "daemon-connect-race",
    "ugni-cdm-collision",
    "ugni-shared-domain",
    "ugni-stale-registration",
    "ugni-late-abort",
    "modex-scaling",
    "put-latency",
    "fence-halo",
    "lock-contention",
];

/// Every built-in scenario.
pub fn catalogue() -> impl Iterator<Item = Source> {
    ENTRIES.iter().map(|&(name, text)| Source::new(name, text))
}
