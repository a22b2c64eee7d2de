//! Looks at each change to a file before it is made.
//!
//! Most simply go ahead. Some would fail in the sandbox, though they work on the real files, and the
//! program must not be blamed for that. If a copy of the path would mend it, the run is made again in
//! a sandbox that has one. If not, the job is refused.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::{AccessFlags, Gid, Uid, access};

use super::copy::{entries, is_permitted};
use super::mirror::Need;
use super::protocol::{Depth, Layout, Order, Report};
use super::view::Target;
use super::{Sandbox, area};
use crate::process::error::HostError;
use crate::process::seccomp::Answer;
use crate::process::syscall::{Change, Deed, Links, Look, Place};
use crate::process::tasks::Task;

/// A program that changes one of another owner's paths likely changes its neighbours too. So many of
/// those, with so many bytes, are copied at once, to spare a new sandbox for each.
const NEIGHBOURS_MAX: usize = 256;
const NEIGHBOUR_BYTES_MAX: u64 = 1 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::process) enum Ruling {
    Answer(Answer),
    /// The run must be made again, in a sandbox with more copies.
    Again,
}

const OUT_OF_REACH: &str = "this host forbids user namespaces, and without them a program can change \
                            only what it reaches from its working folder or from $TMPDIR";

const PROCEED: Ruling = Ruling::Answer(Answer::Proceed);

/// A change that the program's permissions allow.
struct Effect {
    deed: Deed,
    entry: PathBuf,
    /// Of the entry, if it is there.
    facts: Option<Metadata>,
    /// What is altered: the entry, or its folder.
    subject: PathBuf,
}

impl Effect {
    fn takes_entry_away(&self) -> bool {
        self.facts.is_some() && matches!(self.deed, Deed::Remove | Deed::Move | Deed::Replace)
    }

    fn is_on_folder(&self) -> bool {
        self.facts.as_ref().is_some_and(Metadata::is_dir)
    }

    fn refusal<T>(&self, cause: impl Into<String>) -> Result<T, HostError> {
        Err(HostError::NotPrivate(self.entry.clone(), cause.into()))
    }
}

impl Sandbox {
    pub(in crate::process) fn rule_on_change(
        &mut self,
        thread: Task,
        change: &Change,
    ) -> Result<Ruling, HostError> {
        Ok(self.examine(thread, change)?.0)
    }

    /// The keeper makes it, since it may take a copy.
    pub(in crate::process) fn rule_on_rename(
        &mut self,
        thread: Task,
        [from, to]: [Place; 2],
        flags: u32,
    ) -> Result<Ruling, HostError> {
        let from = Change { deed: Deed::Move, place: from, links: Links::Keep };
        let to = Change { deed: Deed::Replace, place: to, links: Links::Keep };
        let (from, to) = match self.examine_both(thread, [&from, &to])? {
            Ok(effects) => effects,
            Err(ruling) => return Ok(ruling),
        };
        let order = Order::Rename { from: from.entry.clone().into(), to: to.entry.into(), flags };
        match self.keeper.ask(&order, &[]).map(|(report, _)| report) {
            Ok(Report::Number(0)) => Ok(Ruling::Answer(Answer::Return(0))),
            Ok(Report::Number(error)) => Ok(Ruling::Answer(Answer::Fail(Errno::from_raw(error)))),
            Ok(Report::InUse) => {
                let is_real_folder = from.is_on_folder() && from.entry.is_dir();
                let again =
                    is_real_folder.then(|| self.adopt(vec![from.entry.clone()], Depth::Movable));
                let cause = "it is in use, and can be moved there only as a copy";
                again.flatten().map_or_else(|| from.refusal(cause), Ok)
            }
            Ok(other) => unreachable!("the keeper answered {other:?}"),
            Err(cause) => from.refusal(format!("it cannot be moved ({cause})")),
        }
    }

    pub(in crate::process) fn rule_on_link(
        &mut self,
        thread: Task,
        from: &Change,
        to: Place,
    ) -> Result<Ruling, HostError> {
        let to = Change { deed: Deed::Create, place: to, links: Links::Keep };
        let (from, to) = match self.examine_both(thread, [from, &to])? {
            Ok(effects) => effects,
            Err(ruling) => return Ok(ruling),
        };
        let device = |effect: &Effect| self.view.facts(effect.entry.parent()?).map(|it| it.dev());
        if device(&from) != device(&to) {
            return to.refusal(format!("a hard link cannot reach {}", from.entry.display()));
        }
        Ok(PROCEED)
    }

    /// The object would outlast the run, and no reset removes it.
    pub(in crate::process) fn rule_on_ipc(
        &mut self,
        what: &'static str,
    ) -> Result<Ruling, HostError> {
        match self.layout {
            Layout::Real => {}
            Layout::Overlay { .. } => self.is_spoiled = true,
            Layout::Mirror { .. } => return Err(HostError::SharedObject(what)),
        }
        Ok(PROCEED)
    }

