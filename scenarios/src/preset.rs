//! Named sets of costs, from published measurements.

use serde::Deserialize;

use crate::catalogue::embed;
use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::{Changes, Document};
use crate::syntax;

const ENTRIES: &[(&str, &str)] = embed!["presets": "ethernet-tcp", "shared-memory", "edr", "hdr", "omni-path", "efa", "aries", "slingshot"];

/// Settings that a scenario takes on by naming them in its `preset`.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Preset {
    /// Its name.
    #[serde(skip)]
    pub name: &'static str,
    /// What it stands for.
    pub about: String,
    /// The figures that it is made from, and where they were published.
    pub source: String,
    set: Changes,
}

/// Every built-in preset.
pub fn presets() -> impl Iterator<Item = Preset> {
    ENTRIES.iter().filter_map(|&(name, text)| Some(Preset { name, ..syntax::parse(text).ok()? }))
}

/// `document` with the preset that it names worked into its fields, but for those that `is_kept`.
pub(crate) fn expand(
    mut document: Document,
    is_kept: impl Fn(&str) -> bool,
) -> Result<Document, Problem> {
    let Some(name) = document.preset.take() else { return Ok(document) };
    let unknown = || Problem::unknown("preset", &name, ENTRIES.iter().map(|&(name, _)| name));
    let preset = presets().find(|preset| preset.name == name).ok_or_else(unknown)?;
    let mut fields = preset.set.iter().filter(|(path, _)| !is_kept(path));
    fields.try_fold(document, |document, (path, value)| {
        assign(&document, path, value.trim().get_ron())
    })
}
