//! Run times, compared layout by layout.
//!
//! Where the linker happens to put the code moves a program's time by more than most allocators do. So each variant is
//! timed in many layouts, and a layout is the unit of the interval. The baseline is also timed against itself, which
//! shows what the machine's noise alone can look like.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::finding::{Conclusion, Finding};
use super::measurements::PairedTable;
use super::metric::{Pairing, SECONDS};
use super::statistics::{LogRatio, Sample};
use crate::experiment::results::{Run, StoreError, Table};

/// An interval that reaches further than this to each side cannot decide about an allocator, whose effect is about 1%.
const USEFUL_MARGIN: f64 = 0.01;

/// Seconds by layout.
type ByLayout = BTreeMap<u64, f64>;

/// The rows of `times.csv`.
pub(super) struct LayoutTimes {
    /// By program and variant.
    times: BTreeMap<(usize, usize), ByLayout>,
    /// The same for the variants that were linked and timed a second time.
    controls: BTreeMap<(usize, usize), ByLayout>,
}

impl LayoutTimes {
    /// Reads the times of the `programs` that have a result in `seconds`.
    pub fn read(run: &Run, programs: &PairedTable) -> Result<Self, StoreError> {
        let mut rows = run.rows(Table::Times)?;
        let names = ["corpus", "program", "variant", "role", "layout", SECONDS];
        let columns: Vec<_> = names.iter().map(|name| rows.column(name)).collect::<Result<_, _>>()?;
        let program_named: FxHashMap<_, _> = programs.all().map(|it| (programs.key(it), it)).collect();
        let mut read = Self { times: BTreeMap::new(), controls: BTreeMap::new() };
        while let Some(row) = rows.next_row()? {
            let [corpus, program, variant, role] = [0, 1, 2, 3].map(|it| row.text(columns[it]));
            let found = program_named.get(&[corpus, program, program]).copied();
            let key = found.zip(programs.variants.iter().position(|it| it.name == variant));
            let key = key.ok_or_else(|| row.error(format_args!("the run has no `{program}` under `{variant}`")))?;
            let (Some(layout), Some(seconds)) = (row.number(columns[4])?, row.number(columns[5])?) else { continue };
            if seconds <= 0.0 {
                return Err(row.error("a time must be above zero"));
            }
            let table = if role == "control" { &mut read.controls } else { &mut read.times };
            if table.entry(key).or_default().insert(layout as u64, seconds).is_some() {
                return Err(
                    row.error(format_args!("a second row for layout {layout} of `{program}` under `{variant}`"))
                );
            }
        }
        read.times.retain(|&(program, variant), _| programs.values(variant, SECONDS)[program] > 0.0);
        Ok(read)
    }

    /// The geometric mean, over `programs`, of the variant's time over the baseline's.
    pub fn ratio(&self, pairing: Pairing, programs: Range<usize>) -> Option<LogRatio> {
        let times = |program, variant| self.times.get(&(program, variant));
        mean(programs.filter_map(|it| times(it, pairing.baseline).zip(times(it, pairing.variant))))
    }

    /// The same for the baseline against itself, where the truth is 1.
    pub fn control(&self, programs: Range<usize>) -> Option<Finding> {
        let controls = self.controls.range((programs.start, 0)..(programs.end, 0));
        mean(controls.filter_map(|(key, again)| Some((self.times.get(key)?, again)))).map(|it| Finding::new(it, false))
    }

    /// Calls a finding too noisy if the baseline differs as much from itself, or if its interval is too wide to be of use.
    pub fn doubt(&self, finding: &mut Finding, programs: Range<usize>) {
        let Some((low, high)) = finding.interval.map(|(low, high)| (low.ln(), high.ln())) else { return };
        let false_finding =
            self.control(programs).filter(|it| it.conclusion.is_difference()).and_then(|it| it.interval);
        let is_doubtful = match (finding.conclusion, false_finding) {
            (Conclusion::Same, _) => false,
            (_, Some((least, most))) => low.max(-high) <= most.ln().max(-least.ln()),
            (conclusion, None) => conclusion == Conclusion::Unclear && high - low > 2.0 * USEFUL_MARGIN,
        };
        if is_doubtful {
            finding.conclusion = Conclusion::TooNoisy;
        }
    }
}

/// The mean over programs, each given as its baseline's times and its candidate's.
fn mean<'a>(programs: impl Iterator<Item = (&'a ByLayout, &'a ByLayout)>) -> Option<LogRatio> {
    let over_layouts = |(baseline, candidate): (&ByLayout, &ByLayout)| {
        let mut sample = Sample::new(0.0);
        for (layout, &seconds) in candidate {
            baseline.get(layout).inspect(|&&base| sample.push(*layout as usize, base, seconds));
        }
        sample.geomean()
    };
    LogRatio::mean(&programs.filter_map(over_layouts).collect::<Vec<_>>())
}
