//! Starting and ending MPI, and asking about the process.

use rankle_mpi::ErrorClass;
use rankle_observation::Group;

use super::{Call, Done, attributes, natural};
use crate::mpi::header::constant;
use crate::mpi::rank::Stage;
use crate::process::Helper;

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, ..], stage) = (call.arguments, call.rank.stage.get());
    let tell =
        |text: String, room| call.set_int(second, call.set_string(first, text.as_bytes(), room)?);
    match call.function {
        "MPI_Init" => init(call).await,
        "MPI_Init_thread" => {
            init(call).await?;
            call.objects.thread_level.set(third.min(constant!(MPI_THREAD_FUNNELED)));
            call.set_int(fourth, call.objects.thread_level.get())
        }
        "MPI_Initialized" => call.set_int(first, stage >= Stage::Initialized),
        "MPI_Finalized" => call.set_int(first, stage == Stage::Finalized),
        "MPI_Is_thread_main" => call.set_int(first, true),
        "MPI_Query_thread" => call.set_int(first, call.objects.thread_level.get()),
        "MPI_Finalize" => finalize(call).await,
        "MPI_Abort" => Err(call.rank.abort(second)),
        "MPI_Get_version" => {
            call.set_int(first, constant!(MPI_VERSION))?;
            call.set_int(second, constant!(MPI_SUBVERSION))
        }
        "MPI_Get_library_version" => tell(
            format!("rankle {}", env!("CARGO_PKG_VERSION")),
            constant!(MPI_MAX_LIBRARY_VERSION_STRING),
        ),
        "MPI_Get_processor_name" => {
            tell(format!("node{}", call.mpi.node()), constant!(MPI_MAX_PROCESSOR_NAME))
        }
        "MPI_Alloc_mem" => {
            call.set_word(third, call.allocate(natural(first, ErrorClass::Size, "size")?)?)
        }
        "MPI_Free_mem" => {
            call.rank.ask(Helper::Free, &[first]);
            Ok(())
        }
        "MPI_Get_address" => call.set_word(second, first),
        "MPI_Pcontrol" => Ok(()),
        _ => Err(call.rank.unimplemented()),
    }
}

async fn init(call: &Call<'_>) -> Done {
    call.require_stage(Stage::Started)?;
    Box::pin(call.mpi.init()).await?;
    let (world, alone) = (call.mpi.world(), Group::from_iter([call.mpi.process().rank()]));
    call.objects.comms.set(constant!(MPI_COMM_WORLD), world.clone());
    call.objects.comms.set(constant!(MPI_COMM_SELF), world.of_group(&alone, 0));
    call.rank.stage.set(Stage::Initialized);
    Ok(())
}

async fn finalize(call: &Call<'_>) -> Done {
    call.require_stage(Stage::Initialized)?;
    for comm in [constant!(MPI_COMM_SELF), constant!(MPI_COMM_WORLD)] {
        attributes::delete_all(call, comm).await?;
    }
    call.mpi.finalize().await?;
    call.rank.stage.set(Stage::Finalized);
    Ok(())
}
