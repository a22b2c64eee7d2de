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

mod calibration;
mod error;
mod explain;
mod files;
mod markup;
mod measurements;
mod outputs;
mod page;
mod plot;
mod replay;
mod search;
mod shard;
mod statistics;
mod sweep;

pub use calibration::{Calibration, Fit, Medium, Residual};
pub use error::Error;
pub use explain::{Story, chrome_trace};
pub use measurements::Measurements;
pub use outputs::{Clash, Output, OwnershipTest, check_outputs, head, write_file, write_new_file};
pub use page::Page;
pub use replay::{Replayed, replay, replay_changed};
pub use search::{
    Cause, Control, Distinct, Ending, Exploration, FindingGroup, Interrupts, Method, Monitor,
    Search, SearchPart, Shrinking, Subject, Suppressed,
};
pub use shard::{ArrayTask, Shard};
pub use statistics::Rate;
pub use sweep::{Results, Start, Sweep};
