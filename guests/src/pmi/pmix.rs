//! PMIx's client calls. The library's own libpmix stays loaded for those that need no server.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use bytemuck::Zeroable;
use rankle_machine::pmix::{Effort, Fence, Scope};
use rankle_mpi::Phase;
use rankle_observation::{Address, Rank};
use rankle_sim_core::Map;

use super::buffer::{DataBuffer, Values};
use super::value::{Directive, Proc, RawValue, Value};
use crate::client::{Client, Ptr, Served, interface, unserved};

const PMIX_ERR_NOT_FOUND: i64 = -46;
const PMIX_RANK_WILDCARD: u32 = u32::MAX - 1;

/// The calls that need a server, and that end the run by name.
pub(crate) const PMIX_UNSERVED: &[&str] = &[
    "PMIx_Get_nb",
    "PMIx_Publish",
    "PMIx_Publish_nb",
    "PMIx_Lookup",
    "PMIx_Lookup_nb",
    "PMIx_Unpublish",
    "PMIx_Unpublish_nb",
    "PMIx_Spawn",
    "PMIx_Spawn_nb",
    "PMIx_Connect",
    "PMIx_Connect_nb",
    "PMIx_Disconnect",
    "PMIx_Disconnect_nb",
    "PMIx_Group_construct",
    "PMIx_Group_destruct",
];

/// Open MPI's components that show by the keys that they publish, each by the start of its key.
const COMPONENTS: &[(&str, [&str; 3])] = &[
    ("btl.ofi", ["btl/ofi", "over", "the RDMA NIC"]),
    ("mtl.ofi", ["mtl/ofi", "over", "the RDMA NIC"]),
    ("btl.tcp", ["btl/tcp", "over", "TCP"]),
    ("btl.sm", ["btl/sm", "over", "shared memory"]),
    ("btl.vader", ["btl/vader", "over", "shared memory"]),
];
const PMLS: &[(&[u8], &str)] = &[(b"ob1", "pml/ob1"), (b"cm", "pml/cm")];

/// A function of the library's, with its argument.
type Callback = (i64, i64);

pub(crate) struct PmixClient {
    namespace: String,
    initializations: Cell<i64>,
    handlers: Cell<i64>,
    /// What it has put or stored, which it can get without a server.
    own: RefCell<Map<(u32, String), Value>>,
    /// Those of the fences that have ended.
    due: Rc<RefCell<Vec<Callback>>>,
}

interface! {
    PmixClient, |this, client|

    PMIx_Init(proc: Ptr<Proc>) => this.initialize(client, proc);
    PMIx_Initialized() => Ok((this.initializations.get() > 0).into());
    PMIx_Finalize() => {
        this.initializations.update(|count| count - 1);
        Ok(0)
    };
    PMIx_Abort(status: i32, message: Address) => {
        let message = if message.0 == 0 { Vec::new() } else { client.string(message)? };
        Err(client.guest.library_aborted(status, &message).into())
    };

    PMIx_Put(scope: u8, key: Address, value: Ptr<RawValue>) => this.put(client, scope, key, value);
    PMIx_Store_internal(proc: Ptr<Proc>, key: Address, value: Ptr<RawValue>) => {
        let name = (proc.read(client)?.rank, text(client, key)?);
        this.own.borrow_mut().extend(Value::read(client, value)?.map(|value| (name, value)));
        Ok(0)
    };
    PMIx_Commit() => {
        super::commit(client).await;
        super::finish(client, Phase::Open);
        Ok(0)
    };
    PMIx_Get(proc: Ptr<Proc>, key: Address, directives: Ptr<Directive>, count: u64,
        into: Ptr<i64>) => {
        let rank = if proc.is_null() { client.guest.number() } else { proc.read(client)?.rank };
        let (key, directives) = (text(client, key)?, directives.read_all(client, count)?);
        let found = this.get(client, rank, &key, &directives).await;
        let value = found.map(|value| value.write(client)).transpose()?;
        into.write(client, value.map_or(0, Ptr::word))?;
        Ok(value.map_or(PMIX_ERR_NOT_FOUND, |_| 0))
    };

    PMIx_Fence(procs: Ptr<Proc>, ranks: u64, directives: Ptr<Directive>, count: u64) => {
        super::fence(client, fence_kind(client, (procs, ranks), (directives, count))?).await;
        Ok(0)
    };
    PMIx_Fence_nb(procs: Ptr<Proc>, ranks: u64, directives: Ptr<Directive>, count: u64, done: i64,
        argument: i64) => {
        let kind = fence_kind(client, (procs, ranks), (directives, count))?;
        this.start_fence(client, kind, (done, argument));
        Ok(0)
    };

    PMIx_Data_pack(_target: i64, buffer: Ptr<DataBuffer>, at: Address, count: u32, kind: u16)
        => Values { at, count, kind }.pack(client, buffer);
    PMIx_Data_unpack(_source: i64, buffer: Ptr<DataBuffer>, at: Address, count: Ptr<u32>, kind: u16)
        => Values { at, count: count.read(client)?, kind }.unpack(client, buffer);

    // No rank fails while others go on, so there are no events.
    PMIx_Register_event_handler(_codes: i64, _count: u64, _directives: i64, _directive_count: u64,
        _handler: i64, done: i64, argument: i64) => {
        let number = this.handlers.replace(this.handlers.get() + 1);
        if done == 0 { Ok(number) } else { call_back(client, done, &[0, number, argument]) }
    };
    PMIx_Deregister_event_handler(_number: i64, done: i64, argument: i64)
        => call_back(client, done, &[0, argument]);
    PMIx_Notify_event(_status: i32, _source: i64, _range: u8, _directives: i64, _count: u64,
        done: i64, argument: i64)
        => call_back(client, done, &[0, argument]);
    // It asks for files to be removed after the job, which the library also does itself.
    PMIx_Job_control_nb(_targets: i64, _ranks: u64, _directives: i64, _count: u64, done: i64,
        argument: i64)
        => call_back(client, done, &[0, 0, 0, argument, 0, 0]);
}

