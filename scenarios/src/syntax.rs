//! RON: reading it, writing it, and finding a field in its text.

use std::fmt;
use std::ops::Range;

use ron::error::Position;
use ron::extensions::Extensions;
use ron::value::RawValue;
use serde::Serialize;
use serde::de::{self, Deserialize, DeserializeOwned};

use crate::diagnostic::Problem;

const NESTING_MAX: usize = 128;

fn options() -> ron::Options {
    ron::Options::default()
        .with_default_extension(Extensions::IMPLICIT_SOME)
        .with_recursion_limit(NESTING_MAX)
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, (Problem, Range<usize>)> {
    options().from_str(text).map_err(|error| {
        let (start, end) = (offset(text, error.span.start), offset(text, error.span.end));
        // A span starts where the last token ended, which may be lines above.
        let start = start.min(end);
        let start = text[start..end].rfind('\n').map_or(start, |newline| start + newline + 1);
        let start = end - text[start..end].trim_start().len();
        let quote = usize::from(text[..start].ends_with('"') && text[start..end].ends_with('"'));
        (problem(&error.code), start - quote..end)
    })
}

/// Writes the first `depth` levels with a line for each item.
pub(crate) fn write(value: &impl Serialize, depth: usize) -> String {
    let style = ron::ser::PrettyConfig::new().new_line("\n").depth_limit(depth);
    // Writing recurses no deeper than the reading that made the value.
    let text = options().without_recursion_limit().to_string_pretty(value, style);
    text.expect("a scenario holds only what RON can") + "\n"
}

fn offset(text: &str, position: Position) -> usize {
    let above = text.split_inclusive('\n').take(position.line.saturating_sub(1));
    let line: usize = above.map(str::len).sum();
    let column = text[line..].char_indices().nth(position.col.saturating_sub(1));
    column.map_or(text.len(), |(column, _)| line + column)
}

fn problem(error: &ron::Error) -> Problem {
    match error {
        ron::Error::NoSuchStructField { expected, found, .. } => {
            Problem::unknown("field", found, expected.iter().copied())
        }
        ron::Error::NoSuchEnumVariant { expected, found, outer } => {
            Problem::unknown(outer.as_deref().unwrap_or("choice"), found, expected.iter().copied())
        }
        ron::Error::ExceededRecursionLimit => Problem::new("this is nested too deeply"),
        ron::Error::ExpectedStructLike | ron::Error::ExpectedNamedStructLike(_) => {
            Problem::new("expected `(`")
                .help("fields go in parentheses, even if there are none: `Barrier()`")
        }
        ron::Error::ExpectedDifferentStructName { found, .. } => {
            Problem::new(format!("expected `(`, but found `{found}`"))
                .help("a comment starts with `//`")
        }
        other => {
            let text = other.to_string();
            let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
            Problem::new(first.to_lowercase() + rest)
        }
    }
}

/// The fields of a struct, the entries of a map or the numbered items of a list, as slices of the
/// text. Anything else has none.
#[derive(Default)]
pub(crate) struct Children<'a>(pub(crate) Vec<(String, &'a str)>);

impl<'a> Children<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        options().from_str(text).unwrap_or_default()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&'a str> {
        self.0.iter().find(|(key, _)| key == name).map(|&(_, value)| value)
    }
}

impl<'de> Deserialize<'de> for Children<'de> {
    fn deserialize<D: de::Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Children<'de> {
    type Value = Self;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a struct, a map or a list")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((ron::Value::String(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.trim().get_ron()));
        }
        Ok(self)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(value) = list.next_element::<&RawValue>()? {
            self.0.push((self.0.len().to_string(), value.trim().get_ron()));
        }
        Ok(self)
    }
}

/// Follows `path` as far as `text` spells it out. Returns the span reached and the steps left.
pub(crate) fn locate<'p, S: AsRef<str>>(text: &str, mut path: &'p [S]) -> (Range<usize>, &'p [S]) {
    let mut value = text;
    while let Some((name, rest)) = path.split_first()
        && let Some(child) = Children::of(value).get(name.as_ref())
    {
        (value, path) = (child, rest);
    }
    let start = value.as_ptr().addr() - text.as_ptr().addr();
    (start..start + value.len(), path)
}
