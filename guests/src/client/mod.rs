//! A rank as a client of the machine: what libfabric, PMI and sockets all need of its process.

mod backtrace;
mod interface;
mod waiting;
mod watchdog;

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use bytemuck::Pod;
use rankle_machine::Machine;
use rankle_machine::host::Process;
use rankle_mpi::BareRank;
use rankle_observation::Address;
use rankle_sim_core::Map;

pub(crate) use interface::{FromWord, Ptr, interface};
pub(crate) use waiting::Attempt;
pub(crate) use watchdog::Watchdog;

use crate::job::{Ended, GuestRank, Job};
use crate::process::{Helper, Reply, Request};
use waiting::Waiting;

/// The size of the shim's memory for the arguments of callbacks.
pub(crate) const SCRATCH_BYTES: u64 = 4096;

/// Why a call is not answered.
pub(crate) enum Halt {
    /// The process is over, and that has been reported.
    Ended,
    /// An argument points to memory that is not there, or to no object.
    BadPointer,
    /// rankle does not serve this, as in "with more than one buffer".
    Unserved(String),
}

impl From<Ended> for Halt {
    fn from(Ended: Ended) -> Self {
        Self::Ended
    }
}

pub(crate) type Served<T = i64> = Result<T, Halt>;

pub(crate) fn unserved<T>(what: impl Into<String>) -> Served<T> {
    Err(Halt::Unserved(what.into()))
}

/// An error's number negated, which is how libfabric and the shim are told of one.
pub(crate) fn failure(number: i32) -> Served {
    Ok(-i64::from(number))
}

pub(crate) struct Client {
    this: Weak<Self>,
    pub(crate) guest: GuestRank,
    pub(crate) rank: BareRank,
    watchdog: Rc<Watchdog>,
    waiting: Waiting,
    symbols: RefCell<Map<String, i64>>,
    frames: RefCell<Map<u64, Option<backtrace::Frame>>>,
}

impl Client {
    pub(crate) fn new(job: Rc<Job>, rank: BareRank, watchdog: &Rc<Watchdog>) -> Rc<Self> {
        let (guest, watchdog) = (GuestRank::new(job, rank.process().clone()), watchdog.clone());
        let (waiting, symbols, frames) = Default::default();
        let client = Rc::new_cyclic(|this| Self {
            this: this.clone(),
            guest,
            rank,
            watchdog,
            waiting,
            symbols,
            frames,
        });
        client.watchdog.admit(&client);
        client
    }

    /// For a task of its own to keep.
    pub(crate) fn shared(&self) -> Rc<Self> {
        self.this.upgrade().expect("it is alive")
    }

    pub(crate) fn process(&self) -> &Process {
        &self.guest.process
    }

    pub(crate) fn machine(&self) -> &Rc<Machine> {
        self.rank.machine()
    }

    pub(crate) fn bytes(&self, address: Address, len: u64) -> Served<Vec<u8>> {
        // A wild length must not be allocated for.
        if len > SCRATCH_BYTES {
            self.require_mapped(address, len)?;
        }
        let mut bytes = vec![0; len as usize];
        self.process().load(address, &mut bytes).map_err(|_| Halt::BadPointer).map(|()| bytes)
    }

    pub(crate) fn store(&self, address: Address, bytes: &[u8]) -> Served<()> {
        self.process().store_unpolled(address, bytes).map_err(|_| Halt::BadPointer)
    }

    pub(crate) fn require_mapped(&self, address: Address, len: u64) -> Served<()> {
        self.process().is_mapped(address, len).then_some(()).ok_or(Halt::BadPointer)
    }

    pub(crate) fn string(&self, address: Address) -> Served<Vec<u8>> {
        self.guest.c_string(address, 1 << 20).ok_or(Halt::BadPointer)
    }

    /// Calls a function of the process's that waits for nothing.
    pub(crate) fn call(&self, function: i64, arguments: &[i64]) -> Served {
        let nested =
            |request: &Request| unserved(format!("whose callback calls {}", request.name()));
        self.guest.call_back_at_once(&Reply::Callback(function, arguments), None, nested)
    }

    pub(crate) fn helper(&self, helper: Helper) -> i64 {
        self.guest.job.processes().helper(self.guest.number(), helper)
    }

    /// Memory for the arguments of one callback.
    pub(crate) fn scratch<T>(&self) -> Ptr<T> {
        Ptr::from_word(self.helper(Helper::Scratch))
    }

    /// The address of a symbol in the process, or 0. The first look-up of each uses the scratch memory.
    pub(crate) fn symbol(&self, name: &str) -> Served {
        if let Some(&address) = self.symbols.borrow().get(name) {
            return Ok(address);
        }
        let text = self.scratch::<u8>();
        text.write_all(self, &[name.as_bytes(), b"\0"].concat())?;
        let address = self.call(self.helper(Helper::LookUp), &[0, text.word()])?;
        self.symbols.borrow_mut().insert(name.to_owned(), address);
        Ok(address)
    }

    /// The same for a function that must be there.
    pub(crate) fn function(&self, name: &str) -> Served {
        match self.symbol(name)? {
            0 => unserved(format!("in a process that has no {name}")),
            address => Ok(address),
        }
    }

    /// `values` on the process's heap, with zeros after them up to `room` bytes.
    pub(crate) fn allocate<T: Pod>(&self, values: &[T], room: usize) -> Served<Ptr<T>> {
        let len = size_of_val(values).max(room);
        match self.call(self.helper(Helper::Allocate), &[len as i64])? {
            0 => unserved("when the host had no memory left"),
            word => Ptr::from_word(word).write_all(self, values).map(|()| Ptr::from_word(word)),
        }
    }

    /// As `strdup`.
    pub(crate) fn allocate_string(&self, text: &[u8]) -> Served<Ptr<u8>> {
        self.allocate(text, text.len() + 1)
    }

    pub(crate) fn free<T>(&self, pointer: Ptr<T>) -> Served<()> {
        if pointer.is_null() {
            return Ok(());
        }
        self.call(self.helper(Helper::Free), &[pointer.word()]).map(drop)
    }
}
