//! Says who waits for what when a run cannot finish.
//!
//! A call that MPI's rules give no reason to wait is the runtime's fault. If every call has a
//! reason, the program waits for itself. Either way the heart of the hang is a component of the
//! wait-for graph from which no edge leads out.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rankle_observation::Map;
use rankle_observation::{
    Blame, Call, CallId, Envelope, Finding, FindingKind, LockWord, Lookup, Rank, ThreadId,
};

use super::Checkers;
use super::excuse::{AWAITED_MAX, Excuse, Excuser};
use super::progress::Progress;

const DESCRIBED_MAX: usize = 3;

struct Waiter<'a> {
    id: CallId,
    call: &'a Call,
    excuse: Option<Excuse>,
    retry: Option<(LockWord, u64)>,
    lookup: Option<&'a Lookup>,
}

pub(super) fn diagnose(checkers: &Checkers) -> Option<Finding> {
    let progress = &checkers.progress;
    let (waiters, pollers) = who_waits(checkers);
    if waiters.is_empty() && pollers.is_empty() {
        return None;
    }
    let stuck = waiters.iter().any(|waiter| waiter.excuse.is_none());
    let spins = !pollers.is_empty() || waiters.iter().any(|waiter| waiter.retry.is_some());
    let blame = if pollers.iter().any(|thread| !progress.pollers[thread].calls_mpi) {
        Blame::Program
    } else if stuck {
        Blame::Runtime
    } else if pollers.iter().all(|thread| is_in_vain(checkers, *thread)) {
        Blame::Program
    } else {
        Blame::Unknown
    };

    // Whoever waits by the rules while others poll is only waiting for them.
    let suspects =
        waiters.iter().filter(|waiter| waiter.excuse.is_none() || (!stuck && pollers.is_empty()));
    let heart = heart(suspects, progress);
    let polls = pollers.iter().take(DESCRIBED_MAX).map(|thread| {
        let poller = &progress.pollers[thread];
        let how = if poller.calls_mpi { "" } else { ", outside MPI," };
        match (poller.cycles, &poller.condition) {
            (None, condition) => {
                format!("{thread} polls{how} until `{condition}`, and always finds the same")
            }
            (Some(0), call) => format!("{thread} polls{how} with {call}"),
            (Some(_), call) => {
                format!("{thread} polls{how} for ever with {call}: its registers and memory repeat")
            }
        }
    });
    let mut clauses: Vec<_> =
        heart.iter().map(|waiter| waiter.describe(progress)).chain(polls).collect();
    match waiters.len() + pollers.len() - clauses.len() {
        0 => {}
        1 => {
            let other = waiters.iter().find(|it| !heart.iter().any(|told| told.id == it.id));
            clauses.push(other.map_or("1 more rank waits".into(), |it| {
                format!("{} waits in {}", it.id.caller(), it.call.function())
            }));
        }
        others if waiters.iter().any(|it| it.id.thread > 0) => {
            clauses.push(format!("{others} more threads wait"));
        }
        others => clauses.push(format!("{others} more ranks wait")),
    }
    let receivers = heart.iter().filter(|it| it.excuse.is_some()).map(|it| it.id.rank);
    let mut receivers = receivers.chain(pollers.iter().map(|it| it.rank));
    let unreceived =
        receivers.find_map(|rank| checkers.program.as_ref()?.messages.unreceived(rank));
    clauses.extend(unreceived.map(|(Envelope { from, to, tag, .. }, ..)| {
        format!("{to} has not received {from}'s message with tag {tag}")
    }));
    let is_starved = |it: &&Waiter<'_>| it.excuse.is_none() && it.overtakings(progress) > 0;
    let kind = match (spins, heart.iter().any(is_starved)) {
        (false, _) => FindingKind::Deadlock,
        (true, false) => FindingKind::Livelock,
        (true, true) => FindingKind::Starvation,
    };
    let object = heart.iter().find_map(|waiter| waiter.retry).map(|(word, _)| word.object());
    let finding = Finding { object, ..Finding::new(kind, blame, clauses.join("; ")) };
    let mut calls = Vec::from_iter(heart.iter().map(|waiter| (waiter.id, waiter.call.function())));
    calls.extend(
        unreceived.map(|(_, id, function)| (id, function)).filter(|send| !calls.contains(send)),
    );
    Some(calls.into_iter().fold(finding, |finding, (id, function)| finding.involving(id, function)))
}

/// Whether the runtime is known to owe a polling loop nothing that could end it.
fn is_in_vain(
    Checkers { program, progress, waits, completion, .. }: &Checkers,
    thread: ThreadId,
) -> bool {
    let poller = &progress.pollers[&thread];
    let is_probed = |message: Envelope| {
        message.to == thread.rank
            && poller.probe.as_ref().is_some_and(|probe| probe.takes(&message))
    };
    poller.cycles.is_some()
        && program
            .as_ref()
            .is_some_and(|all| all.sees_matching() && !all.messages.is_any_deliverable())
        && !waits.in_flight().any(is_probed)
        && !completion.is_any_under_way()
}

