//! Numbers the active-target epochs, so that each side's calls can be matched with the other's.
//!
//! An origin's n-th fence matches every rank's n-th. Its n-th start that names a target matches
//! that target's n-th post that names the origin.

use rankle_observation::Map;
use rankle_observation::{Call, Collective, ContextId, Epoch, Observation, Operation, Pscw, Rank};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Fences {
    pub(super) entered: u32,
    pub(super) returned: u32,
}

/// How many times each call has concerned one origin and one target. A wait counts when it
/// returns, and the others when they are entered.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Handshakes {
    pub(super) posts: u32,
    pub(super) starts: u32,
    pub(super) completes: u32,
    pub(super) waits: u32,
    /// Whether the latest post, and the latest start, asserted `NoCheck`.
    pub(super) post_no_check: bool,
    pub(super) start_no_check: bool,
}

#[derive(Default)]
pub(super) struct Epochs {
    fences: Map<(ContextId, Rank), Fences>,
    handshakes: Map<(ContextId, Rank, Rank), Handshakes>,
}

impl Epochs {
    pub(super) fn observe(&mut self, observation: Observation<'_>) {
        match observation {
            Observation::Enter(id, &Call::Collective(Collective::WinFence, window, _)) => {
                self.fences.entry((window, id.rank)).or_default().entered += 1;
            }
            Observation::Return(id, &Call::Collective(Collective::WinFence, window, _)) => {
                self.fences.entry((window, id.rank)).or_default().returned += 1;
            }
            Observation::Enter(
                id,
                Call::Pscw(
                    step @ (Pscw::Post { .. } | Pscw::Start { .. } | Pscw::Complete),
                    window,
                    peers,
                ),
            )
            | Observation::Return(id, Call::Pscw(step @ Pscw::Wait(_), window, peers)) => {
                peers.members().for_each(|peer| self.count(*step, *window, id.rank, peer));
            }
            _ => {}
        }
    }

    fn count(&mut self, step: Pscw, window: ContextId, caller: Rank, peer: Rank) {
        let key = match step {
            Pscw::Start { .. } | Pscw::Complete => (window, caller, peer),
            Pscw::Post { .. } | Pscw::Wait(_) => (window, peer, caller),
        };
        let counts = self.handshakes.entry(key).or_default();
        match step {
            Pscw::Post { no_check } => {
                (counts.posts, counts.post_no_check) = (counts.posts + 1, no_check)
            }
            Pscw::Start { no_check } => {
                (counts.starts, counts.start_no_check) = (counts.starts + 1, no_check)
            }
            Pscw::Complete => counts.completes += 1,
            Pscw::Wait(_) => counts.waits += 1,
        }
    }

    pub(super) fn fences(&self, window: ContextId, rank: Rank) -> Fences {
        self.fences.get(&(window, rank)).copied().unwrap_or_default()
    }

    pub(super) fn handshakes(&self, window: ContextId, origin: Rank, target: Rank) -> Handshakes {
        self.handshakes.get(&(window, origin, target)).copied().unwrap_or_default()
    }

    /// The number of the epoch that `operation` is being issued in.
    pub(super) fn number(&self, operation: &Operation) -> u32 {
        let (window, origin) = (operation.window, operation.origin());
        match operation.epoch {
            Epoch::Fence => self.fences(window, origin).entered,
            Epoch::Start => self.handshakes(window, origin, operation.target).starts,
            Epoch::Lock(_) => 1,
        }
    }

    /// How many epochs of the operation's kind its target has opened to it, and how many closed.
    pub(super) fn exposures(&self, operation: &Operation) -> (u32, u32) {
        let (window, target) = (operation.window, operation.target);
        match operation.epoch {
            Epoch::Fence => {
                let fences = self.fences(window, target);
                (fences.entered, fences.returned.saturating_sub(1))
            }
            Epoch::Start => {
                let handshakes = self.handshakes(window, operation.origin(), target);
                (handshakes.posts, handshakes.waits)
            }
            // A window is always open to locks.
            Epoch::Lock(_) => (1, 0),
        }
    }
}
