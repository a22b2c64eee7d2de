//! The files that a command reads, which none of its outputs may replace.

use std::path::PathBuf;

use rankle_analysis::{Output, check_outputs};
use rankle_guests::job::App;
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
        inputs.extend(executable.apps().iter().flat_map(files_named));
    }
    Ok(check_outputs(outputs, &inputs)?)
}

/// Its program, and whatever its arguments may name.
fn files_named(app: &App) -> Vec<PathBuf> {
    let values = app.arguments.iter().filter_map(|argument| Some(argument.split_once('=')?.1));
    let names = app.arguments.iter().map(String::as_str).chain(values);
    names.map(|name| app.directory.join(name)).chain([app.file()]).collect()
}
