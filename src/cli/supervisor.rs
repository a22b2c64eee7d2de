//! The threads, the progress bar, the time limit and the signals of a long job.

#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "the user's time is real")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use rankle_analysis::{Control, Interrupts, Monitor};
use rankle_guests::host;
use rankle_guests::process::Files;
use rankle_guests::process::release_sandbox;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;

use super::Failure;

/// How long shrinking, and then telling the story, may go on once a job has been ended early.
const SHRINKING_GRACE: Duration = Duration::from_millis(800);
const STORY_GRACE: Duration = Duration::from_millis(500);
const TICK: Duration = Duration::from_millis(10);

#[derive(Default)]
struct Signals {
    has_come: Arc<AtomicBool>,
    /// During a job, the first signal asks for what has been found so far. Any other ends the process.
    is_fatal: Arc<AtomicBool>,
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals::default();
    let heeded =
        [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&it| it != SIGHUP || !host::ignores(it));
    for signal in heeded {
        // Without a handler the signal still ends the process, so a failure here loses little.
        let _ = flag::register_conditional_default(signal, signals.is_fatal.clone());
        let _ = flag::register(signal, signals.has_come.clone());
    }
    signals
});

pub(super) fn was_interrupted() -> bool {
    SIGNALS.has_come.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct Jobs {
    /// How many threads to use [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

impl Jobs {
    /// Runs that change the same real files must take turns, unless the user says otherwise.
    pub(super) fn on(self, files: Files) -> Self {
        Self { jobs: self.jobs.or((files == Files::Real).then_some(1)) }
    }
}

pub(super) struct Supervisor {
    bar: ProgressBar,
    deadline: Option<Instant>,
    /// Whether shrinking may outlast the deadline, for as long as it takes.
    is_patient: bool,
    interrupts: Interrupts,
}

impl Supervisor {
    /// For a job of `total` `units`, if that is known. The bar shows only on a terminal.
    pub(super) fn new(units: &str, total: Option<u64>, time_limit: Option<Duration>) -> Self {
        let (bar, template) = match total {
            Some(total) => (
                ProgressBar::new(total),
                format!("{{wide_bar}} {{human_pos}}/{{human_len}} {units}, {{eta}} left"),
            ),
            None => (ProgressBar::no_length(), format!("{{human_pos}} {units} in {{elapsed}}")),
        };
        let style = ProgressStyle::with_template(&template).expect("the template is valid");
        Self {
            bar: bar.with_style(style),
            deadline: time_limit.and_then(|limit| Instant::now().checked_add(limit)),
            is_patient: false,
            interrupts: Interrupts::default(),
        }
    }

    /// The same, with a time limit that ends only the schedules if it `is_patient`.
    pub(super) fn patient(self, is_patient: bool) -> Self {
        Self { is_patient, ..self }
    }

    pub(super) fn run<T: Send>(
        self,
        Jobs { jobs }: Jobs,
        job: impl FnOnce(&dyn Monitor) -> T + Send,
    ) -> Result<T, Failure> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from)).build()?;
        SIGNALS.is_fatal.store(was_interrupted(), Ordering::Relaxed);
        let (running, ended) = mpsc::channel();
        let result = std::thread::scope(|scope| {
            let (_running, supervisor) = (running, &self);
            scope.spawn(move || supervisor.keep_time(&ended));
            pool.install(|| job(&self))
        });
        pool.broadcast(|_| release_sandbox());
        SIGNALS.is_fatal.store(true, Ordering::Relaxed);
        self.bar.finish_and_clear();
        Ok(result)
    }

    /// Raises each interrupt when its time has come, until the job has `ended`.
    fn keep_time(&self, ended: &Receiver<()>) {
        let goes_on_for = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
        let Interrupts { schedules, shrinking, story, .. } = &self.interrupts;
        while !was_interrupted() {
            if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                schedules.raise();
                if !self.is_patient {
                    break;
                }
            }
            if !goes_on_for(TICK) {
                return;
            }
        }
        SIGNALS.is_fatal.store(was_interrupted(), Ordering::Relaxed);
        schedules.raise();
        for (grace, interrupt) in [(SHRINKING_GRACE, shrinking), (STORY_GRACE, story)] {
            if goes_on_for(grace) {
                interrupt.raise();
            }
        }
    }
}

impl Monitor for Supervisor {
    fn advance(&self) {
        self.bar.inc(1);
    }

    fn control(&self) -> Control {
        if self.interrupts.shrinking.is_raised() {
            Control::Stop
        } else if self.interrupts.schedules.is_raised() {
            Control::WrapUp
        } else {
            Control::Continue
        }
    }

    fn interrupts(&self) -> Interrupts {
        self.interrupts.clone()
    }
}
