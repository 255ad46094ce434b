//! Decides what is compared with what, and reads just that.

use std::path::Path;

use super::columns::{MetricName, locate, metrics, read, unknown};
use super::comparison::Comparison;
use super::measurements::PairedTable;
use super::metric::{COST, Metric, Pairing, SECONDS};
use super::run_time::LayoutTimes;
use super::spilling::SpillingSubset;
use super::{lead, units};
use crate::experiment::Unit;
use crate::experiment::results::{Run, StoreError, Table};

/// What to compare.
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The variant, or swept group of variants, to compare the others with [default: the run's own]
    #[arg(long, value_name = "VARIANT", allow_hyphen_values = true)]
    pub baseline: Option<String>,
    /// Any numeric column, such as cost, bytes, seconds or programs.memory_accesses [default: all that matter, the most real first]
    #[arg(long, value_name = "M")]
    pub metric: Option<String>,
    /// What intervals and tests take to be independent [default: the run's own]
    #[arg(long, value_enum)]
    pub unit: Option<Unit>,
    /// Show only this variant or group; may be repeated. Intervals still allow for all variants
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
    /// The tables that were read, functions first.
    pub(super) tables: Vec<PairedTable>,
    /// By table, each subject's unit.
    units: Vec<Vec<usize>>,
    /// What to compare. The first is the metric that was asked for, or the cost.
    metrics: Vec<MetricName>,
    pub(super) spilling: SpillingSubset,
    layouts: Option<LayoutTimes>,
    pub(super) pairings: Vec<Pairing>,
    /// By variant, whether the options ask to see it.
    shown: Vec<bool>,
}

/// Every comparison of a study.
pub(super) struct Comparisons<'a> {
    /// The metric that was asked for, or the cost, and then each other metric that has values.
    pub all: Vec<Comparison<'a>>,
    lead: usize,
}

impl<'a> Comparisons<'a> {
    /// The one that verdict, tables and charts open with.
    pub fn lead(&self) -> &Comparison<'a> {
        &self.all[self.lead]
    }

    /// The metric that was asked for, or the cost. Lists of functions and the gate go by it.
    pub fn basic(&self) -> &Comparison<'a> {
        &self.all[0]
    }

    pub fn find(&self, table: Table, name: &str) -> Option<&Comparison<'a>> {
        self.all.iter().find(|it| it.metric.data.table == table && it.metric.name == name)
    }

    /// The lead, and then the others that matter most, from the most real to the least.
    pub fn main(&self) -> Vec<&Comparison<'a>> {
        let mut main = vec![self.lead()];
        for comparison in lead::main_measures(&self.all).map(|position| &self.all[position]) {
            main.extend(main.iter().all(|it| it.metric.name != comparison.metric.name).then_some(comparison));
        }
        main
    }
}

impl Study {
    /// Pairs each variant of the run in the folder `run` with its baseline.
    pub fn open(run: &Path, options: &Options) -> Result<Self, StoreError> {
        let run = Run::open(run)?;
        let baseline = options.baseline.clone().unwrap_or_else(|| run.manifest.baseline.clone());
        let baselines = run.manifest.baselines(&baseline).map_err(|cause| StoreError::invalid(&run.path, cause))?;
        let metrics = metrics(&run, options.metric.as_deref())?;
        let tables = read(&run, &metrics)?;
        let timed = tables.iter().find(|it| it.table == Table::Programs && it.has_values(SECONDS));
        let layouts = timed.filter(|_| run.has(Table::Times)).map(|it| LayoutTimes::read(&run, it)).transpose()?;
        let mut study = Self::new(run, options, tables, metrics)?;
        study.pairings = (0..).zip(baselines).map(|(variant, baseline)| Pairing { variant, baseline }).collect();
        study.notices.clone_from(&study.run.manifest.notices);
        study.notices.extend(study.run.manifest.shard.map(|shard| format!("This is only shard {shard} of the run.")));
        let lead = lead::wanted(&study.run.manifest);
        if options.metric.is_none() && !lead.is_empty() && study.metrics.iter().all(|(_, name)| name != lead) {
            study.notices.push(format!("The config's `lead` is `{lead}`, but this run has no such column."));
        }
        Ok(Self { baseline, layouts, ..study })
    }

