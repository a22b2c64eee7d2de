//! The system calls that have no safe wrapper elsewhere. All of rankle's `unsafe` is in this file.

#![expect(unsafe_code, reason = "each use says why it is sound")]

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::{CStr, c_int, c_long};
use std::fs::File;
use std::io;
use std::num::NonZeroUsize;
use std::ops::Deref;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;

use nix::sys::mman::{MapFlags, ProtFlags, mmap, munmap};
use nix::unistd::{ForkResult, Pid};

/// Runs before `main` in every program that holds this crate, so that any of them can be started
/// again as the keeper of a sandbox.
#[used]
// SAFETY: the loader calls each entry of this section once, as a C function.
#[unsafe(link_section = ".init_array")]
pub(crate) static BEFORE_MAIN: extern "C" fn() = crate::process::keep_if_asked;

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    let result = result.into();
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Takes a descriptor that the kernel has just made for this process.
pub(crate) fn own(descriptor: RawFd) -> OwnedFd {
    // SAFETY: every caller passes the fresh result of a system call, which nothing else holds.
    unsafe { OwnedFd::from_raw_fd(descriptor) }
}

fn own_result(result: c_long) -> io::Result<OwnedFd> {
    checked(result).map(|descriptor| own(descriptor as RawFd))
}

/// Only for the keeper, before it starts a thread.
pub(crate) fn fork() -> nix::Result<ForkResult> {
    // SAFETY: the keeper runs before `main`, so no other thread can hold a lock.
    unsafe { nix::unistd::fork() }
}

/// Takes the descriptor if this process was started with it. Only for the keeper, once for each.
pub(crate) fn own_inherited(descriptor: RawFd) -> Option<OwnedFd> {
    // SAFETY: it takes no pointer. The keeper opens everything with `O_CLOEXEC` and runs before
    // `main`, so no value owns a descriptor that is open without that flag.
    unsafe {
        (libc::fcntl(descriptor, libc::F_GETFD) == 0).then(|| OwnedFd::from_raw_fd(descriptor))
    }
}

/// Has the child keep `channel` open across its `exec`, and first send `greeting` on it.
pub(crate) fn greet_before_exec(command: &mut Command, channel: RawFd, greeting: Vec<u8>) {
    let greet = move || {
        // SAFETY: `channel` is open until the child has been spawned, and `greeting` is ours.
        unsafe {
            checked(libc::fcntl(channel, libc::F_SETFD, 0))?;
            checked(libc::write(channel, greeting.as_ptr().cast(), greeting.len()) as c_long)?;
        }
        Ok(())
    };
    // SAFETY: `greet` makes two system calls, and neither allocates nor locks.
    unsafe { command.pre_exec(greet) };
}

/// A descriptor that becomes readable when the process ends.
pub(crate) fn pidfd_open(pid: Pid) -> io::Result<OwnedFd> {
    // SAFETY: it takes no pointer.
    own_result(unsafe { libc::syscall(libc::SYS_pidfd_open, pid.as_raw(), 0) })
}

/// A duplicate of one of another process's descriptors.
pub(crate) fn pidfd_getfd(pidfd: BorrowedFd<'_>, theirs: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: it takes no pointer.
    own_result(unsafe { libc::syscall(libc::SYS_pidfd_getfd, pidfd.as_raw_fd(), theirs, 0) })
}

/// Makes the mount at `path`, and every one beneath it, read-only.
pub(crate) fn make_mounts_read_only(path: &CStr) -> io::Result<()> {
    let change = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let (call, size) = (libc::SYS_mount_setattr, size_of_val(&change));
    // SAFETY: the kernel reads a string and `size` bytes of `change`.
    let result = unsafe {
        libc::syscall(call, libc::AT_FDCWD, path.as_ptr(), libc::AT_RECURSIVE, &change, size)
    };
    checked(result).map(drop)
}

/// Whether the file system at `path` can hold the marks that an overlay keeps on folders.
pub(crate) fn has_user_xattrs(path: &CStr) -> bool {
    // SAFETY: the kernel reads two strings, and a value of no bytes.
    unsafe { libc::setxattr(path.as_ptr(), c"user.rankle".as_ptr(), std::ptr::null(), 0, 0) == 0 }
}

/// No program that this thread starts will have the capability, even as root.
pub(crate) fn drop_capability(capability: c_long) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability, 0, 0, 0) }).map(drop)
}

/// Makes an `ioctl` whose argument points to a `T`.
///
/// # Safety
/// `request` must take a pointer to a `T`, and leave a valid one.
unsafe fn ioctl<T>(file: BorrowedFd<'_>, request: libc::Ioctl, value: &mut T) -> io::Result<()> {
    // SAFETY: the caller vouches for the type.
    checked(unsafe { libc::ioctl(file.as_raw_fd(), request, value) }).map(drop)
}

/// Brings up the loopback interface of the network that `socket` is in.
pub(crate) fn bring_up_loopback(socket: BorrowedFd<'_>) -> io::Result<()> {
    let mut request = libc::ifreq {
        ifr_name: std::array::from_fn(|at| b"lo".get(at).map_or(0, |&byte| byte as _)),
        ifr_ifru: libc::__c_anonymous_ifr_ifru { ifru_flags: libc::IFF_UP as _ },
    };
    // SAFETY: this request takes an `ifreq`.
    unsafe { ioctl(socket, libc::SIOCSIFFLAGS as _, &mut request) }
}