    /// Their effects, if both have one and can go ahead, or else what to do instead.
    fn examine_both(
        &mut self,
        thread: Task,
        [one, other]: [&Change; 2],
    ) -> Result<Result<(Effect, Effect), Ruling>, HostError> {
        Ok(match self.examine(thread, one)? {
            (PROCEED, Some(first)) => match self.examine(thread, other)? {
                (PROCEED, Some(second)) => Ok((first, second)),
                (ruling, _) => Err(ruling),
            },
            (ruling, _) => Err(ruling),
        })
    }

    fn examine(
        &mut self,
        thread: Task,
        change: &Change,
    ) -> Result<(Ruling, Option<Effect>), HostError> {
        let layout = self.layout.clone();
        if let Layout::Real = layout {
            return Ok((PROCEED, None));
        }
        let is_in_place =
            matches!(change.deed, Deed::Write | Deed::WriteOrCreate | Deed::SetAttributes);
        let need = if is_in_place { Need::Itself } else { Need::Content };
        let effect = match self.resolve(thread, &change.place, change.links, need)? {
            Target::Path(entry) => self.effect(change.deed, entry),
            // Landlock does not guard attributes.
            Target::Unknown if change.deed == Deed::SetAttributes && !self.is_offline() => {
                return Ok((Ruling::Answer(Answer::Fail(Errno::EPERM)), None));
            }
            Target::Unknown | Target::Nameless => None,
        };
        let Some(effect) = effect else { return Ok((PROCEED, None)) };
        let ruling = match layout {
            Layout::Real => PROCEED,
            Layout::Overlay { can_hide_folders } => self.on_overlay(&effect, can_hide_folders)?,
            Layout::Mirror { area } => self.on_mirror(&effect, change, area.as_ref())?,
        };
        Ok((ruling, Some(effect)))
    }

    /// There is none if the call changes no file, or fails anyway.
    fn effect(&self, deed: Deed, entry: PathBuf) -> Option<Effect> {
        let facts = self.view.facts(&entry);
        let subject = match (deed, &facts) {
            (Deed::Write | Deed::WriteOrCreate, Some(it)) if !it.is_file() && !it.is_dir() => {
                let is_harmless = area::DEVICES.iter().any(|device| entry == Path::new(device));
                (!is_harmless && !self.is_offline()).then(|| entry.clone())?
            }
            (Deed::Write | Deed::WriteOrCreate | Deed::SetAttributes, Some(_)) => entry.clone(),
            (Deed::Create | Deed::WriteOrCreate, None)
            | (Deed::Remove | Deed::Move, Some(_))
            | (Deed::Replace, _) => entry.parent()?.to_owned(),
            (Deed::Create, Some(_))
            | (Deed::Write | Deed::SetAttributes | Deed::Remove | Deed::Move, None) => return None,
        };
        let is_allowed = deed == Deed::SetAttributes
            || is_permitted(&self.view.seen(&subject), AccessFlags::W_OK);
        is_allowed.then_some(Effect { deed, entry, facts, subject })
    }

    /// Has the run made again with these as copies, unless they are that already.
    fn adopt(&mut self, paths: Vec<PathBuf>, depth: Depth) -> Option<Ruling> {
        let added = paths.into_iter().filter(|path| self.adopted.add(path.clone(), depth));
        (added.count() > 0).then_some(Ruling::Again)
    }

    fn on_overlay(&mut self, effect: &Effect, can_hide_folders: bool) -> Result<Ruling, HostError> {
        let Effect { entry, subject, .. } = effect;
        if self.is_read_only(subject) {
            if access(subject, AccessFlags::W_OK).is_err() {
                return Ok(PROCEED);
            }
            let is_file = subject.is_file() && !subject.starts_with("/sys");
            let adopted =
                is_file.then(|| self.adopt(vec![subject.clone()], Depth::Entry)).flatten();
            return adopted
                .map_or_else(|| effect.refusal("no overlay can lie on its file system"), Ok);
        }
        if effect.takes_entry_away() {
            if self.is_mount_point(entry)
                && let Some(again) = self.adopt(vec![entry.clone()], Depth::Tree)
            {
                return Ok(again);
            }
            if effect.is_on_folder() && !can_hide_folders && entry.is_dir() {
                return effect
                    .refusal("before Linux 6.6, an overlay in memory cannot hide a folder");
            }
        }
        let bytes = effect.facts.as_ref().filter(|_| subject == entry).map_or(0, Metadata::len);
        if entry.is_file() && self.room_left().is_some_and(|room| bytes > room) {
            return effect.refusal("it is larger than the memory that is left for copies");
        }
        let strangers = self.strangers(effect);
        Ok(self.adopt(strangers, Depth::Entry).unwrap_or(PROCEED))
    }

    fn is_read_only(&self, path: &Path) -> bool {
        let is_link = self.view.facts(path).is_some_and(|it| it.is_symlink());
        !is_link
            && statvfs(&self.view.seen(path))
                .is_ok_and(|it| it.flags().contains(FsFlags::ST_RDONLY))
    }

