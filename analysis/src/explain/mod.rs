//! Accounts of a traced run: in words, as a sequence diagram, and for a trace viewer.

mod chrome;
mod diagram;
mod selection;
mod story;

pub use chrome::chrome_trace;
pub use story::Story;
