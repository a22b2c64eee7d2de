//! The calls that change files, and those that only look at them.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use libc::{AT_FDCWD, AT_SYMLINK_FOLLOW, AT_SYMLINK_NOFOLLOW, c_long};
use nix::errno::Errno;

use super::{ALWAYS, Decoded, Row, Syscall, equals};
use crate::process::seccomp::{Test, Trap};

use Deed::{Create, Remove, SetAttributes, Write};
use Links::{Follow, Keep};

/// A path as a process gave it. An empty one means the descriptor's own file.
pub(in crate::process) struct Place {
    /// The descriptor that a relative path starts from, if not the working folder.
    pub(in crate::process) base: Option<i32>,
    pub(in crate::process) path: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::process) enum Deed {
    /// Changes what a file holds, if there is one.
    Write,
    WriteOrCreate,
    /// Changes its mode, owner, times, flags or links.
    SetAttributes,
    /// Makes an entry, if there is none.
    Create,
    Remove,
    /// Takes an entry away to another name.
    Move,
    /// Makes an entry, in place of any that is there.
    Replace,
}

/// What is done if the last name of a path is a symbolic link.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::process) enum Links {
    Follow,
    Keep,
}

pub(in crate::process) struct Change {
    pub(in crate::process) deed: Deed,
    pub(in crate::process) place: Place,
    pub(in crate::process) links: Links,
}

/// A call that changes nothing.
pub(in crate::process) enum Look {
    At(Place, Links),
    /// It lists a folder.
    Into(Place),
}

// These have the same numbers everywhere, and the libc crate does not name them all.
const SYS_FCHMODAT2: c_long = 452;
const SYS_SETXATTRAT: c_long = 463;
const SYS_REMOVEXATTRAT: c_long = 466;
const SYS_FILE_SETATTR: c_long = 469;
const FS_IOC_FSSETXATTR: i32 = 0x401c_5820;

const WRITES: u64 = (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) as u64;

#[rustfmt::skip]
pub(super) const ROWS: &[Row] = &[
    Row(libc::SYS_openat, &[Test::AnyBit(2, WRITES)], |call| open(call.at(0)?, call.int(2))),
    Row(libc::SYS_openat2, ALWAYS, |call| open(call.at(0)?, call.memory().get(call.arguments[2])?)),
    Row(libc::SYS_truncate, ALWAYS, |call| change(Write, call.path(0)?, Follow)),
    Row(libc::SYS_mkdirat, ALWAYS, |call| change(Create, call.at(0)?, Keep)),
    Row(libc::SYS_mknodat, ALWAYS, |call| change(Create, call.at(0)?, Keep)),
    Row(libc::SYS_symlinkat, ALWAYS, |call| change(Create, call.at(1)?, Keep)),
    Row(libc::SYS_bind, ALWAYS, bind),
    Row(libc::SYS_unlinkat, ALWAYS, |call| change(Remove, call.at(0)?, Keep)),
    Row(libc::SYS_renameat, ALWAYS, |call| rename(call.at(0)?, call.at(2)?, 0)),
    Row(libc::SYS_renameat2, ALWAYS, |call| rename(call.at(0)?, call.at(2)?, call.int(4))),
    Row(libc::SYS_linkat, ALWAYS, |call| link(call.at(0)?, call.at(2)?, call.int(4))),
    Row(libc::SYS_fchmodat, ALWAYS, |call| attributes(call.at(0)?, 0)),
    Row(SYS_FCHMODAT2, ALWAYS, |call| attributes(call.at(0)?, call.int(3))),
    Row(libc::SYS_fchownat, ALWAYS, |call| attributes(call.at(0)?, call.int(4))),
    Row(libc::SYS_utimensat, ALWAYS, |call| attributes(call.at(0)?, call.int(3))),
    Row(SYS_SETXATTRAT, ALWAYS, |call| attributes(call.at(0)?, call.int(2))),
    Row(SYS_REMOVEXATTRAT, ALWAYS, |call| attributes(call.at(0)?, call.int(2))),
    Row(SYS_FILE_SETATTR, ALWAYS, |call| attributes(call.at(0)?, call.int(4))),
    Row(libc::SYS_setxattr, ALWAYS, attributes_of_path),
    Row(libc::SYS_removexattr, ALWAYS, attributes_of_path),
    Row(libc::SYS_lsetxattr, ALWAYS, attributes_of_link),
    Row(libc::SYS_lremovexattr, ALWAYS, attributes_of_link),
    Row(libc::SYS_fchmod, ALWAYS, attributes_of_descriptor),
    Row(libc::SYS_fchown, ALWAYS, attributes_of_descriptor),
    Row(libc::SYS_fsetxattr, ALWAYS, attributes_of_descriptor),
    Row(libc::SYS_fremovexattr, ALWAYS, attributes_of_descriptor),
    Row(libc::SYS_ioctl, &[equals(1, libc::FS_IOC_SETFLAGS as i32)], attributes_of_descriptor),
    Row(libc::SYS_ioctl, &[equals(1, FS_IOC_FSSETXATTR)], attributes_of_descriptor),
];

