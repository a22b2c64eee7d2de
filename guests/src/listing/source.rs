//! A listing as a stand-alone C file.

use std::collections::BTreeMap;

use super::element::c_type;
use super::{Argument, Listing, Member, Statement, Values, Variable};

const CHECK: &str = r#"#include <stdio.h>
#define CHECK(x, v) if ((x) != (v)) \
    fprintf(stderr, "rank %d: %s is %ld, not %ld\n", rank, #x, (long)(x), (long)(v)), MPI_Abort(MPI_COMM_WORLD, 1)
"#;

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}

fn argument(argument: &Argument) -> String {
    match argument {
        Argument::Number(number) => number.to_string(),
        Argument::Constant(name) | Argument::Value(name) | Argument::Element(name, 0) => {
            name.clone()
        }
        Argument::Text(text) => format!("{text:?}"),
        Argument::Address(name) => format!("&{name}"),
        Argument::Element(name, index) => format!("{name} + {index}"),
        Argument::Load(name, index, 0) => format!("{name}[{index}]"),
        Argument::Load(name, index, offset) => format!("{name}[{index}] + {offset}"),
        Argument::Ints(ints) => {
            format!("(int[]){{{}}}", Vec::from_iter(ints.iter().map(i64::to_string)).join(", "))
        }
    }
}

impl Listing {
    /// The C program, under a `comment` of so many lines.
    pub fn to_c(&self, comment: &[String]) -> String {
        let blocks = self.blocks.iter().flat_map(|(ranks, statements)| {
            self.for_ranks(ranks, statements.iter().flat_map(|it| self.statement(it)).collect())
        });
        let start = ["MPI_Init(&argc, &argv);", "MPI_Comm_rank(MPI_COMM_WORLD, &rank);"];
        let body = (start.into_iter().map(String::from))
            .chain(blocks)
            .chain(["return MPI_Finalize();".into()]);
        let body = String::from_iter(indented(body.collect()).map(|line| line + "\n"));
        // Neither a line break nor a final backslash may let a comment's text out.
        let safe = |line: &String| line.replace(char::is_control, " ").replace("??/", "?? /");
        let comment =
            comment.iter().map(|it| format!("// {}\n", safe(it).trim_end_matches(['\\', ' '])));
        format!(
            "{}#include <mpi.h>\n{}{}\nint main(int argc, char **argv) {{\n{body}}}\n",
            String::from_iter(comment),
            if body.contains("CHECK(") { CHECK } else { "" },
            self.declarations()
        )
    }

    /// One line for each type.
    fn declarations(&self) -> String {
        let mut by_type = BTreeMap::from([("int".to_owned(), vec!["rank".to_owned()])]);
        for (name, variable) in &self.variables {
            let (of, declarator) = match *variable {
                Variable::Scalar(of) => (of.into(), name.clone()),
                Variable::Array(of, count) => (c_type(of), format!("{name}[{}]", count.max(1))),
                Variable::Pointer(of) => (c_type(of), format!("*{name}")),
            };
            by_type.entry(of).or_default().push(declarator);
        }
        by_type.iter().map(|(of, names)| format!("static {of} {};\n", names.join(", "))).collect()
    }

    fn for_ranks(&self, ranks: &[u32], lines: Vec<String>) -> Vec<String> {
        let tests = Vec::from_iter(ranks.iter().map(|rank| format!("rank == {rank}")));
        let condition = format!("if ({})", tests.join(" || "));
        match &lines[..] {
            _ if ranks.len() == self.ranks as usize => lines,
            [line] => vec![format!("{condition} {line}")],
            _ => {
                [condition + " {"].into_iter().chain(indented(lines)).chain(["}".into()]).collect()
            }
        }
    }

    fn statement(&self, statement: &Statement) -> Vec<String> {
        let each = |values: &Values, deed: fn(String, String) -> String| {
            let (place, value) = self.place_and_value(values);
            let head =
                (values.count != 1).then(|| format!("for (int i = 0; i < {}; i++) ", values.count));
            vec![head.unwrap_or_default() + &deed(place, value)]
        };
        match statement {
            Statement::Call(function, arguments) => {
                let arguments = Vec::from_iter(arguments.iter().map(argument));
                vec![format!("{function}({});", arguments.join(", "))]
            }
            Statement::Fill(values) => each(values, |place, value| format!("{place} = {value};")),
            Statement::Check(values) => {
                each(values, |place, value| format!("CHECK({place}, {value});"))
            }
            Statement::Until(body, value) => {
                let (place, value) = self.place_and_value(value);
                let body = Vec::from_iter(body.iter().flat_map(|it| self.statement(it)));
                vec![format!("do {{ {} }} while ({place} != {value});", body.join(" "))]
            }
        }
    }

    /// Those of number `i`.
    fn place_and_value(&self, values: &Values) -> (String, String) {
        let Values { ref variable, member, start, stride, count, first, period } = *values;
        let index = match (count, start, stride) {
            (1, ..) => start.to_string(),
            (_, 0, 1) => "i".into(),
            (_, 0, _) => format!("{stride} * i"),
            (_, _, 1) => format!("{start} + i"),
            _ => format!("{start} + {stride} * i"),
        };
        let place = match (self.variables[variable], self.element(variable).pair(), member) {
            (Variable::Scalar(_), ..) => variable.clone(),
            (_, None, _) => format!("{variable}[{index}]"),
            (_, Some(_), Member::Value) => format!("{variable}[{index}].value"),
            (_, Some(_), Member::Location) => format!("{variable}[{index}].loc"),
        };
        let varies = count != 1 && period != 1;
        (place, if varies { format!("{first} + i % {period}") } else { first.to_string() })
    }
}
