//! The keeper's thread that starts processes. It alone is under the seccomp filter and Landlock, so
//! they bind every process of the sandbox, and not the keeper's own work.

use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{Receiver, Sender, channel};

use nix::fcntl::{FcntlArg, fcntl};
use nix::sys::personality::{self, Persona};
use nix::sys::resource::Resource;
use nix::unistd::{Pid, gettid};

use super::protocol::{Layout, Role, Spawn};
use super::{KEEPER_VARIABLE, area};
use crate::host::soft_limit;
use crate::process::error::{Attempt, HostError};
use crate::process::tasks::Task;
use crate::process::{seccomp, syscall};
use crate::sys;

/// Above the descriptors that scripts redirect, if the host's limit allows that.
const CHANNEL_MIN: u64 = 100;

/// With either, root could undo the sandbox: `CAP_SYS_PTRACE` and `CAP_SYS_ADMIN`.
const DROPPED_CAPABILITIES: [libc::c_long; 2] = [19, 21];

pub(super) struct Spawner {
    pub(super) thread: Task,
    orders: Sender<(Spawn, Vec<OwnedFd>)>,
    pids: Receiver<io::Result<Pid>>,
    /// The two threads wait for each other here, since the filter would stop a wait on a futex.
    bell: UnixStream,
}

impl Spawner {
    /// One whose processes write to these two streams, and the listener of their filter.
    pub(super) fn start(
        layout: &Layout,
        has_mirror: bool,
        streams: Vec<OwnedFd>,
    ) -> Result<(Self, OwnedFd), HostError> {
        let ((orders, ordered), (spawned, pids), (confined, started)) =
            (channel(), channel(), channel());
        let (layout, (bell, its_bell)) = (layout.clone(), UnixStream::pair().to("make a channel")?);
        let serve = move || {
            let _ =
                confined.send(confine(&layout, has_mirror).map(|listener| (gettid(), listener)));
            while let Ok((order, descriptors)) = take_turns(&its_bell, &ordered) {
                let _ = spawned.send(spawn(order, descriptors, &streams));
            }
        };
        std::thread::Builder::new().spawn(serve).to("start a thread")?;
        let (thread, listener) = await_turn(&bell, &started).to("start a thread")??;
        Ok((Self { thread: Task(thread), orders, pids, bell }, listener))
    }

    /// `descriptors` are the process's channel, and any standard input.
    pub(super) fn spawn(&self, order: Spawn, descriptors: Vec<OwnedFd>) -> io::Result<Pid> {
        self.orders.send((order, descriptors)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        take_turns(&self.bell, &self.pids)?
    }
}

/// Lets the other thread go on, and waits for what it sends.
fn take_turns<T>(mut bell: &UnixStream, inbox: &Receiver<T>) -> io::Result<T> {
    bell.write_all(&[0]).and_then(|()| await_turn(bell, inbox))
}

fn await_turn<T>(mut bell: &UnixStream, inbox: &Receiver<T>) -> io::Result<T> {
    bell.read_exact(&mut [0]).and_then(|()| inbox.try_recv().map_err(io::Error::other))
}

fn confine(layout: &Layout, has_mirror: bool) -> Result<OwnedFd, HostError> {
    // Where the host allows it, even the addresses that a program prints are repeatable.
    let _ = personality::get().and_then(|it| personality::set(it | Persona::ADDR_NO_RANDOMIZE));
    match layout {
        Layout::Real => {}
        Layout::Overlay { .. } => {
            DROPPED_CAPABILITIES
                .into_iter()
                .try_for_each(sys::drop_capability)
                .to("drop rights")?;
        }
        Layout::Mirror { area } => {
            area::confine(area.as_ref()).map_err(io::Error::other).to("use Landlock")?;
        }
    }
    seccomp::install(syscall::traps(has_mirror))
        .to("listen to a program's system calls through seccomp")
}

fn spawn(order: Spawn, descriptors: Vec<OwnedFd>, streams: &[OwnedFd]) -> io::Result<Pid> {
    let mut descriptors = descriptors.into_iter();
    let (Some(channel), [stdout, stderr]) = (descriptors.next(), streams) else {
        return Err(io::Error::other("the limit on open files has been reached"));
    };
    let least =
        soft_limit(Resource::RLIMIT_NOFILE).map_or(CHANNEL_MIN, |it| CHANNEL_MIN.min(it / 2));
    let channel = sys::own(fcntl(&channel, FcntlArg::F_DUPFD_CLOEXEC(least as i32))?);
    let variable = if order.role == Role::Template { "RANKLE_TEMPLATE" } else { "RANKLE_CHANNEL" };
    let mut command = Command::new(order.file);
    command.arg0(order.name).args(order.arguments).current_dir(order.directory).process_group(0);
    command.env_remove(KEEPER_VARIABLE).envs(order.environment);
    command.env(variable, channel.as_raw_fd().to_string());
    command.stdin(descriptors.next().map_or(Stdio::null(), Stdio::from));
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    // From the sender of this, rankle learns the pid as its own namespace numbers it.
    sys::greet_before_exec(&mut command, channel.as_raw_fd(), b"start".to_vec());
    Ok(Pid::from_raw(command.spawn()?.id() as i32))
}
