//! Replay files: one schedule, with everything needed to run it again.

use std::collections::BTreeSet;

use rankle_guests::job::Library;
use rankle_mpi::{Finding, ModelVersion, Outcome};
use rankle_sim_core::{Decision, Digest};
use serde::Deserialize;

use crate::scenario::Document;
use crate::{LoadError, Overrides, Scenario, Source, internal_error, syntax};

/// The newest version of the replay format.
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Replay {
    #[serde(rename = "format")]
    _format: u32,
    #[serde(default = "ModelVersion::first")]
    model: ModelVersion,
    /// Each is a kind, a colon and a message.
    #[serde(default)]
    findings: Vec<String>,
    #[serde(default)]
    internal_error: Option<String>,
    #[serde(default)]
    variant: Option<String>,
    seed: u64,
    digest: Digest,
    decisions: Vec<Decision>,
    scenario: Document,
}

/// A run that can be repeated.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Recording {
    /// The scenario, with every override applied.
    pub scenario: Scenario,
    /// The seed of the scenario's own noise.
    pub seed: u64,
    /// The schedule.
    pub decisions: Vec<Decision>,
    /// The digest that the run had.
    pub digest: Digest,
    /// The version of the model that made the run.
    pub model: ModelVersion,
    /// The place and text of the panic that ended the run, if one did.
    pub internal_error: Option<String>,
    /// The real MPI library that the run had, if any.
    pub library: Option<Library>,
    program_hash: Option<Digest>,
    findings: Vec<String>,
}

fn entry(finding: &Finding) -> String {
    format!("{}: {}", finding.kind, finding.message)
}

impl Recording {
    /// The run of `scenario` under `seed` that came to `outcome`.
    pub fn new(scenario: &Scenario, seed: u64, outcome: &Outcome) -> Self {
        let findings = outcome.findings.iter().map(entry);
        Self {
            scenario: scenario.clone(),
            seed,
            decisions: outcome.decisions.clone(),
            digest: outcome.digest,
            model: ModelVersion::CURRENT,
            internal_error: internal_error::cause_of(outcome),
            library: scenario.library().cloned(),
            program_hash: scenario.executable().and_then(|it| it.hash),
            findings: findings.collect(),
        }
    }

    /// Reads a replay file.
    pub fn load(source: &Source) -> Result<Self, LoadError> {
        Self::load_changed(source, &Overrides::default())
    }

    /// The same, with `overrides` applied on top of the scenario that it holds.
    pub fn load_changed(source: &Source, overrides: &Overrides) -> Result<Self, LoadError> {
        let Replay {
            model,
            findings,
            internal_error,
            variant,
            seed,
            digest,
            decisions,
            scenario,
            ..
        } = source.parse(FORMAT)?;
        let program_hash = scenario.executable.as_ref().and_then(|it| it.hash);
        let library = scenario.executable.as_ref().and_then(|it| it.library.clone());
        let mut scenario = source.resolve(scenario, &["scenario"], overrides)?;
        scenario.variant = scenario.variant.or(variant);
        Ok(Self {
            scenario,
            seed,
            decisions,
            digest,
            model,
            internal_error,
            library,
            program_hash,
            findings,
        })
    }

    /// Whether its C program's file is no longer what was recorded.
    pub fn has_program_changed(&self) -> bool {
        self.program_hash != self.scenario.executable().and_then(|it| it.hash)
    }

    /// Whether its program now loads another build of an MPI library, or the model in place of one.
    pub fn has_library_changed(&self) -> bool {
        self.library.as_ref().map(|it| it.hash) != self.scenario.library().map(|it| it.hash)
    }

    /// Whether `finding` was the first that the run had.
    pub fn begins_with(&self, finding: &Finding) -> bool {
        self.findings.first() == Some(&entry(finding))
    }

    /// The names of the kinds of finding that the run had. Unlike their messages, these do not
    /// depend on the model's version.
    pub fn finding_kinds(&self) -> BTreeSet<&str> {
        self.findings.iter().map(|it| it.split_once(':').map_or(&**it, |(kind, _)| kind)).collect()
    }

    /// The text of its replay file.
    pub fn to_ron(&self) -> String {
        // Laid out by hand, for one line to a decision and one to a setting.
        let line = |name: &str, value: String| {
            format!("    {name}: {},\n", value.trim_end().replace('\n', "\n    "))
        };
        [
            "// A schedule saved by rankle. Run it with `rankle replay FILE`.\n(\n".to_owned(),
            line("format", FORMAT.to_string()),
            line("model", self.model.to_string()),
            line("findings", syntax::write(&self.findings, 1)),
            self.internal_error
                .iter()
                .map(|it| line("internal_error", syntax::write(&Some(it), 0)))
                .collect(),
            line("variant", syntax::write(&self.scenario.variant, 0)),
            line("seed", self.seed.to_string()),
            line("digest", syntax::write(&self.digest, 0)),
            line("decisions", syntax::write(&self.decisions, 1)),
            line("scenario", syntax::write(&self.scenario, 3)),
            ")\n".to_owned(),
        ]
        .concat()
    }
}
