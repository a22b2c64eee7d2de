//! Writes what a Fortran program is built with: `mpif.h`, the modules `mpi` and `mpi_f08`, and the
//! stubs of each, as gfortran calls them.
//!
//! An interface checks the arguments that are given by value. A buffer is an assumed-size array, so the
//! compiler copies a section that is not contiguous, and `MPI_SUBARRAYS_SUPPORTED` is false.

use rankle_sim_core::Map;

use super::abi::*;
use super::header::forwarding;
use super::table::Function;

const TEMPLATE: &str = include_str!("../../fortran/mpi.f90.in");

const HANDLE_TYPES: [&str; 11] = [
    "MPI_Comm",
    "MPI_Group",
    "MPI_Datatype",
    "MPI_Op",
    "MPI_Win",
    "MPI_Request",
    "MPI_Info",
    "MPI_Errhandler",
    "MPI_Message",
    "MPI_File",
    "MPI_Session",
];

const OWN_NUMBERS: [(&str, Int); 8] = [
    ("MPI_ADDRESS_KIND", 8),
    ("MPI_OFFSET_KIND", 8),
    ("MPI_COUNT_KIND", 8),
    ("MPI_INTEGER_KIND", 4),
    ("MPI_STATUS_SIZE", MPI_F_STATUS_SIZE),
    ("MPI_SOURCE", MPI_F_SOURCE + 1),
    ("MPI_TAG", MPI_F_TAG + 1),
    ("MPI_ERROR", MPI_F_ERROR + 1),
];

/// The tools interface and the conversions of handles are for C alone.
fn functions(language: Language) -> impl Iterator<Item = &'static Function> {
    let is_for_c =
        |name: &str| name.starts_with("MPI_T_") || name.contains("c2f") || name.ends_with("2c");
    let has_width = move |it: &Function| it.width == Width::Int || language == Language::Fortran08;
    Function::all().iter().filter(move |it| !is_for_c(it.name()) && has_width(it))
}

fn parameters(function: &Function) -> impl Iterator<Item = (&'static str, Type)> {
    function.signature().filter(|(_, it)| it.base.fortran != Fortran::Absent)
}

/// The type of its result, if it is no subroutine.
fn result_type(function: &Function) -> Option<&'static str> {
    match function.return_type() {
        "double" => Some("double precision"),
        "MPI_Aint" => Some("integer(8)"),
        _ => None,
    }
}

fn has_ierror(function: &Function) -> bool {
    result_type(function).is_none() && function.name() != "MPI_Pcontrol"
}

fn procedure_name(function: &Function, language: Language) -> String {
    format!("{}{}", function.name(), if language == Language::Fortran08 { "_f08" } else { "" })
}

/// Each line is valid in fixed form and in free form.
fn constants(language: Language) -> String {
    let is_f08 = language == Language::Fortran08;
    let own = OWN_NUMBERS.map(|(name, value)| Constant { name, value: value.into(), cast: None });
    let constants = [HANDLES, &SYNONYMS, NUMBERS, ERROR_CLASSES, &own].into_iter().flatten();
    let mut lines = Vec::from_iter(constants.map(|&Constant { name, value, cast }| match cast {
        Some(Type { base: Base { c, .. }, .. }) if is_f08 => {
            format!("type({c}), parameter :: {name} = {c}({value})")
        }
        _ if name == "MPI_DISPLACEMENT_CURRENT" => {
            format!("integer(8), parameter :: {name} = {value}")
        }
        _ => format!("integer, parameter :: {name} = {value}"),
    }));
    for &Constant { name, .. } in POINTERS {
        lines.push(match (name, is_f08) {
            ("MPI_STATUS_IGNORE", true) => format!("type(MPI_Status) {name}"),
            ("MPI_STATUSES_IGNORE", true) => format!("type(MPI_Status) {name}(1)"),
            ("MPI_STATUS_IGNORE", false) => format!("integer {name}(MPI_STATUS_SIZE)"),
            ("MPI_STATUSES_IGNORE", false) => format!("integer {name}(MPI_STATUS_SIZE, 1)"),
            ("MPI_BOTTOM" | "MPI_IN_PLACE" | "MPI_BUFFER_AUTOMATIC", _) => {
                format!("integer {name}")
            }
            _ => format!("integer {name}(1)"),
        });
        lines.push(format!("common /rankle_{name}/ {name}"));
    }
    for kind in ["", "COMM_", "WIN_", "TYPE_"] {
        lines.extend(
            ["DUP", "NULL_COPY", "NULL_DELETE"].map(|it| format!("external MPI_{kind}{it}_FN")),
        );
    }
    let flags = ["MPI_SUBARRAYS_SUPPORTED", "MPI_ASYNC_PROTECTS_NONBLOCKING"];
    lines.extend(flags.map(|name| format!("logical, parameter :: {name} = .false.")));
    lines.iter().map(|line| format!("      {line}\n")).collect()
}

