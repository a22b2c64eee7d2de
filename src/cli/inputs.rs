//! The files that a command reads, which none of its outputs may replace.

use std::path::{Path, PathBuf};

use rankle_analysis::{Output, check_outputs};
use rankle_models::Executable;
use rankle_scenarios::{Scenario, Source};

use super::Failure;

/// Refuses `outputs` if they clash with each other, with a file read so far, or with a file of the
/// programs that `scenarios` run.
pub(super) fn protect<'a>(
    scenarios: impl IntoIterator<Item = &'a Scenario>,
    outputs: &[Output],
) -> Result<(), Failure> {
    let mut inputs = Source::files_read();
    for executable in scenarios.into_iter().filter_map(Scenario::executable) {
        let Executable { path, arguments, directory, other_apps, .. } = executable;
        inputs.extend(files_named(path, arguments, directory));
        for app in other_apps {
            inputs.extend(files_named(&app.path, &app.arguments, &app.directory));
        }
    }
    Ok(check_outputs(outputs, &inputs)?)
}

/// Wherever the program may be, and whatever its arguments may name.
fn files_named(program: &str, arguments: &[String], directory: &Path) -> Vec<PathBuf> {
    let mut files = vec![PathBuf::from(program)];
    if let Some(search) = std::env::var_os("PATH").filter(|_| !program.contains('/')) {
        files.extend(std::env::split_paths(&search).map(|folder| folder.join(program)));
    }
    for argument in arguments {
        files.push(argument.into());
        files.extend(argument.split_once('=').map(|(_, value)| value.into()));
    }
    files.iter().map(|file| directory.join(file)).collect()
}
