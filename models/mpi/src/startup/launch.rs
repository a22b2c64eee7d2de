//! Starting the daemons, and then the ranks.

use std::rc::Rc;

use rankle_observation::Rank;
use rankle_sim_core::Time;

use super::exchange::Exchange;
use super::{Modex, Startup};

const SPAWNS_AT_ONCE: u64 = 128;
/// The command line, the environment and a compressed map of ranks.
const LAUNCH_MESSAGE: u64 = 4096;

/// Starts a rank, which is to reach `MPI_Init` at the given time.
pub(crate) type Fork = dyn Fn(Rank, Time);

impl Startup {
    /// Starts the launcher, which does the rest.
    pub(crate) fn launch(self: &Rc<Self>, fork: Rc<Fork>) {
        self.clone().run_daemon(0, Time::ZERO, Exchange::new(&self.daemons, None), fork);
    }

    fn run_daemon(
        self: Rc<Self>,
        daemon: u32,
        after: Time,
        roll_call: Rc<Exchange>,
        fork: Rc<Fork>,
    ) {
        self.daemons.sim.clone().spawn(async move {
            let (daemons, settings) = (&self.daemons, self.daemons.settings);
            daemons.sim.sleep(after).await;
            for (child, nth) in daemons.tree.children(daemon).zip(0..) {
                let after = settings.spawn * (nth / SPAWNS_AT_ONCE)
                    + daemons.roughly(daemon, settings.spawn);
                self.clone().run_daemon(child, after, roll_call.clone(), fork.clone());
            }
            let addresses = match self.settings.modex {
                Modex::InstantOn => {
                    self.settings.address_bytes.0.saturating_mul(self.placement.nodes.into())
                }
                _ => 0,
            };
            roll_call.up_and_down(daemon, 0, LAUNCH_MESSAGE.saturating_add(addresses)).await;

            let Some(node) = daemons.serves(daemon) else { return };
            for (rank, nth) in self.placement.ranks_on(node).zip(1..) {
                fork(
                    rank,
                    daemons.sim.now()
                        + settings.fork * nth
                        + daemons.draw(daemon, settings.launch_skew),
                );
            }
        });
    }
}
