//! Fence, and post/start/complete/wait.

use rankle_observation::Assertion::{NoCheck, NoPrecede, NoPut, NoStore, NoSucceed};
use rankle_observation::{Assertion, Call, Collective, Group, Observation, Pscw};

use super::collective::collective;
use super::{Mpi, Window};
use crate::error::Result;

impl Mpi {
    /// `MPI_Win_fence`.
    pub async fn win_fence(&self, assertions: &[Assertion], Window(window): &Window) -> Result {
        self.validate("MPI_Win_fence", || {
            self.require_taken(assertions, &[NoStore, NoPut, NoPrecede, NoSucceed])?;
            window.epochs.borrow_mut().fence(assertions)
        })?;
        let call = collective(Collective::WinFence, &window.comm);
        let fence = async || {
            self.disclose(Observation::Asserted(self.process().call(), assertions));
            window.osc.fence(assertions).await
        };
        self.call(call, fence).await
    }

    /// `MPI_Win_post`.
    pub async fn win_post(
        &self,
        origins: &Group,
        assertions: &[Assertion],
        Window(window): &Window,
    ) -> Result {
        self.validate("MPI_Win_post", || {
            self.require_taken(assertions, &[NoCheck, NoStore, NoPut])?;
            window.require_members(origins)?;
            window.epochs.borrow_mut().post(origins)
        })?;
        let no_check = assertions.contains(&NoCheck);
        let call = Call::Pscw(Pscw::Post { no_check }, window.comm.context(), origins.clone());
        let post = async || {
            self.disclose(Observation::Asserted(self.process().call(), assertions));
            window.osc.post(origins, assertions).await
        };
        self.call(call, post).await
    }

    /// `MPI_Win_start`.
    pub async fn win_start(
        &self,
        targets: &Group,
        assertions: &[Assertion],
        Window(window): &Window,
    ) -> Result {
        self.validate("MPI_Win_start", || {
            self.require_taken(assertions, &[NoCheck])?;
            window.require_members(targets)?;
            window.epochs.borrow_mut().start(targets)
        })?;
        let no_check = assertions.contains(&NoCheck);
        let call = Call::Pscw(Pscw::Start { no_check }, window.comm.context(), targets.clone());
        self.call(call, async || window.osc.start(targets, assertions).await).await
    }

    /// `MPI_Win_complete`.
    pub async fn win_complete(&self, Window(window): &Window) -> Result {
        let targets =
            self.validate("MPI_Win_complete", || window.epochs.borrow_mut().complete())?;
        let call = Call::Pscw(Pscw::Complete, window.comm.context(), targets.clone());
        self.call(call, async || window.osc.complete(&targets).await).await
    }

    /// `MPI_Win_wait`.
    pub async fn win_wait(&self, Window(window): &Window) -> Result {
        let origins = self.validate("MPI_Win_wait", || window.epochs.borrow().exposed_to())?;
        let call = Call::Pscw(Pscw::Wait("MPI_Win_wait"), window.comm.context(), origins.clone());
        window.epochs.borrow_mut().end_exposure();
        self.call(call, async || window.osc.wait(&origins).await).await
    }

    /// `MPI_Win_test`.
    pub async fn win_test(&self, Window(window): &Window) -> Result<bool> {
        let origins = self.validate("MPI_Win_test", || window.epochs.borrow().exposed_to())?;
        let wait = Call::Pscw(Pscw::Wait("MPI_Win_test"), window.comm.context(), origins.clone());
        let done = self.attempt(wait, async || window.osc.test(&origins).await).await?;
        if done {
            window.epochs.borrow_mut().end_exposure();
        }
        Ok(done)
    }
}
