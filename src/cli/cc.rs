//! `rankle cc`, `rankle c++` and `rankle fortran`.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use rankle_guests::mpi::{FortranModules, Installation, Instrumentation};
use rankle_mpi::Verdict;

use super::Failure;
use super::output::print;

const CXX_EXTENSIONS: [&str; 7] = ["cpp", "cc", "cxx", "c++", "cp", "C", "CPP"];
const NO_INSTRUMENT: &str = "--no-instrument";
const STATIC: [&str; 3] = ["-static", "-static-pie", "--static"];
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
    Fortran,
}

/// What a compiler is given before the user's words, and after them if it links.
pub(super) struct Flags {
    pub(super) compile: Vec<String>,
    pub(super) link: Vec<String>,
}

impl Language {
    /// Not `CC` or `CXX`, which may well name `mpicc` itself.
    pub(super) fn compiler(self) -> OsString {
        let (variable, default) = match self {
            Self::C => ("RANKLE_CC", "cc"),
            Self::Cxx => ("RANKLE_CXX", "c++"),
            Self::Fortran => ("RANKLE_FC", "gfortran"),
        };
        std::env::var_os(variable).unwrap_or(default.into())
    }

    pub(super) fn flags(self, is_instrumented: bool) -> Result<Flags, Failure> {
        let (installation, compiler) = (installation()?, self.compiler());
        let mut flags =
            Flags { compile: installation.compile_flags(), link: installation.link_flags() };
        if self == Self::Fortran {
            let modules = in_cache("the Fortran modules", |cache| {
                FortranModules::in_cache(cache, &compiler)
            })?;
            flags.compile.splice(..0, modules.compile_flags());
            flags.link.splice(..0, modules.link_flags());
        }
        if let Some(checks) = is_instrumented.then(|| Instrumentation::of(&compiler)).flatten() {
            flags.compile.extend(if self == Self::Fortran {
                checks.fortran_flags()
            } else {
                checks.compile_flags()
            });
            flags.link.extend(checks.link_flags(&installation));
        }
        Ok(flags)
    }
}

fn in_cache<T>(what: &str, build: impl FnOnce(&Path) -> std::io::Result<T>) -> Result<T, Failure> {
    let cache = Installation::default_cache();
    build(&cache).map_err(|cause| {
        Failure::Usage(format!(
            "cannot set up {what} in {} (XDG_CACHE_HOME moves it): {cause}",
            cache.display()
        ))
    })
}

fn installation() -> Result<Installation, Failure> {
    in_cache("mpi.h and its library", |cache| {
        let installation = Installation::in_cache(cache, &Language::C.compiler())?;
        installation.set_launcher(&std::env::current_exe()?).map(|()| installation)
    })
}

/// Becomes the compiler, unless it is only asked what it would do.
pub(super) fn compile(
    Arguments { words }: &Arguments,
    language: Language,
) -> Result<Verdict, Failure> {
    if let Some(word) = words.iter().find(|word| STATIC.iter().any(|it| word == it)) {
        return Err(Failure::Usage(format!(
            "rankle's MPI is a shared library, so leave out {}",
            word.display()
        )));
    }
    let is_instrumented =
        words.iter().all(|it| it != NO_INSTRUMENT && Instrumentation::goes_with(it));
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
    let Flags { compile: compile_flags, link: mut link_flags } = language.flags(is_instrumented)?;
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
        Some("incdirs") => folders(&before, "-I"),
        Some("libdirs") => folders(&after, "-L"),
        Some("version") => vec!["rankle".into(), env!("CARGO_PKG_VERSION").into()],
        Some(_) => whole,
    };
    // Build systems split this at spaces, and know only double quotes.
    let words = answer.iter().map(|it| it.to_string_lossy()).map(|it| quoted(&it));
    print(&format!("{}\n", words.collect::<Vec<_>>().join(" "))).map(|()| Verdict::Pass)
}

fn folders(flags: &[OsString], prefix: &str) -> Vec<OsString> {
    flags.iter().filter_map(|flag| Some(flag.to_str()?.strip_prefix(prefix)?.into())).collect()
}

/// The topic of one of the questions that Open MPI's and MPICH's wrappers answer.
fn query(word: &OsStr) -> Option<&str> {
    match word.to_str()?.strip_prefix('-')?.trim_start_matches('-') {
        "show" | "showme" | "compile-info" | "compile_info" | "link-info" | "link_info" => Some(""),
        other => other.strip_prefix("showme:"),
    }
}

pub(super) fn quoted(word: &str) -> String {
    let start = if word.starts_with("-I") || word.starts_with("-L") { 2 } else { 0 };
    if word.contains(' ') {
        format!("{}\"{}\"", &word[..start], &word[start..])
    } else {
        word.to_owned()
    }
}
