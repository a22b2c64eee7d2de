//! Says who waits for what when a run cannot finish.
//!
//! A call that MPI's rules give no reason to wait is the runtime's fault. If every call has a
//! reason, the program waits for itself, and the heart of the hang is a component of the wait-for
//! graph from which no edge leads out.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rankle_sim_core::Map;

use super::waits::{Absentees, Excuse};
use super::{Epochs, Waits};
use crate::observation::{Blame, Call, CallId, Finding, FindingKind};

const DESCRIBED_MAX: usize = 3;

struct Waiter<'a> {
    id: CallId,
    call: &'a Call,
    excuse: Option<Excuse>,
}

pub(super) fn diagnose(waits: &Waits, epochs: &Epochs) -> Option<Finding> {
    let graph = wait_for_graph(waits, epochs);
    let stuck: Vec<_> = graph.node_indices().filter(|&node| graph[node].excuse.is_none()).collect();
    let (blame, mut heart) = if stuck.is_empty() {
        // Components come sinks first.
        (Blame::Program, kosaraju_scc(&graph).into_iter().next()?)
    } else {
        (Blame::Runtime, stuck)
    };
    heart.sort();
    heart.truncate(DESCRIBED_MAX);
    let mut clauses: Vec<_> = heart.iter().map(|&node| graph[node].describe()).collect();
    match graph.node_count() - heart.len() {
        0 => {}
        1 => clauses.push("1 more rank waits".into()),
        others => clauses.push(format!("{others} more ranks wait")),
    }
    let finding = Finding::new(FindingKind::Deadlock, blame, clauses.join("; "));
    let involve = |finding: Finding, &node: &NodeIndex| {
        finding.involving(graph[node].id, graph[node].call.function())
    };
    Some(heart.iter().fold(finding, involve))
}

fn wait_for_graph<'a>(waits: &'a Waits, epochs: &Epochs) -> DiGraph<Waiter<'a>, ()> {
    let (messages, mut absentees) = (waits.in_flight_to(), Absentees::default());
    let (mut graph, mut nodes) = (DiGraph::new(), Map::default());
    for (id, call) in waits.blocked() {
        let messages = messages.get(&id.rank).map_or(&[][..], Vec::as_slice);
        let excuse = waits.excuse(id.rank, call, epochs, messages, &mut absentees);
        nodes.insert(id.rank, graph.add_node(Waiter { id, call, excuse }));
    }
    for &waiter in nodes.values() {
        let awaited = graph[waiter].excuse.iter().flat_map(|excuse| &excuse.ranks);
        for awaited in awaited.filter_map(|rank| nodes.get(rank)).collect::<Vec<_>>() {
            graph.add_edge(waiter, *awaited, ());
        }
    }
    graph
}

impl Waiter<'_> {
    fn describe(&self) -> String {
        let (rank, function) = (self.id.rank, self.call.function());
        match &self.excuse {
            None => format!("{rank} is stuck in {}, though no rank owes it a call", self.call),
            Some(Excuse { awaits, ranks }) => {
                let whom = ranks.first().map_or("any rank".into(), ToString::to_string);
                let others = if ranks.len() > 1 { " and others" } else { "" };
                format!("{rank} waits in {function} for {whom}{others} {awaits}")
            }
        }
    }
}
