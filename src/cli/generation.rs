//! The flags of `explore` for generated programs.

use rankle_guests::process::Files;
use rankle_mpi::settings::RdmaSettings;
use rankle_scenarios::{Aspect, Breadth, Generator, Recipe, Suppression};

use super::arguments::ScenarioArguments;
use super::{Failure, ambient};

#[derive(clap::Args)]
pub(super) struct Generation {
    /// Run generated programs, which MPI allows, in place of the scenario's own
    #[arg(long, conflicts_with = "command")]
    generate: bool,
    /// Run them on the real library of this compiler wrapper, and save each failure as a C file
    #[arg(long, value_name = "COMPILER", requires = "generate", conflicts_with = "stack")]
    mpicc: Option<String>,
    /// What they use [default: all with --mpicc, and otherwise one-sided]
    #[arg(long, value_enum, requires = "generate")]
    programs: Option<Programs>,
    /// Leave the library's parameters and the NIC as they are, and do not choose them by the seed
    #[arg(long, requires = "mpicc")]
    fixed_settings: bool,
    /// How many of the seeds go to each generated program
    #[arg(long, value_name = "N", default_value_t = 10, requires = "generate", value_parser = clap::value_parser!(u64).range(1..))]
    pub(super) seeds_per_program: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Programs {
    /// Small one-sided operations
    OneSided,
    /// Also datatypes, info hints, sizes round thresholds, messages and collectives
    All,
}

impl Generation {
    /// The generator that is asked for, if one is.
    pub(super) fn generator(
        &self,
        arguments: &ScenarioArguments,
        files: Files,
        suppressions: &[Suppression],
    ) -> Result<Option<Generator>, Failure> {
        if !self.generate {
            return Ok(None);
        }
        let mut recipe = Recipe::default();
        recipe.breadth = match (self.programs, &self.mpicc) {
            (Some(Programs::All), _) | (None, Some(_)) => Breadth::All,
            (Some(Programs::OneSided), _) | (None, None) => Breadth::OneSided,
        };
        if self.mpicc.is_none() {
            return Ok(Some(Generator::following(
                &arguments.load_suppressing(suppressions.to_vec())?,
                recipe,
            )?));
        }
        let mut overrides = arguments.flags(&[]);
        overrides.suppressions = suppressions.to_vec();
        recipe.mpicc.clone_from(&self.mpicc);
        recipe.environment = ambient::library_parameters(std::mem::take(&mut overrides.mca));
        let base = arguments.source()?.load(&overrides)?.with_files(files);
        let has_own_nic = base.stack().transports.rdma != RdmaSettings::default();
        let aspects = [
            (Aspect::Ranks, arguments.gives_ranks() || arguments.gives_nodes(&[])),
            (Aspect::Nodes, arguments.gives_nodes(&[])),
            (Aspect::Parameters, self.fixed_settings),
            (Aspect::Nic, self.fixed_settings || has_own_nic),
        ];
        recipe.varied =
            aspects.into_iter().filter(|(_, is_given)| !is_given).map(|it| it.0).collect();
        Ok(Some(Generator::following(&base, recipe)?))
    }
}
