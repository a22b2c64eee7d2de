//! Where a generated program runs: its placement, its library's parameters and its NIC.

use rankle_guests::job::Executable;
use rankle_mpi::settings::{AtomicScope, Cluster, Completion, Landing, Order, RdmaSettings, Stack};
use rankle_sim_core::{Bytes, Rng};
use serde::{Deserialize, Serialize};

use super::{Sampler, parameters};
use crate::scenario::Document;
use crate::syntax::{self, Children};

/// So many programs in a row have one setting, and so can be forked from one snapshot.
const PROGRAMS_PER_SETTING: u64 = 16;

/// Something that the generator may choose, along with each program.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Aspect {
    /// How many ranks there are.
    Ranks,
    /// How many nodes they are on.
    Nodes,
    /// Those parameters of a real library that are not given.
    Parameters,
    /// What the NIC does. It never advertises more than that.
    Nic,
}

/// Changes the `aspects` of `document` to those of this program.
pub(super) fn vary(
    sampler: &mut Sampler,
    program: u64,
    aspects: &[Aspect],
    document: &mut Document,
) {
    for aspect in aspects {
        let rng = Rng::new(program / PROGRAMS_PER_SETTING, &format!("{aspect:?}"));
        sampler.drawing_from(rng, |sampler| match aspect {
            Aspect::Ranks => document.cluster.ranks = sampler.pick(&[2, 2, 2, 3, 3, 3, 4, 5]),
            Aspect::Nodes => {
                let ranks = document.cluster.ranks;
                let nodes = sampler.pick(&[ranks, ranks, ranks.min(2), 1]);
                document.cluster.nodes = sampler.or_plain(nodes, ranks);
            }
            Aspect::Parameters => {
                document.executable.iter_mut().for_each(|it| add_parameters(sampler, it))
            }
            Aspect::Nic => vary_nic(sampler, &mut document.stack.transports.rdma),
        });
    }
}

fn add_parameters(sampler: &mut Sampler, Executable { library, environment, .. }: &mut Executable) {
    for (name, value) in
        library.as_ref().map(|it| parameters::any(sampler, it.family)).unwrap_or_default()
    {
        if sampler.keeps() {
            environment.entry(name).or_insert(value.into());
        }
    }
}

fn vary_nic(sampler: &mut Sampler, nic: &mut RdmaSettings) {
    let completion =
        sampler.pick(&[Completion::Delivery, Completion::Transmit, Completion::Inject]);
    let orders = sampler.pick(&[&[][..], &[], &[], &Order::ALL]).to_vec();
    let atomics = sampler.pick(&[AtomicScope::NicOnly, AtomicScope::NicAndCpu]);
    let landing = sampler.pick(&[Landing::Hardware, Landing::Hardware, Landing::TargetPolls]);
    let inline_limit = Bytes(sampler.pick(&[0, 0, 256]));
    nic.completion = sampler.or_plain(completion, nic.completion);
    nic.orders = sampler.or_plain(orders, nic.orders.clone());
    nic.atomics = sampler.or_plain(atomics, nic.atomics);
    nic.landing = sampler.or_plain(landing, nic.landing);
    nic.inline_limit = sampler.or_plain(inline_limit, nic.inline_limit);
}

/// The variables that its program is given, as `NAME=VALUE`.
pub(super) fn variables(document: &Document) -> Vec<String> {
    let variables = document.executable.iter().flat_map(|it| &it.environment);
    variables.map(|(name, value)| format!("{name}={value}")).collect()
}

/// Where the RON `ours`, of the field at `path`, is not `default`, as `PATH=VALUE`.
fn differences(path: &str, ours: &str, default: &str) -> Vec<String> {
    if ours == default {
        return Vec::new();
    }
    let [fields, defaults] = [ours, default].map(|it| Children::of(it).0);
    let has_same_fields =
        ours.starts_with('(') && fields.iter().map(|it| &it.0).eq(defaults.iter().map(|it| &it.0));
    if !has_same_fields {
        return vec![format!("{path}={ours}")];
    }
    let pairs = fields.iter().zip(&defaults);
    pairs
        .flat_map(|((name, ours), (_, default))| {
            differences(&format!("{path}.{name}"), ours, default)
        })
        .collect()
}

fn changes<T: Serialize>(path: &str, ours: &T, default: &T) -> Vec<String> {
    differences(path, syntax::write(ours, 0).trim(), syntax::write(default, 0).trim())
}

/// Where its NIC is not the default one, as `PATH=VALUE`.
pub(super) fn nic_changes(document: &Document) -> Vec<String> {
    changes("stack.transports.rdma", &document.stack.transports.rdma, &RdmaSettings::default())
}

/// The flags that give `rankle explore` its placement and its machine, each with its value.
pub(super) fn flags(Document { cluster, stack, .. }: &Document) -> Vec<(&'static str, String)> {
    let mut flags =
        vec![("-n", cluster.ranks.to_string()), ("--nodes", cluster.nodes_in_use().to_string())];
    flags.extend(cluster.ranks_per_node.filter(|&it| it > 1).map(|it| ("--ppn", it.to_string())));
    let mut plain = Cluster::new(cluster.ranks, cluster.nodes);
    plain.ranks_per_node = cluster.ranks_per_node;
    let mut stack = stack.clone();
    stack.liberties.clear();
    let settings =
        [changes("cluster", cluster, &plain), changes("stack", &stack, &Stack::default())];
    flags.extend(settings.concat().into_iter().map(|it| ("--set", it)));
    flags
}

/// How its placement differs from a node for each rank.
pub(super) fn placement_traits(cluster: &Cluster) -> impl Iterator<Item = String> {
    let nodes = cluster.nodes_in_use();
    let traits = [(nodes < cluster.ranks, "ranks that share a node"), (nodes == 1, "one node")];
    traits.into_iter().filter(|(holds, _)| *holds).map(|(_, name)| name.into())
}
