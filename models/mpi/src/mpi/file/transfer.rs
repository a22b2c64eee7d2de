//! Reading and writing files.

use std::cell::Cell;
use std::os::unix::fs::FileExt;
use std::slice;

use rankle_machine::transport::Counter;
use rankle_observation::{Buffer, Call, Collective, Role};

use super::File;
use crate::comm::Schedule;
use crate::datatype::Datatype;
use crate::error::{ErrorClass, Result, require};
use crate::mpi::collective::collective;
use crate::mpi::request::Yield;
use crate::mpi::{Mpi, Representation, Request};

/// Where in a view a transfer starts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FilePosition {
    /// At this offset, in etypes.
    At(u64),
    /// At the rank's own file pointer.
    Own,
    /// At the shared one. In a collective, the ranks take their turns in order.
    Shared,
}

/// Which ranks make a transfer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Participation {
    /// One by itself.
    Independent,
    /// All that have opened the file.
    Collective,
}

/// A read or a write.
pub struct FileTransfer {
    /// The name of its function.
    pub function: &'static str,
    /// Whether it writes.
    pub is_write: bool,
    /// Where it starts.
    pub position: FilePosition,
    /// Who makes it.
    pub participation: Participation,
    /// Its data.
    pub buffer: Buffer,
    /// The type of that.
    pub datatype: Datatype,
}

impl Mpi {
    /// A blocking transfer. Returns how many bytes of its buffer it has moved.
    pub async fn file_transfer(&self, transfer: &FileTransfer, file: &File) -> Result<u64> {
        let run = async || {
            let mut meeting = Schedule::routed([], []);
            if transfer.participation == Participation::Collective {
                meeting.may_synchronise(&file.comm);
            }
            meeting.run(&file.comm).await?;
            self.move_data(transfer, file).await.inspect(|_| self.take_back())
        };
        self.call(self.file_call(transfer, file)?, run).await
    }

    /// A nonblocking one, whose buffer is MPI's until a wait or a test.
    pub async fn file_itransfer(
        &self,
        transfer: &FileTransfer,
        file: &File,
    ) -> Result<(Request, u64)> {
        let call = self.file_call(transfer, file)?;
        let moved = self.call(call.clone(), async || self.move_data(transfer, file).await).await?;
        Ok((self.new_request(call, Counter::default(), Yield::Nothing), moved))
    }

    fn file_call(&self, transfer: &FileTransfer, file: &File) -> Result<Call> {
        self.validate(transfer.function, || {
            match transfer.is_write {
                true => file.require_writable()?,
                false => {
                    require(file.mode.reads, ErrorClass::Access, || "its file has MPI_MODE_WRONLY")?
                }
            }
            if transfer.position != FilePosition::Shared {
                file.require_random_access()?;
            }
            let (len, unit) =
                (transfer.representation(file).len_of(&transfer.buffer), file.view.borrow().unit());
            require(len.is_multiple_of(unit), ErrorClass::Io, || {
                format!("its {len} bytes are no whole number of etypes of {unit}")
            })?;
            self.require_buffer(&transfer.buffer)
        })?;
        Ok(match transfer.participation {
            Participation::Independent => Call::Local(transfer.function),
            Participation::Collective => {
                collective(Collective::Named(transfer.function, None), &file.comm)
            }
        })
    }

    async fn move_data(&self, transfer: &FileTransfer, file: &File) -> Result<u64> {
        let (buffer, form, view) = (&transfer.buffer, transfer.representation(file), file.view());
        let lent = slice::from_ref(buffer);
        if transfer.is_write {
            self.lend(Role::Alone, lent, &[])
        } else {
            self.lend(Role::Alone, &[], lent)
        }
        let (len, unit) = (form.len_of(buffer), view.unit());
        let start = file.claim(transfer, len / unit).await?.saturating_mul(unit);
        let (bytes, process) = (start..start.saturating_add(len), self.process());
        process.charge_copy(len);
        if transfer.is_write {
            let data = form.encode(&process.pack(buffer));
            let mut left = &data[..];
            view.walk(bytes, |range| {
                let Some(piece) = left.split_off(..(range.end - range.start) as usize) else {
                    return Ok(false);
                };
                Ok(file.storage.write_all_at(piece, range.start).map(|()| true)?)
            })?;
            return Ok(buffer.layout.len());
        }
        let (mut data, size) = (Vec::new(), file.size()?);
        view.walk(bytes, |range| {
            let done = data.len();
            data.resize(done + range.end.min(size).saturating_sub(range.start) as usize, 0);
            Ok(file
                .storage
                .read_exact_at(&mut data[done..], range.start)
                .map(|()| range.end <= size)?)
        })?;
        if transfer.position == FilePosition::Own {
            file.position.set((start + data.len() as u64) / unit);
        }
        let data = form.decode(&data);
        process.unpack(&data, buffer);
        Ok(data.len() as u64)
    }
}

impl FileTransfer {
    fn representation(&self, file: &File) -> Representation {
        match file.view.borrow().is_external32 {
            true => Representation::External32(self.datatype.clone()),
            false => Representation::Native,
        }
    }
}

impl File {
    /// Where `transfer` starts. Its file pointer moves on by so many `etypes`.
    async fn claim(&self, transfer: &FileTransfer, etypes: u64) -> Result<u64> {
        let advance =
            |pointer: &Cell<u64>, by: u64| pointer.replace(pointer.get().saturating_add(by));
        Ok(match (transfer.position, transfer.participation) {
            (FilePosition::At(offset), _) => offset,
            (FilePosition::Own, _) => advance(&self.position, etypes),
            (FilePosition::Shared, Participation::Independent) => {
                advance(&self.shared_position, etypes)
            }
            (FilePosition::Shared, Participation::Collective) => {
                let all = self.comm.allgather(etypes, 8).await?;
                let first = *self.comm.share(|| advance(&self.shared_position, all.iter().sum()));
                first.saturating_add(all[..self.comm.rank() as usize].iter().sum())
            }
        })
    }
}
