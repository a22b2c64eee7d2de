//! The collectives that only move data, and how any collective is made in each of its forms.

use std::rc::Rc;
use std::slice;

use rankle_mpi::{CollectiveCall, Comm, ErrorClass, Persistent, Root, require};
use rankle_observation::Buffer;

use super::memory::{Data, Spread};
use super::pending::Pending;
use super::{Call, Done, info, natural};
use crate::mpi::abi::*;
use crate::mpi::table::Form;

pub(super) type Described = Done<CollectiveCall>;

/// A root, as each kind of communicator names it.
pub(super) enum Rooted {
    Intra(u32),
    Inter(Root),
}

pub(in crate::mpi) async fn make(call: &Call<'_>, collective: CollectiveCall) -> Done {
    let collective = collective.named(call.function);
    let pending = match call.called.form {
        Form::Blocking => return Ok(collective.await?),
        Form::Nonblocking => Pending::started(call, collective.start().await?),
        Form::Persistent => {
            info::hints(call, call.argument("info"))?;
            Pending::inactive(call, Persistent::Collective(Rc::new(collective.init().await?)))
        }
    };
    call.give::<MPI_Request>(call.argument("request"), pending)
}

pub(super) fn rooted(call: &Call<'_>, comm: MPI_Comm, root: Int) -> Done<(Comm, Rooted)> {
    let (comm, number) =
        (call.get(comm)?, natural(root, ErrorClass::Root, "root").map(|it| it as u32));
    let root = match (comm.remote_group(), root) {
        (None, _) => Rooted::Intra(number?),
        (_, MPI_ROOT) => Rooted::Inter(Root::This),
        (_, MPI_PROC_NULL) => Rooted::Inter(Root::Fellow),
        _ => Rooted::Inter(Root::Remote(number?)),
    };
    Ok((comm, root))
}

pub(super) fn require_own_buffer(is_in_place: bool) -> Done {
    Ok(require(!is_in_place, ErrorClass::Buffer, || "MPI_IN_PLACE is not defined there")?)
}

/// One buffer for all peers.
fn whole(call: &Call<'_>, data: Data) -> Done<Vec<Buffer>> {
    require_own_buffer(data.is_in_place()).and_then(|()| Ok(vec![data.buffer(call)?]))
}

fn each(call: &Call<'_>, data: Spread, peers: u32) -> Done<Vec<Buffer>> {
    require_own_buffer(data.is_in_place()).and_then(|()| data.parts(call, peers))
}

/// On an intercommunicator: the buffers of the root, and those of the other group's ranks.
fn ends(
    call: &Call<'_>,
    root: Root,
    at_root: impl FnOnce() -> Done<Vec<Buffer>>,
    remote: Data,
) -> Done<[Vec<Buffer>; 2]> {
    Ok(match root {
        Root::This => [at_root()?, Vec::new()],
        Root::Fellow => Default::default(),
        Root::Remote(_) => [Vec::new(), whole(call, remote)?],
    })
}

/// An argument that only the root need give.
fn at_root<T>(comm: &Comm, root: u32, read: impl FnOnce() -> Done<T>) -> Done<Option<T>> {
    (comm.rank() == root).then(read).transpose()
}

pub(in crate::mpi) fn bcast(call: &Call<'_>, data: Data, root: Int, comm: MPI_Comm) -> Described {
    Ok(match rooted(call, comm, root)? {
        (comm, Rooted::Intra(root)) => call.mpi.bcast(&data.buffer(call)?, root, &comm),
        (comm, Rooted::Inter(root)) => {
            let [send, recv] = ends(call, root, || whole(call, data), data)?;
            call.mpi.move_between(call.function, Some(root), [&send, &recv], &comm)
        }
    })
}

pub(in crate::mpi) fn gather(
    call: &Call<'_>,
    send: Data,
    recv: Spread,
    root: Int,
    comm: MPI_Comm,
) -> Described {
    let (comm, root) = rooted(call, comm, root)?;
    let (own, peers) = (|| send.unless_in_place(call, 1), comm.peers().size());
    Ok(match (root, recv) {
        (Rooted::Inter(root), _) => {
            let [recv, send] = ends(call, root, || each(call, recv, peers), send)?;
            call.mpi.move_between(call.function, Some(root), [&send, &recv], &comm)
        }
        (Rooted::Intra(root), Spread::Even(recv)) => {
            let recv = at_root(&comm, root, || recv.times(call, peers))?;
            call.mpi.gather(own()?.as_ref(), recv.as_ref(), root, &comm)
        }
        (Rooted::Intra(root), _) => {
            let recv = at_root(&comm, root, || each(call, recv, peers))?;
            call.mpi.gatherv(own()?.as_ref(), recv.as_deref(), root, &comm)
        }
    })
}

