//! `rankle wrappers`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankle_analysis::{Output, head, write_file};
use rankle_mpi::Verdict;
use rankle_scenarios::{Overrides, Source};
use serde_json::json;

use super::cc::{Flags, Language};
use super::output::Format;
use super::{Failure, cc, inputs, text};

const OPENING: &str = "#!/bin/sh\n# Written by `rankle wrappers`.\n";
const WRAPPERS: [(&str, &str); 9] = [
    ("mpicc", "cc"),
    ("mpicxx", "c++"),
    ("mpic++", "c++"),
    ("mpiCC", "c++"),
    ("mpifort", "fortran"),
    ("mpif90", "fortran"),
    ("mpif77", "fortran"),
    ("mpirun", "mpirun"),
    ("mpiexec", "mpirun"),
];

const PACKAGE_OPENING: &str = "# Written by `rankle wrappers`.\n";

/// The names that pkg-config is asked for. Meson asks for Open MPI's, and would find the system's.
const PACKAGES: [(Language, &[&str]); 3] = [
    (Language::C, &["mpi", "mpi-c", "mpich", "ompi", "ompi-c"]),
    (Language::Cxx, &["mpi-cxx", "ompi-cxx"]),
    (Language::Fortran, &["mpi-fort", "ompi-fort"]),
];

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folder to write them into, and then to put first on PATH
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The launchers' stack, unless RANKLE_STACK names another
    #[arg(long, value_name = "NAME")]
    stack: Option<String>,
}

pub(super) fn wrappers(
    Arguments { folder, stack }: &Arguments,
    format: Format,
) -> Result<Verdict, Failure> {
    let mut overrides = Overrides::default();
    overrides.stack = stack.clone();
    Source::blank("wrappers").load(&overrides)?;
    let packages = packages(&folder.join("pkgconfig"))?;
    let rankle = std::env::current_exe()
        .map_err(|cause| Failure::Usage(format!("cannot find rankle's own file: {cause}")))?;
    let paths = WRAPPERS.map(|(name, _)| folder.join(name));
    let outputs = paths.iter().chain(packages.iter().map(|(path, _)| path));
    inputs::protect(
        [],
        &Vec::from_iter(outputs.map(|path| Output::derived(path.clone(), is_ours))),
    )?;
    packages.iter().try_for_each(|(path, text)| write_file(path, text))?;
    // A launcher runs in other directories.
    let stack = stack
        .as_ref()
        .map(|name| fs::canonicalize(name).ok().filter(|it| it.is_file()).unwrap_or(name.into()));
    let default = stack.map(|stack| {
        format!(
            "[ -n \"$RANKLE_STACK\" ] || export RANKLE_STACK={}\n",
            text::command([stack.into()])
        )
    });
    for (path, (_, command)) in paths.iter().zip(WRAPPERS) {
        let setting = default.as_deref().filter(|_| command == "mpirun").unwrap_or_default();
        write_file(
            path,
            format!(
                "{OPENING}{setting}exec {} {command} -- \"$@\"\n",
                text::command([rankle.clone().into()])
            ),
        )?;
        fs::set_permissions(path, Permissions::from_mode(0o755))
            .map_err(|cause| rankle_analysis::Error::Write(path.clone(), cause))?;
    }
    let whole = text::command([fs::canonicalize(folder).unwrap_or(folder.clone()).into()]);
    format.print(
        || format!(
            "Wrote mpicc, mpicxx, mpifort, mpirun and their other names, and files for pkg-config. To use them:\n    \
             export PATH={whole}:\"$PATH\"\n    export PKG_CONFIG_PATH={whole}/pkgconfig:\"$PKG_CONFIG_PATH\"\n"
        ),
        || json!({"wrappers": paths.each_ref().map(|it| it.to_string_lossy())}),
    )?;
    Ok(Verdict::Pass)
}

/// The path and the text of each file for pkg-config. Fortran has none without a compiler.
fn packages(folder: &Path) -> Result<Vec<(PathBuf, String)>, Failure> {
    let mut files = Vec::new();
    for (language, names) in PACKAGES {
        let Flags { compile, link } = match language.flags(true) {
            Err(_) if language == Language::Fortran => continue,
            flags => flags?,
        };
        let [compile, link] = [compile, link]
            .map(|flags| Vec::from_iter(flags.iter().map(|it| cc::quoted(it))).join(" "));
        let text = format!(
            "{PACKAGE_OPENING}Name: rankle\nDescription: rankle's MPI\nVersion: 4.1.0\nCflags: {compile}\nLibs: {link}\n"
        );
        files.extend(names.iter().map(|name| (folder.join(format!("{name}.pc")), text.clone())));
    }
    Ok(files)
}

fn is_ours(path: &Path) -> bool {
    head(path).is_some_and(|text| text.starts_with(OPENING) || text.starts_with(PACKAGE_OPENING))
}
