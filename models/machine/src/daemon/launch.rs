//! Starting the daemons, and then the ranks.

use std::rc::Rc;

use rankle_sim_core::Time;

use super::{Daemons, Exchange};
use crate::host::{Host, Process};

const SPAWNS_AT_ONCE: u64 = 128;
/// The command line, the environment and a compressed map of ranks.
const LAUNCH_MESSAGE: u64 = 4096;

/// One launch of a job.
struct Launch {
    daemons: Rc<Daemons>,
    host: Rc<Host>,
    /// Every daemon reports in, and then the launch message comes down the tree.
    roll_call: Rc<Exchange>,
    message_bytes: u64,
    fork: Box<dyn Fn(Process, Time)>,
}

impl Daemons {
    /// Starts the launcher, which does the rest.
    pub(crate) fn launch(
        self: &Rc<Self>,
        host: &Rc<Host>,
        extra_bytes: u64,
        fork: Box<dyn Fn(Process, Time)>,
    ) {
        let launch = Launch {
            daemons: self.clone(),
            host: host.clone(),
            roll_call: Exchange::new(self, false),
            message_bytes: LAUNCH_MESSAGE.saturating_add(extra_bytes),
            fork,
        };
        Rc::new(launch).run_daemon(0, Time::ZERO);
    }
}

impl Launch {
    fn run_daemon(self: Rc<Self>, daemon: u32, after: Time) {
        self.daemons.sim.clone().spawn(async move {
            let (daemons, settings) = (&self.daemons, &self.daemons.settings);
            daemons.sim.sleep(after).await;
            for (child, nth) in daemons.tree.children(daemon).zip(0..) {
                let after = settings.spawn * (nth / SPAWNS_AT_ONCE)
                    + daemons.roughly(daemon, settings.spawn);
                self.clone().run_daemon(child, after);
            }
            self.roll_call.up_and_down(daemon, 0, || self.message_bytes).await;

            let Some(node) = daemons.serves(daemon) else { return };
            for (rank, nth) in self.host.placement.ranks_on(node).zip(1..) {
                let skew = daemons.draw(daemon, settings.launch_skew);
                let start = daemons.sim.now() + settings.fork * nth + skew;
                (self.fork)(Process::new(&self.host, rank), start);
            }
        });
    }
}
