//! One rank of a real library: who serves each of its calls, and the life cycle around them.

use std::cell::Cell;
use std::rc::Rc;

use rankle_mpi::{BareRank, Phase};
use rankle_observation::{FindingKind, Obstacle};
use rankle_sim_core::Time;

use super::observer::{Agreement, Observer};
use super::{Family, Library};
use crate::client::{Client, FromWord, Halt, Ptr, Served, Watchdog, interface, unserved};
use crate::job::{Ended, Job, Stage, StartUp, Turn};
use crate::libfabric::{self, Directory, Provider};
use crate::mpi::Function;
use crate::pmi::{Keys, PMI_FD, PMIX_UNSERVED, Pmi1, PmixClient};
use crate::process::{Files, Reply, Request, Sequel};
use crate::sockets::{Ports, Sockets};

/// Open MPI reads the cycle counter through these, to decide when to look at its sockets.
const OPEN_MPI_TIMERS: [&str; 2] = ["opal_timer_base_get_cycles", "opal_timer_base_get_usec"];

/// What the ranks of one run have in common.
pub(super) struct Shared {
    job: Rc<Job>,
    library: Library,
    namespace: String,
    watchdog: Rc<Watchdog>,
    agreement: Rc<Agreement>,
    directory: Rc<Directory>,
    keys: Rc<Keys>,
    ports: Rc<Ports>,
    /// How many ranks have come to the end of `MPI_Init`.
    initialized: Cell<u32>,
}

pub(super) struct RealRank {
    shared: Rc<Shared>,
    pub(super) client: Rc<Client>,
    observer: Observer,
    fabric: Provider,
    pmix: PmixClient,
    pmi1: Pmi1,
    sockets: Sockets,
    has_parked_thread: Cell<bool>,
    is_timer_replaced: Cell<bool>,
}

impl Shared {
    pub(super) fn new(job: Rc<Job>, library: &Library, files: Files) -> Self {
        // Two jobs on the real files must not give their own files the same names.
        let suffix = (files == Files::Real).then(|| std::process::id().to_string());
        let (agreement, directory, keys, ports, initialized) = Default::default();
        let (namespace, watchdog) = (
            format!("rankle{}", suffix.unwrap_or_default()),
            Rc::new(Watchdog::new(super::observer::is_accountable)),
        );
        Self {
            job,
            library: library.clone(),
            namespace,
            watchdog,
            agreement,
            directory,
            keys,
            ports,
            initialized,
        }
    }
}

/// The whole life of one rank.
pub(super) async fn live(shared: Rc<Shared>, bare: BareRank) -> rankle_mpi::Result {
    let client = Client::new(shared.job.clone(), bare, &shared.watchdog);
    if shared.job.executable.start_up == StartUp::Nominal {
        shared.watchdog.hold_schedule(client.process().sim(), true);
    }
    let observer = Observer::new(&client, shared.library.family, &shared.agreement);
    let rank = RealRank {
        fabric: Provider::new(&shared.directory, observer.attribution()),
        pmix: PmixClient::new(shared.namespace.clone()),
        pmi1: Pmi1::new(shared.namespace.clone(), &shared.keys),
        sockets: Sockets::new(&shared.ports),
        has_parked_thread: Cell::new(false),
        is_timer_replaced: Cell::new(false),
        shared,
        client,
        observer,
    };
    if Box::pin(async { rank.run(rank.client.guest.begin().await?).await }).await.is_ok() {
        rank.client.guest.garbled();
    }
    Ok(())
}

// What the library calls of the C library's, inside an MPI call.
interface! {
    RealRank, |this, client|

    sched_yield() => client.poll("sched_yield", || Ok(false)).await.map(|_| 0);
    usleep(microseconds: u32) => {
        client.process().sim().sleep(Time::from_us(microseconds.into())).await;
        client.poll("usleep", || Ok(this.pmix.has_news())).await?;
        this.pmix.deliver(client).map(|()| 0)
    };
    pthread_create() => this.may_start_thread().map(i64::from);
}

impl RealRank {
    /// Serves the process from `turn` on, until the function that rankle has had it call returns.
    async fn run(&self, mut turn: Turn) -> Result<i64, Ended> {
        loop {
            let request = match turn {
                Turn::Returned(value) => return Ok(value),
                Turn::Call(request) => request,
            };
            let value = self.answer(&request).await.map_err(|halt| self.report(halt, &request))?;
            turn = self.client.guest.resume(&Reply::Return(value)).await?;
        }
    }

