//! Sends, receives and probes.

use std::slice;

use rankle_observation::{Buffer, Call, Envelope, Observation, Role, SendMode, Signature};

use super::Mpi;
use super::request::{Request, Yield};
use crate::comm::{Comm, Pattern, Status, Tag};
use crate::error::{ErrorClass, Result, require};

/// Where a message goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Destination {
    /// The receiver's rank in the communicator.
    pub rank: u32,
    /// The message's tag.
    pub tag: u32,
}

/// Which messages a receive or a probe takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Source {
    /// `None` is `MPI_ANY_SOURCE`.
    pub rank: Option<u32>,
    /// `None` is `MPI_ANY_TAG`.
    pub tag: Option<u32>,
}

/// When a call that starts a transfer returns.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Returns {
    AtOnce,
    WhenComplete,
}

impl Mpi {
    /// `MPI_Send`.
    pub async fn send(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result {
        self.send_as(SendMode::Standard, buffer, Destination { rank: to, tag }, comm).await
    }

    /// `MPI_Isend`.
    pub async fn isend(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result<Request> {
        self.isend_as(SendMode::Standard, buffer, Destination { rank: to, tag }, comm).await
    }

    /// `MPI_Send`, `MPI_Ssend` or `MPI_Rsend`.
    pub async fn send_as(
        &self,
        mode: SendMode,
        buffer: &Buffer,
        to: Destination,
        comm: &Comm,
    ) -> Result {
        let function = match mode {
            SendMode::Standard => "MPI_Send",
            SendMode::Synchronous => "MPI_Ssend",
            SendMode::Ready => "MPI_Rsend",
        };
        self.start_send((function, mode, Returns::WhenComplete), buffer, to, comm).await.map(drop)
    }

    /// `MPI_Isend`, `MPI_Issend` or `MPI_Irsend`.
    pub async fn isend_as(
        &self,
        mode: SendMode,
        buffer: &Buffer,
        to: Destination,
        comm: &Comm,
    ) -> Result<Request> {
        let function = match mode {
            SendMode::Standard => "MPI_Isend",
            SendMode::Synchronous => "MPI_Issend",
            SendMode::Ready => "MPI_Irsend",
        };
        self.start_send((function, mode, Returns::AtOnce), buffer, to, comm).await
    }

    /// `MPI_Recv`. `None` stands for `MPI_ANY_SOURCE` or `MPI_ANY_TAG`.
    pub async fn recv(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<Status> {
        let (function, from) = ("MPI_Recv", Source { rank: from, tag });
        let request =
            self.start_recv((function, Returns::WhenComplete), buffer, from, comm).await?;
        let status = self.validate(function, || request.result())?;
        Ok(status.expect("a receive that is complete has a status"))
    }

    /// `MPI_Irecv`.
    pub async fn irecv(
        &self,
        buffer: &Buffer,
        from: Option<u32>,
        tag: Option<u32>,
        comm: &Comm,
    ) -> Result<Request> {
        let from = Source { rank: from, tag };
        self.start_recv(("MPI_Irecv", Returns::AtOnce), buffer, from, comm).await
    }

    /// `MPI_Sendrecv`. A half that is `None` has `MPI_PROC_NULL` for its peer.
    pub async fn sendrecv(
        &self,
        send: Option<(&Buffer, Destination)>,
        recv: Option<(&Buffer, Source)>,
        comm: &Comm,
    ) -> Result<Option<Status>> {
        self.exchange("MPI_Sendrecv", send, recv, comm).await
    }

    /// `MPI_Sendrecv_replace`. What it sends is first copied to `spare`, which must have room for it.
    pub async fn sendrecv_replace(
        &self,
        buffer: &Buffer,
        spare: &Buffer,
        to: Option<Destination>,
        from: Option<Source>,
        comm: &Comm,
    ) -> Result<Option<Status>> {
        let function = "MPI_Sendrecv_replace";
        self.validate(function, || self.store_packed(spare, &self.load_packed(buffer)?))?;
        let signature = Signature::of([buffer.layout.clone()]);
        let copy = &Buffer::new(
            spare.address,
            spare.layout.prefix(buffer.layout.len()).with_signature(Some(signature)),
        );
        self.exchange(function, to.map(|to| (copy, to)), from.map(|from| (buffer, from)), comm)
            .await
    }

    /// `MPI_Probe`.
    pub async fn probe(&self, from: Source, comm: &Comm) -> Result<Status> {
        let status = self.look(("MPI_Probe", Returns::WhenComplete), from, comm).await?;
        Ok(status.expect("a probe waits for its message"))
    }

    /// `MPI_Iprobe`.
    pub async fn iprobe(&self, from: Source, comm: &Comm) -> Result<Option<Status>> {
        self.look(("MPI_Iprobe", Returns::AtOnce), from, comm).await
    }

    /// To the checkers it is a send, a receive and a wait.
    async fn exchange(
        &self,
        function: &'static str,
        send: Option<(&Buffer, Destination)>,
        recv: Option<(&Buffer, Source)>,
        comm: &Comm,
    ) -> Result<Option<Status>> {
        let (mut sent, mut received) = (Request::completed(), Request::completed());
        if let Some((buffer, to)) = send {
            let how = (function, SendMode::Standard, Returns::AtOnce);
            sent = self.start_send(how, buffer, to, comm).await?;
        }
        if let Some((buffer, from)) = recv {
            received =
                self.start_recv((function, Returns::WhenComplete), buffer, from, comm).await?;
        }
        if !self.acknowledge(&sent) {
            self.await_any(function, &[&sent]).await?;
        }
        self.validate(function, || received.result())
    }

    async fn start_send(
        &self,
        (function, mode, returns): (&'static str, SendMode, Returns),
        buffer: &Buffer,
        Destination { rank: to, tag }: Destination,
        comm: &Comm,
    ) -> Result<Request> {
        let peer = self.validate(function, || self.require_buffer(buffer).and(comm.member(to)))?;
        let envelope =
            Envelope { context: comm.context(), from: self.process().rank(), to: peer, tag };
        let call = Call::Send(function, envelope);
        let send = async || {
            self.lend(Role::Send(mode), slice::from_ref(buffer), &[]);
            let sent = comm.start_send(buffer, to, tag, mode).await?;
            if returns == Returns::WhenComplete {
                self.process().progress_until(|| sent.is_drained()).await;
                self.take_back();
            }
            Ok(sent)
        };
        let counter = self.call(call.clone(), send).await?;
        Ok(self.new_request(call, counter, Yield::Nothing))
    }

    async fn start_recv(
        &self,
        (function, returns): (&'static str, Returns),
        buffer: &Buffer,
        from: Source,
        comm: &Comm,
    ) -> Result<Request> {
        self.validate(function, || self.require_buffer(buffer))?;
        let (call, pattern) = self.looking_for(function, from, comm)?;
        let receive = async || {
            self.lend(Role::Receive, &[], slice::from_ref(buffer));
            let receive = comm.post_receive(
                buffer.clone(),
                pattern,
                self.is_strict().then(|| self.process().call()),
            );
            if returns == Returns::WhenComplete {
                self.process().progress_until(|| receive.done.is_drained()).await;
                self.take_back();
            }
            Ok(receive)
        };
        let receive = self.call(call.clone(), receive).await?;
        Ok(self.new_request(call, receive.done.clone(), Yield::Message(receive)))
    }

    async fn look(
        &self,
        (function, returns): (&'static str, Returns),
        from: Source,
        comm: &Comm,
    ) -> Result<Option<Status>> {
        let (call, pattern) = self.looking_for(function, from, comm)?;
        let probe = async || {
            self.process().progress().await;
            self.process()
                .progress_until(|| returns == Returns::AtOnce || comm.has_message(pattern))
                .await;
            let Some(status) = comm.peek(pattern) else { return Ok(None) };
            let (from, to) = (comm.member(status.source)?, self.process().rank());
            self.disclose(Observation::Probed(Envelope {
                context: comm.context(),
                from,
                to,
                tag: status.tag,
            }));
            Ok(Some(status))
        };
        self.call(call, probe).await
    }

    fn looking_for(
        &self,
        function: &'static str,
        Source { rank: from, tag }: Source,
        comm: &Comm,
    ) -> Result<(Call, Pattern)> {
        let peer = self.validate(function, || {
            let hints = comm.hints();
            require(
                from.is_some() || !hints.no_any_source,
                ErrorClass::Rank,
                || "it has MPI_ANY_SOURCE, against the info hint mpi_assert_no_any_source",
            )?;
            require(
                tag.is_some() || !hints.no_any_tag,
                ErrorClass::Tag,
                || "it has MPI_ANY_TAG, against the info hint mpi_assert_no_any_tag",
            )?;
            from.map(|from| comm.member(from)).transpose()
        })?;
        let call = Call::Recv { function, context: comm.context(), from: peer, tag };
        Ok((call, Pattern { from, tag: tag.map(Tag::User) }))
    }
}
