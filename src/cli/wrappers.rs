//! `rankle wrappers`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rankle_analysis::{Output, head, write_file};
use rankle_mpi::Verdict;
use rankle_scenarios::{Overrides, Source};
use serde_json::json;

use super::output::Format;
use super::{Failure, cc, inputs, text};

const OPENING: &str = "#!/bin/sh\n# Written by `rankle wrappers`.\n";
const WRAPPERS: [(&str, &str); 4] =
    [("mpicc", "cc"), ("mpicxx", "c++"), ("mpirun", "mpirun"), ("mpiexec", "mpirun")];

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
    cc::installation()?;
    let rankle = std::env::current_exe()
        .map_err(|cause| Failure::Usage(format!("cannot find rankle's own file: {cause}")))?;
    let paths = WRAPPERS.map(|(name, _)| folder.join(name));
    inputs::protect([], &paths.clone().map(|path| Output::derived(path, is_wrapper)))?;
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
        || format!("Wrote mpicc, mpicxx, mpirun and mpiexec. To use them:\n    export PATH={whole}:\"$PATH\"\n"),
        || json!({"wrappers": paths.each_ref().map(|it| it.to_string_lossy())}),
    )?;
    Ok(Verdict::Pass)
}

fn is_wrapper(path: &Path) -> bool {
    head(path).is_some_and(|text| text.starts_with(OPENING))
}