pub(in crate::mpi) fn scatter(
    call: &Call<'_>,
    send: Spread,
    recv: Data,
    root: Int,
    comm: MPI_Comm,
) -> Described {
    let (comm, root) = rooted(call, comm, root)?;
    let (own, peers) = (|| recv.unless_in_place(call, 1), comm.peers().size());
    Ok(match (root, send) {
        (Rooted::Inter(root), _) => {
            let [send, recv] = ends(call, root, || each(call, send, peers), recv)?;
            call.mpi.move_between(call.function, Some(root), [&send, &recv], &comm)
        }
        (Rooted::Intra(root), Spread::Even(send)) => {
            let send = at_root(&comm, root, || send.times(call, peers))?;
            call.mpi.scatter(send.as_ref(), own()?.as_ref(), root, &comm)
        }
        (Rooted::Intra(root), _) => {
            let send = at_root(&comm, root, || each(call, send, peers))?;
            call.mpi.scatterv(send.as_deref(), own()?.as_ref(), root, &comm)
        }
    })
}

pub(in crate::mpi) fn allgather(
    call: &Call<'_>,
    send: Data,
    recv: Spread,
    comm: MPI_Comm,
) -> Described {
    let comm = call.get(comm)?;
    let (own, peers) = (send.unless_in_place(call, 1)?, comm.peers().size());
    Ok(match (comm.remote_group(), recv) {
        (Some(_), _) => call.mpi.move_between(
            call.function,
            None,
            [&whole(call, send)?, &each(call, recv, peers)?],
            &comm,
        ),
        (None, Spread::Even(recv)) => {
            call.mpi.allgather(own.as_ref(), &recv.times(call, peers)?, &comm)
        }
        (None, _) => call.mpi.allgatherv(own.as_ref(), &each(call, recv, peers)?, &comm),
    })
}

pub(in crate::mpi) fn alltoall(
    call: &Call<'_>,
    send: Spread,
    recv: Spread,
    comm: MPI_Comm,
) -> Described {
    let comm = call.get(comm)?;
    let peers = comm.peers().size();
    Ok(match (comm.remote_group(), send, recv) {
        (Some(_), ..) => {
            let (send, recv) = (each(call, send, peers)?, each(call, recv, peers)?);
            call.mpi.move_between(call.function, None, [&send, &recv], &comm)
        }
        (None, Spread::Even(send), Spread::Even(recv)) => call.mpi.alltoall(
            send.unless_in_place(call, peers)?.as_ref(),
            &recv.times(call, peers)?,
            &comm,
        ),
        (None, ..) => {
            let send = (!send.is_in_place()).then(|| send.parts(call, peers)).transpose()?;
            call.mpi.alltoallv(send.as_deref(), &each(call, recv, peers)?, &comm)
        }
    })
}

pub(in crate::mpi) fn neighbor_allgather(
    call: &Call<'_>,
    send: Data,
    recv: Spread,
    comm: MPI_Comm,
) -> Described {
    let comm = call.get(comm)?;
    let [sources, _] = comm.neighbors()?.map(|it| it.len() as u32);
    let (send, recv) = (send.buffer(call)?, each(call, recv, sources)?);
    Ok(call.mpi.neighbor_exchange(call.function, [slice::from_ref(&send), &recv], &comm))
}

pub(in crate::mpi) fn neighbor_alltoall(
    call: &Call<'_>,
    send: Spread,
    recv: Spread,
    comm: MPI_Comm,
) -> Described {
    let comm = call.get(comm)?;
    let [sources, destinations] = comm.neighbors()?.map(|it| it.len() as u32);
    let (send, recv) = (each(call, send, destinations)?, each(call, recv, sources)?);
    Ok(call.mpi.neighbor_exchange(call.function, [&send, &recv], &comm))
}
