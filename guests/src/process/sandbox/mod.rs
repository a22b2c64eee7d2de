//! Keeps a job's processes off the real files, and leaves nothing of them behind.
//!
//! The kernel enforces that, with an overlay in namespaces where the host allows them, and else with
//! Landlock. `rules` looks at each change before it is made, so that the program never sees one fail
//! that would have worked on the real files.

mod area;
mod copy;
mod inherited;
mod keeper;
mod mirror;
mod moving;
mod overlay;
mod protocol;
mod relocate;
mod rules;
mod spawner;
mod view;

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Mutex, PoisonError};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::socket::{Shutdown, shutdown};
use nix::sys::statvfs::statvfs;
use nix::unistd::{Gid, Pid, Uid, pipe2};
use serde::{Deserialize, Serialize};

pub(crate) use keeper::keep_if_asked;
pub(super) use protocol::{Adopted, Role};
pub(super) use rules::Ruling;

use super::error::{Attempt, HostError};
use super::packet::{Packet, Socket, retry};
use super::program::Program;
use super::seccomp::{Answer, Listener};
use super::syscall::Syscall;
use super::tasks::Task;
use crate::sys;
use mirror::Mirror;
use protocol::{Confinement, Depth, Layout, Line, Order, Report, Setup, Spawn};
use view::View;

const KEEPER_VARIABLE: &str = "RANKLE_KEEPER";

/// What the first sandbox has shown. All the others are of its kind, so that runs do not differ.
static ISOLATION: Mutex<Option<Isolation>> = Mutex::new(None);

/// How this host keeps a program off the real files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Isolation {
    /// With user namespaces.
    Namespaces,
    /// With Landlock, since those have failed in this way.
    Landlock(String),
}

