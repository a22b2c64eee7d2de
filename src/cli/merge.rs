//! `rankle merge`.

use std::path::PathBuf;

use rankle_analysis::{SearchPart, Sweep};
use rankle_mpi::{ModelVersion, Verdict};

use super::junit::CiArguments;
use super::output::{Format, warn};
use super::supervisor::{Jobs, Supervisor};
use super::sweep::{Destination, publish};
use super::{Failure, explore, search};

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// The folders of the shards, or the one folder that holds them
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    destination: Destination,
}

pub(super) fn merge(
    Arguments { folders, destination }: &Arguments,
    format: Format,
) -> Result<Verdict, Failure> {
    let Some(whole) = SearchPart::merge(folders)? else {
        let measured = destination.measurements()?;
        return publish(
            &Sweep::merge(folders, &destination.out)?,
            &destination.out,
            measured.as_ref(),
            format,
        );
    };
    let (scenario, search) = (whole.scenario()?, whole.search());
    let exploration = Supervisor::new("schedules", None, None)
        .run(Jobs::default(), |monitor| whole.conclude(&scenario, monitor))??;
    let exploration = search::runnable(exploration, &destination.out)?;
    if exploration.model != ModelVersion::CURRENT {
        warn(&format!(
            "these totals are of model version {}. The findings are those that come again under \
             this rankle's version {}",
            exploration.model,
            ModelVersion::CURRENT
        ));
    }
    explore::present(
        &scenario,
        &search,
        &exploration,
        &destination.out,
        &CiArguments::default(),
        format,
    )
    .map(|_| Verdict::Pass)
}
