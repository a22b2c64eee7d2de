//! What a row of the table of functions becomes.

use std::pin::Pin;
use std::sync::LazyLock;

use rankle_sim_core::Map;

use super::bindings::{Call, Done};
use super::functions::FUNCTIONS;
use crate::job::Activity;

/// When a function may be called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Before `MPI_Init` and after `MPI_Finalize` too.
    AnyTime,
    /// Between the two. It concerns no other rank, and takes no time.
    Local,
    /// Between the two, but not from a reduction's function.
    Communication,
}

/// Takes the words that the shim sent, and gives the word that the function returns.
pub(super) type Binding =
    for<'a> fn(&'a Call<'a>, [i64; 14]) -> Pin<Box<dyn Future<Output = Done<i64>> + 'a>>;

/// A parameter's name, and what declares one of its type.
type Declarer = (&'static str, fn(&str) -> String);

/// One of MPI's C functions.
pub struct Function {
    pub(super) name: &'static str,
    pub(super) parameters: &'static [Declarer],
    /// The C type of its result, and what its stub does to the word that it gets.
    pub(super) returns: (&'static str, &'static str),
    pub(crate) activity: Activity,
    pub(super) binding: Option<(Kind, Binding)>,
}

impl Function {
    /// Every function that `mpi.h` declares.
    pub fn all() -> &'static [Self] {
        FUNCTIONS
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<Map<&str, &Function>> =
            LazyLock::new(|| FUNCTIONS.iter().map(|it| (it.name, it)).collect());
        BY_NAME.get(name).copied()
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The C type of its result.
    pub fn return_type(&self) -> &'static str {
        self.returns.0
    }

    /// The C declaration of each parameter, such as `const int *counts`.
    pub fn parameters(&self) -> impl Iterator<Item = String> {
        self.parameters.iter().map(|(name, declare)| declare(name))
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &'static str> {
        self.parameters.iter().map(|(name, _)| *name)
    }

    pub(crate) fn may_precede_init(&self) -> bool {
        self.binding.is_some_and(|(kind, _)| kind == Kind::AnyTime)
    }

    /// Whether it may wait for another rank. One that is not implemented is taken to.
    pub(crate) fn may_communicate(&self) -> bool {
        self.binding.is_none_or(|(kind, _)| kind == Kind::Communication)
    }

    /// Whether a call of it does more than stop the run.
    pub fn is_implemented(&self) -> bool {
        self.binding.is_some()
    }
}

/// Makes `FUNCTIONS`. An implemented function that no conformance program calls fails to compile.
macro_rules! functions {
    (
        |$call:ident|
        $($kind:ident {$(
            $(#[$activity:ident])?
            $name:ident($($parameter:ident: $type:ty),*) $(-> $returns:ty)? => $body:expr;
        )*})*
        ; Unimplemented { $($absent:ident($($its_parameter:ident: $its_type:ty),*);)* }
    ) => {
        pub(super) static FUNCTIONS: &[Function] = &[
            $($(Function {
                name: stringify!($name),
                parameters: &[$((stringify!($parameter), <$type>::declare)),*],
                returns: functions!(@returns $($returns)?),
                activity: functions!(@activity $($activity)?),
                binding: Some((Kind::$kind, |$call, [$($parameter,)* ..]| Box::pin(async move {
                    $(let $parameter = <$type>::from_word($parameter);)*
                    $call.error_subject.set(None$(.or($parameter.error_subject()))*);
                    let value: functions!(@type $($returns)?) = $body?;
                    Ok(value.into_word())
                }))),
            },)*)*
            $(Function {
                name: stringify!($absent),
                parameters: &[$((stringify!($its_parameter), <$its_type>::declare)),*],
                returns: functions!(@returns),
                activity: functions!(@activity),
                binding: None,
            },)*
        ];

        $($(
            #[cfg(test)]
            const _: () = assert!(
                super::conformance::calls(stringify!($name)),
                concat!("no program in tests/c/conformance calls ", stringify!($name)),
            );
        )*)*
    };
    (@type) => { () };
    (@type $type:ty) => { $type };
    (@returns) => { functions!(@returns ()) };
    (@returns $type:ty) => { (<$type as Returned>::C_TYPE, <$type as Returned>::CONVERSION) };
    (@activity) => { functions!(@activity Work) };
    (@activity $activity:ident) => { crate::job::Activity::$activity };
}
pub(super) use functions;
