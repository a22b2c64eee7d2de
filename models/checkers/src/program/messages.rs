//! Messages: what a receiver learns from its sender, and the rules that the two must keep.

use std::collections::VecDeque;

use rankle_observation::{
    Buffer, Call, CallId, Envelope, Finding, Judgement, Layout, Map, Match, Pairing, Rank, SendMode,
};

use super::clock::{Clock, Stamp};
use super::words_for;

/// A story names no more rivals of a wildcard, and follows no more wildcards of a rank.
const RIVALS_MAX: usize = 2;

/// A send or a receive that has not been matched.
struct End {
    id: CallId,
    call: Call,
    layout: Layout,
    clock: Clock,
    /// How many ends there were before it.
    number: u64,
    /// Whether a matched probe has taken it.
    is_held: bool,
}

/// A receive from any source that has been matched, and when its rank was told.
struct Wildcard {
    id: CallId,
    call: Call,
    sender: Rank,
    completed: Option<Stamp>,
}

pub(crate) struct Messages {
    sends: Map<Envelope, VecDeque<(End, SendMode)>>,
    receives: Map<CallId, End>,
    ends: u64,
    /// What the completion of a call will tell its rank, for each call that may be told something.
    news: Map<CallId, Option<Clock>>,
    /// The latest of each rank, kept only for stories.
    wildcards: Map<Rank, VecDeque<Wildcard>>,
    /// The ranks that have yet to call `MPI_Finalize`.
    running: u32,
}

impl Messages {
    pub(super) fn new(ranks: u32) -> Self {
        let (sends, receives, ends, news, wildcards) = Default::default();
        Self { sends, receives, ends, news, wildcards, running: ranks }
    }

    fn end(&mut self, id: CallId, call: &Call, buffer: &Buffer, clock: &Clock) -> End {
        self.ends += 1;
        let (call, layout, clock) = (call.clone(), buffer.layout.clone(), clock.clone());
        End { id, call, layout, clock, number: self.ends, is_held: false }
    }

    pub(super) fn send(
        &mut self,
        id: CallId,
        call: &Call,
        (buffer, mode): (&Buffer, SendMode),
        clock: &Clock,
        into: &mut Judgement,
    ) {
        let &Call::Send(_, envelope) = call else { unreachable!("only a send has a mode") };
        if mode == SendMode::Synchronous {
            self.news.insert(id, None);
        }
        let end = self.end(id, call, buffer, clock);
        self.sends.entry(envelope).or_default().push_back((end, mode));
        let could_have_won = |it: &&Wildcard| {
            it.sender != id.rank
                && it.call.takes(&envelope)
                && !it.completed.is_some_and(|stamp| clock.knows(stamp))
        };
        let rivals = self.wildcards.get(&envelope.to).into_iter().flatten().filter(could_have_won);
        into.pairings
            .iter_mut()
            .for_each(|all| all.extend(rivals.clone().map(|it| rival(it.id, id))));
    }

    pub(super) fn post(&mut self, id: CallId, call: &Call, buffer: &Buffer, clock: &Clock) {
        let end = self.end(id, call, buffer, clock);
        self.receives.insert(id, end);
        self.news.insert(id, None);
    }

    pub(super) fn pair(
        &mut self,
        Match { envelope, receive, overtaken }: Match,
        into: &mut Judgement,
    ) {
        let Some(receive) = receive else { return };
        let receive = self.receives.swap_remove(&receive).expect("a receive is posted first");
        let queue = self.sends.get_mut(&envelope).expect("a message is sent first");
        let (send, mode) = queue.remove(overtaken).expect("those that it overtook are there too");
        if queue.is_empty() {
            self.sends.swap_remove(&envelope);
        }
        if let Some(pairings) = &mut into.pairings {
            self.narrate(&send, &receive, envelope.tag, pairings);
        }
        into.findings.extend(judge(&send, mode, &receive));
        for (end, other) in [(&send, &receive), (&receive, &send)] {
            self.news.entry(end.id).and_modify(|news| *news = Some(other.clock.clone()));
        }
    }

