//! The flags of Open MPI's `mpirun`, Hydra's `mpiexec` and Slurm's `srun`. Each takes one dash or two.

use rankle_guests::job::Stdin;
use rankle_guests::process::Files;

use super::error::{LaunchError, Result, count, whole_number};
use super::hostfile::{Hostfile, read_rankfile};
use super::hosts::{self, Host};
use super::labels::hydra_pattern;
use super::policy::{
    Distribution, MapBy, Mapping, NO_LOCAL_HOST, NO_TOPOLOGY, Oversubscription, Ranking,
};
use super::request::{AppContext, Dialect, Given, Request, Variables};
use super::words::Words;
use crate::cli::ambient::MCA_PREFIX;
use crate::cli::arguments::assignment;

/// These change nothing that is simulated. The options take a value.
#[rustfmt::skip]
const IDLE_SWITCHES: &[&str] = &[
    "allow-run-as-root", "q", "quiet", "v", "verbose", "use-hwthread-cpus", "report-bindings",
    "bind-to-core", "bind-to-socket", "noprefix", "enable-x", "disable-x", "disable-auto-cleanup",
    "print-all-exitcodes", "disable-hostname-propagation", "exclusive", "exact", "overlap",
    "overcommit", "O", "unbuffered", "u", "kill-on-bad-exit", "K", "report-state-on-timeout",
    "get-stack-traces",
];
#[rustfmt::skip]
const IDLE_OPTIONS: &[&str] = &[
    "bind-to", "timeout", "prefix", "cpu-set", "cpu-list", "cpus-per-proc", "cpus-per-rank",
    "membind", "cpu-bind", "cpu_bind", "mem-bind", "cpus-per-task", "mpi",
];
const IDLE_HYDRA_OPTIONS: &[&str] =
    &["launcher", "launcher-exec", "bootstrap", "bootstrap-exec", "iface", "demux", "topolib"];

/// The fields that the launcher's own flags decide.
const PLACEMENT_FIELDS: &[&str] =
    &["cluster.ranks", "cluster.nodes", "cluster.ranks_per_node", "cluster.node_of_rank"];

/// Whether one group of flags has the flag in hand.
enum Lookup {
    Taken,
    NotHere,
}

/// Which programs get a variable.
#[derive(Clone, Copy)]
enum Scope {
    Job,
    App,
}

struct Parser<'a> {
    words: Words,
    variables: &'a Variables,
    request: Request,
    /// The program whose flags are being read.
    app: AppContext,
    hosts_named: usize,
}

/// What `words` ask for, in an environment of `variables`.
pub(super) fn parse(words: &[String], variables: &Variables) -> Result<Request> {
    let (request, app, hosts_named) = Default::default();
    let mut parser = Parser { words: Words::new(words), variables, request, app, hosts_named };
    loop {
        while let Some(flag) = parser.words.flag() {
            parser.take(&flag).map_err(|cause| cause.at(&flag))?;
        }
        parser.app.command = parser.words.command();
        if parser.app.command.is_empty() {
            return Err(LaunchError::NoProgram);
        }
        parser.request.apps.push(std::mem::take(&mut parser.app));
        if !parser.words.has_another_program() {
            return Ok(parser.request);
        }
    }
}

