//! A straight-line MPI program, at the level of the C bindings.
//!
//! It has two forms that make the same calls: a script for an interpreter that is compiled once, and a
//! stand-alone C file.

mod compiler;
mod element;
mod script;
mod source;

use std::collections::BTreeMap;

use rankle_observation::Element;

pub use compiler::Compiler;
pub use element::{datatype_name, extent};

/// The calls of every rank, between `MPI_Init` and `MPI_Finalize`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    /// The size of the job.
    pub ranks: u32,
    /// Each rank has its own of each.
    pub variables: BTreeMap<String, Variable>,
    /// Statements in order, each run of them with the ranks that it is for.
    pub blocks: Vec<(Vec<u32>, Vec<Statement>)>,
}

/// The type of a variable.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Variable {
    /// A handle of this type, such as `MPI_Win`, or an `int` or `MPI_Aint` that a call sets.
    Scalar(&'static str),
    /// So many elements, which start as zeroes.
    Array(Element, u64),
    /// A pointer to elements, which a call sets.
    Pointer(Element),
}

/// One line of the program.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Statement {
    /// Calls a function of MPI.
    Call(&'static str, Vec<Argument>),
    /// Stores the values.
    Fill(Values),
    /// Aborts the job unless they are there.
    Check(Values),
    /// Repeats the statements until the one value is there. Loops do not nest.
    Until(Vec<Statement>, Values),
}

/// An argument of a call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Argument {
    /// An integer.
    Number(i64),
    /// One of MPI's named constants.
    Constant(String),
    /// A string without spaces or quotes.
    Text(&'static str),
    /// The value of a scalar.
    Value(String),
    /// The address of a scalar or of a pointer.
    Address(String),
    /// The address of an element of an array or a pointer.
    Element(String, u64),
    /// An element of an array of `long`, plus an offset.
    Load(String, u64, u64),
    /// An array of `int`.
    Ints(Vec<i64>),
}

/// Evenly spaced elements of a variable, of which number `i` holds `first + i % period`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Values {
    /// An array, a pointer or an `int`.
    pub variable: String,
    /// Which part of each element is meant.
    pub member: Member,
    /// The index of the first.
    pub start: u64,
    /// The distance between their indices.
    pub stride: u64,
    /// How many there are.
    pub count: u64,
    /// The value of the first.
    pub first: i64,
    /// After so many, the values repeat.
    pub period: u64,
}

/// A part of an element.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Member {
    /// The number, or the value of a pair.
    Value,
    /// The location of a pair.
    Location,
}

impl Listing {
    /// The most ranks that one may have.
    pub const RANKS_MAX: u32 = u64::BITS;

    /// Appends the statements of each rank. Ranks whose statements are the same share a block.
    pub fn append(&mut self, by_rank: &[Vec<Statement>]) {
        for (rank, statements) in by_rank.iter().enumerate() {
            if statements.is_empty() || by_rank[..rank].contains(statements) {
                continue;
            }
            let alike = (0..).zip(by_rank).filter(|(_, other)| *other == statements);
            let ranks = Vec::from_iter(alike.map(|(rank, _)| rank));
            match self.blocks.last_mut() {
                Some((latest, earlier)) if *latest == ranks => {
                    earlier.extend_from_slice(statements)
                }
                _ => self.blocks.push((ranks, statements.clone())),
            }
        }
    }

    fn element(&self, variable: &str) -> Element {
        match self.variables[variable] {
            Variable::Array(element, _) | Variable::Pointer(element) => element,
            Variable::Scalar(_) => Element::Int,
        }
    }
}
