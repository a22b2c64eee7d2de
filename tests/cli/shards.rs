//! Shards under a Slurm job array, and finding them again.

use crate::{Desk, Ran};

const SEARCH: &str = "explore fence-halo --seeds 60";
const SWEEP: &str = "sweep fence-halo --vary ranks=2..5 --seeds 1";

/// Runs the task `id` of `--array=first-last`.
fn task(desk: &Desk, command: &str, id: u32, (first, last): (u32, u32)) -> Ran {
    let mut command = desk.command(&format!("{command} --shard auto --out shards"));
    for (part, value) in [("ID", id), ("MIN", first), ("MAX", last), ("COUNT", last - first + 1)] {
        command.env(format!("SLURM_ARRAY_TASK_{part}"), value.to_string());
    }
    Ran::of(&mut command)
}

#[test]
fn a_task_that_is_submitted_again_is_the_shard_that_it_was() {
    for (command, merged) in [(SEARCH, "0 of 60 schedules"), (SWEEP, "4 points")] {
        let desk = Desk::new();
        for id in [0, 2] {
            assert_eq!(task(&desk, command, id, (0, 2)).status, 0);
        }
        desk.assert_refuses("merge shards --out merged", "shard 1/3 is missing");
        task(&desk, command, 1, (1, 1)).assert(0, "task 1 is shard 1/3");
        desk.rankle("merge shards --out merged").assert(0, merged);
    }
}

#[test]
fn search_shards_merge_from_a_folder_and_its_subfolders() {
    for folders in [["all", "all"], ["all/a", "all/b"], ["all", "all/b"]] {
        let desk = Desk::new();
        for (index, folder) in folders.iter().enumerate() {
            desk.succeed(&format!("{SEARCH} --shard {index}/2 --out {folder}"));
        }
        assert_eq!(desk.succeed("merge all --out merged"), desk.succeed(SEARCH), "{folders:?}");
    }
}