pub(super) fn mpif_h() -> String {
    let declare = |it: &Function| {
        Some(format!("      {}, external :: {name}, P{name}\n", result_type(it)?, name = it.name()))
    };
    let functions = String::from_iter(functions(Language::Fortran).filter_map(declare));
    format!("! rankle's MPI 4.1, for gfortran.\n{}{functions}", constants(Language::Fortran))
}

fn declaration(
    name: &str,
    Type { base, passing }: Type,
    Dialect { language, width }: Dialect,
) -> String {
    let integer = format!("integer({})", base.fortran.size(width));
    match (passing, base.fortran) {
        (Passing::Callback, _) => format!("external :: {name}"),
        (_, Fortran::Text) => format!("character(*) :: {name}"),
        (Passing::Value, Fortran::Logical) => format!("logical, intent(in) :: {name}"),
        (Passing::Value, Fortran::Handle) if language == Language::Fortran08 => {
            format!("type({}), intent(in) :: {name}", base.c)
        }
        (Passing::Value, _) => format!("{integer}, intent(in) :: {name}"),
        // Their kinds choose between a function and its large-count form.
        (Passing::In, Fortran::Count) => format!("{integer}, intent(in) :: {name}(*)"),
        (_, Fortran::Count) => format!("{integer} :: {name}"),
        // Without `target`, the compiler takes it that no later call can touch the buffer.
        _ => format!("!GCC$ attributes no_arg_check :: {name}\ntype(*), target :: {name}(*)"),
    }
}

fn interface_body(prefix: &str, function: &Function, language: Language) -> String {
    let (dialect, ierror) =
        (Dialect { language, width: function.width }, has_ierror(function).then_some("ierror"));
    let names =
        Vec::from_iter(parameters(function).map(|(name, _)| name).chain(ierror)).join(", &\n");
    let mut lines =
        Vec::from_iter(parameters(function).map(|(name, it)| declaration(name, it, dialect)));
    let optional = if language == Language::Fortran08 { ", optional" } else { "" };
    lines.extend(ierror.map(|name| format!("integer{optional} :: {name}")));
    let (name, lines) =
        (format!("{prefix}{}", procedure_name(function, language)), lines.join("\n"));
    match result_type(function) {
        Some(result) => {
            format!("{result} function {name}({names})\nimport\n{lines}\nend function\n")
        }
        None => format!("subroutine {name}({names})\nimport\n{lines}\nend subroutine\n"),
    }
}

fn module(language: Language) -> String {
    let mut interfaces = Map::<String, String>::default();
    for (function, prefix) in functions(language).flat_map(|it| [(it, ""), (it, "P")]) {
        let is_told_apart = parameters(function).any(|(_, it)| it.base.fortran == Fortran::Count);
        let generic = match language {
            Language::Fortran08 if is_told_apart => format!("{prefix}{}", function.stem()),
            Language::Fortran08 => format!("{prefix}{}", function.name()),
            _ => String::new(),
        };
        *interfaces.entry(generic).or_default() += &interface_body(prefix, function, language);
    }
    let interfaces = interfaces
        .iter()
        .map(|(name, bodies)| format!("interface {name}\n{bodies}end interface\n"));
    [constants(language)].into_iter().chain(interfaces).collect()
}

/// The abstract interfaces of the callbacks that are alike for several kinds of object.
fn callbacks() -> String {
    let interface = |name: String, owner: &str, parameters: &str, declarations: &str| {
        format!(
            "subroutine {name}(owner, {parameters})\nimport\ntype(MPI_{owner}) :: owner\n{declarations}\nend subroutine\n"
        )
    };
    let handlers = ["Comm", "Win", "File", "Session"].map(|kind| {
        interface(
            format!("MPI_{kind}_errhandler_function"),
            kind,
            "error_code",
            "integer :: error_code",
        )
    });
    let attributes =
        [("Comm", "Comm"), ("Win", "Win"), ("Type", "Datatype")].map(|(kind, owner)| {
            let shared = "integer :: keyval, ierror\ninteger(8) :: state, value";
            let (copy, delete) = (
                format!("MPI_{kind}_copy_attr_function"),
                format!("MPI_{kind}_delete_attr_function"),
            );
            interface(
                copy,
                owner,
                "keyval, state, value, copy, flag, ierror",
                &format!("{shared}, copy\nlogical :: flag"),
            ) + &interface(delete, owner, "keyval, value, state, ierror", shared)
        });
    handlers.concat() + &attributes.concat()
}

