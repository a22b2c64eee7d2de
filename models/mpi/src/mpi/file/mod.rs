//! MPI-IO, on a file of the host's. Data moves at the call that starts a transfer, and takes the time
//! of a copy.

mod transfer;
mod view;

use std::cell::{Cell, RefCell};
use std::io::{self, SeekFrom};
use std::rc::Rc;

use rankle_observation::{Collective, Group};

pub use transfer::{FilePosition, FileTransfer, Participation};
pub use view::View;

use super::Mpi;
use super::collective::collective;
use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result, require};

/// The `MPI_MODE_` flags of `MPI_File_open`.
#[expect(missing_docs, reason = "each name says it all")]
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct AccessMode {
    pub reads: bool,
    pub writes: bool,
    pub creates: bool,
    pub is_exclusive: bool,
    pub appends: bool,
    pub is_sequential: bool,
    pub deletes_on_close: bool,
}

/// One rank's handle to a file.
pub struct File {
    comm: Comm,
    storage: std::fs::File,
    mode: AccessMode,
    view: RefCell<View>,
    /// Its own file pointer and the shared one, in etypes.
    position: Cell<u64>,
    shared_position: Rc<Cell<u64>>,
    is_atomic: Cell<bool>,
}

impl From<io::Error> for Error {
    fn from(cause: io::Error) -> Self {
        use io::ErrorKind::*;
        let class = match cause.kind() {
            NotFound => ErrorClass::NoSuchFile,
            AlreadyExists => ErrorClass::FileExists,
            PermissionDenied => ErrorClass::Access,
            ReadOnlyFilesystem => ErrorClass::ReadOnly,
            StorageFull | QuotaExceeded => ErrorClass::NoSpace,
            InvalidFilename | IsADirectory | NotADirectory => ErrorClass::BadFile,
            _ => ErrorClass::Io,
        };
        Self::program(class, cause.to_string())
    }
}

impl AccessMode {
    fn validate(self) -> Result {
        let Self { reads, writes, creates, is_exclusive, is_sequential, .. } = self;
        let is_valid =
            if writes { !(reads && is_sequential) } else { reads && !creates && !is_exclusive };
        require(is_valid, ErrorClass::Amode, || "its MPI_MODE_ flags do not go together")
    }
}

impl File {
    /// `MPI_File_get_group`.
    pub fn group(&self) -> &Group {
        self.comm.group()
    }

    /// `MPI_File_get_view`.
    pub fn view(&self) -> View {
        self.view.borrow().clone()
    }

    /// `MPI_File_get_size`.
    pub fn size(&self) -> Result<u64> {
        Ok(self.storage.metadata()?.len())
    }

    /// `MPI_File_get_atomicity`. Every transfer is atomic, whatever this says.
    pub fn is_atomic(&self) -> bool {
        self.is_atomic.get()
    }

    /// `MPI_File_get_position`.
    pub fn position(&self) -> u64 {
        self.position.get()
    }

    /// `MPI_File_get_position_shared`.
    pub fn shared_position(&self) -> u64 {
        self.shared_position.get()
    }

    /// `MPI_File_seek`, in etypes.
    pub fn seek(&self, to: SeekFrom) -> Result {
        self.require_random_access()?;
        self.resolve(to, self.position()).map(|offset| self.position.set(offset))
    }

    fn resolve(&self, to: SeekFrom, current: u64) -> Result<u64> {
        let offset = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(by) => current.checked_add_signed(by),
            SeekFrom::End(by) => self.view.borrow().end(self.size()?).checked_add_signed(by),
        };
        offset.ok_or_else(|| {
            Error::program(ErrorClass::Arg, "it seeks to before the start of its view")
        })
    }

    fn require_random_access(&self) -> Result {
        require(
            !self.mode.is_sequential,
            ErrorClass::Unsupported,
            || "its file has MPI_MODE_SEQUENTIAL",
        )
    }

    fn require_writable(&self) -> Result {
        require(self.mode.writes, ErrorClass::ReadOnly, || "its file has MPI_MODE_RDONLY")
    }
}

