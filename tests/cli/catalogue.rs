//! The built-in scenarios do what they say.

use crate::Desk;

#[test]
fn the_whole_catalogue_comes_out_as_expected() {
    let ran = Desk::new().rankle("check --seeds 300");
    assert_eq!(ran.status, 0, "{}", ran.stdout);
}

#[test]
fn the_first_command_of_the_readme_tells_the_race_and_how_to_replay_it() {
    let desk = Desk::new();
    let ran = desk.rankle("check pscw-early-counter");
    assert_eq!(ran.status, 0);
    for words in ["MPI_Win_wait returned on rank 1", "of 1,000 schedules", "with a CPU atomic"] {
        assert!(ran.stdout.contains(words), "{}", ran.stdout);
    }
    assert!(ran.stdout.lines().any(|line| line.contains("fixed") && line.contains("passes 1,000")));
    let command = ran.stdout.lines().find_map(|line| line.trim().strip_prefix("replay: ")).unwrap();
    let replayed = desk.rankle(&command[command.rfind(" replay ").unwrap()..]);
    assert_eq!(replayed.status, 1);
    assert!(replayed.stdout.contains("This is the recorded run"));
}

#[test]
fn the_early_counter_shows_in_some_schedules_and_not_in_others() {
    let search = Desk::new().json("explore pscw-early-counter --seeds 200");
    assert!((1..200).contains(&search["failed"].as_u64().unwrap()));
}

#[test]
fn on_the_nic_the_completion_level_alone_turns_the_race_on_and_off() {
    let desk = Desk::new();
    let status = |level| {
        let flags =
            format!("--variant rdma-delivery --set stack.transports.rdma.completion={level}");
        desk.rankle(&format!("explore pscw-early-counter {flags}")).status
    };
    assert_eq!(["Inject", "Transmit", "Delivery"].map(status), [1, 1, 0]);
}

#[test]
fn the_matrix_shows_that_an_id_collision_fails_at_attach_and_not_late() {
    let matrix = Desk::new().json("matrix ugni-late-abort --seeds 20");
    let symptoms = |variant: &str, experiment: &str| -> Vec<String> {
        let named = |list: &serde_json::Value, name| {
            list.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
        };
        let cell = named(
            &named(&matrix["variants"], variant.to_owned())["experiments"],
            experiment.to_owned(),
        );
        cell["symptoms"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["function"].as_str().unwrap().into())
            .collect()
    };
    assert_eq!(symptoms("id-collision", "as-reported"), ["fi_domain"]);
    assert_eq!(symptoms("corrupted-handle", "as-reported"), ["GNI_PostDataProbeById"]);
    for cured in [
        ("no-fault", "as-reported"),
        ("corrupted-handle", "static-connections"),
        ("stale-cache-entry", "cache-off"),
    ] {
        assert_eq!(symptoms(cured.0, cured.1), [""; 0]);
    }
}
