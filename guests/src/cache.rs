//! C that is compiled on first use, and kept under `XDG_CACHE_HOME`.

use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use rankle_sim_core::Digest;

/// Not `CC`, which may well name `mpicc` itself.
pub(crate) fn compiler() -> OsString {
    std::env::var_os("RANKLE_CC").unwrap_or("cc".into())
}

pub(crate) fn default_folder() -> PathBuf {
    let chosen =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    chosen.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".cache")).join("rankle")
}

/// The folder under `cache` that holds `files`, each a name and a text, and what `commands` make of
/// them there.
pub(crate) fn built(
    cache: &Path,
    name: &str,
    files: &[(&str, &str)],
    commands: &mut [&mut Command],
) -> io::Result<PathBuf> {
    let version = files.iter().fold(Digest::default(), |all, it| all.with_bytes(it.1.as_bytes()));
    let finished = cache.join(format!("{name}-{version}"));
    if finished.is_dir() {
        return Ok(finished);
    }
    fs::create_dir_all(cache)?;
    let building = tempfile::tempdir_in(cache)?;
    let folder = building.path().join(name);
    for (name, text) in files {
        let path = folder.join(name);
        path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text))?;
    }
    commands.iter_mut().try_for_each(|command| run(command.current_dir(&folder)))?;
    match fs::rename(&folder, &finished) {
        // In a parallel build, another compiler may have been quicker.
        Err(cause) if !finished.is_dir() => Err(cause),
        _ => Ok(finished),
    }
}

fn run(command: &mut Command) -> io::Result<()> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run {program}: {cause}")))?;
    let failed = || {
        io::Error::other(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)))
    };
    output.status.success().then_some(()).ok_or_else(failed)
}
