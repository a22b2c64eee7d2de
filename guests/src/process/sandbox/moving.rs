//! Renames for the program. An overlay cannot rename a real folder, and nothing can be renamed from
//! one overlay to another. Those are copied, unless a process would be left behind in the original.

use std::fs;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};

use super::copy::{copy_tree, entries, remove_tree, unnoticed};
use super::protocol::Report;

const COPY_NAME: &str = ".rankle-moving";

/// As `renameat2`. The number in the report is the rename's own error, or 0.
pub(super) fn rename(from: &Path, to: &Path, flags: u32) -> io::Result<Report> {
    let flags = RenameFlags::from_bits_retain(flags);
    let report = |done: nix::Result<()>| Report::Number(done.err().map_or(0, |it| it as i32));
    match renameat2(AT_FDCWD, from, AT_FDCWD, to, flags) {
        Err(Errno::EXDEV) if flags.contains(RenameFlags::RENAME_EXCHANGE) => {
            return Err(io::Error::other("the two cannot be exchanged"));
        }
        Err(Errno::EXDEV) if is_in_use(from) => return Ok(Report::InUse),
        Err(Errno::EXDEV) => {}
        done => return Ok(report(done)),
    }
    let copy = to.with_file_name(COPY_NAME);
    let moved = copy_tree(from, &copy).map(|()| renameat2(AT_FDCWD, &copy, AT_FDCWD, to, flags));
    remove_tree(if matches!(moved, Ok(Ok(()))) { from } else { &copy })?;
    moved.map(report)
}

/// Replaces a real folder with a copy in the overlay's upper layer, where it can be renamed.
pub(super) fn lift(folder: &Path) -> io::Result<()> {
    let copy = folder.with_file_name(COPY_NAME);
    unnoticed(folder, || {
        copy_tree(folder, &copy)?;
        remove_tree(folder)?;
        fs::rename(&copy, folder)
    })
}

/// Whether a process of the sandbox works in it, or has something in it open. A lone file that is only
/// read does not count.
fn is_in_use(path: &Path) -> bool {
    let is_folder = path.is_dir();
    let holds = |link: &Path| {
        link.read_link().is_ok_and(|it| it.starts_with(path))
            && (is_folder || link.symlink_metadata().is_ok_and(|it| it.mode() & 0o200 != 0))
    };
    let is_mapping = |line: &str| {
        let file = line.find('/').map(|start| Path::new(&line[start..]));
        line.contains(" rw-s ") && file.is_some_and(|it| it.starts_with(path))
    };
    entries(Path::new("/proc")).iter().any(|process| {
        holds(&process.join("cwd"))
            || entries(&process.join("fd")).iter().any(|link| holds(link))
            || fs::read_to_string(process.join("maps")).is_ok_and(|it| it.lines().any(is_mapping))
    })
}
