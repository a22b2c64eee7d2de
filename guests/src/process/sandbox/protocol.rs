//! What rankle and the keeper of a sandbox say to each other.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::process::packet::{Packet, Socket};

/// More than a socket's buffer takes by default.
const MESSAGE_BYTES_MAX: usize = 256 << 10;

/// What the kernel confines the processes with.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Confinement {
    Namespaces,
    Landlock,
    /// They have the real files, and with them the host's ids, pids and network.
    None,
}

/// How much of a real path a sandbox holds as a copy of its own.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) enum Depth {
    Entry,
    Tree,
    /// The whole tree, in the layer where an overlay can rename it.
    Movable,
}

/// The real paths that a program has been seen to change, and that only work as copies.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<(OsString, Depth)>", into = "Vec<(OsString, Depth)>")]
pub(in crate::process) struct Adopted(pub(super) BTreeMap<PathBuf, Depth>);

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) confinement: Confinement,
    pub(super) adopted: Adopted,
    /// The bytes of memory that a run's files may take.
    pub(super) room: u64,
}

#[derive(Serialize, Deserialize)]
pub(in crate::process) struct Spawn {
    pub(super) file: OsString,
    pub(super) name: String,
    pub(super) arguments: Vec<String>,
    pub(super) directory: OsString,
    pub(super) environment: Vec<(String, String)>,
    pub(super) role: Role,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(in crate::process) enum Role {
    /// It forks ranks, and lasts as long as the sandbox.
    Template,
    Rank,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Order {
    /// With the pipes for standard output and standard error.
    SetUp(Setup),
    /// The new user namespace has its maps of ids.
    GoOn,
    /// With the process's channel, and any standard input.
    Spawn(Spawn),
    /// Gives the wait status of a process that has ended.
    Reap(i32),
    /// Makes this process a template, which a reset spares.
    Keep(i32),
    /// As `renameat2`, but also where only a copy can do it.
    Rename { from: OsString, to: OsString, flags: u32 },
    /// Ends all but the templates, and undoes the run's changes, but for those to a mirror.
    Reset,
    /// Gives the number of an inherited descriptor that has no substitute and has been used, or 0.
    FindUsedDecoy,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Report {
    Unshared,
    /// With the filter's listener, and the root folder that the processes see.
    Ready {
        layout: Layout,
        /// The inherited descriptors for which there is no substitute.
        decoys: Vec<i32>,
    },
    /// A rename would take a copy, and a process has the original open.
    InUse,
    /// A pid, a wait status, or the error number of a rename.
    Number(i32),
    Clean,
    /// Only a new sandbox can undo what the run has changed.
    Spoiled,
    Failed(String),
}

/// How the files are kept private.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) enum Layout {
    Real,
    /// Without user attributes on tmpfs, an overlay cannot hide a real folder.
    Overlay {
        can_hide_folders: bool,
    },
    /// The processes may write beneath this folder alone.
    Mirror {
        area: OsString,
    },
}

impl Setup {
    /// Without an overlay, a program stays in its real folder until it is seen to write.
    pub(super) fn has_mirror(&self) -> bool {
        self.confinement == Confinement::Landlock && !self.adopted.0.is_empty()
    }
}

impl Adopted {
    /// Returns whether that is more than it had.
    pub(super) fn add(&mut self, path: PathBuf, depth: Depth) -> bool {
        let is_new = self.0.get(&path).is_none_or(|&known| known < depth);
        if is_new {
            self.0.insert(path, depth);
        }
        is_new
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.0.contains_key(path) || self.holds_tree(path)
    }

    pub(super) fn holds_tree(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.0.get(above) >= Some(&Depth::Tree))
    }

    pub(super) fn movable(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().filter(|(_, depth)| **depth == Depth::Movable).map(|(it, _)| it.as_path())
    }

    /// Those at `path` or beneath it.
    pub(super) fn within<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Path> {
        let from_there = self.0.range(path.to_owned()..).map(|(it, _)| it.as_path());
        from_there.take_while(move |it| it.starts_with(path))
    }
}

// A path need not be UTF-8, and serde takes any bytes only as an `OsString`.
impl From<Adopted> for Vec<(OsString, Depth)> {
    fn from(adopted: Adopted) -> Self {
        adopted.0.into_iter().map(|(path, depth)| (path.into(), depth)).collect()
    }
}

impl From<Vec<(OsString, Depth)>> for Adopted {
    fn from(paths: Vec<(OsString, Depth)>) -> Self {
        Self(paths.into_iter().map(|(path, depth)| (path.into(), depth)).collect())
    }
}

/// One end of the keeper's socket.
pub(super) struct Line {
    pub(super) socket: Socket,
    buffer: Vec<u8>,
}

impl Line {
    pub(super) fn new(socket: Socket) -> Self {
        Self { socket, buffer: vec![0; MESSAGE_BYTES_MAX] }
    }

    pub(super) fn send(
        &self,
        message: &impl Serialize,
        files: &[BorrowedFd<'_>],
    ) -> io::Result<()> {
        self.socket.send(&serde_json::to_vec(message)?, files)
    }

    pub(super) fn receive<T: DeserializeOwned>(&mut self) -> io::Result<(T, Packet)> {
        let packet = self.socket.receive(&mut self.buffer)?.ok_or(io::ErrorKind::UnexpectedEof)?;
        Ok((serde_json::from_slice(&self.buffer[..packet.len])?, packet))
    }
}
