//! Making, querying and freeing windows.

use std::fs::File;
use std::os::fd::AsFd;
use std::rc::Rc;

use nix::sys::memfd::{MFdFlags, memfd_create};
use rankle_mpi::protocol::{Flavor, Region};
use rankle_mpi::{Error, ErrorClass, Window, require};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::{Call, Done, attributes, info, natural, peer};
use crate::mpi::abi::*;
use crate::process::Helper;

#[derive(Clone)]
pub(in crate::mpi) struct Win {
    pub(super) window: Window,
    segment: Option<Segment>,
}

/// A shared window's memory, as one rank has it mapped.
#[derive(Clone)]
struct Segment {
    base: i64,
    len: i64,
    /// Ranks that are still to map it need it open.
    _file: Rc<Option<File>>,
}

pub(super) fn attribute(window: &Window, key: Int) -> Option<i64> {
    let (flavor, region) = window.own_part();
    let flavor = match flavor {
        Flavor::Create => MPI_WIN_FLAVOR_CREATE,
        Flavor::Allocate => MPI_WIN_FLAVOR_ALLOCATE,
        Flavor::Shared => MPI_WIN_FLAVOR_SHARED,
        Flavor::Dynamic => MPI_WIN_FLAVOR_DYNAMIC,
    };
    Some(match key {
        MPI_WIN_BASE => region.base.0 as i64,
        MPI_WIN_SIZE => region.size as i64,
        MPI_WIN_DISP_UNIT => region.displacement_unit as i64,
        MPI_WIN_CREATE_FLAVOR => flavor.into(),
        MPI_WIN_MODEL => MPI_WIN_UNIFIED.into(),
        _ => return None,
    })
}

pub(in crate::mpi) fn region(base: Address, size: MPI_Aint, unit: impl Into<i64>) -> Done<Region> {
    let unit = unit.into();
    require(unit > 0, ErrorClass::Disp, || format!("its unit of displacement is {unit}"))?;
    Ok(Region {
        base,
        size: natural(size, ErrorClass::Size, "size")?,
        displacement_unit: unit as u64,
    })
}

pub(in crate::mpi) fn span(base: Address, size: MPI_Aint) -> Done<Buffer> {
    Ok(Buffer::new(base, Layout::contiguous(Element::Byte, region(base, size, 1)?.size)))
}

pub(in crate::mpi) async fn create(
    call: &Call<'_>,
    part: Region,
    info: MPI_Info,
    comm: MPI_Comm,
    out: Out<MPI_Win>,
) -> Done {
    let window = call.mpi.win_over(Flavor::Create, part, &call.get(comm)?).await?;
    give(call, out, info, Win { window, segment: None })
}

pub(in crate::mpi) async fn create_dynamic(
    call: &Call<'_>,
    info: MPI_Info,
    comm: MPI_Comm,
    out: Out<MPI_Win>,
) -> Done {
    let window = call.mpi.win_create_dynamic(&call.get(comm)?).await?;
    give(call, out, info, Win { window, segment: None })
}

pub(in crate::mpi) async fn allocate(
    call: &Call<'_>,
    size: MPI_Aint,
    unit: Displacement,
    info: MPI_Info,
    comm: MPI_Comm,
    base: Out<VoidPointer>,
    out: Out<MPI_Win>,
) -> Done {
    let (part, comm) = (region(Address(0), size, unit)?, call.get(comm)?);
    let part = Region { base: call.rank.allocate(part.size)?, ..part };
    let window = call.mpi.win_over(Flavor::Allocate, part, &comm).await?;
    base.write(call, VoidPointer(part.base.0 as i64))?;
    give(call, out, info, Win { window, segment: None })
}

pub(in crate::mpi) async fn allocate_shared(
    call: &Call<'_>,
    size: MPI_Aint,
    unit: Displacement,
    info: MPI_Info,
    comm: MPI_Comm,
    base: Out<VoidPointer>,
    out: Out<MPI_Win>,
) -> Done {
    let (part, comm, mut segment) = (region(Address(0), size, unit)?, &call.get(comm)?, None);
    let map = |total: u64| {
        let create = || memfd_create(c"rankle-window", MFdFlags::MFD_CLOEXEC).ok().map(File::from);
        let file = comm.share(|| create().filter(|file| file.set_len(total.max(1)).is_ok()));
        let len = total.max(1) as i64;
        let base = (*file).as_ref().map_or(0, |file| call.rank.map_file(file.as_fd(), len));
        segment = Some(Segment { base, len, _file: file });
        let no_room = || format!("the host has no room for {total} shared bytes");
        (base != 0)
            .then_some(Address(base as u64))
            .ok_or_else(|| Error::limit(ErrorClass::NoMem, no_room()))
    };
    let hints = info::window_hints(&info::hints(call, info)?);
    let window =
        call.mpi.win_over_segment((part.size, part.displacement_unit), hints, comm, map).await?;
    base.write(call, VoidPointer(window.base().0 as i64))?;
    give(call, out, info, Win { window, segment })
}

fn give(call: &Call<'_>, out: Out<MPI_Win>, info: MPI_Info, win: Win) -> Done {
    let handle = call.objects.windows.add(win);
    out.write(call, handle)?;
    info::set_for_window(call, handle, info)
}

pub(in crate::mpi) fn shared_query(
    call: &Call<'_>,
    win: MPI_Win,
    rank: Int,
    size: Out<MPI_Aint>,
    unit: Out<Displacement>,
    base: Out<VoidPointer>,
) -> Done {
    let part = call.window(win)?.shared_region(peer(rank)?)?;
    size.write(call, part.size as MPI_Aint)?;
    unit.write(call, Displacement(part.displacement_unit as i64))?;
    base.write(call, VoidPointer(part.base.0 as i64))
}

pub(in crate::mpi) async fn free(call: &Call<'_>, pointer: InOut<MPI_Win>) -> Done {
    let handle = attributes::begin_free(call, pointer).await?;
    let Win { window, segment } = call.get(handle)?;
    call.mpi.win_free(&window).await?;
    if let Some(Segment { base, len, .. }) = segment {
        call.rank.ask(Helper::Unmap, &[base, len]);
    } else if let (Flavor::Allocate, part) = window.own_part() {
        call.rank.deallocate(part.base);
    }
    call.objects.forget_annotations(handle);
    call.free(pointer)
}
