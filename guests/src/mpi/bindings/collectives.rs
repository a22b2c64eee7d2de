//! Barriers, and the collectives that only move data.

use rankle_machine::host::Payload;
use rankle_mpi::Comm;
use rankle_mpi::{ErrorClass, require};
use rankle_observation::Buffer;

use super::objects::Handle;
use super::{Call, Done, requests};
use crate::mpi::header::constant;

/// The arguments for the sending or the receiving side of a collective. A rank that takes no part in
/// that side may pass anything, so nothing is looked at until it is needed.
#[derive(Clone, Copy)]
struct Side {
    address: i64,
    /// A count, or in a `v` form a pointer to counts.
    count: i64,
    displacements: Option<i64>,
    datatype: Handle,
}

impl Side {
    fn read(words: &mut impl Iterator<Item = i64>, varies: bool) -> Self {
        let mut next = || words.next().unwrap_or_default();
        Self {
            address: next(),
            count: next(),
            displacements: varies.then(&mut next),
            datatype: next(),
        }
    }

    fn is_in_place(self) -> bool {
        self.address == constant!(MPI_IN_PLACE)
    }

    fn whole(self, call: &Call<'_>) -> Done<Buffer> {
        call.buffer([self.address, self.count, self.datatype])
    }

    /// A buffer for each rank.
    fn parts(self, call: &Call<'_>, comm: &Comm) -> Done<Vec<Buffer>> {
        let (ranks, extent) =
            (comm.size().into(), call.objects.datatypes.get(self.datatype)?.map.extent);
        let places: Vec<_> = match self.displacements {
            Some(pointer) => {
                call.ints(pointer, ranks)?.into_iter().zip(call.ints(self.count, ranks)?).collect()
            }
            None => (0..ranks).map(|rank| (rank * self.count, self.count)).collect(),
        };
        let part = |(place, count): (i64, i64)| {
            call.buffer([
                self.address.wrapping_add(place.wrapping_mul(extent)),
                count,
                self.datatype,
            ])
        };
        places.into_iter().map(part).collect()
    }

    fn pack_parts(self, call: &Call<'_>, comm: &Comm) -> Done<Vec<Payload>> {
        self.parts(call, comm)?.iter().map(|part| call.pack(part)).collect()
    }

    fn unpack_parts(self, call: &Call<'_>, comm: &Comm, data: &[Payload]) -> Done {
        data.iter()
            .zip(self.parts(call, comm)?)
            .try_for_each(|(data, part)| fill(call, data, &part))
    }
}

/// Unlike a receive, a collective must be sent exactly what it expects.
fn fill(call: &Call<'_>, data: &[u8], buffer: &Buffer) -> Done {
    let (len, expected) = (data.len() as u64, buffer.layout.len());
    require(len >= expected, ErrorClass::Count, || {
        format!("it expects {expected} bytes, and is sent {len}")
    })?;
    call.unpack(data, buffer)
}

pub(super) fn root_of(comm: &Comm, root: i64) -> Done<u32> {
    require((0..comm.size().into()).contains(&root), ErrorClass::Root, || {
        format!("there is no rank {root} to be its root")
    })?;
    Ok(root as u32)
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, root, fifth, ..], comms, mpi) =
        (call.arguments, &call.objects.comms, call.mpi);
    match call.function {
        "MPI_Barrier" => Ok(mpi.barrier(&comms.get(first)?).await?),
        "MPI_Ibarrier" => {
            requests::give(call, second, first, Some(mpi.ibarrier(&comms.get(first)?).await?))
        }
        "MPI_Bcast" => {
            let (comm, buffer) = (comms.get(fifth)?, call.buffer([first, second, third])?);
            let root = root_of(&comm, root)?;
            let data = if comm.rank() == root { call.pack(&buffer)? } else { Payload::new() };
            let data = mpi
                .collectively((call.function, Some(root)), &comm, async || {
                    comm.broadcast(data, root).await
                })
                .await?;
            if comm.rank() == root { Ok(()) } else { fill(call, &data, &buffer) }
        }
        _ => redistribute(call).await,
    }
}

/// Gather, scatter, allgather and alltoall.
async fn redistribute(call: &Call<'_>) -> Done {
    let (kind, mut words) = (call.function.trim_end_matches('v'), call.arguments.into_iter());
    let varies = kind != call.function;
    let from = Side::read(&mut words, varies && matches!(kind, "MPI_Scatter" | "MPI_Alltoall"));
    let into = Side::read(&mut words, varies && kind != "MPI_Scatter");
    let root = matches!(kind, "MPI_Gather" | "MPI_Scatter").then(|| words.next()).flatten();
    let comm = &call.objects.comms.get(words.next().unwrap_or_default())?;
    let root = root.map(|root| root_of(comm, root)).transpose()?;
    let (mpi, name, is_root) = (call.mpi, (call.function, root), root == Some(comm.rank()));
    let own_part = || match from.is_in_place() && (is_root || root.is_none()) {
        true => call.pack(&into.parts(call, comm)?[comm.rank() as usize]),
        false => call.pack(&from.whole(call)?),
    };
    match (kind, root) {
        ("MPI_Gather", Some(root)) => {
            let data = own_part()?;
            let parts =
                mpi.collectively(name, comm, async || comm.gather(data, root).await).await?;
            if is_root { into.unpack_parts(call, comm, &parts) } else { Ok(()) }
        }
        ("MPI_Scatter", Some(root)) => {
            let parts = if is_root { from.pack_parts(call, comm)? } else { Vec::new() };
            let data =
                mpi.collectively(name, comm, async || comm.scatter(parts, root).await).await?;
            if is_root && into.is_in_place() {
                Ok(())
            } else {
                fill(call, &data, &into.whole(call)?)
            }
        }
        ("MPI_Allgather", _) => {
            into.unpack_parts(call, comm, &allgather(call, comm, own_part()?).await?)
        }
        _ => {
            let parts = if from.is_in_place() { into } else { from }.pack_parts(call, comm)?;
            into.unpack_parts(
                call,
                comm,
                &mpi.collectively(name, comm, async || comm.alltoall(parts).await).await?,
            )
        }
    }
}

pub(super) async fn allgather(
    call: &Call<'_>,
    comm: &Comm,
    data: Payload,
) -> Done<std::rc::Rc<[Payload]>> {
    let len = data.len() as u64;
    Ok(call
        .mpi
        .collectively((call.function, None), comm, async || comm.allgather(data, len).await)
        .await?)
}