    async fn answer(&self, request: &Request) -> Served {
        let (name, client) = (request.name(), &*self.client);
        if Provider::FUNCTIONS.contains(&name) {
            self.fabric.serve(client, request).await
        } else if Self::FUNCTIONS.contains(&name) {
            self.serve(client, request).await
        } else if Pmi1::FUNCTIONS.contains(&name) && request.arguments[0] as i32 == PMI_FD {
            self.require_observed()?;
            self.pmi1.serve(client, request).await
        } else if Sockets::FUNCTIONS.contains(&name) {
            self.sockets.serve(client, request).await
        } else if PmixClient::FUNCTIONS.contains(&name) {
            self.require_observed()?;
            self.replace_timer()?;
            self.pmix.serve(client, request).await
        } else if let Some(function) = Function::named(name) {
            Box::pin(self.observer.observe(self, function, request)).await
        } else if libfabric::EXPORTED
            .iter()
            .chain(PMIX_UNSERVED)
            .copied()
            .chain(libfabric::slots())
            .any(|it| it == name)
        {
            unserved("")
        } else {
            Err(client.guest.garbled().into())
        }
    }

    fn report(&self, halt: Halt, request: &Request) -> Ended {
        let (guest, name) = (&self.client.guest, request.name());
        let rank = guest.process.rank();
        match halt {
            Halt::Ended => Ended,
            Halt::BadPointer => {
                guest.process.abort_job(
                    guest.finding(FindingKind::Crash, &format!("gave {name} a bad pointer")),
                );
                Ended
            }
            Halt::Unserved(how) => {
                let within = guest
                    .job
                    .latest_call(rank)
                    .map(|call| format!(" in {call}"))
                    .unwrap_or_default();
                let call = format!("{name} {how}");
                let cause = format!(
                    "{}{within} on {rank} called {}, which rankle does not serve",
                    self.shared.library,
                    call.trim()
                );
                guest.obstruct(Obstacle::Unsupported, cause)
            }
        }
    }

    /// Has the library do what the program has asked of it.
    pub(super) async fn forward(&self, function: &Function, request: &Request) -> Served {
        let address = self.client.function(&format!("P{}", function.name()))?;
        let callback =
            Reply::Callback(address, &request.arguments[..function.parameter_names().count()]);
        let turn = self.client.guest.resume(&callback).await?;
        Ok((Box::pin(self.run(turn)).await? as i32).into())
    }

    /// A pass must mean that the checkers have seen the calls.
    fn require_observed(&self) -> Served<()> {
        let guest = &self.client.guest;
        if guest.stage.get() == Stage::Started && !guest.is_in_library.get() {
            return unserved("outside MPI_Init, as Fortran and sessions do");
        }
        Ok(())
    }

    /// The pointers have been set by the time that PMIx is first called.
    fn replace_timer(&self) -> Served<()> {
        if self.is_timer_replaced.replace(true) {
            return Ok(());
        }
        let cycles = self.client.function("rankle_cycles")?;
        for name in OPEN_MPI_TIMERS {
            let timer = Ptr::from_word(self.client.symbol(name)?);
            if !timer.is_null() {
                timer.write(&self.client, cycles)?;
            }
        }
        Ok(())
    }

    /// Open MPI 4 starts one thread, which only waits for the events of a runtime that is not there.
    fn may_start_thread(&self) -> Served<bool> {
        let library = &self.shared.library;
        if self.client.guest.stage.get() != Stage::Started {
            return Ok(true);
        }
        if (library.family, library.major_version()) == (Family::OpenMpi, Some(4))
            && !self.has_parked_thread.replace(true)
        {
            return Ok(false);
        }
        unserved("for a progress thread")
    }

    pub(super) fn begin_init(&self) {
        self.client.rank.finish(Phase::Launch);
        self.client.guest.job.processes().begin_library_start(self.client.guest.number());
    }

    /// Unless start-up is searched, the ranks leave `MPI_Init` together, from the snapshot.
    pub(super) async fn end_init(&self) -> Served<()> {
        let (guest, initialized) = (&self.client.guest, &self.shared.initialized);
        let (process, size) = (&guest.process, guest.process.placement().size);
        self.client.rank.finish(Phase::Barrier);
        guest.stage.set(Stage::Initialized);
        if self.shared.library.family == Family::Mpich {
            process.note_path(["ch4:ofi", "over", "the RDMA NIC"]);
        }
        if guest.job.executable.start_up != StartUp::Nominal {
            return Ok(());
        }
        initialized.update(|ranks| ranks + 1);
        if initialized.get() == size {
            let sequel = guest.job.processes().reach_snapshot();
            match sequel {
                Ok(Sequel::GoesOn) => self.shared.watchdog.hold_schedule(process.sim(), false),
                Ok(Sequel::StartsAgain) => return Err(guest.start_again().into()),
                Err(cause) => return Err(guest.obstruct(Obstacle::Host, cause.to_string()).into()),
            }
            process.placement().ranks().for_each(|rank| process.peer(rank).wake());
        }
        process.progress_until(|| initialized.get() == size).await;
        Ok(())
    }
}
