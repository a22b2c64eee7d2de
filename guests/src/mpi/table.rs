//! What a row of the table of functions becomes: one function, or one for each of its forms.

use std::pin::Pin;
use std::sync::LazyLock;

use rankle_sim_core::Map;

use super::abi::{MPI_Info, MPI_Request, Out, Parameter, Type, Width};
use super::bindings::{Call, Done};
use super::functions::CHAPTERS;
use crate::job::Activity;

/// When a function may be called.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Before `MPI_Init` and after `MPI_Finalize` too, and from any thread.
    AnyTime,
    /// Between the two, or in a session. It concerns no other rank, and takes no time.
    Local,
    /// The same, but not from a reduction's function.
    Communication,
    /// That, where a rank's threads take turns on its window.
    OneSided,
    /// Communication that has a function for each [`Form`].
    Collective,
}

/// Whether the shim may answer a call itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Caching {
    Never,
    /// It takes a communicator and gives an `int`, which is the same each time.
    Constant,
    /// It may not, and it forgets its answers, since a communicator may be gone.
    Invalidates,
}

/// How a collective is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Blocking,
    Nonblocking,
    Persistent,
}

/// Takes the words that the shim sent, and gives the word that the function returns.
pub(super) type Binding = for<'a> fn(&'a Call<'a>) -> Pin<Box<dyn Future<Output = Done<i64>> + 'a>>;

/// Any row whose parameters have a count stands for its large-count form too.
pub(super) struct Row {
    pub(super) name: &'static str,
    pub(super) parameters: &'static [(&'static str, Type)],
    /// The C type of its result, and what its stub does to the word that it gets.
    pub(super) returns: (&'static str, &'static str),
    pub(super) activity: Activity,
    pub(super) caching: Caching,
    pub(super) binding: Option<(Kind, Binding)>,
}

/// One of MPI's C functions.
pub struct Function {
    name: String,
    pub(super) row: &'static Row,
    pub(super) form: Form,
    pub(super) width: Width,
}

impl Row {
    fn functions(&'static self) -> impl Iterator<Item = Function> {
        let has_forms = self.binding.is_some_and(|(kind, _)| kind == Kind::Collective);
        let has_count = self.parameters.iter().any(|(_, it)| it.base.large.is_some());
        let forms = [Form::Blocking, Form::Nonblocking, Form::Persistent].into_iter();
        forms.take(if has_forms { 3 } else { 1 }).flat_map(move |form| {
            let stem = match form {
                Form::Blocking => self.name.into(),
                Form::Nonblocking => format!("MPI_I{}", self.name["MPI_".len()..].to_lowercase()),
                Form::Persistent => format!("{}_init", self.name),
            };
            let large = has_count.then(|| (format!("{stem}_c"), Width::Large));
            let own = if stem.ends_with("_c") { Width::Large } else { Width::Int };
            [(stem, own)].into_iter().chain(large).map(move |(name, width)| Function {
                name,
                row: self,
                form,
                width,
            })
        })
    }
}

impl Function {
    /// Every function that `mpi.h` declares.
    pub fn all() -> &'static [Self] {
        static ALL: LazyLock<Vec<Function>> =
            LazyLock::new(|| CHAPTERS.into_iter().flatten().flat_map(Row::functions).collect());
        &ALL
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        static BY_NAME: LazyLock<Map<&str, &Function>> =
            LazyLock::new(|| Function::all().iter().map(|it| (it.name(), it)).collect());
        BY_NAME.get(name).copied()
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The same without the `_c` of a large-count form.
    pub(super) fn stem(&self) -> &str {
        self.name.strip_suffix("_c").unwrap_or(&self.name)
    }

