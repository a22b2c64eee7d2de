//! Persistent requests.

use std::rc::Rc;

use rankle_observation::{Buffer, SendMode};

use super::point_to_point::Returns;
use super::{Destination, Mpi, Partitioned, PersistentCollective, Request, SendBuffer, Source};
use crate::comm::Comm;
use crate::error::Result;

/// What `MPI_Start` starts each time.
#[derive(Clone)]
pub enum Persistent {
    /// From `MPI_Send_init` and its kin.
    Send(SendMode, Buffer, Destination, Comm),
    /// From `MPI_Recv_init`.
    Receive(Buffer, Source, Comm),
    /// From `MPI_Bcast_init` and its kin.
    Collective(Rc<PersistentCollective>),
    /// From `MPI_Psend_init` or `MPI_Precv_init`.
    Partitioned(Rc<Partitioned>),
    /// Its peer is `MPI_PROC_NULL`.
    Nothing,
}

impl Mpi {
    /// `MPI_Start`. A buffered send takes from `room`.
    pub async fn start(
        &self,
        persistent: &Persistent,
        room: Option<&SendBuffer>,
    ) -> Result<Request> {
        let function = "MPI_Start";
        match persistent {
            Persistent::Send(SendMode::Buffered, buffer, to, comm) => {
                self.bsend(function, room, buffer, *to, comm).await
            }
            Persistent::Send(mode, buffer, to, comm) => {
                self.start_send((function, *mode, Returns::AtOnce), buffer, *to, comm).await
            }
            Persistent::Receive(buffer, from, comm) => {
                self.start_recv((function, Returns::AtOnce), buffer, (*from, None), comm).await
            }
            Persistent::Collective(collective) => collective.start().await,
            Persistent::Partitioned(partitioned) => self.start_partitioned(partitioned).await,
            Persistent::Nothing => Ok(Request::completed()),
        }
    }
}
