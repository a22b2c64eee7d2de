//! The files that list hosts: hostfiles in any launcher's form, and Open MPI's rankfiles.

use std::collections::{BTreeMap, BTreeSet};

use rankle_scenarios::Source;

use super::error::{LaunchError, Result, whole_number};
use super::hosts::{self, Host, Slots};

/// Alone on the first line, one of these heads a column. Read as a host, it would add a node.
const TITLES: &[&str] = &["hosts", "hostname", "hostnames", "hostfile", "nodes", "machines"];

#[derive(Debug, Default)]
pub(super) struct Hostfile {
    pub(super) hosts: Vec<Host>,
    /// Whether a line is `host:count`, which only Hydra reads.
    pub(super) has_hydra_counts: bool,
    /// The hosts that a line has given `slots=`.
    sized: BTreeSet<String>,
}

impl Hostfile {
    pub(super) fn read(path: &str) -> Result<Self> {
        let (source, mut file) = (Source::read(path.as_ref())?, Self::default());
        for (place, line) in lines(&source) {
            file.add_line(line, &place).map_err(|cause| cause.at(place))?;
        }
        if file.hosts.is_empty() { Err(LaunchError::NoHosts.at(path)) } else { Ok(file) }
    }

    fn add_line(&mut self, line: &str, place: &str) -> Result {
        let title = line.trim_end_matches(':').to_lowercase();
        if self.hosts.is_empty() && TITLES.contains(&title.as_str()) {
            return Err(LaunchError::Title(line.into()));
        }
        let line = trim_around_equals(line);
        let mut words = line.split_whitespace();
        let list = words.next().unwrap_or_default();
        let mut named = hosts::parse_list(list, place)?;
        let (slots, max_slots) = limits(words)?;
        for host in &mut named {
            if slots.is_some() && !self.sized.insert(host.name.clone()) {
                return Err(LaunchError::SlotsGivenTwice(host.name.clone()));
            }
            host.max_slots = max_slots;
            match (host.slots, slots.or(max_slots)) {
                (Slots::Stated(_), Some(_)) if slots.is_some() => {
                    return Err(LaunchError::SlotsGivenTwice(host.name.clone()));
                }
                (Slots::Stated(_), _) => self.has_hydra_counts = true,
                (_, Some(slots)) => host.slots = Slots::Stated(slots),
                (_, None) if !list.contains(['[', ',', '*']) => host.slots = Slots::Cores,
                (_, None) => {}
            }
        }
        self.hosts.append(&mut named);
        hosts::require_room(self.hosts.len())
    }
}

/// The `slots` and the `max_slots` among the words after a host's name.
fn limits<'a>(words: impl Iterator<Item = &'a str>) -> Result<(Option<u32>, Option<u32>)> {
    let (mut slots, mut max_slots) = (None, None);
    for word in words {
        let unknown =
            || LaunchError::expected("slots=N or max_slots=N after the host's name", word);
        let (key, value) = word.split_once('=').ok_or_else(unknown)?;
        match key.to_lowercase().replace('-', "_").as_str() {
            "slots" | "count" | "cpu" => slots = Some(whole_number(value)?),
            "max_slots" | "slots_max" | "max_count" | "count_max" | "max_cpu" | "cpu_max" => {
                max_slots = Some(whole_number(value)?);
            }
            // These say how to reach a real host, and how to bind on it.
            "username" | "user_name" | "user" | "port" | "ifhn" | "binding" => {}
            _ => return Err(unknown()),
        }
    }
    Ok((slots, max_slots))
}

/// The host of each rank, from lines such as `rank 0=X slot=1`.
pub(super) fn read_rankfile(path: &str) -> Result<Vec<String>> {
    let (source, mut placed) = (Source::read(path.as_ref())?, BTreeMap::new());
    for (place, line) in lines(&source) {
        let (rank, host) = rank_line(line).map_err(|cause| cause.at(&place))?;
        if placed.insert(rank, host).is_some() {
            return Err(LaunchError::RankRepeated(rank).at(place));
        }
    }
    match (0..placed.len().max(1) as u32).find(|rank| !placed.contains_key(rank)) {
        Some(rank) => Err(LaunchError::RankMissing(rank).at(path)),
        None => Ok(placed.into_values().collect()),
    }
}

fn rank_line(line: &str) -> Result<(u32, String)> {
    let closed = trim_around_equals(line);
    let mut words = closed.split_whitespace();
    let assignment = words.next().filter(|it| it.eq_ignore_ascii_case("rank")).and(words.next());
    let (rank, host) = assignment
        .and_then(|it| it.split_once('='))
        .ok_or_else(|| LaunchError::expected("a line such as `rank 0=X slot=1`", line))?;
    Ok((whole_number(rank)?, hosts::host_name(host)?))
}

/// The lines that say something, without their comments, and the place of each.
fn lines(source: &Source) -> impl Iterator<Item = (String, &str)> {
    source.text().lines().zip(1..).filter_map(|(line, number): (_, u32)| {
        let line = line.split('#').next()?.split("//").next()?.trim();
        (!line.is_empty()).then(|| (format!("{}:{number}", source.origin()), line))
    })
}

/// `line` without the spaces round each `=`.
fn trim_around_equals(line: &str) -> String {
    line.split('=').map(str::trim).collect::<Vec<_>>().join("=")
}
