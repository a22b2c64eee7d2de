//! A phase of messages.
//!
//! Every rank takes its part in them in one order, so they cannot deadlock, and each receive can match
//! only the message that it is meant for.

use super::payload::Payload;
use super::{Sampler, any_wait, on_each};

const ELEMENTS_MAX: usize = 40_000;

/// One end of a message.
struct End {
    rank: usize,
    /// The steps that start it, and those that are left for the end of the phase.
    steps: [Vec<String>; 2],
}

impl End {
    /// `call` is its step, without the closing parenthesis. `sequel` follows its completion.
    fn new(
        rank: usize,
        preparation: Vec<String>,
        call: &str,
        request: Option<(String, String)>,
        sequel: Vec<String>,
    ) -> Self {
        let steps = match request {
            None => [[preparation, vec![format!("{call})")], sequel].concat(), Vec::new()],
            Some((name, wait)) => [
                [preparation, vec![format!("{call}, request: {name:?})")]].concat(),
                [vec![wait], sequel].concat(),
            ],
        };
        Self { rank, steps }
    }
}

/// The name of a request and the step that awaits it, if one is drawn or `is_needed`.
fn any_request(sampler: &mut Sampler, name: String, is_needed: bool) -> Option<(String, String)> {
    let (is_drawn, wait) = (sampler.one_in(2) & sampler.keeps(), any_wait(sampler, &name));
    (is_drawn || is_needed).then_some((name, wait))
}

/// The sender's end and the receiver's. A message that `waits` is received only when all have been sent.
fn message(sampler: &mut Sampler, ranks: usize, waits: bool) -> [End; 2] {
    let payload = Payload::contiguous(sampler, ELEMENTS_MAX).with_any_strides(sampler);
    let [from, to] = [(); 2].map(|()| sampler.between(0, ranks - 1));
    let to = sampler.pick(&[to, to, 0]);
    // A receive from any source tells its message by the tag, and one of any tag by its place in line.
    let (id, exact) = (payload.id, format!("from: {from}, tag: {}", payload.id));
    let envelope = match sampler.between(0, 3) {
        0 => format!("tag: {id}"),
        1 if !waits => format!("from: {from}"),
        _ => exact.clone(),
    };
    let envelope = sampler.or_plain(envelope, exact);
    let mode = if sampler.one_in(4) & sampler.keeps() { "Synchronous" } else { "Standard" };

    let ((filling, source), (clearing, room)) = (payload.source(from, 1), payload.room(1));
    let send = format!("Send(buffer: {source:?}, to: {to}, tag: {id}, mode: {mode}");
    let sending = any_request(sampler, format!("send{id}"), waits || from == to);
    let overwrite = sampler.or_plain(vec![payload.overwrite()], Vec::new());
    let receiving = any_request(sampler, format!("receive{id}"), false);
    let (receive, checks) =
        (format!("Recv(buffer: {room:?}, {envelope}"), payload.receipt(payload.part(from, 0)));
    [
        End::new(from, filling, &send, sending, overwrite),
        End::new(to, clearing, &receive, receiving, checks),
    ]
}

pub(super) fn phase(sampler: &mut Sampler, ranks: usize) -> Vec<String> {
    let waits = sampler.one_in(3);
    let (mut ends, mut late_ends) = (Vec::new(), Vec::new());
    for _ in 0..sampler.between(1, 8) {
        let (is_kept, [sender, receiver]) = (sampler.keeps(), message(sampler, ranks, waits));
        if is_kept {
            ends.push(sender);
            if waits { &mut late_ends } else { &mut ends }.push(receiver);
        }
    }
    ends.extend(late_ends.into_iter().rev());
    let mut steps = on_each(ranks, |rank| {
        let own = || ends.iter().filter(|end| end.rank == rank);
        (0..2).flat_map(|stage| own().flat_map(move |end| end.steps[stage].clone())).collect()
    });
    steps.extend((!ends.is_empty()).then(|| "Barrier()".into()));
    steps
}
