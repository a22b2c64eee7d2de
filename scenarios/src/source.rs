//! The text of a scenario or replay file, and the way from it to a [`Scenario`].

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::overrides::assign;
use crate::scenario::{Document, FORMAT, require_utf8_folders};
use crate::syntax::{self, Children};
use crate::{Grid, LoadError, Overrides, Scenario, catalogue, preset};

const FILE_MIB_MAX: u64 = 32;

/// A scenario names presets, and so do its variants and the flags. Only here are they all seen.
static FILES_READ: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

/// Some RON, and where it came from.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    origin: String,
    text: String,
}

/// Who last set a field, and so is told if its value is wrong.
enum Author<'a> {
    /// A variant or an experiment: the field that holds it, and its name.
    Entry(&'static str, &'a str),
    Flag(&'a str),
}

impl Source {
    /// `text`, which errors will call `origin`.
    pub fn new(origin: &str, text: &str) -> Self {
        Self { origin: origin.to_owned(), text: text.trim_start_matches('\u{feff}').to_owned() }
    }

    /// A scenario of nothing but defaults, which is named after the file `origin`.
    pub fn blank(origin: &str) -> Self {
        Self::new(&Path::new(origin).file_name().unwrap_or_default().to_string_lossy(), "()")
    }

    /// The built-in scenario of this name, or else the file at this path.
    pub fn find(name: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = name.as_ref();
        if let Some(built_in) =
            catalogue().find(|source| Path::new(&source.origin).as_os_str() == path)
        {
            return Ok(built_in);
        }
        if path.exists() || path.extension().is_some() || path.components().count() > 1 {
            return Self::read(path);
        }
        let names = catalogue::ENTRIES.iter().map(|&(name, _)| name);
        Err(Problem::unknown("file or built-in scenario", &path.to_string_lossy(), names).alone())
    }

    /// The file at `path`, which is UTF-8. A line that ends in a bare CR is given an LF instead.
    pub fn read(path: &Path) -> Result<Self, LoadError> {
        let origin = path.display().to_string();
        let text = read_text(path).map_err(|cause| Problem::new(cause).within(&origin))?;
        FILES_READ.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
        Ok(Self::new(&origin, &without_bare_returns(&text)))
    }

    /// Every file that this process has [`read`](Self::read), so that no output need replace one.
    pub fn files_read() -> Vec<PathBuf> {
        FILES_READ.lock().unwrap_or_else(PoisonError::into_inner).iter().cloned().collect()
    }

    /// The name or path by which errors know it.
    pub fn origin(&self) -> &str {
        &self.origin
    }

    /// The text, comments and all.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Reads the scenario, applies `overrides` and checks the result.
    pub fn load(&self, overrides: &Overrides) -> Result<Scenario, LoadError> {
        let mut document: Document = self.parse(FORMAT)?;
        if document.name.is_empty() {
            let stem = Path::new(&self.origin).file_stem().unwrap_or_default();
            document.name = stem.to_string_lossy().into_owned();
        }
        self.resolve(document, &[], overrides)
    }

    /// Refuses a newer format before anything else, since its fields may be unknown here.
    pub(crate) fn parse<T: DeserializeOwned>(&self, newest: u32) -> Result<T, LoadError> {
        let format =
            Children::of(&self.text).get("format").and_then(|text| text.parse::<u64>().ok());
        if let Some(format) = format.filter(|format| !(1..=newest.into()).contains(format)) {
            let problem = Problem::new(format!(
                "the file is in format {format}, and this rankle reads formats 1 to {newest}"
            ));
            return Err(self.error_at(&["format"], problem.help("a newer rankle may read it")));
        }
        syntax::parse(&self.text).map_err(|(problem, span)| {
            let ended = self.text[span.end..].trim().is_empty() && span.is_empty();
            let problem =
                if ended { problem.help("the file ends here; is it complete?") } else { problem };
            problem.at(&self.origin, &self.text, span)
        })
    }

