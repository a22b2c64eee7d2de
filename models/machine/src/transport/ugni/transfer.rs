//! One-sided transfers. The NIC knows memory only through registrations, so the bytes move to and
//! from the pages that were pinned, whatever is mapped there now.

use std::rc::Rc;

use rankle_observation::{CallId, pages_of};
use rankle_sim_core::Time;

use super::{Domain, Ugni};
use crate::host::{Location, Pinned, Process, Registrar};
use crate::transport::request::{Request, WIRE};
use crate::transport::{Action, Counter, Route, Transport};

const HEADER: u64 = 32;

/// One end of a transfer.
pub(super) struct End {
    pub(super) at: Location,
    /// Absent for the runtime's own memory, and for a source that the CPU reads.
    pub(super) registration: Option<Rc<Pinned>>,
}

impl End {
    fn translate(&self, offset: u64, len: u64) -> (Location, u64) {
        let at = self.at.offset(offset);
        match (at.application(), &self.registration) {
            (Some((_, address)), Some(pinned)) => pinned.translate(address, len),
            _ => (at, len),
        }
    }

    fn serve(&self, len: u64, call: CallId, function: &'static str) {
        if let (Some((_, address)), Some(pinned)) = (self.at.application(), &self.registration) {
            pinned.serve(address, len, call, function);
        }
    }
}

/// A transfer in pieces that are contiguous at both ends, as (local, remote, bytes).
fn pieces(local: &End, remote: &End, len: u64) -> Vec<(Location, Location, u64)> {
    let (mut pieces, mut done) = (Vec::new(), 0);
    while done < len || pieces.is_empty() {
        let (here, len) = local.translate(done, len - done);
        let (there, len) = remote.translate(done, len);
        pieces.push((here, there, len));
        done += len;
    }
    pieces
}

/// Which way data moves, as its origin sees it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the peer.
    Put,
    /// From the peer.
    Get,
}

impl Direction {
    /// The function of libfabric's that moves data this way.
    pub fn function(self) -> &'static str {
        match self {
            Self::Put => "fi_write",
            Self::Get => "fi_read",
        }
    }
}

/// What moves it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Engine {
    Fma,
    Bte,
}

impl Domain {
    /// Chooses the engine, registers the local buffer if that needs it, and posts the transfer.
    fn post(
        &self,
        origin: &Process,
        direction: Direction,
        at: Location,
        len: u64,
    ) -> (Engine, End) {
        let settings = &self.driver.settings;
        let limit = if direction == Direction::Put {
            settings.fma_put_limit
        } else {
            settings.fma_get_limit
        };
        let engine = if len <= limit.0 { Engine::Fma } else { Engine::Bte };
        let by_cpu = (engine, direction) == (Engine::Fma, Direction::Put);
        let registration = match at.application() {
            // A leader may act on a neighbour's part of a shared segment, which stays registered.
            Some((owner, address)) if !by_cpu && owner == origin.rank() => {
                Some(self.register(origin, address, len))
            }
            _ => None,
        };
        let function = if engine == Engine::Fma { "GNI_PostFma" } else { "GNI_PostRdma" };
        let stores = if by_cpu { settings.fma_bandwidth.time(len) } else { Time::ZERO };
        self.spend(origin, function, self.driver.fabric.settings.overhead + stores);
        (engine, End { at, registration })
    }

    fn reap(&self, origin: &Process, local: End) {
        self.call(origin, "GNI_CqGetEvent");
        local.registration.into_iter().for_each(|registration| self.release(origin, registration));
    }

    /// A transfer of the second library's, which waits for its global completion. It polls a queue
    /// of its own, so MPI makes no progress meanwhile.
    pub(super) async fn transfer(
        &self,
        Route { from, to }: Route,
        direction: Direction,
        (local, remote): (Location, End),
        len: u64,
    ) {
        let (host, fabric) = (&from.host, &self.driver.fabric);
        let (engine, local) = self.post(&from, direction, local, len);
        let start =
            if engine == Engine::Bte { self.driver.settings.bte_latency } else { Time::ZERO };
        from.settle().await;
        host.sim.sleep(start + from.delay(&WIRE, fabric.settings.latency)).await;
        let (out, back) = if direction == Direction::Put { (len, 0) } else { (0, len) };
        fabric.carry(from.node(), to.node(), HEADER + out).await;
        [&local, &remote]
            .into_iter()
            .for_each(|end| end.serve(len, from.call(), direction.function()));
        for (here, there, len) in pieces(&local, &remote, len) {
            let (source, sink) =
                if direction == Direction::Put { (here, there) } else { (there, here) };
            from.note(None, || format!("has the NIC move {len} bytes from {source} to {sink}"));
            host.write(&sink, &host.read(&source, len, None), None);
        }
        fabric.carry(to.node(), from.node(), HEADER + back).await;
        self.reap(&from, local);
    }
}

impl Ugni {
    /// The remote end of a transfer, with the pages that its key names. Without a key, they are
    /// those of the newest region that covers it.
    fn remote_end(origin: &Process, at: &Location, len: u64) -> End {
        let regions = &origin.host.regions;
        let key = match *at {
            Location::Registered(.., key) => Some(key),
            Location::Application(owner, address) => {
                let pages = pages_of(address, len);
                regions.find(owner, |key| regions.pinned(key).is_some_and(|it| it.covers(&pages)))
            }
            Location::Runtime(_) => None,
        };
        End { at: at.clone(), registration: key.and_then(|key| regions.pinned(key)) }
    }

    pub(super) fn start_transfer(self: Rc<Self>, route: Route, request: Request) {
        let origin = route.from.clone();
        let domain = self.domain(origin.rank());
        let ((engine, local), len) = match request.action.clone() {
            Action::Put(at, len) => (domain.post(&origin, Direction::Put, at, len), len),
            Action::Get(at, len) => (domain.post(&origin, Direction::Get, at, len), len),
            Action::Atomic(atomic) => {
                domain.call(&origin, "GNI_PostFma");
                (
                    (Engine::Fma, End { at: request.remote.clone(), registration: None }),
                    atomic.width(),
                )
            }
        };
        let (remote, posted) =
            (Self::remote_end(&origin, &request.remote, len), Counter::default());
        let caller = request.tag().map_or((origin.call(), "transfer"), |it| (it.call, it.function));
        [&local, &remote].into_iter().for_each(|end| end.serve(len, caller.0, caller.1));
        for (here, there, len) in pieces(&local, &remote, len) {
            let action = match request.action {
                Action::Put(..) => Action::Put(here, len),
                Action::Get(..) => Action::Get(here, len),
                Action::Atomic(atomic) => Action::Atomic(atomic),
            };
            posted.add();
            let piece =
                Request { action, remote: there, counter: posted.clone(), ..request.clone() };
            let refused = self.engines[engine as usize].clone().start(route.clone(), piece);
            assert!(refused.is_none(), "FMA and the BTE have every operation");
        }
        origin.sim().clone().spawn(async move {
            posted.drained(origin.sim()).await;
            self.domain(origin.rank()).reap(&origin, local);
            if let Action::Atomic(_) = request.action {
                request.counter.set_fetched(posted.fetched());
            }
            request.counter.complete(origin.sim());
        });
    }
}
