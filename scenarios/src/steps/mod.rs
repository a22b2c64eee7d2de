//! The step language: a short list of MPI calls that every rank runs.

mod expression;
mod interpreter;
mod parser;
mod resolve;
mod state;

use indexmap::IndexMap;
use rankle_models::{Assertion, Element, ReduceOp};
use rankle_sim_core::Time;
use serde::{Deserialize, Serialize};

use expression::{Expr, Name, Ranks, Slice};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Program {
    /// Named numbers, worked out in order on each rank before the steps.
    values: IndexMap<String, Expr>,
    steps: Vec<Step>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// One step. A `win` that is left out is the program's one unnamed window.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
enum Step {
    Let(Name, Expr),
    If {
        when: Expr,
        then: Vec<Step>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        otherwise: Vec<Step>,
    },
    For {
        each: Name,
        #[serde(default, skip_serializing_if = "is_default")]
        from: Expr,
        below: Expr,
        steps: Vec<Step>,
    },
    Compute(Time),

    Buffer {
        name: Name,
        #[serde(default, skip_serializing_if = "is_default")]
        of: Element,
        count: Expr,
    },
    Fill {
        buffer: Slice,
        with: Expr,
    },
    Expect {
        buffer: Slice,
        equals: Expr,
    },
    Assert(Expr),

    Send {
        buffer: Slice,
        to: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        tag: Expr,
    },
    Recv {
        buffer: Slice,
        #[serde(default, skip_serializing_if = "is_default")]
        from: Option<Expr>,
        #[serde(default, skip_serializing_if = "is_default")]
        tag: Option<Expr>,
    },
    Barrier {},
    Allreduce {
        buffer: Slice,
        #[serde(default)]
        op: ReduceOp,
    },

    WinCreate {
        buffer: Slice,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    WinAllocate {
        name: Name,
        #[serde(default, skip_serializing_if = "is_default")]
        of: Element,
        count: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    WinFree {
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },

    Put {
        from: Slice,
        rank: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        at: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    Get {
        into: Slice,
        rank: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        at: Expr,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },

    Fence {
        #[serde(default, skip_serializing_if = "is_default")]
        assert: Vec<Assertion>,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    Post {
        group: Ranks,
        #[serde(default, skip_serializing_if = "is_default")]
        assert: Vec<Assertion>,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    Start {
        group: Ranks,
        #[serde(default, skip_serializing_if = "is_default")]
        assert: Vec<Assertion>,
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    Complete {
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
    Wait {
        #[serde(default, skip_serializing_if = "is_default")]
        win: Name,
    },
}
