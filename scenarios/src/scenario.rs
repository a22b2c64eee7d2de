//! What a scenario file holds.

use std::fmt;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use rankle_guests::job::{Debugger, Executable, Library};
use rankle_guests::process::{Echo, Files};
use rankle_mpi::protocol::Protocol;
use rankle_mpi::settings::{Checks, Cluster, Limits, SettingError, Stack};
use rankle_mpi::{FindingKind, Obstacle, Outcome, Output, Probe, Simulation};
use ron::value::RawValue;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Problem;
use crate::grid::{Grid, Sweep};
use crate::room::{Footprint, NoRoom};
use crate::steps::Program;
use crate::{LoadError, Suppression, registry, suppression, syntax};

/// The newest version of the scenario format.
pub(crate) const FORMAT: u32 = 1;

/// What a search of a scenario should come to.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Expect {
    /// Every schedule passes.
    #[default]
    Pass,
    /// Some schedule has a finding of this kind.
    Finds(FindingKind),
    /// Every schedule has one.
    Always(FindingKind),
}

impl fmt::Display for Expect {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&match self {
            Self::Pass => "pass".to_owned(),
            Self::Finds(kind) => kind.to_string(),
            Self::Always(kind) => format!("always {kind}"),
        })
    }
}

/// A few changes to a scenario, and what they should lead to.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Variant {
    /// What it tries, in a line.
    pub about: String,
    pub(crate) set: Changes,
    /// What a search should come to.
    pub expect: Expect,
}

/// A few changes that can be tried on top of any variant, and what came of them in reality.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Experiment {
    pub(crate) set: Changes,
    /// What was seen on the real system.
    pub reported: String,
}

/// RON values, by the paths of their fields.
pub(crate) type Changes = IndexMap<String, Box<RawValue>>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename = "Scenario")]
pub(crate) struct Document {
    pub(crate) format: u32,
    pub(crate) name: String,
    pub(crate) about: String,
    pub(crate) upstream: String,
    /// Gone once the document is resolved, since its fields are then spelled out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) preset: Option<String>,
    pub(crate) cluster: Cluster,
    pub(crate) stack: Stack,
    /// The name of a registered protocol, in place of the stack's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) protocol: Option<String>,
    pub(crate) limits: Limits,
    #[serde(skip_serializing_if = "is_basic")]
    pub(crate) checks: Checks,
    pub(crate) program: Program,
    /// It takes the place of `program`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) executable: Option<Executable>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) suppressions: Vec<Suppression>,
    pub(crate) expect: Expect,
    pub(crate) variants: IndexMap<String, Variant>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) experiments: IndexMap<String, Experiment>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub(crate) sweeps: IndexMap<String, Sweep>,
}

fn is_basic(checks: &Checks) -> bool {
    *checks == Checks::Basic
}

impl Default for Document {
    fn default() -> Self {
        Self {
            format: FORMAT,
            name: String::new(),
            about: String::new(),
            upstream: String::new(),
            preset: None,
            cluster: Cluster::default(),
            stack: Stack::default(),
            protocol: None,
            limits: Limits::default(),
            checks: Checks::default(),
            program: Program::default(),
            executable: None,
            suppressions: Vec::new(),
            expect: Expect::Pass,
            variants: IndexMap::default(),
            experiments: IndexMap::default(),
            sweeps: IndexMap::default(),
        }
    }
}

/// A problem with the field at a path.
pub(crate) type Invalid = (Vec<String>, Problem);

/// Scenario and replay files are UTF-8, so they can name no other folder.
pub(crate) fn require_utf8_folders(executable: &Executable) -> Result<(), Problem> {
    match executable.apps().into_iter().find(|app| app.directory.to_str().is_none()) {
        Some(app) => {
            let cause = format!("the path of the folder {} is not UTF-8", app.directory.display());
            Err(Problem::new(cause).help("no replay file could name it; run in another folder"))
        }
        None => Ok(()),
    }
}

/// A scenario that is ready to run. Clones are cheap.
#[derive(Clone)]
pub struct Scenario {
    pub(crate) document: Arc<Document>,
    pub(crate) variant: Option<String>,
    pub(crate) protocol: Option<Arc<dyn Protocol>>,
    pub(crate) files: Files,
    pub(crate) echo: Echo,
    pub(crate) debugger: Option<Debugger>,
    pub(crate) footprint: Footprint,
    /// What its executable prints under the nominal schedule, if that passes.
    pub(crate) nominal_output: Arc<OnceLock<Option<Output>>>,
}

