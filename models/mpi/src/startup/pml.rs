//! Choosing a PML, and checking the choice against other ranks'.

use rankle_machine::fabric::Node;
use rankle_machine::host::Process;
use rankle_machine::pmix::{Effort, Scope};
use rankle_observation::Rank;

use super::{Modex, Pml, PmlCheck, PmlCheckers, Startup};
use crate::error::{Error, ErrorClass, Result};

/// The key of a rank's choice. The value is the name of the PML.
const PML_KEY: &str = "pml.base.2.0";
/// The packed size of that entry.
const PML_ENTRY_BYTES: u32 = 32;

impl Pml {
    fn name(self) -> &'static str {
        match self {
            Self::Ob1 => "ob1",
            Self::Cm => "cm",
            Self::Ucx => "ucx",
        }
    }
}

impl Startup {
    pub(super) fn viable_pmls(&self, node: Node) -> &[Pml] {
        let pml = &self.settings.pml;
        pml.viable_on.get(&node.0).unwrap_or(&pml.viable)
    }

    /// The PML that the ranks of `node` choose.
    pub(super) fn pml(&self, node: Node) -> Pml {
        self.settings
            .pml
            .priorities
            .choose(self.viable_pmls(node))
            .expect("every node has a viable PML")
    }

    /// Whether a message from one rank means anything to the other.
    pub(crate) fn share_pml(&self, one: Rank, other: Rank) -> bool {
        self.settings.pml.viable_on.is_empty()
            || self.pml(self.placement().node(one)) == self.pml(self.placement().node(other))
    }

    /// The form of the check that the ranks of `node` take part in.
    pub(super) fn pml_check(&self, node: Node) -> PmlCheck {
        let pml = &self.settings.pml;
        match (pml.check, self.settings.modex) {
            _ if pml.checkers == PmlCheckers::WithAChoice && self.viable_pmls(node).len() < 2 => {
                PmlCheck::Skipped
            }
            (PmlCheck::Hybrid, Modex::Full | Modex::Background) => PmlCheck::RankZero,
            (PmlCheck::Hybrid, Modex::InstantOn) => PmlCheck::Skipped,
            (PmlCheck::Hybrid, _) => PmlCheck::EachPeer,
            (check, _) => check,
        }
    }

    pub(super) fn put_pml(&self, process: &Process) {
        if let Some(scope) = self.pml_scope(process.rank()) {
            let name = self.pml(process.node()).name();
            self.pmix().put(process, PML_KEY, name.as_bytes(), scope, PML_ENTRY_BYTES);
        }
    }

    /// The scope in which `rank` publishes its choice, if it does.
    fn pml_scope(&self, rank: Rank) -> Option<Scope> {
        let node = self.placement().node(rank);
        match self.pml_check(node) {
            PmlCheck::FirstProc | PmlCheck::RankZero | PmlCheck::RankZeroOptional => {
                (rank == Rank(0)).then_some(Scope::Global)
            }
            PmlCheck::NodeLeader => (rank == self.placement().leader(node)).then_some(Scope::Local),
            PmlCheck::NodeLeaderGlobal => {
                (rank == self.placement().leader(node)).then_some(Scope::Global)
            }
            PmlCheck::EachPeer => Some(Scope::Global),
            PmlCheck::Hybrid | PmlCheck::GatherAtRoot | PmlCheck::Skipped => None,
        }
    }

    /// The part of the check that falls in `MPI_Init`.
    pub(super) async fn check_pml_at_init(&self, process: &Process) -> Result {
        let (node, root) = (process.node(), Rank(0));
        match self.pml_check(node) {
            _ if process.rank() == root => Ok(()),
            PmlCheck::FirstProc => {
                let first = if self.adds_everyone() { root } else { self.placement().leader(node) };
                let theirs = self.pmix().get(process, first, PML_KEY, Effort::Blocking).await;
                theirs.map_or(Ok(()), |theirs| self.compare(process, first, &theirs))
            }
            PmlCheck::RankZeroOptional => {
                let theirs = self.pmix().get(process, root, PML_KEY, Effort::Optional).await;
                theirs.map_or(Ok(()), |theirs| self.compare(process, root, &theirs))
            }
            PmlCheck::RankZero => self.check_pml_of(process, root).await,
            PmlCheck::NodeLeader | PmlCheck::NodeLeaderGlobal => {
                self.check_pml_of(process, self.placement().leader(node)).await
            }
            PmlCheck::GatherAtRoot if process.rank() == self.placement().leader(node) => {
                self.pmix().notify(process, root).await;
                self.compare(process, root, self.pml(self.placement().node(root)).name().as_bytes())
            }
            _ => Ok(()),
        }
    }

    pub(super) async fn check_pml_of(&self, process: &Process, peer: Rank) -> Result {
        let theirs = self.pmix().get(process, peer, PML_KEY, Effort::Blocking).await;
        let unknown = || {
            Error::runtime(ErrorClass::Intern, format!("it cannot learn which PML {peer} selected"))
        };
        self.compare(process, peer, &theirs.ok_or_else(unknown)?)
    }

    fn compare(&self, process: &Process, peer: Rank, theirs: &[u8]) -> Result {
        let ours = self.pml(process.node()).name();
        if ours.as_bytes() == theirs {
            return Ok(());
        }
        let cause =
            format!("it selected the PML {ours}, but {peer} selected {}", theirs.escape_ascii());
        Err(Error::runtime(ErrorClass::Intern, cause))
    }
}
