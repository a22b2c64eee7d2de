//! The temporary folder of a sandbox without namespaces. Landlock lets its processes write there alone.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError,
    path_beneath_rules,
};
use nix::unistd::Uid;

use super::copy::{entries, remove_tree};

const AREA_PREFIX: &str = "rankle-sandbox-";
/// It is made once the area is locked, so an area that has it and is not locked has been abandoned.
const MARKER: &str = "in-use";

pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub(super) struct Area {
    pub(super) path: PathBuf,
    _lock: File,
}

/// The `TMPDIR` of an area's processes.
pub(super) fn scratch(area: &Path) -> PathBuf {
    area.join("tmp")
}

/// Whether it has the name of an area, of this sandbox or of another.
pub(super) fn is_area(path: &Path) -> bool {
    path.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(AREA_PREFIX.as_bytes()))
}

impl Area {
    pub(super) fn new() -> io::Result<Self> {
        let temporary = std::env::temp_dir().canonicalize()?;
        remove_abandoned_areas(&temporary);
        let path = tempfile::Builder::new().prefix(AREA_PREFIX).tempdir_in(temporary)?.keep();
        let area = Self { _lock: locked(&path)?, path };
        File::create(area.path.join(MARKER))?;
        area.empty_scratch()?;
        Ok(area)
    }

    pub(super) fn empty_scratch(&self) -> io::Result<()> {
        let scratch = scratch(&self.path);
        if fs::read_dir(&scratch).is_ok_and(|mut listed| listed.next().is_none()) {
            return Ok(());
        }
        remove_tree(&scratch).and_then(|()| fs::create_dir(&scratch))
    }
}

impl Drop for Area {
    fn drop(&mut self) {
        // If this fails, the next sandbox tries again.
        let _ = remove_tree(&self.path);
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
        let is_ours =
            |facts: fs::Metadata| facts.is_dir() && facts.uid() == Uid::current().as_raw();
        if is_area(&area)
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