impl fmt::Debug for Scenario {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.document.fmt(out)
    }
}

impl Scenario {
    pub(crate) fn validate(
        mut document: Document,
        variant: Option<String>,
    ) -> Result<Self, Invalid> {
        let invalid_setting = |error: SettingError| {
            (error.path.split('.').map(Into::into).collect(), Problem::new(error.cause))
        };
        document.cluster.validate(&document.stack).map_err(invalid_setting)?;
        if let Some(executable) = &mut document.executable {
            executable.require_ranks(document.cluster.ranks).map_err(invalid_setting)?;
            executable
                .inspect()
                .map_err(|cause| (vec!["executable".into()], Problem::new(cause.to_string())))?;
            require_utf8_folders(executable)
                .map_err(|problem| (vec!["executable".into()], problem))?;
            document.program.clear_steps();
            if executable.library.is_some() {
                document.stack.liberties.clear();
            }
        }
        document.program.resolve()?;
        let protocol = document.protocol.as_deref().map(|name| {
            let problem =
                Problem::new(format!("this program has no protocol `{}`", name.escape_debug()));
            registry::find(name)
                .ok_or((vec!["protocol".into()], problem.help("use the program that defines it")))
        });
        let protocol = protocol.transpose()?;
        let variants = document.variants.values_mut().map(|variant| &mut variant.set);
        let experiments = document.experiments.values_mut().map(|experiment| &mut experiment.set);
        for (name, sweep) in &document.sweeps {
            let path = |axis: String| vec!["sweeps".into(), name.clone(), "vary".into(), axis];
            sweep.grid(name).map_err(|(axis, problem)| (path(axis), problem))?;
        }
        let sweeps =
            document.sweeps.values_mut().flat_map(|sweep| [&mut sweep.set, &mut sweep.vary]);
        for value in variants.chain(experiments).chain(sweeps).flat_map(Changes::values_mut) {
            *value = value.trim().to_owned();
        }
        let footprint = Footprint::of(&document);
        Ok(Self {
            document: Arc::new(document),
            variant,
            protocol,
            files: Files::Private,
            echo: Echo::Off,
            debugger: None,
            footprint,
            nominal_output: Arc::default(),
        })
    }

    /// `document`, to be run in the same way as this.
    pub(crate) fn rebuilt(&self, document: Document) -> Result<Self, LoadError> {
        let valid = Self::validate(document, self.variant.clone());
        let Self { document, footprint, nominal_output, .. } =
            valid.map_err(|(_, problem)| problem.alone())?;
        Ok(Self { document, footprint, nominal_output, ..self.clone() })
    }

    /// Its name. A file that gives none is named after itself.
    pub fn name(&self) -> &str {
        &self.document.name
    }

    /// The variant that was applied, if any.
    pub fn variant(&self) -> Option<&str> {
        self.variant.as_deref()
    }

    /// The same, said to be this variant. That is lost when a scenario is written out.
    #[must_use]
    pub fn labelled(self, variant: Option<String>) -> Self {
        Self { variant, ..self }
    }

    /// What it is about.
    pub fn about(&self) -> &str {
        &self.document.about
    }

    /// The link to the upstream report, or nothing.
    pub fn upstream(&self) -> &str {
        &self.document.upstream
    }

    /// The machine.
    pub fn cluster(&self) -> &Cluster {
        &self.document.cluster
    }

    /// The MPI library.
    pub fn stack(&self) -> &Stack {
        &self.document.stack
    }

    /// The one-sided protocol.
    pub fn protocol(&self) -> Arc<dyn Protocol> {
        self.protocol.clone().unwrap_or_else(|| self.stack().protocol())
    }

    /// The same, with a one-sided protocol of the caller's in place of the stack's. No file can hold
    /// that, so a saved scenario or schedule needs it given again.
    #[must_use]
    pub fn with_protocol(self, protocol: impl Protocol + 'static) -> Self {
        Self { protocol: Some(Arc::new(protocol)), ..self }
    }

    /// Its C program, if it runs one.
    pub fn executable(&self) -> Option<&Executable> {
        self.document.executable.as_ref()
    }

    /// The real MPI library that its program runs on, if it is not the model.
    pub fn library(&self) -> Option<&Library> {
        self.executable()?.library.as_ref()
    }

    /// The probes that its runs can reach.
    pub fn probes(&self) -> Vec<Probe> {
        match self.library() {
            Some(_) => self.stack().transports.probes().collect(),
            None => self.stack().probes().collect(),
        }
    }

