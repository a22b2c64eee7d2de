//! Searching schedules, replaying them, and telling what went wrong.
//!
//! ```
//! use rankle_analysis::{Search, replay};
//! use rankle_scenarios::{Overrides, Source};
//!
//! let scenario = Source::find("pscw-early-counter")?.load(&Overrides::default())?;
//! let exploration = Search::new(100).explore(&scenario, &());
//! let race = &exploration.groups[0];
//! assert_eq!(replay(&race.recording).outcome.digest, race.recording.digest);
//! # Ok::<(), rankle_scenarios::LoadError>(())
//! ```

mod explain;
mod markup;
mod replay;
mod search;
mod statistics;

pub use explain::{Story, chrome_trace};
pub use replay::{Replayed, replay, replay_changed};
pub use search::{
    Distinct, Ending, Exploration, FindingGroup, Method, Patience, Search, Shrinking, Subject,
    Watch,
};
pub use statistics::Rate;
