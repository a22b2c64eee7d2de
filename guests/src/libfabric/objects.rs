//! Opening, binding and closing: domains, endpoints, address vectors and regions.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rankle_machine::host::RemoteKey;
use rankle_observation::{Address, Rank};

use super::abi::*;
use super::completion::{Counter, Queue, Reporting};
use super::info::Description;
use super::receive::Inbox;
use super::{Mailbox, Provider};
use crate::client::{Client, Halt, Ptr, Served, failure, unserved};

#[derive(Clone)]
pub(super) enum Object {
    /// A fabric or a domain.
    Plain,
    AddressVector(Rc<AddressVector>),
    Queue(Rc<Queue>),
    Counter(Rc<Counter>),
    Endpoint(Rc<Endpoint>),
    /// With its key as the library has it.
    Region(RemoteKey, u64),
}

/// An `fi_addr_t` is a place in this list of endpoints' names.
#[derive(Default)]
pub(super) struct AddressVector(RefCell<Vec<u64>>);

pub(super) struct Endpoint {
    pub(super) name: u64,
    pub(super) owner: Rank,
    pub(super) capabilities: u64,
    pub(super) orders: u64,
    pub(super) addresses: OnceCell<Rc<AddressVector>>,
    pub(super) transmit: Reporting,
    pub(super) receive: Reporting,
    pub(super) inbox: RefCell<Inbox>,
    pub(super) mailbox: Rc<Mailbox>,
}

impl AddressVector {
    pub(super) fn name(&self, address: u64) -> Served<u64> {
        self.0.borrow().get(address as usize).copied().ok_or(Halt::BadPointer)
    }
}

impl Endpoint {
    pub(super) fn name_of(&self, address: u64) -> Served<u64> {
        self.addresses.get().ok_or(Halt::BadPointer)?.name(address)
    }
}

/// As `fi_getname` does.
pub(super) fn give_name(client: &Client, name: u64, into: Ptr<u64>, len: Ptr<u64>) -> Served {
    let room = len.read(client)?;
    len.write(client, 8)?;
    if room < 8 { failure(FI_ETOOSMALL) } else { into.write(client, name).map(|()| 0) }
}

macro_rules! getters {
    ($($getter:ident: $kind:ident,)*) => {$(
        pub(super) fn $getter(&self, fid: Fid) -> Served<Rc<$kind>> {
            match self.objects.borrow().get(&fid) {
                Some(Object::$kind(object)) => Ok(object.clone()),
                _ => Err(Halt::BadPointer),
            }
        }
    )*};
}

impl Provider {
    getters! { address_vector: AddressVector, queue: Queue, counter: Counter, endpoint: Endpoint, }

    /// The words of an object: a `struct fid`, and then the address of each of its `tables`.
    fn words(client: &Client, class: u64, context: u64, tables: &[&str]) -> Served<Vec<u64>> {
        let table = |name: &&str| client.function(&format!("rankle_{name}")).map(|it| it as u64);
        [Ok(class), Ok(context)]
            .into_iter()
            .chain(["fi_ops"].iter().chain(tables).map(table))
            .collect()
    }

    fn open(&self, client: &Client, object: Object, words: &[u64], into: Ptr<u64>) -> Served {
        let fid = client.allocate(words, 16 * 8)?.address();
        self.objects.borrow_mut().insert(fid, object);
        into.write(client, fid.0).map(|()| 0)
    }

    pub(super) fn open_fabric(
        &self,
        client: &Client,
        attr: FabricAttr,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        let mut words = Self::words(client, FI_CLASS_FABRIC, context, &["fi_ops_fabric"])?;
        words.push(attr.api_version.into());
        self.open(client, Object::Plain, &words, into)
    }

    pub(super) fn open_domain(
        &self,
        client: &Client,
        info: &Description,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        self.mr_mode.update(|established| established.or(Some(info.mr_mode())));
        let words = Self::words(client, FI_CLASS_DOMAIN, context, &["fi_ops_domain", "fi_ops_mr"])?;
        self.open(client, Object::Plain, &words, into)
    }

    pub(super) fn open_address_vector(
        &self,
        client: &Client,
        attr: AvAttr,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        // One that the ranks of a node share is tried for, and done without.
        if !attr.name.is_null() {
            return failure(libc::ENOSYS);
        }
        let words = Self::words(client, FI_CLASS_AV, context, &["fi_ops_av"])?;
        self.open(client, Object::AddressVector(Rc::default()), &words, into)
    }

    pub(super) fn open_queue(
        &self,
        client: &Client,
        attr: CqAttr,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        let words = Self::words(client, FI_CLASS_CQ, context, &["fi_ops_cq"])?;
        self.open(client, Object::Queue(Rc::new(Queue::new(attr.format))), &words, into)
    }

    pub(super) fn open_counter(&self, client: &Client, into: Ptr<u64>, context: u64) -> Served {
        let words = Self::words(client, FI_CLASS_CNTR, context, &["fi_ops_cntr"])?;
        self.open(client, Object::Counter(Rc::default()), &words, into)
    }