    /// The same, with the files of its C program going there. They are private otherwise.
    #[must_use]
    pub fn with_files(self, files: Files) -> Self {
        Self { files, ..self }
    }

    /// The same, with its C program's output also going to this process's own, as it is written.
    /// That is for a run on the [real files](Files::Real): any other may have to start again.
    #[must_use]
    pub fn with_echo(self, echo: Echo) -> Self {
        Self { echo, ..self }
    }

    /// The same, with one rank of its C program under `debugger`.
    #[must_use]
    pub fn with_debugger(self, debugger: Debugger) -> Self {
        Self { debugger: Some(debugger), ..self }
    }

    /// The findings that its runs only count. [`Outcome::suppressed`] numbers them in this order.
    pub fn suppressions(&self) -> &[Suppression] {
        &self.document.suppressions
    }

    /// What a search should come to.
    pub fn expect(&self) -> Expect {
        self.document.expect
    }

    /// Its variants, by name.
    pub fn variants(&self) -> impl Iterator<Item = (&str, &Variant)> {
        self.document.variants.iter().map(|(name, variant)| (name.as_str(), variant))
    }

    /// Its experiments, by name.
    pub fn experiments(&self) -> impl Iterator<Item = (&str, &Experiment)> {
        self.document.experiments.iter().map(|(name, experiment)| (name.as_str(), experiment))
    }

    /// Its own sweeps.
    pub fn sweeps(&self) -> impl Iterator<Item = Grid> {
        self.document.sweeps.iter().filter_map(|(name, sweep)| sweep.grid(name).ok())
    }

    /// A generous guess at the host memory that one run takes, in bytes.
    pub fn footprint(&self) -> u64 {
        self.footprint.likely
    }

    /// Refuses a job that is certain to run out of the host's memory, as running it would.
    pub fn require_room(&self) -> Result<(), NoRoom> {
        self.footprint.require_room()
    }

    /// The same, cut short after so many events.
    #[must_use]
    pub fn with_event_limit(mut self, events: u64) -> Self {
        Arc::make_mut(&mut self.document).limits.events = Some(events);
        self
    }

    /// The scenario as a file, with every setting spelled out. Variants and sweeps are left out, because they
    /// describe changes to the file that it came from.
    pub fn to_ron(&self) -> String {
        syntax::write(
            &Document {
                variants: IndexMap::default(),
                sweeps: IndexMap::default(),
                ..(*self.document).clone()
            },
            4,
        )
    }

    /// The same with its variants and sweeps, as a replay file holds it.
    pub fn to_ron_with_variants(&self) -> String {
        syntax::write(self, 4)
    }

    /// Runs it once. `steer` may give the run a seed, a strategy or a trace.
    ///
    /// A panic during the run gives an outcome with [`Obstacle::Internal`], of which
    /// [`InternalError::of`](crate::InternalError::of) makes a replay file.
    pub fn run(&self, steer: impl FnOnce(Simulation<'_>) -> Simulation<'_>) -> Outcome {
        let mut outcome = self.simulate(steer);
        self.compare_output(&mut outcome);
        outcome
    }

    /// The same, leaving no file and no output behind.
    pub(crate) fn quietly(self) -> Self {
        Self { debugger: None, ..self.with_files(Files::Private).with_echo(Echo::Off) }
    }

    pub(crate) fn simulate(&self, steer: impl FnOnce(Simulation<'_>) -> Simulation<'_>) -> Outcome {
        let _admitted = match self.footprint.admit() {
            Ok(admission) => admission,
            Err(cause) => return Outcome::obstructed(Obstacle::Host, cause.to_string()),
        };
        let Document { cluster, stack, limits, checks, .. } = &*self.document;
        let document = self.document.clone();
        let mut simulation = steer(
            Simulation::new(cluster, stack)
                .limits(*limits)
                .checks(*checks)
                .protocol(self.protocol()),
        );
        if !document.suppressions.is_empty() {
            let document = document.clone();
            simulation =
                simulation.suppressing(move |it| suppression::matching(&document.suppressions, it));
        }
        let outcome = simulation.run_catching_panics(|simulation| match self.executable() {
            Some(executable) => {
                executable.run(simulation, self.files, self.echo, self.debugger.as_ref())
            }
            None => simulation.run(move |mpi| {
                let document = document.clone();
                async move { document.program.run(mpi).await }
            }),
        });
        outcome.expect("the settings are valid")
    }
}

impl Serialize for Scenario {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.document.serialize(out)
    }
}
