//! `rankle cc` and `rankle c++`.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rankle_guests::mpi::{Installation, Instrumentation};
use rankle_mpi::Verdict;

use super::Failure;
use super::output::print;

const CXX_EXTENSIONS: [&str; 7] = ["cpp", "cc", "cxx", "c++", "cp", "C", "CPP"];
const NO_INSTRUMENT: &str = "--no-instrument";
const STOPS_BEFORE_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Sources and flags, as for the system's compiler; --no-instrument leaves loads and stores unchecked
    #[arg(
        value_name = "ARGS",
        required = true,
        trailing_var_arg = true,
        allow_hyphen_values = true
    )]
    words: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    C,
    Cxx,
}

impl Language {
    /// Not `CC` or `CXX`, which may well name `mpicc` itself.
    fn compiler(self) -> OsString {
        let (variable, default) =
            if self == Self::C { ("RANKLE_CC", "cc") } else { ("RANKLE_CXX", "c++") };
        std::env::var_os(variable).unwrap_or(default.into())
    }
}

pub(super) fn installation() -> Result<Installation, Failure> {
    let cache = Installation::default_cache();
    Installation::in_cache(&cache, &Language::C.compiler()).map_err(|cause| {
        Failure::Usage(format!(
            "cannot set up mpi.h and its library in {} (XDG_CACHE_HOME moves it): {cause}",
            cache.display()
        ))
    })
}

/// Becomes the compiler, unless it is only asked what it would do.
pub(super) fn compile(
    Arguments { words }: &Arguments,
    language: Language,
) -> Result<Verdict, Failure> {
    let installation = installation()?;
    let is_instrumented =
        words.iter().all(|it| it != NO_INSTRUMENT && Instrumentation::goes_with(it));
    let instrumentation =
        is_instrumented.then(|| Instrumentation::of(&language.compiler())).flatten();
    let (queries, words): (Vec<_>, Vec<_>) =
        words.iter().filter(|&it| it != NO_INSTRUMENT).cloned().partition(|it| query(it).is_some());
    let has_input = words.iter().any(|it| it == "-" || !it.as_encoded_bytes().starts_with(b"-"));
    let links = (has_input || !queries.is_empty())
        && !words.iter().any(|it| STOPS_BEFORE_LINKING.iter().any(|flag| it == flag));
    let is_cxx = |word: &OsString| {
        word == "c++"
            || word == "-xc++"
            || Path::new(word)
                .extension()
                .is_some_and(|it| CXX_EXTENSIONS.iter().any(|known| it == *known))
    };
    let (mut compile_flags, mut link_flags) =
        (installation.compile_flags(), installation.link_flags());
    if let Some(instrumentation) = instrumentation {
        compile_flags.extend(instrumentation.compile_flags());
        link_flags.extend(instrumentation.link_flags(&installation));
    }
    if language == Language::C && words.iter().any(is_cxx) {
        link_flags.extend(["-lstdc++", "-lm"].map(String::from));
    }
    let flags = |flags: Vec<String>| Vec::from_iter(flags.into_iter().map(OsString::from));
    let (before, after) = (flags(compile_flags), flags(link_flags));
    let whole = [
        vec![language.compiler()],
        before.clone(),
        words,
        if links { after.clone() } else { Vec::new() },
    ]
    .concat();
    let answer = match queries.first().and_then(|it| query(it)) {
        None => {
            let cause = Command::new(&whole[0]).args(&whole[1..]).exec();
            return Err(Failure::Usage(format!(
                "cannot run the compiler {}: {cause}",
                whole[0].display()
            )));
        }
        Some("compile") => before,
        Some("link") => after,
        Some("incdirs" | "libdirs") => vec![installation.folder().into()],
        Some("version") => vec!["rankle".into(), env!("CARGO_PKG_VERSION").into()],
        Some(_) => whole,
    };
    // Build systems split this at spaces, and know only double quotes.
    let words = answer.iter().map(|it| it.to_string_lossy()).map(|it| quoted(&it));
    print(&format!("{}\n", words.collect::<Vec<_>>().join(" "))).map(|()| Verdict::Pass)
}

/// The topic of one of the questions that Open MPI's and MPICH's wrappers answer.
fn query(word: &OsStr) -> Option<&str> {
    match word.to_str()?.strip_prefix('-')?.trim_start_matches('-') {
        "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" => Some(""),
        other => other.strip_prefix("showme:"),
    }
}

fn quoted(word: &str) -> String {
    let start = if word.starts_with("-I") || word.starts_with("-L") { 2 } else { 0 };
    if word.contains(' ') {
        format!("{}\"{}\"", &word[..start], &word[start..])
    } else {
        word.to_owned()
    }
}
