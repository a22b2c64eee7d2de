//! Writes the C that a program is built with: `mpi.h`, and a stub for each function.

use super::abi::{Constant, ERROR_CLASSES, HANDLES, NUMBERS, POINTERS};
use super::table::Function;

const TEMPLATE: &str = include_str!("../../c/mpi.h.in");

pub(super) fn header() -> String {
    let constants = [HANDLES, POINTERS, NUMBERS, ERROR_CLASSES].into_iter().flatten();
    let prototypes = Function::all()
        .iter()
        .map(|function| format!("{};\n{};\n", prototype("", function), prototype("P", function)));
    TEMPLATE
        .replace("@CONSTANTS@", &constants.map(definition).collect::<String>())
        .replace("@FUNCTIONS@", &prototypes.collect::<String>())
}

/// Each function under its profiling name, with its own as a weak alias.
pub(super) fn stubs() -> String {
    Function::all().iter().map(stub).collect()
}

fn definition(Constant { name, value, cast }: &Constant) -> String {
    match cast {
        Some(declare) => format!("#define {name} (({}){value})\n", declare("").trim_end()),
        None if *value < 0 => format!("#define {name} ({value})\n"),
        None => format!("#define {name} {value}\n"),
    }
}

fn prototype(prefix: &str, function: &Function) -> String {
    let parameters = Vec::from_iter(function.parameters()).join(", ");
    let parameters = if parameters.is_empty() { "void" } else { &parameters };
    format!("{} {prefix}{}({parameters})", function.return_type(), function.name)
}

fn stub(function: &Function) -> String {
    let Function { name, parameters, returns: (returns, conversion), .. } = function;
    let arguments: String = parameters.iter().map(|(name, _)| format!("(long){name}, ")).collect();
    format!(
        "{} {{ return ({returns})CALL(\"{name}\", {arguments}){conversion}; }}\n\
         {} __attribute__((weak, alias(\"P{name}\")));\n",
        prototype("P", function),
        prototype("", function),
    )
}