/// The ranks that are blocked in one call, and those that go round a polling loop.
fn who_waits(checkers: &Checkers) -> (Vec<Waiter<'_>>, Vec<ThreadId>) {
    let Checkers { waits, progress, .. } = checkers;
    let goes_round = |thread: &ThreadId| {
        progress
            .pollers
            .get(thread)
            .is_some_and(|it| it.going_round || waits.inside(*thread).is_none())
    };
    let mut excuser = Excuser::new(checkers);
    let waiters = waits.blocked().filter(|(id, _)| !goes_round(&id.caller())).map(|(id, call)| {
        let lookup = waits.lookups.get(&id.rank);
        // Every rank publishes its keys in MPI_Init, so none can be blamed for a get that hangs.
        let excuse = excuser.excuse(id.rank, call).filter(|_| lookup.is_none());
        Waiter { id, call, excuse, retry: progress.retries.get(&id.rank).copied(), lookup }
    });
    let mut pollers: Vec<_> = progress.pollers.keys().copied().filter(goes_round).collect();
    pollers.sort();
    (waiters.collect(), pollers)
}

fn heart<'w, 'a>(
    suspects: impl Iterator<Item = &'w Waiter<'a>>,
    progress: &Progress,
) -> Vec<&'w Waiter<'a>> {
    let mut graph = DiGraph::new();
    let mut nodes = Map::<_, Vec<_>>::default();
    suspects
        .for_each(|waiter| nodes.entry(waiter.id.rank).or_default().push(graph.add_node(waiter)));
    for &node in nodes.values().flatten() {
        let awaited = graph[node].awaited(progress);
        for &thread in awaited.iter().filter_map(|rank| nodes.get(rank)).flatten() {
            graph.add_edge(node, thread, ());
        }
    }
    let is_sink = |component: &Vec<_>| {
        component
            .iter()
            .flat_map(|&node| graph.neighbors(node))
            .all(|next| component.binary_search(&next).is_ok())
    };
    let mut components = kosaraju_scc(&graph);
    components.iter_mut().for_each(|component| component.sort());
    // Of several, one that is known to wait on a word or a key says the most.
    let sink = components
        .into_iter()
        .filter(is_sink)
        .min_by_key(|it| (graph[it[0]].retry.is_none() && graph[it[0]].lookup.is_none(), it[0]));
    sink.into_iter().flatten().take(DESCRIBED_MAX).map(|node| graph[node]).collect()
}

impl Waiter<'_> {
    fn awaited(&self, progress: &Progress) -> Vec<Rank> {
        match (&self.excuse, &self.retry) {
            (Some(excuse), _) => excuse.ranks.clone(),
            (None, Some((word, _))) => {
                progress.holders(word).map(|(rank, _)| rank).take(AWAITED_MAX).collect()
            }
            (None, None) => Vec::new(),
        }
    }

    fn overtakings(&self, progress: &Progress) -> u32 {
        let times = self.retry.and_then(|(word, _)| progress.overtakings.get(&word).copied());
        // They are long past if it has retried in peace since.
        times.filter(|&times| times > progress.standstill(self.id.rank).futile_rounds).unwrap_or(0)
    }

    fn describe(&self, progress: &Progress) -> String {
        let (caller, function) = (self.id.caller(), self.call.function());
        if let Some((word, value)) = &self.retry {
            if let (None, times @ 1..) = (&self.excuse, self.overtakings(progress)) {
                return format!(
                    "{caller} retries {word} for ever in {function}, and others have taken it {times} times meanwhile"
                );
            }
            let own = progress.holders(word).find(|&(holder, _)| holder == caller.rank);
            let holder = match own.or_else(|| progress.holders(word).next()) {
                Some((_, kind)) if own.is_some() => {
                    format!("it waits for a lock that it holds itself, {kind}")
                }
                Some((holder, kind)) => format!("{holder} holds it, {kind}"),
                None => "no rank holds it as a lock".into(),
            };
            return format!(
                "{caller} retries {word} for ever in {function} and finds {value:#x}: {holder}"
            );
        }
        if let Some(lookup) = self.lookup {
            return format!("{caller} waits in {function} on {lookup}, and no answer will come");
        }
        let Some(Excuse { awaits, ranks }) = &self.excuse else {
            return format!("{caller} is stuck in {}, though no rank owes it a call", self.call);
        };
        let whom = match self.call {
            Call::Thread(..) => "a thread of its own rank".into(),
            _ => ranks.first().map_or("any rank".into(), ToString::to_string),
        };
        let others = if ranks.len() > 1 { " and others" } else { "" };
        format!("{caller} waits in {function} for {whom}{others} {awaits}")
    }
}
