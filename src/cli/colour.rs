//! Colour. `output` removes it again unless a terminal wants it.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use rankle_mpi::Verdict;

pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();

pub(super) fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub(super) fn verdict(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Pass => GOOD,
        Verdict::Fail => BAD,
        _ => DOUBTFUL,
    };
    paint(style, verdict)
}
