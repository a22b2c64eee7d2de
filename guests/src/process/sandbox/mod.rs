//! Keeps a job's processes off the real files, and leaves nothing of them behind.
//!
//! The kernel enforces that, with an overlay in namespaces where the host allows them, and else with
//! Landlock. `rules` looks at each change before it is made, so that the program never sees one fail
//! that would have worked on the real files.

mod copy;
mod keeper;
mod mirror;
mod overlay;
mod protocol;
mod rules;
mod spawner;
mod view;

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::OnceLock;

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::sys::socket::{Shutdown, shutdown};
use nix::sys::statvfs::statvfs;
use nix::unistd::{Gid, Pid, Uid, pipe2};
use serde::{Deserialize, Serialize};

pub(crate) use keeper::keep_if_asked;
pub(super) use protocol::{Adopted, Role};
pub(super) use rules::Ruling;

use super::error::{Attempt, HostError};
use super::packet::{Packet, Socket};
use super::program::Program;
use super::seccomp::Listener;
use super::tasks::Task;
use crate::sys;
use protocol::{Confinement, Depth, Layout, Line, Order, Report, Setup, Spawn};
use view::View;

const KEEPER_VARIABLE: &str = "RANKLE_KEEPER";

/// Why this host has no namespaces, once that has been found.
static NO_NAMESPACES: OnceLock<String> = OnceLock::new();

/// Where the files that a program writes go.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Files {
    /// To copies that only this run sees, and that end with it.
    #[default]
    Private,
    /// Where the program says.
    Real,
}

pub(super) struct Sandbox {
    keeper: Keeper,
    /// The process of the keeper's that orphans fall to.
    reaper: Task,
    confinement: Confinement,
    layout: Layout,
    view: View,
    pub(super) listener: Listener,
    /// Standard output and standard error, of all its processes.
    pub(super) streams: [File; 2],
    /// The working folders of its programs.
    directories: Vec<PathBuf>,
    /// What it has copies of, and what its successor needs besides.
    pub(super) adopted: Adopted,
    /// The real folder beneath which the run has changed the mirror.
    touched: Option<PathBuf>,
    /// It has changes that a reset does not undo.
    pub(super) is_spoiled: bool,
}

/// rankle's hold on the keeper. When it is dropped, the keeper ends every process, and cleans up.
struct Keeper {
    line: Line,
    process: Child,
}

