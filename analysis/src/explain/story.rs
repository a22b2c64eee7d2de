//! The account of one finding, in words.

use std::fmt;

use rankle_mpi::{Finding, NoteKind, Outcome};
use rankle_sim_core::{Actor, RecordKind, Time};

use super::selection::Selection;

const WIDTH: usize = 100;
/// With a title, a story fits a terminal of 25 lines.
const LINES_MAX: usize = 24;
const EVENTS_MAX: usize = 18;

/// How a finding came about: the few events that matter, what opened the race, and the guarantee
/// that was broken. It shows as at most 24 lines, unless the finding's own message is longer.
#[derive(Debug, Clone)]
pub struct Story {
    pub(super) finding: Finding,
    /// In time order.
    pub(super) events: Vec<Event>,
    deviations: usize,
    is_orderly: bool,
}

#[derive(Debug, Clone)]
pub(super) struct Event {
    /// Since the event before.
    pub(super) gap: Time,
    pub(super) actor: Actor,
    pub(super) kind: RecordKind,
    /// Events of one MPI call share a letter.
    pub(super) call: Option<char>,
    pub(super) text: String,
    /// The event of the story that led to it.
    pub(super) after: Option<usize>,
    /// Whether it is an access to a window by one of the calls that the finding names.
    pub(super) races: bool,
}

impl Story {
    /// The story of one of the findings of `outcome`. Without a trace, it has no events.
    pub fn new(finding: &Finding, outcome: &Outcome) -> Self {
        let deviations = outcome.decisions.len();
        let may_race = |kind| matches!(kind, RecordKind::Access | RecordKind::WildcardMatch);
        let is_orderly = deviations == 0
            && outcome.notes.iter().all(|note| note.kind != NoteKind::Unseen)
            && finding.record.is_some_and(|end| {
                !outcome.trace[..end.index()].iter().any(|it| may_race(it.kind))
            });
        let mut story =
            Self { finding: finding.clone(), events: Vec::new(), deviations, is_orderly };
        let Some(selection) = Selection::new(finding, &outcome.trace) else { return story };
        let ranking = selection.ranking(finding);
        for len in (1..=ranking.len().min(EVENTS_MAX)).rev() {
            let mut told = ranking[..len].to_vec();
            told.sort_unstable();
            story.events = events(&selection, &told, finding);
            if story.to_string().lines().count() <= LINES_MAX {
                break;
            }
        }
        story
    }

    /// Whether the finding came on the nominal schedule, before any access to a window or any
    /// wildcard receive, in a run of which nothing is known to have gone unseen.
    pub fn is_orderly(&self) -> bool {
        self.is_orderly
    }

    /// What took the run off the nominal schedule.
    pub(super) fn opening(&self) -> String {
        let shown = self.events.iter().filter(|it| it.kind == RecordKind::Decision).count();
        match self.deviations {
            0 => "nothing unusual: it fails on the nominal schedule.".into(),
            1 if shown == 1 => "the one deviation from the nominal schedule, marked ~.".into(),
            all if all == shown => {
                format!("the {all} deviations from the nominal schedule, marked ~.")
            }
            all => format!(
                "{all} deviations from the nominal schedule, of which {shown} are marked ~."
            ),
        }
    }
}

fn events(selection: &Selection<'_>, told: &[usize], finding: &Finding) -> Vec<Event> {
    let trace = selection.trace;
    let entries: Vec<_> = told.iter().filter(|&&it| trace[it].kind == RecordKind::Enter).collect();
    let event = |(nth, &place): (usize, &usize)| {
        let (record, call) = (&trace[place], selection.call[place]);
        let text = match (record.kind, selection.repeats[place]) {
            (RecordKind::Finding, _) => format!("has the finding: {}", finding.kind),
            (_, repeats @ 4..) => format!("{} ({repeats} times in all)", record.phrase()),
            _ => record.phrase(),
        };
        let letter = entries.iter().zip('A'..='Z').find(|(entry, _)| Some(***entry) == call);
        Event {
            gap: record.time - trace[told[nth.saturating_sub(1)]].time,
            actor: record.actor,
            kind: record.kind,
            call: letter.filter(|_| record.kind != RecordKind::Finding).map(|(_, letter)| letter),
            text,
            after: selection.predecessor(place, told),
            races: record.kind == RecordKind::Access
                && call.is_some_and(|it| selection.involved.contains(&it)),
        }
    };
    told.iter().enumerate().map(event).collect()
}

impl Event {
    pub(super) fn mark(&self) -> char {
        match self.kind {
            RecordKind::Finding => '!',
            RecordKind::Decision => '~',
            _ => ' ',
        }
    }
}

fn paragraph(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.chars().count());
    let options = textwrap::Options::new(WIDTH)
        .initial_indent(label)
        .subsequent_indent(&indent)
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::fill(text, options) + "\n"
}

impl Story {
    /// All that it shows after the finding's own message.
    pub fn account(&self) -> String {
        let mut text = String::new();
        let width = self.events.iter().map(|it| it.actor.to_string().len()).max().unwrap_or(0);
        for event in &self.events {
            let gap = if event.gap == Time::ZERO {
                String::new()
            } else {
                format!("+{}", event.gap.rounded())
            };
            let call = event.call.map_or("   ".into(), |letter| format!("[{letter}]"));
            text += &paragraph(
                &format!("  {} {gap:>8} {call} {:<width$} ", event.mark(), event.actor),
                &event.text,
            );
        }
        if !self.events.is_empty() {
            text += &paragraph(
                "  ",
                "(A letter is one MPI call and what it set in motion. Each time is since the line above.)",
            );
        }
        text + &paragraph("  opened by: ", &self.opening())
            + &paragraph("  guarantee: ", &self.finding.guarantee())
    }
}

impl fmt::Display for Story {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}", paragraph("  ", &self.finding.message), self.account())
    }
}