impl Mpi {
    /// `MPI_File_open`. `open` opens the host's file, and creates it only for the first rank.
    pub async fn file_open(
        &self,
        comm: &Comm,
        mode: AccessMode,
        open: impl Fn(AccessMode) -> io::Result<std::fs::File>,
    ) -> Result<File> {
        let function = "MPI_File_open";
        self.validate(function, || comm.require_intra().and(mode.validate()))?;
        let together = async || {
            require_same(comm, mode, "access mode").await?;
            let first = (comm.rank() == 0).then(|| open(mode).map_err(Error::from));
            agree(comm, first.as_ref().and_then(|it| it.as_ref().err())).await?;
            let existing = AccessMode { creates: false, is_exclusive: false, ..mode };
            let storage = first.unwrap_or_else(|| Ok(open(existing)?));
            let size = storage.as_ref().map_or(Ok(0), |it| it.metadata().map(|it| it.len()));
            agree(comm, storage.as_ref().err()).await?;
            let position = Cell::new(if mode.appends { size? } else { 0 });
            let (shared_position, comm) = (comm.share(|| position.clone()), comm.of_same_ranks());
            let (view, is_atomic) = Default::default();
            Ok(File { comm, storage: storage?, mode, view, position, shared_position, is_atomic })
        };
        self.call(collective(Collective::Named(function, None), comm), together).await
    }

    /// `MPI_File_close`. The first rank calls `delete` if the file is to go.
    pub async fn file_close(&self, file: &File, delete: impl FnOnce() -> io::Result<()>) -> Result {
        let close = async || {
            file.comm.barrier().await?;
            if !file.mode.deletes_on_close {
                return Ok(());
            }
            let failure =
                (file.comm.rank() == 0).then(delete).and_then(Result::err).map(Error::from);
            agree(&file.comm, failure.as_ref()).await
        };
        self.on_file("MPI_File_close", file, close).await
    }

    /// `MPI_File_sync`.
    pub async fn file_sync(&self, file: &File) -> Result {
        self.on_file("MPI_File_sync", file, async || Ok(())).await
    }

    /// `MPI_File_set_size`.
    pub async fn file_set_size(&self, size: u64, file: &File) -> Result {
        self.resize("MPI_File_set_size", size, file, |_| size).await
    }

    /// `MPI_File_preallocate`.
    pub async fn file_preallocate(&self, size: u64, file: &File) -> Result {
        self.resize("MPI_File_preallocate", size, file, |old| old.max(size)).await
    }

    async fn resize(
        &self,
        function: &'static str,
        size: u64,
        file: &File,
        new: impl Fn(u64) -> u64,
    ) -> Result {
        self.validate(function, || file.require_writable().and(file.require_random_access()))?;
        let resize = async || {
            require_same(&file.comm, size, "size").await?;
            (*file.comm.share(|| Ok(file.storage.set_len(new(file.size()?))?))).clone()
        };
        self.on_file(function, file, resize).await
    }

    /// `MPI_File_set_atomicity`.
    pub async fn file_set_atomicity(&self, is_atomic: bool, file: &File) -> Result {
        let set = async || {
            require_same(&file.comm, is_atomic, "flag")
                .await
                .map(|()| file.is_atomic.set(is_atomic))
        };
        self.on_file("MPI_File_set_atomicity", file, set).await
    }

    /// `MPI_File_set_view`. Without a `displacement`, the view starts at the shared file pointer.
    pub async fn file_set_view(
        &self,
        displacement: Option<u64>,
        view: View,
        file: &File,
    ) -> Result {
        let function = "MPI_File_set_view";
        self.validate(function, || view.validate(file.mode.writes))?;
        let set = async || {
            require_same(&file.comm, (view.unit(), view.is_external32), "etype or representation")
                .await?;
            let current =
                file.view.borrow().byte_offset(*file.comm.share(|| file.shared_position.take()))?;
            file.view.replace(View { displacement: displacement.unwrap_or(current), ..view });
            file.position.set(0);
            Ok(())
        };
        self.on_file(function, file, set).await
    }

    /// `MPI_File_seek_shared`, in etypes.
    pub async fn file_seek_shared(&self, to: SeekFrom, file: &File) -> Result {
        let seek = async || {
            require_same(&file.comm, to, "offset").await?;
            let once =
                || file.resolve(to, file.shared_position()).map(|it| file.shared_position.set(it));
            (*file.comm.share(once)).clone()
        };
        self.on_file("MPI_File_seek_shared", file, seek).await
    }

    async fn on_file<T>(
        &self,
        function: &'static str,
        file: &File,
        body: impl AsyncFnOnce() -> Result<T>,
    ) -> Result<T> {
        self.call(collective(Collective::Named(function, None), &file.comm), body).await
    }
}

async fn require_same<T: PartialEq + 'static>(comm: &Comm, value: T, what: &str) -> Result {
    let all = comm.allgather(value, 8).await?;
    require(all.iter().all(|it| *it == all[0]), ErrorClass::NotSame, || {
        format!("its {what} differs between the ranks")
    })
}

/// Gives every rank the first failure of any.
async fn agree(comm: &Comm, failure: Option<&Error>) -> Result {
    comm.allgather(failure.cloned(), 4).await?.iter().flatten().next().cloned().map_or(Ok(()), Err)
}
