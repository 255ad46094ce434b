//! Expands the `[[corpus]]` sections, or the paths that replace them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::{ConfigItem, ConfigSection};
use super::error::{ConfigPlace, Mistake};
use super::keys::shapes_corpus;
use super::sweep::{Layers, SweepPoint};
use super::{Expansion, name_of};
use crate::experiment::Corpus;
use crate::experiment::corpus::{CorpusSource, PathError};
use crate::generate::{Generator, Recipe};
use crate::target::Target;

impl Expansion<'_> {
    pub(super) fn corpora(&mut self, paths: &[PathBuf]) -> Result<Vec<Corpus>, Mistake> {
        let corpora = if paths.is_empty() { self.configured()? } else { given(paths)? };
        if corpora.is_empty() {
            let cause = match self.document.corpora.is_empty() {
                true => "the config has no corpus; add a [[corpus]], or use --corpus".into(),
                false => format!("no corpus is left: {}", self.notices.join("; ")),
            };
            return Err(self.document.corpora.first().unwrap_or(&self.document.top).place.error(cause));
        }
        if !corpora.iter().any(|corpus| matches!(corpus.source, CorpusSource::Generated { .. })) {
            let sections = self.document.variants.iter().chain([&self.document.top, &self.flags]);
            let swept =
                sections.flat_map(|section| &section.axes).map(|axis| axis.first()).filter(|item| shapes_corpus(item));
            let idle = swept.chain(self.flags.items.iter().filter(|item| item.is_in("generate")));
            self.notices
                .extend(idle.map(|item| format!("`{}` changes nothing, since no corpus is generated", item.key)));
        }
        Ok(corpora)
    }

    /// `path`, which is relative to the config, as it is from anywhere.
    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        let path = self.folder.join(path);
        std::path::absolute(&path).unwrap_or(path)
    }

    fn configured(&mut self) -> Result<Vec<Corpus>, Mistake> {
        let (mut corpora, mut groups, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        let shared = self.sweeps_of_variants()?;
        for section in &self.document.corpora {
            let (path, optional) = (section.get("path"), section.flag("optional")?);
            let generates = section.mentions().any(|item| item.is_in("generate"));
            if usize::from(path.is_some()) + usize::from(generates) + usize::from(section.flag("embedded")?) != 1 {
                return Err(section
                    .place
                    .error("a corpus needs exactly one of `path`, `generate` and `embedded = true`"));
            }
            if let Some(seed) = section.mentions().find(|item| item.key == "seed" && !generates) {
                return Err(seed.key_place.error("only a generated corpus has a seed"));
            }
            let location = path.map(ConfigItem::read::<String>).transpose()?.map(|path| self.folder.join(path));
            let group = name_of(section, location.as_deref().map(short_name), "corpus", &mut groups)?;
            let before = corpora.len();
            match path.zip(location).map(|(item, location)| (item, CorpusSource::load(&location))) {
                Some((_, Ok(source))) => corpora.push(Corpus::new(&group, source)),
                Some((_, Err(error @ (PathError::Missing(_) | PathError::Empty(_))))) if optional => {
                    self.notices.push(format!("left out the optional corpus `{group}`: {error}"));
                }
                Some((item, Err(error))) => return Err(item.value_place.error(error)),
                None if generates => {
                    let mut layers = Layers::default();
                    [&self.document.top, section, &shared, &self.flags]
                        .into_iter()
                        .for_each(|it| layers.add(it, shapes_corpus));
                    for point in layers.points(section, corpora.len(), "corpora")? {
                        corpora.push(self.generated(section, &group, &point)?);
                    }
                }
                None => corpora.push(Corpus::new(&group, CorpusSource::embedded())),
            }
            if let Some(twin) = corpora[before..].iter().find(|corpus| !names.insert(corpus.name.clone())) {
                return Err(section
                    .place
                    .error(format_args!("duplicate name: two corpora are called `{}`", twin.name)));
            }
        }
        Ok(corpora)
    }

    /// The sweeps of the generator that variants ask for. Every variant gets them, so that rows can be paired.
    fn sweeps_of_variants(&self) -> Result<ConfigSection, Mistake> {
        let mut shared = ConfigSection::new(self.document.top.place.clone());
        for axis in self.document.variants.iter().flat_map(|it| &it.axes).filter(|axis| shapes_corpus(axis.first())) {
            match shared.axes.iter().find(|earlier| earlier.key() == axis.key()) {
                None => shared.axes.push(axis.clone()),
                Some(earlier) if earlier.0.iter().map(|it| &it.value).eq(axis.0.iter().map(|it| &it.value)) => {}
                Some(_) => {
                    let cause = "all variants get the same functions, and another sweeps this key over other values";
                    return Err(axis.first().key_place.error(format_args!("`{}`: {cause}", axis.key())));
                }
            }
        }
        Ok(shared)
    }

    fn generated(&self, section: &ConfigSection, group: &str, point: &SweepPoint) -> Result<Corpus, Mistake> {
        let mut recipe = Recipe::default();
        for item in &point.items {
            item.offer("generate.", &mut recipe)?;
        }
        let target = point.get("generate.target");
        if Target::builtin(&recipe.target).is_none() {
            let from_flag = target.is_some_and(|item| matches!(item.key_place, ConfigPlace::Flag(_)));
            let file = if from_flag { PathBuf::from(&recipe.target) } else { self.folder.join(&recipe.target) };
            if let Some(file) = std::path::absolute(file).ok().filter(|file| file.is_file()) {
                recipe.target = file.to_string_lossy().into();
            }
        }
        let generator = Generator::new(&recipe)
            .map_err(|error| target.map_or(&section.place, |it| &it.value_place).error(error))?;
        let seed = point.get("seed").map_or(Ok(self.settings.seed), ConfigItem::read)?;
        let source = CorpusSource::Generated { recipe, seed, generator: Arc::new(generator) };
        Ok(Corpus {
            group: group.into(),
            swept: point.swept.clone(),
            ..Corpus::new(&format!("{group}{}", point.suffix), source)
        })
    }
}

/// The corpora of `--corpus`. Each is named after its folder or file, or by its whole path where those clash.
fn given(paths: &[PathBuf]) -> Result<Vec<Corpus>, Mistake> {
    let place = ConfigPlace::Flag("--corpus".into());
    let names: Vec<_> = paths.iter().map(|path| short_name(path)).collect();
    let mut seen = HashSet::new();
    let corpus = |(path, name): (&PathBuf, &String)| {
        let source = CorpusSource::load(path).map_err(|error| place.error(error))?;
        if !seen.insert(path.canonicalize().ok()) {
            return Err(place.error(format_args!("{} is given twice", path.display())));
        }
        let clashes = names.iter().filter(|other| *other == name).count() > 1;
        Ok(Corpus::new(&if clashes { path.to_string_lossy() } else { name.into() }, source))
    };
    paths.iter().zip(&names).map(corpus).collect()
}

fn short_name(path: &Path) -> String {
    let named = if path.file_name().is_some() { path.into() } else { path.canonicalize().unwrap_or_default() };
    let name = if named.is_dir() { named.file_name() } else { named.file_stem() };
    name.map_or("corpus".into(), |name| name.to_string_lossy().into())
}
