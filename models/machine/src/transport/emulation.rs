//! Put, get and atomics as active messages. The target's CPU does the work inside its progress
//! engine and always replies, so completion means delivery on any carrier.

use rankle_sim_core::Bytes;
use serde::{Deserialize, Serialize};

use super::request::Request;
use super::{Action, AtomicScope, Completion, Counter, Endpoint, Traffic};
use crate::host::{Atomic, Location};
use crate::{SettingError, ensure};

const REQUEST_HEADER: u64 = 48;
const REPLY_HEADER: u64 = 24;

/// Which operations go as active messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Emulate {
    /// All of them. A native put serves only if it advertises `Delivery`.
    #[default]
    Everything,
    /// Those that the transport lacks. A native put is used whatever its completion means.
    MissingOperations,
}

/// The active-message emulation of put, get and atomics.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EmulationSettings {
    /// What it says of its atomics. They are CPU atomics, so `NicAndCpu` is the truth.
    pub advertised_atomics: AtomicScope,
}

impl Default for EmulationSettings {
    fn default() -> Self {
        Self { advertised_atomics: AtomicScope::NicAndCpu }
    }
}

/// Refuses a `max_send` that cannot hold an active message's header and one word.
pub(super) fn require_room(path: &'static str, max_send: Bytes) -> Result<(), SettingError> {
    let least = Bytes(REQUEST_HEADER + 8);
    ensure(max_send >= least, path, || format!("a send must hold at least {least}"))
}

pub(super) fn start(endpoint: Endpoint, request: Request) {
    let sim = endpoint.route.from.sim().clone();
    let carrier = endpoint.capabilities();
    let put_is_usable = carrier.put.is_some_and(|completion| {
        completion == Completion::Delivery || endpoint.emulate == Emulate::MissingOperations
    });
    match request.action.clone() {
        Action::Atomic(operation) => sim.spawn(atomic(endpoint, request, operation)),
        Action::Put(local, len) if REQUEST_HEADER + len > carrier.eager_limit && carrier.get => {
            let pull = Action::Get(request.remote.clone(), len);
            sim.spawn(by_native_transfer(endpoint, request, pull, local))
        }
        Action::Get(local, len) if REPLY_HEADER + len > carrier.eager_limit && put_is_usable => {
            let push = Action::Put(request.remote.clone(), len);
            sim.spawn(by_native_transfer(endpoint, request, push, local))
        }
        Action::Put(local, len) => sim.spawn(put(endpoint, request, local, len)),
        Action::Get(local, len) => sim.spawn(get(endpoint, request, local, len)),
    };
}

/// Cuts `len` bytes into (offset, length) pieces that fit a send after `header`, between words.
fn fragments(
    endpoint: &Endpoint,
    len: u64,
    header: u64,
) -> impl Iterator<Item = (u64, u64)> + use<> {
    let room = (endpoint.capabilities().max_send - header) / 8 * 8;
    (0..len).step_by(room as usize).map(move |offset| (offset, room.min(len - offset)))
}

async fn reply(endpoint: &Endpoint, request: &Request) {
    endpoint.reversed().transmit(REPLY_HEADER, Traffic::ActiveMessage).await;
    request.complete(&endpoint.route.from, "the target has replied");
}

async fn put(endpoint: Endpoint, request: Request, local: Location, len: u64) {
    let origin = &endpoint.route.from;
    for (offset, len) in fragments(&endpoint, len, REQUEST_HEADER) {
        // A fragment follows the local completion of the one before, and not its reply.
        if offset > 0 {
            origin.turn().await;
        }
        let bytes = origin.host.read(&local.offset(offset), len, request.tag());
        let arrival = endpoint.transmit(REQUEST_HEADER + len, Traffic::ActiveMessage);
        let (endpoint, request) = (endpoint.clone(), request.clone());
        request.counter.add();
        origin.sim().spawn(async move {
            arrival.await;
            let target = &endpoint.route.to;
            target.charge_copy(len);
            target.note(request.tag(), || {
                format!("handles a put, writing {len} bytes to {}", request.remote)
            });
            target.host.write(&request.remote.offset(offset), &bytes, request.tag());
            reply(&endpoint, &request).await;
        });
    }
    request.counter.complete(origin.sim());
}

async fn get(endpoint: Endpoint, request: Request, local: Location, len: u64) {
    let arrival = endpoint.transmit(REQUEST_HEADER, Traffic::ActiveMessage);
    arrival.await;
    let target = &endpoint.route.to;
    target.note(request.tag(), || {
        format!("handles a get, reading {len} bytes of {}", request.remote)
    });
    for (offset, len) in fragments(&endpoint, len, REPLY_HEADER) {
        let bytes = target.host.read(&request.remote.offset(offset), len, request.tag());
        let arrival = endpoint.reversed().transmit(REPLY_HEADER + len, Traffic::ActiveMessage);
        let (origin, request) = (endpoint.route.from.clone(), request.clone());
        let local = local.offset(offset);
        request.counter.add();
        target.sim().spawn(async move {
            arrival.await;
            origin.charge_copy(len);
            origin.host.write(&local, &bytes, request.tag());
            request.complete(&origin, "the reply has brought the data");
        });
    }
    if len == 0 {
        return reply(&endpoint, &request).await;
    }
    request.counter.complete(target.sim());
}

/// Has the target move the data itself, with the native `action` on the origin's `local` buffer.
async fn by_native_transfer(endpoint: Endpoint, request: Request, action: Action, local: Location) {
    endpoint.transmit(REQUEST_HEADER, Traffic::ActiveMessage).await;
    let moved = Counter::default();
    let back = endpoint.reversed().emulating(Emulate::MissingOperations);
    back.start(action, local, request.operation.as_ref(), &moved);
    moved.drained(endpoint.route.to.sim()).await;
    reply(&endpoint, &request).await;
}

async fn atomic(endpoint: Endpoint, request: Request, atomic: Atomic) {
    endpoint.transmit(REQUEST_HEADER, Traffic::ActiveMessage).await;
    let (origin, target) = (&endpoint.route.from, &endpoint.route.to);
    target.charge(target.host.cpu.atomic);
    target.note(request.tag(), || format!("handles {}'s {request}", origin.rank()));
    let old = target.host.update(&request.remote, atomic, request.tag());
    endpoint.reversed().transmit(REPLY_HEADER + atomic.width(), Traffic::ActiveMessage).await;
    request.counter.set_fetched(old);
    request.complete(origin, "the target has replied");
}
