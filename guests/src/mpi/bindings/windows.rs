//! Making, querying and freeing windows.

use std::fs::File;
use std::os::fd::AsFd;
use std::rc::Rc;

use nix::sys::memfd::{MFdFlags, memfd_create};
use rankle_mpi::Comm;
use rankle_mpi::Window;
use rankle_mpi::protocol::{Flavor, Region};
use rankle_mpi::{Error, ErrorClass, require};
use rankle_observation::{Address, Buffer, Element, Layout};

use super::objects::{Handle, Object};
use super::{Call, Done, attributes, groups, info, natural, peer};
use crate::mpi::header::constant;
use crate::process::Helper;

#[derive(Clone)]
pub(super) struct Win {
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

impl Object for Win {
    const NAME: &str = "window";
    const KIND: Handle = 5;
    const INVALID: ErrorClass = ErrorClass::Win;
}

pub(super) fn attributes(Win { window, .. }: &Win) -> Vec<(Handle, i64)> {
    let (flavor, region) = window.own_part();
    let flavor = match flavor {
        Flavor::Create => constant!(MPI_WIN_FLAVOR_CREATE),
        Flavor::Allocate => constant!(MPI_WIN_FLAVOR_ALLOCATE),
        Flavor::Shared => constant!(MPI_WIN_FLAVOR_SHARED),
        Flavor::Dynamic => constant!(MPI_WIN_FLAVOR_DYNAMIC),
    };
    vec![
        (constant!(MPI_WIN_BASE), region.base.0 as i64),
        (constant!(MPI_WIN_SIZE), region.size as i64),
        (constant!(MPI_WIN_DISP_UNIT), region.displacement_unit as i64),
        (constant!(MPI_WIN_CREATE_FLAVOR), flavor),
        (constant!(MPI_WIN_MODEL), constant!(MPI_WIN_UNIFIED)),
    ]
}

pub(super) async fn bind(call: &Call<'_>) -> Done {
    let ([first, second, third, fourth, fifth, sixth, ..], mpi) = (call.arguments, call.mpi);
    let (comms, win) = (&call.objects.comms, || call.objects.windows.get(first));
    match call.function {
        "MPI_Win_create" => {
            let window = mpi
                .win_over(Flavor::Create, region(first, second, third)?, &comms.get(fifth)?)
                .await?;
            give(call, sixth, fourth, Win { window, segment: None })
        }
        "MPI_Win_allocate" | "MPI_Win_allocate_shared" => {
            let (part, comm) = (region(0, first, second)?, comms.get(fourth)?);
            let win = if call.function == "MPI_Win_allocate" {
                let part = Region { base: Address(call.allocate(part.size)? as u64), ..part };
                Win { window: mpi.win_over(Flavor::Allocate, part, &comm).await?, segment: None }
            } else {
                allocate_shared(call, part, &comm).await?
            };
            call.set_word(fifth, win.window.base().0 as i64)?;
            give(call, sixth, third, win)
        }
        "MPI_Win_create_dynamic" => give(
            call,
            third,
            first,
            Win { window: mpi.win_create_dynamic(&comms.get(second)?).await?, segment: None },
        ),
        "MPI_Win_shared_query" => {
            let (base, part) = shared_part(&win()?, peer(second)?)?;
            call.set_word(third, part.size as i64)?;
            call.set_int(fourth, part.displacement_unit as i64)?;
            call.set_word(fifth, base)
        }
        "MPI_Win_attach" => {
            let Region { base, size, .. } = region(second, third, 1)?;
            Ok(mpi
                .win_attach(
                    &Buffer::new(base, Layout::contiguous(Element::Byte, size)),
                    &win()?.window,
                )
                .await?)
        }
        "MPI_Win_detach" => Ok(mpi.win_detach(Address(second as u64), &win()?.window).await?),
        "MPI_Win_get_group" => groups::give(call, second, win()?.window.group().clone()),
        "MPI_Win_free" => free(call, first).await,
        _ => Err(call.rank.unimplemented()),
    }
}

fn region(base: i64, size: i64, unit: i64) -> Done<Region> {
    require(unit > 0, ErrorClass::Disp, || format!("its unit of displacement is {unit}"))?;
    Ok(Region {
        base: Address(base as u64),
        size: natural(size, ErrorClass::Size, "size")?,
        displacement_unit: unit as u64,
    })
}

fn give(call: &Call<'_>, pointer: i64, info: Handle, win: Win) -> Done {
    let (hints, handle) = (info::hints(call, info)?, call.objects.windows.add(win));
    call.objects.annotate(handle, |it| it.hints = hints);
    call.set_word(pointer, handle)
}

async fn allocate_shared(call: &Call<'_>, part: Region, comm: &Comm) -> Done<Win> {
    let mut segment = None;
    let map = |total: u64| {
        let create = || memfd_create(c"rankle-window", MFdFlags::MFD_CLOEXEC).ok().map(File::from);
        let file = comm.share(|| create().filter(|file| file.set_len(total.max(1)).is_ok()));
        let len = total.max(1) as i64;
        let base = (*file).as_ref().map_or(0, |file| call.rank.map_file(file.as_fd(), len));
        segment = Some(Segment { base, len, _file: file });
        let no_room = || {
            Error::limit(
                ErrorClass::NoMem,
                format!("the host has no room for {total} shared bytes"),
            )
        };
        (base != 0).then_some(Address(base as u64)).ok_or_else(no_room)
    };
    let window = call.mpi.win_over_segment(part.size, part.displacement_unit, comm, map).await?;
    Ok(Win { window, segment })
}

/// The part of `rank`, or else the first that is not empty, and where the caller has it mapped.
fn shared_part(Win { window, segment }: &Win, rank: Option<u32>) -> Done<(i64, Region)> {
    let mut filled = (0..window.group().size())
        .filter(|&it| window.shared_part(it).is_ok_and(|part| part.size > 0));
    let rank = rank.or_else(|| filled.next()).unwrap_or(0);
    let part = window.shared_part(rank)?;
    let before = (0..rank).map(|it| Ok(window.shared_part(it)?.size as i64)).sum::<Done<i64>>()?;
    Ok((segment.as_ref().map_or(0, |it| it.base) + before, part))
}

async fn free(call: &Call<'_>, pointer: i64) -> Done {
    let handle = call.word(pointer)?;
    call.subject.set(Some(handle));
    let Win { window, segment } = call.objects.windows.get(handle)?;
    attributes::delete_all(call, handle).await?;
    call.mpi.win_free(&window).await?;
    if let Some(Segment { base, len, .. }) = segment {
        call.rank.ask(Helper::Unmap, &[base, len]);
    } else if let (Flavor::Allocate, part) = window.own_part() {
        call.rank.ask(Helper::Free, &[part.base.0 as i64]);
    }
    call.objects.windows.remove(handle)?;
    attributes::forget(call, handle, pointer)
}
