//! Application memory that lies in the ranks' own processes.

use std::ops::Range;
use std::rc::Rc;

use rankle_machine::host::{Memory, Piece, Unmapped};
use rankle_observation::{Address, Rank};

use super::Job;
use crate::process::Fault;

pub(super) struct Processes(pub(super) Rc<Job>);

impl Job {
    /// A refusal of the host's looks like a bad pointer to the models, and voids the run at its end.
    pub(crate) fn note_fault(&self, fault: Fault) -> Unmapped {
        if let Fault::Refused(cause) = fault {
            self.refusal
                .replace(Some(format!("the host refused an access to a rank's memory: {cause}")));
        }
        Unmapped
    }
}

impl Memory for Processes {
    // The program allocates and frees for itself, unseen.
    fn allocate(&mut self, _: Range<u32>, _: u64) -> Option<Address> {
        None
    }

    fn free(&mut self, _: Rank, _: Address) {}

    fn mapping(&self, _: Rank, _: Address) -> Result<(Address, u64), Unmapped> {
        Err(Unmapped)
    }

    fn check(&self, rank: Rank, address: Address, len: u64) -> Result<(), Unmapped> {
        self.0.processes().check(rank.0, address.0, len).map_err(|it| self.0.note_fault(it))
    }

    fn read(&self, rank: Rank, address: Address, into: &mut [u8]) -> Result<(), Unmapped> {
        self.0.processes().read(rank.0, address.0, into).map_err(|it| self.0.note_fault(it))
    }

    fn read_pieces(&self, rank: Rank, pieces: &[Piece], into: &mut [u8]) -> Result<(), Unmapped> {
        self.0.processes().read_pieces(rank.0, pieces, into).map_err(|it| self.0.note_fault(it))
    }

    fn write_pieces(&mut self, rank: Rank, pieces: &[Piece], bytes: &[u8]) -> Result<(), Unmapped> {
        self.0.processes().write_pieces(rank.0, pieces, bytes).map_err(|it| self.0.note_fault(it))
    }

    fn is_still(&self, rank: Rank) -> bool {
        !self.0.processes().has_spinners(rank.0)
    }

    fn write(&mut self, rank: Rank, address: Address, bytes: &[u8]) -> Result<(), Unmapped> {
        self.0.processes().write(rank.0, address.0, bytes).map_err(|it| self.0.note_fault(it))
    }
}
