//! The many datatypes that describe the same evenly spaced elements.

use rankle_guests::listing::Argument::{self, Address, Constant, Ints, Number, Value};
use rankle_guests::listing::{datatype_name, extent};
use rankle_mpi::Element;

use super::Writer;

/// An indexed type lists its displacements, so longer ones are spelled plainly.
const LISTED_MAX: i64 = 12;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Spelling {
    /// The predefined type, or a vector if there are gaps.
    #[default]
    Plain,
    Vector,
    Contiguous,
    /// The predefined type with the stride as its extent.
    Resized,
    Indexed,
    Subarray,
    /// An indexed type whose lower bound is the first element's offset in its buffer.
    Offset,
    /// A vector with a negative stride, from the last element. Both ends of a transfer need it.
    Backwards,
}

/// Those of a program.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Spellings {
    /// For an origin or a sender.
    pub(crate) near: Spelling,
    /// For a target or a receiver.
    pub(crate) far: Spelling,
}

/// Evenly spaced elements, in a buffer or a window.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) element: Element,
    pub(super) start: u64,
    pub(super) stride: u64,
    pub(super) count: u64,
}

/// How a call is given a span.
pub(super) struct Description {
    /// The index of the element whose address or displacement goes with it.
    pub(super) index: u64,
    pub(super) count_and_type: [Argument; 2],
}

impl Writer<'_> {
    /// Makes any datatype that it needs, in the variable `name`.
    pub(super) fn describe(&mut self, span: Span, spelling: Spelling, name: &str) -> Description {
        let Span { element, start, .. } = span;
        let (count, stride, size) = (span.count as i64, span.stride as i64, extent(element) as i64);
        let (old, one) = (Constant(datatype_name(element)), || Number(1));
        let (mut index, mut copies) = (start, 1);
        let (function, mut arguments) = match spelling {
            _ if count == 0 || stride == 1 && spelling == Spelling::Plain => {
                return Description { index, count_and_type: [Number(count), old] };
            }
            Spelling::Contiguous if stride == 1 => ("MPI_Type_contiguous", vec![Number(count)]),
            Spelling::Resized => {
                copies = count;
                ("MPI_Type_create_resized", vec![Number(0), Number(stride * size)])
            }
            Spelling::Indexed if count <= LISTED_MAX => {
                let displacements = Ints((0..count).map(|place| place * stride).collect());
                ("MPI_Type_create_indexed_block", vec![Number(count), one(), displacements])
            }
            Spelling::Subarray => {
                let shape = [vec![count, stride], vec![count, 1], vec![0, 0]].map(Ints);
                let order = Constant("MPI_ORDER_C".into());
                ("MPI_Type_create_subarray", [&[Number(2)], &shape[..], &[order]].concat())
            }
            Spelling::Offset if stride == 1 => {
                index = 0;
                ("MPI_Type_indexed", vec![one(), Ints(vec![count]), Ints(vec![start as i64])])
            }
            Spelling::Backwards => {
                index += (span.count - 1) * span.stride;
                ("MPI_Type_create_hvector", vec![Number(count), one(), Number(-stride * size)])
            }
            _ => ("MPI_Type_vector", vec![Number(count), one(), Number(stride)]),
        };
        let name = self.scalar("MPI_Datatype", name.into());
        arguments.insert(if spelling == Spelling::Resized { 0 } else { arguments.len() }, old);
        self.call(function, arguments.into_iter().chain([Address(name.clone())]));
        self.call("MPI_Type_commit", [Address(name.clone())]);
        if stride > 1 {
            self.whole.traits.insert("a stride".into());
        }
        Description { index, count_and_type: [Number(copies), Value(name)] }
    }

    /// Makes a call, and at once frees the derived datatypes among its arguments, as MPI allows.
    pub(super) fn call_and_free(&mut self, function: &'static str, arguments: Vec<Argument>) {
        let derived = Vec::from_iter(arguments.iter().filter_map(|argument| match argument {
            Value(name) if name.ends_with("_type") => Some(Address(name.clone())),
            _ => None,
        }));
        self.call(function, arguments);
        derived.into_iter().for_each(|datatype| self.call("MPI_Type_free", [datatype]));
    }
}
