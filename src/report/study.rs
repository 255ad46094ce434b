//! Decides what is compared with what, and reads just that.

use std::path::Path;

use super::comparison::{Comparison, Contest, Metric};
use super::measurements::{self, Measurements, Selection};
use crate::experiment::Unit;
use crate::experiment::results::{Run, StoreError, Table};
use crate::parameter::hint;

/// Counts of inserted instructions, which the breakdown shows beside the parts of the cost.
pub(super) const COUNTS: [&str; 4] = ["reloads", "spills", "copies", "remats"];

/// The prefix of the columns that add up to `cost`.
pub(super) const PART: &str = "cost_";

const ACCESSES: &str = "memory_accesses";

/// What to compare.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The variant, or swept group of variants, to compare the others with [default: the run's own]
    #[arg(long, value_name = "VARIANT", allow_hyphen_values = true)]
    pub baseline: Option<String>,
    /// Any numeric column, such as cost, bare, bytes, alloc_ns or memory_accesses [default: cost, then bytes and programs]
    #[arg(long, value_name = "M")]
    pub metric: Option<String>,
    /// What intervals and tests take to be independent [default: the run's own]
    #[arg(long, value_enum)]
    pub unit: Option<Unit>,
    /// Show only this variant or group; may be repeated. Tests are still corrected for all variants
    #[arg(long = "variant", value_name = "VARIANT", allow_hyphen_values = true)]
    pub variants: Vec<String>,
    /// How many functions to list for each variant and direction
    #[arg(skip = Options::TOP)]
    pub top: usize,
}

impl Options {
    /// The default of `top`.
    pub const TOP: usize = 3;
}

impl Default for Options {
    fn default() -> Self {
        Self { baseline: None, metric: None, unit: None, variants: Vec::new(), top: Self::TOP }
    }
}

/// Stored results, read and paired.
pub struct Study {
    pub(super) run: Run,
    pub(super) options: Options,
    /// What the baseline is called in prose.
    pub(super) baseline: String,
    /// What a reader should know before trusting the figures.
    pub(super) notices: Vec<String>,
    /// Whether the baselines come from an older run.
    pub(super) across_runs: bool,
    /// Each table, with the metrics to compare in it. The very first is the primary one.
    tables: Vec<(Measurements, Vec<String>)>,
    contests: Vec<Contest>,
    /// By variant, whether the options ask to see it.
    shown: Vec<bool>,
}

impl Study {
    /// Pairs each variant of the run in the folder `run` with its baseline.
    pub fn open(run: &Path, options: &Options) -> Result<Self, StoreError> {
        let run = Run::open(run)?;
        let baseline = options.baseline.clone().unwrap_or_else(|| run.manifest.baseline.clone());
        let baselines = run.manifest.baselines(&baseline).map_err(|cause| StoreError::invalid(&run.path, cause))?;
        let shown = shown(&run, &options.variants)?;
        let tables = read(&run, options.metric.as_deref(), &baselines)?;
        let contests = baselines.iter().enumerate().map(|(variant, &baseline)| Contest { variant, baseline }).collect();
        let mut notices = run.manifest.notices.clone();
        notices.extend(run.manifest.shard.map(|shard| format!("This is only shard {shard} of the run.")));
        Ok(Self { run, options: options.clone(), baseline, notices, across_runs: false, tables, contests, shown })
    }

    /// Pairs each variant of the run `new` with the one of the same name in the run `old`, or with
    /// the old run's variant that the options name as the baseline.
    pub fn between(old: &Path, new: &Path, options: &Options) -> Result<Self, StoreError> {
        let (old, run) = (Run::open(old)?, Run::open(new)?);
        let names: Vec<_> = old.manifest.variants.iter().map(|it| it.name.as_str()).collect();
        let mut notices = Vec::new();
        let mut contests = Vec::new();
        for (position, record) in run.manifest.variants.iter().enumerate() {
            let wanted = options.baseline.as_ref().unwrap_or(&record.name);
            match names.iter().position(|name| name == wanted) {
                Some(baseline) => contests.push(Contest { variant: names.len() + position, baseline }),
                None => notices.push(format!("{} is only in the new run, and is left out.", record.name)),
            }
        }
        if contests.is_empty() {
            let cause = format!("no variant to pair with the new run's; give --baseline one of {}", names.join(", "));
            return Err(StoreError::invalid(&old.path, cause));
        }
        let unused =
            (0..names.len()).filter(|&it| options.baseline.is_none() && contests.iter().all(|c| c.baseline != it));
        notices.extend(unused.map(|it| format!("{} is only in the old run, and is left out.", names[it])));
        if !old.manifest.scoring().eq(run.manifest.scoring()) {
            notices.push("The runs differ in `cost.*` or `score.*`, which puts costs on different scales.".into());
        }
        let metric = options.metric.as_deref().or(Some("cost"));
        let comparable = old.manifest.check_comparable(&run.manifest, metric.unwrap_or_default());
        comparable.map_err(|cause| StoreError::invalid(&old.path, cause))?;
        let mut tables = read(&old, metric, &[])?;
        let (data, _) = &mut tables[0];
        let unmatched = data.adopt(&read(&run, metric, &[])?[0].0);
        if unmatched > 0 {
            notices.push(format!(
                "Left out, since the old run lacks them: {}.",
                super::show::counted(unmatched, data.noun())
            ));
        }
        let shown = [vec![false; names.len()], shown(&run, &options.variants)?].concat();
        let baseline = options.baseline.as_ref().map_or("the old run".into(), |name| format!("the old run's {name}"));
        Ok(Self { run, options: options.clone(), baseline, notices, across_runs: true, tables, contests, shown })
    }

