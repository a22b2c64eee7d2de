//! PMI-1: lines of `key=value` words, on a descriptor that a variable names.

use std::cell::RefCell;
use std::rc::Rc;

use rankle_machine::fabric::Node;
use rankle_machine::host::Placement;
use rankle_machine::pmix::{Effort, Fence, Scope};
use rankle_mpi::Phase;
use rankle_observation::{Address, Rank};
use rankle_sim_core::Map;

use crate::client::{Client, Served, interface, unserved};

/// No file has this number. The shim passes its calls on.
pub(crate) const PMI_FD: i32 = 1023;

/// Who has put each key. PMI-1 has one store for the job, and the machine's has one for each rank.
#[derive(Default)]
pub(crate) struct Keys(RefCell<Map<String, Rank>>);

pub(crate) struct Pmi1 {
    namespace: String,
    keys: Rc<Keys>,
    /// The start of a line from the library, and what it has yet to read.
    request: RefCell<Vec<u8>>,
    reply: RefCell<Vec<u8>>,
}

interface! {
    Pmi1, |this, client|

    write(_fd: i32, buffer: Address, len: u64) => {
        this.request.borrow_mut().extend(client.bytes(buffer, len)?);
        if this.request.borrow().ends_with(b"\n") {
            let reply = this.answer(client, &String::from_utf8_lossy(&this.request.take())).await?;
            this.reply.replace(format!("cmd={reply}\n").into());
        }
        Ok(len as i64)
    };
    read(_fd: i32, buffer: Address, len: u64) => {
        let mut reply = this.reply.borrow_mut();
        let len = reply.len().min(len as usize);
        client.store(buffer, reply.drain(..len).as_slice()).map(|()| len as i64)
    };
    close() => Ok(0);
}

/// Blocks of ranks, each as its first node, its number of nodes and its ranks on each.
fn process_mapping(placement: &Placement) -> String {
    let nodes = Vec::from_iter(placement.ranks().map(|rank| placement.node(rank)));
    let mut blocks = Vec::<(u32, u32, usize)>::new();
    for run in nodes.chunk_by(Node::eq) {
        match blocks.last_mut() {
            Some((first, count, width)) if (*first + *count, *width) == (run[0].0, run.len()) => {
                *count += 1
            }
            _ => blocks.push((run[0].0, 1, run.len())),
        }
    }
    let blocks = blocks.iter().map(|(first, count, width)| format!(",({first},{count},{width})"));
    format!("(vector{})", String::from_iter(blocks))
}

impl Pmi1 {
    pub(crate) fn new(namespace: String, keys: &Rc<Keys>) -> Self {
        Self {
            namespace,
            keys: keys.clone(),
            request: RefCell::default(),
            reply: RefCell::default(),
        }
    }

    async fn answer(&self, client: &Client, line: &str) -> Served<String> {
        let word = |name: &str| {
            let mut words = line.split_whitespace().filter_map(|word| word.split_once('='));
            words.find_map(|(key, value)| (key == name).then_some(value)).unwrap_or_default()
        };
        let process = client.process();
        Ok(match word("cmd") {
            "init" => "response_to_init pmi_version=1 pmi_subversion=1 rc=0".into(),
            "get_maxes" => "maxes kvsname_max=256 keylen_max=64 vallen_max=1024 rc=0".into(),
            "get_appnum" => format!("appnum appnum={} rc=0", client.guest.app_number()),
            "get_my_kvsname" => format!("my_kvsname kvsname={} rc=0", self.namespace),
            "get_universe_size" => format!("universe_size size={} rc=0", process.placement().size),
            "put" => {
                super::put(client, word("key"), word("value").as_bytes(), Scope::Global);
                self.keys.0.borrow_mut().insert(word("key").into(), process.rank());
                super::commit(client).await;
                super::finish(client, Phase::Open);
                "put_result rc=0".into()
            }
            "barrier_in" => {
                super::fence(client, Fence::Collect).await;
                "barrier_out rc=0".into()
            }
            "get" => match self.get(client, word("key")).await {
                Some(value) => format!("get_result rc=0 value={value}"),
                None => "get_result rc=1 msg=key_not_found".into(),
            },
            "finalize" => "finalize_ack rc=0".into(),
            "abort" => {
                return Err(client
                    .guest
                    .library_aborted(word("exitcode").parse().unwrap_or(1), b"")
                    .into());
            }
            _ => return unserved(format!("with the PMI request `{}`", line.trim())),
        })
    }

    async fn get(&self, client: &Client, key: &str) -> Option<String> {
        if key == "PMI_process_mapping" {
            return Some(process_mapping(client.process().placement()));
        }
        let owner = self.keys.0.borrow().get(key).copied()?;
        let value =
            client.machine().pmix().get(client.process(), owner, key, Effort::Immediate).await?;
        Some(String::from_utf8_lossy(&value).into())
    }
}

#[test]
fn the_mapping_is_short_for_blocks_and_right_for_any_placement() {
    assert_eq!(process_mapping(&Placement::filled(7, 2)), "(vector,(0,3,2),(3,1,1))");
    let round_robin = Placement::mapped(&[0, 1, 0, 1]).unwrap();
    assert_eq!(process_mapping(&round_robin), "(vector,(0,2,1),(0,2,1))");
}
