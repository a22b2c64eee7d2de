//! Hosts, as a flag, a file or an allocation names them.

use std::net::IpAddr;
use std::rc::Rc;

use super::error::{LaunchError, Result, count, whole_number};
use super::nodelist;

pub(super) const HOSTS_MAX: usize = 100_000;
pub(super) const LOCALHOST: &str = "localhost";

/// One mention of a host.
#[derive(Debug, Clone)]
pub(super) struct Host {
    pub(super) name: String,
    pub(super) slots: Slots,
    pub(super) max_slots: Option<u32>,
    /// The flag, or the file and line.
    pub(super) origin: Rc<str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Slots {
    Stated(u32),
    /// A name in a list.
    Listed,
    /// A name alone on a hostfile's line, which to Open MPI has a slot for each core.
    Cores,
}

impl Slots {
    /// What a mention is worth when cores are not counted.
    pub(super) fn or_one(self) -> u32 {
        match self {
            Self::Stated(slots) => slots,
            Self::Listed | Self::Cores => 1,
        }
    }
}

/// A list such as `X,Y:2,node[01-04]:8`.
pub(super) fn parse_list(list: &str, origin: &str) -> Result<Vec<Host>> {
    let (mut hosts, origin) = (Vec::new(), Rc::<str>::from(origin));
    for item in nodelist::items(list) {
        let (names, slots) = match item.rsplit_once(':') {
            _ if item.parse::<IpAddr>().is_ok() => (item, Slots::Listed),
            Some((names, "*" | "auto")) => (names, Slots::Cores),
            Some((names, slots)) => (names, Slots::Stated(whole_number(slots)?)),
            None => (item, Slots::Listed),
        };
        let (names, times) = names.split_once('*').unwrap_or((names, "1"));
        let times = count(times)? as usize;
        for name in nodelist::expand(names)? {
            let host =
                Host { name: host_name(&name)?, slots, max_slots: None, origin: origin.clone() };
            require_room(hosts.len() + times)?;
            hosts.extend(std::iter::repeat_n(host, times));
        }
    }
    if hosts.is_empty() { Err(LaunchError::NoHosts) } else { Ok(hosts) }
}

pub(super) fn require_room(hosts: usize) -> Result {
    if hosts > HOSTS_MAX { Err(LaunchError::TooManyHosts) } else { Ok(()) }
}

/// Without its user, and with one name for the local host.
pub(super) fn host_name(text: &str) -> Result<String> {
    let name = text.rsplit_once('@').map_or(text, |(_user, name)| name);
    let is_word = name.starts_with(char::is_alphanumeric)
        && name.contains(char::is_alphabetic)
        && name.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it));
    match name.parse::<IpAddr>() {
        Ok(address) if address.is_loopback() => Ok(LOCALHOST.into()),
        Err(_) if !is_word => Err(LaunchError::expected("a host name", text)),
        _ if name.eq_ignore_ascii_case(LOCALHOST) => Ok(LOCALHOST.into()),
        _ => Ok(name.into()),
    }
}

/// `hosts` with the counts of `SLURM_TASKS_PER_NODE`, such as `2(x3),1`.
pub(super) fn with_tasks_per_node(mut hosts: Vec<Host>, tasks: &str) -> Result<Vec<Host>> {
    let mismatch = || LaunchError::expected("a count for each node of the allocation", tasks);
    let mut uncounted = hosts.iter_mut();
    for run in tasks.split(',') {
        let (slots, nodes) = run.trim_end_matches(')').split_once("(x").unwrap_or((run, "1"));
        for _ in 0..count(nodes)? {
            uncounted.next().ok_or_else(mismatch)?.slots = Slots::Stated(whole_number(slots)?);
        }
    }
    if uncounted.next().is_some() { Err(mismatch()) } else { Ok(hosts) }
}
