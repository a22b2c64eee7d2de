//! The types and constants of MPI's C interface. An argument crosses the channel as one word.
#![expect(non_camel_case_types, reason = "the types have the names that mpi.h gives them")]

mod constants;
mod pointer;

pub(super) use constants::*;
pub(super) use pointer::{In, InOut, Out, Pointer};
use rankle_sim_core::Time;

pub(super) type Int = i32;
pub(super) type Flag = bool;
pub(super) type MPI_Aint = i64;

/// The type of a parameter.
pub(super) trait Parameter: Copy {
    /// As in `const int *counts`.
    fn declare(name: &str) -> String;

    fn from_word(word: i64) -> Self;

    /// The handle, if it is of an object that has an error handler.
    fn error_subject(self) -> Option<i64> {
        None
    }
}

/// What a pointer can point to.
pub(super) trait Pointee {
    const C_TYPE: &str;
}

/// A value that is read or written whole.
pub(super) trait Scalar: Parameter + Pointee {
    const SIZE: usize;

    fn to_word(self) -> i64;
}

/// What a function returns. `()` stands for an error code.
pub(super) trait Returned {
    const C_TYPE: &str;
    /// What its stub does to the word.
    const CONVERSION: &str = "";

    fn into_word(self) -> i64;
}

macro_rules! pointees {
    ($($type:ty = $c_type:expr,)*) => {
        $(impl Pointee for $type { const C_TYPE: &str = $c_type; })*
    };
}

macro_rules! scalars {
    ($($type:ty = $c_type:expr, $size:literal, $from:expr, $to:expr $(, $subject:expr)?;)*) => {$(
        pointees! { $type = $c_type, }

        impl Parameter for $type {
            fn declare(name: &str) -> String {
                format!("{} {name}", $c_type)
            }

            fn from_word(word: i64) -> Self {
                $from(word)
            }

            $(fn error_subject(self) -> Option<i64> {
                $subject.then_some(self.to_word())
            })?
        }

        impl Scalar for $type {
            const SIZE: usize = $size;

            fn to_word(self) -> i64 {
                $to(self)
            }
        }
    )*};
}

/// Types that are a word, with no arithmetic.
macro_rules! words {
    ($($name:ident),*) => {$(
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) struct $name(pub(super) i64);
    )*};
}

macro_rules! handles {
    ($($name:ident $(has_errhandler = $subject:literal)?,)*) => {$(
        words!($name);
        scalars! { $name = stringify!($name), 8, $name, $name::word $(, $subject)?; }

        impl $name {
            const fn new(word: i64) -> Self {
                Self(word)
            }

            const fn word(self) -> i64 {
                self.0
            }
        }
    )*};
}

/// Types that are only pointed to.
macro_rules! opaque {
    ($($name:ident),*) => {$(
        pub(super) enum $name {}
        pointees! { $name = stringify!($name), }
    )*};
}

/// Parameters that C spells in a way of their own.
macro_rules! declared {
    ($($name:ident = $form:literal,)*) => {$(
        words!($name);

        impl Parameter for $name {
            fn declare(name: &str) -> String {
                format!($form, name)
            }

            fn from_word(word: i64) -> Self {
                Self(word)
            }
        }
    )*};
}

handles! {
    MPI_Comm has_errhandler = true,
    MPI_Win has_errhandler = true,
    MPI_Group,
    MPI_Datatype,
    MPI_Op,
    MPI_Request,
    MPI_Info,
    MPI_Errhandler,
    MPI_Message,
    MPI_File,
}

words!(MPI_Count, MPI_Offset, Keyval);

scalars! {
    Int = "int", 4, |word| word as Int, i64::from;
    Flag = "int", 4, |word| word as Int != 0, i64::from;
    Keyval = "int", 4, |word| Keyval((word as Int).into()), |it: Keyval| it.0;
    MPI_Aint = "MPI_Aint", 8, i64::from, i64::from;
    MPI_Count = "MPI_Count", 8, MPI_Count, |it: MPI_Count| it.0;
    MPI_Offset = "MPI_Offset", 8, MPI_Offset, |it: MPI_Offset| it.0;
}

declared! {
    VoidPointer = "void *{}",
    Strings = "char **{}",
    StringLists = "char ***{}",
    Ranges = "int {}[][3]",
    LevelAndRest = "const int {}, ...",
}

opaque! {
    MPI_Status, MPI_User_function, MPI_Comm_errhandler_function, MPI_Win_errhandler_function,
    MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function, MPI_Win_copy_attr_function,
    MPI_Win_delete_attr_function, MPI_Type_copy_attr_function, MPI_Type_delete_attr_function,
    MPI_Copy_function, MPI_Delete_function, MPI_Grequest_query_function, MPI_Grequest_free_function,
    MPI_Grequest_cancel_function
}

pub(super) enum Void {}
pub(super) enum Char {}

// MPI declares a pointer to a `void *` as a plain `void *`.
pointees! { Void = "void", Char = "char", VoidPointer = "void", }

impl Scalar for VoidPointer {
    const SIZE: usize = 8;

    fn to_word(self) -> i64 {
        self.0
    }
}

/// A function of the program's, which rankle neither reads nor writes.
pub(super) type Callback<F> = Pointer<F, false, false>;

/// A time, which crosses in picoseconds.
pub(super) struct Seconds(pub(super) Time);

impl Returned for () {
    const C_TYPE: &str = "int";

    fn into_word(self) -> i64 {
        MPI_SUCCESS.into()
    }
}

impl Returned for MPI_Aint {
    const C_TYPE: &str = "MPI_Aint";

    fn into_word(self) -> i64 {
        self
    }
}

impl Returned for Seconds {
    const C_TYPE: &str = "double";
    const CONVERSION: &str = " / 1e12";

    fn into_word(self) -> i64 {
        self.0.as_ps().try_into().unwrap_or(i64::MAX)
    }
}
