//! MPI-IO. A file is opened by the rank's own process, so that it is the one in the rank's sandbox.

use std::cell::{Cell, RefCell};
use std::io::{self, SeekFrom};
use std::rc::Rc;

use rankle_mpi::{
    AccessMode, ErrorClass, File, FilePosition, FileTransfer, Participation, Quorum, Request, View,
    require,
};

use super::datatypes::{NamedDatatype, new_handle};
use super::memory::Data;
use super::pending::{Origin, Pending};
use super::{Call, Done, errors, info, natural, refuse};
use crate::mpi::abi::*;
use crate::process::Helper;

const REPRESENTATIONS: [&[u8]; 3] = [b"native", b"internal", b"external32"];

type Named = (MPI_Datatype, Rc<NamedDatatype>);

pub(in crate::mpi) struct OpenFile {
    pub(in crate::mpi) file: File,
    pub(in crate::mpi) amode: Int,
    path: Vec<u8>,
    /// The etype and the filetype of its view, and the name of its representation.
    view: RefCell<([Named; 2], &'static [u8])>,
    /// The split collective that has begun, and how many bytes it has moved.
    split: Cell<Option<(Request, u64)>>,
}

/// Without the prefix that names a file system.
fn read_path(call: &Call<'_>, name: In<Char>) -> Done<Vec<u8>> {
    let name = name.read_string(call, libc::PATH_MAX)?;
    let prefixes = ["ufs:", "nfs:", "lustre:", "gpfs:"].into_iter();
    Ok(prefixes.filter_map(|it| name.strip_prefix(it.as_bytes())).next().unwrap_or(&name).into())
}

/// Has the process make a system call whose arguments are the working folder, a path and `rest`.
fn call_on_path(call: &Call<'_>, number: i64, path: &[u8], rest: [i64; 2]) -> io::Result<i64> {
    let copy = call.rank.allocate(path.len() as u64 + 1).map_err(|_| io::ErrorKind::OutOfMemory)?;
    call.store(copy, path).map_err(|_| io::ErrorKind::OutOfMemory)?;
    let result = call
        .rank
        .ask(Helper::SystemCall, &[number, libc::AT_FDCWD.into(), copy.0 as i64, rest[0], rest[1]]);
    call.rank.deallocate(copy);
    if result < 0 { Err(io::Error::from_raw_os_error(-result as i32)) } else { Ok(result) }
}

fn open_in_process(call: &Call<'_>, path: &[u8], mode: AccessMode) -> io::Result<std::fs::File> {
    let access = match (mode.reads, mode.writes) {
        (_, false) => libc::O_RDONLY,
        (false, true) => libc::O_WRONLY,
        (true, true) => libc::O_RDWR,
    };
    let flags = [(true, access), (mode.creates, libc::O_CREAT), (mode.is_exclusive, libc::O_EXCL)];
    let flags = flags.into_iter().filter(|it| it.0).fold(libc::O_CLOEXEC, |all, it| all | it.1);
    let descriptor = call_on_path(call, libc::SYS_openat, path, [flags.into(), 0o666])?;
    let mut options = std::fs::File::options();
    let ours = call.rank.guest.job.processes().reopen(
        call.mpi.rank(),
        descriptor,
        options.read(mode.reads).write(mode.writes),
    );
    call.rank.ask(Helper::SystemCall, &[libc::SYS_close, descriptor]);
    ours
}

fn unlink(call: &Call<'_>, path: &[u8]) -> io::Result<()> {
    call_on_path(call, libc::SYS_unlinkat, path, [0; 2]).map(drop)
}

pub(in crate::mpi) async fn open(
    call: &Call<'_>,
    comm: MPI_Comm,
    name: In<Char>,
    amode: Int,
    hints: MPI_Info,
    out: Out<MPI_File>,
) -> Done {
    let (path, comm, has) =
        (read_path(call, name)?, call.get(comm)?, |flag: Int| amode & flag != 0);
    let accesses =
        [MPI_MODE_RDONLY, MPI_MODE_WRONLY, MPI_MODE_RDWR].into_iter().filter(|&it| has(it));
    require(
        accesses.count() == 1,
        ErrorClass::Amode,
        || "it needs one of MPI_MODE_RDONLY, MPI_MODE_WRONLY and MPI_MODE_RDWR",
    )?;
    let mode = AccessMode {
        reads: !has(MPI_MODE_WRONLY),
        writes: !has(MPI_MODE_RDONLY),
        creates: has(MPI_MODE_CREATE),
        is_exclusive: has(MPI_MODE_EXCL),
        appends: has(MPI_MODE_APPEND),
        is_sequential: has(MPI_MODE_SEQUENTIAL),
        deletes_on_close: has(MPI_MODE_DELETE_ON_CLOSE),
    };
    out.write(call, MPI_FILE_NULL)?;
    let file = call.mpi.file_open(&comm, mode, |mode| open_in_process(call, &path, mode)).await?;
    let byte = (MPI_BYTE, call.get(MPI_BYTE)?);
    let view = RefCell::new(([byte.clone(), byte], REPRESENTATIONS[0]));
    let handle = call.objects.files.add(Rc::new(OpenFile {
        file,
        amode,
        path: path.clone(),
        view,
        split: Cell::new(None),
    }));
    let errhandler = errors::in_charge(call, MPI_FILE_NULL.0);
    call.objects.annotate(handle, |it| {
        it.errhandler = Some(errhandler);
        it.hints.insert("filename".into(), path);
    });
    out.write(call, handle).and(info::add_hints(call, handle, hints).map(drop))
}

pub(in crate::mpi) async fn close(call: &Call<'_>, pointer: InOut<MPI_File>) -> Done {
    let handle = pointer.read(call)?;
    call.error_subject.set(handle.error_subject());
    let open = call.get(handle)?;
    call.mpi.file_close(&open.file, || unlink(call, &open.path)).await?;
    call.objects.forget_annotations(handle);
    call.free(pointer)
}

pub(in crate::mpi) fn delete(call: &Call<'_>, name: In<Char>) -> Done {
    Ok(unlink(call, &read_path(call, name)?).map_err(rankle_mpi::Error::from)?)
}

pub(in crate::mpi) async fn set_view(
    call: &Call<'_>,
    handle: MPI_File,
    start: MPI_Offset,
    [etype, filetype]: [MPI_Datatype; 2],
    name: In<Char>,
    hints: MPI_Info,
) -> Done {
    let (open, name) = (call.get(handle)?, name.read_string(call, MPI_MAX_DATAREP_STRING)?);
    let Some(name) = REPRESENTATIONS.into_iter().find(|it| it.eq_ignore_ascii_case(&name)) else {
        return refuse(
            ErrorClass::UnsupportedDatarep,
            format!("there is no representation {}", name.escape_ascii()),
        );
    };
    let start = (start.0 != i64::from(MPI_DISPLACEMENT_CURRENT))
        .then(|| natural(start, ErrorClass::Arg, "displacement"));
    let view = View {
        displacement: 0,
        etype: call.committed(etype)?,
        filetype: call.committed(filetype)?,
        is_external32: name == b"external32",
    };
    call.mpi.file_set_view(start.transpose()?, view, &open.file).await?;
    open.view.replace(([(etype, call.get(etype)?), (filetype, call.get(filetype)?)], name));
    info::add_hints(call, handle, hints).map(drop)
}

pub(in crate::mpi) fn get_view(
    call: &Call<'_>,
    handle: MPI_File,
    start: Out<MPI_Offset>,
    types: [Out<MPI_Datatype>; 2],
    name: Out<Char>,
) -> Done {
    let open = call.get(handle)?;
    let (named, representation) = open.view.borrow().clone();
    types
        .into_iter()
        .zip(&named)
        .try_for_each(|(out, named)| out.write(call, new_handle(call, named)))?;
    name.write_string(call, representation, MPI_MAX_DATAREP_STRING)?;
    start.write_count(call, Some(open.file.view().displacement))
}

pub(in crate::mpi) fn type_extent(
    call: &Call<'_>,
    handle: MPI_File,
    datatype: MPI_Datatype,
) -> Done<Bytes> {
    let datatype = call.datatype(datatype)?;
    let is_packed =
        call.get(handle)?.file.view().is_external32 && datatype.extent() as u64 == datatype.size();
    Ok(Bytes(if is_packed { datatype.external_size() as i64 } else { datatype.extent() }))
}

pub(in crate::mpi) fn byte_offset(
    call: &Call<'_>,
    handle: MPI_File,
    offset: MPI_Offset,
) -> Done<u64> {
    Ok(call.get(handle)?.file.view().byte_offset(natural(offset, ErrorClass::Arg, "offset")?)?)
}

pub(in crate::mpi) fn seek_from(offset: MPI_Offset, whence: Int) -> Done<SeekFrom> {
    match whence {
        MPI_SEEK_SET => natural(offset, ErrorClass::Arg, "offset").map(SeekFrom::Start),
        MPI_SEEK_CUR => Ok(SeekFrom::Current(offset.0)),
        MPI_SEEK_END => Ok(SeekFrom::End(offset.0)),
        _ => refuse(ErrorClass::Arg, format!("{whence} is no way to seek")),
    }
}

pub(in crate::mpi) fn at(offset: MPI_Offset) -> Done<FilePosition> {
    natural(offset, ErrorClass::Arg, "offset").map(FilePosition::At)
}

pub(in crate::mpi) fn read(
    call: &Call<'_>,
    data: Data,
    position: FilePosition,
    participation: Participation,
) -> Done<FileTransfer> {
    let (function, buffer, datatype) =
        (call.function, data.buffer(call)?, data.resolved_type(call)?);
    Ok(FileTransfer { function, is_write: false, position, participation, buffer, datatype })
}

pub(in crate::mpi) fn write(
    call: &Call<'_>,
    data: Data,
    position: FilePosition,
    participation: Participation,
) -> Done<FileTransfer> {
    Ok(FileTransfer { is_write: true, ..read(call, data, position, participation)? })
}

pub(in crate::mpi) async fn transfer(
    call: &Call<'_>,
    handle: MPI_File,
    transfer: FileTransfer,
    status: Out<MPI_Status>,
) -> Done {
    status.report_bytes(
        call,
        call.mpi.file_transfer(&transfer, &call.get(handle)?.file).await?,
        false,
    )
}

pub(in crate::mpi) async fn start(
    call: &Call<'_>,
    handle: MPI_File,
    transfer: FileTransfer,
    out: Out<MPI_Request>,
) -> Done {
    let (request, bytes) = call.mpi.file_itransfer(&transfer, &call.get(handle)?.file).await?;
    call.give(out, Pending::new(call, Some(request), Origin::File(bytes)))
}

pub(in crate::mpi) async fn begin(
    call: &Call<'_>,
    handle: MPI_File,
    transfer: FileTransfer,
) -> Done {
    let open = call.get(handle)?;
    if let earlier @ Some(_) = open.split.take() {
        open.split.set(earlier);
        return refuse(ErrorClass::Io, "its file has a split collective that has not ended");
    }
    open.split.set(Some(call.mpi.file_itransfer(&transfer, &open.file).await?));
    Ok(())
}

pub(in crate::mpi) async fn end(
    call: &Call<'_>,
    handle: MPI_File,
    status: Out<MPI_Status>,
) -> Done {
    let Some((request, bytes)) = call.get(handle)?.split.take() else {
        return refuse(ErrorClass::Io, "no split collective has begun on its file");
    };
    call.mpi.wait_for(call.function, Quorum::All, &[&request]).await?;
    status.report_bytes(call, bytes, false)
}
