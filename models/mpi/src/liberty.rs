//! What the standard lets an MPI library do, and a kind one does not. Each is a decision of the schedule.

use std::cell::OnceCell;

use rankle_machine::host::{Placement, Process};
use rankle_sim_core::{Actor, Agent, Sim, Site};
use serde::{Deserialize, Serialize};

macro_rules! liberties {
    ($($(#[$about:meta])* $liberty:ident: $site:literal, $deed:literal, $rule:literal, $section:literal;)*) => {
        /// Something that a conforming MPI library may do.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Liberty {
            $($(#[$about])* $liberty,)*
        }

        impl Liberty {
            /// Every one, as any conforming MPI has them.
            pub const ALL: [Self; [$($site),*].len()] = [$(Self::$liberty),*];
        }

        static SITES: [Site; Liberty::ALL.len()] = [$(Site::new(
            $site,
            concat!("takes the liberty to ", $deed, ": ", $rule, " (MPI standard, \"", $section, "\")"),
        )),*];
    };
}

liberties! {
    /// Holds a standard send until it is matched.
    UnbufferedSend: "unbuffered-send", "hold a send until it is matched",
        "a standard send need not be buffered", "Communication Modes";
    /// Keeps each rank in a collective until all have entered.
    SynchronisingCollective: "synchronising-collective", "make a collective wait for every rank",
        "a collective may or may not synchronise", "Collective Communication: Correctness";
    /// Gives a wildcard another message than the earliest.
    AnySender: "any-sender", "pass over the earliest message",
        "a wildcard may match any sender", "Semantics of Point-to-Point Communication";
    /// Has `MPI_Waitany` and `MPI_Testany` pick another finished request than the first.
    AnyRequest: "any-request", "pass over the first finished request",
        "any finished request may be picked", "Multiple Completions";
    /// Lands data, and fills results, only at the call that must complete them.
    LateCompletion: "late-completion", "move data as late as it may",
        "local completion is not delivery, and a fetch is due only at its flush", "Flush and Sync";
    /// Lands the last piece of a put first, and a later put or get before an earlier.
    AnyLandingOrder: "any-landing-order", "land later data first",
        "puts and gets have no order, and nor have their bytes", "One-Sided Communications: Ordering";
    /// Returns at once from a remote lock, `MPI_Win_start` and a fence with `MPI_MODE_NOPRECEDE`.
    DeferredSynchronisation: "deferred-synchronisation", "put off the wait that opens an epoch",
        "a remote lock, MPI_Win_start and an opening fence need not block", "Synchronization Calls";
    /// Withdraws a guarantee that an info hint has waived.
    WaivedGuarantee: "waived-guarantee", "withdraw a guarantee",
        "the program has waived it in an info hint", "The Info Object";
    /// Fills memory from `MPI_Win_allocate`, its shared form and `MPI_Alloc_mem` with garbage.
    GarbageMemory: "garbage-memory", "fill fresh memory with garbage",
        "nothing is promised of what it holds", "Window That Allocates Memory";
    /// Lands a one-sided operation only while its target is in MPI.
    TargetMustCall: "target-must-call", "land data only while the target is in MPI",
        "progress may depend on the target's calls", "One-Sided Communications: Progress";
    /// Puts all ranks on one node, or two on each, whatever the cluster says.
    SharedNodes: "shared-nodes", "put ranks on the same node",
        "where processes run is up to the library", "Processes";
}

/// The liberties of one run.
pub(crate) struct Liberties {
    allowed: Vec<Liberty>,
    /// It takes the decisions that hold for the whole run.
    library: Agent,
    habits: [OnceCell<bool>; Liberty::ALL.len()],
}

impl Liberties {
    pub(crate) fn new(allowed: &[Liberty]) -> Self {
        let library = Agent::new(Actor { role: "library", index: 0 });
        Self { allowed: allowed.to_vec(), library, habits: Default::default() }
    }

    #[inline]
    pub(crate) fn allows(&self, liberty: Liberty) -> bool {
        self.allowed.contains(&liberty)
    }

    /// Whether every rank takes it, every time. The schedule is asked when that first matters.
    #[inline]
    pub(crate) fn is_habit(&self, liberty: Liberty, sim: &Sim) -> bool {
        let ask = || sim.choose(&self.library, &SITES[liberty as usize], 2) == 1;
        self.allows(liberty) && *self.habits[liberty as usize].get_or_init(ask)
    }

    /// Whether `process` takes it now, from habit or for once.
    #[inline]
    pub(crate) fn takes(&self, liberty: Liberty, process: &Process) -> bool {
        self.is_habit(liberty, process.sim()) || self.pick(liberty, process, 2) == 1
    }

    /// Which of so many `options` it picks. Without the liberty, that is the first.
    #[inline]
    pub(crate) fn pick(&self, liberty: Liberty, process: &Process, options: usize) -> usize {
        if options < 2 || !self.allows(liberty) {
            return 0;
        }
        let options = u8::try_from(options).unwrap_or(u8::MAX);
        process.sim().choose(process.agent(), &SITES[liberty as usize], options).into()
    }

    /// Where the ranks run. It is the first decision of a run, since their processes depend on it.
    pub(crate) fn place(&self, given: Placement, sim: &Sim) -> Placement {
        if given.nodes == 1 || !self.allows(Liberty::SharedNodes) {
            return given;
        }
        let widths = [None, Some(given.size), Some(2)];
        let options = if given.size > 2 && given.nodes == given.size { 3 } else { 2 };
        let answer = sim.choose(&self.library, &SITES[Liberty::SharedNodes as usize], options);
        widths[usize::from(answer)]
            .map_or(given.clone(), |width| Placement::filled(given.size, width))
    }
}