    /// Finishes a `document` that lies at `root` in the text.
    pub(crate) fn resolve(
        &self,
        mut document: Document,
        root: &[&str],
        overrides: &Overrides,
    ) -> Result<Scenario, LoadError> {
        let blame = |path: &str, author: &Author<'_>, problem: Problem| match author {
            Author::Entry(field, name) => {
                self.error_at(&[root, &[field, name, "set", path]].concat(), problem)
            }
            Author::Flag(value) => problem.within(&format!("--set {path}={value}")),
        };
        self.require_distinct_names(root)?;
        overrides.executable.iter().try_for_each(require_utf8_folders).map_err(Problem::alone)?;
        let variant = self.entry("variant", &document.variants, overrides.variant.as_deref())?;
        let experiment =
            self.entry("experiment", &document.experiments, overrides.experiment.as_deref())?;
        let is_written = |path: &str| {
            syntax::locate(&self.text, &[root, &Vec::from_iter(path.split('.'))].concat())
                .1
                .is_empty()
        };
        let folder = Path::new(&self.origin).parent().unwrap_or(Path::new(""));
        document.executable.iter_mut().for_each(|it| it.directory = folder.join(&it.directory));
        document.executable = overrides.executable.clone().or(document.executable);
        document.stack.liberties.extend(&overrides.liberties);
        if let Some(name) = &overrides.stack {
            document = preset::replace_stack(document, name).map_err(Problem::alone)?;
        }
        let is_replaced = |path: &str| overrides.stack.is_some() && path.starts_with("stack.");
        document = preset::expand(document, folder, |path| is_written(path) && !is_replaced(path))
            .map_err(|problem| self.error_at(&[root, &["preset"]].concat(), problem))?;
        document.expect = variant.as_ref().map_or(document.expect, |(_, variant)| variant.expect);
        let entries = (variant.iter().map(|(name, it)| ("variants", name, &it.set)))
            .chain(experiment.iter().map(|(name, it)| ("experiments", name, &it.set)));
        let mut edits = Vec::new();
        for (field, name, changes) in entries {
            let author = || Author::Entry(field, name);
            edits.extend(
                changes.iter().map(|(path, value)| (path.as_str(), value.get_ron(), author())),
            );
        }
        let flags = overrides.assignments.iter();
        let flags: Vec<_> = flags
            .map(|(path, value)| (path.as_str(), value.as_str(), Author::Flag(value)))
            .collect();
        let edit = |document: Document, (path, value, author): &(&str, &str, Author<'_>)| {
            let folder = if matches!(author, Author::Flag(_)) { Path::new("") } else { folder };
            let edited = assign(&document, path, value)
                .and_then(|edited| preset::expand(edited, folder, |_| false));
            edited.map_err(|problem| blame(path, author, problem))
        };
        document = edits.iter().try_fold(document, edit)?;
        // A real library takes its parameters as they are, and a flag may name the program.
        let is_real = !overrides.mca.is_empty()
            && flags.iter().try_fold(document.clone(), edit).is_ok_and(|edited| {
                edited.executable.is_some_and(|executable| executable.has_real_library())
            });
        document = if is_real { document } else { overrides.apply_mca(document)? };
        document = flags.iter().try_fold(document, edit)?;
        for (key, value) in overrides.mca.iter().filter(|_| is_real) {
            document.executable.iter_mut().for_each(|executable| executable.set_mca(key, value));
        }
        edits.extend(flags);
        for suppression in &overrides.suppressions {
            if !document.suppressions.contains(suppression) {
                document.suppressions.push(suppression.clone());
            }
        }
        overrides.place(&mut document.cluster).map_err(Problem::alone)?;

        Scenario::validate(document, overrides.variant.clone()).map_err(|(path, problem)| {
            let covers =
                |edited: &str| edited.split('.').zip(&path).all(|(one, other)| one == other);
            match edits.iter().rfind(|(edited, ..)| covers(edited)) {
                Some((edited, _, author)) => blame(edited, author, problem),
                None if overrides.executable.is_some() && path == ["executable"] => problem.alone(),
                None => self.error_at(
                    &[root.to_vec(), path.iter().map(String::as_str).collect()].concat(),
                    problem,
                ),
            }
        })
    }

    /// A map would keep the last of two entries, and drop the other unseen.
    fn require_distinct_names(&self, root: &[&str]) -> Result<(), LoadError> {
        let fields = Children::of(&self.text[syntax::locate(&self.text, root).0]);
        for field in ["variants", "experiments", "sweeps"] {
            let Some(entries) = fields.get(field) else { continue };
            let mut seen = BTreeSet::new();
            for (name, _) in Children::of(entries).0 {
                let cause = if field == "variants" && name == Grid::AS_IT_STANDS {
                    format!(
                        "`{name}` means the scenario as it stands, so no variant may have that name"
                    )
                } else if !seen.insert(name.clone()) {
                    format!("two {field} are named `{name}`")
                } else {
                    continue;
                };
                return Err(self.error_at(&[root, &[field, &name]].concat(), Problem::new(cause)));
            }
        }
        Ok(())
    }

    fn entry<'a, T: Clone>(
        &self,
        what: &str,
        entries: &IndexMap<String, T>,
        name: Option<&'a str>,
    ) -> Result<Option<(&'a str, T)>, LoadError> {
        let Some(name) = name else { return Ok(None) };
        let unknown = || Problem::unknown(what, name, entries.keys().map(String::as_str));
        let entry = entries.get(name).ok_or_else(|| unknown().within(&self.origin))?;
        Ok(Some((name, entry.clone())))
    }

    fn error_at(&self, path: &[&str], problem: Problem) -> LoadError {
        let (span, unwritten) = syntax::locate(&self.text, path);
        if unwritten.len() == path.len() {
            return problem.within(&format!("{}: {}", self.origin, path.join(".")));
        }
        let first_line = self.text[span.clone()].lines().next().unwrap_or_default();
        problem.at(&self.origin, &self.text, span.start..span.start + first_line.len())
    }
}

fn read_text(path: &Path) -> Result<String, String> {
    let (limit, mut bytes) = (FILE_MIB_MAX << 20, Vec::new());
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| format!("cannot read it: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(format!("it is larger than the limit of {FILE_MIB_MAX} MiB"));
    }
    // Without its byte order mark, UTF-16 would pass for UTF-8 with a NUL beside each letter.
    let is_unmarked = matches!(bytes[..], [a, 0, b, 0, ..] | [0, a, 0, b, ..] if a != 0 && b != 0);
    if is_unmarked || matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err("it is in UTF-16; save it as UTF-8".into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        let line = valid.split(|&byte| byte == b'\n').count();
        format!("line {line} is not UTF-8; save the file as UTF-8")
    })
}

/// CR LF stays, because a sweep's fingerprint covers the text of its scenario.
fn without_bare_returns(text: &str) -> String {
    let mut characters = text.chars().peekable();
    let mut mended = String::with_capacity(text.len());
    while let Some(character) = characters.next() {
        let is_bare = character == '\r' && characters.peek() != Some(&'\n');
        mended.push(if is_bare { '\n' } else { character });
    }
    mended
}
