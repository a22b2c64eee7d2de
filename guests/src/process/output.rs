//! What the ranks write. Only one runs at a time, so whatever arrives is that one's.

use std::collections::BTreeMap;
use std::io::{self, Write};

use jiff::Timestamp;
use rankle_sim_core::Time;
use regex::bytes::Regex;

use super::clock::START_OF_2020;
use super::waits::duration;

/// Of each stream, no more than this is kept. All of it is matched and echoed.
const KEPT_BYTES_MAX: usize = 64 << 20;
/// So much of each rank's standard output is compared between schedules.
const COMPARED_BYTES_MAX: usize = 1 << 20;
/// A longer line is matched in pieces, which overlap by so much.
const LINE_BYTES_MAX: usize = 1 << 20;
const OVERLAP_BYTES: usize = 1 << 12;
/// Open MPI names the class of an error on its fourth line.
pub(crate) const COMPLAINTS_MAX: usize = 4;

/// Standard output or standard error.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stream {
    /// Standard output.
    Out,
    /// Standard error.
    Err,
}

/// Whether the output also goes to this process's own streams, as it is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Echo {
    /// It does not.
    #[default]
    Off,
    /// It does.
    On,
}

/// The lines of a rank's that are worth telling of.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Remarks {
    /// The first few on standard error that say something.
    pub complaints: Vec<Vec<u8>>,
    /// The first that matches the pattern.
    pub matched: Option<Vec<u8>>,
}

/// Gathers the output of one run.
#[derive(Default)]
pub struct Capture {
    pattern: Option<Regex>,
    prefix: Option<String>,
    echo: Echo,
    kept: [Vec<u8>; 2],
    pub(super) by_rank: BTreeMap<u32, Vec<u8>>,
    /// The line that each rank has begun on each stream.
    unfinished: BTreeMap<(u32, Stream), Line>,
    remarks: BTreeMap<u32, Remarks>,
}

#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    /// Of a very long line, how many bytes at the start have been through [`Capture::finish_line`].
    done: usize,
}

/// Who writes, and when.
#[derive(Clone, Copy)]
pub(super) struct Writer<'a> {
    pub(super) rank: u32,
    pub(super) host_name: &'a str,
    pub(super) now: Time,
}

impl Capture {
    /// It remarks on lines that match `pattern`, and puts `prefix` before each line. In that,
    /// `{rank}`, `{node}`, `{stream}` and `{time}` are filled in.
    pub fn new(pattern: Option<Regex>, prefix: Option<String>, echo: Echo) -> Self {
        Self { pattern, prefix, echo, ..Self::default() }
    }

