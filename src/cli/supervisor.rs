//! The threads, the progress bar, the time limit and Ctrl-C of a long job.

#![expect(clippy::disallowed_types, clippy::disallowed_methods, reason = "the user's time is real")]

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use clap::value_parser;
use indicatif::{ProgressBar, ProgressStyle};
use rankle_analysis::{Patience, Watch};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::Failure;

/// How long shrinking may go on once a search has been ended early.
const GRACE: Duration = Duration::from_secs(3);

/// The first signal asks for what has been found so far, and a second ends the process.
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let interrupted = Arc::default();
    for signal in [SIGINT, SIGTERM] {
        // Without a handler the signal still ends the process, so a failure here loses little.
        let _ = flag::register_conditional_default(signal, Arc::clone(&interrupted));
        let _ = flag::register(signal, Arc::clone(&interrupted));
    }
    interrupted
});

pub(super) fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

#[derive(Clone, Copy, Default, clap::Args)]
pub(super) struct Jobs {
    /// How many threads to use [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
}

pub(super) struct Supervisor {
    bar: ProgressBar,
    deadline: Option<Instant>,
    wrapping_up_since: OnceLock<Instant>,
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
        let style = ProgressStyle::with_template(&template).unwrap_or(ProgressStyle::default_bar());
        LazyLock::force(&INTERRUPTED);
        Self {
            bar: bar.with_style(style),
            deadline: time_limit.and_then(|limit| Instant::now().checked_add(limit)),
            wrapping_up_since: OnceLock::new(),
        }
    }

    pub(super) fn run<T: Send>(
        self,
        Jobs { jobs }: Jobs,
        job: impl FnOnce(&dyn Watch) -> T + Send,
    ) -> Result<T, Failure> {
        let pool =
            rayon::ThreadPoolBuilder::new().num_threads(jobs.map_or(0, usize::from)).build()?;
        let result = pool.install(|| job(&self));
        self.bar.finish_and_clear();
        Ok(result)
    }
}

impl Watch for Supervisor {
    fn advance(&self) {
        self.bar.inc(1);
    }

    fn patience(&self) -> Patience {
        if !was_interrupted() && self.deadline.is_none_or(|deadline| Instant::now() < deadline) {
            Patience::GoOn
        } else if self.wrapping_up_since.get_or_init(Instant::now).elapsed() < GRACE {
            Patience::WrapUp
        } else {
            Patience::Stop
        }
    }
}
