//! Errors that point at the text which caused them.

use std::fmt;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

/// What is wrong with an input, before it is known where that input came from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Problem {
    pub(crate) message: String,
    pub(crate) help: Option<String>,
}

impl Problem {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// `found` is no known `what`. Offers the nearest name, or else all of them.
    pub(crate) fn unknown<'a>(
        what: &str,
        found: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        const LISTED_MAX: usize = 40;
        const COMPARED_MAX: usize = 60;
        let known: Vec<_> = known.into_iter().collect();
        let plain = |name: &str| name.chars().take(COMPARED_MAX).collect::<String>().to_lowercase();
        let likeness = |name: &str| strsim::jaro_winkler(&plain(found), &plain(name));
        let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let problem = Self::new(format!("there is no {what} `{}`", found.escape_debug()));
        match nearest {
            Some(name) if likeness(name) > 0.75 => problem.help(format!("did you mean `{name}`?")),
            Some(_) => problem
                .help(format!("choose from {}", known[..known.len().min(LISTED_MAX)].join(", "))),
            None => problem,
        }
    }

    /// At `span` in `text`, which came from `origin`.
    pub(crate) fn at(self, origin: &str, text: &str, span: Range<usize>) -> LoadError {
        let snippet =
            Snippet::source(text).path(origin).annotation(AnnotationKind::Primary.span(span));
        let group = Level::ERROR.primary_title(self.message.as_str()).element(snippet);
        self.render(group)
    }

    /// In `origin` as a whole.
    pub(crate) fn within(self, origin: &str) -> LoadError {
        self.render(Group::with_title(
            Level::ERROR.primary_title(format!("{origin}: {}", self.message)),
        ))
    }

    /// In an argument that the message itself names.
    pub(crate) fn alone(self) -> LoadError {
        self.render(Group::with_title(Level::ERROR.primary_title(self.message.as_str())))
    }

    fn render<'a>(&'a self, group: Group<'a>) -> LoadError {
        let help = self.help.as_deref().map(|help| Level::HELP.message(help));
        let report = Renderer::plain().render(&[group.elements(help)]);
        LoadError(report.trim_start_matches("error: ").to_owned())
    }
}

/// Why a scenario or a replay file cannot be used. It shows the file, the line and the cause.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LoadError(String);

impl fmt::Display for LoadError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for LoadError {}
