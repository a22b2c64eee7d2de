//! `PMIx_Get`, and the direct modex behind it.
//!
//! A time-out runs only once the target has committed without the key. So a slow rank, or a delay of
//! the schedule's, never makes one expire.

use rankle_machine::fabric::Node;
use rankle_machine::host::Process;
use rankle_observation::{Lookup, Observation, Rank};
use rankle_sim_core::{Probe, Time};

use super::server::Tracker;
use super::store::{Blob, Key, Scope};
use super::{LocalTargets, MissingKey, Startup};

pub(super) const AWAITED_COMMIT: Probe = Probe::new("a get waited for its target to commit");
pub(super) const JOINED_FETCH: Probe = Probe::new("a get joined another's fetch");

const RECHECK: Time = Time::from_secs(2);

/// How far a get goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// `PMIX_OPTIONAL`: the node's shared store.
    Optional,
    /// `PMIX_IMMEDIATE`: the server too, but with no waiting and no fetch.
    Immediate,
    Blocking,
}

/// A time-out that expired: whose it was, and after how long.
type Expiry = (&'static str, Time);

const DAEMON: &str = "the daemon's";

impl Startup {
    /// The target's keys, if `key` is among those that the caller may see.
    pub(super) async fn get(
        &self,
        process: &Process,
        target: Rank,
        key: Key,
        effort: Effort,
    ) -> Option<Blob> {
        process.charge(self.settings.pmix.lookup);
        process.settle().await;
        let node = process.node();
        if self.stored(node, target, key).is_none() && effort != Effort::Optional {
            self.daemons.serve(self.daemons.on(node)).await;
            if self.stored(node, target, key).is_none() && effort == Effort::Blocking {
                let lookup = Lookup { key: key.name(), target };
                process.observe(Observation::LookingUp(process.call(), lookup));
                let expiry = Box::pin(self.resolve(node, target, key)).await.err();
                process.observe(Observation::LookedUp(process.call(), lookup, expiry));
            }
        }
        self.stored(node, target, key)
    }

    /// The same, from what `node` has now.
    pub(super) fn stored(&self, node: Node, target: Rank, key: Key) -> Option<Blob> {
        let (server, blob) =
            (&self.servers[node.index()], self.clients[target.index()].committed.get()?);
        if self.placement.node(target) == node {
            return blob.shows(key, Scope::Local).then_some(blob);
        }
        let known = server.has_everything.get()
            || matches!(server.trackers.borrow().get(&target), Some(Tracker::Cached));
        (known && blob.shows(key, Scope::Remote)).then_some(blob)
    }

    async fn resolve(&self, node: Node, target: Rank, key: Key) -> Result<(), Expiry> {
        let pmix = self.settings.pmix;
        if self.placement.node(target) != node {
            return self.fetch_once(node, target, key).await;
        }
        if pmix.local_targets == LocalTargets::PassedToDaemon && self.placement.nodes > 1 {
            return self.await_key(target, key).await;
        }
        if self.await_commit(target).await.has(key) {
            return Ok(());
        }
        self.daemons.sim.sleep(pmix.local_timeout).await;
        Err(("the PMIx server's", pmix.local_timeout))
    }

    /// Only the first of a node's requests for a target goes out. The others join it.
    async fn fetch_once(&self, node: Node, target: Rank, key: Key) -> Result<(), Expiry> {
        let (sim, trackers) = (&self.daemons.sim, &self.servers[node.index()].trackers);
        let joined = match trackers.borrow_mut().entry(target).or_insert(Tracker::Cached) {
            Tracker::Fetching(requests) => {
                requests.extend(sim.current());
                true
            }
            idle => {
                *idle = Tracker::Fetching(Vec::new());
                false
            }
        };
        if joined {
            JOINED_FETCH.reach(sim);
            sim.park().await;
        } else {
            let outcome = self
                .fetch(node, target, key)
                .await
                .map_or_else(|(_, after)| Tracker::Failed(after), |()| Tracker::Cached);
            if let Some(Tracker::Fetching(requests)) = trackers.borrow_mut().insert(target, outcome)
            {
                requests.into_iter().for_each(|request| sim.wake(request));
            }
        }
        let expiry = match trackers.borrow().get(&target) {
            Some(&Tracker::Failed(after)) => Err((DAEMON, after)),
            _ => Ok(()),
        };
        self.daemons.serve(self.daemons.on(node)).await;
        expiry
    }

    /// One round trip to the target's daemon. The reply is all that the target shows other nodes.
    async fn fetch(&self, node: Node, target: Rank, key: Key) -> Result<(), Expiry> {
        let (here, there) = (self.daemons.on(node), self.daemons.on(self.placement.node(target)));
        self.fetches.update(|fetches| fetches + 1);
        self.daemons.note(here, || format!("asks daemon {there} for {target}'s data"));
        self.send_oob(here, there, 0).await;
        let found = self.await_key(target, key).await;
        let blob = self.clients[target.index()].committed.get().filter(|_| found.is_ok());
        self.send_oob(
            there,
            here,
            blob.map_or(0, |blob| blob.remote_bytes(self.settings.address_bytes.0)),
        )
        .await;
        found
    }

    /// A message of the modex.
    pub(super) async fn send_oob(&self, from: u32, to: u32, bytes: u64) {
        self.modex.count(bytes);
        self.daemons.send(from, to, bytes).await;
    }

    /// What the target's daemon does with a request.
    async fn await_key(&self, target: Rank, key: Key) -> Result<(), Expiry> {
        let (sim, daemon) = (&self.daemons.sim, self.daemons.on(self.placement.node(target)));
        if self.await_commit(target).await.has(key) {
            return Ok(());
        }
        self.daemons.premise(daemon, || {
            format!("parks a request for {key}, which {target} has not posted")
        });
        let subtracted = match self.settings.pmix.missing_key {
            MissingKey::NotFound => return Ok(()),
            MissingKey::WaitsForEver => loop {
                sim.park().await;
            },
            MissingKey::TimesOut => RECHECK,
            MissingKey::TimesOutCountingTwice => RECHECK * 2,
        };
        let (parked, mut budget) =
            (sim.now(), Time::from_secs(u64::from(self.daemons.tree.size / 5).max(120)));
        while budget > Time::ZERO {
            sim.sleep(RECHECK).await;
            budget = budget - subtracted;
        }
        self.daemons.note(daemon, || format!("gives up on {target}'s {key}"));
        Err((DAEMON, sim.now() - parked))
    }

    pub(super) async fn await_commit(&self, target: Rank) -> Blob {
        loop {
            if let Some(blob) = self.clients[target.index()].committed.get() {
                return blob;
            }
            AWAITED_COMMIT.reach(&self.daemons.sim);
            self.park_at(self.placement.node(target), Some(target)).await;
        }
    }

    /// Parks the running request until `target` commits, or with `None` every rank of `node`.
    pub(super) async fn park_at(&self, node: Node, target: Option<Rank>) {
        let sim = &self.daemons.sim;
        self.servers[node.index()]
            .parked
            .borrow_mut()
            .extend(sim.current().map(|request| (target, request)));
        sim.park().await;
    }
}
