//! One run's own copies of the files that it changes.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

/// Where the files that a C program writes go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Files {
    /// To copies that only this run sees, and that end with it.
    #[default]
    Private,
    /// Where the program says.
    Real,
}

/// What a program is about to do with a path, as the shim numbers it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Read,
    Update,
    /// To remove or truncate it.
    Discard,
}

#[derive(Default)]
pub(super) struct Overlay {
    root: Option<TempDir>,
    /// The paths that now mean their copy, whether that exists or not.
    changed: BTreeSet<PathBuf>,
}

impl Overlay {
    /// What stands for the absolute `path`, if it does not stand for itself.
    pub(super) fn resolve(&mut self, path: &Path, intent: Intent) -> io::Result<Option<PathBuf>> {
        if intent == Intent::Read && self.changed.is_empty() {
            return Ok(None);
        }
        let path = canonical(path);
        let root = match &mut self.root {
            Some(root) => root,
            empty => empty.insert(tempfile::Builder::new().prefix("rankle-").tempdir()?),
        };
        let copy = root.path().join(path.strip_prefix("/").unwrap_or(&path));
        if path.ancestors().any(|it| self.changed.contains(it)) {
            return Ok(Some(copy));
        }
        let kind = path.metadata().ok().map(|it| it.file_type());
        let is_shared = path.starts_with(root.path())
            || path.starts_with("/proc")
            || path.starts_with("/sys")
            || (path.starts_with("/dev") && !path.starts_with("/dev/shm"))
            || kind.is_some_and(|it| !(it.is_file() || it.is_dir() && intent == Intent::Discard));
        if intent == Intent::Read || is_shared || !path.parent().is_some_and(Path::is_dir) {
            return Ok(None);
        }
        copy.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Some(kind) if kind.is_dir() => fs::create_dir_all(&copy)?,
            Some(_) if intent == Intent::Discard => fs::write(&copy, [])?,
            Some(_) => drop(fs::copy(&path, &copy)?),
            None => {}
        }
        self.changed.insert(path);
        Ok(Some(copy))
    }
}

/// With the links resolved in as much of it as exists. `/dev/stdout` must keep its meaning.
fn canonical(path: &Path) -> PathBuf {
    if path.starts_with("/dev") || path.starts_with("/proc/self") {
        return path.to_owned();
    }
    path.canonicalize().unwrap_or_else(|_| {
        let parent = path.parent().map(canonical).unwrap_or_default();
        // A path with no name ends in `..`.
        path.file_name()
            .map_or_else(|| parent.parent().unwrap_or(&parent).to_owned(), |name| parent.join(name))
    })
}
