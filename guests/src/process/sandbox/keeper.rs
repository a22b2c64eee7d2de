//! The process that makes a sandbox, starts what runs in it, and cleans up when rankle has gone.
//!
//! It is this same executable, started again: a process with threads cannot enter a user namespace.

use std::collections::BTreeSet;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::path::Path;

use nix::errno::Errno;
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{AddressFamily, SockFlag, SockType, socket};
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, Pid, setpgid, setsid};

use super::area::Area;
use super::inherited::{self, Inherited, Substitute};
use super::overlay::{Overlays, mount_new};
use super::protocol::{Confinement, Layout, Line, Order, Report, Role, Setup};
use super::spawner::Spawner;
use super::{KEEPER_VARIABLE, moving};
use crate::process::error::{Attempt, HostError};
use crate::process::tasks::Task;
use crate::sys;

/// In a pid namespace, each run's first process has the pid after this.
const LAST_PID_BEFORE_RUN: &[u8] = b"999";

enum Tree {
    Real,
    Overlays(Overlays),
    Area(Area),
}

struct Keeper {
    tree: Tree,
    spawner: Spawner,
    templates: BTreeSet<Task>,
    last_pid: Option<File>,
    substitutes: Vec<Substitute>,
}

/// Becomes the keeper and never returns, if this process was started as one.
pub(crate) extern "C" fn keep_if_asked() {
    if std::env::var_os(KEEPER_VARIABLE).is_some() {
        std::process::exit(keep().is_err().into());
    }
}

/// Ctrl-C and the terminal are for rankle alone. A session of its own would see to that too, but Linux
/// may schedule each session apart, and a rank could then not yield to rankle.
fn leave_terminal() -> io::Result<()> {
    match File::open("/dev/tty").and_then(|terminal| sys::give_up_terminal(terminal.as_fd())) {
        Err(cause) if cause.raw_os_error() != Some(libc::ENXIO) => setsid().map(drop)?,
        _ => setpgid(Pid::from_raw(0), Pid::from_raw(0))?,
    }
    Ok(())
}

fn keep() -> io::Result<()> {
    leave_terminal()?;
    nix::sys::prctl::set_child_subreaper(true)?;

    let mut line = Line::new(io::stdin().as_fd().try_clone_to_owned()?.into());
    let (Order::SetUp(setup), packet) = line.receive()? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let mut keeper = match Keeper::new(&mut line, setup, packet.descriptors) {
        Ok(keeper) => keeper,
        Err(cause) => return line.send(&Report::Failed(cause.to_string()), &[]),
    };
    // The line closes when rankle ends, however it does.
    while let Ok((order, packet)) = line.receive() {
        let report = keeper.obey(order, packet.descriptors);
        line.send(&report.unwrap_or_else(|cause| Report::Failed(cause.to_string())), &[])?;
    }
    Ok(())
}

/// Returns in the first process of the new namespaces, while this one waits for it and ends.
fn enter_namespaces(line: &mut Line) -> Result<(), HostError> {
    let own = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS;
    unshare(own | CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC).to("make the namespaces")?;
    line.send(&Report::Unshared, &[]).and_then(|()| line.receive::<Order>()).to("reach rankle")?;
    if let ForkResult::Parent { child } = sys::fork().to("enter the pid namespace")? {
        std::process::exit(waitpid(child, None).is_err().into());
    }
    // A mount that the host makes later would arrive writable.
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | MsFlags::MS_PRIVATE, None::<&str>)
        .to("take over the mounts")?;
    mount_new("proc", Path::new("/proc"), "").to("mount /proc")?;
    let any = socket(AddressFamily::Unix, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None);
    sys::bring_up_loopback(any.to("make a socket")?.as_fd()).to("bring up the loopback")
}

