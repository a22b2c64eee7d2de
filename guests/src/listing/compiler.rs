//! A library's `mpicc`, and the programs that it builds in rankle's cache.

use std::io;
use std::path::PathBuf;
use std::process::Command;

use super::script::interpreter_source;
use crate::cache;

/// A compiler wrapper that understands `-show`, as those of Open MPI, MPICH and rankle do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Compiler {
    program: PathBuf,
    arguments: Vec<String>,
    /// The command that it runs, which names its library.
    shown: String,
}

impl Compiler {
    /// The one that `command` starts. That is split into words as by a shell.
    pub fn new(command: &str) -> io::Result<Self> {
        let words = shlex::split(command).unwrap_or_default();
        let (name, arguments) =
            words.split_first().ok_or_else(|| io::Error::other("it is not a command"))?;
        let program = if name.contains('/') { std::path::absolute(name)? } else { name.into() };
        let shown = cache::output_of(Command::new(&program).args(arguments).arg("-show"))?;
        Ok(Self { program, arguments: arguments.to_vec(), shown })
    }

    /// The program that runs any [script](super::Listing::to_script).
    pub fn interpreter(&self) -> io::Result<PathBuf> {
        // Its lines would say nothing about a finding.
        self.compile("interpreter", &interpreter_source(), &["-O1", "-ldl"])
    }

    /// The program that `source` makes, as the file `NAME.c`.
    pub fn build(&self, name: &str, source: &str) -> io::Result<PathBuf> {
        self.compile(name, source, &["-g"])
    }

    fn compile(&self, name: &str, source: &str, flags: &[&str]) -> io::Result<PathBuf> {
        let file = format!("{name}.c");
        // A library need not be where the dynamic linker looks, and MPICH's wrapper may not say where it is.
        let words = shlex::split(&self.shown).unwrap_or_default();
        let folders = words.iter().filter_map(|word| word.strip_prefix("-L"));
        let mut compile = Command::new(&self.program);
        compile.args(&self.arguments).args([&file, "-o", name]).args(flags);
        compile.args(folders.map(|folder| format!("-Wl,-rpath,{folder}")));
        let files = [(&*file, source), ("compiler.txt", &format!("{compile:?}\n{}", self.shown))];
        cache::built(&cache::default_folder(), "generated", &files, &mut [&mut compile])
            .map(|folder| folder.join(name))
    }
}
