//! Reads a config and expands it into an [`Experiment`].
//!
//! A key can be set, or swept, in up to three layers: the top of the file, a `[[corpus]]` or
//! `[[variant]]`, and `--set`. The later layer wins. Sweeps of the allocator's keys make variants;
//! sweeps of the generator's keys and the seed make corpora, so every variant sees the same functions.

mod corpora;
mod document;
mod error;
mod keys;
mod sweep;
#[cfg(test)]
mod tests;
mod variants;

use std::io::Read;
use std::path::{Path, PathBuf};

use document::{ConfigDocument, ConfigSection};
pub use error::ConfigError;
use error::{ConfigPlace, Mistake};
use keys::SectionKind;
use sweep::MOST_POINTS;

use super::{Assignment, Experiment, RunSettings, Variant, record};

/// The longest config that is read.
const MOST_BYTES: usize = 1 << 22;

/// An experiment as it is written, with any changes from the command line.
#[derive(Clone, Debug)]
pub struct Config {
    /// Messages name it, and relative paths start at its folder.
    path: PathBuf,
    text: String,
    document: ConfigDocument,
    overrides: Vec<Assignment>,
    corpus_paths: Vec<PathBuf>,
}

/// A config while it is expanded.
struct Expansion<'a> {
    document: &'a ConfigDocument,
    flags: ConfigSection,
    folder: &'a Path,
    settings: RunSettings,
    notices: Vec<String>,
}

impl Config {
    /// The experiment that is built in.
    pub fn quickstart() -> Self {
        Self::parse("quickstart.toml", include_str!("../../../experiments/quickstart.toml")).expect("a test reads it")
    }

    /// Reads the file at `path`.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, ConfigError> {
        let (path, mut text) = (path.as_ref(), String::new());
        let read =
            std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES as u64 + 4).read_to_string(&mut text));
        if path.is_dir() || path.extension().is_some_and(|extension| extension == "mir") {
            let path = path.display();
            return Err(ConfigError::plain(format_args!(
                "{path} is not a config; to allocate MIR, use --corpus {path}"
            )));
        }
        read.map_err(|error| ConfigError::plain(format_args!("cannot read the config {}: {error}", path.display())))?;
        Self::parse(path, &text)
    }

    /// Reads `text` as if it were the file at `path`.
    pub fn parse(path: impl Into<PathBuf>, text: &str) -> Result<Self, ConfigError> {
        let (path, text) = (path.into(), text.trim_start_matches('\u{feff}'));
        if text.len() > MOST_BYTES {
            return Err(ConfigError::plain(format_args!(
                "{}: a config may have at most {MOST_BYTES} bytes",
                path.display()
            )));
        }
        let document = ConfigDocument::parse(text).map_err(|mistake| mistake.in_file(&path.to_string_lossy(), text))?;
        Ok(Self { path, text: text.into(), document, overrides: Vec::new(), corpus_paths: Vec::new() })
    }

    /// Overrides a parameter everywhere, as `--set` does.
    pub fn set(mut self, assignment: Assignment) -> Self {
        self.overrides.push(assignment);
        self
    }

    /// Adds a file or folder of MIR. Those added replace the config's corpora, as with `--corpus`.
    pub fn corpus(mut self, path: impl Into<PathBuf>) -> Self {
        self.corpus_paths.push(path.into());
        self
    }

    /// Checks every key, expands the sweeps, and finds the corpora's files and LLVM.
    pub fn expand(&self) -> Result<Experiment, ConfigError> {
        self.try_expand().map_err(|mistake| mistake.in_file(&self.path.to_string_lossy(), &self.text))
    }

    fn try_expand(&self) -> Result<Experiment, Mistake> {
        let mut flags = ConfigSection::new(ConfigPlace::Flag("--set".into()));
        self.overrides.iter().try_for_each(|assignment| flags.assign(assignment))?;
        let document = &self.document;
        SectionKind::Top.check(&document.top)?;
        document.corpora.iter().try_for_each(|corpus| SectionKind::Corpus.check(corpus))?;
        document.variants.iter().try_for_each(|variant| SectionKind::Variant.check(variant))?;
        SectionKind::Top.check(&flags)?;

        let mut settings = RunSettings::default();
        for item in document.top.items.iter().chain(&flags.items) {
            item.offer("", &mut settings)?;
        }
        if settings.name.is_empty() {
            settings.name = self.path.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let mut expansion = Expansion { document, flags, folder, settings, notices: Vec::new() };
        let mut variants = expansion.variants()?;
        let corpora = expansion.corpora(&self.corpus_paths)?;
        expansion.fit_together(&mut variants, &corpora)?;
        expansion.note_run_keys(&variants);
        let Expansion { settings, notices, .. } = expansion;
        let overrides = self.overrides.iter().map(Assignment::to_string).collect();
        Ok(Experiment { settings, corpora, variants, notices, config: self.text.clone(), overrides })
    }
}

impl Expansion<'_> {
    /// Adds a notice for each top-level key that does less than the user may expect.
    fn note_run_keys(&mut self, variants: &[Variant]) {
        let (values, defaults) = (record::values(&self.settings), record::values(&RunSettings::default()));
        for key in values.keys().filter(|&key| values[key] != defaults[key]) {
            let price = key.strip_prefix("cost.").map(|weight| format!("price.{weight}"));
            if let Some(price) = price.filter(|price| !variants.iter().any(|variant| variant.keys.contains(price))) {
                self.notices.push(format!("`{key}` changes only the score; set `{price}` to allocate for it too"));
            } else if key == "timing" {
                self.notices.push("`timing` has no effect, since every allocation is timed".into());
            }
        }
    }
}

/// The name of a corpus or variant, or `default`. It must not be among `taken`.
fn name_of(
    section: &ConfigSection,
    default: Option<String>,
    what: &str,
    taken: &mut Vec<String>,
) -> Result<String, Mistake> {
    let item = section.get("name");
    let name = item.map(|item| item.read()).transpose()?.or(default);
    let name: String = name.ok_or_else(|| section.place.error(format_args!("this {what} needs a `name`")))?;
    let place = item.map_or(&section.place, |item| &item.value_place);
    if name.trim().is_empty() || name.contains(char::is_control) {
        return Err(place.error(format_args!("a {what}'s name must be one line, and not empty")));
    }
    if taken.len() == MOST_POINTS {
        return Err(place.error(format_args!("one {what} too many: the limit is {MOST_POINTS}")));
    }
    if taken.contains(&name) {
        return Err(place.error(format_args!("duplicate name: another {what} is called `{name}`")));
    }
    taken.push(name.clone());
    Ok(name)
}