/// Makes a sandbox, to see which kind this host allows.
pub fn isolation() -> Result<Isolation, HostError> {
    Sandbox::new(Files::Private, &[], &Adopted::default(), crate::host::file_room())?;
    Ok(ISOLATION
        .lock()
        .unwrap_or_else(PoisonError::into_inner)
        .clone()
        .expect("a sandbox has been made"))
}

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
    layout: Layout,
    view: View,
    pub(super) listener: Listener,
    /// Standard output and standard error, of all its processes.
    pub(super) streams: [File; 2],
    /// The working folders of its programs.
    directories: Vec<PathBuf>,
    /// What it has copies of, and what its successor needs besides.
    pub(super) adopted: Adopted,
    mirror: Option<Mirror>,
    /// The inherited descriptors for which there is no substitute.
    decoys: Vec<i32>,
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
        self.line.send(order, files).and_then(|()| self.report())
    }

    fn report(&mut self) -> io::Result<(Report, Packet)> {
        match self.line.receive()? {
            (Report::Failed(cause), _) => Err(io::Error::other(cause)),
            answer => Ok(answer),
        }
    }

    fn ask_number(&mut self, order: &Order, files: &[BorrowedFd<'_>]) -> io::Result<i32> {
        self.line.send(order, files).and_then(|()| self.number())
    }

    fn number(&mut self) -> io::Result<i32> {
        match self.report()?.0 {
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
            if confinement == Confinement::Namespaces {
                directories.iter().for_each(|it| _ = adopted.add(it.clone(), Depth::Entry));
            }
            Self::start(Setup { confinement, adopted, room }, directories)
        };
        if files == Files::Real {
            return attempt(Confinement::None).to("start the keeper");
        }
        let mut known = ISOLATION.lock().unwrap_or_else(PoisonError::into_inner);
        let failure = match known.clone() {
            Some(Isolation::Landlock(failure)) => failure,
            Some(Isolation::Namespaces) => {
                drop(known);
                return attempt(Confinement::Namespaces).to("make the sandbox");
            }
            None => match attempt(Confinement::Namespaces) {
                Ok(sandbox) => {
                    *known = Some(Isolation::Namespaces);
                    return Ok(sandbox);
                }
                Err(cause) => {
                    *known = Some(Isolation::Landlock(cause.to_string()));
                    cause.to_string()
                }
            },
        };
        drop(known);
        if !area::is_possible() {
            return Err(HostError::NoIsolation(failure));
        }
        attempt(Confinement::Landlock).to("make the sandbox")
    }

    fn start(setup: Setup, directories: &[PathBuf]) -> io::Result<Self> {
        let (has_mirror, adopted) = (setup.has_mirror(), setup.adopted.clone());
        let ((stdout, their_stdout), (stderr, their_stderr)) = (stream()?, stream()?);
        let mut keeper = Keeper::start()?;
        let streams = [their_stdout.as_fd(), their_stderr.as_fd()];
        let mut answer = keeper.ask(&Order::SetUp(setup), &streams)?;
        if let Report::Unshared = answer.0 {
            keeper.map_ids()?;
            answer = keeper.ask(&Order::GoOn, &[])?;
        }
        let (Report::Ready { layout, decoys }, Some(reaper), Ok([listener, root])) =
            (answer.0, answer.1.sender, <[OwnedFd; 2]>::try_from(answer.1.descriptors))
        else {
            return Err(io::Error::other("the limit on open files has been reached"));
        };
        let mirror = match &layout {
            Layout::Mirror { area } if has_mirror => Some(Mirror::new(area.as_ref(), directories)?),
            _ => None,
        };
        Ok(Self {
            keeper,
            reaper: Task(reaper),
            view: View::new(root, &layout),
            layout,
            listener: Listener::new(listener),
            streams: [stdout, stderr],
            directories: directories.to_vec(),
            adopted,
            mirror,
            decoys,
            is_spoiled: false,
        })
    }

    /// Whether each run's processes have the same pids.
    pub(super) fn repeats_pids(&self) -> bool {
        matches!(self.layout, Layout::Overlay { .. })
    }

    /// Whether nothing outside it can answer a socket.
    pub(super) fn is_offline(&self) -> bool {
        matches!(self.layout, Layout::Overlay { .. })
    }

    /// The path by which its processes know a real working folder.
    pub(super) fn directory(&self, real: &Path) -> PathBuf {
        self.mirror.as_ref().map_or(real.to_owned(), |mirror| mirror.own(real))
    }

    /// Its processes whose parent has ended.
    pub(super) fn orphans(&self) -> Vec<Task> {
        self.reaper.children()
    }

    /// The real file of the program that a process runs.
    pub(super) fn executable_of(&self, process: Pid) -> Option<PathBuf> {
        self.view.target(Task(process), "exe")
    }

    /// The file of the code that `/proc` shows as `path`.
    pub(super) fn library_at(&self, path: &Path) -> Option<PathBuf> {
        self.view.own_name(path)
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
        // A whole path into the working folder must lead into the mirror too.
        let is_moved = self.mirror.is_some() && program.directory.parent().is_some();
        let relocate = |text: &String| match is_moved {
            true => relocate::relocate(text, &program.directory, &directory),
            false => text.clone(),
        };
        // A script finds its folder by its own path.
        let is_near = role == Role::Rank && program.file.starts_with(&program.directory);
        let file = if is_near { self.directory(&program.file) } else { program.file.clone() };
        let is_named = |number: &&i32| {
            program.arguments.iter().any(|it| it.ends_with(&format!("/dev/fd/{number}")))
        };
        if let Some(&number) = self.decoys.iter().find(is_named) {
            return Err(HostError::Inherited(number));
        }
        let mut environment = vec![("PWD".to_owned(), directory.to_string_lossy().into_owned())];
        if let Layout::Mirror { area } = &self.layout {
            let scratch = area::scratch(area.as_ref());
            environment.push(("TMPDIR".into(), scratch.to_string_lossy().into()));
        }
        environment
            .extend(program.environment.iter().map(|(name, it)| (name.clone(), relocate(it))));
        environment.extend_from_slice(variables);
        let spawn = Spawn {
            file: file.into(),
            name: program.name.clone(),
            arguments: program.arguments.iter().map(relocate).collect(),
            directory: directory.clone().into(),
            environment,
            role,
        };
        let failure = |cause: io::Error| HostError::Start(program.name.clone(), cause.to_string());
        self.keeper.line.send(&Order::Spawn(spawn), descriptors).map_err(failure)?;
        self.await_spawner()?;
        self.keeper.number().map_err(failure)
    }

    /// The thread that starts processes is under the filter itself, and must not be kept waiting. Any
    /// call that it does not make is put off until its process has a turn.
    fn await_spawner(&mut self) -> Result<(), HostError> {
        loop {
            let mut sources = [self.keeper.line.socket.as_fd(), self.listener.as_fd()]
                .map(|source| PollFd::new(source, PollFlags::POLLIN));
            retry(|| poll(&mut sources, PollTimeout::NONE)).to("wait for the keeper")?;
            if sources[0].any() == Some(true) {
                return Ok(());
            }
            let Some(trap) = self.listener.receive_new().to("receive a trapped system call")?
            else {
                continue;
            };
            match trap.decode() {
                Ok(Syscall::Look(look)) => self.prepare_look(Task(trap.thread), &look)?,
                Ok(Syscall::Yield) => {}
                _ => {
                    self.listener.put_off(trap);
                    continue;
                }
            }
            self.listener.answer(&trap, Answer::Proceed).to("answer a system call")?;
        }
    }

    /// Fails if a process has used an inherited descriptor for which there is no substitute.
    pub(super) fn require_decoys_unused(&mut self) -> Result<(), HostError> {
        if self.decoys.is_empty() {
            return Ok(());
        }
        match self.keeper.ask_number(&Order::FindUsedDecoy, &[]).to("reach the keeper")? {
            0 => Ok(()),
            number => Err(HostError::Inherited(number)),
        }
    }

    /// Has a reset spare the process that it knows as `pid`. Returns that one's working folder.
    pub(super) fn keep(&mut self, pid: i32, task: Task) -> Result<PathBuf, HostError> {
        self.keeper.ask_number(&Order::Keep(pid), &[]).to("reach the keeper")?;
        let folder = self.view.target(task, "cwd").ok_or(io::Error::from(io::ErrorKind::NotFound));
        folder.to("find a rank's working folder")
    }

    pub(super) fn is_folder(&self, path: &Path) -> bool {
        path.is_absolute() && self.view.facts(path).is_some_and(|it| it.is_dir())
    }

    /// Makes a folder that only its processes see, and that they have been allowed to make before.
    pub(super) fn make_folder(&self, path: &Path) -> io::Result<()> {
        std::fs::create_dir_all(self.view.seen(path))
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
        self.listener.forget_put_off();
        !self.is_spoiled
            && matches!(self.keeper.ask(&Order::Reset, &[]), Ok((Report::Clean, _)))
            && self.mirror.as_mut().is_none_or(|mirror| mirror.reset().is_ok())
    }
}
