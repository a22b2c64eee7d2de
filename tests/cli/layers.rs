//! Cargo's graph keeps the layers apart.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::{ROOT, Ran};

/// Each crate of the simulation, and the only crates of the workspace that it may be built on.
const LAYERS: [(&str, &[&str]); 5] = [
    ("rankle-sim-core", &[]),
    ("rankle-observation", &["rankle-sim-core"]),
    ("rankle-checkers", &["rankle-observation"]),
    ("rankle-machine", &["rankle-sim-core", "rankle-observation"]),
    ("rankle-mpi", &["rankle-sim-core", "rankle-observation", "rankle-checkers", "rankle-machine"]),
];

/// The packages in `sim-core` and under `models`.
fn simulation_packages() -> Vec<Value> {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let ran = Ran::of(Command::new(env!("CARGO")).args(arguments).current_dir(ROOT));
    ran.assert(0, "");
    let mut packages = ran.stdout.parse::<Value>().unwrap()["packages"].as_array().unwrap().clone();
    packages.retain(|package| {
        let folder = folder(package).strip_prefix(ROOT).unwrap();
        folder.starts_with("models") || folder.starts_with("sim-core")
    });
    assert_eq!(packages.len(), LAYERS.len(), "every such crate has a row in LAYERS");
    packages
}

fn folder(package: &Value) -> &Path {
    Path::new(package["manifest_path"].as_str().unwrap()).parent().unwrap()
}

fn dependencies(package: &Value) -> impl Iterator<Item = &str> {
    package["dependencies"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap())
}

#[test]
fn each_layer_depends_only_on_those_beneath_it() {
    for package in simulation_packages() {
        let (name, allowed) = LAYERS.iter().find(|(name, _)| package["name"] == *name).unwrap();
        for dependency in dependencies(&package).filter(|it| it.starts_with("rankle")) {
            assert!(allowed.contains(&dependency), "{name} depends on {dependency}");
        }
    }
}

#[test]
fn no_layer_of_the_simulation_can_start_a_process() {
    let workspace_rules = std::fs::read_to_string(format!("{ROOT}/clippy.toml")).unwrap();
    for package in simulation_packages() {
        let name = &package["name"];
        for dependency in dependencies(&package) {
            assert!(!["nix", "libc"].contains(&dependency), "{name} depends on {dependency}");
        }
        let read = |folder: &Path| std::fs::read_to_string(folder.join("clippy.toml")).ok();
        let rules = folder(&package).ancestors().find_map(read).unwrap();
        for rule in workspace_rules.lines().chain(["std::process::Command"]) {
            assert!(rules.contains(rule), "the clippy.toml of {name} lacks {rule}");
        }
    }
}
