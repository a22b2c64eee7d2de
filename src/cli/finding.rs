//! A finding as a report shows it: the cause, the source lines and the next step, and then the story.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use indicatif::HumanCount;
use rankle_analysis::{Cause, FindingGroup, Story};
use rankle_mpi::{Blame, Finding, FindingKind, Output, Place, SourceLine};
use rankle_scenarios::{Scenario, Suppression};

use super::colour;
use super::saved::Saved;
use super::text::{counted, paragraph, table, visible};

const TRY_THE_MODEL: &str = "Build the program with `rankle cc` and search again. If it passes on that sound \
    library, suspect this one.";
const SOURCE_BYTES_MAX: u64 = 64 << 20;
const QUOTED_LINES_MAX: usize = 12;
const QUOTED_CHARS_MAX: usize = 160;

/// How much is told of a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Detail {
    Whole,
    WithoutStory,
}

fn title(finding: &Finding) -> String {
    let fault = match finding.blame {
        Blame::Runtime => "the runtime's fault",
        Blame::Program => "the program's fault",
        _ => "the runtime's fault or the program's",
    };
    format!("{} ({fault})", colour::paint(colour::BAD, finding.kind))
}

fn quoted(line: &[u8]) -> String {
    let line = String::from_utf8_lossy(line).replace('\t', " ");
    visible(&String::from_iter(line.trim_end().chars().take(QUOTED_CHARS_MAX)))
}

/// The text of that line, if its file is still there.
fn source_text(SourceLine { file, line, .. }: &SourceLine) -> Option<String> {
    let file = File::open(file.is_file().then_some(file)?).ok()?;
    let mut lines = BufReader::new(file.take(SOURCE_BYTES_MAX)).split(b'\n');
    Some(quoted(lines.nth(usize::try_from(line.checked_sub(1)?).ok()?)?.ok()?.trim_ascii()))
}

/// The message, and the lines of source that it is about.
fn cause(finding: &Finding) -> String {
    let mut rows = Vec::new();
    for Place { source, .. } in &finding.places {
        let row = source_text(source).map(|text| vec![visible(&format!("  {source}")), text]);
        if rows.len() < QUOTED_LINES_MAX {
            rows.extend(row.filter(|row| !rows.contains(row)));
        }
    }
    paragraph("  ", &finding.message) + &table(&rows)
}

/// One finding of a run.
pub(super) fn single(finding: &Finding, story: Option<Story>) -> String {
    let account = story.map(|story| format!("\n{}", story.account())).unwrap_or_default();
    format!("\n{}\n{}{account}", title(finding), cause(finding))
}

/// The last lines of each stream.
fn output(Output { stdout, stderr, .. }: &Output) -> String {
    let tail = |stream: &Vec<u8>| {
        let lines = Vec::from_iter(stream.split_inclusive(|&it| it == b'\n').map(quoted));
        let last = &lines[lines.len().saturating_sub(QUOTED_LINES_MAX)..];
        String::from_iter(last.iter().map(|line| format!("    | {line}\n")))
    };
    match [stdout, stderr].map(tail).concat() {
        lines if lines.is_empty() => "  The program wrote nothing.\n".into(),
        lines => format!("  The program's output ends with:\n{lines}"),
    }
}

fn next_step(finding: &Finding, scenario: &Scenario) -> &'static str {
    match (finding.blame, scenario.library(), scenario.executable()) {
        // What a real library does with its CPU is not seen, so it may have given the program wrong data.
        (Blame::Program, Some(_), _) if finding.kind == FindingKind::WrongValue => TRY_THE_MODEL,
        (Blame::Program, _, Some(_)) if finding.places.is_empty() && !finding.calls.is_empty() => {
            "Build the program with -g, so that the finding names its lines."
        }
        (Blame::Program, ..) => "Mend the program, and search again.",
        (Blame::Runtime, Some(_), _) => {
            "Build the program with `rankle cc` and search again. If it passes on that sound library, \
             report the bug with the program and the replay file."
        }
        (_, Some(_), _) => TRY_THE_MODEL,
        (Blame::Runtime, ..) => {
            "The fault is in the modelled library or machine. To try a change of that, add --stack, \
             --variant or --set to the replay command."
        }
        _ => {
            "Search again with `--stack osc-rdma`, which is sound. If it fails there too, suspect the program."
        }
    }
}

fn common_traits(Cause { traits, programs, doubt, .. }: &Cause) -> String {
    let needs = match traits {
        None => "no cause was sought".into(),
        Some(traits) if traits.is_empty() => "shrinking left nothing unusual".into(),
        Some(traits) => {
            format!(
                "shrinking left {}",
                Vec::from_iter(traits.iter().map(|it| visible(it))).join(", ")
            )
        }
    };
    paragraph(
        "  cause: ",
        &format!("{} failed in this way, and {needs}", counted(*programs, "program")),
    ) + &String::from_iter(doubt.iter().map(|it| paragraph("  the C file is not confirmed: ", it)))
}

fn files_and_commands(group: &FindingGroup, saved: &Saved) -> String {
    let mut text = String::new();
    text.extend(saved.program.iter().map(|file| format!("  program: {}\n", file.display())));
    text.extend(saved.output.iter().map(|file| format!("  output: {}\n", file.display())));
    text += &format!("  replay: {}\n", saved.replay_command());
    // gdb stops at the first finding of a run.
    let place = group.finding.places.last().filter(|_| group.recording.begins_with(&group.finding));
    let rank = place.map(|place| place.rank.0);
    text.extend(rank.map(|rank| format!("  debug: {}\n", saved.debug_command(rank))));
    text
}

/// One group of findings out of `schedules`.
pub(super) fn group(
    group: &FindingGroup,
    schedules: u64,
    detail: Detail,
    saved: Option<&Saved>,
) -> String {
    let (finding, scenario) = (&group.finding, &group.recording.scenario);
    let story = (detail == Detail::Whole).then(|| group.story());
    let share = format!("{} of {}", HumanCount(group.count), counted(schedules, "schedule"));
    let mut text = format!("\n{} in {share}\n{}", title(finding), cause(finding));
    let is_own_verdict = finding.kind == FindingKind::WrongValue && scenario.executable().is_some();
    if is_own_verdict {
        text += &output(&group.output);
    }
    let is_usage_error = is_own_verdict
        && finding.blame == Blame::Program
        && group.count == schedules
        && story.as_ref().is_some_and(Story::is_orderly);
    text += &match &group.cause {
        Some(cause) => {
            common_traits(cause)
                + &paragraph(
                    "  next: ",
                    "Run the commands at the top of the C file. It is fit to attach to a bug report.",
                )
        }
        None if is_usage_error => paragraph(
            "  next: ",
            "The program stopped by itself, with no sign of a race. Check its arguments, its input and its number of ranks.",
        ),
        None => paragraph("  next: ", next_step(finding, scenario)),
    };
    text.extend(saved.map(|saved| files_and_commands(group, saved)));
    if scenario.executable().is_some() && group.cause.is_none() {
        let lines = Suppression::of(finding).into_iter().map(|it| visible(&it.to_string()));
        text.extend(lines.map(|line| format!("  suppress: {line}\n")));
    }
    text.extend(story.filter(|_| !is_usage_error).map(|story| format!("\n{}", story.account())));
    text
}
