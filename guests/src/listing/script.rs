//! A listing as the interpreter reads it.
//!
//! Each line has a mask of ranks and then words for a stack machine. The first character of a word says
//! what it does.

use rankle_observation::{Element, ReduceOp};

use super::element::{NUMBERS, locate};
use super::{Argument, Listing, Member, Statement, Values, Variable, datatype_name, extent};

const VARIABLES_MAX: usize = 1 << 16;

const CONSTANTS: [&str; 16] = [
    "MPI_ANY_SOURCE",
    "MPI_ANY_TAG",
    "MPI_COMM_WORLD",
    "MPI_GROUP_EMPTY",
    "MPI_INFO_NULL",
    "MPI_IN_PLACE",
    "MPI_LOCK_EXCLUSIVE",
    "MPI_LOCK_SHARED",
    "MPI_MODE_NOCHECK",
    "MPI_MODE_NOPRECEDE",
    "MPI_MODE_NOPUT",
    "MPI_MODE_NOSTORE",
    "MPI_MODE_NOSUCCEED",
    "MPI_ORDER_C",
    "MPI_STATUS_IGNORE",
    "MPI_UNDEFINED",
];

pub(super) fn interpreter_source() -> String {
    let constants = (CONSTANTS.into_iter().map(String::from))
        .chain(Element::ALL.iter().copied().map(datatype_name))
        .chain(ReduceOp::ALL.iter().map(ToString::to_string));
    let numbers = (0..).zip(NUMBERS).map(|(kind, (_, name))| format!(" X({kind}, {name})"));
    format!(
        "#define VARIABLES_MAX {VARIABLES_MAX}\n#define CONSTANTS(X){}\n#define NUMBERS(X){}\n{}",
        String::from_iter(constants.map(|name| format!(" X({name})"))),
        String::from_iter(numbers),
        include_str!("../../c/interpreter.c")
    )
}

struct Script<'a> {
    listing: &'a Listing,
    /// The variables, in the order of their numbers.
    names: Vec<&'a str>,
    text: String,
}

impl Listing {
    /// The text for the standard input of every rank of the [interpreter](super::Compiler::interpreter).
    pub fn to_script(&self) -> String {
        assert!(self.variables.len() <= VARIABLES_MAX && self.ranks <= Self::RANKS_MAX);
        let names = self.variables.keys().map(String::as_str).collect();
        let mut script = Script { listing: self, names, text: String::new() };
        for (number, variable) in self.variables.values().enumerate() {
            if let Variable::Array(element, count) = *variable {
                script.line(u64::MAX, &format!("#{} *{number}", count.max(1) * extent(element)));
            }
        }
        for (ranks, statements) in &self.blocks {
            let mask = ranks.iter().map(|rank| 1 << rank).sum();
            statements.iter().for_each(|statement| script.statement(mask, statement));
        }
        script.text
    }
}

impl Script<'_> {
    fn line(&mut self, mask: u64, words: &str) {
        self.text += &format!("{mask} {words}\n");
    }

    fn statement(&mut self, mask: u64, statement: &Statement) {
        let words = match statement {
            Statement::Call(function, arguments) => {
                let arguments = arguments.iter().map(|it| self.argument(it) + " ");
                format!("{}!{function}", String::from_iter(arguments))
            }
            Statement::Fill(values) => format!("{} =", self.sweep(values)),
            Statement::Check(values) => {
                format!("{} ?{}[{}]", self.sweep(values), values.variable, values.start)
            }
            Statement::Until(body, value) => {
                self.line(mask, "{");
                body.iter().for_each(|statement| self.statement(mask, statement));
                format!("{} #{} }}", self.first(value), value.first)
            }
        };
        self.line(mask, &words);
    }

    fn argument(&self, argument: &Argument) -> String {
        match argument {
            Argument::Number(number) => format!("#{number}"),
            Argument::Constant(name) => format!("%{name}"),
            Argument::Text(text) => format!("\"{text}"),
            Argument::Value(name) => format!("{} @", self.address(name)),
            Argument::Address(name) => self.address(name),
            Argument::Element(name, index) => self.element(name, *index, Member::Value),
            Argument::Load(name, index, offset) => {
                format!("{} @ +{offset}", self.element(name, *index, Member::Value))
            }
            Argument::Ints(ints) => {
                let pushes = String::from_iter(ints.iter().map(|int| format!("#{int} ")));
                format!("{pushes}#{} [", ints.len())
            }
        }
    }

    fn address(&self, name: &str) -> String {
        format!("&{}", self.names.binary_search(&name).expect("each variable is declared"))
    }

    fn element(&self, name: &str, index: u64, member: Member) -> String {
        let element = self.listing.element(name);
        match self.listing.variables[name] {
            Variable::Scalar(_) => self.address(name),
            _ => {
                let offset = index * extent(element) + locate(element, member).1;
                format!("{} @ +{offset}", self.address(name))
            }
        }
    }

    /// The kind and the address of the first of `values`.
    fn first(&self, Values { variable, member, start, .. }: &Values) -> String {
        let (kind, _) = locate(self.listing.element(variable), *member);
        format!("#{kind} {}", self.element(variable, *start, *member))
    }

    fn sweep(&self, values: &Values) -> String {
        let Values { variable, stride, count, first, period, .. } = values;
        let stride = stride * extent(self.listing.element(variable));
        format!("{} #{stride} #{count} #{first} #{period}", self.first(values))
    }
}

#[test]
fn the_interpreter_compiles_without_a_warning() {
    let folder = tempfile::tempdir().unwrap();
    let installation = crate::mpi::Installation::in_cache(folder.path(), "cc".as_ref()).unwrap();
    std::fs::write(folder.path().join("interpreter.c"), interpreter_source()).unwrap();
    let mut compile = std::process::Command::new("cc");
    compile.args(installation.compile_flags()).args([
        "-Wall",
        "-Wextra",
        "-Werror",
        "-c",
        "interpreter.c",
    ]);
    let built = compile.current_dir(&folder).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
}
