//! Every way of waiting takes simulated time.

use crate::Desk;

#[test]
fn sleeps_timeouts_and_timers_move_the_clock_in_threads_and_children_too() {
    let desk = Desk::new().with_forbid();
    desk.compile("tests/c/waits.c");
    let seconds =
        desk.json("run --nodes 1 -- ./waits")["virtual_time_ns"].as_u64().unwrap() / 1_000_000_000;
    assert_eq!(seconds, 1901);
    let search = "rankle explore --json --nodes 1 --seeds 6 -- ./waits";
    let (ran, confined) =
        (desk.shell(search), desk.shell(&format!("./forbid namespaces {search}")));
    ran.assert(0, "\"pass\"");
    assert_eq!(ran.stdout, confined.stdout);
}
