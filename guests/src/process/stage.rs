//! A sandbox with its programs' templates, ready for one run after another. Each thread keeps the one
//! that it used last.

use std::cell::RefCell;
use std::io::Read;
use std::os::fd::AsFd;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::channel::Channel;
use super::cores::Core;
use super::error::{Attempt, HostError};
use super::job::Launch;
use super::memory::Fault::Refused;
use super::memory::Memory;
use super::packet::retry;
use super::program::{Linkage, Program};
use super::sandbox::{Adopted, Role, Ruling, Sandbox};
use super::seccomp::Answer;
use super::snapshot::Snapshot;
use super::syscall::Syscall;
use super::template::{Image, Template};
use super::wire::{Helper, MARK};

/// Starting a process can be slow on a busy host, whatever the program's own limit is.
const PATIENCE_MIN: Duration = Duration::from_secs(10);

/// So many new sandboxes may be needed before one has copies of all that a program changes.
const ADOPTIONS_MAX: u32 = 200;

/// After so many snapshots in vain, runs start from the beginning.
const VAIN_SNAPSHOTS_MAX: u32 = 3;

const PLACEMENTS_MAX: usize = 3;

thread_local! {
    /// Launches that differ only in their placement, of which a search tries a few.
    static LATEST: RefCell<Vec<Kept>> = const { RefCell::new(Vec::new()) };
}

/// Ends the sandbox that this thread has kept, and returns when nothing is left of it. Otherwise that
/// happens when the thread ends. A kept sandbox may not see changes to the real files.
pub fn release_sandbox() {
    LATEST.take();
}

/// What a thread keeps between two runs of one launch.
struct Kept {
    launch: Launch,
    lessons: Lessons,
    stage: Option<Stage>,
}

/// What earlier sandboxes of a launch have shown it to need.
#[derive(Clone, Default)]
struct Lessons {
    adopted: Adopted,
    adoptions: u32,
    /// How many snapshots have been of no use.
    vain_snapshots: u32,
}

pub(super) struct Stage {
    /// For each program, unless it is a wrapper.
    pub(super) templates: Vec<Option<Template>>,
    pub(super) snapshot: Option<Snapshot>,
    pub(super) sandbox: Sandbox,
    pub(super) core: Core,
    lessons: Lessons,
    /// It lacks a copy of something that the program changes.
    is_outgrown: bool,
}

impl Stage {
    /// The one that this thread has kept for `launch`, or else a new one.
    pub(super) fn of(launch: &Launch) -> Result<Self, HostError> {
        let own = LATEST.with_borrow_mut(|all| {
            let is_akin = |kept: &Kept| {
                kept.launch == Launch { placement: kept.launch.placement.clone(), ..launch.clone() }
            };
            let own =
                all.iter().position(|kept| kept.launch == *launch).map(|place| all.remove(place));
            if own.is_none() && (all.len() == PLACEMENTS_MAX || !all.iter().all(is_akin)) {
                all.clear();
            }
            own
        });
        let mut lessons = match own {
            Some(Kept { stage: Some(stage), .. }) => return Ok(stage),
            Some(kept) => kept.lessons,
            None => Lessons::default(),
        };
        loop {
            let stage = Self::start(launch, lessons)?;
            if !stage.is_outgrown {
                return Ok(stage);
            }
            lessons = stage.lessons;
        }
    }

    /// Undoes the run, whose ranks are gone, and keeps what serves the thread's next one.
    pub(super) fn keep(mut self, launch: Launch) {
        let is_fit = !self.is_outgrown && self.sandbox.reset();
        self.lessons.vain_snapshots +=
            u32::from(!is_fit && !self.is_outgrown && self.snapshot.is_some());
        let kept = Kept { launch, lessons: self.lessons.clone(), stage: is_fit.then_some(self) };
        LATEST.with_borrow_mut(|all| all.push(kept));
    }

    pub(super) fn wants_snapshot(&self) -> bool {
        self.lessons.vain_snapshots < VAIN_SNAPSHOTS_MAX
    }

    pub(super) fn forgo_snapshots(&mut self) {
        self.lessons.vain_snapshots = VAIN_SNAPSHOTS_MAX;
    }

    /// Where the processes of a rank that runs `program` are forked from, if they are.
    pub(super) fn template(&self, rank: usize, program: usize) -> Option<&Template> {
        let copy = self.snapshot.as_ref().map(|snapshot| &snapshot.ranks[rank].0);
        copy.or(self.templates[program].as_ref())
    }

    /// Notes that only a sandbox with more copies can go on.
    pub(super) fn outgrow(&mut self) -> Result<(), HostError> {
        self.is_outgrown = true;
        self.lessons.adopted = self.sandbox.adopted.clone();
        self.lessons.adoptions += 1;
        if self.lessons.adoptions > ADOPTIONS_MAX {
            return Err(HostError::TooManyCopies(ADOPTIONS_MAX));
        }
        Ok(())
    }

