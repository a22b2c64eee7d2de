//! A phase of collectives on `MPI_COMM_WORLD`, some of which may be under way at once.

use rankle_mpi::ReduceOp;

use super::oracle::expectations;
use super::payload::Payload;
use super::{Sampler, any_wait, on_each};

/// In the largest buffer of one call.
const ELEMENTS_MAX: usize = 20_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Barrier,
    Bcast,
    Gather,
    Scatter,
    Allgather,
    Alltoall,
    Reduce,
    Allreduce,
    Scan,
}

use Kind::{Allgather, Allreduce, Alltoall, Barrier, Bcast, Gather, Reduce, Scan, Scatter};

struct Collective {
    kind: Kind,
    payload: Payload,
    op: ReduceOp,
    root: usize,
    ranks: usize,
}

/// One rank's part in a collective.
#[derive(Default)]
struct Role {
    preparation: Vec<String>,
    fields: String,
    checks: Vec<String>,
}

impl Collective {
    fn any(sampler: &mut Sampler, ranks: usize) -> Self {
        let kind = sampler
            .pick(&[Barrier, Bcast, Gather, Scatter, Allgather, Alltoall, Reduce, Allreduce, Scan]);
        let has_parts = matches!(kind, Gather | Scatter | Allgather | Alltoall);
        let mut payload =
            Payload::contiguous(sampler, ELEMENTS_MAX / if has_parts { ranks } else { 1 });
        if kind == Bcast {
            payload = payload.with_any_strides(sampler);
        }
        // A product would overflow. The number is drawn first, so that it does not depend on the element.
        let is_usable = |op: &ReduceOp| {
            op.applies_to(payload.element)
                && ![ReduceOp::Prod, ReduceOp::Replace, ReduceOp::NoOp].contains(op)
        };
        let (ops, number) = (
            Vec::from_iter(ReduceOp::ALL.iter().copied().filter(is_usable)),
            sampler.between(0, 89),
        );
        let op = ops[sampler.or_plain(number, 0) % ops.len()];
        let root = sampler.between(0, ranks - 1);
        Self { kind, payload, op, root: sampler.or_plain(root, 0), ranks }
    }

    fn role(&self, rank: usize) -> Role {
        let Self { kind, ref payload, root, ranks, .. } = *self;
        let exchange = |[sent, received]: [usize; 2], rest: String, checks| {
            let ((filling, from), (clearing, into)) =
                (payload.source(rank, sent), payload.room(received));
            let fields = format!("from: {from:?}, into: {into:?}, {rest}");
            Role { preparation: [filling, clearing].concat(), fields, checks }
        };
        let from_all =
            |part| payload.receipt((0..ranks).flat_map(|sender| payload.part(sender, part)));
        let rooted = format!("root: {root}, ");
        match kind {
            Barrier => Role::default(),
            Bcast => {
                let (preparation, buffer) =
                    if rank == root { payload.source(rank, 1) } else { payload.room(1) };
                let checks = if rank == root {
                    vec![payload.overwrite()]
                } else {
                    payload.receipt(payload.part(root, 0))
                };
                Role { preparation, fields: format!("buffer: {buffer:?}, {rooted}"), checks }
            }
            Gather => {
                exchange([1, ranks], rooted, if rank == root { from_all(0) } else { Vec::new() })
            }
            Scatter => exchange([ranks, 1], rooted, payload.receipt(payload.part(root, rank))),
            Allgather => exchange([1, ranks], String::new(), from_all(0)),
            Alltoall => exchange([ranks, ranks], String::new(), from_all(rank)),
            Reduce => self.reduction(rank, &rooted, if rank == root { ranks } else { 0 }),
            Allreduce => self.reduction(rank, "", ranks),
            Scan => self.reduction(rank, "", rank + 1),
        }
    }

    /// That of a rank that is to get the total of the first so many `contributors`.
    fn reduction(&self, rank: usize, rest: &str, contributors: usize) -> Role {
        let Self { ref payload, op, .. } = *self;
        let total = |index| {
            let values = (0..contributors).map(|sender| payload.value(sender, index));
            values.reduce(|total, value| total.reduce(op, value, payload.element))
        };
        let ((preparation, buffer), totals) =
            (payload.source(rank, 1), Vec::from_iter((0..payload.count).map(total)));
        let checks = expectations(&format!("sent{}", payload.id), &totals, payload.element);
        Role { preparation, fields: format!("buffer: {buffer:?}, op: {op:?}, {rest}"), checks }
    }
}

pub(super) fn phase(sampler: &mut Sampler, ranks: usize) -> Vec<String> {
    let (mut steps, mut completions) = (Vec::new(), Vec::new());
    for _ in 0..sampler.between(1, 4) {
        let (is_kept, collective) = (sampler.keeps(), Collective::any(sampler, ranks));
        let name = format!("request{}", collective.payload.id);
        let (wait, has_request) = (any_wait(sampler, &name), sampler.one_in(2) & sampler.keeps());
        let is_checked = Vec::from_iter((0..ranks).map(|_| sampler.keeps()));
        if !is_kept {
            continue;
        }
        let roles = Vec::from_iter((0..ranks).map(|rank| collective.role(rank)));
        let request = if has_request { format!("request: {name:?}") } else { String::new() };
        steps.extend(on_each(ranks, |rank| {
            let call = format!("{:?}({}{request})", collective.kind, roles[rank].fields);
            [roles[rank].preparation.clone(), vec![call]].concat()
        }));
        let checks =
            on_each(
                ranks,
                |rank| if is_checked[rank] { roles[rank].checks.clone() } else { Vec::new() },
            );
        if has_request {
            completions.splice(0..0, [wait].into_iter().chain(checks));
        } else {
            steps.extend(checks);
        }
    }
    [steps, completions].concat()
}