    /// Pairs each variant of the run `new` with the one of the same name in the run `old`, or with
    /// the old run's variant that the options name as the baseline.
    pub fn between(old: &Path, new: &Path, options: &Options) -> Result<Self, StoreError> {
        let (old, run) = (Run::open(old)?, Run::open(new)?);
        let names: Vec<_> = old.manifest.variants.iter().map(|it| it.name.as_str()).collect();
        let mut notices = Vec::new();
        let mut pairings = Vec::new();
        for (position, record) in run.manifest.variants.iter().enumerate() {
            let wanted = options.baseline.as_ref().unwrap_or(&record.name);
            match names.iter().position(|name| name == wanted) {
                Some(baseline) => pairings.push(Pairing { variant: names.len() + position, baseline }),
                None => notices.push(format!("{} is only in the new run, and is left out.", record.name)),
            }
        }
        if pairings.is_empty() {
            let cause = format!("no variant to pair with the new run's; give --baseline one of {}", names.join(", "));
            return Err(StoreError::invalid(&old.path, cause));
        }
        let unused =
            (0..names.len()).filter(|&it| options.baseline.is_none() && pairings.iter().all(|c| c.baseline != it));
        notices.extend(unused.map(|it| format!("{} is only in the old run, and is left out.", names[it])));
        if !old.manifest.scoring().eq(run.manifest.scoring()) {
            notices.push("The runs differ in `cost.*` or `score.*`, which puts costs on different scales.".into());
        }
        let metric = options.metric.as_deref().unwrap_or(COST);
        let metrics = vec![locate(&old, metric)?];
        let comparable = old.manifest.check_comparable(&run.manifest, &metrics[0].1);
        comparable.map_err(|cause| StoreError::invalid(&old.path, cause))?;
        locate(&run, metric)?;
        if metrics[0].1 == SECONDS {
            notices.push(
                "Times of two runs were not interleaved, so the machine's own drift is part of the ratio.".into(),
            );
        }
        let mut tables = read(&old, &metrics)?;
        for (data, newer) in tables.iter_mut().zip(read(&run, &metrics)?) {
            let unmatched = data.adopt(&newer);
            if unmatched > 0 && data.table == metrics[0].0 {
                let unmatched = super::show::counted(unmatched, data.noun());
                notices.push(format!("Left out, since the old run lacks them: {unmatched}."));
            }
        }
        let spilling = SpillingSubset::choose(&old.manifest, &tables[0]);
        let study = Self::new(run, options, tables, metrics)?;
        let shown = [&vec![false; names.len()], &study.shown[..]].concat();
        let baseline = options.baseline.as_ref().map_or("the old run".into(), |name| format!("the old run's {name}"));
        Ok(Self { baseline, notices, across_runs: true, spilling, pairings, shown, ..study })
    }

    /// A study that pairs no variants yet.
    fn new(
        run: Run,
        options: &Options,
        tables: Vec<PairedTable>,
        metrics: Vec<MetricName>,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            options: options.clone(),
            baseline: String::new(),
            notices: Vec::new(),
            across_runs: false,
            units: units::assign(&run.manifest, &tables, options.unit.unwrap_or(run.manifest.unit())),
            spilling: SpillingSubset::choose(&run.manifest, &tables[0]),
            layouts: None,
            pairings: Vec::new(),
            shown: shown(&run, &options.variants)?,
            run,
            tables,
            metrics,
        })
    }

    pub(super) fn unit(&self) -> Unit {
        self.options.unit.unwrap_or(self.run.manifest.unit())
    }

    fn position_of(&self, table: Table) -> usize {
        self.tables.iter().position(|it| it.table == table).expect("every metric's table was read")
    }

    /// The metric that was asked for, or the cost.
    pub(super) fn basic_metric(&self) -> Metric<'_> {
        let (table, name) = &self.metrics[0];
        Metric { data: &self.tables[self.position_of(*table)], name }
    }

    /// The variants that the options ask to see.
    pub(super) fn shown(&self) -> impl Iterator<Item = usize> {
        (0..self.shown.len()).filter(|&variant| self.shown[variant])
    }

    pub(super) fn comparisons(&self) -> Comparisons<'_> {
        let mut all = Vec::new();
        for (table, name) in &self.metrics {
            let position = self.position_of(*table);
            let metric = Metric { data: &self.tables[position], name };
            if !all.is_empty() && !metric.data.has_values(name) {
                continue;
            }
            let comparison = Comparison {
                metric,
                baseline: &self.baseline,
                unit: self.unit(),
                units: &self.units[position],
                spilling: (*table == Table::Functions).then_some(&self.spilling),
                // Asked for another unit, times answer another question: would this hold on other programs?
                layouts: self.layouts.as_ref().filter(|_| name == SECONDS && self.options.unit.is_none()),
                variants: Vec::new(),
            };
            all.push(comparison.of(&self.pairings));
        }
        let lead = lead::choose(&self.run.manifest, &all);
        for comparison in &mut all {
            comparison.variants.retain(|it| self.shown[it.pairing.variant] || it.pairing.is_baseline());
        }
        Comparisons { all, lead }
    }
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