/// How many bytes wait in a pipe.
pub(crate) fn unread_bytes(pipe: BorrowedFd<'_>) -> io::Result<c_int> {
    let mut bytes: c_int = 0;
    // SAFETY: this request takes an `int`.
    unsafe { ioctl(pipe, libc::FIONREAD, &mut bytes) }.map(|()| bytes)
}

/// Makes a timerfd read as having expired so many times.
pub(crate) fn set_timerfd_ticks(timer: BorrowedFd<'_>, mut ticks: u64) -> io::Result<()> {
    // SAFETY: this request, `TFD_IOC_SET_TICKS`, takes a `u64`.
    unsafe { ioctl(timer, libc::_IOW::<u64>(b'T'.into(), 0), &mut ticks) }
}

/// Sends a signal to a process, or to one of its threads, as its POSIX timer would.
pub(crate) fn send_timer_signal(
    process: Pid,
    thread: Option<Pid>,
    signal: c_int,
    timer: c_int,
    value: u64,
) -> io::Result<()> {
    // A `siginfo_t`: number, error, code, padding, then a timer's id, overruns and value.
    let mut info = [0; 32];
    info[..5].copy_from_slice(&[signal, 0, libc::SI_TIMER, 0, timer]);
    info[6..8].copy_from_slice(&bytemuck::cast::<u64, [c_int; 2]>(value));
    let process = process.as_raw();
    // SAFETY: the kernel reads the 128 bytes of `info`.
    let result = unsafe {
        match thread.map(Pid::as_raw) {
            Some(thread) => {
                libc::syscall(libc::SYS_rt_tgsigqueueinfo, process, thread, signal, &info)
            }
            None => libc::syscall(libc::SYS_rt_sigqueueinfo, process, signal, &info),
        }
    };
    checked(result).map(drop)
}

/// Puts the calling thread, and all that it starts, under `filter`. Returns the filter's listener.
pub(crate) fn install_filter(
    filter: &[libc::sock_filter],
    flags: libc::c_ulong,
) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
    let flags = flags | libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the kernel only reads `program`, and the instructions that it points to.
    own_result(unsafe {
        libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)
    })
}

pub(crate) fn receive_notification(listener: BorrowedFd<'_>) -> io::Result<libc::seccomp_notif> {
    let data = libc::seccomp_data { nr: 0, arch: 0, instruction_pointer: 0, args: [0; 6] };
    let mut notification = libc::seccomp_notif { id: 0, pid: 0, flags: 0, data };
    // SAFETY: this request takes a `seccomp_notif`.
    unsafe { ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notification) }?;
    Ok(notification)
}

/// Whether the call is still waiting for its answer.
pub(crate) fn is_notification_pending(listener: BorrowedFd<'_>, mut id: u64) -> bool {
    // SAFETY: this request takes a `u64`.
    unsafe { ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &mut id) }.is_ok()
}

pub(crate) fn answer_notification(
    listener: BorrowedFd<'_>,
    mut answer: libc::seccomp_notif_resp,
) -> io::Result<()> {
    // SAFETY: this request takes a `seccomp_notif_resp`.
    unsafe { ioctl(listener, libc::SECCOMP_IOCTL_NOTIF_SEND, &mut answer) }
}

/// The global allocator `A`, which calls `on_failure` with the size of a request that it cannot meet.
/// Rust would abort the process for most of those.
pub struct WatchedAllocator<A> {
    /// The allocator.
    pub inner: A,
    /// It ends the process, and must allocate nothing.
    pub on_failure: fn(usize) -> !,
}

impl<A> WatchedAllocator<A> {
    #[inline]
    fn watch(&self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() { (self.on_failure)(size) } else { block }
    }
}

// SAFETY: each method hands its arguments, and its caller's duties, to the same method of `A`.
unsafe impl<A: GlobalAlloc> GlobalAlloc for WatchedAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.watch(unsafe { self.inner.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        self.watch(unsafe { self.inner.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        self.watch(unsafe { self.inner.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { self.inner.dealloc(block, layout) }
    }
}

/// Ends the process at once, whatever its other threads hold.
pub fn exit_now(status: u8) -> ! {
    // SAFETY: it takes no pointer, and runs no code of this process.
    unsafe { libc::_exit(status.into()) }
}

pub(crate) fn give_up_terminal(terminal: BorrowedFd<'_>) -> io::Result<()> {
    // SAFETY: it takes no pointer.
    checked(unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCNOTTY) }).map(drop)
}

/// Words of a file that other processes map too.
pub(crate) struct SharedWords(NonNull<[AtomicU64]>);

impl SharedWords {
    /// Makes `file`, which must be new, hold so many words.
    pub(crate) fn new(file: &File, count: usize) -> io::Result<Self> {
        let len = NonZeroUsize::new(8 * count).ok_or(io::ErrorKind::InvalidInput)?;
        file.set_len(len.get() as u64)?;
        let access = ProtFlags::PROT_READ | ProtFlags::PROT_WRITE;
        // SAFETY: the kernel picks the address, so no other mapping is replaced.
        let start = unsafe { mmap(None, len, access, MapFlags::MAP_SHARED, file, 0) }?;
        Ok(Self(NonNull::slice_from_raw_parts(start.cast(), count)))
    }
}

impl Deref for SharedWords {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        // SAFETY: the words are aligned and stay mapped, and atomics may change at any time.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for SharedWords {
    fn drop(&mut self) {
        // SAFETY: this is the whole mapping, and no reference to it outlives `self`.
        _ = unsafe { munmap(self.0.cast(), 8 * self.0.len()) };
    }
}
