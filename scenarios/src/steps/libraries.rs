//! The steps that call a library other than MPI: pthreads, and the second user of uGNI.

use rankle_mpi::{Domain, Mpi, Mutex, RemoteKey, Result, Thread};

use super::Step;
use super::calls::misrouted;
use super::name::{DOMAIN, MUTEX, THREAD};
use super::state::{Slots, State};

/// What the names of those steps stand for.
#[derive(Clone, Default)]
pub(super) struct Handles {
    threads: Slots<Thread, THREAD>,
    mutexes: Slots<Mutex, MUTEX>,
    domains: Slots<Domain, DOMAIN>,
}

impl State {
    fn handles(&mut self) -> &mut Handles {
        self.handles.get_or_insert_default()
    }

    pub(super) async fn call_library(&mut self, step: &Step) -> Result {
        let mpi = self.mpi.clone();
        match step {
            Step::Thread { steps, name } => {
                let (mut state, steps) = (self.clone(), steps.clone());
                let thread = mpi.spawn(async move |_: Mpi| state.run(&steps).await).await?;
                self.handles().threads.set(name, thread);
            }
            Step::Join { thread } => mpi.join(self.handles().threads.get(thread)?).await?,
            Step::Mutex { name } => self.handles().mutexes.set(name, Mutex::default()),
            Step::MutexLock { mutex } => mpi.mutex_lock(self.handles().mutexes.get(mutex)?).await?,
            Step::MutexUnlock { mutex } => {
                mpi.mutex_unlock(self.handles().mutexes.get(mutex)?).await?
            }
            Step::OpenDomain { name } => self.handles().domains.set(name, mpi.open_domain().await?),
            Step::Register { buffer, key, domain } => {
                let memory = self.slice(buffer)?;
                let RemoteKey(number) =
                    mpi.register(&memory, self.handles().domains.get(domain)?).await?;
                self.values.set(key, number as i64);
            }
            Step::Deregister { key } => mpi.deregister(RemoteKey(self.natural(key)?)).await?,
            Step::RemoteRead { into: local, key, at, domain }
            | Step::RemoteWrite { from: local, key, at, domain } => {
                let (local, key, at) =
                    (self.slice(local)?, RemoteKey(self.natural(key)?), self.natural(at)?);
                let domain = self.handles().domains.get(domain)?;
                match step {
                    Step::RemoteRead { .. } => mpi.remote_read(&local, key, at, domain).await?,
                    _ => mpi.remote_write(&local, key, at, domain).await?,
                }
            }
            Step::OverwriteNicHandle {} => mpi.overwrite_nic_handle()?,
            _ => misrouted(step),
        }
        Ok(())
    }
}
