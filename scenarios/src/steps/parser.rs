//! Reads expressions, with C's operators and precedence.

use super::expression::{Operator, Part, Slice, Term};

/// This also bounds the depth of a term, and so of every recursion over one.
const TOKENS_MAX: usize = 256;

/// From the loosest to the tightest. Within a level, longer spellings come first.
const LEVELS: [&[(&str, Operator)]; 6] = [
    &[("||", Operator::Or)],
    &[("&&", Operator::And)],
    &[("==", Operator::Equal), ("!=", Operator::NotEqual)],
    &[
        ("<=", Operator::LessOrEqual),
        (">=", Operator::GreaterOrEqual),
        ("<", Operator::Less),
        (">", Operator::Greater),
    ],
    &[("+", Operator::Add), ("-", Operator::Subtract)],
    &[("*", Operator::Multiply), ("/", Operator::Divide), ("%", Operator::Remainder)],
];

type Parsed<T> = Result<T, String>;

pub(super) fn expression(text: &str) -> Parsed<Term> {
    let mut parser = Parser::new(text);
    let term = parser.choice()?;
    parser.end("an operator").map(|()| term)
}

pub(super) fn slice(text: &str) -> Parsed<Slice> {
    let mut parser = Parser::new(text);
    let buffer = parser.buffer_name()?.into();
    let mut slice = Slice {
        text: text.to_owned(),
        buffer,
        start: None,
        end: None,
        stride: None,
        part: Part::Whole,
    };
    if parser.take("[") {
        slice.start = Some(parser.choice()?);
        if parser.take("..") {
            slice.end = Some(parser.choice()?);
            slice.stride = parser.take("by").then(|| parser.choice()).transpose()?;
        }
        parser.expect("]")?;
    }
    if parser.take(".loc") {
        slice.part = Part::Location;
    }
    parser.end("`[`, `.loc` or nothing").map(|()| slice)
}

pub(super) fn is_name(text: &str) -> bool {
    Parser::new(text).name() == Some(text)
}

struct Parser<'a> {
    rest: &'a str,
    tokens: usize,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text.trim_start(), tokens: 0 }
    }

    fn advance(&mut self, len: usize) -> &'a str {
        let (token, rest) = self.rest.split_at(len);
        (self.rest, self.tokens) = (rest.trim_start(), self.tokens + 1);
        token
    }

    fn take(&mut self, token: &str) -> bool {
        self.rest.starts_with(token) && !self.advance(token.len()).is_empty()
    }

    fn word(&mut self, first: fn(char) -> bool) -> Option<&'a str> {
        let len =
            self.rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(self.rest.len());
        self.rest.starts_with(first).then(|| self.advance(len))
    }

    fn name(&mut self) -> Option<&'a str> {
        self.word(|c| c.is_alphabetic() || c == '_')
    }

    fn buffer_name(&mut self) -> Parsed<&'a str> {
        self.name().ok_or_else(|| self.expected("the name of a buffer"))
    }

    fn expected(&self, what: &str) -> String {
        match self.rest {
            "" => format!("expected {what}, but the expression ends"),
            rest => format!("expected {what} at `{}`", rest.chars().take(20).collect::<String>()),
        }
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.take(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn end(&self, otherwise: &str) -> Parsed<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.expected(otherwise)) }
    }

    fn choice(&mut self) -> Parsed<Term> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let if_true = self.choice()?;
        self.expect(":")?;
        Ok(Term::Choice(Box::new([condition, if_true, self.choice()?])))
    }

    fn binary(&mut self, level: usize) -> Parsed<Term> {
        let Some(operators) = LEVELS.get(level) else { return self.operand() };
        let mut left = self.binary(level + 1)?;
        while let Some(&(_, operator)) = operators.iter().find(|(token, _)| self.take(token)) {
            left = Term::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Term> {
        if self.tokens > TOKENS_MAX {
            return Err(format!("the expression is longer than the limit of {TOKENS_MAX} tokens"));
        }
        for (token, operator) in [("-", Operator::Subtract), ("!", Operator::Equal)] {
            if self.take(token) {
                return Ok(Term::Binary(operator, Box::new([Term::Number(0), self.operand()?])));
            }
        }
        if self.take("&") {
            return Ok(Term::Address(self.buffer_name()?.into()));
        }
        if self.take("(") {
            let inner = self.choice()?;
            return self.expect(")").map(|()| inner);
        }
        if let Some(digits) = self.word(|c| c.is_ascii_digit()) {
            let number = digits.replace('_', "").parse().map(Term::Number);
            return number.map_err(|_| format!("`{digits}` is not a whole number of 64 bits"));
        }
        let name = self.name().ok_or_else(|| self.expected("a number or a name"))?;
        if !self.take("[") {
            return Ok(Term::Value(name.into()));
        }
        let index = self.choice()?;
        self.expect("]").map(|()| Term::Load(name.into(), Box::new(index)))
    }
}
