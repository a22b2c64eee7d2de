//! The process manager that a real library starts against: PMIx for Open MPI, and PMI-1 for MPICH.
//! Both are clients of the machine's daemons.

mod buffer;
mod pmi1;
mod pmix;
mod value;

pub(crate) use pmi1::{Keys, PMI_FD, Pmi1};
pub(crate) use pmix::{PMIX_UNSERVED, PmixClient};

use rankle_machine::pmix::{Fence, Scope};
use rankle_mpi::Phase;

use crate::client::Client;
use crate::job::Stage;

/// What the daemons' messages add to a key and its value: lengths, types and a scope.
const FRAMING_BYTES: usize = 16;

fn put(client: &Client, key: &str, value: &[u8], scope: Scope) {
    let packed = (key.len() + value.len() + FRAMING_BYTES) as u32;
    client.machine().pmix().put(client.process(), key, value, scope, packed);
}

/// Later fences, such as those of `MPI_Finalize`, are no part of start-up.
fn finish(client: &Client, phase: Phase) {
    if client.guest.stage.get() == Stage::Started {
        client.rank.finish(phase);
    }
}

async fn commit(client: &Client) {
    client.machine().pmix().commit(client.process()).await;
}

async fn fence(client: &Client, fence: Fence) {
    if fence == Fence::Barrier {
        finish(client, Phase::AddProcs);
    }
    client.machine().pmix().fence(client.process(), fence).await;
    if fence == Fence::Collect {
        finish(client, Phase::Modex);
    }
    client.note_progress();
}