impl Keeper {
    fn new(line: &mut Line, setup: Setup, streams: Vec<OwnedFd>) -> Result<Self, HostError> {
        let confinement = setup.confinement;
        let inherited = match confinement {
            Confinement::None => Vec::new(),
            _ => inherited::find().to("list the open descriptors")?,
        };
        let (tree, layout) = match confinement {
            Confinement::None => (Tree::Real, Layout::Real),
            Confinement::Namespaces => {
                enter_namespaces(line)?;
                let (overlays, layout) = Overlays::enter(&setup.adopted, setup.room)?;
                (Tree::Overlays(overlays), layout)
            }
            Confinement::Landlock => {
                let area = Area::new().to("make a temporary folder for the program")?;
                let layout = Layout::Mirror { area: area.path.clone().into() };
                (Tree::Area(area), layout)
            }
        };
        let substitutes = inherited.into_iter().map(Inherited::substitute);
        let substitutes: Vec<_> =
            substitutes.collect::<Result<_, _>>().to("replace an inherited descriptor")?;
        let last_pid = (confinement == Confinement::Namespaces)
            .then(|| File::options().write(true).open("/proc/sys/kernel/ns_last_pid"));
        let last_pid = last_pid.transpose().to("choose pids")?;
        if let Tree::Overlays(overlays) = &tree {
            overlays.protect_kernel_settings()?;
        }
        let (spawner, listener) = Spawner::start(&layout, setup.has_mirror(), streams)?;
        let root = File::open("/").to("open the root folder")?;
        let decoys =
            substitutes.iter().filter(|it| it.is_decoy()).map(Substitute::number).collect();
        line.send(&Report::Ready { layout, decoys }, &[listener.as_fd(), root.as_fd()])
            .to("reach rankle")?;
        Ok(Self { tree, spawner, templates: BTreeSet::new(), last_pid, substitutes })
    }

    fn obey(&mut self, order: Order, descriptors: Vec<OwnedFd>) -> io::Result<Report> {
        match order {
            Order::Spawn(spawn) => {
                let role = spawn.role;
                let pid = self.spawner.spawn(spawn, descriptors)?;
                self.templates.extend((role == Role::Template).then_some(Task(pid)));
                Ok(Report::Number(pid.as_raw()))
            }
            Order::Reap(pid) => Ok(Report::Number(match waitpid(Pid::from_raw(pid), None)? {
                WaitStatus::Exited(_, code) => code << 8,
                WaitStatus::Signaled(_, signal, _) => signal as i32,
                other => return Err(io::Error::other(format!("a rank ended as {other:?}"))),
            })),
            Order::Keep(pid) => {
                self.templates.insert(Task(Pid::from_raw(pid)));
                Ok(Report::Number(pid))
            }
            Order::Rename { from, to, flags } => moving::rename(from.as_ref(), to.as_ref(), flags),
            Order::Reset => {
                self.end_processes();
                self.last_pid.iter().try_for_each(|it| it.write_all_at(LAST_PID_BEFORE_RUN, 0))?;
                for substitute in &self.substitutes {
                    if !substitute.reset()? {
                        return Ok(Report::Spoiled);
                    }
                }
                match &mut self.tree {
                    Tree::Real => Ok(Report::Clean),
                    Tree::Overlays(overlays) => overlays.reset(),
                    Tree::Area(area) => area.empty_scratch().map(|()| Report::Clean),
                }
            }
            Order::FindUsedDecoy => {
                let used = self.substitutes.iter().find(|it| it.is_used_decoy());
                Ok(Report::Number(used.map_or(0, Substitute::number)))
            }
            Order::SetUp(_) | Order::GoOn => Err(io::ErrorKind::InvalidData.into()),
        }
    }

    /// Ends all but the templates. An orphan becomes the keeper's child, so none gets away.
    fn end_processes(&self) {
        loop {
            let mut children = Task(Pid::this()).children();
            children.extend(self.spawner.thread.children());
            children.retain(|child| !self.templates.contains(child));
            if children.is_empty() {
                return;
            }
            for child in children {
                let ended = kill(child.0, Signal::SIGKILL).and_then(|()| waitpid(child.0, None));
                // A signal that has no name cannot be told, but its process has been waited for.
                assert!(matches!(ended, Ok(_) | Err(Errno::EINVAL)), "{child:?}: {ended:?}");
            }
        }
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.templates.clear();
        self.end_processes();
    }
}
