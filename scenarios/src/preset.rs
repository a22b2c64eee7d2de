//! Named sets of settings: costs from published measurements, and stacks as Open MPI has had them.

use std::path::Path;

use rankle_mpi::settings::{Stack, TransportKind};
use ron::value::RawValue;
use serde::{Deserialize, Serialize};

use crate::catalogue::embed;
use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::{Changes, Document};
use crate::{Source, syntax};

/// The newest version of the preset format.
const FORMAT: u32 = 1;

type Entries = &'static [(&'static str, &'static str)];

const ENTRIES: Entries = embed!["presets": "ethernet-tcp", "shared-memory", "edr", "hdr", "omni-path", "efa", "aries", "slingshot"];

const STACKS: Entries = embed!["stacks":
    "osc-rdma", "osc-ucx", "ompi-2020-02", "ompi-4.1.1", "ompi-2021-09", "ompi-4.1.4", "ompi-5.0"];

/// Settings that a scenario takes on by naming them in its `preset`, or with `--stack`.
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
    #[serde(default)]
    pub about: String,
    /// The figures that it is made from, and where they were published.
    #[serde(default)]
    pub source: String,
    /// Of a stack: the scenarios whose bugs it has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub carries: Vec<String>,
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
            carries: Vec::new(),
            set: set.collect(),
        }
    }

    /// The same, loading these transports.
    #[must_use]
    pub fn with_transports(mut self, loaded: &[TransportKind]) -> Self {
        self.set
            .extend(RawValue::from_rust(&loaded).map(|it| ("stack.transports.loaded".into(), it)));
        self
    }

    /// The text of a file that a scenario can name as its `preset`.
    pub fn to_ron(&self) -> String {
        syntax::write(self, 2)
    }

    fn apply(
        &self,
        document: Document,
        is_kept: impl Fn(&str) -> bool,
    ) -> Result<Document, Problem> {
        let mut fields = self.set.iter().filter(|(path, _)| !is_kept(path));
        fields.try_fold(document, |document, (path, value)| {
            assign(&document, path, value.trim().get_ron())
        })
    }

    /// The built-in one of this name, or else the file at this path from `folder`.
    fn find(what: &str, entries: Entries, name: &str, folder: &Path) -> Result<Self, Problem> {
        if let Some(built_in) = built_in(entries).find(|preset| preset.name == name) {
            return Ok(built_in);
        }
        let path = folder.join(name);
        if path.extension().is_none_or(|it| it != "ron") && !path.is_file() {
            return Err(Problem::unknown(what, name, entries.iter().map(|&(name, _)| name)));
        }
        let preset = Source::read(&path).and_then(|source| source.parse(FORMAT));
        preset.map_err(|error| {
            Problem::new(format!("its {what} cannot be used")).help(error.to_string())
        })
    }
}

/// Every built-in preset.
pub fn presets() -> impl Iterator<Item = Preset> {
    built_in(ENTRIES)
}

/// Every built-in stack.
pub fn stacks() -> impl Iterator<Item = Preset> {
    built_in(STACKS)
}

fn built_in(entries: Entries) -> impl Iterator<Item = Preset> {
    entries.iter().filter_map(|&(name, text)| Some(Preset { name, ..syntax::parse(text).ok()? }))
}

/// `document` with the stack of this name or path in place of its own.
pub(crate) fn replace_stack(document: Document, name: &str) -> Result<Document, Problem> {
    let stack = Preset::find("stack", STACKS, name, Path::new(""))?;
    stack.apply(Document { stack: Stack::default(), ..document }, |_| false)
}

/// `document` with the preset that it names worked into its fields, but for those that `is_kept`.
pub(crate) fn expand(
    mut document: Document,
    folder: &Path,
    is_kept: impl Fn(&str) -> bool,
) -> Result<Document, Problem> {
    let Some(name) = document.preset.take() else { return Ok(document) };
    Preset::find("preset", ENTRIES, &name, folder)?.apply(document, is_kept)
}
