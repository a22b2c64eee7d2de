//! One generated program, and the C file that stands for it in a bug report.

use std::collections::BTreeSet;

use rankle_guests::listing::{Compiler, Listing};
use rankle_mpi::FindingKind;
use rankle_sim_core::Digest;

use super::{Generator, setting};
use crate::diagnostic::Problem;
use crate::scenario::Document;
use crate::{LoadError, Scenario};

/// A generated program in its setting, or what shrinking has left of one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Specimen {
    /// What runs it.
    pub scenario: Scenario,
    /// On a real library: the functions, constants, sizes, parameters and so on that it has.
    pub traits: BTreeSet<String>,
    pub(super) listing: Option<Listing>,
}

/// A generated program as a stand-alone C file.
#[derive(Debug, Clone)]
pub struct Reproducer {
    /// The name of the file, without `.c`.
    pub name: String,
    /// Its text, which starts with the commands that run it.
    pub source: String,
    interpreted: Scenario,
    compiler: Compiler,
}

/// `NAME=VALUE` for a shell, which takes it for an assignment only if the name is outside the quotes.
fn quoted(assignment: &str) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    let parts =
        assignment.splitn(2, '=').map(|it| quoter.quote(it).expect("only a NUL cannot be quoted"));
    Vec::from_iter(parts).join("=")
}

impl Generator {
    /// The C file of one of its programs, which has a finding of this `kind`. That takes an `mpicc`.
    pub fn reproducer(&self, specimen: &Specimen, kind: FindingKind) -> Option<Reproducer> {
        let Specimen { scenario, listing, .. } = specimen;
        let (ranks, nodes) = (scenario.cluster().ranks, scenario.cluster().nodes_in_use());
        let variables = String::from_iter(
            setting::variables(&scenario.document).iter().map(|it| quoted(it) + " "),
        );
        let flags = setting::flags(&scenario.document);
        let flags = String::from_iter(
            flags.iter().map(|(flag, value)| format!("{flag} {} ", quoted(value))),
        );
        let library = scenario.library().map_or("rankle's MPI".into(), ToString::to_string);
        let placement = if nodes == 1 { "one node".into() } else { format!("{nodes} nodes") };
        let source = listing.as_ref()?.to_c(&[
            format!(
                "A legal program. {library}: {kind} on {placement}. Build it with mpicc, and run one of these."
            ),
            format!("{variables}mpiexec -n {ranks} ./a.out"),
            format!("{variables}rankle explore --stop-at-first {flags}-- ./a.out"),
        ]);
        let name = format!(
            "{kind}-{:08x}",
            u64::from(Digest::default().with_bytes(source.as_bytes())) as u32
        );
        Some(Reproducer {
            name,
            source,
            interpreted: scenario.clone(),
            compiler: self.compiler.clone()?,
        })
    }
}

impl Reproducer {
    /// Has its library's compiler build it, in rankle's cache.
    pub fn build(&self) -> Result<Scenario, LoadError> {
        let built = self.compiler.build(&self.name, &self.source);
        let built = built.map_err(|cause| Problem::new(cause.to_string()).alone())?;
        let mut document =
            Document { name: self.name.clone(), ..Document::clone(&self.interpreted.document) };
        if let Some(executable) = &mut document.executable {
            (executable.path, executable.input) = (built.display().to_string(), None);
        }
        self.interpreted.rebuilt(document)
    }
}
