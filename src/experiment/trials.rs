//! What a search needs of an experiment: its files in two parts, and other variants with just the measurements wanted.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::measured::program_columns;
use super::results::{Manifest, Table};
use super::session::{Session, thread_pool};
use super::tables::TableLayout;
use super::{Corpus, Experiment, RunError, Variant, record};
use crate::allocator::Params;
use crate::parameter::Parameters;

/// The `measure.*` keys that cost time in every trial. A search sets only those that its columns need.
const COSTLY_MEASURES: [&str; 5] = ["bytes", "output", "executed", "time", "bound"];

/// The columns of `functions.csv` that `measure.bytes` adds.
const SIZE_COLUMNS: [&str; 2] = ["bytes", "frame_bytes"];

/// The `measure.*` key that fills a column, if it needs one.
fn measure_for(table: Table, column: &str) -> Option<&'static str> {
    match table {
        Table::Programs if column == "seconds" => Some("time"),
        Table::Programs if column == "executed_instructions" || column.starts_with("memory_") => Some("executed"),
        Table::Programs if column.contains("bytes") || column == "llvm_alone" => Some("output"),
        Table::Programs => Some("counts"),
        _ if SIZE_COLUMNS.contains(&column) => Some("bytes"),
        _ => column.starts_with("bound").then_some("bound"),
    }
}

/// The variant that a search starts from.
pub(crate) struct Start {
    pub(crate) name: String,
    pub(crate) preset: Option<String>,
    pub(crate) params: Params,
}

impl Experiment {
    /// The variant of ours called `name`; by default the baseline, or else the first.
    pub(crate) fn start(&self, name: Option<&str>) -> Result<Start, RunError> {
        let ours = || self.variants.iter().filter(|variant| variant.llvm.is_none());
        let called = |name: &str| ours().find(|variant| variant.name == name || variant.group == name);
        let found = name.map_or_else(|| called(&self.settings.baseline).or(ours().next()), called);
        let variant = found.ok_or_else(|| {
            let names: Vec<_> = ours().map(|variant| variant.name.as_str()).collect();
            RunError::Input(format!(
                "no variant of ours is called `{}`; there are: {}",
                name.unwrap_or(""),
                names.join(", ")
            ))
        })?;
        Ok(Start { name: variant.name.clone(), preset: variant.preset.clone(), params: variant.params.clone() })
    }

    /// The same corpora under other variants, the first of them the baseline. Only what `columns` need is measured.
    pub(crate) fn with_variants<'a>(
        &self,
        variants: impl IntoIterator<Item = (String, Params)>,
        columns: impl IntoIterator<Item = (Table, &'a str)>,
    ) -> Self {
        let variants = variants.into_iter().map(|(name, params)| Variant::new(&name, params)).collect();
        let mut experiment = Self { variants, ..self.clone() };
        experiment.settings.baseline.clear();
        experiment.settings.lead.clear();
        let needed: Vec<_> = columns.into_iter().filter_map(|(table, column)| measure_for(table, column)).collect();
        for key in COSTLY_MEASURES {
            let _ = experiment.settings.measure.set(key, &needed.contains(&key).into());
        }
        if needed.contains(&"counts") {
            (experiment.settings.measure.counts, experiment.settings.measure.output) = (true, true);
        }
        experiment
    }

    /// The columns of `table` that a search can go by.
    pub(crate) fn metrics(&self, table: Table) -> Result<Vec<String>, RunError> {
        if table == Table::Programs {
            return Ok(program_columns(true).into_iter().map(|(name, _)| name.into()).collect());
        }
        let ours = self.variants.iter().filter(|variant| variant.llvm.is_none());
        let unbuilt = self.with_variants(ours.map(|variant| (variant.name.clone(), variant.params.clone())), []);
        let pool = thread_pool(0)?;
        let session = Session::new(&unbuilt, &pool, None)?;
        Ok(session.columns.names().chain(SIZE_COLUMNS).map(String::from).collect())
    }

    /// The manifest that a run would have, before any row is counted.
    pub(crate) fn manifest(&self) -> Result<Manifest, RunError> {
        let pool = thread_pool(0)?;
        let session = Session::new(self, &pool, None)?;
        record::manifest(&session, &TableLayout::new(&session))
    }

    /// How many files the corpora have.
    pub(crate) fn file_count(&self) -> usize {
        self.corpora.iter().map(|corpus| corpus.files().count()).sum()
    }

    /// The files that are kept, and about `share` of them that are held out: whole programs, if `by_program`.
    ///
    /// Files or programs of one name stay together, since they tend to be one source built for several targets.
    pub(crate) fn split(&self, seed: u64, share: f64, by_program: bool) -> Result<[Self; 2], RunError> {
        let full_name = |corpus: &Corpus, file| format!("{}/{}", corpus.name, corpus.file_name(file));
        // A program is a folder, which is the corpus itself if the file lies at its top.
        let own_name = |corpus: &Corpus, file| {
            full_name(corpus, file).rsplit('/').nth(usize::from(by_program)).unwrap_or_default().to_string()
        };
        let names = |key: &dyn Fn(&Corpus, usize) -> String| -> BTreeSet<_> {
            self.corpora.iter().flat_map(|corpus| corpus.files().map(|file| key(corpus, file))).collect()
        };
        let key: &dyn Fn(&Corpus, usize) -> String =
            if by_program || names(&own_name).len() > 1 { &own_name } else { &full_name };
        let mut held = Vec::from_iter(names(key));
        if held.len() < 2 {
            let what = if by_program { "programs" } else { "files" };
            let cause = format!("tuning holds some {what} out, so it needs at least two, and there is one");
            return Err(RunError::Input(cause));
        }
        held.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
        held.truncate(((held.len() as f64 * share).round() as usize).clamp(1, held.len() - 1));
        let held = BTreeSet::from_iter(held);
        Ok([false, true].map(|is_held| {
            let part = |corpus: &Corpus| {
                let subset: Vec<_> =
                    corpus.files().filter(|&file| held.contains(&key(corpus, file)) == is_held).collect();
                (!subset.is_empty()).then(|| Corpus { subset: Some(subset), ..corpus.clone() })
            };
            Self { corpora: self.corpora.iter().filter_map(part).collect(), ..self.clone() }
        }))
    }
}
