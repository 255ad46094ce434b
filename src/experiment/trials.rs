//! What a search needs of an experiment: its files in two parts, other variants, and one metric's values.

use std::collections::BTreeSet;

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::session::{Session, StepRows, thread_pool};
use super::{Corpus, Experiment, RunError, RunOptions, Variant};
use crate::allocator::Params;
use crate::parameter::hint;
use crate::pipeline::Status;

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

    /// The same corpora under other variants, the first of them the baseline. Code is built only if `metric` needs it.
    pub(crate) fn with_variants(&self, variants: impl IntoIterator<Item = (String, Params)>, metric: &str) -> Self {
        let variants = variants.into_iter().map(|(name, params)| Variant::new(&name, params)).collect();
        let mut experiment = Self { variants, ..self.clone() };
        experiment.settings.baseline.clear();
        let measure = &mut experiment.settings.measure;
        (measure.bytes, measure.output, measure.executed) = (matches!(metric, "bytes" | "frame_bytes"), false, false);
        measure.time = false;
        experiment
    }

    /// How many files the corpora have.
    pub(crate) fn file_count(&self) -> usize {
        self.corpora.iter().map(|corpus| corpus.files().count()).sum()
    }

    /// The files that are kept, and about `share` of them that are held out.
    ///
    /// Files of one name stay together, since they tend to be one source built for several targets.
    pub(crate) fn split(&self, seed: u64, share: f64) -> Result<[Self; 2], RunError> {
        let full_name = |corpus: &Corpus, file| format!("{}/{}", corpus.name, corpus.file_name(file));
        let last_name =
            |corpus: &Corpus, file| corpus.file_name(file).rsplit('/').next().unwrap_or_default().to_string();
        let names = |key: &dyn Fn(&Corpus, usize) -> String| -> BTreeSet<_> {
            self.corpora.iter().flat_map(|corpus| corpus.files().map(|file| key(corpus, file))).collect()
        };
        let key: &dyn Fn(&Corpus, usize) -> String = if names(&last_name).len() > 1 { &last_name } else { &full_name };
        let mut held = Vec::from_iter(names(key));
        if held.len() < 2 {
            return Err(RunError::Input(
                "tuning holds some files out, so it needs at least two, and there is one".into(),
            ));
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

    /// Runs without storing or timing. `visit` gets each function's file, by number, and each variant's
    /// `metric`, which is NaN where the row failed. An allocation that the checker rejects is an error.
    pub(crate) fn scan(
        self,
        metric: &str,
        options: &RunOptions,
        mut visit: impl FnMut(usize, &[f64]),
    ) -> Result<(), RunError> {
        let pool = thread_pool(options.jobs)?;
        let session = Session::new(&self, &pool, None)?;
        let names: Vec<_> = session.columns.names().collect();
        let column = names.iter().position(|&name| name == metric).ok_or_else(|| {
            let hint = hint(metric, names.iter().copied());
            RunError::Input(format!("`{metric}` is not one of the metrics {}{}", names.join(", "), hint))
        })?;
        let (mut file, mut last) = (0, Default::default());
        let accept = |step: StepRows| {
            let place = (step.corpus.name.clone(), step.name);
            file += usize::from(place != last);
            last = place;
            for (function, rows) in &step.functions {
                let mut faults =
                    rows.iter().zip(&step.variants).filter_map(|(row, it)| Some((row.result.as_ref().err()?, it)));
                if let Some((fault, variant)) = faults.find(|(fault, _)| fault.status == Status::Rejected) {
                    return Err(RunError::Rejected(format!(
                        "{function} in {}, under {}: {}",
                        last.1, variant.name, fault.detail
                    )));
                }
                let values: Vec<_> = rows
                    .iter()
                    .map(|row| {
                        session.columns.values(row.result.as_ref().ok()).nth(column).flatten().unwrap_or(f64::NAN)
                    })
                    .collect();
                visit(file, &values);
            }
            Ok(())
        };
        session.run(0, options.observer, |rows| rows, accept)
    }
}
