//! What `mpi.h` declares. That file is the one list of functions and of constants.

use std::sync::LazyLock;

use rankle_sim_core::Map;

pub(super) const TEXT: &str = include_str!("../../c/mpi.h");

/// One line of the header, such as `int MPI_Barrier(MPI_Comm comm);`.
pub(super) struct Prototype {
    /// The heading that it stands under.
    pub(super) section: &'static str,
    pub(super) returns: &'static str,
    pub(super) name: &'static str,
    pub(super) parameters: &'static str,
}

pub(super) static FUNCTIONS: LazyLock<Map<&str, Prototype>> = LazyLock::new(|| {
    let mut section = "";
    let prototype = |line: &'static str| {
        if let Some(heading) = line.strip_prefix("/* == ") {
            section = heading.trim_end_matches(" == */");
        }
        let (returns, rest) =
            line.strip_suffix(");").filter(|_| !section.is_empty())?.split_once(' ')?;
        let (name, parameters) = rest.split_once('(')?;
        Some((name, Prototype { section, returns, name, parameters }))
    };
    TEXT.lines().filter_map(prototype).collect()
});

/// The numbers, whatever they are cast to.
pub(super) static CONSTANTS: LazyLock<Map<&str, i64>> = LazyLock::new(|| {
    let constant = |line: &'static str| {
        let (name, value) = line.strip_prefix("#define ")?.split_once(' ')?;
        let number = value.trim_end_matches(')').rsplit(['(', ')']).next()?;
        let hexadecimal = |digits| i64::from_str_radix(digits, 16);
        Some((name, number.strip_prefix("0x").map_or(number.parse(), hexadecimal).ok()?))
    };
    TEXT.lines().filter_map(constant).collect()
});

impl Prototype {
    /// The type and the name of each.
    pub(super) fn each_parameter(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.parameters.split(", ").filter_map(|parameter| {
            let declared = parameter.split('[').next()?;
            Some(declared.split_at(declared.rfind([' ', '*'])? + 1))
        })
    }
}

/// The header's constant of this name, looked up once.
macro_rules! constant {
    ($name:ident) => {{
        static VALUE: std::sync::LazyLock<i64> =
            std::sync::LazyLock::new(|| $crate::mpi::header::CONSTANTS[stringify!($name)]);
        *VALUE
    }};
}
pub(super) use constant;