fn text(client: &Client, address: Address) -> Served<String> {
    let bytes = if address.0 == 0 { Vec::new() } else { client.string(address)? };
    Ok(String::from_utf8_lossy(&bytes).into())
}

fn call_back(client: &Client, function: i64, arguments: &[i64]) -> Served {
    if function == 0 { Ok(0) } else { client.call(function, arguments).map(|_| 0) }
}

fn fence_kind(
    client: &Client,
    (procs, ranks): (Ptr<Proc>, u64),
    (directives, count): (Ptr<Directive>, u64),
) -> Served<Fence> {
    let is_whole = ranks == u64::from(client.process().placement().size);
    if !is_whole
        && procs.read_all(client, ranks)?.iter().any(|proc| proc.rank != PMIX_RANK_WILDCARD)
    {
        return unserved("among only some of the ranks");
    }
    let collects = Directive::is_set(&directives.read_all(client, count)?, "pmix.collect");
    Ok(if collects { Fence::Collect } else { Fence::Barrier })
}

/// What a launcher tells every rank of the job, or of the rank `of`.
fn job_value(client: &Client, of: Rank, key: &str) -> Option<Value> {
    let placement = client.process().placement();
    let node = placement.node(of);
    Some(match key {
        "pmix.job.size" | "pmix.univ.size" | "pmix.max.size" => Value::u32(placement.size),
        "pmix.num.nodes" => Value::u32(placement.nodes),
        "pmix.appnum" => Value::u32(client.guest.app_number() as u32),
        "pmix.nodeid" => Value::u32(node.0),
        "pmix.local.size" => Value::u32(placement.ranks_on(node).len() as u32),
        "pmix.lrank" | "pmix.nrank" => Value::u16(placement.local_rank(of)),
        "pmix.hname" => Value::string(format!("node{}", node.0)),
        "pmix.lpeers" => Value::string(
            Vec::from_iter(placement.ranks_on(node).map(|it| it.0.to_string())).join(","),
        ),
        _ => return None,
    })
}

impl PmixClient {
    /// Libraries name their files after the job's `namespace`.
    pub(crate) fn new(namespace: String) -> Self {
        let (initializations, handlers, own, due) = Default::default();
        Self { namespace, initializations, handlers, own, due }
    }

    fn initialize(&self, client: &Client, into: Ptr<Proc>) -> Served {
        self.initializations.update(|count| count + 1);
        let mut proc = Proc { rank: client.guest.number(), ..Proc::zeroed() };
        proc.namespace[..self.namespace.len()].copy_from_slice(self.namespace.as_bytes());
        if into.is_null() { Ok(0) } else { into.write(client, proc).map(|()| 0) }
    }

    fn put(&self, client: &Client, scope: u8, key: Address, value: Ptr<RawValue>) -> Served {
        let key = text(client, key)?;
        let Some(value) = Value::read(client, value)? else {
            return unserved(format!("with a structured value for {key}"));
        };
        if let Some(&scope) =
            [Scope::Local, Scope::Remote, Scope::Global].get(usize::from(scope).wrapping_sub(1))
        {
            super::put(client, &key, &value.pack(), scope);
        }
        let components = COMPONENTS.iter().filter(|it| key.split('.').take(2).eq(it.0.split('.')));
        let pmls =
            PMLS.iter().filter(|it| key.starts_with("pml.base") && value.bytes.starts_with(it.0));
        let paths = components.map(|it| it.1).chain(pmls.map(|it| [it.1, "for", "messages"]));
        paths.for_each(|path| client.process().note_path(path));
        self.own.borrow_mut().insert((client.guest.number(), key), value);
        Ok(0)
    }

    async fn get(
        &self,
        client: &Client,
        rank: u32,
        key: &str,
        directives: &[Directive],
    ) -> Option<Value> {
        let (process, pmix) = (client.process(), client.machine().pmix());
        let target = Some(Rank(rank)).filter(|it| it.0 < process.placement().size);
        let known = self.own.borrow().get(&(rank, key.to_owned())).cloned();
        // Only the launcher makes keys of PMIx's own.
        let Some(target) = target
            .filter(|&it| known.is_none() && it != process.rank() && !key.starts_with("pmix."))
        else {
            pmix.charge_lookups(process, 1);
            process.settle().await;
            return known.or_else(|| job_value(client, target.unwrap_or(process.rank()), key));
        };
        let effort = [("pmix.optional", Effort::Optional), ("pmix.immediate", Effort::Immediate)]
            .into_iter()
            .find_map(|(name, effort)| Directive::is_set(directives, name).then_some(effort));
        let packed = pmix.get(process, target, key, effort.unwrap_or(Effort::Blocking)).await;
        client.note_progress();
        packed.map(|it| Value::unpack(&it))
    }

    fn start_fence(&self, client: &Client, fence: Fence, done: Callback) {
        let (client, due) = (client.shared(), self.due.clone());
        client.process().sim().clone().spawn(async move {
            super::fence(&client, fence).await;
            due.borrow_mut().push(done);
            client.process().wake();
        });
    }

    /// Whether the end of a fence is still to be told.
    pub(crate) fn has_news(&self) -> bool {
        !self.due.borrow().is_empty()
    }

    /// Does what libpmix's thread would have done by now.
    pub(crate) fn deliver(&self, client: &Client) -> Served<()> {
        self.due
            .take()
            .into_iter()
            .try_for_each(|(done, argument)| call_back(client, done, &[0, argument]).map(drop))
    }
}