    pub(super) fn open_endpoint(
        &self,
        client: &Client,
        info: &Description,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        let mut endpoints = self.directory.endpoints.borrow_mut();
        let endpoint = Rc::new(Endpoint {
            name: endpoints.len() as u64,
            owner: client.process().rank(),
            capabilities: info.info.caps,
            orders: info.tx.msg_order,
            addresses: OnceCell::new(),
            transmit: Reporting::new(info.tx.op_flags),
            receive: Reporting::new(info.rx.op_flags),
            inbox: RefCell::default(),
            mailbox: self.mailbox.clone(),
        });
        endpoints.push(endpoint.clone());
        let tables = [
            "fi_ops_ep",
            "fi_ops_cm",
            "fi_ops_msg",
            "fi_ops_rma",
            "fi_ops_tagged",
            "fi_ops_atomic",
        ];
        let words = Self::words(client, FI_CLASS_EP, context, &tables)?;
        self.open(client, Object::Endpoint(endpoint), &words, into)
    }

    /// It takes no simulated time, since how often a library registers depends on its heap's addresses.
    pub(super) fn register(
        &self,
        client: &Client,
        (base, len): (Address, u64),
        requested_key: u64,
        into: Ptr<u64>,
        context: u64,
    ) -> Served {
        let (mode, process) = (self.mr_mode.get().ok_or(Halt::BadPointer)?, client.process());
        let mut regions = self.directory.regions.borrow_mut();
        if mode & FI_MR_PROV_KEY == 0 && regions.contains_key(&(process.rank(), requested_key)) {
            return failure(FI_ENOKEY);
        }
        let region = client.machine().network().register(process, base, len);
        let key = if mode & FI_MR_PROV_KEY == 0 { requested_key } else { region.0 };
        regions.insert(
            (process.rank(), key),
            (region, if mode & FI_MR_VIRT_ADDR == 0 { base.0 } else { 0 }),
        );
        let words = [&Self::words(client, FI_CLASS_MR, context, &[])?[..], &[0, key]].concat();
        let Some(fid) = self.spare_regions.borrow_mut().pop() else {
            return self.open(client, Object::Region(region, key), &words, into);
        };
        self.objects.borrow_mut().insert(fid, Object::Region(region, key));
        client.store(fid, bytemuck::cast_slice(&words)).and(into.write(client, fid.0)).map(|()| 0)
    }

    pub(super) fn insert_addresses(
        &self,
        client: &Client,
        av: Fid,
        names: Vec<u64>,
        into: Ptr<u64>,
    ) -> Served {
        if names.iter().any(|&name| name >= self.directory.endpoints.borrow().len() as u64) {
            return failure(libc::EINVAL);
        }
        let av = self.address_vector(av)?;
        let mut known = av.0.borrow_mut();
        let addresses = Vec::from_iter((known.len() as u64..).take(names.len()));
        known.extend(names);
        if !into.is_null() {
            into.write_all(client, &addresses)?;
        }
        Ok(addresses.len() as i64)
    }

    pub(super) fn bind(&self, fid: Fid, other: Fid, flags: u64) -> Served {
        let Ok(endpoint) = self.endpoint(fid) else { return unserved("on what is no endpoint") };
        let sides =
            [(&endpoint.transmit, FI_SEND | FI_READ | FI_WRITE), (&endpoint.receive, FI_RECV)];
        let mut sides = sides.into_iter().filter(|(_, kinds)| flags & kinds != 0).map(|it| it.0);
        let is_bound = match self.objects.borrow().get(&other).ok_or(Halt::BadPointer)? {
            Object::AddressVector(av) => endpoint.addresses.set(av.clone()).is_ok(),
            Object::Queue(queue) => sides.all(|side| side.bind_queue(queue, flags)),
            Object::Counter(_) if flags & (FI_REMOTE_READ | FI_REMOTE_WRITE) != 0 => {
                return unserved("to count the transfers of peers");
            }
            Object::Counter(counter) => sides.all(|side| side.bind_counter(counter, flags)),
            _ => false,
        };
        if is_bound { Ok(0) } else { failure(libc::EINVAL) }
    }

    /// Its block stays, since a library may go on to read the key or the tables.
    pub(super) fn close(&self, client: &Client, fid: Fid) -> Served {
        let closed = self.objects.borrow_mut().swap_remove(&fid).ok_or(Halt::BadPointer)?;
        match closed {
            Object::Region(region, key) => {
                let process = client.process();
                self.directory.regions.borrow_mut().swap_remove(&(process.rank(), key));
                client.machine().network().deregister(process, region).expect("its region is open");
                self.spare_regions.borrow_mut().push(fid);
            }
            Object::Endpoint(endpoint) => drop(endpoint.inbox.take()),
            _ => {}
        }
        Ok(0)
    }
}