#[cfg(target_arch = "x86_64")]
pub(super) const OLDER_ROWS: &[Row] = &[
    Row(libc::SYS_open, &[Test::AnyBit(1, WRITES)], |call| open(call.path(0)?, call.int(1))),
    Row(libc::SYS_creat, ALWAYS, |call| change(Deed::WriteOrCreate, call.path(0)?, Follow)),
    Row(libc::SYS_mkdir, ALWAYS, |call| change(Create, call.path(0)?, Keep)),
    Row(libc::SYS_mknod, ALWAYS, |call| change(Create, call.path(0)?, Keep)),
    Row(libc::SYS_symlink, ALWAYS, |call| change(Create, call.path(1)?, Keep)),
    Row(libc::SYS_unlink, ALWAYS, |call| change(Remove, call.path(0)?, Keep)),
    Row(libc::SYS_rmdir, ALWAYS, |call| change(Remove, call.path(0)?, Keep)),
    Row(libc::SYS_rename, ALWAYS, |call| rename(call.path(0)?, call.path(1)?, 0)),
    Row(libc::SYS_link, ALWAYS, |call| link(call.path(0)?, call.path(1)?, 0)),
    Row(libc::SYS_chmod, ALWAYS, attributes_of_path),
    Row(libc::SYS_chown, ALWAYS, attributes_of_path),
    Row(libc::SYS_utime, ALWAYS, attributes_of_path),
    Row(libc::SYS_utimes, ALWAYS, attributes_of_path),
    Row(libc::SYS_lchown, ALWAYS, attributes_of_link),
    Row(libc::SYS_futimesat, ALWAYS, |call| attributes(call.at(0)?, 0)),
];

#[cfg(not(target_arch = "x86_64"))]
pub(super) const OLDER_ROWS: &[Row] = &[];

/// Only a mirror needs these.
#[rustfmt::skip]
pub(super) const LOOK_ROWS: &[Row] = &[
    Row(libc::SYS_openat, ALWAYS, |call| open(call.at(0)?, call.int(2))),
    Row(libc::SYS_newfstatat, &[has_path(3)], |call| look(call.at(0)?, call.int(3))),
    Row(libc::SYS_statx, &[has_path(2)], |call| look(call.at(0)?, call.int(2))),
    Row(libc::SYS_faccessat, ALWAYS, |call| look(call.at(0)?, 0)),
    Row(libc::SYS_faccessat2, ALWAYS, |call| look(call.at(0)?, call.int(3))),
    Row(libc::SYS_readlinkat, ALWAYS, |call| look(call.at(0)?, AT_SYMLINK_NOFOLLOW)),
    Row(libc::SYS_chdir, ALWAYS, |call| look(call.path(0)?, 0)),
    Row(libc::SYS_execve, ALWAYS, |call| look(call.path(0)?, 0)),
    Row(libc::SYS_getdents64, ALWAYS, list),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_getdents, ALWAYS, list),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_open, ALWAYS, |call| open(call.path(0)?, call.int(1))),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_stat, ALWAYS, |call| look(call.path(0)?, 0)),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_access, ALWAYS, |call| look(call.path(0)?, 0)),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_lstat, ALWAYS, |call| look(call.path(0)?, AT_SYMLINK_NOFOLLOW)),
    #[cfg(target_arch = "x86_64")]
    Row(libc::SYS_readlink, ALWAYS, |call| look(call.path(0)?, AT_SYMLINK_NOFOLLOW)),
];

