//! The flags of Open MPI's and MPICH's launchers, which take one dash or two.

use std::path::PathBuf;

use rankle_scenarios::{Overrides, Source};
use rankle_sim_core::Map;

use crate::cli::ambient::MCA_PREFIX;
use crate::cli::arguments::assignment;
use crate::cli::output::warn;
use crate::cli::{Failure, program};

/// These change nothing that is simulated.
const IDLE_SWITCHES: &[&str] = &[
    "oversubscribe",
    "allow-run-as-root",
    "q",
    "quiet",
    "v",
    "verbose",
    "use-hwthread-cpus",
    "report-bindings",
    "tag-output",
    "l",
    "prepend-rank",
];
const IDLE_OPTIONS: &[&str] = &["bind-to", "timeout", "launcher", "iface", "prefix"];

#[derive(Default)]
struct Flags {
    overrides: Overrides,
    /// The slots of each host.
    hosts: Map<String, u32>,
    environment: Vec<(String, String)>,
    directory: PathBuf,
}

fn usage(cause: impl Into<String>) -> Failure {
    Failure::Usage(cause.into())
}

fn count(what: &str, text: &str) -> Result<u32, Failure> {
    text.trim()
        .parse()
        .ok()
        .filter(|&it| it > 0)
        .ok_or_else(|| usage(format!("{what} takes a whole number above 0, not {text:?}")))
}

/// The job that `words` describe.
pub(super) fn parse(words: &[String]) -> Result<Overrides, Failure> {
    let (mut flags, mut words) = (Flags::default(), words.iter().cloned().peekable());
    while let Some(word) = words.next_if(|it| it.starts_with('-')).filter(|it| it != "--") {
        let (flag, mut attached) = word
            .split_once('=')
            .map_or((&word[..], None), |(flag, value)| (flag, Some(value.to_owned())));
        flags.take(flag, &mut || {
            attached
                .take()
                .or_else(|| words.next())
                .ok_or_else(|| usage(format!("{flag} needs a value")))
        })?;
    }
    let command: Vec<_> = words.collect();
    if command.iter().any(|word| word == ":") {
        return Err(usage("a job of several programs, joined by `:`, is not supported"));
    }
    let mut executable =
        program::executable(&command).ok_or_else(|| usage("no program was given to run"))?;
    executable.directory.push(&flags.directory);
    executable.environment.extend(std::mem::take(&mut flags.environment));
    flags.overrides.executable = Some(executable);
    Ok(flags.placed())
}

impl Flags {
    fn take(
        &mut self,
        flag: &str,
        value: &mut dyn FnMut() -> Result<String, Failure>,
    ) -> Result<(), Failure> {
        match flag.trim_start_matches('-') {
            "n" | "np" | "c" => self.overrides.ranks = Some(count(flag, &value()?)?),
            "N" | "npernode" | "ppn" => {
                self.overrides.ranks_per_node = Some(count(flag, &value()?)?)
            }
            "H" | "host" | "hosts" => {
                value()?.split(',').try_for_each(|host| self.add_host(host))?
            }
            "hostfile" | "machinefile" | "f" => {
                let path = value()?;
                let file = Source::read(path.as_ref())?;
                for (line, number) in file.text().lines().zip(1..) {
                    let host = line.split('#').next().unwrap_or_default();
                    self.add_host(host)
                        .map_err(|cause| usage(format!("{path}:{number}: {cause}")))?;
                }
            }
            "map-by" => match Vec::from_iter(value()?.split(':'))[..] {
                ["ppr", ranks, "node", ..] => {
                    self.overrides.ranks_per_node = Some(count("ppr", ranks)?)
                }
                ["" | "slot" | "core" | "hwthread", ..] => {}
                _ => warn("that --map-by is not modelled, and ranks are placed in blocks"),
            },
            "mca" | "gmca" | "omca" | "pmixmca" | "prtemca" => self.set_mca(value()?, value()?),
            "x" => {
                let text = value()?;
                let inherited = || std::env::var(&text).ok().map(|value| (text.clone(), value));
                let variable = text
                    .split_once('=')
                    .map(|(name, value)| (name.into(), value.into()))
                    .or_else(inherited);
                variable.into_iter().for_each(|(name, value)| self.export(name, value));
            }
            "env" | "genv" => self.export(value()?, value()?),
            "wdir" | "wd" => self.directory = value()?.into(),
            "stack" => self.overrides.stack = Some(value()?),
            "set" => self.overrides.assignments.push(assignment(&value()?).map_err(usage)?),
            name if IDLE_SWITCHES.contains(&name) => {}
            name if IDLE_OPTIONS.contains(&name) => drop(value()?),
            _ => return Err(usage(format!("the launcher does not know the flag {flag}"))),
        }
        Ok(())
    }

    fn set_mca(&mut self, key: String, value: String) {
        self.overrides.mca.push((key, value));
    }

    fn export(&mut self, name: String, value: String) {
        name.strip_prefix(MCA_PREFIX)
            .into_iter()
            .for_each(|key| self.set_mca(key.into(), value.clone()));
        self.environment.push((name, value));
    }

    /// `name`, `name:2` or `name slots=2`. A host that is named again gains slots.
    fn add_host(&mut self, text: &str) -> Result<(), Failure> {
        let mut words = text.split_whitespace();
        let Some(host) = words.next() else { return Ok(()) };
        let given = words.find_map(|word| word.strip_prefix("slots="));
        let (name, slots) = host.split_once(':').unwrap_or((host, given.unwrap_or("1")));
        let total = self.hosts.entry(name.into()).or_default();
        *total = total.saturating_add(count("a host's count of slots", slots)?);
        Ok(())
    }

    /// As with the real launcher, each host is filled before the next, and with no host there is one.
    fn placed(self) -> Overrides {
        let Self { mut overrides, hosts, .. } = self;
        let (nodes, slots) = (
            hosts.len().max(1) as u32,
            hosts.values().fold(0, |sum: u32, &it| sum.saturating_add(it)),
        );
        if let Some(width) = overrides.ranks_per_node {
            overrides.ranks.get_or_insert(width.saturating_mul(nodes));
            return overrides;
        }
        let ranks = *overrides.ranks.get_or_insert(if hosts.is_empty() { 2 } else { slots });
        let fill = |left: &mut u32, &slots: &u32| {
            let taken = slots.min(*left);
            *left -= taken;
            (taken > 0).then_some(taken)
        };
        let filled: Vec<_> = hosts.values().scan(ranks, fill).collect();
        match filled.split_last() {
            Some((last, others))
                if ranks <= slots && others.iter().all(|it| it == &filled[0] && it >= last) =>
            {
                overrides.ranks_per_node = Some(filled[0]);
            }
            Some(_) if ranks <= slots => {
                warn("hosts of unequal size are not modelled, and the ranks are spread evenly");
                overrides.nodes = Some(filled.len() as u32);
            }
            _ => overrides.nodes = Some(nodes),
        }
        overrides
    }
}
