//! Errors that point into a config.

use std::fmt::Display;
use std::ops::Range;

use miette::{Diagnostic, NamedSource, SourceSpan};

/// The longest excerpt that is worth drawing under a message.
const LONGEST_EXCERPT: usize = 2000;

/// Where a setting was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ConfigPlace {
    /// These bytes of the config.
    Text(Range<usize>),
    /// This command-line flag.
    Flag(String),
}

impl ConfigPlace {
    pub(super) fn error(&self, cause: impl Display) -> Mistake {
        Mistake { place: self.clone(), cause: cause.to_string() }
    }
}

/// A [`ConfigError`] that does not know its file yet.
#[derive(Debug)]
pub(super) struct Mistake {
    place: ConfigPlace,
    cause: String,
}

impl Mistake {
    pub(super) fn in_file(self, name: &str, text: &str) -> ConfigError {
        let span = match self.place {
            ConfigPlace::Flag(flag) => return ConfigError::plain(format_args!("{flag}: {}", self.cause)),
            ConfigPlace::Text(span) => text.floor_char_boundary(span.start)..text.ceil_char_boundary(span.end),
        };
        let line = text[..span.start].matches('\n').count() + 1;
        let mut error = ConfigError::plain(format_args!("{name}:{line}: {}", self.cause));
        let around = text.split('\n').skip(line.saturating_sub(2)).take(3);
        if around.map(str::len).sum::<usize>() <= LONGEST_EXCERPT {
            let first_line = text[span.clone()].lines().next().unwrap_or_default();
            error.span = Some((span.start, first_line.len()).into());
            error.text = Some(Box::new(NamedSource::new(name, text.into())));
        }
        error
    }
}

/// What is wrong with a config or with the flags that amend it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    message: String,
    text: Option<Box<NamedSource<String>>>,
    span: Option<SourceSpan>,
}

impl ConfigError {
    pub(crate) fn plain(message: impl Display) -> Self {
        Self { message: message.to_string(), text: None, span: None }
    }
}

impl Diagnostic for ConfigError {
    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        Some(self.text.as_deref()?)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = miette::LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(miette::LabeledSpan::underline(self.span?))))
    }
}