    fn narrate(&mut self, send: &End, receive: &End, tag: u32, pairings: &mut Vec<Pairing>) {
        let (sender, receiver) = (send.id.rank, receive.id.rank);
        let is_wildcard = !matches!(receive.call, Call::Recv { from: Some(_), tag: Some(_), .. });
        let text = format!("takes {sender}'s message with tag {tag}");
        pairings.push(Pairing { receive: receive.id, send: send.id, is_wildcard, text });
        if is_wildcard {
            let rivals = self.unmatched().filter(|(envelope, _)| {
                envelope.to == receiver && envelope.from != sender && receive.call.takes(envelope)
            });
            pairings.extend(rivals.take(RIVALS_MAX).map(|(_, it)| rival(receive.id, it.id)));
            let latest = self.wildcards.entry(receiver).or_default();
            latest.truncate(RIVALS_MAX - 1);
            let call = receive.call.clone();
            latest.push_front(Wildcard { id: receive.id, call, sender, completed: None });
        }
    }

    /// The first of each envelope that no receive has taken.
    fn unmatched(&self) -> impl Iterator<Item = (&Envelope, &End)> {
        self.sends.iter().map(|(envelope, queue)| (envelope, &queue[0].0))
    }

    /// The earliest such message to `rank`, with its call.
    pub(crate) fn unreceived(&self, rank: Rank) -> Option<(Envelope, CallId, &'static str)> {
        let (envelope, send) =
            self.unmatched().filter(|it| it.0.to == rank).min_by_key(|it| it.1.number)?;
        Some((*envelope, send.id, send.call.function()))
    }

    fn is_awaited(&self, message: &Envelope) -> bool {
        self.receives.values().any(|it| it.id.rank == message.to && it.call.takes(message))
    }

    /// Whether the runtime has a message to deliver.
    pub(crate) fn is_any_deliverable(&self) -> bool {
        self.sends.keys().any(|envelope| self.is_awaited(envelope))
    }

    fn probed(&mut self, envelope: Envelope) -> &mut End {
        let mut sends = self.sends[&envelope].iter_mut().map(|(send, _)| send);
        sends.find(|send| !send.is_held).expect("a message is sent first")
    }

    pub(super) fn probe(&mut self, envelope: Envelope, clock: &mut Clock) {
        clock.join(&self.probed(envelope).clock);
    }

    pub(super) fn hold(&mut self, envelope: Envelope) {
        self.probed(envelope).is_held = true;
    }

    pub(super) fn complete(&mut self, id: CallId, clock: &mut Clock) {
        self.news.swap_remove(&id).flatten().inspect(|news| clock.join(news));
        let mut wildcards = self.wildcards.get_mut(&id.rank).into_iter().flatten();
        if let Some(wildcard) = wildcards.find(|it| it.id == id) {
            wildcard.completed = Some(clock.own.next());
        }
    }

    pub(super) fn cancel(&mut self, id: CallId, call: &Call) {
        self.receives.swap_remove(&id);
        if let Call::Send(_, envelope) = call {
            self.sends[envelope].retain(|(send, _)| send.id != id);
            if self.sends[envelope].is_empty() {
                self.sends.swap_remove(envelope);
            }
        }
    }

    pub(super) fn abandon(&mut self, id: CallId) {
        self.news.swap_remove(&id);
    }

    /// Counts a call of `MPI_Finalize`. After the last, no receive can be posted.
    pub(super) fn finalize(&mut self) -> Option<Finding> {
        self.running -= 1;
        let lost =
            self.unmatched().take_while(|_| self.running == 0).filter(|it| !self.is_awaited(it.0));
        let (Envelope { from, to, tag, .. }, send) = lost.min_by_key(|it| it.1.number)?;
        let message =
            format!("{to} calls MPI_Finalize, and never receives {from}'s message with tag {tag}");
        Some(Finding::program_error(message).involving(send.id, send.call.function()))
    }
}

fn rival(receive: CallId, send: CallId) -> Pairing {
    let text = format!("could as well have taken {}'s message, by its wildcard", send.rank);
    Pairing { receive, send, is_wildcard: true, text }
}

fn judge(send: &End, mode: SendMode, receive: &End) -> Option<Finding> {
    let (sender, sent, receiver, received) =
        (send.id.rank, send.call.function(), receive.id.rank, receive.call.function());
    let finding = if let Some(mismatch) = receive.layout.mismatch(&send.layout) {
        let ([expected, given], place) = words_for(mismatch);
        let message = format!(
            "{receiver}'s {received} expects {expected} where {sender}'s {sent} has {given}{place}"
        );
        Finding::program_error(message).involving(receive.id, received).involving(send.id, sent)
    } else if mode == SendMode::Ready && send.number < receive.number {
        let message = format!("{sender} calls {sent} before {receiver} has posted the receive");
        Finding::program_error(message).involving(send.id, sent).involving(receive.id, received)
    } else {
        return None;
    };
    Some(finding)
}
