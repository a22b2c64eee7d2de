//! The small notations inside a step: integer expressions, slices and groups of ranks.

use std::fmt;

use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize, Serializer};

use super::name::{BUFFER, Known, VALUE};
use super::parser;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    /// Division rounds so that a remainder is never negative: `(rank - 1) % size` is a rank.
    pub(super) fn apply(self, left: i64, right: i64) -> Result<i64, &'static str> {
        let value = match self {
            Self::Divide | Self::Remainder if right == 0 => return Err("divides by zero"),
            Self::Or => Some((left != 0 || right != 0).into()),
            Self::And => Some((left != 0 && right != 0).into()),
            Self::Equal => Some((left == right).into()),
            Self::NotEqual => Some((left != right).into()),
            Self::Less => Some((left < right).into()),
            Self::LessOrEqual => Some((left <= right).into()),
            Self::Greater => Some((left > right).into()),
            Self::GreaterOrEqual => Some((left >= right).into()),
            Self::Add => left.checked_add(right),
            Self::Subtract => left.checked_sub(right),
            Self::Multiply => left.checked_mul(right),
            Self::Divide => left.checked_div_euclid(right),
            Self::Remainder => left.checked_rem_euclid(right),
        };
        value.ok_or("overflows 64 bits")
    }
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Term {
    Number(i64),
    Value(Known<VALUE>),
    /// Where a buffer starts, as from `MPI_Get_address`.
    Address(Known<BUFFER>),
    /// An element of a buffer.
    Load(Known<BUFFER>, Box<Term>),
    Binary(Operator, Box<[Term; 2]>),
    /// A condition, and the values for true and for false.
    Choice(Box<[Term; 3]>),
}

/// An integer expression. It is written as a bare number or as a string.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Expr {
    pub(super) text: String,
    pub(super) term: Term,
}

impl From<i64> for Expr {
    fn from(number: i64) -> Self {
        Self { text: number.to_string(), term: Term::Number(number) }
    }
}

impl Default for Expr {
    fn default() -> Self {
        0.into()
    }
}

impl Serialize for Expr {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self.term {
            Term::Number(number) => out.serialize_i64(number),
            _ => out.serialize_str(&self.text),
        }
    }
}

impl<'de> Deserialize<'de> for Expr {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(ExprVisitor)
    }
}

struct ExprVisitor;

impl de::Visitor<'_> for ExprVisitor {
    type Value = Expr;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a whole number, or an expression in quotes such as \"rank + 1\"")
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Expr, E> {
        Ok(number.into())
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Expr, E> {
        self.visit_str(&number.to_string())
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Expr, E> {
        Ok(Expr { text: text.to_owned(), term: parser::expression(text).map_err(E::custom)? })
    }
}

/// An expression for each element of a slice, in which `i` counts them from 0.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Indexed(pub(super) Expr);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Whole,
    /// The locations of pairs.
    Location,
}

/// Some elements of a buffer: `data`, `data[2]`, `data[2..6]`, `data[0..8 by 2]` or `pairs.loc`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(super) struct Slice {
    pub(super) text: String,
    pub(super) buffer: Known<BUFFER>,
    /// The first element, unless the slice is the whole buffer.
    pub(super) start: Option<Term>,
    /// The element past the last, unless the slice is one element or the whole buffer.
    pub(super) end: Option<Term>,
    pub(super) stride: Option<Term>,
    pub(super) part: Part,
}

impl TryFrom<String> for Slice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        parser::slice(&text)
    }
}

impl From<Slice> for String {
    fn from(slice: Slice) -> Self {
        slice.text
    }
}

/// Ranks of a window: a list of them, or a condition on `peer`.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub(super) enum Ranks {
    Listed(Vec<Expr>),
    Where(Expr),
}

impl<'de> Deserialize<'de> for Ranks {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(RanksVisitor)
    }
}

struct RanksVisitor;

impl<'de> de::Visitor<'de> for RanksVisitor {
    type Value = Ranks;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(
            "a list of ranks such as [0, \"size - 1\"], or a condition such as \"peer != rank\"",
        )
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Ranks, E> {
        ExprVisitor.visit_str(text).map(Ranks::Where)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, list: A) -> Result<Ranks, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(Ranks::Listed)
    }
}
