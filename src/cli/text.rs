//! The pieces that the reports are made of.

use std::ffi::OsString;

use indicatif::HumanCount;
use rankle_analysis::{Story, Suppressed};
use rankle_mpi::{Note, NoteKind, Outcome};
use rankle_scenarios::{Scenario, Suppression};

use super::{colour, finding};

const WIDTH: usize = 100;
const NAME_CHARS_MAX: usize = 60;

/// `text` after `label`, wrapped, with later lines indented to match.
pub(super) fn paragraph(label: &str, text: &str) -> String {
    let indent = " ".repeat(label.chars().count());
    let options = textwrap::Options::new(WIDTH).initial_indent(label).subsequent_indent(&indent);
    textwrap::fill(
        text,
        options.break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation),
    ) + "\n"
}

pub(super) fn counted(count: impl Into<u64>, noun: &str) -> String {
    let count = count.into();
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// `words`, quoted for a shell.
pub(super) fn command(words: impl IntoIterator<Item = OsString>) -> String {
    let words: Vec<_> = words.into_iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted")
}

/// `text`, with an escape for each character that a terminal would act on and not show.
pub(super) fn visible(text: &str) -> String {
    let shown = |c: char| {
        if matches!(c, '\'' | '"' | '\\') { c.to_string() } else { c.escape_debug().to_string() }
    };
    text.chars().map(shown).collect()
}

/// `text`, as a short name that is safe for a file.
pub(super) fn file_name(text: &str) -> String {
    let safe = text
        .chars()
        .take(NAME_CHARS_MAX)
        .map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
    Some(safe.skip_while(|&c| c == '-').collect())
        .filter(|name: &String| !name.is_empty())
        .unwrap_or("unnamed".into())
}

/// Indented rows, with their columns lined up.
pub(super) fn table(rows: &[Vec<String>]) -> String {
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|cell: &String| cell.chars().count())
            .max()
    };
    let widths: Vec<_> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}"));
        cells.collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

pub(super) fn stack(scenario: &Scenario) -> String {
    if let Some(library) = scenario.library() {
        return visible(&format!("the real {library}"));
    }
    let transports = scenario.stack().transports.in_use(scenario.cluster().nodes_in_use());
    let names = Vec::from_iter(transports.into_iter().map(|kind| kind.name()));
    format!("{} over {}", scenario.protocol().name(), names.join(", "))
}

/// What the verdict on a model of a real release must add.
pub(super) fn caveat(scenario: &Scenario) -> String {
    let release = scenario.stack().release.iter().filter(|_| scenario.library().is_none());
    String::from_iter(release.map(|release| {
        let text = format!(
            "This is a model of {}, with only those of its bugs that rankle knows. To run the real \
             library, build the program with its own mpicc and give that to rankle without --stack.",
            visible(release)
        );
        paragraph("", &text)
    }))
}

/// What was simulated: the scenario, the placement and the stack.
pub(super) fn heading(scenario: &Scenario) -> String {
    let variant = scenario.variant().map(|name| format!(", variant {name}")).unwrap_or_default();
    let cluster = scenario.cluster();
    let placement = format!(
        "{} on {}",
        counted(cluster.ranks, "rank"),
        counted(cluster.nodes_in_use(), "node")
    );
    format!("{}{variant}: {placement}, {}\n", scenario.name(), stack(scenario))
}

/// What a verdict covers: the liberties, the model and the paths taken.
pub(super) fn scope(scenario: &Scenario, paths: &[impl ToString]) -> String {
    let mut text = String::new();
    if !paths.is_empty() {
        text += &paragraph(
            "paths: ",
            &Vec::from_iter(paths.iter().map(ToString::to_string)).join("; "),
        );
    }
    if !scenario.stack().liberties.is_empty() {
        text += "schedules may take the liberties of any conforming MPI\n";
    }
    text + &caveat(scenario)
}

/// The findings, verdict and cost of one run. If it was traced, the first finding has its story.
pub(super) fn run(scenario: &Scenario, outcome: &Outcome) -> String {
    let mut text = String::new();
    for (place, finding) in outcome.findings.iter().enumerate() {
        if outcome.findings[..place].iter().all(|earlier| earlier.message != finding.message) {
            let has_story = place == 0 && !outcome.trace.is_empty();
            text += &finding::single(finding, has_story.then(|| Story::new(finding, outcome)));
        }
    }
    text += &notes(&outcome.notes);
    for (&number, &count) in &outcome.suppressed {
        let suppression = visible(&scenario.suppressions()[number].to_string());
        text += &format!("suppressed: {} by `{suppression}`\n", counted(count, "finding"));
    }
    if let Some(cause) = &outcome.cut_short {
        text += &format!("\n{}", paragraph("cut short: ", cause));
    }
    let (time, events) = (outcome.virtual_time.rounded(), counted(outcome.events, "event"));
    text + &format!(
        "\n{}{}: {time} of simulated time with start-up, {events}, digest {}\n",
        scope(scenario, &outcome.paths),
        colour::verdict(outcome.verdict()),
        outcome.digest
    )
}

/// The note that a suppressed finding has cut runs short, which even a brief verdict must have.
pub(super) fn unchecked<'a>(notes: impl IntoIterator<Item = &'a Note>) -> String {
    let note = notes.into_iter().find(|note| note.kind == NoteKind::EndedEarly);
    note.map(|note| paragraph("note: ", &note.message)).unwrap_or_default()
}

/// What each suppression has matched in a search.
pub(super) fn suppressed(all: &[(Suppression, Suppressed)]) -> String {
    let line = |(suppression, matched): &(Suppression, Suppressed)| {
        let suppression = visible(&suppression.to_string());
        let (findings, schedules) =
            (counted(matched.findings, "finding"), counted(matched.schedules, "schedule"));
        match matched.findings {
            0 => format!("unused suppression: `{suppression}` matched nothing\n"),
            _ => format!("suppressed: {findings} in {schedules} by `{suppression}`\n"),
        }
    };
    all.iter().map(line).collect()
}

pub(super) fn notes(notes: &[Note]) -> String {
    let gap = if notes.is_empty() { "" } else { "\n" };
    notes
        .iter()
        .fold(gap.into(), |all: String, note| all + &paragraph("note: ", &visible(&note.message)))
}
