//! From a launcher's command line to the changes that make a scenario of it.

use std::collections::{BTreeMap, BTreeSet};

use rankle_guests::job::{App, Executable, Stdin};
use rankle_guests::process::Files;
use rankle_mpi::settings::Liberty;
use rankle_scenarios::Overrides;

use super::error::{LaunchError, Result};
use super::placement::JobMap;
use super::request::{AppContext, Request, Variables};
use super::{defaults, flags};
use crate::cli::ambient;
use crate::cli::junit::CiArguments;

pub(super) struct Job {
    pub(super) overrides: Overrides,
    pub(super) files: Files,
    pub(super) ci: CiArguments,
    pub(super) warnings: Vec<String>,
    /// The text for `--display-map`.
    pub(super) map_to_display: Option<String>,
}

impl Job {
    /// The job that `words` describe, in an environment of `variables`.
    pub(super) fn new(words: &[String], variables: &Variables) -> Result<Self> {
        let mut request = flags::parse(words, variables)?;
        defaults::apply(&mut request, variables)?;
        let map = JobMap::new(&request)?;
        if let Stdin::Rank(rank) = request.stdin
            && rank >= map.ranks()
        {
            return Err(LaunchError::NoSuchRank(rank, map.ranks()).at("--stdin"));
        }
        let executable = executable(&request, &map)?;
        let Request { mut overrides, warnings, displays_map, files, ci, .. } = request;
        overrides.executable = Some(executable);
        map.place(&mut overrides);
        overrides.liberties = ambient::liberties(&overrides, &[]);
        overrides.liberties.retain(|&it| it != Liberty::SharedNodes);
        Ok(Self {
            overrides,
            files,
            ci,
            warnings,
            map_to_display: displays_map.then(|| map.to_string()),
        })
    }
}

fn executable(request: &Request, map: &JobMap) -> Result<Executable> {
    let (mut apps, mut inherited) = (Vec::new(), BTreeSet::new());
    for (context, &first_rank) in request.apps.iter().zip(&map.first_ranks) {
        let mut app = app(context, first_rank)?;
        let variables: BTreeMap<_, _> =
            request.environment.iter().chain(&context.environment).collect();
        for (name, value) in variables {
            if let Some(value) = value {
                app.environment.insert(name.clone(), value.clone());
            } else {
                inherited.insert(name.clone());
            }
        }
        apps.push(app);
    }
    let mut apps = apps.into_iter();
    let first = apps.next().ok_or(LaunchError::NoProgram)?;
    let mut executable = Executable::default();
    (executable.path, executable.arguments) = (first.path, first.arguments);
    (executable.directory, executable.environment) = (first.directory, first.environment);
    (executable.other_apps, executable.inherited) = (apps.collect(), inherited);
    (executable.stdin, executable.output_prefix) = (request.stdin, request.labels.prefix());
    Ok(executable)
}

fn app(context: &AppContext, first_rank: u32) -> Result<App> {
    let (path, arguments) = context.command.split_first().ok_or(LaunchError::NoProgram)?;
    let mut app = App::default();
    (app.first_rank, app.path, app.arguments) = (first_rank, path.clone(), arguments.to_vec());
    app.directory = std::env::current_dir().unwrap_or_default();
    app.directory.extend(&context.directory);
    Ok(app)
}
