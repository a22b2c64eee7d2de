//! Named sets of costs, from published measurements.

use std::path::Path;

use ron::value::RawValue;
use serde::{Deserialize, Serialize};

use crate::catalogue::embed;
use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::{Changes, Document};
use crate::{Source, syntax};

/// The newest version of the preset format.
const FORMAT: u32 = 1;

const ENTRIES: &[(&str, &str)] = embed!["presets": "ethernet-tcp", "shared-memory", "edr", "hdr", "omni-path", "efa", "aries", "slingshot"];

/// Settings that a scenario takes on by naming them in its `preset`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Preset {
    #[serde(default, rename = "format")]
    _format: u32,
    /// Its name, if it is built in.
    #[serde(skip)]
    pub name: &'static str,
    /// What it stands for.
    pub about: String,
    /// The figures that it is made from, and where they were published.
    pub source: String,
    set: Changes,
}

impl Preset {
    /// A preset that sets each of `fields`, by path, to a quantity.
    pub fn new(about: &str, source: &str, fields: &[(String, String)]) -> Self {
        let set = fields
            .iter()
            .filter_map(|(path, value)| Some((path.clone(), RawValue::from_rust(value).ok()?)));
        Self {
            _format: FORMAT,
            name: "",
            about: about.into(),
            source: source.into(),
            set: set.collect(),
        }
    }

    /// The text of a file that a scenario can name as its `preset`.
    pub fn to_ron(&self) -> String {
        syntax::write(self, 2)
    }

    /// The built-in one of this name, or else the file at this path from `folder`.
    fn find(name: &str, folder: &Path) -> Result<Self, Problem> {
        if let Some(built_in) = presets().find(|preset| preset.name == name) {
            return Ok(built_in);
        }
        let path = folder.join(name);
        if path.extension().is_none() && !path.is_file() {
            return Err(Problem::unknown("preset", name, ENTRIES.iter().map(|&(name, _)| name)));
        }
        let preset = Source::read(&path).and_then(|source| source.parse(FORMAT));
        preset.map_err(|error| Problem::new("its preset cannot be used").help(error.to_string()))
    }
}

/// Every built-in preset.
pub fn presets() -> impl Iterator<Item = Preset> {
    ENTRIES.iter().filter_map(|&(name, text)| Some(Preset { name, ..syntax::parse(text).ok()? }))
}

/// `document` with the preset that it names worked into its fields, but for those that `is_kept`.
pub(crate) fn expand(
    mut document: Document,
    folder: &Path,
    is_kept: impl Fn(&str) -> bool,
) -> Result<Document, Problem> {
    let Some(name) = document.preset.take() else { return Ok(document) };
    let preset = Preset::find(&name, folder)?;
    let mut fields = preset.set.iter().filter(|(path, _)| !is_kept(path));
    fields.try_fold(document, |document, (path, value)| {
        assign(&document, path, value.trim().get_ron())
    })
}