    fn start(launch: &Launch, lessons: Lessons) -> Result<Self, HostError> {
        // Each rank takes a descriptor.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let core = Core::claim();
        let _pinned = core.pin();
        let directories = Vec::from_iter(launch.programs.iter().map(|it| it.directory.clone()));
        let sandbox = Sandbox::new(launch.files, &directories, &lessons.adopted, launch.file_room)?;
        let mut stage = Self {
            templates: Vec::new(),
            snapshot: None,
            sandbox,
            core,
            lessons,
            is_outgrown: false,
        };
        for program in &launch.programs {
            let bytes =
                std::fs::read(&program.file).to(format!("read {}", program.file.display()))?;
            let has_shim = program.takes_preloaded_shim || Linkage::of(&bytes) == Linkage::Shim;
            let template = match has_shim && !stage.is_outgrown {
                true => stage.start_template(launch, program)?,
                false => None,
            };
            stage.templates.push(template);
        }
        // This numbers the first run's processes as it will those of the others.
        if !stage.sandbox.is_spoiled && !stage.is_outgrown {
            stage.sandbox.is_spoiled = !stage.sandbox.reset();
        }
        Ok(stage)
    }

    /// There is none if the sandbox turns out to be too small.
    fn start_template(
        &mut self,
        launch: &Launch,
        program: &Program,
    ) -> Result<Option<Template>, HostError> {
        let (control, theirs) = Channel::pair().to("make a channel")?;
        // Binding symbols once spares every rank from doing it. A rank's own variables get their
        // places now, or setting them would move its heap by the size of the environment.
        let names = launch.variables.iter().copied().chain(["LD_BIND_NOW"]);
        let variables = Vec::from_iter(names.map(|name| (name.to_owned(), "1".to_owned())));
        self.sandbox.spawn(program, Role::Template, &variables, &[theirs.as_fd()])?;
        drop(theirs);
        let patience = launch.spin_limit;
        while !self.is_outgrown {
            let has_message = self.await_message(&control, patience)?;
            if self.is_outgrown {
                break;
            }
            match has_message
                .then(|| control.receive_with_sender())
                .transpose()
                .to("receive from a program")?
                .flatten()
            {
                Some((start, _)) if start.request.name() == "start" => {}
                Some((hello, pid)) if hello.request.name() == MARK => {
                    let image = Image::new(hello.request, &program.file, &control)?;
                    require_access(Memory(pid), &image)?;
                    return Ok(Some(Template::new(image, control)));
                }
                _ => return Err(self.failure_to_start(program)),
            }
        }
        Ok(None)
    }

    /// Serves a process that is not yet a rank, until it sends a message. Returns whether it has.
    pub(super) fn await_message(
        &mut self,
        channel: &Channel,
        patience: Duration,
    ) -> Result<bool, HostError> {
        let patience =
            PollTimeout::try_from(patience.max(PATIENCE_MIN)).unwrap_or(PollTimeout::MAX);
        while !self.is_outgrown {
            if !self.sandbox.listener.has_put_off() {
                let mut sources = [channel.as_fd(), self.sandbox.listener.as_fd()]
                    .map(|source| PollFd::new(source, PollFlags::POLLIN));
                retry(|| poll(&mut sources, patience)).to("wait for a program")?;
                let [has_message, has_trap] = sources.map(|it| it.any() == Some(true));
                if has_message || !has_trap {
                    return Ok(has_message);
                }
            }
            self.serve_constructor()?;
        }
        Ok(false)
    }

    /// Answers a call that a library makes as it is loaded. No rank and no simulated time exist yet.
    fn serve_constructor(&mut self) -> Result<(), HostError> {
        let Some(trap) = self.sandbox.listener.receive().to("receive a trapped system call")?
        else {
            return Ok(());
        };
        let call = trap.decode();
        let is_look = matches!(call, Ok(Syscall::Look(_)));
        let answer = match call.map(|call| self.sandbox.rule(&trap, call)) {
            Err(cause) => Answer::Fail(cause),
            Ok(Err(_not_on_files)) => Answer::Proceed,
            Ok(Ok(ruling)) => {
                // A later run would not have these changes, since it does not load the library.
                self.sandbox.is_spoiled |= !is_look;
                match ruling? {
                    Ruling::Answer(answer) => answer,
                    Ruling::Again => return self.outgrow(),
                }
            }
        };
        self.sandbox.listener.answer(&trap, answer).to("answer a system call")
    }

    fn failure_to_start(&self, program: &Program) -> HostError {
        let mut said = Vec::new();
        // It ends in `WouldBlock`, with all that there was.
        let _ = (&self.sandbox.streams[1]).read_to_end(&mut said);
        let said = String::from_utf8_lossy(&said);
        let cause = format!("it did not start as an MPI program does. {}", said.trim());
        HostError::Start(program.name.clone(), cause)
    }
}

/// Finds out now whether the host lets rankle read and write the process, or else a refusal would
/// look like a bad pointer of the program's.
pub(super) fn require_access(memory: Memory, image: &Image) -> Result<(), HostError> {
    let code = image.address(Helper::Allocate) as u64;
    // Code is read-only, so a write that is allowed at all ends in a fault.
    match (memory.get::<u8>(code), memory.set(code, 0u8)) {
        (Err(Refused(cause)), _) => Err(cause).to("read a rank's memory with process_vm_readv"),
        (_, Err(Refused(cause))) => Err(cause).to("write a rank's memory with process_vm_writev"),
        _ => Ok(()),
    }
}
