//! Keeps `measured` frequencies to the files that have block counts, so that they never quietly mean probabilities.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{Corpus, Experiment, RunError, Variant};
use crate::analysis::FrequencySource;
use crate::llvm::Counts;

const CURE: &str = "`measure.counts = true` takes them, for an imported program with a workload";

/// The corpus files that have block counts.
#[derive(Default)]
pub(super) struct CountedFiles {
    paths: HashSet<PathBuf>,
    pub(super) notices: Vec<String>,
}

impl CountedFiles {
    /// Fails if the experiment goes by measured frequencies and no file has any.
    pub(super) fn new(experiment: &Experiment) -> Result<Self, RunError> {
        let mut groups: Vec<_> =
            experiment.variants.iter().filter(|it| it.needs_counts()).map(|it| it.group.as_str()).collect();
        groups.dedup();
        let scores_by_counts = experiment.settings.score.frequency == FrequencySource::Measured;
        let mut this = Self::default();
        if groups.is_empty() && !scores_by_counts {
            return Ok(this);
        }
        for path in experiment.corpora.iter().flat_map(Corpus::paths) {
            this.paths.extend(Counts::stored_text(&path)?.map(|_| path));
        }
        let files = experiment.corpora.iter().flat_map(|corpus| corpus.files().map(|file| corpus.file_path(file)));
        let missing = files.filter(|path| !path.as_ref().is_some_and(|path| this.has(path))).count();
        let measure = &experiment.settings.measure;
        let may_be_left_out =
            measure.counts && measure.optional && !experiment.variants.iter().all(Variant::needs_counts);
        if this.paths.is_empty() && (scores_by_counts || !may_be_left_out) {
            let key = if scores_by_counts { "score.frequency" } else { "frequency.source" };
            return Err(RunError::Input(format!(
                "`{key} = \"measured\"` needs block counts, and no file of the corpora has any; {CURE}"
            )));
        }
        if missing > 0 {
            let which = format!("the files without block counts ({missing} of {})", experiment.file_count());
            let no_rows =
                |group| format!("the variant `{group}` goes by measured frequencies, so it has no rows for {which}");
            this.notices.extend(groups.into_iter().map(no_rows));
            this.notices.extend(scores_by_counts.then(|| format!("branch probabilities score {which}")));
        }
        Ok(this)
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.paths.contains(path)
    }
}