    pub(super) fn add(&mut self, writer: Writer<'_>, stream: Stream, bytes: &[u8]) {
        if stream == Stream::Out {
            let own = self.by_rank.entry(writer.rank).or_default();
            own.extend(&bytes[..bytes.len().min(COMPARED_BYTES_MAX - own.len())]);
        }
        if self.prefix.is_none() {
            self.emit(stream, bytes);
        }
        let mut line = self.unfinished.remove(&(writer.rank, stream)).unwrap_or_default();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            line.bytes.extend(piece);
            if piece.ends_with(b"\n") {
                self.finish_line(writer, stream, &std::mem::take(&mut line));
            } else if line.bytes.len() > LINE_BYTES_MAX {
                self.finish_line(writer, stream, &line);
                line.bytes.drain(..line.bytes.len() - OVERLAP_BYTES);
                line.done = OVERLAP_BYTES;
            }
        }
        if !line.bytes.is_empty() {
            self.unfinished.insert((writer.rank, stream), line);
        }
    }

    /// Takes a rank's unfinished lines as finished, since it will write no more.
    pub(super) fn close(&mut self, writer: Writer<'_>) {
        for stream in [Stream::Out, Stream::Err] {
            if let Some(line) = self.unfinished.remove(&(writer.rank, stream)) {
                self.finish_line(writer, stream, &line);
            }
        }
    }

    fn finish_line(&mut self, writer: Writer<'_>, stream: Stream, line: &Line) {
        if let Some(prefix) = &self.prefix {
            let prefix = if line.done == 0 { fill(prefix, writer, stream) } else { String::new() };
            self.emit(stream, &[prefix.as_bytes(), &line.bytes[line.done..]].concat());
        }
        let text = line.bytes.strip_suffix(b"\n").unwrap_or(&line.bytes);
        let text = text.strip_suffix(b"\r").unwrap_or(text);
        if text.is_empty() {
            return;
        }
        let Remarks { complaints, matched } = self.remarks.entry(writer.rank).or_default();
        let is_rule = text.iter().all(u8::is_ascii_punctuation);
        if stream == Stream::Err && !is_rule && complaints.len() < COMPLAINTS_MAX {
            complaints.push(text.to_vec());
        }
        if matched.is_none() && self.pattern.as_ref().is_some_and(|it| it.is_match(text)) {
            *matched = Some(text.to_vec());
        }
    }

    fn emit(&mut self, stream: Stream, bytes: &[u8]) {
        // One byte past the limit shows that there was more.
        let kept = &mut self.kept[stream as usize];
        kept.extend(&bytes[..bytes.len().min(KEPT_BYTES_MAX + 1 - kept.len())]);
        // A reader that has gone, such as `head`, does not end the run.
        let _ = match (self.echo, stream) {
            (Echo::Off, _) => Ok(()),
            (Echo::On, Stream::Out) => io::stdout().write_all(bytes).and(io::stdout().flush()),
            (Echo::On, Stream::Err) => io::stderr().write_all(bytes),
        };
    }

    /// What has been remarked of a rank since this was last called.
    pub(super) fn remarks(&mut self, rank: u32) -> Remarks {
        self.remarks.remove(&rank).unwrap_or_default()
    }

    /// Takes what is kept of a stream.
    pub(super) fn take(&mut self, stream: Stream) -> Vec<u8> {
        let mut bytes = std::mem::take(&mut self.kept[stream as usize]);
        if bytes.len() > KEPT_BYTES_MAX {
            bytes.truncate(KEPT_BYTES_MAX);
            let limit = KEPT_BYTES_MAX >> 20;
            bytes.extend(format!("\n[rankle keeps only the first {limit} MiB]\n").bytes());
        }
        bytes
    }
}

fn fill(prefix: &str, Writer { rank, host_name, now }: Writer<'_>, stream: Stream) -> String {
    let date = Timestamp::UNIX_EPOCH + (START_OF_2020 + duration(now));
    prefix
        .replace("{rank}", &rank.to_string())
        .replace("{node}", host_name)
        .replace("{stream}", if stream == Stream::Out { "stdout" } else { "stderr" })
        .replace("{time}", &date.strftime("%a %b %e %H:%M:%S %Y").to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn writer(rank: u32) -> Writer<'static> {
        Writer { rank, host_name: "node0", now: Time::from_secs(61) }
    }

    #[test]
    fn lines_of_two_ranks_get_their_own_prefixes_and_do_not_mix() {
        let mut capture = Capture::new(None, Some("{time}[{rank}]<{stream}>:".into()), Echo::Off);
        capture.add(writer(0), Stream::Out, b"one ");
        capture.add(writer(1), Stream::Out, b"other\n");
        capture.add(writer(0), Stream::Out, b"line\n");
        assert_eq!(
            String::from_utf8(capture.take(Stream::Out)).unwrap(),
            "Wed Jan  1 00:01:01 2020[1]<stdout>:other\nWed Jan  1 00:01:01 2020[0]<stdout>:one line\n"
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            ..ProptestConfig::default()
        })]

        #[test]
        fn a_match_is_found_however_the_line_is_cut_and_ended(
            padding in prop_oneof![0..100usize, LINE_BYTES_MAX - 8..LINE_BYTES_MAX + 8],
            cut in 1..8usize,
            ending in prop::sample::select(vec!["", "\n", "\r\n"]),
        ) {
            let mut capture = Capture::new(Regex::new("FAILED$").ok(), None, Echo::Off);
            capture.add(writer(0), Stream::Out, &vec![b'x'; padding]);
            for piece in format!("FAILED{ending}").as_bytes().chunks(cut) {
                capture.add(writer(0), Stream::Out, piece);
            }
            capture.close(writer(0));
            prop_assert!(capture.remarks(0).matched.is_some());
        }
    }
}