/// The flags at this index do not ask about a descriptor, as those of `fstat` do.
const fn has_path(index: u32) -> Test {
    Test::Masked(index, libc::AT_EMPTY_PATH as u32, 0)
}

impl Trap {
    fn path(&self, index: usize) -> Result<Place, Errno> {
        let bytes = match self.arguments[index] {
            0 => Vec::new(),
            address => self.memory().string(address, libc::PATH_MAX as usize)?,
        };
        Ok(Place { base: None, path: OsString::from_vec(bytes).into() })
    }

    /// A descriptor, and a path in the next argument.
    fn at(&self, index: usize) -> Result<Place, Errno> {
        let base = Some(self.int(index)).filter(|&it| it != AT_FDCWD);
        Ok(Place { base, ..self.path(index + 1)? })
    }
}

fn change(deed: Deed, place: Place, links: Links) -> Decoded {
    Ok(Syscall::Change(Change { deed, place, links }))
}

fn look(place: Place, flags: i32) -> Decoded {
    Ok(Syscall::Look(Look::At(place, if flags & AT_SYMLINK_NOFOLLOW != 0 { Keep } else { Follow })))
}

fn list(call: &Trap) -> Decoded {
    Ok(Syscall::Look(Look::Into(Place { base: Some(call.int(0)), path: PathBuf::new() })))
}

fn open(place: Place, flags: i32) -> Decoded {
    let has = |bits| flags & bits != 0;
    let links = if has(libc::O_NOFOLLOW) { Keep } else { Follow };
    match (has(libc::O_CREAT), has(libc::O_ACCMODE | libc::O_TRUNC)) {
        (true, _) if has(libc::O_EXCL) => change(Create, place, Keep),
        (true, true) => change(Deed::WriteOrCreate, place, links),
        (true, false) => change(Create, place, links),
        (false, true) => change(Write, place, links),
        (false, false) => Ok(Syscall::Look(Look::At(place, links))),
    }
}

/// A socket of the local domain is a file, unless its name is abstract.
fn bind(call: &Trap) -> Decoded {
    let [_, address, len, ..] = call.arguments;
    if call.memory().get::<u16>(address)? != libc::AF_UNIX as u16 {
        return Ok(Syscall::Other);
    }
    let name_max = (len as usize).min(size_of::<libc::sockaddr_un>()).saturating_sub(2);
    let path = OsString::from_vec(call.memory().string(address.wrapping_add(2), name_max)?).into();
    change(Create, Place { base: None, path }, Keep)
}

fn rename(from: Place, to: Place, flags: i32) -> Decoded {
    Ok(Syscall::Rename { from, to, flags: flags as u32 })
}

fn link(place: Place, to: Place, flags: i32) -> Decoded {
    let links = if flags & AT_SYMLINK_FOLLOW != 0 { Follow } else { Keep };
    Ok(Syscall::Link { from: Change { deed: SetAttributes, place, links }, to })
}

fn attributes(place: Place, flags: i32) -> Decoded {
    change(SetAttributes, place, if flags & AT_SYMLINK_NOFOLLOW != 0 { Keep } else { Follow })
}

fn attributes_of_path(call: &Trap) -> Decoded {
    attributes(call.path(0)?, 0)
}

fn attributes_of_link(call: &Trap) -> Decoded {
    attributes(call.path(0)?, AT_SYMLINK_NOFOLLOW)
}

fn attributes_of_descriptor(call: &Trap) -> Decoded {
    attributes(Place { base: Some(call.int(0)), path: PathBuf::new() }, 0)
}