pub(super) fn modules() -> String {
    let (mut types, mut comparisons) = (String::new(), String::new());
    for handle in HANDLE_TYPES {
        types += &format!("type, bind(C) :: {handle}\ninteger :: MPI_VAL\nend type\n");
        for (operator, word) in [("==", "same"), ("/=", "other")] {
            let name = format!("rankle_{word}_{handle}");
            types += &format!(
                "interface operator({operator})\nmodule procedure {name}\nend interface\n"
            );
            comparisons += &format!(
                "elemental logical function {name}(a, b)\ntype({handle}), intent(in) :: a, b\n\
                 {name} = a%MPI_VAL {operator} b%MPI_VAL\nend function\n"
            );
        }
    }
    TEMPLATE
        .replace("@HANDLE_TYPES@", &types)
        .replace("@COMPARISONS@", &comparisons)
        .replace("@MPI@", &module(Language::Fortran))
        .replace("@MPI_F08@", &module(Language::Fortran08))
        .replace("@CALLBACKS@", &callbacks())
}

fn stub(function: &Function, language: Language) -> String {
    let strings = parameters(function).filter(|(_, it)| it.base.fortran == Fortran::Text);
    let lengths = Vec::from_iter(strings.map(|(name, _)| format!("{name}_len")));
    let given = parameters(function).map(|(name, _)| format!("void *{name}"));
    let given = given.chain(has_ierror(function).then(|| "int *ierror".into()));
    let given =
        Vec::from_iter(given.chain(lengths.iter().map(|name| format!("size_t {name}")))).join(", ");
    let word = |(name, Type { base: Base { fortran, .. }, passing }): (&str, Type)| match passing {
        _ if fortran == Fortran::Absent => "0".into(),
        Passing::Value if fortran.size(function.width) == 8 => format!("*(long *){name}"),
        Passing::Value => format!("*(int *){name}"),
        _ => format!("as_in_c({name})"),
    };
    let call = forwarding(
        function,
        language,
        &Vec::from_iter(function.signature().map(word).chain(lengths)),
    );
    let (returns, name) =
        (function.return_type(), procedure_name(function, language).to_lowercase());
    let body = if has_ierror(function) {
        format!("int code = {call}; return ierror ? *ierror = code : code;")
    } else {
        format!("return {call};")
    };
    format!(
        "{returns} p{name}_({given}) {{ {body} }}\n\
         {returns} {name}_({given}) __attribute__((weak, alias(\"p{name}_\")));\n"
    )
}

/// Fortran has no constant pointers, so each is the address of a common block.
pub(super) fn stubs() -> String {
    let (mut blocks, mut choices) = (String::new(), String::new());
    for Constant { name, value, .. } in POINTERS {
        let (block, len) = (
            format!("rankle_{}_", name.to_lowercase()),
            if name.contains("STATUS") { MPI_F_STATUS_SIZE } else { 1 },
        );
        blocks += &format!("int {block}[{len}] __attribute__((aligned(64)));\n");
        choices += &format!("given == {block} ? {value} : ");
    }
    for (name, language) in
        ["STATUS", "STATUSES"].into_iter().flat_map(|it| [(it, "F"), (it, "F08")])
    {
        blocks += &format!(
            "__typeof__(MPI_{language}_{name}_IGNORE) MPI_{language}_{name}_IGNORE = (void *)rankle_mpi_{}_ignore_;\n",
            name.to_lowercase()
        );
    }
    let translation = format!(
        "static __attribute__((noinline)) long as_in_c(void *given) {{ return {choices}(long)given; }}\n"
    );
    let stubs = [Language::Fortran, Language::Fortran08]
        .map(|language| functions(language).map(move |it| stub(it, language)));
    [blocks, translation].into_iter().chain(stubs.into_iter().flatten()).collect()
}
