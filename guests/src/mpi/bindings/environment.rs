//! Starting and ending MPI, and asking about the process.

use rankle_observation::{Address, Group, LocalAccess, LocalKind, Note, NoteKind, Observation};

use super::{Call, Done, attributes, buffers, threads};
use crate::job::Stage;
use crate::mpi::abi::*;

pub(in crate::mpi) async fn init(call: &Call<'_>, level: Int) -> Done {
    call.require_stage(Stage::Started)?;
    start_runtime(call).await?;
    let (world, alone) = (call.mpi.world(), Group::from_iter([call.mpi.process().rank()]));
    call.objects.comms.set(MPI_COMM_WORLD, world.clone());
    call.objects.comms.set(MPI_COMM_SELF, world.of_group(&alone, 0));
    call.rank.guest.stage.set(Stage::Initialized);
    threads::grant(call, level);
    Ok(())
}

pub(in crate::mpi) async fn init_thread(
    call: &Call<'_>,
    required: Int,
    provided: Out<Int>,
) -> Done {
    init(call, required).await?;
    provided.write(call, call.objects.threads.level())
}

/// `MPI_Init` and all sessions share one.
pub(super) async fn start_runtime(call: &Call<'_>) -> Done {
    if !call.objects.has_started.replace(true) {
        call.rank.guest.enter_start_up()?;
        call.mpi.init().await?;
    }
    Ok(())
}

pub(in crate::mpi) async fn finalize(call: &Call<'_>) -> Done {
    call.require_stage(Stage::Initialized)?;
    for comm in [MPI_COMM_SELF, MPI_COMM_WORLD] {
        attributes::delete_all(call, comm).await?;
    }
    buffers::flush(call, None::<MPI_Comm>).await?;
    let (process, leaks) = (call.mpi.process(), call.objects.leaks());
    if !leaks.is_empty() {
        let message = format!(
            "{} calls MPI_Finalize, and has not freed {}",
            process.rank(),
            leaks.join(", ")
        );
        process.add_note(Note::new(NoteKind::Leak, message));
    }
    call.mpi.finalize().await?;
    call.rank.guest.stage.set(Stage::Finalized);
    Ok(())
}

pub(in crate::mpi) fn library_version(call: &Call<'_>, version: Out<Char>, len: Out<Int>) -> Done {
    let text = concat!("rankle ", env!("CARGO_PKG_VERSION")).as_bytes();
    len.write(call, version.write_string(call, text, MPI_MAX_LIBRARY_VERSION_STRING)?)
}

pub(in crate::mpi) fn processor_name(call: &Call<'_>, name: Out<Char>, len: Out<Int>) -> Done {
    let text = format!("node{}", call.mpi.node());
    len.write(call, name.write_string(call, text.as_bytes(), MPI_MAX_PROCESSOR_NAME)?)
}

pub(in crate::mpi) fn alloc_mem(call: &Call<'_>, size: u64) -> Done<VoidPointer> {
    let base = call.allocate(size)?;
    call.objects.blocks.borrow_mut().insert(base.0 as u64, size);
    call.mpi.soil(Address(base.0 as u64), size);
    Ok(base)
}

pub(in crate::mpi) fn free_mem(call: &Call<'_>, base: InOut<Void>) -> Done {
    let (process, Address(start)) = (call.mpi.process(), base.address());
    if let Some(size @ 1..) = call.objects.blocks.borrow_mut().swap_remove(&start) {
        let access =
            LocalAccess { kind: LocalKind::Free, bytes: start..start + size, site: call.site };
        process.observe(Observation::Accessed(process.rank(), &access));
    }
    call.rank.deallocate(base.address());
    Ok(())
}
