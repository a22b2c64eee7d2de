//! Messages and requests: who waits for whom, and which operations a wait completes.

use rankle_observation::{Call, Envelope, Match, Observation};

use super::Observed;
use super::abi::{Handle, RawHandle};
use crate::client::{Ptr, Served};

/// How many of its requests a call waits for.
#[derive(Clone, Copy)]
pub(super) enum Quorum {
    All,
    Any,
    None,
}

impl Observed<'_> {
    /// Makes the call, which leaves any request that it makes in `request`.
    pub(super) async fn describe(&self, call: Option<Call>, request: Option<Ptr<u8>>) -> Served {
        let Some(call) = call else { return self.opaque().await };
        self.begin().await;
        self.describe_begun(call, request).await
    }

    pub(super) async fn describe_begun(&self, call: Call, request: Option<Ptr<u8>>) -> Served {
        self.note_sent(&call);
        let code = self.enter(&call).await?;
        if let Some(slot) = request.filter(|_| code == 0) {
            let handle = self.observer.handle_at(slot)?;
            self.observer.requests.borrow_mut().entry(handle).or_default().push(call.clone());
        }
        self.leave(&call, code)
    }

    pub(super) fn send(&self, comm: RawHandle, to: u32, tag: u32) -> Option<Call> {
        let comm = self.observer.comm(comm)?;
        let envelope = Envelope {
            context: comm.context,
            from: self.process().rank(),
            to: comm.group.member(to)?,
            tag,
        };
        Some(Call::Send(self.name(), envelope))
    }

    pub(super) fn recv(&self, comm: RawHandle, source: i32, tag: i32) -> Option<Call> {
        let comm = self.observer.comm(comm)?;
        let is_any = source == self.observer.constants().any_source;
        let from = if is_any { None } else { Some(comm.group.member(source as u32)?) };
        Some(Call::Recv {
            function: self.name(),
            context: comm.context,
            from,
            tag: tag.try_into().ok(),
        })
    }

    pub(super) async fn receive(&self, call: Option<Call>) -> Served {
        let code = self.describe(call.clone(), None).await?;
        call.iter().for_each(|call| self.note_received(call));
        Ok(code)
    }

    pub(super) async fn exchange(&self, send: Option<Call>, recv: Option<Call>) -> Served {
        self.begin().await;
        if let Some(send) = &send {
            self.note_sent(send);
            self.process().observe(Observation::Enter(self.process().call(), send));
            self.process().observe(Observation::Return(self.process().call(), send));
        }
        let call = recv.unwrap_or(Call::Local(self.name()));
        let code = self.describe_begun(call.clone(), None).await?;
        self.note_received(&call);
        Ok(code)
    }

    fn note_sent(&self, call: &Call) {
        if let Call::Send(_, envelope) = *call {
            self.observer
                .agreement
                .sent
                .borrow_mut()
                .entry(envelope.to)
                .or_default()
                .push(envelope);
        }
    }

    /// A wildcard is taken to have matched the oldest message that fits.
    fn note_received(&self, call: &Call) {
        let Call::Recv { context, from, tag, .. } = *call else { return };
        let fits = |it: &mut Envelope| {
            it.context == context
                && from.is_none_or(|from| from == it.from)
                && tag.is_none_or(|tag| tag == it.tag)
        };
        let mut sent = self.observer.agreement.sent.borrow_mut();
        if let Some(envelope) =
            sent.entry(self.process().rank()).or_default().extract_if(.., fits).next()
        {
            self.process().observe(Observation::Matched(Match {
                envelope,
                receive: None,
                overtaken: 0,
            }));
        }
    }

    /// A wait or a test. The requests that it completes are those whose handles it changes.
    pub(super) async fn complete(&self, slots: Ptr<u8>, count: u32, quorum: Quorum) -> Served {
        let Ok(before) = self.observer.handles_at(slots, count.into()) else {
            return self.opaque().await;
        };
        let awaited = {
            let known = self.observer.requests.borrow();
            Vec::from_iter(before.iter().filter_map(|handle| known.get(handle)?.last()).cloned())
        };
        let call = match quorum {
            Quorum::All if !awaited.is_empty() => Call::AwaitAll(self.name(), awaited.into()),
            Quorum::Any if awaited.len() > 1 => Call::Await(self.name(), awaited.into()),
            _ => Call::Local(self.name()),
        };
        self.begin().await;
        let code = self.enter(&call).await?;
        let after = self.observer.handles_at(slots, count.into())?;
        self.leave_completing(
            before.into_iter().zip(after).filter(|(old, new)| old != new).map(|it| it.0),
            code,
        )
    }

    /// `MPI_Request_get_status`.
    pub(super) async fn look_at(&self, request: RawHandle, flag: Ptr<i32>) -> Served {
        self.begin().await;
        let code = self.enter(&Call::Local(self.name())).await?;
        let is_complete = code == 0 && flag.read(self.client)? != 0;
        self.leave_completing(is_complete.then(|| self.observer.handle(request)).into_iter(), code)
    }

    fn leave_completing(&self, handles: impl Iterator<Item = Handle>, code: i64) -> Served {
        let completed = Vec::from_iter(
            handles.filter_map(|it| self.observer.requests.borrow_mut().swap_remove(&it)).flatten(),
        );
        completed.iter().for_each(|call| self.note_received(call));
        self.leave(&Call::AwaitAll(self.name(), completed.into()), code)
    }
}
