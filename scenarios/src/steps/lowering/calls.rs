//! The C calls of each step that is an MPI call.

use rankle_guests::listing::Argument::{self, Address, Constant, Ints, Number, Text, Value};
use rankle_guests::listing::{Member, Statement, Values, Variable, datatype_name, extent};
use rankle_mpi::{Assertion, Element, LockType, ReduceOp, SendMode};

use super::datatypes::Span;
use super::{Spelling, Writer, not_generated};
use crate::steps::expression::{Expr, Operator, Ranks, Slice, Term};
use crate::steps::resolve::RANK;
use crate::steps::{Comm, Hint, Request, Step, Win};

fn named(name: impl ToString) -> Argument {
    Constant(name.to_string())
}

fn window_name(name: &str) -> String {
    format!("win_{name}")
}

fn window(win: &Win) -> Argument {
    Value(window_name(&win.text))
}

fn communicator(comm: &Comm) -> Argument {
    if comm.text.is_empty() { named("MPI_COMM_WORLD") } else { Value(comm.text.clone()) }
}

fn mode(assertions: &[Assertion]) -> Argument {
    match assertions {
        [] => Number(0),
        [assertion] => named(assertion),
        several => not_generated(&several),
    }
}

impl Writer<'_> {
    pub(super) fn mpi_call(&mut self, step: &Step) {
        let status = named("MPI_STATUS_IGNORE");
        let (function, arguments) = match step {
            Step::CommSplit { name, color, key, comm, .. } => {
                let color = Some(self.value(color)).filter(|&it| it >= 0);
                let color = color.map_or(named("MPI_UNDEFINED"), Number);
                let new = self.output("MPI_Comm", &name.text);
                ("MPI_Comm_split", vec![communicator(comm), color, self.number(key), new])
            }
            Step::SharedQuery { name, rank, of, win } => {
                self.scope.buffers.insert(name.text.clone(), (Variable::Pointer(*of), 0));
                let (size, unit) = (self.output("MPI_Aint", "size"), self.output("int", "unit"));
                let base = Address(self.declare(&name.text));
                ("MPI_Win_shared_query", vec![window(win), self.number(rank), size, unit, base])
            }
            Step::Attach { buffer, win } => {
                ("MPI_Win_attach", vec![window(win), self.start(buffer), self.bytes(buffer)])
            }
            Step::Detach { buffer, win } => {
                ("MPI_Win_detach", vec![window(win), self.start(buffer)])
            }
            Step::WinFree { win } => ("MPI_Win_free", vec![Address(window_name(&win.text))]),

            Step::WaitRequest { request } => {
                ("MPI_Wait", vec![Address(request.text.clone()), status])
            }
            Step::TestRequest { request, flag } => {
                let flag = self.output("int", &flag.text);
                ("MPI_Test", vec![Address(request.text.clone()), flag, status])
            }

            Step::Fence { assert, win } => ("MPI_Win_fence", vec![mode(assert), window(win)]),
            Step::Post { group, assert, win } => {
                ("MPI_Win_post", vec![self.group(group, win), mode(assert), window(win)])
            }
            Step::Start { group, assert, win } => {
                ("MPI_Win_start", vec![self.group(group, win), mode(assert), window(win)])
            }
            Step::Complete { win } => ("MPI_Win_complete", vec![window(win)]),
            Step::Wait { win } => ("MPI_Win_wait", vec![window(win)]),
            Step::Test { flag, win } => {
                ("MPI_Win_test", vec![window(win), self.output("int", &flag.text)])
            }

            Step::Lock { kind, rank, assert, win } => {
                let is_shared = *kind == LockType::Shared;
                let kind = named(if is_shared { "MPI_LOCK_SHARED" } else { "MPI_LOCK_EXCLUSIVE" });
                ("MPI_Win_lock", vec![kind, self.number(rank), mode(assert), window(win)])
            }
            Step::Unlock { rank, win } => ("MPI_Win_unlock", vec![self.number(rank), window(win)]),
            Step::LockAll { assert, win } => ("MPI_Win_lock_all", vec![mode(assert), window(win)]),
            Step::UnlockAll { win } => ("MPI_Win_unlock_all", vec![window(win)]),
            Step::Flush { rank, win } => ("MPI_Win_flush", vec![self.number(rank), window(win)]),
            Step::FlushLocal { rank, win } => {
                ("MPI_Win_flush_local", vec![self.number(rank), window(win)])
            }
            Step::FlushAll { win } => ("MPI_Win_flush_all", vec![window(win)]),
            Step::FlushLocalAll { win } => ("MPI_Win_flush_local_all", vec![window(win)]),
            Step::Sync { win } => ("MPI_Win_sync", vec![window(win)]),

            Step::WinCreate { .. }
            | Step::WinAllocate { .. }
            | Step::WinAllocateShared { .. }
            | Step::WinCreateDynamic { .. } => return self.create_window(step),
            Step::Put { .. }
            | Step::Get { .. }
            | Step::Accumulate { .. }
            | Step::GetAccumulate { .. }
            | Step::FetchAndOp { .. }
            | Step::CompareAndSwap { .. } => return self.access(step),
            Step::Send { .. } | Step::Recv { .. } => return self.message(step),
            _ => return self.collective(step),
        };
        self.call(function, arguments);
    }

    fn number(&self, expr: &Expr) -> Argument {
        Number(self.value(expr))
    }

    fn output(&mut self, of: &'static str, name: &str) -> Argument {
        Address(self.scalar(of, name.into()))
    }

    fn bytes(&mut self, slice: &Slice) -> Argument {
        Number((self.elements(slice).count * extent(self.element_of(&slice.buffer.text))) as i64)
    }

    fn datatype(&self, slice: &Slice) -> Argument {
        Constant(datatype_name(self.element_of(&slice.buffer.text)))
    }

    /// The address, count and datatype of `slice`. `role` names any datatype that it needs.
    fn data(&mut self, slice: &Slice, spelling: Spelling, role: &str) -> Vec<Argument> {
        let values = self.elements(slice);
        self.note_size(&values);
        let Values { variable, start, stride, count, .. } = values;
        let span = Span { element: self.element_of(&variable), start, stride, count };
        let described = self.describe(span, spelling, &format!("{role}_type"));
        [&[Argument::Element(variable, described.index)], &described.count_and_type[..]].concat()
    }

    /// Makes the first of `functions`, or the second if there is a `request` to start.
    fn call_or_start(
        &mut self,
        functions: [&'static str; 2],
        mut arguments: Vec<Argument>,
        request: &Request,
    ) {
        arguments.extend(request.iter().map(|name| self.output("MPI_Request", &name.text)));
        self.call_and_free(functions[usize::from(request.is_some())], arguments);
    }

    fn group(&mut self, ranks: &Ranks, win: &Win) -> Argument {
        let Ranks::Listed(ranks) = ranks else { not_generated(ranks) };
        if ranks.is_empty() {
            return named("MPI_GROUP_EMPTY");
        }
        let [all, some] = ["everyone", "group"].map(|name| self.scalar("MPI_Group", name.into()));
        let members = Ints(ranks.iter().map(|rank| self.value(rank)).collect());
        self.call("MPI_Win_get_group", [window(win), Address(all.clone())]);
        let size = Number(ranks.len() as i64);
        self.call("MPI_Group_incl", [Value(all), size, members, Address(some.clone())]);
        Value(some)
    }

    fn info(&mut self, hints: &[Hint]) -> Argument {
        if hints.is_empty() {
            return named("MPI_INFO_NULL");
        }
        let info = self.scalar("MPI_Info", "info".into());
        self.call("MPI_Info_create", [Address(info.clone())]);
        for hint in hints {
            let [key, value] = hint.key_and_value().map(Text);
            self.call("MPI_Info_set", [Value(info.clone()), key, value]);
        }
        Value(info)
    }

    fn create_window(&mut self, step: &Step) {
        let (Step::WinCreate { hints, win, comm, .. }
        | Step::WinCreateDynamic { hints, win, comm }
        | Step::WinAllocate { hints, win, comm, .. }
        | Step::WinAllocateShared { hints, win, comm, .. }) = step
        else {
            not_generated(step)
        };
        let (info, comm) = (self.info(hints), communicator(comm));
        let new = self.output("MPI_Win", &window_name(&win.text));
        let unit = |element: Element| Number(extent(element) as i64);
        match step {
            Step::WinCreate { buffer, .. } => {
                let unit = unit(self.element_of(&buffer.buffer.text));
                let arguments = [self.start(buffer), self.bytes(buffer), unit, info, comm, new];
                self.call("MPI_Win_create", arguments);
            }
            Step::WinAllocate { name, count, of, .. }
            | Step::WinAllocateShared { name, count, of, .. } => {
                let count = self.value(count) as u64;
                self.scope.buffers.insert(name.text.clone(), (Variable::Pointer(*of), count));
                let (base, size) = (self.declare(&name.text), Number((count * extent(*of)) as i64));
                let is_shared = matches!(step, Step::WinAllocateShared { .. });
                let function =
                    if is_shared { "MPI_Win_allocate_shared" } else { "MPI_Win_allocate" };
                self.call(
                    function,
                    [size, unit(*of), info, comm.clone(), Address(base.clone()), new],
                );
                // The step promises zeroes, and MPI does not.
                for member in [Member::Value].into_iter().chain(of.pair().map(|_| Member::Location))
                {
                    let variable = base.clone();
                    let zeroes = Values {
                        variable,
                        member,
                        start: 0,
                        stride: 1,
                        count,
                        first: 0,
                        period: 1,
                    };
                    self.statements.push(Statement::Fill(zeroes));
                }
                self.call("MPI_Barrier", [comm]);
            }
            _ => self.call("MPI_Win_create_dynamic", [info, comm, new]),
        }
    }

    /// The rank, displacement, count and datatype of as many elements as `local` has.
    fn target(
        &mut self,
        local: &Slice,
        (rank, at, stride): (&Expr, &Expr, &Option<Expr>),
        spelling: Spelling,
    ) -> Vec<Argument> {
        let (element, count) = (self.element_of(&local.buffer.text), self.elements(local).count);
        // In a dynamic window, it is `addresses[rank] + bytes`.
        let (addresses, start) = match &at.term {
            Term::Binary(Operator::Add, terms) => match &terms[0] {
                Term::Load(addresses, index) => (
                    Some((self.declare(&addresses.text), self.evaluate(index) as u64)),
                    self.evaluate(&terms[1]) as u64 / element.size(),
                ),
                other => not_generated(other),
            },
            index => (None, self.evaluate(index) as u64),
        };
        let stride = stride.as_ref().filter(|_| count > 1).map_or(1, |it| self.value(it) as u64);
        let described =
            self.describe(Span { element, start, stride, count }, spelling, "target_type");
        let displacement = addresses.map_or(Number(described.index as i64), |(name, index)| {
            Argument::Load(name, index, described.index * extent(element))
        });
        [&[self.number(rank), displacement], &described.count_and_type[..]].concat()
    }

    fn access(&mut self, step: &Step) {
        let (near, far) = (self.spellings.near, self.spellings.far);
        let with = |op: &ReduceOp| vec![named(op)];
        let (functions, arguments, request, win) = match step {
            Step::Put { from: local, rank, at, stride, request, win }
            | Step::Get { into: local, rank, at, stride, request, win } => {
                let is_put = matches!(step, Step::Put { .. });
                let functions =
                    if is_put { ["MPI_Put", "MPI_Rput"] } else { ["MPI_Get", "MPI_Rget"] };
                let origin = self.data(local, near, "origin");
                (functions, vec![origin, self.target(local, (rank, at, stride), far)], request, win)
            }
            Step::Accumulate { from, rank, at, stride, op, request, win } => {
                let origin = self.data(from, near, "origin");
                let arguments = vec![origin, self.target(from, (rank, at, stride), far), with(op)];
                (["MPI_Accumulate", "MPI_Raccumulate"], arguments, request, win)
            }
            Step::GetAccumulate { from, into, rank, at, stride, op, request, win } => {
                let (origin, result) =
                    (self.data(from, near, "origin"), self.data(into, near, "result"));
                let arguments =
                    vec![origin, result, self.target(into, (rank, at, stride), far), with(op)];
                (["MPI_Get_accumulate", "MPI_Rget_accumulate"], arguments, request, win)
            }
            Step::FetchAndOp { from, into, rank, at, op, win } => {
                let buffers = vec![self.start(from), self.start(into), self.datatype(from)];
                let aim = self.target(into, (rank, at, &None), Spelling::Plain);
                (["MPI_Fetch_and_op"; 2], vec![buffers, aim[..2].to_vec(), with(op)], &None, win)
            }
            Step::CompareAndSwap { from, compare, into, rank, at, win } => {
                let buffers = vec![
                    self.start(from),
                    self.start(compare),
                    self.start(into),
                    self.datatype(from),
                ];
                let aim = self.target(into, (rank, at, &None), Spelling::Plain);
                (["MPI_Compare_and_swap"; 2], vec![buffers, aim[..2].to_vec()], &None, win)
            }
            _ => not_generated(step),
        };
        self.call_or_start(functions, [arguments.concat(), vec![window(win)]].concat(), request);
    }

    fn message(&mut self, step: &Step) {
        match step {
            Step::Send { buffer, to, tag, mode, request, comm } => {
                let functions = match mode {
                    SendMode::Standard => ["MPI_Send", "MPI_Isend"],
                    SendMode::Synchronous => ["MPI_Ssend", "MPI_Issend"],
                    other => not_generated(other),
                };
                let mut arguments = self.data(buffer, self.spellings.near, "send");
                arguments.extend([self.number(to), self.number(tag), communicator(comm)]);
                self.call_or_start(functions, arguments, request);
            }
            Step::Recv { buffer, from, tag, request, comm } => {
                let mut arguments = self.data(buffer, self.spellings.far, "receive");
                let or = |given: &Option<Expr>, any| {
                    given.as_ref().map_or(named(any), |it| self.number(it))
                };
                arguments.extend([
                    or(from, "MPI_ANY_SOURCE"),
                    or(tag, "MPI_ANY_TAG"),
                    communicator(comm),
                ]);
                arguments.extend(request.is_none().then(|| named("MPI_STATUS_IGNORE")));
                self.call_or_start(["MPI_Recv", "MPI_Irecv"], arguments, request);
            }
            _ => not_generated(step),
        }
    }

    /// The send and receive arguments of a collective in which each rank's part has `count` elements.
    fn exchange(&mut self, buffers: [&Slice; 2], count: u64) -> Vec<Argument> {
        let mut arguments = buffers.map(|slice| self.data(slice, Spelling::Plain, "part"));
        arguments.iter_mut().for_each(|data| data[1] = Number(count as i64));
        arguments.concat()
    }

    /// The arguments of a reduction that works in place, unless it has a root elsewhere.
    fn reduction(&mut self, buffer: &Slice, op: ReduceOp, root: Option<&Expr>) -> Vec<Argument> {
        let mut arguments = self.data(buffer, Spelling::Plain, "part");
        match root.is_none_or(|root| self.value(root) == self.scope.values[&RANK]) {
            true => arguments.insert(0, named("MPI_IN_PLACE")),
            false => arguments.insert(1, Number(0)),
        }
        arguments.push(named(op));
        arguments
    }

    /// Those with a root, and `Alltoall`, are generated for `MPI_COMM_WORLD` alone.
    fn collective(&mut self, step: &Step) {
        let (functions, mut arguments, root, request, comm) = match step {
            Step::Barrier { request, comm } => {
                (["MPI_Barrier", "MPI_Ibarrier"], Vec::new(), None, request, comm)
            }
            Step::Bcast { buffer, root, request, comm } => {
                let is_root = self.value(root) == self.scope.values[&RANK];
                let spelling = if is_root { self.spellings.near } else { self.spellings.far };
                (
                    ["MPI_Bcast", "MPI_Ibcast"],
                    self.data(buffer, spelling, "part"),
                    Some(root),
                    request,
                    comm,
                )
            }
            Step::Gather { from, into, root, request, comm } => {
                let count = self.elements(from).count;
                (
                    ["MPI_Gather", "MPI_Igather"],
                    self.exchange([from, into], count),
                    Some(root),
                    request,
                    comm,
                )
            }
            Step::Scatter { from, into, root, request, comm } => {
                let count = self.elements(into).count;
                (
                    ["MPI_Scatter", "MPI_Iscatter"],
                    self.exchange([from, into], count),
                    Some(root),
                    request,
                    comm,
                )
            }
            Step::Allgather { from, into, request, comm } => {
                let count = self.elements(from).count;
                (
                    ["MPI_Allgather", "MPI_Iallgather"],
                    self.exchange([from, into], count),
                    None,
                    request,
                    comm,
                )
            }
            Step::Alltoall { from, into, request, comm } => {
                let count = self.elements(from).count / u64::from(self.whole.listing.ranks);
                (
                    ["MPI_Alltoall", "MPI_Ialltoall"],
                    self.exchange([from, into], count),
                    None,
                    request,
                    comm,
                )
            }
            Step::Reduce { buffer, op, root, request, comm } => (
                ["MPI_Reduce", "MPI_Ireduce"],
                self.reduction(buffer, *op, Some(root)),
                Some(root),
                request,
                comm,
            ),
            Step::Allreduce { buffer, op, request, comm } => (
                ["MPI_Allreduce", "MPI_Iallreduce"],
                self.reduction(buffer, *op, None),
                None,
                request,
                comm,
            ),
            Step::Scan { buffer, op, request, comm } => {
                (["MPI_Scan", "MPI_Iscan"], self.reduction(buffer, *op, None), None, request, comm)
            }
            _ => not_generated(step),
        };
        arguments
            .extend(root.map(|root| self.number(root)).into_iter().chain([communicator(comm)]));
        self.call_or_start(functions, arguments, request);
    }
}
