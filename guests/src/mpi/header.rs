//! Writes the C that a program is built with: `mpi.h`, and a stub for each function.

use super::abi::{
    Constant, ERROR_CLASSES, HANDLES, Language, NUMBERS, POINTERS, SYNONYMS, TOOL_NUMBERS, Width,
};
use super::table::{Caching, Function};

const TEMPLATE: &str = include_str!("../../c/mpi.h.in");

/// Those whose handles are the same integers in Fortran.
const CONVERTED: [&str; 10] =
    ["Comm", "Group", "Type", "Op", "Win", "Request", "Info", "Errhandler", "Message", "Session"];

pub(super) fn header() -> String {
    let constants =
        [HANDLES, &SYNONYMS, POINTERS, NUMBERS, TOOL_NUMBERS, ERROR_CLASSES].into_iter().flatten();
    let conversions =
        conversions().map(|it| format!("int {it}(int);\n#define {it}(handle) ((int)(handle))\n"));
    let prototypes = Function::all()
        .iter()
        .map(|it| format!("{};\n{};\n", prototype("", it), prototype("P", it)));
    TEMPLATE
        .replace("@CONSTANTS@", &constants.map(definition).collect::<String>())
        .replace("@CONVERSIONS@", &conversions.collect::<String>())
        .replace("@FUNCTIONS@", &prototypes.collect::<String>())
}

/// Each function under its profiling name, with its own as a weak alias.
pub(super) fn stubs() -> String {
    let conversions =
        conversions().map(|it| format!("int ({it})(int handle) {{ return handle; }}\n"));
    Function::all().iter().map(stub).chain(conversions).collect()
}

fn conversions() -> impl Iterator<Item = String> {
    let plain = CONVERTED
        .into_iter()
        .flat_map(|kind| ["c2f", "f2c"].map(|way| format!("MPI_{kind}_{way}")));
    plain.flat_map(|name| [format!("P{name}"), name])
}

fn definition(Constant { name, value, cast }: &Constant) -> String {
    match cast {
        Some(its_type) => {
            format!("#define {name} (({}){value})\n", its_type.declare("", Width::Int).trim_end())
        }
        None if *value < 0 => format!("#define {name} ({value})\n"),
        None => format!("#define {name} {value}\n"),
    }
}

fn prototype(prefix: &str, function: &Function) -> String {
    let parameters = Vec::from_iter(function.parameters()).join(", ");
    let parameters = if parameters.is_empty() { "void" } else { &parameters };
    format!("{} {prefix}{}({parameters})", function.return_type(), function.name())
}

/// The C expression that makes a call of `function` with these `arguments`, and has its result.
pub(super) fn forwarding(function: &Function, language: Language, arguments: &[String]) -> String {
    let (name, count, (returns, conversion)) =
        (function.name(), arguments.len(), function.row.returns);
    let words = String::from_iter(arguments.iter().map(|it| format!("(long){it}, ")));
    let forward = match function.row.caching {
        Caching::Never => "forward",
        Caching::Constant => "forward_constant",
        Caching::Invalidates => "forward_invalidating",
    };
    format!(
        "({returns}){forward}(\"{name}\", Language_{language:?}, __builtin_return_address(0), {count}, \
         (long[]){{{words}0}}){conversion}"
    )
}

fn stub(function: &Function) -> String {
    let arguments = Vec::from_iter(function.parameter_names().map(String::from));
    format!(
        "{} {{ return {}; }}\n{} __attribute__((weak, alias(\"P{}\")));\n",
        prototype("P", function),
        forwarding(function, Language::C, &arguments),
        prototype("", function),
        function.name(),
    )
}
