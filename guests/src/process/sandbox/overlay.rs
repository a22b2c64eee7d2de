//! The files of a sandbox with namespaces: every real folder, under an overlay whose changes go to
//! memory. Every real mount is read-only there too, so no route leads to a real file.
//!
//! In a user namespace, a folder with a mount beneath it cannot be an overlay's lower layer. Such
//! folders are rebuilt as a skeleton, and each of their entries is covered on its own.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use nix::fcntl::{OFlag, open};
use nix::mount::{MntFlags, MsFlags, mount, umount2};
use nix::sys::stat::Mode;
use nix::unistd::{chdir, chroot};
use procfs::FromRead;
use procfs::process::MountInfos;

use super::copy::{copy_attributes, copy_tree, entries, remove_tree, under};
use super::moving::lift;
use super::protocol::{Adopted, Layout, Report};
use crate::process::error::{Attempt, HostError};
use crate::sys;

/// Where the layers are mounted. Every Linux has this folder, and no program needs it.
const STAGE: &str = "/proc/fs";
/// Where the root that the processes see lies, among the real mounts.
pub(super) const ROOT: &str = "/proc/fs/root";

const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const DEVICE_LINKS: [(&str, &str); 5] = [
    ("fd", "/proc/self/fd"),
    ("stdin", "/proc/self/fd/0"),
    ("stdout", "/proc/self/fd/1"),
    ("stderr", "/proc/self/fd/2"),
    ("ptmx", "pts/ptmx"),
];
/// Through these, root could change the host.
const KERNEL_SETTINGS: [&str; 4] = ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus"];

pub(super) struct Overlays {
    /// The real root, which stays in reach after the change of root.
    outside: OwnedFd,
    /// The skeleton's comes first.
    mounted: Vec<Overlay>,
    layers_made: u64,
    /// The folders that are lifted before each run.
    movable: Vec<PathBuf>,
}

struct Overlay {
    path: PathBuf,
    /// Its upper and work folders are in here.
    layer: PathBuf,
    upper: File,
    as_made: Signature,
    /// The first overlay stays beneath later ones, since a template's own file is on it.
    is_stacked: bool,
}

/// Whatever is changed in an overlay, its topmost folder is copied into the upper one's root.
#[derive(PartialEq, Eq)]
struct Signature([i64; 5]);

/// What goes on a mount point of the skeleton.
enum Cover {
    Overlay(PathBuf),
    ReadOnly(PathBuf),
}

impl Signature {
    fn of(facts: &Metadata) -> Self {
        let size = facts.len() as i64;
        Self([facts.mtime(), facts.mtime_nsec(), facts.ctime(), facts.ctime_nsec(), size])
    }
}

