//! Findings that the user knows of, and that are only counted.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use rankle_mpi::{Finding, FindingKind, Place, SourceLine};
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::diagnostic::Problem;
use crate::{LoadError, Source};

const FORM: &str = "write KIND [in FUNCTION] [at FILE[:LINE]], as in `data-race at halo.c:42`";

/// One line of a suppression file, such as `data-race in MPI_Put at halo.c:42`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Suppression {
    /// `None` is written `*`.
    kind: Option<FindingKind>,
    /// A pattern for an MPI function, or for one of the program's.
    function: Option<String>,
    location: Option<Location>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Location {
    /// A pattern for the end of a path.
    file: String,
    lines: Option<RangeInclusive<u64>>,
}

impl Suppression {
    /// Those of a file, which has one to a line. A `#` starts a comment.
    pub fn read_all(source: &Source) -> Result<Vec<Self>, LoadError> {
        let (text, mut start, mut all) = (source.text(), 0, Vec::new());
        for line in text.split_inclusive('\n') {
            let code = without_comment(line).trim_end();
            if !code.is_empty() {
                let at_line = |it: Problem| it.at(source.origin(), text, start..start + code.len());
                all.push(Self::parse(code).map_err(at_line)?);
            }
            start += line.len();
        }
        Ok(all)
    }

    /// Narrow ones that together suppress `finding`.
    pub fn of(finding: &Finding) -> Vec<Self> {
        let narrow = |function: &str, location| Self {
            kind: Some(finding.kind),
            function: Some(function.to_owned()).filter(|it| !it.is_empty()),
            location,
        };
        let mut all = Vec::new();
        for place in stuck_places(finding) {
            let suppression =
                narrow(place.mpi_function().unwrap_or_default(), Some(Location::of(&place.source)));
            all.extend(Some(suppression).filter(|it| !all.contains(it)));
        }
        if all.is_empty() {
            all.push(match finding.places.last() {
                Some(place) => narrow("", Some(Location::of(&place.source))),
                None => narrow(finding.function, None),
            });
        }
        all
    }

    fn is_function(&self, name: &str) -> bool {
        // Fortran's names have no case, and C++'s come with their parameters.
        let name = name.split('(').next().unwrap_or(name);
        self.function.as_ref().is_none_or(|it| WildMatch::new_case_insensitive(it).matches(name))
    }

    fn is_place(&self, place: &Place) -> bool {
        let mut functions =
            place.mpi_function().into_iter().chain(place.source.function.as_deref());
        (self.function.is_none() || functions.any(|it| self.is_function(it)))
            && self.location.as_ref().is_none_or(|it| it.matches(&place.source))
    }

    /// Whether `finding` is of its kind, and one of its places has both its function and its location.
    fn matches(&self, finding: &Finding) -> bool {
        self.kind.is_none_or(|kind| kind == finding.kind)
            && (self.location.is_none() && self.is_function(finding.function)
                || finding.places.iter().any(|place| self.is_place(place)))
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let (kind, mut rest) = first_word(text);
        let names = FindingKind::ALL.map(FindingKind::name);
        let kind = match FindingKind::ALL.into_iter().find(|it| it.name() == kind) {
            None if kind.contains(':') => return Err(Problem::new("a kind has no `:`").help(FORM)),
            None if kind != "*" => return Err(Problem::unknown("kind of finding", kind, names)),
            known => known,
        };
        let mut function = None;
        if let ("in", after) = first_word(rest)
            && !after.is_empty()
        {
            let (name, after) = first_word(after);
            let bare = name.strip_suffix("()").filter(|it| !it.is_empty() && !it.ends_with(')'));
            (function, rest) = (Some(bare.unwrap_or(name).to_owned()), after);
        }
        let location = match first_word(rest) {
            ("", _) => None,
            ("at", place) if !place.is_empty() => Some(Location::parse(place)?),
            _ => {
                let cause =
                    format!("`{}` is neither `in FUNCTION` nor `at FILE`", rest.escape_debug());
                return Err(Problem::new(cause).help(FORM));
            }
        };
        if (kind, &function, &location) == (None, &None, &None) {
            return Err(Problem::new("`*` alone would suppress every finding").help(FORM));
        }
        Ok(Self { kind, function, location })
    }
}

/// A `#` within a word may be part of a file's name.
fn without_comment(line: &str) -> &str {
    let starts_word =
        |&place: &usize| line[..place].chars().next_back().is_none_or(char::is_whitespace);
    line.match_indices('#').map(|it| it.0).find(starts_word).map_or(line, |place| &line[..place])
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

impl Location {
    fn of(SourceLine { file, line, .. }: &SourceLine) -> Self {
        let name = file.file_name().unwrap_or(file.as_os_str()).to_string_lossy();
        let is_special = |it: char| it.is_whitespace() || it.is_control() || ":#".contains(it);
        Self { file: name.replace(is_special, "?"), lines: Some(*line..=*line) }
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let (file, lines) =
            text.rsplit_once(':').map_or((text, None), |it| (it.0, Some(it.1.trim())));
        let range = |lines: &str| {
            let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
            let range = first.trim().parse().ok().zip(last.trim().parse().ok()).map(|(a, b)| a..=b);
            range.filter(|range| !range.is_empty()).ok_or_else(|| {
                let cause =
                    format!("`{}` is not a line, or a range such as 40-60", lines.escape_debug());
                Problem::new(cause).help(FORM)
            })
        };
        if file.trim().is_empty() || file.contains(':') || file.contains(" in ") {
            return Err(
                Problem::new(format!("`{}` is not one file", file.escape_debug())).help(FORM)
            );
        }
        Ok(Self { file: file.trim().to_owned(), lines: lines.map(range).transpose()? })
    }

    fn matches(&self, source: &SourceLine) -> bool {
        // Either may have `./` in it.
        let whole = |path: &Path| PathBuf::from_iter(Path::new("/").join(path).components());
        let pattern = format!("*{}", whole(self.file.as_ref()).display());
        self.lines.as_ref().is_none_or(|lines| lines.contains(&source.line))
            && WildMatch::new(&pattern).matches(&whole(&source.file).to_string_lossy())
    }
}

impl fmt::Display for Suppression {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.kind.map_or("*", FindingKind::name))?;
        self.function.iter().try_for_each(|function| write!(out, " in {function}"))?;
        let Some(Location { file, lines }) = &self.location else { return Ok(()) };
        write!(out, " at {file}")?;
        match lines.clone().map(RangeInclusive::into_inner) {
            Some((first, last)) if first < last => write!(out, ":{first}-{last}"),
            Some((line, _)) => write!(out, ":{line}"),
            None => Ok(()),
        }
    }
}

