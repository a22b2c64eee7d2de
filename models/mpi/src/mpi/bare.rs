//! A rank that brings an MPI library of its own.

use std::rc::Rc;

use rankle_machine::Machine;
use rankle_machine::host::Process;

use super::Mpi;
use crate::startup::Phase;

/// One rank's place on the machine, with none of the modelled library.
pub struct BareRank(pub(crate) Mpi);

impl BareRank {
    /// The machine of its job.
    pub fn machine(&self) -> &Rc<Machine> {
        self.0.world.messaging().startup.machine()
    }

    /// Its CPU and progress engine.
    pub fn process(&self) -> &Process {
        self.0.process()
    }

    /// Tells the metrics that it has just finished a phase of start-up.
    pub fn finish(&self, phase: Phase) {
        self.0.world.messaging().startup.finish(phase, self.0.time());
    }

    /// Counts it as having returned from `MPI_Finalize`.
    pub fn note_finalized(&self) {
        self.0.job.finished.update(|(ranks, _)| (ranks + 1, self.0.time()));
    }
}
