//! Sends, receives and probes. Several MPI functions share each, and pass their own name.

use rankle_observation::{Buffer, Call, Envelope};

use super::{Mpi, Request};
use crate::comm::{Comm, Pattern, SendMode, Status, Tag};
use crate::error::Result;

/// When a call that starts a transfer returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Returns {
    AtOnce,
    WhenComplete,
}

impl Mpi {
    /// `MPI_Send`.
    pub async fn send(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result {
        let how = ("MPI_Send", SendMode::Standard, Returns::WhenComplete);
        self.start_send(how, buffer, (to, tag), comm).await.map(drop)
    }

    /// `MPI_Isend`.
    pub async fn isend(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result<Request> {
        self.start_send(("MPI_Isend", SendMode::Standard, Returns::AtOnce), buffer, (to, tag), comm)
            .await
    }

    /// `MPI_Recv`. `None` stands for `MPI_ANY_SOURCE` or `MPI_ANY_TAG`.
    pub async fn recv(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<Status> {
        let request =
            self.start_recv(("MPI_Recv", Returns::WhenComplete), buffer, (from, tag), comm).await?;
        self.validate("MPI_Recv", || request.require_fit())?;
        Ok(request.status().unwrap_or(Status { source: 0, tag: 0, bytes: 0 }))
    }

    /// `MPI_Irecv`.
    pub async fn irecv(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<Request> {
        self.start_recv(("MPI_Irecv", Returns::AtOnce), buffer, (from, tag), comm).await
    }

    pub async fn start_send(
        &self,
        (function, mode, returns): (&'static str, SendMode, Returns),
        buffer: &Buffer,
        (to, tag): (u32, u32),
        comm: &Comm,
    ) -> Result<Request> {
        let peer = self.validate(function, || self.require_buffer(buffer).and(comm.member(to)))?;
        let envelope =
            Envelope { context: comm.context(), from: self.process().rank(), to: peer, tag };
        let call = Call::Send(function, envelope);
        let send = async || {
            let sent = comm.start_send(buffer, to, tag, mode).await?;
            self.process().progress_until(|| returns == Returns::AtOnce || sent.is_drained()).await;
            Ok(sent)
        };
        let counter = self.call(call.clone(), send).await?;
        Ok(Request { call, counter, receive: None })
    }

    pub async fn start_recv(
        &self,
        (function, returns): (&'static str, Returns),
        buffer: &Buffer,
        (from, tag): (Option<u32>, Option<u32>),
        comm: &Comm,
    ) -> Result<Request> {
        self.validate(function, || self.require_buffer(buffer))?;
        let (call, pattern) = self.looking_for(function, from, tag, comm)?;
        let receive = async || {
            let receive = comm.post_receive(buffer.clone(), pattern);
            self.process()
                .progress_until(|| returns == Returns::AtOnce || receive.done.is_drained())
                .await;
            Ok(receive)
        };
        let receive = self.call(call.clone(), receive).await?;
        Ok(Request { call, counter: receive.done.clone(), receive: Some(receive) })
    }

    /// `MPI_Probe`, or `MPI_Iprobe` if it returns at once.
    pub async fn probe(
        &self,
        (function, returns): (&'static str, Returns),
        (from, tag): (Option<u32>, Option<u32>),
        comm: &Comm,
    ) -> Result<Option<Status>> {
        let (call, pattern) = self.looking_for(function, from, tag, comm)?;
        let probe = async || {
            self.process().progress().await;
            self.process()
                .progress_until(|| returns == Returns::AtOnce || comm.peek(pattern).is_some())
                .await;
            Ok(comm.peek(pattern))
        };
        self.call(call, probe).await
    }

    fn looking_for(
        &self,
        function: &'static str,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<(Call, Pattern)> {
        let peer = self.validate(function, || from.map(|from| comm.member(from)).transpose())?;
        let call = Call::Recv { function, context: comm.context(), from: peer, tag };
        Ok((call, Pattern { from, tag: tag.map(Tag::User) }))
    }
}