impl FromStr for Suppression {
    type Err = LoadError;

    fn from_str(text: &str) -> Result<Self, LoadError> {
        Self::parse(text).map_err(Problem::alone)
    }
}

impl TryFrom<String> for Suppression {
    type Error = LoadError;

    fn try_from(text: String) -> Result<Self, LoadError> {
        text.parse()
    }
}

impl From<Suppression> for String {
    fn from(suppression: Suppression) -> Self {
        suppression.to_string()
    }
}

/// The places of a hang, but for those of ranks that have finished.
fn stuck_places(finding: &Finding) -> impl Iterator<Item = &Place> {
    finding.places.iter().filter(|place| finding.kind.is_hang() && place.deed != "MPI_Finalize")
}

/// The number of each of `suppressions` that matches `finding`. One hang may be several, so there are none
/// unless they cover every call that is stuck in it.
pub(crate) fn matching(suppressions: &[Suppression], finding: &Finding) -> Vec<usize> {
    let numbers =
        Vec::from_iter((0..suppressions.len()).filter(|&it| suppressions[it].matches(finding)));
    let is_covered = |place| numbers.iter().any(|&it| suppressions[it].is_place(place));
    if stuck_places(finding).all(is_covered) { numbers } else { Vec::new() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rankle_mpi::{Blame, Rank};

    use super::*;

    fn race() -> Finding {
        let place = |deed, line, function: &str| Place {
            rank: Rank(0),
            deed,
            source: SourceLine {
                file: "/src/./my app/halo.c".into(),
                line,
                function: Some(function.into()),
            },
        };
        let places = vec![place("MPI_Put", 42, "exchange"), place("store", 70, "grid::fill(int)")];
        let finding = Finding::new(FindingKind::DataRace, Blame::Program, String::new());
        Finding { function: "MPI_Put", places, ..finding }
    }

    #[test]
    fn all_the_parts_must_match_at_one_place() {
        let matches = |text: &str| text.parse::<Suppression>().unwrap().matches(&race());
        for text in [
            "data-race",
            "* in mpi_put",
            "data-race in exch*",
            "data-race in grid::fill() at halo.c:70",
            "data-race at ./my app/halo.c:40-45",
            "* at /src/*",
        ] {
            assert!(matches(text), "{text}");
        }
        for text in [
            "deadlock",
            "data-race in MPI_Get",
            "data-race in store",
            "data-race in exchange at halo.c:70",
            "data-race at halo.c:43",
            "data-race at alo.c",
            "data-race at other/halo.c",
        ] {
            assert!(!matches(text), "{text}");
        }
        assert_eq!(matching(&Suppression::of(&race()), &race()), [0]);
    }

    #[test]
    fn a_hang_is_suppressed_only_if_every_stuck_call_is() {
        let mut hang = Finding { kind: FindingKind::Deadlock, ..race() };
        hang.places[1].deed = "MPI_Recv";
        let both = Suppression::of(&hang);
        assert_eq!((matching(&both, &hang), matching(&both[..1], &hang)), (vec![0, 1], vec![]));
        hang.places[1].deed = "MPI_Finalize";
        assert_eq!(
            (Suppression::of(&hang), matching(&both[..1], &hang)),
            (both[..1].to_vec(), vec![0])
        );
    }

    #[test]
    fn a_bad_line_is_shown_with_its_cause() {
        for (line, cause) in [
            ("datarace", "did you mean `data-race`"),
            ("race:halo.c", "a kind has no `:`"),
            ("data-race halo.c", "is neither"),
            ("data-race at halo.c:9-3", "is not a line"),
            ("data-race at halo.c:9:3", "is not one file"),
            ("data-race at halo.c in main", "is not one file"),
            ("data-race in", "is neither"),
            ("*", "every finding"),
        ] {
            let source = Source::new("known", &format!("# First.\r\n\r\n{line}  # Why.\r\n"));
            let error = Suppression::read_all(&source).unwrap_err().to_string();
            assert!(error.contains("known:3") && error.contains(cause), "{error}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(0), ..Default::default() })]

        #[test]
        fn what_is_read_is_written_to_mean_the_same(text in "(\\*|crash)( in [a*#()]{1,4})?( at [a-c.é /#]{1,5}(:[0-9](-[0-9])?)?)?") {
            if let Ok(read) = text.parse::<Suppression>() {
                prop_assert_eq!(read.to_string().parse::<Suppression>(), Ok(read));
            }
        }
    }
}
