//! The step language: a short list of MPI calls that every rank runs.

mod calls;
mod expression;
mod footprint;
mod hint;
mod interpreter;
mod libraries;
mod lowering;
mod name;
mod parser;
mod resolve;
mod state;

use std::sync::Arc;

use indexmap::IndexMap;
use rankle_mpi::{Assertion, Element, LockType, ReduceOp, SendMode};
use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

use expression::{Expr, Indexed, Ranks, Slice};
pub(crate) use hint::Hint;
pub(crate) use lowering::{Lowered, Spelling, Spellings};
use name::{BUFFER, COMM, DOMAIN, Known, MUTEX, New, REQUEST, THREAD, VALUE, WINDOW};
use resolve::{Resolve, Resolved, Resolver};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Program {
    /// Named numbers, worked out in order on each rank before the steps.
    values: IndexMap<String, Expr>,
    steps: Vec<Step>,
}

impl Program {
    /// Its values stay, so that the variants which set them still apply.
    pub(crate) fn clear_steps(&mut self) {
        self.steps.clear();
    }
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Declares the steps: first those with unnamed fields, and then those with named ones, of which any
/// after a `;` may be left out. A field's type says how its names are resolved.
macro_rules! steps {
    (
        $($tuple:ident($($place:literal $item:ident: $item_type:ty),*))*;
        $($name:ident { $($field:ident: $type:ty),*; $($optional:ident: $optional_type:ty),* })*
    ) => {
        #[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        enum Step {
            $($tuple($($item_type),*),)*
            $($name {
                $($field: $type,)*
                $(#[serde(default, skip_serializing_if = "is_default")] $optional: $optional_type,)*
            },)*
        }

        impl Resolve for Step {
            fn resolve(&mut self, resolver: &mut Resolver) -> Resolved {
                match self {
                    $(Self::$tuple($($item),*) => {
                        $(resolver.field($place, $item)?;)*
                    })*
                    $(Self::$name { $($field,)* $($optional,)* } => {
                        $(resolver.field(stringify!($field), $field)?;)*
                        $(resolver.field(stringify!($optional), $optional)?;)*
                    })*
                }
                Ok(())
            }
        }
    };
}

type Win = Known<WINDOW>;
type Comm = Known<COMM>;
type Assertions = Vec<Assertion>;
type Hints = Vec<Hint>;
type Request = Option<New<REQUEST>>;

steps! {
    Let("0" name: New<VALUE>, "1" value: Expr)
    Compute("0" duration: Time)
    Assert("0" condition: Expr)
    ;
    If { when: Expr, then: Vec<Step>; otherwise: Vec<Step> }
    For { each: New<VALUE>, below: Expr, steps: Vec<Step>; from: Expr }
    Poll { steps: Vec<Step>, until: Expr; }
    Measure { steps: Vec<Step>; bytes: Expr }

    Buffer { name: New<BUFFER>, count: Expr; of: Element }
    Unmap { buffer: Known<BUFFER>; }
    Fill { buffer: Slice, with: Indexed; }
    Expect { buffer: Slice, equals: Indexed; }

    Send { buffer: Slice, to: Expr; tag: Expr, mode: SendMode, request: Request, comm: Comm }
    Recv { buffer: Slice; from: Option<Expr>, tag: Option<Expr>, request: Request, comm: Comm }
    Barrier { ; request: Request, comm: Comm }
    Bcast { buffer: Slice; root: Expr, request: Request, comm: Comm }
    Gather { from: Slice, into: Slice; root: Expr, request: Request, comm: Comm }
    Scatter { from: Slice, into: Slice; root: Expr, request: Request, comm: Comm }
    Allgather { from: Slice, into: Slice; request: Request, comm: Comm }
    Alltoall { from: Slice, into: Slice; request: Request, comm: Comm }
    Reduce { buffer: Slice; op: ReduceOp, root: Expr, request: Request, comm: Comm }
    Allreduce { buffer: Slice; op: ReduceOp, request: Request, comm: Comm }
    Scan { buffer: Slice; op: ReduceOp, request: Request, comm: Comm }
    CommSplit { name: New<COMM>, color: Expr; key: Expr, rank: Option<New<VALUE>>, size: Option<New<VALUE>>, comm: Comm }

    WinCreate { buffer: Slice; hints: Hints, win: New<WINDOW>, comm: Comm }
    WinAllocate { name: New<BUFFER>, count: Expr; of: Element, hints: Hints, win: New<WINDOW>, comm: Comm }
    WinAllocateShared { name: New<BUFFER>, count: Expr; of: Element, hints: Hints, win: New<WINDOW>, comm: Comm }
    WinCreateDynamic { ; hints: Hints, win: New<WINDOW>, comm: Comm }
    SharedQuery { name: New<BUFFER>, rank: Expr; of: Element, win: Win }
    Attach { buffer: Slice; win: Win }
    TryAttach { buffer: Slice, flag: New<VALUE>; win: Win }
    Detach { buffer: Slice; win: Win }
    WinFree { ; win: Win }

    Put { from: Slice, rank: Expr; at: Expr, stride: Option<Expr>, request: Request, win: Win }
    Get { into: Slice, rank: Expr; at: Expr, stride: Option<Expr>, request: Request, win: Win }
    Accumulate { from: Slice, rank: Expr; at: Expr, stride: Option<Expr>, op: ReduceOp, request: Request, win: Win }
    GetAccumulate { from: Slice, into: Slice, rank: Expr; at: Expr, stride: Option<Expr>, op: ReduceOp, request: Request, win: Win }
    FetchAndOp { from: Slice, into: Slice, rank: Expr; at: Expr, op: ReduceOp, win: Win }
    CompareAndSwap { from: Slice, compare: Slice, into: Slice, rank: Expr; at: Expr, win: Win }
    WaitRequest { request: Known<REQUEST>; }
    TestRequest { request: Known<REQUEST>, flag: New<VALUE>; }

    Fence { ; assert: Assertions, win: Win }
    Post { group: Ranks; assert: Assertions, win: Win }
    Start { group: Ranks; assert: Assertions, win: Win }
    Complete { ; win: Win }
    Wait { ; win: Win }
    Test { flag: New<VALUE>; win: Win }

    Lock { kind: LockType, rank: Expr; assert: Assertions, win: Win }
    Unlock { rank: Expr; win: Win }
    LockAll { ; assert: Assertions, win: Win }
    UnlockAll { ; win: Win }
    Flush { rank: Expr; win: Win }
    FlushLocal { rank: Expr; win: Win }
    FlushAll { ; win: Win }
    FlushLocalAll { ; win: Win }
    Sync { ; win: Win }

    Thread { steps: Arc<Vec<Step>>; name: New<THREAD> }
    Join { ; thread: Known<THREAD> }
    Mutex { ; name: New<MUTEX> }
    MutexLock { ; mutex: Known<MUTEX> }
    MutexUnlock { ; mutex: Known<MUTEX> }

    OpenDomain { ; name: New<DOMAIN> }
    Register { buffer: Slice, key: New<VALUE>; domain: Known<DOMAIN> }
    Deregister { key: Expr; }
    RemoteRead { into: Slice, key: Expr; at: Expr, domain: Known<DOMAIN> }
    RemoteWrite { from: Slice, key: Expr; at: Expr, domain: Known<DOMAIN> }
    OverwriteNicHandle { ; }
}