impl Keeper {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = Socket::pair()?;
        // Naming the hook keeps the linker from dropping it.
        std::hint::black_box(&sys::BEFORE_MAIN);
        let mut command = Command::new("/proc/self/exe");
        command.arg0("rankle").arg("--keep-sandbox").env(KEEPER_VARIABLE, "1");
        let process = command.stdin(theirs).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Self { line: Line::new(socket), process })
    }

    fn ask(&mut self, order: &Order, files: &[BorrowedFd<'_>]) -> io::Result<(Report, Packet)> {
        self.line.send(order, files)?;
        match self.line.receive()? {
            (Report::Failed(cause), _) => Err(io::Error::other(cause)),
            answer => Ok(answer),
        }
    }

    fn ask_number(&mut self, order: &Order, files: &[BorrowedFd<'_>]) -> io::Result<i32> {
        match self.ask(order, files)?.0 {
            Report::Number(number) => Ok(number),
            other => unreachable!("the keeper answered {other:?}"),
        }
    }

    /// Gives its user namespace this process's own ids. Root may keep them all.
    fn map_ids(&self) -> io::Result<()> {
        let entry = |name: &str| format!("/proc/{}/{name}", self.process.id());
        let is_root = Uid::current().is_root();
        if !is_root {
            fs::write(entry("setgroups"), "deny")?;
        }
        for (map, id) in
            [("uid_map", Uid::current().as_raw()), ("gid_map", Gid::current().as_raw())]
        {
            let ranges = if is_root {
                fs::read_to_string(format!("/proc/self/{map}"))?.lines().map(as_itself).collect()
            } else {
                format!("{id} {id} 1")
            };
            fs::write(entry(map), ranges)?;
        }
        Ok(())
    }
}

/// A line of an id map, changed to map the same ids to themselves.
fn as_itself(range: &str) -> String {
    match Vec::from_iter(range.split_whitespace())[..] {
        [first, _, count] => format!("{first} {first} {count}\n"),
        _ => String::new(),
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        let _ = shutdown(self.line.socket.as_fd().as_raw_fd(), Shutdown::Both);
        let _ = self.process.wait();
    }
}

/// A pipe whose reading end never blocks.
fn stream() -> io::Result<(File, OwnedFd)> {
    let (ours, theirs) = pipe2(OFlag::O_CLOEXEC)?;
    fcntl(&ours, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok((ours.into(), theirs))
}

impl Sandbox {
    /// The strongest that this host allows, for programs that run in `directories`.
    pub(super) fn new(
        files: Files,
        directories: &[PathBuf],
        adopted: &Adopted,
        room: u64,
    ) -> Result<Self, HostError> {
        let attempt = |confinement| {
            let mut adopted = adopted.clone();
            // Without an overlay, a program stays in its real folder until it is seen to write.
            if confinement == Confinement::Namespaces || !adopted.0.is_empty() {
                directories.iter().for_each(|it| _ = adopted.add(it.clone(), Depth::Entry));
            }
            Self::start(Setup { confinement, files, adopted, room }, directories)
        };
        let failure = match NO_NAMESPACES.get() {
            Some(known) => known,
            None => match attempt(Confinement::Namespaces) {
                Ok(sandbox) => return Ok(sandbox),
                // Only a sandbox that has worked can have learnt of paths to copy.
                Err(cause) if !adopted.0.is_empty() => return Err(cause).to("make the sandbox"),
                Err(cause) => NO_NAMESPACES.get_or_init(|| cause.to_string()),
            },
        };
        if files == Files::Private && !mirror::is_possible() {
            return Err(HostError::NoIsolation(failure.clone()));
        }
        attempt(Confinement::NoNamespaces).to("make the sandbox")
    }

    fn start(setup: Setup, directories: &[PathBuf]) -> io::Result<Self> {
        let (confinement, adopted) = (setup.confinement, setup.adopted.clone());
        let ((stdout, their_stdout), (stderr, their_stderr)) = (stream()?, stream()?);
        let mut keeper = Keeper::start()?;
        let streams = [their_stdout.as_fd(), their_stderr.as_fd()];
        let mut answer = keeper.ask(&Order::SetUp(setup), &streams)?;
        if let Report::Unshared = answer.0 {
            keeper.map_ids()?;
            answer = keeper.ask(&Order::GoOn, &[])?;
        }
        let (Report::Ready(layout), Some(reaper), Ok([listener, root])) =
            (answer.0, answer.1.sender, <[OwnedFd; 2]>::try_from(answer.1.descriptors))
        else {
            return Err(io::Error::other("the limit on open files has been reached"));
        };
        Ok(Self {
            keeper,
            reaper: Task(reaper),
            confinement,
            view: View::new(root, &layout),
            layout,
            listener: Listener(listener),
            streams: [stdout, stderr],
            directories: directories.to_vec(),
            adopted,
            touched: None,
            is_spoiled: false,
        })
    }

    /// Whether each run's processes have the same pids.
    pub(super) fn repeats_pids(&self) -> bool {
        self.confinement == Confinement::Namespaces
    }

    /// Whether nothing outside it can answer a socket.
    pub(super) fn is_offline(&self) -> bool {
        matches!(self.layout, Layout::Overlay { .. })
    }

    /// The path by which its processes know a real working folder.
    pub(super) fn directory(&self, real: &Path) -> PathBuf {
        match &self.layout {
            Layout::Mirror { area } if self.adopted.holds(real) => {
                copy::under(&mirror::root(area.as_ref()), real)
            }
            _ => real.to_owned(),
        }
    }

    /// Its processes whose parent has ended.
    pub(super) fn orphans(&self) -> Vec<Task> {
        self.reaper.children()
    }

    /// The real file of the program that a process runs.
    pub(super) fn executable_of(&self, process: Pid) -> Option<PathBuf> {
        self.view.target(Task(process), "exe")
    }

    /// Starts `program` with `variables` besides its own, and with its channel and any standard input.
    /// Returns its pid, as the sandbox numbers it.
    pub(super) fn spawn(
        &mut self,
        program: &Program,
        role: Role,
        variables: &[(String, String)],
        descriptors: &[BorrowedFd<'_>],
    ) -> Result<i32, HostError> {
        let directory = self.directory(&program.directory);
        let (real, own) = (program.directory.to_string_lossy(), directory.to_string_lossy());
        // A whole path into the working folder must lead into the mirror too.
        let relocate = |text: &String| text.replace(&format!("{real}/"), &format!("{own}/"));
        let mut environment = vec![("PWD".to_owned(), own.to_string())];
        if let Layout::Mirror { area } = &self.layout {
            let scratch = mirror::scratch(area.as_ref());
            environment.push(("TMPDIR".into(), scratch.to_string_lossy().into()));
        }
        environment
            .extend(program.environment.iter().map(|(name, it)| (name.clone(), relocate(it))));
        environment.extend_from_slice(variables);
        let spawn = Spawn {
            file: program.file.clone().into(),
            name: program.name.clone(),
            arguments: program.arguments.iter().map(relocate).collect(),
            directory: directory.clone().into(),
            environment,
            role,
        };
        let spawned = self.keeper.ask_number(&Order::Spawn(spawn), descriptors);
        spawned.map_err(|cause| HostError::Start(program.name.clone(), cause.to_string()))
    }

    /// How a process that was spawned has ended.
    pub(super) fn reap(&mut self, pid: i32) -> Result<ExitStatus, HostError> {
        let status = self.keeper.ask_number(&Order::Reap(pid), &[]);
        status.map(ExitStatus::from_raw).to("learn how a rank ended")
    }

    /// The bytes that the run's files may still take, if they are held in memory.
    pub(super) fn room_left(&self) -> Option<u64> {
        let space = self.is_offline().then(|| statvfs(&self.view.seen(Path::new("/"))))?.ok()?;
        Some(space.blocks_available() * space.fragment_size())
    }

    /// Ends all but the templates, and undoes the run. Returns whether another can follow.
    pub(super) fn reset(&mut self) -> bool {
        let order = Order::Reset { touched: self.touched.take().map(Into::into) };
        !self.is_spoiled && matches!(self.keeper.ask(&order, &[]), Ok((Report::Clean, _)))
    }
}