impl Parser<'_> {
    fn take(&mut self, flag: &str) -> Result {
        let groups = [
            Self::take_hosts,
            Self::take_open_mpi_placement,
            Self::take_slurm_placement,
            Self::take_environment,
            Self::take_streams,
            Self::take_runtime,
        ];
        for group in groups {
            if let Lookup::Taken = group(self, flag)? {
                return self.words.end_flag();
            }
        }
        Err(LaunchError::UnknownFlag)
    }

    fn take_hosts(&mut self, flag: &str) -> Result<Lookup> {
        match name(flag) {
            "n" | "np" => self.app.ranks = Some(self.count()?),
            "c" => {
                self.clashes_with_srun(flag, "-n or --cpus-per-task");
                self.app.ranks = Some(self.count()?);
            }
            "H" | "host" => self.add_hosts(flag)?,
            "hostfile" | "machinefile" => self.add_hostfile()?,
            "default-hostfile" => self.set_mca("orte_default_hostfile")?,
            "hosts" | "hostlist" => {
                self.request.claim(Dialect::Hydra, flag)?;
                self.add_hosts(flag)?;
            }
            "f" => {
                self.request.claim(Dialect::Hydra, flag)?;
                self.add_hostfile()?;
            }
            "ppn" | "perhost" => {
                self.request.claim(Dialect::Hydra, flag)?;
                self.request.processes_per_node = Some(self.count()?);
            }
            "nolocal" | "skip-launch-node" => return Err(NO_LOCAL_HOST),
            "app" | "configfile" => {
                let path = self.words.value()?;
                self.words.include(&path)?;
            }
            _ => return Ok(Lookup::NotHere),
        }
        Ok(Lookup::Taken)
    }

    fn take_open_mpi_placement(&mut self, flag: &str) -> Result<Lookup> {
        let (words, request) = (&mut self.words, &mut self.request);
        match name(flag) {
            "map-by" | "mapby" => request.apply(MapBy::parse(&words.value()?)?, flag)?,
            "ppr" => request.apply(MapBy::parse(&format!("ppr:{}", words.value()?))?, flag)?,
            "rank-by" | "rankby" => request.rank_by(Ranking::parse(&words.value()?)?, flag)?,
            "N" => {
                let mapping = Mapping::PerNode(self.count()?);
                self.clashes_with_srun(flag, "--nodes or --ntasks-per-node");
                self.request.map_by(mapping, flag)?;
            }
            "npernode" => request.map_by(Mapping::PerNode(count(&words.value()?)?), flag)?,
            "pernode" => request.map_by(Mapping::PerNode(1), flag)?,
            "bynode" => request.map_by(Mapping::ByNode, flag)?,
            "byslot" | "bycore" => request.map_by(Mapping::BySlot, flag)?,
            "rf" | "rankfile" => {
                request.map_by(Mapping::Rankfile(read_rankfile(&words.value()?)?), flag)?
            }
            "oversubscribe" => request.oversubscribe(Oversubscription::Allowed, flag)?,
            "nooversubscribe" => request.oversubscribe(Oversubscription::Forbidden, flag)?,
            "npersocket" => return Err(NO_TOPOLOGY),
            "display-map" | "display-devel-map" => request.displays_map = true,
            "display" => {
                for item in words.value()?.to_lowercase().split(',') {
                    match item {
                        "map" | "map-devel" => request.displays_map = true,
                        "bind" | "bindings" => {}
                        _ => return Err(LaunchError::expected("map or bind", item)),
                    }
                }
            }
            _ => return Ok(Lookup::NotHere),
        }
        Ok(Lookup::Taken)
    }

    fn take_slurm_placement(&mut self, flag: &str) -> Result<Lookup> {
        match name(flag) {
            "ntasks" => self.app.ranks = Some(self.count()?),
            "nodes" => self.request.slurm.nodes = Some(node_count(&self.words.value()?)?),
            "ntasks-per-node" | "tasks-per-node" => {
                self.request.slurm.tasks_per_node =
                    Some(Given { value: self.count()?, by: flag.into() });
            }
            "m" | "distribution" => {
                self.request.slurm.distribution = Some(Distribution::parse(&self.words.value()?)?);
            }
            "w" | "nodelist" => {
                let hosts = self.slurm_nodes(flag)?;
                self.app.hosts.extend(hosts);
            }
            "F" | "nodefile" => self.add_hostfile()?,
            "exclude" => {
                let hosts = self.slurm_nodes(flag)?;
                self.request.slurm.excluded.extend(hosts.into_iter().map(|host| host.name));
            }
            "ntasks-per-socket" | "ntasks-per-core" => return Err(NO_TOPOLOGY),
            _ => return Ok(Lookup::NotHere),
        }
        self.request.claim(Dialect::Slurm, flag).map(|()| Lookup::Taken)
    }

    fn take_environment(&mut self, flag: &str) -> Result<Lookup> {
        match name(flag) {
            "x" => self.export_as_open_mpi(flag)?,
            "wdir" | "wd" | "chdir" => self.app.directory = self.words.value()?.into(),
            _ => return self.take_hydra_environment(flag),
        }
        Ok(Lookup::Taken)
    }

    fn take_hydra_environment(&mut self, flag: &str) -> Result<Lookup> {
        let (scope, local_name) = name(flag)
            .strip_prefix('g')
            .map_or((Scope::App, name(flag)), |rest| (Scope::Job, rest));
        match local_name {
            "env" => {
                let first = self.words.value()?;
                let (name, value) = match first.split_once('=') {
                    Some((name, value)) => (name, value.to_owned()),
                    None => (first.as_str(), self.words.value()?),
                };
                self.export(scope, name, Some(&value))?;
            }
            "envlist" => {
                let names = self.words.value()?;
                names.split(',').try_for_each(|name| self.export(scope, name.trim(), None))?;
            }
            "envall" => {}
            "envnone" => self.request.warnings.push(format!("{flag} has no effect")),
            _ => return Ok(Lookup::NotHere),
        }
        self.request.hinted = Some(Dialect::Hydra);
        Ok(Lookup::Taken)
    }

    fn take_streams(&mut self, flag: &str) -> Result<Lookup> {
        let (words, labels) = (&mut self.words, &mut self.request.labels);
        match name(flag) {
            "stdin" | "s" | "input" => self.request.stdin = stdin(&words.value()?)?,
            "tag-output" => labels.tag = true,
            "timestamp-output" => labels.timestamp = true,
            "output" => {
                for directive in words.value()?.to_lowercase().split(',') {
                    match directive {
                        "tag" => labels.tag = true,
                        "timestamp" => labels.timestamp = true,
                        _ => return Err(LaunchError::expected("tag or timestamp", directive)),
                    }
                }
            }
            "l" | "prepend-rank" => labels.pattern = Some("[{rank}] ".into()),
            "prepend-pattern" => labels.pattern = Some(hydra_pattern(&words.value()?)?),
            "label" => labels.pattern = Some("{rank}: ".into()),
            _ => return Ok(Lookup::NotHere),
        }
        Ok(Lookup::Taken)
    }

    fn take_runtime(&mut self, flag: &str) -> Result<Lookup> {
        match name(flag) {
            "mca" | "gmca" | "omca" | "gomca" | "pmixmca" | "gpmixmca" | "prtemca" => {
                let key = self.words.value()?;
                self.set_mca(&key)?;
            }
            "tune" | "am" => self.set_mca("mca_base_param_files")?,
            "real-files" => self.request.files = Files::Real,
            "junit" => self.request.ci.junit = Some(self.words.value()?.into()),
            "suppress" => self.request.ci.suppress.push(self.words.value()?.into()),
            "stack" => self.request.overrides.stack = Some(self.words.value()?),
            "set" => {
                self.request.overrides.assignments.push(field_assignment(&self.words.value()?)?)
            }
            name if IDLE_SWITCHES.contains(&name) => {}
            name if IDLE_OPTIONS.contains(&name) => drop(self.words.value()?),
            name if IDLE_HYDRA_OPTIONS.contains(&name) => {
                self.words.value()?;
                self.request.hinted = Some(Dialect::Hydra);
            }
            _ => return Ok(Lookup::NotHere),
        }
        Ok(Lookup::Taken)
    }

    fn count(&mut self) -> Result<u32> {
        count(&self.words.value()?)
    }

    fn set_mca(&mut self, key: &str) -> Result {
        self.request.overrides.mca.push((key.into(), self.words.value()?));
        Ok(())
    }

    fn clashes_with_srun(&mut self, flag: &str, instead: &'static str) {
        self.request.slurm.clash = Some(Given { value: instead, by: flag.into() });
    }

    fn add_hosts(&mut self, flag: &str) -> Result {
        let hosts = hosts::parse_list(&self.words.value()?, flag)?;
        let hosts = self.admit(hosts)?;
        self.app.hosts.extend(hosts);
        Ok(())
    }

    fn add_hostfile(&mut self) -> Result {
        let file = Hostfile::read(&self.words.value()?)?;
        if file.has_hydra_counts {
            self.request.hinted = Some(Dialect::Hydra);
        }
        let hosts = self.admit(file.hosts)?;
        self.app.hostfile.extend(hosts);
        Ok(())
    }

    /// To srun, a list with a slash in it is the path of a file.
    fn slurm_nodes(&mut self, flag: &str) -> Result<Vec<Host>> {
        let list = self.words.value()?;
        let hosts = if list.contains('/') {
            Hostfile::read(&list)?.hosts
        } else {
            hosts::parse_list(&list, flag)?
        };
        self.admit(hosts)
    }

    fn admit(&mut self, hosts: Vec<Host>) -> Result<Vec<Host>> {
        self.hosts_named += hosts.len();
        hosts::require_room(self.hosts_named).map(|()| hosts)
    }

    /// `NAME=VALUE`, `NAME` or `PREFIX*`. Before the first program it is for all, as in Open MPI 5.0.
    fn export_as_open_mpi(&mut self, flag: &str) -> Result {
        let scope = if self.request.apps.is_empty() { Scope::Job } else { Scope::App };
        let text = self.words.value()?;
        if let Some((name, value)) = text.split_once('=') {
            return self.export(scope, name, Some(value));
        }
        self.clashes_with_srun(flag, "--exclude or -genvlist");
        let Some(prefix) = text.strip_suffix('*') else { return self.export(scope, &text, None) };
        let mut names = self.variables.keys().filter(|name| name.starts_with(prefix));
        names.try_for_each(|name| self.export(scope, name, None))
    }

    fn export(&mut self, scope: Scope, name: &str, value: Option<&str>) -> Result {
        if name.is_empty() || name.contains('=') {
            return Err(LaunchError::expected("the name of a variable", name));
        }
        if let Some((key, value)) = name.strip_prefix(MCA_PREFIX).zip(value) {
            self.request.overrides.mca.push((key.into(), value.into()));
        }
        let environment = match scope {
            Scope::Job => &mut self.request.environment,
            Scope::App => &mut self.app.environment,
        };
        environment.insert(name.into(), value.map(String::from));
        Ok(())
    }
}

fn name(flag: &str) -> &str {
    flag.trim_start_matches('-')
}

/// `4` or `4-4`. How much of a wider range Slurm grants depends on what else is running.
fn node_count(text: &str) -> Result<u32> {
    match text.split_once('-') {
        Some((least, most)) if least == most => count(least),
        Some(_) => Err(LaunchError::expected("one count of nodes", text)),
        None => count(text),
    }
}

fn stdin(text: &str) -> Result<Stdin> {
    match text.to_lowercase().as_str() {
        "all" => Ok(Stdin::All),
        "none" => Ok(Stdin::Nobody),
        rank => whole_number(rank)
            .map(Stdin::Rank)
            .map_err(|_| LaunchError::expected("a rank, all or none", text)),
    }
}

fn field_assignment(text: &str) -> Result<(String, String)> {
    let (path, value) = assignment(text).map_err(|_| LaunchError::expected("PATH=VALUE", text))?;
    if PLACEMENT_FIELDS.contains(&path.as_str()) {
        return Err(
            LaunchError::Unsupported("-n, --host and --map-by place the ranks here").at(path)
        );
    }
    Ok((path, value))
}
