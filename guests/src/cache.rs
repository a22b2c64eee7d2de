//! What is compiled on first use and kept under `XDG_CACHE_HOME`, and how a program comes to load it.

use std::collections::BTreeMap;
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
    commands
        .iter_mut()
        .try_for_each(|command| output_of(command.current_dir(&folder)).map(drop))?;
    match fs::rename(&folder, &finished) {
        // In a parallel build, another compiler may have been quicker.
        Err(cause) if !finished.is_dir() => Err(cause),
        _ => Ok(finished),
    }
}

pub(crate) fn output_of(command: &mut Command) -> io::Result<String> {
    let program = command.get_program().display().to_string();
    let output = command
        .output()
        .map_err(|cause| io::Error::other(format!("cannot run {program}: {cause}")))?;
    let failed = || {
        io::Error::other(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr)))
    };
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).into())
        .ok_or_else(failed)
}

/// The path of `what`, which `build` makes in the default folder, as the dynamic linker's variables
/// can hold it.
pub(crate) fn loadable(
    what: &str,
    build: impl FnOnce(&Path) -> io::Result<PathBuf>,
) -> Result<String, String> {
    let cache = default_folder();
    let refusal = |cause: &str| {
        format!("cannot set up {what} in {} (XDG_CACHE_HOME moves it): {cause}", cache.display())
    };
    let path = build(&cache).map_err(|cause| refusal(&cause.to_string()))?;
    let path = path.to_str().filter(|path| !path.contains(':'));
    path.map(str::to_owned)
        .ok_or_else(|| refusal("the dynamic linker cannot be given a path with a colon"))
}

pub(crate) fn preload(
    environment: &mut BTreeMap<String, String>,
    files: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let files = Vec::from_iter(files).join(":");
    if files.contains(' ') {
        let cache = default_folder();
        let cause = format!(
            "LD_PRELOAD cannot name a path with a space, as in {} (XDG_CACHE_HOME moves it)",
            cache.display()
        );
        return Err(io::Error::other(cause));
    }
    put_first(environment, "LD_PRELOAD", files);
    Ok(())
}

/// Puts `paths` in front of those that the variable `name` has there, or else in this process.
pub(crate) fn put_first(environment: &mut BTreeMap<String, String>, name: &str, paths: String) {
    let others = environment.remove(name).or(std::env::var(name).ok()).filter(|it| !it.is_empty());
    environment.insert(name.into(), Vec::from_iter([paths].into_iter().chain(others)).join(":"));
}