    /// Each overlay's folders have a device number of their own, and a bound file is read-only.
    fn is_mount_point(&self, path: &Path) -> bool {
        match (self.view.facts(path), path.parent().and_then(|it| self.view.facts(it))) {
            (Some(own), Some(parent)) if own.is_dir() => own.dev() != parent.dev(),
            _ => self.is_read_only(path),
        }
    }

    /// Whether it has an owner or a group that the namespace lacks, so that no overlay can copy it.
    fn is_stranger(&self, path: &Path) -> bool {
        let (uid, gid) = (Uid::current(), Gid::current());
        let ours = (uid.as_raw(), gid.as_raw());
        !uid.is_root() && self.view.facts(path).is_some_and(|it| (it.uid(), it.gid()) != ours)
    }

    /// The strangers that the overlay would have to copy for `effect`, and their neighbours.
    fn strangers(&self, effect: &Effect) -> Vec<PathBuf> {
        let deepest = if effect.deed == Deed::Move { &effect.entry } else { &effect.subject };
        let mut strangers = Vec::from_iter(deepest.ancestors().map(Path::to_owned));
        if effect.deed == Deed::Move && effect.is_on_folder() {
            strangers.extend(folders_beneath(deepest, usize::MAX));
        }
        strangers.retain(|path| self.is_stranger(path));
        let Some(folder) = effect.entry.parent().filter(|_| !strangers.is_empty()) else {
            return strangers;
        };
        let neighbours = match (effect.deed, effect.is_on_folder() || effect.facts.is_none()) {
            (Deed::Remove, _) => folders_beneath(folder, NEIGHBOURS_MAX),
            (_, true) => Vec::new(),
            (_, false) => small_writable_files(folder),
        };
        strangers.extend(neighbours.into_iter().filter(|path| self.is_stranger(path)));
        strangers
    }

    fn on_mirror(
        &mut self,
        effect: &Effect,
        change: &Change,
        area: &Path,
    ) -> Result<Ruling, HostError> {
        let Effect { entry, subject, .. } = effect;
        if subject.starts_with(area::scratch(area))
            || self.mirror.as_mut().is_some_and(|mirror| mirror.touch(entry))
        {
            return Ok(PROCEED);
        }
        let is_near = change.place.path.is_relative()
            || self.directories.iter().any(|directory| subject.starts_with(directory));
        let adopted = is_near.then(|| self.adopt(self.directories.clone(), Depth::Entry));
        adopted.flatten().map_or_else(|| effect.refusal(OUT_OF_REACH), Ok)
    }

    /// Follows a path. In a mirror, what lies on the way is first made fit for the call.
    fn resolve(
        &mut self,
        thread: Task,
        place: &Place,
        links: Links,
        need: Need,
    ) -> Result<Target, HostError> {
        let mut reached = Ok(());
        let target = self.view.resolve(thread, place, links, |entry, is_last| {
            if let Some(mirror) = self.mirror.as_mut().filter(|_| reached.is_ok()) {
                reached = mirror.reach(entry, if is_last { need } else { Need::Content });
            }
        });
        self.is_spoiled |= reached.is_err();
        reached.map(|()| target)
    }

    /// Sees to it that a call that changes nothing finds what it would in the real files.
    pub(in crate::process) fn prepare_look(
        &mut self,
        thread: Task,
        look: &Look,
    ) -> Result<(), HostError> {
        let (Look::At(place, _) | Look::Into(place)) = look;
        let (links, need) = match look {
            Look::At(_, Links::Keep) => (Links::Keep, Need::Itself),
            Look::At(_, Links::Follow) | Look::Into(_) => (Links::Follow, Need::Content),
        };
        if self.mirror.is_none() {
            return Ok(());
        }
        let target = self.resolve(thread, place, links, need)?;
        let (Target::Path(path), Some(mirror)) = (target, &mut self.mirror) else { return Ok(()) };
        if let Look::Into(_) = look {
            mirror.reach_entries(&path).inspect_err(|_| self.is_spoiled = true)?;
        }
        if place.path.is_absolute() && mirror.is_outdated(&place.path) {
            let cause = "it also reads that by a whole path, which without user namespaces leads to \
                         the real file";
            return Err(HostError::NotPrivate(place.path.clone(), cause.into()));
        }
        Ok(())
    }
}

/// The first so many real folders beneath this one, nearest first.
fn folders_beneath(top: &Path, most: usize) -> Vec<PathBuf> {
    let (mut folders, mut listed) = (vec![top.to_owned()], 0);
    while listed < folders.len() && folders.len() < most {
        let is_folder = |path: &PathBuf| path.symlink_metadata().is_ok_and(|it| it.is_dir());
        folders.extend(entries(&folders[listed]).into_iter().filter(is_folder));
        listed += 1;
    }
    folders.truncate(most);
    folders
}

fn small_writable_files(folder: &Path) -> Vec<PathBuf> {
    let is_wanted = |path: &PathBuf| {
        path.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= NEIGHBOUR_BYTES_MAX)
            && access(path, AccessFlags::R_OK | AccessFlags::W_OK).is_ok()
    };
    entries(folder).into_iter().filter(is_wanted).take(NEIGHBOURS_MAX).collect()
}
