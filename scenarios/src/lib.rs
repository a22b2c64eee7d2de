//! Scenario and replay files, the step language, and the built-in catalogue.
//!
//! ```
//! use rankle_mpi::Verdict;
//! use rankle_scenarios::{Overrides, Source};
//!
//! let source = Source::find("pscw-early-counter")?;
//! let scenario = source.load(&Overrides::default().variant("fixed"))?;
//! assert_eq!(scenario.run(|nominal| nominal).verdict(), Verdict::Pass);
//! # Ok::<(), rankle_scenarios::LoadError>(())
//! ```

mod axis;
mod catalogue;
mod diagnostic;
mod generate;
mod grid;
mod internal_error;
mod mca;
mod overrides;
mod preset;
mod registry;
mod replay;
mod room;
mod same_output;
mod scenario;
mod source;
mod steps;
mod suppression;
mod syntax;

pub use axis::{Axis, Unit};
pub use catalogue::catalogue;
pub use diagnostic::LoadError;
pub use generate::{Aspect, Breadth, Generator, Mistake, Recipe, Reproducer, Specimen};
pub use grid::{Grid, Point};
pub use internal_error::InternalError;
pub use mca::mca_switch;
pub use overrides::Overrides;
pub use preset::{Preset, presets, stacks};
pub use registry::register_protocol;
pub use replay::Recording;
pub use room::NoRoom;
pub use scenario::{Expect, Experiment, Scenario, Variant};
pub use source::Source;
pub use suppression::Suppression;
