//! Catches the panic of a broken invariant, with its place in the source.
//!
//! Only a panic hook is told the place, so the first use of this module installs one. It passes on
//! every panic that is not being caught here.

use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::fmt;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::{Once, OnceLock};

/// What a panic said, and where.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Panic {
    message: String,
    /// Unknown if the program has replaced the hook.
    location: Option<String>,
}

#[derive(Default)]
enum State {
    #[default]
    NotCatching,
    Catching,
    /// A second panic now would abort the process.
    Unwinding(Panic),
}

thread_local! {
    static STATE: Cell<State> = Cell::default();
}

static UNCAUGHT_HANDLER: OnceLock<fn(&Panic) -> !> = OnceLock::new();

impl Panic {
    /// Calls `work`, and returns any panic in it without printing that. Whatever `work` was changing
    /// is then fit only to be dropped.
    pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Self> {
        install_hook();
        let outer = STATE.replace(State::Catching);
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        let state = STATE.replace(outer);
        result.map_err(|payload| match state {
            State::Unwinding(panic) => panic,
            State::NotCatching | State::Catching => Self::new(&*payload, None),
        })
    }

    /// Has `handler` end the process at any panic, on any thread, that [`catch`](Self::catch) cannot
    /// return. The first handler that is given stays.
    pub fn set_uncaught_handler(handler: fn(&Self) -> !) {
        install_hook();
        UNCAUGHT_HANDLER.get_or_init(|| handler);
    }

    fn new(payload: &dyn Any, location: Option<String>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Self { message: text.unwrap_or("a panic without a message").to_owned(), location }
    }

    fn of(info: &PanicHookInfo<'_>) -> Self {
        // Not RUST_BACKTRACE, which many people set for good and for other programs.
        if std::env::var_os("RANKLE_BACKTRACE").is_some_and(|value| value == "1") {
            // A hook has no way to report that it could not write.
            let _ = writeln!(std::io::stderr(), "{}", Backtrace::force_capture());
        }
        Self::new(info.payload(), info.location().map(ToString::to_string))
    }
}

impl fmt::Display for Panic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.location.iter().try_for_each(|location| write!(out, "at {location}: "))?;
        out.write_str(&self.message)
    }
}

fn install_hook() {
    static ONCE: Once = Once::new();
    // The hook cannot be changed by a thread that is unwinding.
    if std::thread::panicking() {
        return;
    }
    ONCE.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            // A thread that is ending may have dropped its state already.
            match (STATE.try_with(Cell::take), UNCAUGHT_HANDLER.get()) {
                (Ok(State::Catching), _) => STATE.set(State::Unwinding(Panic::of(info))),
                (Ok(State::Unwinding(first)), Some(handler)) => handler(&first),
                (_, Some(handler)) => handler(&Panic::of(info)),
                (_, None) => previous(info),
            }
        }));
    });
}
