//! Which files of a folder are a run's own. Only those are ever deleted or replaced.

use std::fs;
use std::path::{Path, PathBuf};

use super::{MANIFEST, Manifest, StoreError, Table};

/// Where the tables gather until the run ends.
pub(super) const UNFINISHED: &str = "unfinished";
pub(super) const CHECKPOINT: &str = "checkpoint.json";
pub(super) const REPORT: &str = "report.html";
const SUMMARY: &str = "summary.csv";

/// The folder of a run that holds its charts.
pub const CHARTS: &str = "charts";

/// The file there that names the charts that the report drew, one on each line.
pub(crate) const CHART_LIST: &str = ".written";

/// The names that a run writes at the top of its folder, the manifest first.
fn own_names() -> impl Iterator<Item = &'static str> {
    [MANIFEST].into_iter().chain(Table::ALL.map(Table::file_name)).chain([SUMMARY, REPORT])
}

/// The files of `folder` that a run and its report wrote, if it is a run's. The manifest comes first.
pub(super) fn own_files(folder: &Path) -> Vec<PathBuf> {
    let charts = folder.join(CHARTS);
    let listed = fs::read_to_string(charts.join(CHART_LIST)).unwrap_or_default();
    let is_plain = |name: &&str| Path::new(name).file_name().is_some_and(|last| last == *name);
    let drawn = listed.lines().filter(is_plain).chain([CHART_LIST]).map(|name| charts.join(name));
    own_names().map(|name| folder.join(name)).chain(drawn).filter(|path| path.exists()).collect()
}

/// Whether a run has written to `folder`, finished or not, and in whatever format.
fn is_a_run(folder: &Path) -> bool {
    let staging = folder.join(UNFINISHED);
    [folder, &staging].iter().any(|place| Manifest::is_at(&place.join(MANIFEST))) || staging.join(CHECKPOINT).exists()
}

/// Refuses a folder in which a run would replace a file that no run wrote. Not even `--force` allows that.
pub(super) fn spare_strangers(folder: &Path) -> Result<(), StoreError> {
    let Some(stranger) = own_names().find(|name| folder.join(name).exists()).filter(|_| !is_a_run(folder)) else {
        return Ok(());
    };
    let cause = format!("it is not the folder of a run, and a run would replace its {stranger}; choose another --out");
    Err(StoreError::invalid(folder, cause))
}

/// Whether a chart of the user's could be drawn over, since `folder` has some and was never a run's.
pub(super) fn has_other_charts(folder: &Path) -> bool {
    !is_a_run(folder) && folder.join(CHARTS).read_dir().is_ok_and(|mut entries| entries.next().is_some())
}

/// Whether `path` leads to one of the tables or reports of a stored run.
pub(crate) fn belongs_to_a_run(path: &Path) -> bool {
    let Ok(path) = path.canonicalize() else { return false };
    path.ancestors().skip(1).take(2).any(|folder| is_a_run(folder) && own_files(folder).contains(&path))
}
