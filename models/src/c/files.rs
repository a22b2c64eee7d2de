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

/// What a program is about to do with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Read,
    List,
    Update,
    /// To truncate it.
    Discard,
    /// To rename, replace or remove the entry itself, even if it is a link.
    Move,
}

impl Intent {
    /// As the shim numbers them.
    pub(super) const ALL: [Self; 5] =
        [Self::Read, Self::List, Self::Update, Self::Discard, Self::Move];
}

#[derive(Default)]
pub(super) struct Overlay {
    root: Option<TempDir>,
    /// The paths that now mean their copy, whether that exists or not.
    changed: BTreeSet<PathBuf>,
    listings: u64,
}

impl Overlay {
    /// What stands for the absolute `path`, if it does not stand for itself.
    pub(super) fn resolve(&mut self, path: &Path, intent: Intent) -> io::Result<Option<PathBuf>> {
        if matches!(intent, Intent::Read | Intent::List) && self.changed.is_empty() {
            return Ok(None);
        }
        let root = match &mut self.root {
            Some(root) => root,
            empty => empty.insert(
                tempfile::Builder::new()
                    .prefix("rankle-")
                    .tempdir_in(std::env::temp_dir().canonicalize()?)?,
            ),
        };
        let (root, entry) = (root.path().to_owned(), entry_of(path));
        let path =
            if intent == Intent::Move || self.is_changed(&entry) { entry } else { canonical(path) };
        let copy = root.join("files").join(path.strip_prefix("/").unwrap_or(&path));
        if self.is_changed(&path) {
            return Ok(Some(copy));
        }
        if intent == Intent::Read
            || path.starts_with(&root)
            || !path.parent().is_some_and(Path::is_dir)
        {
            return Ok(None);
        }
        if intent == Intent::List {
            return self.listing(&path, &copy, &root);
        }
        let kind = path.symlink_metadata().ok().map(|it| it.file_type());
        let is_system = path.starts_with("/proc")
            || path.starts_with("/sys")
            || (path.starts_with("/dev") && !path.starts_with("/dev/shm"));
        if intent != Intent::Move && (is_system || kind.is_some_and(|it| !it.is_file())) {
            return Ok(None);
        }
        copy.parent().map(fs::create_dir_all).transpose()?;
        match kind {
            Some(_) if intent == Intent::Discard || is_system => fs::write(&copy, [])?,
            Some(_) if root.starts_with(&path) => {
                return Err(io::Error::other("it holds the copies"));
            }
            Some(_) => self.copy_tree(&path, &copy)?,
            None => {}
        }
        self.changed.insert(path);
        Ok(Some(copy))
    }

    fn is_changed(&self, path: &Path) -> bool {
        path.ancestors().any(|it| self.changed.contains(it))
    }

    /// The entries of a real folder that the run has left alone.
    fn untouched(&self, folder: &Path) -> io::Result<Vec<fs::DirEntry>> {
        let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
        entries.retain(|it| !self.changed.contains(&it.path()));
        Ok(entries)
    }

    /// A link becomes a plain file, so that no write to the copy can reach a real one.
    fn copy_tree(&self, from: &Path, to: &Path) -> io::Result<()> {
        if !from.symlink_metadata()?.is_dir() {
            return if from.is_file() { fs::copy(from, to).map(drop) } else { fs::write(to, []) };
        }
        fs::create_dir_all(to)?;
        self.untouched(from)?
            .iter()
            .try_for_each(|it| self.copy_tree(&it.path(), &to.join(it.file_name())))
    }

    /// A folder of empty stand-ins for the entries of a real one that the run has changed.
    fn listing(&mut self, folder: &Path, copy: &Path, root: &Path) -> io::Result<Option<PathBuf>> {
        if !copy.is_dir() {
            return Ok(None);
        }
        self.listings += 1;
        let listing = root.join(self.listings.to_string());
        fs::create_dir(&listing)?;
        for entry in self.untouched(folder)?.into_iter().map(Ok).chain(fs::read_dir(copy)?) {
            let entry = entry?;
            let stand_in = listing.join(entry.file_name());
            if entry.file_type()?.is_dir() {
                fs::create_dir_all(stand_in)?
            } else {
                fs::write(stand_in, [])?
            }
        }
        Ok(Some(listing))
    }
}

/// With the links resolved in all but its last name.
fn entry_of(path: &Path) -> PathBuf {
    let parts = path.parent().zip(path.file_name());
    parts.map_or_else(|| canonical(path), |(parent, name)| canonical(parent).join(name))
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
