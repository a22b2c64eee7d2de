//! The PMIx store: who sees which bytes, from when, and at what cost.

use rankle_machine::Machine;
use rankle_machine::daemon::{FenceAlgorithm, Launcher};
use rankle_machine::host::Process;
use rankle_machine::pmix::{Effort, Fence, MissingKey, Scope};
use rankle_observation::Rank;
use rankle_sim_core::Time;

use crate::Job;

async fn publish(machine: &Machine, process: &Process, key: &str, value: &[u8]) {
    machine.pmix().put(process, key, value, Scope::Global, 100);
    machine.pmix().commit(process).await;
}

/// What the node of `process` has of a key of `owner`.
async fn stored(machine: &Machine, process: &Process, owner: u32, key: &str) -> Option<Vec<u8>> {
    machine.pmix().get(process, Rank(owner), key, Effort::Optional).await.map(|it| it.to_vec())
}

#[test]
fn a_fence_that_collects_gives_every_rank_the_bytes_of_every_other() {
    for algorithm in [FenceAlgorithm::Tree, FenceAlgorithm::Ring, FenceAlgorithm::Bruck] {
        for (seed, launcher) in
            (0..20).zip([Launcher::OnFirstNode, Launcher::OnOwnNode].iter().cycle())
        {
            let mut job = Job { seed: Some(seed), ..Job::new(12, 5) };
            (job.settings.fence, job.settings.daemons.launcher) = (algorithm, *launcher);
            let value = |rank: u32| vec![rank as u8; rank as usize * 7];
            let machine = job.run(async move |machine, process| {
                publish(machine, process, "card", &value(process.rank().0)).await;
                machine.pmix().fence(process, Fence::Collect).await;
                for owner in 0..12 {
                    assert_eq!(stored(machine, process, owner, "card").await, Some(value(owner)));
                }
            });
            assert_eq!(machine.metrics()["direct_fetches"], 0);
        }
    }
}

#[test]
fn an_allgather_carries_the_bytes_of_each_node_once_to_each_other_whatever_the_schedule() {
    for algorithm in [FenceAlgorithm::Ring, FenceAlgorithm::Bruck] {
        for seed in 0..20 {
            let mut job = Job { seed: Some(seed), ..Job::new(12, 7) };
            job.settings.fence = algorithm;
            let machine = job.run(async |machine, process| {
                publish(machine, process, "card", &[]).await;
                machine.pmix().fence(process, Fence::Collect).await;
            });
            let metrics = machine.metrics();
            assert_eq!(metrics["modex_bytes"] - 64 * metrics["modex_messages"], 12 * 100 * 6);
        }
    }
}

#[test]
fn a_scope_says_who_sees_a_key_and_whether_it_leaves_the_node() {
    let bytes = [
        (Scope::Local, [true, false]),
        (Scope::Remote, [false, true]),
        (Scope::Global, [true, true]),
    ]
    .map(|(scope, seen)| {
        let machine = Job::new(4, 2).run(async move |machine, process| {
            machine.pmix().put(process, "key", b"value", scope, 9);
            machine.pmix().commit(process).await;
            machine.pmix().fence(process, Fence::Collect).await;
            let rank = process.rank().0;
            let near = stored(machine, process, rank ^ 1, "key").await;
            let far = stored(machine, process, rank ^ 2, "key").await;
            assert_eq!([near.is_some(), far.is_some()], seen);
        });
        machine.metrics()["modex_bytes"]
    });
    // Two entries go up the tree, and four come down.
    assert_eq!(bytes, [0, 6 * 9, 6 * 9].map(|entries| 2 * 64 + entries));
}

#[test]
fn a_value_is_seen_once_it_is_committed_and_on_another_node_once_it_is_collected() {
    Job::new(4, 2).run(async |machine, process| {
        let (pmix, rank) = (machine.pmix(), process.rank().0);
        let near_and_far = async || {
            pmix.fence(process, Fence::Barrier).await;
            let near = stored(machine, process, rank ^ 1, "key").await.unwrap();
            let far = stored(machine, process, rank ^ 2, "key").await.unwrap();
            pmix.fence(process, Fence::Barrier).await;
            [near[0], far[0]]
        };
        publish(machine, process, "key", &[1]).await;
        pmix.fence(process, Fence::Collect).await;
        pmix.put(process, "key", &[2], Scope::Global, 9);
        assert_eq!(near_and_far().await, [1, 1]);
        pmix.commit(process).await;
        assert_eq!(near_and_far().await, [2, 1]);
        pmix.fence(process, Fence::Collect).await;
        assert_eq!(near_and_far().await, [2, 2]);
    });
}

#[test]
fn a_node_fetches_a_late_rank_once_for_all_its_own() {
    let machine = Job::new(8, 2).run(async |machine, process| {
        if process.rank() == Rank(7) {
            process.sim().sleep(Time::from_secs(500)).await;
            return publish(machine, process, "key", b"late").await;
        }
        assert_eq!(machine.pmix().get(process, Rank(7), "key", Effort::Immediate).await, None);
        let value = machine.pmix().get(process, Rank(7), "key", Effort::Blocking).await;
        assert_eq!(*value.unwrap(), *b"late");
    });
    assert_eq!(machine.metrics()["direct_fetches"], 1);
}

#[test]
fn a_parked_request_is_answered_by_a_later_commit_and_by_nothing_else() {
    for missing_key in [MissingKey::TimesOut, MissingKey::WaitsForEver] {
        let mut job = Job::new(2, 2);
        job.settings.pmix.missing_key = missing_key;
        let (_, finished) = job.attempt(async |machine, process| {
            if process.rank() == Rank(1) {
                publish(machine, process, "first", &[]).await;
                process.sim().sleep(Time::from_secs(5)).await;
                return publish(machine, process, "second", &[]).await;
            }
            let get = |key| machine.pmix().get(process, Rank(1), key, Effort::Blocking);
            assert!(get("second").await.is_some());
            assert!(get("third").await.is_none());
        });
        assert_eq!(finished, if missing_key == MissingKey::TimesOut { 2 } else { 1 });
    }
}

#[test]
fn a_rank_outside_the_job_has_no_keys() {
    Job::new(1, 1).run(async |machine, process| {
        assert_eq!(machine.pmix().get(process, Rank(1), "key", Effort::Blocking).await, None);
    });
}
