//! The process that makes a sandbox, starts what runs in it, and cleans up when rankle has gone.
//!
//! It is this same executable, started again: a process with threads cannot enter a user namespace.

use std::collections::BTreeSet;
use std::fs::{self, File};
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
use nix::unistd::{ForkResult, Pid, setsid};

use super::mirror::Mirror;
use super::overlay::{Overlays, mount_new};
use super::protocol::{Confinement, Layout, Line, Order, Report, Role, Setup};
use super::spawner::Spawner;
use super::{Files, KEEPER_VARIABLE, copy};
use crate::process::error::{Attempt, HostError};
use crate::process::tasks::Task;
use crate::sys;

/// In a pid namespace, each run's first process has the pid after this.
const LAST_PID_BEFORE_RUN: &[u8] = b"999";

enum Tree {
    Real,
    Overlays(Overlays),
    Mirror(Mirror),
}

struct Keeper {
    tree: Tree,
    spawner: Spawner,
    templates: BTreeSet<Task>,
    last_pid: Option<File>,
}

/// Becomes the keeper and never returns, if this process was started as one.
pub(crate) extern "C" fn keep_if_asked() {
    if std::env::var_os(KEEPER_VARIABLE).is_some() {
        std::process::exit(keep().is_err().into());
    }
}

fn keep() -> io::Result<()> {
    // A program would write to the real file behind a descriptor that rankle was started with.
    let open = fs::read_dir("/proc/self/fd")?.flatten();
    let numbers = Vec::from_iter(open.filter_map(|it| it.file_name().to_str()?.parse().ok()));
    sys::close_inherited(numbers.into_iter().filter(|&number| number > 2));
    // Ctrl-C is for rankle alone.
    setsid()?;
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
fn enter_namespaces(line: &mut Line, files: Files) -> Result<(), HostError> {
    let mut flags = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID | CloneFlags::CLONE_NEWNS;
    if files == Files::Private {
        flags |= CloneFlags::CLONE_NEWNET | CloneFlags::CLONE_NEWIPC;
    }
    unshare(flags).to("make the namespaces")?;
    line.send(&Report::Unshared, &[]).and_then(|()| line.receive::<Order>()).to("reach rankle")?;
    if let ForkResult::Parent { child } = sys::fork().to("enter the pid namespace")? {
        std::process::exit(waitpid(child, None).is_err().into());
    }
    // A mount that the host makes later would arrive writable.
    let propagation = if files == Files::Private { MsFlags::MS_PRIVATE } else { MsFlags::MS_SLAVE };
    mount(None::<&str>, "/", None::<&str>, MsFlags::MS_REC | propagation, None::<&str>)
        .to("take over the mounts")?;
    mount_new("proc", Path::new("/proc"), "").to("mount /proc")?;
    if files == Files::Private {
        let any = socket(AddressFamily::Unix, SockType::Datagram, SockFlag::SOCK_CLOEXEC, None);
        sys::bring_up_loopback(any.to("make a socket")?.as_fd()).to("bring up the loopback")?;
    }
    Ok(())
}

impl Keeper {
    fn new(line: &mut Line, setup: Setup, streams: Vec<OwnedFd>) -> Result<Self, HostError> {
        let Setup { confinement, files, adopted, room } = setup;
        if confinement == Confinement::Namespaces {
            enter_namespaces(line, files)?;
        }
        let (tree, layout) = match (files, confinement) {
            (Files::Real, _) => (Tree::Real, Layout::Real),
            (Files::Private, Confinement::Namespaces) => {
                let (overlays, layout) = Overlays::enter(&adopted, room)?;
                (Tree::Overlays(overlays), layout)
            }
            (Files::Private, Confinement::NoNamespaces) => {
                let mirror = Mirror::new(adopted).to("make a temporary folder for the program")?;
                let layout = Layout::Mirror { area: mirror.area.clone().into() };
                (Tree::Mirror(mirror), layout)
            }
        };
        let last_pid = (confinement == Confinement::Namespaces)
            .then(|| File::options().write(true).open("/proc/sys/kernel/ns_last_pid"));
        let last_pid = last_pid.transpose().to("choose pids")?;
        if let Tree::Overlays(overlays) = &tree {
            overlays.protect_kernel_settings()?;
        }
        let (spawner, listener) = Spawner::start(&layout, streams)?;
        let root = File::open("/").to("open the root folder")?;
        line.send(&Report::Ready(layout), &[listener.as_fd(), root.as_fd()]).to("reach rankle")?;
        Ok(Self { tree, spawner, templates: BTreeSet::new(), last_pid })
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
            Order::Rename { from, to, flags } => {
                let renamed = copy::rename(from.as_ref(), to.as_ref(), flags)?;
                Ok(Report::Number(renamed.err().map_or(0, |cause| cause as i32)))
            }
            Order::Reset { touched } => {
                self.end_processes();
                self.last_pid.iter().try_for_each(|it| it.write_all_at(LAST_PID_BEFORE_RUN, 0))?;
                match &mut self.tree {
                    Tree::Real => Ok(Report::Clean),
                    Tree::Overlays(overlays) => overlays.reset(),
                    Tree::Mirror(mirror) => mirror.reset(touched.as_deref().map(Path::new)),
                }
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