fn path_of(file: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn handle(path: &Path) -> nix::Result<OwnedFd> {
    open(path, OFlag::O_PATH | OFlag::O_CLOEXEC, Mode::empty())
}

pub(super) fn mount_new(kind: &str, at: &Path, options: &str) -> nix::Result<()> {
    mount(Some(kind), at, Some(kind), MsFlags::empty(), Some(options))
}

/// The new mount is read-only if its source is.
fn bind(source: &Path, at: &Path) -> nix::Result<()> {
    mount(Some(source), at, None::<&str>, MsFlags::MS_BIND | MsFlags::MS_REC, None::<&str>)
}

impl Overlays {
    /// Builds the tree, and makes it this process's root. It needs a mount namespace with its own `/proc`.
    pub(super) fn enter(adopted: &Adopted, room: u64) -> Result<(Self, Layout), HostError> {
        let mounts = MountInfos::from_file("/proc/self/mountinfo").map_err(io::Error::other);
        let mounts = mounts.to("list the mounts")?.into_iter().map(|it| unescape(&it.mount_point));
        sys::make_mounts_read_only(c"/").to("make the real files read-only")?;
        let stage = Path::new(STAGE);
        mount_new("tmpfs", stage, &format!("size={room},mode=700")).to("mount a tmpfs")?;
        let can_hide_folders = CString::new(STAGE).is_ok_and(|it| sys::has_user_xattrs(&it));

        let mut skeleton = Skeleton { mounts: mounts.collect(), adopted, covers: Vec::new() };
        skeleton.build(Path::new("/")).to("lay out the private folders")?;
        copy_adopted(adopted).to("copy the files that the program changes")?;

        let outside = handle(Path::new("/")).to("open the root folder")?;
        let movable = adopted.movable().map(Path::to_owned).collect();
        let mut overlays = Self { outside, mounted: Vec::new(), layers_made: 0, movable };
        fs::create_dir(ROOT).to("make the private root")?;
        let root = overlays.mount(Path::new("/"), &[stage.join("skeleton")], Path::new(ROOT));
        overlays.mounted.push(root.to("mount an overlay")?);
        mount_new("proc", &Path::new(ROOT).join("proc"), "").to("mount /proc")?;
        chroot(ROOT).and_then(|()| chdir("/")).to("change the root folder")?;

        for cover in skeleton.covers {
            overlays.cover(&cover);
        }
        overlays.lift_within(Path::new("/")).to("copy a folder that the program renames")?;
        // A program that needs a terminal of its own is rare, and runs without this.
        let _ = mount_new("devpts", Path::new("/dev/pts"), "newinstance,ptmxmode=666");
        Ok((overlays, Layout::Overlay { can_hide_folders }))
    }

    /// Keeps processes that run as root from changing the kernel's settings.
    pub(super) fn protect_kernel_settings(&self) -> Result<(), HostError> {
        let mut present = KERNEL_SETTINGS.iter().map(Path::new).filter(|path| path.exists());
        present.try_for_each(|path| bind(&self.real(path), path)).to("protect /proc/sys")
    }

    fn real(&self, path: &Path) -> PathBuf {
        under(&path_of(&self.outside), path)
    }

    /// A file system that no overlay can lie on is still there to read. One that cannot even be
    /// looked at, such as another user's, shows as empty.
    fn cover(&mut self, cover: &Cover) {
        if let Cover::Overlay(path) = cover
            && let Ok(overlay) = self.mount_over(path)
        {
            return self.mounted.push(overlay);
        }
        let (Cover::Overlay(path) | Cover::ReadOnly(path)) = cover;
        let _ = bind(&self.real(path), path);
    }

    fn mount_over(&mut self, path: &Path) -> io::Result<Overlay> {
        let copies = under(&Path::new(STAGE).join("adopted"), path);
        let copies = self.real(&copies).exists().then_some(copies);
        self.mount(path, &Vec::from_iter(copies.into_iter().chain([path.to_owned()])), path)
    }

    /// Mounts at `at` a fresh overlay that stands for the real `path`.
    fn mount(&mut self, path: &Path, lower: &[PathBuf], at: &Path) -> io::Result<Overlay> {
        self.layers_made += 1;
        let layer = self.real(&Path::new(STAGE).join(self.layers_made.to_string()));
        let (real, upper, work) = (self.real(path), layer.join("upper"), layer.join("work"));
        [&layer, &upper, &work].into_iter().try_for_each(fs::create_dir)?;
        let opened = File::open(&upper)?;
        copy_attributes(&real, &real.metadata()?, &upper)?;
        // As descriptors, folders need no escaping of their commas and colons.
        let lower: Vec<_> =
            lower.iter().map(|it| handle(&self.real(it))).collect::<Result<_, _>>()?;
        let lower = Vec::from_iter(lower.iter().map(|it| path_of(it).display().to_string()));
        let (lower, upper, work) = (lower.join(":"), upper.display(), work.display());
        let options = format!("lowerdir={lower},upperdir={upper},workdir={work},userxattr");
        mount_new("overlay", at, &options)?;
        let as_made = Signature::of(&opened.metadata()?);
        Ok(Overlay { path: path.to_owned(), layer, upper: opened, as_made, is_stacked: false })
    }

    /// That changes the overlay, so the next reset replaces it whatever the run does.
    fn lift_within(&self, top: &Path) -> io::Result<()> {
        self.movable.iter().filter(|it| it.starts_with(top)).try_for_each(|it| lift(it))
    }

    /// Replaces each overlay that has been changed with a fresh one.
    pub(super) fn reset(&mut self) -> io::Result<Report> {
        for index in 0..self.mounted.len() {
            let Overlay { path, upper, as_made, is_stacked, .. } = &self.mounted[index];
            if Signature::of(&upper.metadata()?) == *as_made {
                continue;
            }
            // The skeleton is the templates' root, and cannot be changed under them.
            if index == 0 {
                return Ok(Report::Spoiled);
            }
            if *is_stacked {
                umount2(path, MntFlags::MNT_DETACH)?;
            }
            let fresh = Overlay { is_stacked: true, ..self.mount_over(&path.clone())? };
            remove_tree(&std::mem::replace(&mut self.mounted[index], fresh).layer)?;
            self.lift_within(&self.mounted[index].path)?;
        }
        Ok(Report::Clean)
    }
}

/// The kernel writes a space, a tab, a line break and a backslash in octal.
fn unescape(path: &Path) -> PathBuf {
    let escapes = [(r"\040", " "), (r"\011", "\t"), (r"\012", "\n"), (r"\134", r"\")];
    let text = String::from_utf8_lossy(path.as_os_str().as_bytes()).into_owned();
    escapes.into_iter().fold(text, |text, (escape, plain)| text.replace(escape, plain)).into()
}

/// An overlay can change only what belongs to ids that the namespace has, and an ordinary user's has
/// just one user and one group. Copies in a layer above the real one belong to those.
fn copy_adopted(adopted: &Adopted) -> io::Result<()> {
    let root = Path::new(STAGE).join("adopted");
    let paths: BTreeSet<_> = adopted.0.keys().flat_map(|path| path.ancestors()).collect();
    let present = paths.into_iter().filter_map(|path| Some((path, path.symlink_metadata().ok()?)));
    let (folders, files): (Vec<_>, Vec<_>) = present.partition(|(_, facts)| facts.is_dir());
    folders.iter().try_for_each(|(path, _)| fs::create_dir(under(&root, path)))?;
    files.iter().try_for_each(|(path, _)| copy_tree(path, &under(&root, path)))?;
    folders
        .iter()
        .rev()
        .try_for_each(|(path, facts)| copy_attributes(path, facts, &under(&root, path)))
}

struct Skeleton<'a> {
    mounts: BTreeSet<PathBuf>,
    adopted: &'a Adopted,
    covers: Vec<Cover>,
}

impl Skeleton<'_> {
    /// The entries of `folder` that lead to a mount or a copy. The folder may not let itself be listed.
    fn ways_down(&self, folder: &Path, ends: impl Iterator<Item: AsRef<Path>>) -> Vec<PathBuf> {
        let first_step =
            |end: &Path| Some(folder.join(end.strip_prefix(folder).ok()?.iter().next()?));
        ends.filter_map(|end| first_step(end.as_ref())).collect()
    }

    /// Makes the stand-in for the real `path`.
    fn build(&mut self, path: &Path) -> io::Result<()> {
        let own = under(&Path::new(STAGE).join("skeleton"), path);
        let Ok(facts) = path.symlink_metadata() else { return Ok(()) };
        let to_mounts = self.ways_down(path, self.mounts.iter());
        let is_copied = match facts.is_dir() {
            true => self.adopted.holds_tree(path),
            false => self.adopted.holds(path),
        };
        if facts.is_symlink() || is_copied && to_mounts.is_empty() {
            return copy_tree(path, &own);
        }
        if !facts.is_dir() {
            // A socket here would lead out of the sandbox.
            if facts.is_file() {
                self.bind_file(path, &own)?;
            }
            return Ok(());
        }
        fs::create_dir(&own)?;
        match path.to_str() {
            Some("/proc") => {}
            Some("/sys") => self.covers.push(Cover::ReadOnly(path.to_owned())),
            Some("/dev") => self.build_devices(&own)?,
            _ if to_mounts.is_empty() => self.covers.push(Cover::Overlay(path.to_owned())),
            _ => {
                let to_copies = self.ways_down(path, self.adopted.within(path));
                let inner = BTreeSet::from_iter([entries(path), to_mounts, to_copies].concat());
                inner.iter().try_for_each(|entry| self.build(entry))?;
            }
        }
        copy_attributes(path, &facts, &own)
    }

    fn bind_file(&mut self, path: &Path, own: &Path) -> io::Result<()> {
        self.covers.push(Cover::ReadOnly(path.to_owned()));
        File::create(own).map(drop)
    }

    /// A read-only mount does not stop writes to a device, so only the harmless ones are there.
    fn build_devices(&mut self, own: &Path) -> io::Result<()> {
        for name in DEVICES {
            self.bind_file(&Path::new("/dev").join(name), &own.join(name))?;
        }
        DEVICE_LINKS.iter().try_for_each(|(name, target)| symlink(target, own.join(name)))?;
        fs::create_dir(own.join("pts"))?;
        self.build(Path::new("/dev/shm"))
    }
}
