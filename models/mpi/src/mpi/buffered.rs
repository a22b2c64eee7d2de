//! Buffered sends.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_observation::{Buffer, Call, SendMode};

use super::point_to_point::Returns;
use super::{Destination, Mpi, Request};
use crate::comm::Comm;
use crate::error::{Error, ErrorClass, Result, require};

/// Room for buffered sends, as from `MPI_Buffer_attach`. Only its size counts, and a message takes
/// its share until a standard send of it would be complete. Clones are the same room.
#[derive(Clone)]
pub struct SendBuffer {
    size: u64,
    /// Each message in it, with the bytes that it takes.
    messages: Rc<RefCell<Vec<(u64, Request)>>>,
}

impl SendBuffer {
    /// `MPI_BSEND_OVERHEAD`.
    pub const OVERHEAD: u64 = 96;

    /// One of so many bytes. `None` is `MPI_BUFFER_AUTOMATIC`.
    pub fn new(size: Option<u64>) -> Self {
        Self { size: size.unwrap_or(u64::MAX), messages: Rc::default() }
    }

    fn free_bytes(&self) -> u64 {
        let mut messages = self.messages.borrow_mut();
        messages.retain(|(_, request)| !request.is_complete());
        self.size.saturating_sub(messages.iter().map(|it| it.0).sum())
    }
}

impl Mpi {
    /// A buffered send, as a call of `function`. Its request is complete from the start.
    pub async fn bsend(
        &self,
        function: &'static str,
        room: Option<&SendBuffer>,
        buffer: &Buffer,
        to: Destination,
        comm: &Comm,
    ) -> Result<Request> {
        let unattached = || Error::program(ErrorClass::Buffer, "no buffer has been attached");
        let room = self.validate(function, || room.ok_or_else(unattached))?;
        let needed = buffer.layout.len().saturating_add(SendBuffer::OVERHEAD);
        if room.free_bytes() < needed {
            self.make_progress(Call::Local(function)).await?;
        }
        let free = room.free_bytes();
        self.validate(function, || {
            require(needed <= free, ErrorClass::Buffer, || {
                format!(
                    "it needs {needed} bytes of the attached buffer, and {free} of {} are free",
                    room.size
                )
            })
        })?;
        let request = self
            .start_send((function, SendMode::Buffered, Returns::AtOnce), buffer, to, comm)
            .await?;
        room.messages.borrow_mut().push((needed, request));
        Ok(Request::completed())
    }

    /// `MPI_Buffer_iflush`: a request that is complete once the messages now in `room` have left it.
    pub fn buffer_iflush(&self, room: &SendBuffer) -> Request {
        let mut messages = room.messages.borrow().clone().into_iter().map(|(_, request)| request);
        messages.next().map_or_else(Request::completed, |first| first.and(messages))
    }
}
