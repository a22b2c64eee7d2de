//! Writing files without harm to the user's own.
//!
//! A command lists its [`Output`]s and passes them to [`check_outputs`] before it does its work. It
//! then writes each with [`write_file`].

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use crate::Error;

/// Linux gives up on a path after as many.
const LINKS_MAX: u32 = 40;

/// How much of a file is read to tell whether rankle wrote it.
const HEAD_BYTES: u64 = 16 << 10;

/// Tells from its contents whether the regular file at a path is one that rankle wrote.
pub type OwnershipTest = fn(&Path) -> bool;

/// A file that a command is going to write.
#[derive(Debug, Clone)]
pub struct Output {
    path: PathBuf,
    naming: Naming,
}

#[derive(Debug, Clone, Copy)]
enum Naming {
    Flag(&'static str),
    Derived(OwnershipTest),
}

/// Why an output must not be written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Clash {
    /// The command reads that file.
    #[error("it would replace the input {}", .0.display())]
    Input(PathBuf),
    /// The command writes that file twice.
    #[error("{0} is the same file")]
    Output(String),
    /// The file is the user's, and the user did not name it.
    #[error("the file there is not one of rankle's; move it, or choose another folder")]
    Foreign,
    /// A folder is in its place.
    #[error("it is a folder")]
    Folder,
}

impl Output {
    /// A file that the user named with `flag`, and so allows to be replaced.
    pub fn named(flag: &'static str, path: &Path) -> Self {
        Self { path: path.to_owned(), naming: Naming::Flag(flag) }
    }

    /// A file whose name rankle chose. It may replace only a file that `is_ours` recognises.
    pub fn derived(path: PathBuf, is_ours: OwnershipTest) -> Self {
        Self { path, naming: Naming::Derived(is_ours) }
    }

    fn describe(&self) -> String {
        match self.naming {
            Naming::Flag(flag) => format!("{flag} {}", self.path.display()),
            Naming::Derived(_) => self.path.display().to_string(),
        }
    }

    fn is_foreign(&self, target: &Target) -> bool {
        match (self.naming, target) {
            (Naming::Flag(_), _) | (_, Target::Absent(_)) => false,
            (Naming::Derived(is_ours), Target::File(path, _)) => !is_ours(path),
            (Naming::Derived(_), Target::Stream | Target::Folder) => true,
        }
    }
}

/// Refuses `outputs` if one would replace one of `inputs`, another output, or a file of the user's.
pub fn check_outputs(outputs: &[Output], inputs: &[PathBuf]) -> Result<(), Error> {
    let inputs: BTreeMap<_, _> = inputs
        .iter()
        .filter_map(|path| Some((Identity::of(&path.metadata().ok()?), path)))
        .collect();
    let mut earlier = BTreeMap::new();
    for output in outputs {
        let refuse = |clash| Err(Error::Refused(output.describe(), clash));
        let target =
            Target::of(&output.path).map_err(|cause| Error::Write(output.path.clone(), cause))?;
        if matches!(target, Target::Folder) {
            return refuse(Clash::Folder);
        }
        if let Some(identity) = target.identity() {
            if let Some(&input) = inputs.get(&identity) {
                return refuse(Clash::Input(input.clone()));
            }
            if let Some(other) = earlier.insert(identity, output) {
                return refuse(Clash::Output(other.describe()));
            }
        }
        if output.is_foreign(&target) {
            return refuse(Clash::Foreign);
        }
    }
    Ok(())
}

/// Writes `path` whole or not at all, making its folder if need be. A symbolic link stays a link,
/// and a file keeps its mode.
pub fn write_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<(), Error> {
    let contents = contents.as_ref();
    let written = Target::of(path).and_then(|target| match target {
        Target::Absent(real) => replace(&real, contents, None),
        Target::File(real, metadata) => replace(&real, contents, Some(metadata.permissions())),
        Target::Stream | Target::Folder => {
            File::options().append(true).open(path)?.write_all(contents)
        }
    });
    written.map_err(|cause| Error::Write(path.to_owned(), cause))
}

/// Writes `STEM.EXTENSION` into `folder`, and returns its path. If that holds something else, it is
/// kept, and the stem is numbered: this is for results that come too late to be refused.
pub fn write_new_file(
    folder: &Path,
    stem: &str,
    extension: &str,
    contents: &[u8],
) -> Result<PathBuf, Error> {
    let mut path = folder.join(format!("{stem}.{extension}"));
    for number in 2u64.. {
        match Target::of(&path).map_err(|cause| Error::Write(path.clone(), cause))? {
            Target::Absent(_) => break,
            Target::File(real, _) if holds(&real, contents) => return Ok(path),
            _ => path = folder.join(format!("{stem}-{number}.{extension}")),
        }
    }
    write_file(&path, contents).map(|()| path)
}

/// The start of the file at `path`, for an [`OwnershipTest`]. `None` if it cannot be read.
pub fn head(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(HEAD_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn holds(path: &Path, contents: &[u8]) -> bool {
    let is_as_long = path.metadata().is_ok_and(|it| it.len() == contents.len() as u64);
    is_as_long && fs::read(path).is_ok_and(|it| it == contents)
}

fn replace(path: &Path, contents: &[u8], mode: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    // tempfile's own files are private, and a result should follow the umask.
    let mut file = tempfile::Builder::new().make_in(folder, |it| File::create_new(it))?;
    if let Some(mode) = mode {
        file.as_file().set_permissions(mode)?;
    }
    file.write_all(contents)?;
    file.persist(path).map(drop).map_err(|failed| failed.error)
}

/// What a path leads to. The paths here are absolute, and have no links in them.
enum Target {
    Absent(PathBuf),
    File(PathBuf, fs::Metadata),
    /// A device, a pipe, or an open file of this process such as `/dev/stdout`.
    Stream,
    Folder,
}

/// The same for every spelling of a file, and every link to it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Identity {
    Existing { device: u64, inode: u64 },
    Future(PathBuf),
}

impl Identity {
    fn of(metadata: &fs::Metadata) -> Self {
        Self::Existing { device: metadata.dev(), inode: metadata.ino() }
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Self> {
        let real = follow_links(&std::path::absolute(path)?, &mut 0)?;
        match real.symlink_metadata() {
            Ok(metadata) if metadata.is_file() => Ok(Self::File(real, metadata)),
            Ok(metadata) if metadata.is_dir() => Ok(Self::Folder),
            Ok(_) => Ok(Self::Stream),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(Self::Absent(real)),
            Err(cause) => Err(cause),
        }
    }

    fn identity(&self) -> Option<Identity> {
        match self {
            Self::Absent(path) => Some(Identity::Future(path.clone())),
            Self::File(_, metadata) => Some(Identity::of(metadata)),
            Self::Stream | Self::Folder => None,
        }
    }
}

/// Unlike `canonicalize`, it takes a path that does not exist yet, and stops at a file descriptor.
fn follow_links(absolute: &Path, followed: &mut u32) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in absolute.components() {
        if component == Component::ParentDir {
            real.pop();
            continue;
        }
        let is_descriptor = real.starts_with("/proc") && real.ends_with("fd");
        match real.join(component).read_link() {
            Ok(_) if *followed == LINKS_MAX => {
                return Err(io::Error::other("its symbolic links form a loop"));
            }
            Ok(target) if !is_descriptor => {
                *followed += 1;
                real = follow_links(&real.join(target), followed)?;
            }
            _ => real.push(component),
        }
    }
    Ok(real)
}
