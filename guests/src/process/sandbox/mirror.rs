//! The files of a sandbox without namespaces. Landlock lets its processes write in one temporary
//! area alone. A program that only reads runs in its real folder. One that writes runs in a mirror of
//! that folder in the area, where what it changes is a copy, and much of the rest a link to the real
//! thing.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use nix::unistd::{AccessFlags, Uid};

use super::copy::{copy_attributes, copy_tree, entries, is_permitted, remove_tree, under};
use super::protocol::{Adopted, Report};

const AREA_PREFIX: &str = "rankle-sandbox-";
/// It is made once the area is locked, so an area that has it and is not locked has been abandoned.
const MARKER: &str = "in-use";

/// A program may tell a file from a link, so the small files of a folder that it changes are copied.
const SMALL_FILE_BYTES: u64 = 1 << 20;
const SMALL_FILES_BYTES_MAX: u64 = 16 << 20;

pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub(super) struct Mirror {
    pub(super) area: PathBuf,
    adopted: Adopted,
    _lock: File,
}

/// What stands for `/` in an area.
pub(super) fn root(area: &Path) -> PathBuf {
    area.join("root")
}

/// The `TMPDIR` of an area's processes.
pub(super) fn scratch(area: &Path) -> PathBuf {
    area.join("tmp")
}

impl Mirror {
    pub(super) fn new(adopted: Adopted) -> io::Result<Self> {
        let temporary = std::env::temp_dir().canonicalize()?;
        remove_abandoned_areas(&temporary);
        let area = tempfile::Builder::new().prefix(AREA_PREFIX).tempdir_in(temporary)?.keep();
        let mirror = Self { _lock: locked(&area)?, area, adopted };
        File::create(mirror.area.join(MARKER))?;
        mirror.reset((!mirror.adopted.0.is_empty()).then_some(Path::new("/")))?;
        Ok(mirror)
    }

    /// Empties the scratch folder, and mirrors the real folder `touched` anew.
    pub(super) fn reset(&self, touched: Option<&Path>) -> io::Result<Report> {
        let scratch = scratch(&self.area);
        if !scratch.exists() || !entries(&scratch).is_empty() {
            remove_tree(&scratch).and_then(|()| fs::create_dir(&scratch))?;
        }
        if let Some(folder) = touched {
            let own = under(&root(&self.area), folder);
            // Its parent is as closed to changes as the real one.
            if own.parent().is_some_and(|it| !is_permitted(it, AccessFlags::W_OK)) {
                entries(&own).iter().try_for_each(|entry| remove_tree(entry))?;
            } else {
                remove_tree(&own).and_then(|()| fs::create_dir(&own))?;
            }
            self.fill(folder, &mut SMALL_FILES_BYTES_MAX.clone())?;
        }
        Ok(Report::Clean)
    }

    /// Fills the empty stand-in of a real folder.
    fn fill(&self, folder: &Path, budget: &mut u64) -> io::Result<()> {
        let mut inner = entries(folder);
        // The folder may not let itself be listed.
        let below = self.adopted.within(folder).filter_map(|it| it.strip_prefix(folder).ok());
        inner.extend(below.filter_map(|it| Some(folder.join(it.iter().next()?))));
        inner.sort();
        inner.dedup();
        for real in inner {
            let own = under(&root(&self.area), &real);
            let Ok(facts) = real.symlink_metadata() else { continue };
            let is_small = facts.is_file()
                && facts.len() <= SMALL_FILE_BYTES.min(*budget)
                && self.adopted.holds(folder)
                && is_permitted(&real, AccessFlags::R_OK);
            let leads_to_copy =
                self.adopted.holds_tree(&real) || self.adopted.within(&real).next().is_some();
            if facts.is_dir() && leads_to_copy && real != self.area {
                fs::create_dir(&own)?;
                self.fill(&real, budget)?;
            } else if is_small {
                *budget = budget.saturating_sub(facts.len().max(4096));
                copy_tree(&real, &own)?;
            } else if facts.is_symlink() || self.adopted.0.contains_key(&real) {
                copy_tree(&real, &own)?;
            } else {
                symlink(&real, &own)?;
            }
        }
        copy_attributes(folder, &folder.metadata()?, &under(&root(&self.area), folder))
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        // If this fails, the next sandbox tries again.
        let _ = remove_tree(&self.area);
    }
}

fn locked(area: &Path) -> io::Result<File> {
    let folder = File::open(area)?;
    folder.try_lock()?;
    Ok(folder)
}

/// An area outlasts its keeper only if that was killed.
fn remove_abandoned_areas(temporary: &Path) {
    for area in entries(temporary) {
        let is_area =
            area.file_name().is_some_and(|it| it.to_string_lossy().starts_with(AREA_PREFIX));
        let is_ours =
            |facts: fs::Metadata| facts.is_dir() && facts.uid() == Uid::current().as_raw();
        if is_area
            && area.symlink_metadata().is_ok_and(is_ours)
            && area.join(MARKER).exists()
            && let Ok(_lock) = locked(&area)
        {
            let _ = remove_tree(&area);
        }
    }
}

/// The least that keeps the real files safe.
fn ruleset() -> Result<Ruleset, RulesetError> {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_write(ABI::V1))
}

/// Whether this host has Landlock.
pub(super) fn is_possible() -> bool {
    ruleset().is_ok()
}

/// Lets the calling thread, and all that it starts, write only beneath `area`.
pub(super) fn confine(area: &Path) -> Result<(), RulesetError> {
    let writes = AccessFs::from_write(ABI::V3);
    ruleset()?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(writes)?
        .create()?
        .add_rules(path_beneath_rules([area], writes))?
        .add_rules(path_beneath_rules(DEVICES, writes))?
        .restrict_self()
        .map(drop)
}
