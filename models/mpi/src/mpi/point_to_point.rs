//! Sends, receives and probes.

use std::slice;

use rankle_observation::{Buffer, Call, Envelope, Observation, Role, SendMode, Signature};

use super::Mpi;
use super::request::{Request, Yield};
use crate::comm::{Comm, Held, Pattern, Status, Tag};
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

/// A message that a matched probe has found, and that only its handle can receive.
pub struct Message {
    /// What the probe says of it.
    pub status: Status,
    held: Held,
    comm: Comm,
}

/// When a call that starts a transfer returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Returns {
    AtOnce,
    WhenComplete,
}

/// What a probe does with the message that it finds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sighting {
    Leaves,
    Takes,
}

impl Mpi {
    /// `MPI_Send`.
    pub async fn send(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result {
        let how = ("MPI_Send", SendMode::Standard, Returns::WhenComplete);
        self.start_send(how, buffer, Destination { rank: to, tag }, comm).await.map(drop)
    }

    /// `MPI_Isend`.
    pub async fn isend(&self, buffer: &Buffer, to: u32, tag: u32, comm: &Comm) -> Result<Request> {
        self.isend_as(SendMode::Standard, buffer, Destination { rank: to, tag }, comm).await
    }

    /// `MPI_Send`, `MPI_Ssend` or `MPI_Rsend`. A buffered send needs [its own method](Self::bsend).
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
            SendMode::Buffered => {
                return Box::pin(self.bsend("MPI_Bsend", None, buffer, to, comm)).await.map(drop);
            }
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
            SendMode::Buffered => return self.bsend("MPI_Ibsend", None, buffer, to, comm).await,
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
            self.start_recv((function, Returns::WhenComplete), buffer, (from, None), comm).await?;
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
        self.start_recv(("MPI_Irecv", Returns::AtOnce), buffer, (from, None), comm).await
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
        let copy = &self.set_aside(function, buffer, spare)?;
        self.exchange(function, to.map(|to| (copy, to)), from.map(|from| (buffer, from)), comm)
            .await
    }

    /// Copies the data of `buffer` to `spare`, for `function` to send from there.
    pub fn set_aside(
        &self,
        function: &'static str,
        buffer: &Buffer,
        spare: &Buffer,
    ) -> Result<Buffer> {
        self.validate(function, || self.store_packed(spare, &self.load_packed(buffer)?))?;
        let signature = Some(Signature::of([buffer.layout.clone()]));
        Ok(Buffer::new(
            spare.address,
            spare.layout.prefix(buffer.layout.len()).with_signature(signature),
        ))
    }

    /// `MPI_Isendrecv`, as a call of `function`.
    pub async fn isendrecv(
        &self,
        function: &'static str,
        send: Option<(&Buffer, Destination)>,
        recv: Option<(&Buffer, Source)>,
        comm: &Comm,
    ) -> Result<Request> {
        let mut sent = Request::completed();
        if let Some((buffer, to)) = send {
            sent = self
                .start_send((function, SendMode::Standard, Returns::AtOnce), buffer, to, comm)
                .await?;
        }
        let Some((buffer, from)) = recv else { return Ok(sent) };
        Ok(self
            .start_recv((function, Returns::AtOnce), buffer, (from, None), comm)
            .await?
            .and([sent]))
    }

    /// `MPI_Mprobe`.
    pub async fn mprobe(&self, from: Source, comm: &Comm) -> Result<Message> {
        let message = self.take_message(("MPI_Mprobe", Returns::WhenComplete), from, comm).await?;
        Ok(message.expect("a probe waits for its message"))
    }

    /// `MPI_Improbe`.
    pub async fn improbe(&self, from: Source, comm: &Comm) -> Result<Option<Message>> {
        self.take_message(("MPI_Improbe", Returns::AtOnce), from, comm).await
    }

    /// `MPI_Mrecv`.
    pub async fn mrecv(&self, buffer: &Buffer, message: Message) -> Result<Option<Status>> {
        let request =
            self.receive_message(("MPI_Mrecv", Returns::WhenComplete), buffer, message).await?;
        self.validate("MPI_Mrecv", || request.result())
    }

    /// `MPI_Imrecv`.
    pub async fn imrecv(&self, buffer: &Buffer, message: Message) -> Result<Request> {
        self.receive_message(("MPI_Imrecv", Returns::AtOnce), buffer, message).await
    }

