//! Searching schedules, replaying them, and telling what went wrong.
//!
//! ```
//! use rankle_analysis::{Search, replay};
//! use rankle_scenarios::{Overrides, Source};
//!
//! let scenario = Source::find("pscw-early-counter")?.load(&Overrides::default())?;
//! let exploration = Search::new(100).explore(&scenario, |_| {});
//! let race = &exploration.groups[0];
//! assert_eq!(replay(&race.recording).outcome.digest, race.recording.digest);
//! # Ok::<(), rankle_scenarios::LoadError>(())
//! ```

mod exploration;
mod replay;
mod search;
mod story;
mod tally;

pub use exploration::{Exploration, FindingGroup};
pub use replay::{Replayed, replay};
pub use search::Search;
pub use story::story;
