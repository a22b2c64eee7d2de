//! `PMIx_Get`, and the direct modex behind it.
//!
//! A time-out runs only once the target has committed without the key. So a slow rank, or a delay of
//! the schedule's, never makes one expire.

use rankle_observation::{Lookup, Observation, Rank};
use rankle_sim_core::{Probe, TaskId, Time};

use super::store::{EntryId, View};
use super::{LocalTargets, MissingKey, Pmix};
use crate::fabric::Node;
use crate::host::{Payload, Process};

pub(super) const JOINED_FETCH: Probe = Probe::new("a get joined another's fetch");

const RECHECK: Time = Time::from_secs(2);

/// How far a get goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// `PMIX_OPTIONAL`: it searches the node's shared store.
    Optional,
    /// `PMIX_IMMEDIATE`: it asks the server too, but with no waiting and no fetch.
    Immediate,
    /// It waits for the target to commit, and fetches from the target's node.
    Blocking,
}

/// The server's one record of a remote rank, whatever the key.
pub(super) enum Tracker {
    /// With the requests that have joined the first.
    Fetching(Vec<TaskId>),
    /// The last fetch brought the rank's entries up to this one.
    Cached(EntryId),
    /// The last fetch ended after this time-out. The next request tries again.
    Failed(Time),
}

/// A time-out that expired: whose it was, and after how long.
type Expiry = (&'static str, Time);

const DAEMON: &str = "the daemon's";

impl Pmix {
    /// `PMIx_Get`: the value that `target` has committed under `key`, if the caller may see it and
    /// `effort` finds it.
    pub async fn get(
        &self,
        process: &Process,
        target: Rank,
        key: &str,
        effort: Effort,
    ) -> Option<Payload> {
        self.charge_lookups(process, 1);
        process.settle().await;
        let node = process.node();
        if target.0 >= self.placement.size {
            return None;
        }
        if let found @ Some(_) = self.stored(node, target, key) {
            return found;
        }
        if effort != Effort::Optional {
            Box::pin(self.ask_server(process, target, key, effort)).await;
        }
        self.stored(node, target, key)
    }

    /// Books the CPU time of `count` gets that the node's shared store answers. A client that has
    /// no use for their values calls this in their place.
    pub fn charge_lookups(&self, process: &Process, count: u64) {
        process.charge(self.settings.lookup * count);
    }

    async fn ask_server(&self, process: &Process, target: Rank, key: &str, effort: Effort) {
        let node = process.node();
        self.daemons.serve(self.daemons.on(node)).await;
        if effort == Effort::Blocking && self.stored(node, target, key).is_none() {
            let lookup = Lookup { key: key.into(), target };
            process.observe(Observation::LookingUp(process.call(), &lookup));
            let expiry = if self.placement.node(target) == node {
                Box::pin(self.await_neighbour(target, key)).await.err()
            } else {
                Box::pin(self.fetch_once(node, target, key)).await.err()
            };
            process.observe(Observation::LookedUp(process.call(), &lookup, expiry));
        }
    }

    /// The value, from what `node` has now.
    fn stored(&self, node: Node, target: Rank, key: &str) -> Option<Payload> {
        let server = &self.servers[node.index()];
        let view = if self.placement.node(target) == node {
            View::Local
        } else {
            let fetched = match self.trackers.borrow().get(&(node, target)) {
                Some(&Tracker::Cached(newest)) => newest,
                _ => EntryId::default(),
            };
            View::Remote { fences: server.collected.get(), fetched }
        };
        self.store.borrow().get(target, key, view)
    }

    fn has(&self, target: Rank, key: &str) -> bool {
        self.store.borrow().has(target, key)
    }

    async fn await_neighbour(&self, target: Rank, key: &str) -> Result<(), Expiry> {
        if self.settings.local_targets == LocalTargets::PassedToDaemon && self.placement.nodes > 1 {
            return self.await_key(target, key).await;
        }
        self.await_commit(target).await;
        let timeout = self.settings.local_timeout;
        if !self.has(target, key) {
            self.daemons.sim.sleep(timeout).await;
        }
        if self.has(target, key) { Ok(()) } else { Err(("the PMIx server's", timeout)) }
    }

    /// Only the first of a node's requests for a target goes out. The others join it.
    async fn fetch_once(&self, node: Node, target: Rank, key: &str) -> Result<(), Expiry> {
        let (sim, trackers) = (&self.daemons.sim, &self.trackers);
        let nothing = Tracker::Cached(EntryId::default());
        let joined = match trackers.borrow_mut().entry((node, target)).or_insert(nothing) {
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
            let fetched = self.fetch(node, target, key).await;
            let outcome = fetched.map_or_else(|(_, after)| Tracker::Failed(after), Tracker::Cached);
            let Some(Tracker::Fetching(requests)) =
                trackers.borrow_mut().insert((node, target), outcome)
            else {
                unreachable!("only the request that began a fetch ends it");
            };
            requests.into_iter().for_each(|request| sim.wake(request));
        }
        let expiry = match trackers.borrow().get(&(node, target)) {
            Some(&Tracker::Failed(after)) => Err((DAEMON, after)),
            _ => Ok(()),
        };
        self.daemons.serve(self.daemons.on(node)).await;
        expiry
    }

    /// One round trip to the target's daemon. The reply is all that the target shows other nodes.
    async fn fetch(&self, node: Node, target: Rank, key: &str) -> Result<EntryId, Expiry> {
        let (here, there) = (self.daemons.on(node), self.daemon_of(target));
        self.daemons.metrics.direct_fetches.add(1);
        self.daemons.note(here, || format!("asks daemon {there} for {target}'s data"));
        self.send(here, there, 0).await;
        let found = self.await_key(target, key).await.map(|()| {
            self.store.borrow().last_commit(target).expect("a request waits for a commit")
        });
        let bytes = if found.is_ok() { self.store.borrow().remote_bytes(target) } else { 0 };
        self.send(there, here, bytes).await;
        found
    }

    /// What the target's daemon does with a request.
    async fn await_key(&self, target: Rank, key: &str) -> Result<(), Expiry> {
        let (sim, daemon) = (&self.daemons.sim, self.daemon_of(target));
        self.await_commit(target).await;
        if self.has(target, key) {
            return Ok(());
        }
        self.daemons.premise(daemon, || {
            format!("parks a request for {key}, which {target} has not posted")
        });
        let subtracted = match self.settings.missing_key {
            MissingKey::NotFound => return Ok(()),
            MissingKey::WaitsForEver => {
                while !self.has(target, key) {
                    self.park(self.placement.node(target), Some(target)).await;
                }
                return Ok(());
            }
            MissingKey::TimesOut => RECHECK,
            MissingKey::TimesOutCountingTwice => RECHECK * 2,
        };
        let (parked, mut budget) =
            (sim.now(), Time::from_secs(u64::from(self.daemons.count() / 5).max(120)));
        while budget > Time::ZERO {
            sim.sleep(RECHECK).await;
            if self.has(target, key) {
                return Ok(());
            }
            budget = budget - subtracted;
        }
        self.daemons.note(daemon, || format!("gives up on {target}'s {key}"));
        Err((DAEMON, sim.now() - parked))
    }
}
