//! A command line, cut into flags, values and programs.

use std::collections::VecDeque;

use rankle_scenarios::Source;

use super::error::{LaunchError, Result};

const SEPARATOR: &str = ":";

pub(super) struct Words {
    rest: VecDeque<String>,
    /// The value in the same word as the last flag, until it is taken.
    attached: Option<String>,
    has_included: bool,
}

impl Words {
    pub(super) fn new(words: &[String]) -> Self {
        Self { rest: words.iter().cloned().collect(), attached: None, has_included: false }
    }

    /// The next flag, or `None` where the program starts. `-n=4` and `-n4` are `-n 4`.
    pub(super) fn flag(&mut self) -> Option<String> {
        self.rest.front().filter(|word| word.starts_with('-'))?;
        let word = self.rest.pop_front().filter(|word| word != "--")?;
        let short = word.split_at_checked(2).filter(|(flag, digits)| {
            ["-n", "-N", "-c"].contains(flag) && digits.starts_with(|it: char| it.is_ascii_digit())
        });
        let Some((flag, value)) = short.or(word.split_once('=')) else { return Some(word) };
        self.attached = Some(value.into());
        Some(flag.into())
    }

    pub(super) fn value(&mut self) -> Result<String> {
        self.attached.take().or_else(|| self.rest.pop_front()).ok_or(LaunchError::MissingValue)
    }

    /// Checks that the last flag has taken the value in its word.
    pub(super) fn end_flag(&self) -> Result {
        self.attached.as_ref().map_or(Ok(()), |_| Err(LaunchError::UnwantedValue))
    }

    /// A program and its arguments.
    pub(super) fn command(&mut self) -> Vec<String> {
        let end = self.rest.iter().position(|word| word == SEPARATOR).unwrap_or(self.rest.len());
        self.rest.drain(..end).collect()
    }

    /// After a command, passes the `:` that announces another program.
    pub(super) fn has_another_program(&mut self) -> bool {
        self.rest.pop_front().is_some()
    }

    /// Goes on with a file that has a line for each program.
    pub(super) fn include(&mut self, path: &str) -> Result {
        if std::mem::replace(&mut self.has_included, true) {
            return Err(LaunchError::Unsupported("a job has at most one such file"));
        }
        let source = Source::read(path.as_ref())?;
        // The flags that follow the file's name come before its first program.
        for (line, number) in source.text().lines().zip(1u32..) {
            let unclosed =
                || LaunchError::expected("a closing quote", line).at(format!("{path}:{number}"));
            let words = shlex::split(line).ok_or_else(unclosed)?;
            if !words.is_empty() {
                self.rest.extend(words);
                self.rest.push_back(SEPARATOR.into());
            }
        }
        while self.rest.back().is_some_and(|word| word == SEPARATOR) {
            self.rest.pop_back();
        }
        Ok(())
    }
}
