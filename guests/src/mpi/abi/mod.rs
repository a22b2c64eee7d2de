//! The types and constants of MPI's interfaces. An argument crosses the channel as one word.

#![expect(non_camel_case_types, reason = "the types have the names that mpi.h gives them")]

mod constants;
mod pointer;
mod spelling;

use rankle_sim_core::Time;

pub(super) use constants::*;
pub(super) use pointer::{In, InOut, Out, Pointer};
pub(super) use spelling::{Base, Dialect, Fortran, Passing, Type, Width};

pub(super) use crate::process::Language;

pub(super) type Int = i32;
pub(super) type Flag = bool;
pub(super) type MPI_Aint = i64;

/// The type of a parameter.
pub(super) trait Parameter: Copy {
    const TYPE: Type;

    fn from_word(word: i64) -> Self;

    /// The handle, if it is of an object that has an error handler.
    fn error_subject(self) -> Option<i64> {
        None
    }
}

/// What a pointer can point to.
pub(super) trait Pointee {
    const BASE: Base;
}

/// A value that is read or written whole.
pub(super) trait Scalar: Parameter + Pointee {
    /// Its bytes in C, and in the large-count form.
    const SIZES: [usize; 2];

    fn to_word(self) -> i64;

    fn size(Dialect { language, width }: Dialect) -> usize {
        if language == Language::C {
            Self::SIZES[width as usize]
        } else {
            Self::BASE.fortran.size(width)
        }
    }
}

/// What a function returns. `()` stands for an error code.
pub(super) trait Returned {
    const C_TYPE: &str;
    /// What its stub does to the word.
    const CONVERSION: &str = "";

    fn into_word(self) -> i64;
}

macro_rules! pointees {
    ($($type:ty = $c_type:expr $(=> $large:literal)?, $fortran:ident;)*) => {$(
        impl Pointee for $type {
            const BASE: Base = Base { c: $c_type, large: [$(Some($large),)? None][0], fortran: Fortran::$fortran };
        }
    )*};
}

macro_rules! scalars {
    ($($type:ty = $c_type:expr $(=> $large:literal)?, $fortran:ident, $sizes:expr, $from:expr, $to:expr $(, $subject:expr)?;)*) => {$(
        pointees! { $type = $c_type $(=> $large)?, $fortran; }

        impl Parameter for $type {
            const TYPE: Type = Type { base: Self::BASE, passing: Passing::Value };

            fn from_word(word: i64) -> Self {
                $from(word)
            }

            $(fn error_subject(self) -> Option<i64> {
                $subject.then_some(self.to_word())
            })?
        }

        impl Scalar for $type {
            const SIZES: [usize; 2] = $sizes;

            fn to_word(self) -> i64 {
                $to(self)
            }
        }
    )*};
}

