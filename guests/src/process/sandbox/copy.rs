//! Copying and removing trees of files, with the attributes that a program can tell.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::AT_FDCWD;
use nix::sys::stat::{Mode, SFlag, UtimensatFlags, mknod, utimensat};
use nix::sys::time::TimeSpec;
use nix::unistd::{AccessFlags, Uid, access};

/// Where the absolute `path` lies if `root` stands for `/`.
pub(super) fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

/// The paths in a folder, in order. One that cannot be listed has none.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths = Vec::from_iter(listed.map(|entry| entry.path()));
    paths.sort();
    paths
}

/// Whether this user's permissions allow it, even if the mount is read-only.
pub(super) fn is_permitted(path: &Path, wanted: AccessFlags) -> bool {
    matches!(access(path, wanted), Ok(()) | Err(Errno::EROFS))
}

/// Gives the copy `to` the mode and the times of `from`. It belongs to this user, so its owner may do
/// what this user may do with the original.
pub(super) fn copy_attributes(from: &Path, facts: &Metadata, to: &Path) -> io::Result<()> {
    let mut mode = facts.mode();
    if Uid::current().is_root() {
        // Root in a container may lack the leave, or the id.
        let _ = lchown(to, Some(facts.uid()), Some(facts.gid()));
    } else {
        let bits =
            [(AccessFlags::R_OK, 0o400), (AccessFlags::W_OK, 0o200), (AccessFlags::X_OK, 0o100)];
        let permitted = bits.into_iter().filter(|(wanted, _)| is_permitted(from, *wanted));
        mode = permitted.fold(mode & !0o700, |mode, (_, bit)| mode | bit);
    }
    fs::set_permissions(to, Permissions::from_mode(mode))?;
    copy_times(facts, to)
}

fn copy_times(facts: &Metadata, to: &Path) -> io::Result<()> {
    let accessed = TimeSpec::new(facts.atime(), facts.atime_nsec());
    let modified = TimeSpec::new(facts.mtime(), facts.mtime_nsec());
    Ok(utimensat(AT_FDCWD, to, &accessed, &modified, UtimensatFlags::NoFollowSymlink)?)
}

/// Copies a file, a link or a whole folder. A pipe or a socket becomes a new one, and a device is left out.
pub(super) fn copy_tree(from: &Path, to: &Path) -> io::Result<()> {
    let facts = from.symlink_metadata()?;
    if facts.is_symlink() {
        return symlink(from.read_link()?, to);
    } else if facts.is_dir() {
        fs::create_dir(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_tree(&from.join(&name), &to.join(&name))?;
        }
    } else if facts.is_file() {
        fs::copy(from, to)?;
    } else if facts.file_type().is_fifo() || facts.file_type().is_socket() {
        mknod(to, SFlag::from_bits_truncate(facts.mode() & libc::S_IFMT), Mode::empty(), 0)?;
    } else {
        return Ok(());
    }
    copy_attributes(from, &facts, to)
}

/// Removes whatever is at `path`, even folders that a program has closed to itself.
pub(super) fn remove_tree(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        Ok(facts) if facts.is_dir() => {
            if facts.mode() & 0o700 != 0o700 {
                fs::set_permissions(path, Permissions::from_mode(0o700))?;
            }
            entries(path).iter().try_for_each(|entry| remove_tree(entry))?;
            fs::remove_dir(path)
        }
        _ => fs::remove_file(path),
    }
}

/// Makes a change to `entry` that leaves the mode and the times of its folder as they were, even if
/// that folder is closed to changes.
pub(super) fn unnoticed(entry: &Path, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let folder = entry.parent().ok_or(io::ErrorKind::InvalidInput)?;
    let facts = folder.metadata()?;
    let set_mode = |mode| match facts.mode() & 0o700 {
        0o700 => Ok(()),
        _ => fs::set_permissions(folder, Permissions::from_mode(mode)),
    };
    set_mode(0o700)?;
    change().and(set_mode(facts.mode())).and(copy_times(&facts, folder))
}
