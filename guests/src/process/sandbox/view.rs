//! The files as a sandbox's processes see them. rankle only ever looks through this.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::copy::under;
use super::overlay;
use super::protocol::Layout;
use crate::process::syscall::{Links, Place};
use crate::process::tasks::Task;

/// As in Linux.
const LINKS_MAX: u32 = 40;

pub(super) struct View {
    root: OwnedFd,
    /// What the links in `/proc` call that root, from outside.
    root_name: &'static str,
}

/// Where a path leads.
pub(super) enum Target {
    /// To this absolute path, which has no link in it but perhaps its last name.
    Path(PathBuf),
    /// To a pipe, a socket or a file without a name.
    Nameless,
    /// Into `/proc`, where links mean something else to rankle, or round a loop of links.
    Unknown,
}

impl View {
    pub(super) fn new(root: OwnedFd, layout: &Layout) -> Self {
        let is_moved = matches!(layout, Layout::Overlay { .. });
        Self { root, root_name: if is_moved { overlay::ROOT } else { "/" } }
    }

    /// A path by which rankle reaches what they call `path`, if that has no link in it.
    pub(super) fn seen(&self, path: &Path) -> PathBuf {
        under(Path::new(&format!("/proc/self/fd/{}/.", self.root.as_raw_fd())), path)
    }

    pub(super) fn facts(&self, path: &Path) -> Option<Metadata> {
        self.seen(path).symlink_metadata().ok()
    }

    /// The path of one of a thread's links in `/proc`, such as `cwd` or `fd/3`.
    pub(super) fn target(&self, thread: Task, link: &str) -> Option<PathBuf> {
        let link = thread.entry(link);
        fs::metadata(&link).ok().filter(|facts| facts.nlink() > 0)?;
        self.own_name(&fs::read_link(link).ok()?)
    }

    /// What they call the file that `/proc` shows to rankle as `path`.
    pub(super) fn own_name(&self, path: &Path) -> Option<PathBuf> {
        Some(Path::new("/").join(path.strip_prefix(self.root_name).ok()?))
    }

    /// Follows a path as the kernel will for `thread`. Before each step, `visit` gets the entry, and
    /// whether it is the last.
    pub(super) fn resolve(
        &self,
        thread: Task,
        place: &Place,
        links: Links,
        mut visit: impl FnMut(&Path, bool),
    ) -> Target {
        let start = match place.base {
            _ if place.path.is_absolute() => Some("/".into()),
            Some(descriptor) => self.target(thread, &format!("fd/{descriptor}")),
            None => self.target(thread, "cwd"),
        };
        let Some(mut at) = start else { return Target::Nameless };
        let text = place.path.as_os_str().as_bytes();
        let follows_last = links == Links::Follow || text.ends_with(b"/") || text.ends_with(b"/.");
        let mut left = Vec::from_iter(place.path.iter().rev().map(OsString::from));
        let mut followed = 0;
        while let Some(name) = left.pop() {
            match name.as_bytes() {
                b"." => continue,
                b".." => _ = at.pop(),
                _ => at.push(name),
            }
            visit(&at, left.is_empty());
            if let Ok(inside) = at.strip_prefix("/proc") {
                let names = Vec::from_iter(inside.iter().map(|it| it.to_str().unwrap_or_default()));
                let link = match names[..] {
                    [] | ["self" | "thread-self"] | ["self" | "thread-self", "fd"] => continue,
                    ["self" | "thread-self", "cwd" | "root" | "exe"]
                    | ["self" | "thread-self", "fd", _] => names[1..].join("/"),
                    _ => return Target::Unknown,
                };
                let Some(target) = self.target(thread, &link) else { return Target::Nameless };
                at = target;
            } else if (follows_last || !left.is_empty())
                && let Ok(target) = self.seen(&at).read_link()
            {
                followed += 1;
                if followed > LINKS_MAX {
                    return Target::Unknown;
                }
                at.pop();
                left.extend(target.iter().rev().map(OsString::from));
            }
        }
        if at.starts_with("/proc") { Target::Unknown } else { Target::Path(at) }
    }
}