/// Types that are a word, with no arithmetic.
macro_rules! words {
    ($($(#[$about:meta])* $name:ident),*) => {$(
        $(#[$about])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub(super) struct $name(pub(super) i64);

        impl From<$name> for i64 {
            fn from(value: $name) -> Self {
                value.0
            }
        }
    )*};
}

/// A handle has 32 bits, in however many bytes.
macro_rules! handles {
    ($($name:ident: $size:literal $(, has_errhandler = $subject:literal)?;)*) => {$(
        words!($name);
        scalars! { $name = stringify!($name), Handle, [$size; 2], $name::new, $name::word $(, $subject)?; }

        impl $name {
            const fn new(word: i64) -> Self {
                Self(word as i32 as i64)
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
        pointees! { $name = stringify!($name), Anything; }
    )*};
}

/// Parameters that C spells in a way of their own.
macro_rules! spelled {
    ($($name:ident = $form:literal, $fortran:ident;)*) => {$(
        words!($name);

        impl Parameter for $name {
            const TYPE: Type = Type {
                base: Base { c: $form, large: None, fortran: Fortran::$fortran },
                passing: Passing::Spelled,
            };

            fn from_word(word: i64) -> Self {
                Self(word)
            }
        }
    )*};
}

handles! {
    MPI_Comm: 4, has_errhandler = true;
    MPI_Win: 4, has_errhandler = true;
    MPI_File: 8, has_errhandler = true;
    MPI_Session: 4, has_errhandler = true;
    MPI_Group: 4;
    MPI_Datatype: 4;
    MPI_Op: 4;
    MPI_Request: 4;
    MPI_Info: 4;
    MPI_Errhandler: 4;
    MPI_Message: 4;
}

words! {
    MPI_Count,
    MPI_Offset,
    Keyval,
    /// An `int`, or an `MPI_Count` in a function's large-count form.
    Count,
    /// An `int`, or there an `MPI_Aint`.
    Displacement,
    /// An `MPI_Aint`, or there an `MPI_Count`.
    Bytes,
    /// An address, or any integer as wide.
    VoidPointer,
    /// The same, where Fortran has only an `INTEGER`.
    OldAttribute
}

scalars! {
    Int = "int", Integer, [4, 4], |word| word as Int, i64::from;
    Flag = "int", Logical, [4, 4], |word| word as Int != 0, i64::from;
    Keyval = "int", Integer, [4, 4], |word| Keyval((word as Int).into()), i64::from;
    MPI_Aint = "MPI_Aint", Wide, [8, 8], i64::from, i64::from;
    MPI_Count = "MPI_Count", Wide, [8, 8], MPI_Count, i64::from;
    MPI_Offset = "MPI_Offset", Wide, [8, 8], MPI_Offset, i64::from;
    Count = "int" => "MPI_Count", Count, [4, 8], Count, i64::from;
    Displacement = "int" => "MPI_Aint", Count, [4, 8], Displacement, i64::from;
    Bytes = "MPI_Aint" => "MPI_Count", Wide, [8, 8], Bytes, i64::from;
    VoidPointer = "void *", Wide, [8, 8], VoidPointer, i64::from;
    OldAttribute = "void *", Integer, [8, 8], OldAttribute, i64::from;
}

spelled! {
    ArgumentCount = "int *{}", Absent;
    ArgumentVector = "char ***{}", Absent;
    GivenCount = "int {}", Absent;
    GivenVector = "char **{}", Absent;
    Strings = "char **{}", Anything;
    StringLists = "char ***{}", Anything;
    Ranges = "int {}[][3]", Anything;
    LevelAndRest = "const int {}, ...", Anything;
}

opaque! {
    MPI_Status, MPI_F08_status, MPI_User_function, MPI_User_function_c, MPI_Comm_errhandler_function,
    MPI_Win_errhandler_function, MPI_File_errhandler_function, MPI_Session_errhandler_function,
    MPI_Comm_copy_attr_function, MPI_Comm_delete_attr_function, MPI_Win_copy_attr_function,
    MPI_Win_delete_attr_function, MPI_Type_copy_attr_function, MPI_Type_delete_attr_function,
    MPI_Copy_function, MPI_Delete_function, MPI_Grequest_query_function, MPI_Grequest_free_function,
    MPI_Grequest_cancel_function, MPI_Datarep_extent_function, MPI_T_enum, MPI_T_cvar_handle,
    MPI_T_pvar_handle, MPI_T_pvar_session
}

pub(super) enum Void {}
pub(super) enum Char {}
pub(super) enum Conversion {}

pointees! {
    Void = "void", Anything;
    Char = "char", Text;
    Conversion = "MPI_Datarep_conversion_function" => "MPI_Datarep_conversion_function_c", Anything;
}

/// A function of the program's, which rankle neither reads nor writes.
pub(super) type Callback<F> = Pointer<F, false, false>;

/// A time, which crosses in picoseconds.
pub(super) struct Seconds(pub(super) Time);

/// An error code that goes to no handler.
pub(super) struct Code(pub(super) Int);

macro_rules! returned {
    ($($type:ty = $c_type:literal $(then $conversion:literal)?, $to:expr;)*) => {$(
        impl Returned for $type {
            const C_TYPE: &str = $c_type;
            $(const CONVERSION: &str = $conversion;)?

            fn into_word(self) -> i64 {
                $to(self)
            }
        }
    )*};
}

returned! {
    () = "int", |()| MPI_SUCCESS.into();
    Code = "int", |Code(code)| i64::from(code);
    MPI_Aint = "MPI_Aint", i64::from;
    MPI_File = "MPI_File", i64::from;
    Seconds = "double" then " / 1e12", |Seconds(time)| Time::as_ps(time).try_into().unwrap_or(i64::MAX);
}
