//! Slurm's node lists, such as `node[01-02,07],login`.
//!
//! The crates for these either sort the names or expand them without a limit. Here their order
//! places ranks, and a list may be absurdly long.

use super::error::{LaunchError, Result};
use super::hosts::HOSTS_MAX;

const NAME_BYTES_MAX: usize = 255;

/// The parts of `list` between the commas that are outside brackets.
pub(super) fn items(list: &str) -> impl Iterator<Item = &str> {
    let mut is_in_brackets = false;
    let parts = list.split(move |character| {
        match character {
            '[' => is_in_brackets = true,
            ']' => is_in_brackets = false,
            _ => {}
        }
        character == ',' && !is_in_brackets
    });
    parts.map(str::trim).filter(|part| !part.is_empty())
}

/// The names that one item stands for. Its last brackets vary fastest.
pub(super) fn expand(item: &str) -> Result<Vec<String>> {
    let malformed = || LaunchError::expected("a node list such as node[01-04,07]", item);
    let (mut names, mut rest) = (vec![String::new()], item);
    while let Some((prefix, opened)) = rest.split_once('[') {
        let (ranges, after) = opened.split_once(']').ok_or_else(malformed)?;
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            for number in numbers_in(range).ok_or_else(malformed)? {
                numbers.push(number);
                if names.len() * numbers.len() > HOSTS_MAX {
                    return Err(LaunchError::TooManyHosts);
                }
            }
        }
        names = append(&names, prefix, &numbers)?;
        rest = after;
    }
    append(&names, rest, &[String::new()])
}

/// The numbers of `07` or `01-04`, each as wide as the first.
fn numbers_in(range: &str) -> Option<impl Iterator<Item = String>> {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    let width = first.len();
    let (first, last): (u64, u64) = (first.parse().ok()?, last.parse().ok()?);
    let is_valid = first <= last && width <= NAME_BYTES_MAX;
    is_valid.then(|| (first..=last).map(move |number| format!("{number:0width$}")))
}

/// Each of `names`, followed by `text` and each of `endings`.
fn append(names: &[String], text: &str, endings: &[String]) -> Result<Vec<String>> {
    let mut longer = Vec::new();
    for name in names {
        for ending in endings {
            let name = format!("{name}{text}{ending}");
            if name.len() > NAME_BYTES_MAX {
                return Err(LaunchError::expected("a host name of at most 255 bytes", &name));
            }
            longer.push(name);
        }
    }
    Ok(longer)
}