    pub(super) fn unit(&self) -> Unit {
        self.options.unit.unwrap_or(self.run.manifest.unit())
    }

    pub(super) fn primary(&self) -> Metric<'_> {
        let (data, metrics) = &self.tables[0];
        Metric { data, name: &metrics[0] }
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &Measurements> {
        self.tables.iter().map(|(data, _)| data)
    }

    /// The variants that the options ask to see.
    pub(super) fn shown(&self) -> impl Iterator<Item = usize> {
        (0..self.shown.len()).filter(|&variant| self.shown[variant])
    }

    /// The primary metric's comparison, then one for each other metric that has values.
    pub(super) fn comparisons(&self) -> Vec<Comparison<'_>> {
        let metrics = self.tables.iter().flat_map(|(data, names)| names.iter().map(move |name| Metric { data, name }));
        let others = metrics.skip(1).filter(|metric| metric.data.has_values(metric.name));
        let mut comparisons = Vec::new();
        for metric in std::iter::once(self.primary()).chain(others) {
            let mut comparison = metric.compare(&self.contests, &self.baseline, self.unit(), self.run.manifest.seed);
            comparison.standings.retain(|it| self.shown[it.contest.variant] || it.contest.is_baseline());
            comparisons.push(comparison);
        }
        comparisons
    }
}

fn unknown(run: &Run, what: &str, given: &str, known: &[String]) -> StoreError {
    let hint = hint(given, known.iter().map(String::as_str));
    let cause = format!("no {what} is called `{given}` (there are {}){hint}", known.join(", "));
    StoreError::invalid(&run.path, cause)
}

fn shown(run: &Run, wanted: &[String]) -> Result<Vec<bool>, StoreError> {
    let variants = &run.manifest.variants;
    if let Some(stray) = wanted.iter().find(|&name| variants.iter().all(|it| it.name != *name && it.group != *name)) {
        let mut groups: Vec<_> = variants.iter().map(|it| it.group.clone()).collect();
        groups.dedup();
        return Err(unknown(run, "variant", stray, &groups));
    }
    Ok(variants.iter().map(|it| wanted.is_empty() || wanted.contains(&it.name) || wanted.contains(&it.group)).collect())
}

/// The table and column that `metric` names: the first table that has it, or the one in front, as in `objects.bytes`.
fn locate(run: &Run, metric: &str) -> Result<(Table, String), StoreError> {
    let mut known = Vec::new();
    for table in [Table::Functions, Table::Timings, Table::Programs, Table::Objects] {
        for column in measurements::metrics(run, table)? {
            let qualified = format!("{}.{column}", table.file_name().trim_end_matches(".csv"));
            if metric == column || metric == qualified {
                return Ok((table, column));
            }
            known.push(if known.contains(&column) { qualified } else { column });
        }
    }
    run.rows(Table::Functions)?;
    Err(unknown(run, "metric", metric, &known))
}

/// Reads `metric`; by default the cost, the sizes and whatever was measured on real code. Allocation
/// time is no default, so that equal runs publish equal bytes.
fn read(run: &Run, metric: Option<&str>, baselines: &[usize]) -> Result<Vec<(Measurements, Vec<String>)>, StoreError> {
    let (table, primary) = locate(run, metric.unwrap_or("cost"))?;
    let columns = measurements::metrics(run, table)?;
    let mut wanted = vec![(table, vec![primary])];
    if metric.is_none() {
        let is_default = |name: &&String| name.ends_with("bytes") || name.starts_with("executed_") || *name == ACCESSES;
        wanted[0].1.extend(columns.iter().filter(is_default).cloned());
        for table in [Table::Objects, Table::Programs].into_iter().filter(|&table| run.has(table)) {
            wanted.push((table, measurements::metrics(run, table)?.iter().filter(is_default).cloned().collect()));
        }
    }
    let read_one = |(table, metrics): (Table, Vec<String>)| {
        let mut selection =
            Selection { kept: metrics.iter().map(String::as_str).collect(), baselines, ..Selection::default() };
        if selection.kept.contains(&"cost") {
            selection.kept.push("bare");
            selection.summed =
                columns.iter().map(String::as_str).filter(|it| it.starts_with(PART)).chain(COUNTS).collect();
        }
        Ok((Measurements::read(run, table, &selection)?, metrics))
    };
    wanted.into_iter().map(read_one).collect()
}
