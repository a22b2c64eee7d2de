//! Without namespaces, a program that writes runs in a mirror of the real tree, inside its area.
//!
//! The mirror is filled as the program goes. Each entry starts as a *stand-in*: a link to the real
//! thing. The filter stops every call that takes a path or lists a folder, and any stand-in that the
//! call could tell from the real thing is first replaced with a folder or a copy.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use nix::unistd::AccessFlags;

use super::area::is_area;
use super::copy::{copy_attributes, entries, is_permitted, remove_tree, under, unnoticed};
use crate::host::Rounded;
use crate::process::error::HostError;

/// A file of this size is copied when it is first used, so that it stays one and the same file.
const SMALL_FILE_BYTES: u64 = 1 << 20;
/// One run may have this much copied.
const COPIED_BYTES_MAX: u64 = 1 << 30;

pub(super) struct Mirror {
    /// What stands for `/`.
    root: PathBuf,
    /// A link to `/`. Stand-ins lead through it, which tells them from the program's own links.
    way_out: PathBuf,
    /// The real working folders.
    directories: Vec<PathBuf>,
    /// The entries that this run has changed, by their real paths.
    touched: BTreeSet<PathBuf>,
    copied_bytes: u64,
}

/// What a call needs of a file. A folder is always made a real one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Need {
    /// A link to it would do.
    Content,
    /// It changes the file, or would see a link as one.
    Itself,
}

impl Mirror {
    pub(super) fn new(area: &Path, directories: &[PathBuf]) -> io::Result<Self> {
        let mirror = Self {
            root: area.join("root"),
            way_out: area.join("real"),
            directories: directories.to_vec(),
            touched: BTreeSet::new(),
            copied_bytes: 0,
        };
        symlink("/", &mirror.way_out)?;
        mirror.open_directories()?;
        Ok(mirror)
    }

    /// Where the real `path` lies in it.
    pub(super) fn own(&self, path: &Path) -> PathBuf {
        // A slash at the end would make a stand-in be followed.
        under(&self.root, path).components().collect()
    }

    /// Notes that the entry at `path` is about to change. Returns whether it lies in the mirror.
    pub(super) fn touch(&mut self, path: &Path) -> bool {
        let Ok(inside) = path.strip_prefix(&self.root) else { return false };
        self.touched.insert(Path::new("/").join(inside));
        true
    }

    /// Whether `path` is a real one, whose copy this run has changed.
    pub(super) fn is_outdated(&self, path: &Path) -> bool {
        !path.ancestors().any(is_area) && path.ancestors().any(|it| self.touched.contains(it))
    }

    /// Replaces what is at `own`, if it is a stand-in that would not do.
    pub(super) fn reach(&mut self, own: &Path, need: Need) -> Result<(), HostError> {
        let Some(real) = self.original_of(own) else { return Ok(()) };
        let Ok(facts) = real.metadata() else { return Ok(()) };
        let refusal = |cause: String| HostError::NoCopy(real.clone(), cause);
        if facts.is_file() {
            let fits = self.copied_bytes.saturating_add(facts.len()) <= COPIED_BYTES_MAX;
            // The temporary folder may not let a program run.
            let is_cheap = fits && facts.len() <= SMALL_FILE_BYTES && facts.mode() & 0o111 == 0;
            if need == Need::Content && !is_cheap {
                return Ok(());
            } else if !fits {
                let limit = Rounded(COPIED_BYTES_MAX);
                return Err(refusal(format!("the copies of one schedule may take {limit}")));
            }
            self.copied_bytes += facts.len();
        } else if !facts.is_dir() {
            return Ok(());
        }
        self.replace(own, &real, &facts).map_err(|cause| refusal(cause.to_string()))
    }

    /// Gives each entry of a folder its true type, which a listing shows.
    pub(super) fn reach_entries(&mut self, folder: &Path) -> Result<(), HostError> {
        let inner = if folder.starts_with(&self.root) { entries(folder) } else { Vec::new() };
        inner.iter().try_for_each(|entry| self.reach(entry, Need::Itself))
    }

    /// Undoes the run, whose processes are gone. Copies that it has not changed serve the next one.
    pub(super) fn reset(&mut self) -> io::Result<()> {
        self.copied_bytes = 0;
        let mut restored: Option<PathBuf> = None;
        for real in std::mem::take(&mut self.touched) {
            // A folder comes just before what is in it, where a path may by now lead anywhere.
            if restored.as_ref().is_some_and(|above| real.starts_with(above)) {
                continue;
            }
            let own = self.own(&real);
            unnoticed(&own, || remove_tree(&own).and_then(|()| self.stand_in(&real, &own)))?;
            if let Some(folder) = real.parent() {
                copy_attributes(folder, &folder.metadata()?, &self.own(folder))?;
            }
            restored = Some(real);
        }
        if restored.is_some() { self.open_directories() } else { Ok(()) }
    }

    fn original_of(&self, own: &Path) -> Option<PathBuf> {
        let target = own.starts_with(&self.root).then(|| own.read_link().ok())??;
        Some(Path::new("/").join(target.strip_prefix(&self.way_out).ok()?))
    }

    /// Makes real folders down to each working folder. Those above it may not let themselves be listed.
    fn open_directories(&self) -> io::Result<()> {
        for directory in &self.directories {
            for real in Vec::from_iter(directory.ancestors()).into_iter().rev() {
                let own = self.own(real);
                if !own.symlink_metadata().is_ok_and(|it| it.is_dir()) {
                    self.replace(&own, real, &real.metadata()?)?;
                }
            }
        }
        Ok(())
    }

    fn replace(&self, own: &Path, real: &Path, facts: &Metadata) -> io::Result<()> {
        unnoticed(own, || {
            remove_tree(own)?;
            if facts.is_dir() {
                fs::create_dir(own)?;
                for entry in entries(real).into_iter().filter(|entry| !is_area(entry)) {
                    self.stand_in(&entry, &own.join(entry.file_name().unwrap_or_default()))?;
                }
            } else if is_permitted(real, AccessFlags::R_OK) {
                fs::copy(real, own)?;
            } else {
                File::create(own)?.set_len(facts.len())?;
            }
            copy_attributes(real, facts, own)
        })
    }

    /// A real link is copied. One with a whole path into a working folder must stay in the mirror.
    fn stand_in(&self, real: &Path, own: &Path) -> io::Result<()> {
        match real.read_link() {
            Ok(target) if self.directories.iter().any(|it| target.starts_with(it)) => {
                symlink(self.own(&target), own)
            }
            Ok(target) => symlink(target, own),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(_) => symlink(under(&self.way_out, real), own),
        }
    }
}
