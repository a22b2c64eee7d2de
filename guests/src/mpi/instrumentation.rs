//! The flags that make a compiler report a program's loads and stores to the shim.

use std::ffi::OsStr;
use std::process::{Command, Stdio};

use super::installation::{Installation, NO_RUNTIME};

/// Each access is a call into the library, and the second flag saves it a jump.
const COMMON: [&str; 2] = ["-fsanitize=thread", "-fno-plt"];

/// The compiler would turn these functions into code that it does not instrument.
const FOR_C: [&str; 3] = ["-fno-builtin-memcpy", "-fno-builtin-memmove", "-fno-builtin-memset"];

/// gfortran takes it that a procedure without an interface, as those of `mpif.h` are, keeps no pointer to
/// its arguments. It would then leave a local array's accesses unreported.
const FOR_FORTRAN: [&str; 1] = ["-fno-tree-pta"];

/// What each family needs besides, in the order in which they are tried. The last does for an old gcc.
const FAMILIES: [&[&str]; 3] = [
    &[
        "--param=tsan-distinguish-volatile=1",
        "--param=tsan-instrument-func-entry-exit=0",
        "-Wno-tsan",
        // Headers would otherwise call parts of ThreadSanitizer that the shim lacks.
        "-U__SANITIZE_THREAD__",
    ],
    &[
        "-fno-sanitize-link-runtime",
        "-fno-sanitize-thread-func-entry-exit",
        "-mllvm",
        "-tsan-distinguish-volatile",
        // Else clang skips an element of a local array, even if MPI has been given that array.
        "-mllvm",
        "-capture-tracking-max-uses-to-explore=0",
        "-Wno-unused-command-line-argument",
    ],
    // clang must refuse it, for it would link the real ThreadSanitizer.
    &["--param=asan-stack=0", "-U__SANITIZE_THREAD__"],
];

const WRAPPED: [&str; 11] = [
    "memcpy",
    "memmove",
    "memset",
    "__memcpy_chk",
    "__memmove_chk",
    "__memset_chk",
    "free",
    "_ZdlPv",
    "_ZdaPv",
    "_ZdlPvm",
    "_ZdaPvm",
];

/// How one compiler is made to instrument.
#[derive(Debug, Clone)]
pub struct Instrumentation(&'static [&'static str]);

impl Instrumentation {
    /// There is none if `compiler` takes none of the flags that are known.
    pub fn of(compiler: &OsStr) -> Option<Self> {
        let takes = |flags: &&[&str]| {
            let mut trial = Command::new(compiler);
            trial.args(COMMON).args(FOR_C).args(*flags).args([
                "-Werror",
                "-fsyntax-only",
                "-xc",
                "/dev/null",
            ]);
            trial.stdin(Stdio::null()).output().is_ok_and(|it| it.status.success())
        };
        FAMILIES.into_iter().find(takes).map(Self)
    }

    /// Whether a command line with this word can be instrumented. A sanitizer of the user's has the
    /// hooks to itself.
    pub fn goes_with(word: &OsStr) -> bool {
        let word = word.to_string_lossy();
        let sanitizers =
            word.strip_prefix("-fsanitize=").into_iter().flat_map(|list| list.split(','));
        !sanitizers
            .into_iter()
            .any(|it| matches!(it, "address" | "hwaddress" | "leak" | "memory" | "thread"))
    }

    /// What the compiler needs.
    pub fn compile_flags(&self) -> Vec<String> {
        self.flags_with(&FOR_C)
    }

    /// The same for a Fortran compiler.
    pub fn fortran_flags(&self) -> Vec<String> {
        self.flags_with(&FOR_FORTRAN)
    }

    fn flags_with(&self, own: &[&str]) -> Vec<String> {
        COMMON.iter().chain(self.0).chain(own).map(|&flag| flag.into()).collect()
    }

    /// What the linker needs, after the flags of `installation`.
    pub fn link_flags(&self, installation: &Installation) -> Vec<String> {
        let no_runtime = installation.folder().join(NO_RUNTIME);
        vec![
            format!("-L{}", no_runtime.display()),
            format!("-Wl,--wrap={}", WRAPPED.join(",--wrap=")),
        ]
    }
}
