//! How C and Fortran declare a parameter.

use super::Language;

/// Whether a function is the large-count form, whose name ends in `_c`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mpi) enum Width {
    Int,
    Large,
}

/// All that the size of an argument depends on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::mpi) struct Dialect {
    pub(in crate::mpi) language: Language,
    pub(in crate::mpi) width: Width,
}

#[derive(Clone, Copy)]
pub(in crate::mpi) struct Type {
    pub(in crate::mpi) base: Base,
    pub(in crate::mpi) passing: Passing,
}

#[derive(Clone, Copy)]
pub(in crate::mpi) struct Base {
    pub(in crate::mpi) c: &'static str,
    /// What it is in a large-count form, if that differs.
    pub(in crate::mpi) large: Option<&'static str>,
    pub(in crate::mpi) fortran: Fortran,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::mpi) enum Passing {
    Value,
    In,
    /// It is written, and perhaps read too.
    Out,
    Callback,
    /// Its base is its whole declaration, with `{}` for its name.
    Spelled,
}

/// A type in Fortran.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::mpi) enum Fortran {
    Integer,
    Logical,
    /// An integer of 8 bytes.
    Wide,
    /// An integer that has 8 bytes in a large-count form.
    Count,
    /// An integer, or in `mpi_f08` a type with C's name.
    Handle,
    Text,
    /// Its type is not checked.
    Anything,
    /// Only C has the parameter.
    Absent,
}

impl Fortran {
    pub(in crate::mpi) fn size(self, width: Width) -> usize {
        if self == Self::Wide || (self, width) == (Self::Count, Width::Large) { 8 } else { 4 }
    }
}

impl Type {
    /// As in `const int *counts`.
    pub(in crate::mpi) fn declare(self, name: &str, width: Width) -> String {
        let base = self.base.large.filter(|_| width == Width::Large).unwrap_or(self.base.c);
        // MPI declares a pointer to a `void *` as a plain `void *`.
        let pointee = base.trim_end_matches(" *");
        match self.passing {
            Passing::Value if pointee == base => format!("{base} {name}"),
            Passing::In => format!("const {pointee} *{name}"),
            Passing::Value | Passing::Out | Passing::Callback => format!("{pointee} *{name}"),
            Passing::Spelled => base.replace("{}", name),
        }
    }
}