    async fn take_message(
        &self,
        how: (&'static str, Returns),
        from: Source,
        comm: &Comm,
    ) -> Result<Option<Message>> {
        let found =
            self.look(how, from, comm, Sighting::Takes, |pattern| comm.hold(pattern)).await?;
        Ok(found.map(|(status, held)| Message { status, held, comm: comm.clone() }))
    }

    async fn receive_message(
        &self,
        how: (&'static str, Returns),
        buffer: &Buffer,
        message: Message,
    ) -> Result<Request> {
        let Message { status: Status { source, tag, .. }, held, comm } = message;
        self.start_recv(
            how,
            buffer,
            (Source { rank: Some(source), tag: Some(tag) }, Some(held)),
            &comm,
        )
        .await
    }

    /// `MPI_Probe`.
    pub async fn probe(&self, from: Source, comm: &Comm) -> Result<Status> {
        let status = self.peek(("MPI_Probe", Returns::WhenComplete), from, comm).await?;
        Ok(status.expect("a probe waits for its message"))
    }

    /// `MPI_Iprobe`.
    pub async fn iprobe(&self, from: Source, comm: &Comm) -> Result<Option<Status>> {
        self.peek(("MPI_Iprobe", Returns::AtOnce), from, comm).await
    }

    async fn peek(
        &self,
        how: (&'static str, Returns),
        from: Source,
        comm: &Comm,
    ) -> Result<Option<Status>> {
        let found = self
            .look(how, from, comm, Sighting::Leaves, |pattern| Some((comm.peek(pattern)?, ())))
            .await?;
        Ok(found.map(|(status, ())| status))
    }

    /// To the checkers it is a send, a receive and a wait.
    pub(super) async fn exchange(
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
            received = self
                .start_recv((function, Returns::WhenComplete), buffer, (from, None), comm)
                .await?;
        }
        if !self.acknowledge(&sent) {
            self.await_any(function, &[&sent]).await?;
        }
        self.validate(function, || received.result())
    }

    pub(super) async fn start_send(
        &self,
        (function, mode, returns): (&'static str, SendMode, Returns),
        buffer: &Buffer,
        Destination { rank: to, tag }: Destination,
        comm: &Comm,
    ) -> Result<Request> {
        let to = self.validate(function, || self.require_buffer(buffer).and(comm.seat_of(to)))?;
        let peer = comm.member(to)?;
        let envelope =
            Envelope { context: comm.context(), from: self.process().rank(), to: peer, tag };
        let send = async || {
            self.lend(Role::Send(mode), slice::from_ref(buffer), &[]);
            let sent = comm.start_send(buffer, to, tag, mode).await?;
            if returns == Returns::WhenComplete {
                self.process().progress_until(|| sent.is_drained()).await;
            }
            if returns == Returns::WhenComplete || mode == SendMode::Buffered {
                self.take_back();
            }
            Ok(sent)
        };
        let counter = self.call(Call::Send(function, envelope), send).await?;
        Ok(self.new_request(Call::Send(function, envelope), counter, Yield::Nothing))
    }

    pub(super) async fn start_recv(
        &self,
        (function, returns): (&'static str, Returns),
        buffer: &Buffer,
        (from, held): (Source, Option<Held>),
        comm: &Comm,
    ) -> Result<Request> {
        self.validate(function, || self.require_buffer(buffer))?;
        let (call, pattern) = self.looking_for(function, from, comm)?;
        let receive = async || {
            self.lend(Role::Receive, &[], slice::from_ref(buffer));
            let receive = comm.post_receive(
                buffer.clone(),
                (pattern, held),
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

    async fn look<T>(
        &self,
        (function, returns): (&'static str, Returns),
        from: Source,
        comm: &Comm,
        sighting: Sighting,
        find: impl FnOnce(Pattern) -> Option<(Status, T)>,
    ) -> Result<Option<(Status, T)>> {
        let (call, pattern) = self.looking_for(function, from, comm)?;
        let probe = async || {
            self.process().progress().await;
            self.process()
                .progress_until(|| returns == Returns::AtOnce || comm.has_message(pattern))
                .await;
            let Some((status, found)) = find(pattern) else { return Ok(None) };
            let (from, to) = (comm.member(comm.seat_of(status.source)?)?, self.process().rank());
            let envelope = Envelope { context: comm.context(), from, to, tag: status.tag };
            self.disclose(Observation::Probed(envelope));
            if sighting == Sighting::Takes {
                self.disclose(Observation::Held(envelope));
            }
            Ok(Some((status, found)))
        };
        self.call(call, probe).await
    }

    fn looking_for(
        &self,
        function: &'static str,
        Source { rank: from, tag }: Source,
        comm: &Comm,
    ) -> Result<(Call, Pattern)> {
        let from = self.validate(function, || {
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
            from.map(|from| comm.seat_of(from)).transpose()
        })?;
        let peer = from.map(|from| comm.member(from)).transpose()?;
        let call = Call::Recv { function, context: comm.context(), from: peer, tag };
        Ok((call, Pattern { from, tag: tag.map(Tag::User) }))
    }
}