    /// The C type of its result.
    pub fn return_type(&self) -> &'static str {
        self.row.returns.0
    }

    /// Whether a schedule has a say in it. Fresh memory may be given garbage.
    pub(super) fn is_steered(&self) -> bool {
        !matches!(self.row.binding, Some((Kind::AnyTime | Kind::Local, _)))
            || self.name == "MPI_Alloc_mem"
    }

    pub(crate) fn activity(&self) -> Activity {
        self.row.activity
    }

    pub(super) fn signature(&self) -> impl Iterator<Item = (&'static str, Type)> {
        let tail = [("info", MPI_Info::TYPE), ("request", Out::<MPI_Request>::TYPE)];
        self.row.parameters.iter().copied().chain(tail.into_iter().skip(2 - self.form as usize))
    }

    /// The C declaration of each parameter, such as `const int *counts`.
    pub fn parameters(&self) -> impl Iterator<Item = String> {
        self.signature().map(|(name, its_type)| its_type.declare(name, self.width))
    }

    pub(crate) fn parameter_names(&self) -> impl Iterator<Item = &'static str> {
        self.signature().map(|(name, _)| name)
    }

    pub(crate) fn may_precede_init(&self) -> bool {
        self.row.binding.is_some_and(|(kind, _)| kind == Kind::AnyTime)
    }

    /// Whether it may wait for another rank. One that is not implemented is taken to.
    pub(crate) fn may_communicate(&self) -> bool {
        self.row.binding.is_none_or(|(kind, _)| !matches!(kind, Kind::AnyTime | Kind::Local))
    }

    /// Whether a call of it does more than stop the run.
    pub fn is_implemented(&self) -> bool {
        self.row.binding.is_some()
    }
}

/// Makes `ROWS`.
macro_rules! functions {
    (
        |$call:ident|
        $($kind:ident {$(
            $(#[$activity:ident])?
            $name:ident($($parameter:ident: $type:ty),*) $(-> $returns:ty)? => $body:expr;
        )*})*
        $(; Unimplemented { $($absent:ident($($its_parameter:ident: $its_type:ty),*);)* })?
    ) => {
        pub(super) const ROWS: &[Row] = &[
            $($(Row {
                name: stringify!($name),
                parameters: &[$((stringify!($parameter), <$type>::TYPE)),*],
                returns: functions!(@returns $($returns)?),
                activity: functions!(@activity $($activity)?),
                caching: functions!(@caching $($activity)?),
                binding: Some((Kind::$kind, |$call| Box::pin(async move {
                    let [$($parameter,)* ..] = $call.arguments;
                    $(let $parameter = <$type>::from_word($parameter);)*
                    $call.error_subject.set(None$(.or($parameter.error_subject()))*);
                    let value: functions!(@type $($returns)?) = functions!(@body $kind $call $body);
                    Ok(value.into_word())
                }))),
            },)*)*
            $($(Row {
                name: stringify!($absent),
                parameters: &[$((stringify!($its_parameter), <$its_type>::TYPE)),*],
                returns: functions!(@returns),
                activity: functions!(@activity),
                caching: functions!(@caching),
                binding: None,
            },)*)?
        ];
    };
    (@body Collective $call:ident $body:expr) => { collectives::make($call, $body?).await? };
    (@body $kind:ident $call:ident $body:expr) => { $body? };
    (@type) => { () };
    (@type $type:ty) => { $type };
    (@returns) => { functions!(@returns ()) };
    (@returns $type:ty) => { (<$type as Returned>::C_TYPE, <$type as Returned>::CONVERSION) };
    (@activity) => { functions!(@activity Work) };
    (@activity Invalidates) => { functions!(@activity) };
    (@activity Constant) => { functions!(@activity LocalPoll) };
    (@activity $activity:ident) => { crate::job::Activity::$activity };
    (@caching Invalidates) => { crate::mpi::table::Caching::Invalidates };
    (@caching Constant) => { crate::mpi::table::Caching::Constant };
    (@caching $($activity:ident)?) => { crate::mpi::table::Caching::Never };
}

pub(super) use functions;
