//! Errors that point into a config.

use std::fmt::Display;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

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
        let start = text[..span.start].rfind('\n').map_or(0, |end| end + 1);
        let source = text[start..].lines().next().unwrap_or_default();
        if source.len() <= LONGEST_EXCERPT {
            let marked = (span.start - start).min(source.len())..(span.end - start).min(source.len());
            let snippet = Snippet::source(source).line_start(line).annotation(AnnotationKind::Primary.span(marked));
            error.excerpt = Some(Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]));
        }
        error
    }
}

/// What is wrong with a config or with the flags that amend it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct ConfigError {
    message: String,
    excerpt: Option<String>,
}

impl ConfigError {
    pub(crate) fn plain(message: impl Display) -> Self {
        Self { message: message.to_string(), excerpt: None }
    }

    /// The config's line with the fault underlined, to print below the message.
    pub fn excerpt(&self) -> Option<&str> {
        self.excerpt.as_deref()
    }
}
