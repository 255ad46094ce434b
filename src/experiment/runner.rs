//! Runs an experiment into a folder.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::evaluate::RowFailure;
use super::results::{Claim, Finished, Manifest, Shard, StoreError, Writer};
use super::session::{Session, thread_pool};
use super::tables::{EXAMPLES_PER_STATUS, StepText, TableLayout};
use super::{Experiment, record};
use crate::pipeline::Status;

/// Where runs go by default, from the current folder.
const DEFAULT_PARENT: &str = "results/runs";

/// How much of a run's name and of its id the name of its default folder keeps.
const FOLDER_NAME_CHARS: (usize, usize) = (40, 10);

/// Hears how a run is going.
pub trait Observer: Sync {
    /// Something that the user should know: a part left out, a resumed run, an example of a failure.
    fn notice(&self, _message: &str) {}
    /// Work begins. There are `total` units of it, of which an earlier process has `done` some.
    fn start(&self, _total: u64, _done: u64) {}
    /// Some more units are done.
    fn advance(&self, _units: u64) {}
    /// Work has ended.
    fn end(&self) {}
}

impl Observer for () {}

/// How to run an experiment. Only `shard` changes which rows there are.
#[derive(Clone)]
pub struct RunOptions<'a> {
    /// The folder for the results. By default each distinct run has its own, under `results/runs`.
    pub out: Option<PathBuf>,
    /// Replace other results in `out`.
    pub force: bool,
    /// How many threads to use; 0 is one for each core.
    pub jobs: usize,
    /// Do only this part of the run.
    pub shard: Option<Shard>,
    /// Who hears of progress.
    pub observer: &'a dyn Observer,
}

impl RunOptions<'_> {
    /// The most threads that a run may have.
    pub const MOST_JOBS: usize = 1024;
}

impl Default for RunOptions<'_> {
    fn default() -> Self {
        Self { out: None, force: false, jobs: 0, shard: None, observer: &() }
    }
}

/// Why a run could not be finished. A function that fails is a row, not an error.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    /// The experiment cannot be run as it is.
    #[error("{0}")]
    Input(String),
    /// The system failed. The same run resumes once that is put right.
    #[error("{0}")]
    System(String),
    /// The checker found an allocation wrong where no row could record it.
    #[error("the checker rejected the allocation of {0}")]
    Rejected(String),
    /// A file of the corpus is no longer the one whose hash the run recorded.
    #[error("{} changed during the run; repeat the run once the corpus is at rest", .0.display())]
    Changed(PathBuf),
    /// The folder cannot be used.
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Experiment {
    /// Writes the tables and the manifest, or completes them if the folder holds part of this run.
    pub fn run(&self, options: &RunOptions) -> Result<Finished, RunError> {
        if self.variants.is_empty() {
            return Err(RunError::Input("the config has no variants; add a [[variant]] with a name".into()));
        }
        let (pool, observer) = (thread_pool(options.jobs)?, options.observer);
        let session = Session::new(self, &pool, options.shard)?;
        let layout = TableLayout::new(&session);
        let manifest = Manifest { shard: options.shard, ..pool.install(|| record::manifest(&session, &layout))? };
        manifest.notices.iter().for_each(|notice| observer.notice(notice));
        let folder = options.out.clone().map_or_else(|| default_folder(&manifest), Ok)?;
        let mut writer = match Claim::new(&folder, &manifest, options.force)? {
            Claim::Open(writer) => writer,
            Claim::Finished(finished) => {
                observer.notice(&format!("resuming the run in {}: only its report is missing", folder.display()));
                return Ok(*finished);
            }
        };
        let done = writer.steps_done();
        if done > 0 {
            observer.notice(&format!(
                "resuming the run in {} after {} functions",
                folder.display(),
                writer.tally().functions
            ));
        } else {
            layout.headers().try_for_each(|(table, header)| writer.append(table, &header))?;
        }
        let mut told = HashMap::new();
        let accept = |text| store(text, &mut writer, &mut told, observer);
        if let Err(error) = session.run(done, observer, |rows| layout.text(&rows), accept) {
            // The changed corpus makes another run, which should not find this one in its way.
            if matches!(error, RunError::Changed(_)) {
                writer.abandon()?;
            }
            return Err(error);
        }
        if writer.tally().functions == 0 && options.shard.is_none() {
            writer.abandon()?;
            return Err(RunError::Input(
                "no function could be read: the corpus is empty, or its files were refused".into(),
            ));
        }
        Ok(writer.finish(manifest)?)
    }
}

/// Appends a step's rows. `told` counts the failures of each status that the observer has heard of.
fn store(
    text: StepText,
    writer: &mut Writer,
    told: &mut HashMap<Status, usize>,
    observer: &dyn Observer,
) -> Result<(), RunError> {
    for RowFailure { status, detail } in text.faults {
        // Such a row would outlive the fault, and a resumed run would keep it.
        if status == Status::Io {
            return Err(RunError::System(detail));
        }
        let count = told.entry(status.clone()).or_default();
        *count += 1;
        if *count <= EXAMPLES_PER_STATUS {
            observer.notice(&if detail.contains(status.as_str()) { detail } else { format!("{status}: {detail}") });
        }
    }
    text.tables.iter().try_for_each(|(table, rows)| writer.append(*table, rows))?;
    Ok(writer.end_step(&text.tally)?)
}

fn default_folder(manifest: &Manifest) -> Result<PathBuf, StoreError> {
    let shard = manifest.shard.map(|shard| format!("-{}-of-{}", shard.index, shard.count)).unwrap_or_default();
    folder_for(&manifest.name, &format!("{}{shard}", &manifest.id[..FOLDER_NAME_CHARS.1]))
}

/// `results/runs/NAME-TAG`. The parent is made, and ignored by git in whichever repository it lies.
pub(crate) fn folder_for(name: &str, tag: &str) -> Result<PathBuf, StoreError> {
    let (parent, ignore) = (Path::new(DEFAULT_PARENT), Path::new(DEFAULT_PARENT).join(".gitignore"));
    std::fs::create_dir_all(parent).map_err(StoreError::io(parent))?;
    if !ignore.exists() {
        std::fs::write(&ignore, "*\n").map_err(StoreError::io(&ignore))?;
    }
    let safe = |letter: char| if letter.is_alphanumeric() || letter == '_' { letter } else { '-' };
    let name: String = name.chars().take(FOLDER_NAME_CHARS.0).map(safe).collect();
    Ok(parent.join(format!("{name}-{tag}")))
}
