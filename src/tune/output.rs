//! Confirms the best trial on the held-out files, and writes what the search found.

use sha2::{Digest, Sha256};
use toml::Value;

use super::search::Search;
use super::{FEWEST_FILE_UNITS, Tuned, Tuner};
use crate::allocator::Params;
use crate::experiment::assignment::plain;
use crate::experiment::results::StoreError;
use crate::experiment::results::cell::Lines;
use crate::experiment::{Experiment, RunError, RunOptions, folder_for};
use crate::parameter::Parameters;
use crate::report::chart::{Chart, Curve, Scale};
use crate::report::statistics::Ratio;
use crate::report::{counted, percent, publish, write};

const VARIANT: &str = "tuned.toml";
const TRIALS: &str = "trials.csv";
const PLOT: &str = "progress";
const HELD_OUT: &str = "held-out";

/// Refuses an occupied folder before the search, not after it.
pub(super) fn check_folder(options: &RunOptions) -> Result<(), StoreError> {
    let Some(folder) = &options.out else { return Ok(()) };
    let names = [VARIANT, TRIALS, HELD_OUT, &format!("{PLOT}.svg"), &format!("{PLOT}.png")];
    if !options.force && names.iter().any(|name| folder.join(name).exists()) {
        return Err(StoreError::occupied(folder, "the results of a search"));
    }
    std::fs::create_dir_all(folder).map_err(StoreError::io(folder))
}

impl Tuner<'_> {
    pub(super) fn conclude(
        &self,
        search: &Search,
        training: &Experiment,
        held_out: &Experiment,
    ) -> Result<Tuned, RunError> {
        let (best, tuning) = (search.best(), self.tuning);
        let by_file = held_out.file_count() >= FEWEST_FILE_UNITS;
        let unit = |file, function| if by_file { file } else { function };
        let paired = self.compare(held_out, std::slice::from_ref(&best.values), self.options, unit)?.remove(0);
        let held_ratio = paired.sample.estimate(tuning.seed).map(|estimate| tuning.ratio(estimate));

        let name = if self.start.name == "tuned" { "retuned" } else { "tuned" };
        let variant = self.variant_text(name, &self.params(&best.values));
        let statistic = if tuning.compares_totals() { "ratio of totals" } else { "geometric mean of ratios" };
        let disqualified = search.trials.iter().filter(|trial| trial.ratio.is_none()).count();
        let mut lines = vec![
            format!(
                "Tuned `{}` for {} ({statistic}) in {} trials.",
                self.start.name,
                tuning.metric,
                search.trials.len() - 1
            ),
            format!("Training, {}: {}", counted(training.file_count(), "file"), percent(best.ratio.unwrap_or(1.0))),
            format!(
                "Held out, {}, {} functions: {}",
                counted(held_out.file_count(), "file"),
                paired.functions,
                described(held_ratio, by_file)
            ),
            match paired.failures {
                0 if std::ptr::eq(best, &search.trials[0]) => "No trial beat the starting values.".into(),
                0 => verdict(held_ratio).into(),
                count => format!("Do not use it: it fails on {count} held-out functions that the start can allocate."),
            },
        ];
        lines.extend(
            (disqualified > 0)
                .then(|| format!("{disqualified} trials were dropped because functions failed under them.")),
        );
        if !tuning.compares_totals() {
            lines.push("This is a static figure, not a speed-up. Confirm it with measure.executed = true.".into());
        }
        let text = format!("{}\n\n{variant}", lines.join("\n"));

        let trials = self.trials_csv(search);
        let tag = format!("tune-{:.10x}", Sha256::new().chain_update(&trials).chain_update(&text).finalize());
        let folder = self.options.out.clone().map_or_else(|| folder_for(&held_out.settings().name, &tag), Ok)?;
        let pair = [(self.start.name.clone(), self.start.params.clone()), (name.into(), self.params(&best.values))];
        let options = RunOptions { out: Some(folder.join(HELD_OUT)), force: true, ..self.options.clone() };
        let finished = held_out.with_variants(pair, &tuning.metric).run(&options)?;
        write(&folder.join(VARIANT), variant)?;
        write(&folder.join(TRIALS), trials)?;
        self.plot(search).with_note(&lines[2]).save(&folder, PLOT)?;
        publish(&finished.run.path)?;
        Ok(Tuned { text, folder, fails: paired.failures > 0 })
    }

    /// A `[[variant]]` with the searched parameters, and whatever else differs from its preset.
    fn variant_text(&self, name: &str, params: &Params) -> String {
        let preset = self.start.preset.as_deref().unwrap_or(Params::PRESETS[0]);
        let plain_preset = Params::preset(preset).unwrap_or_default().entries();
        let is_searched = |key: &str| self.dimensions.iter().any(|dimension| dimension.key == key);
        let own = params.entries().into_iter().filter(|entry| is_searched(&entry.key) || !plain_preset.contains(entry));
        let settings: String = own.map(|entry| format!("{} = {}\n", entry.key, entry.value)).collect();
        format!("[[variant]]\nname = \"{name}\"\npreset = \"{preset}\"\n{settings}")
    }

    fn trials_csv(&self, search: &Search) -> Vec<u8> {
        let mut lines = Lines::default();
        let keys = self.dimensions.iter().map(|dimension| dimension.key.as_str());
        ["trial", "training_ratio"].into_iter().chain(keys).for_each(|name| lines.text(name));
        lines.end_row();
        for (number, trial) in search.trials.iter().enumerate() {
            [number as f64, trial.ratio.unwrap_or(f64::NAN)].into_iter().for_each(|value| lines.number(value));
            for value in &trial.values {
                if let Value::String(text) = value { lines.text(text) } else { lines.verbatim(&plain(value)) }
            }
            lines.end_row();
        }
        lines.take()
    }

    fn plot(&self, search: &Search) -> Chart {
        let ratios =
            || search.trials.iter().enumerate().filter_map(|(number, trial)| Some((number as f64, trial.ratio?)));
        let best_so_far = ratios().scan(1.0_f64, |best, (number, ratio)| {
            let before = std::mem::replace(best, best.min(ratio));
            Some([(number, before), (number, *best)])
        });
        let curves = [Curve::new("best so far", best_so_far.flatten()), Curve::scattered("trial", ratios())];
        let y = Scale::ratio(format!("{} against {}", self.tuning.metric, self.start.name));
        Chart::lines("Progress on the training files", Scale::linear("trial"), y, &curves)
    }
}

fn described(ratio: Option<Ratio>, by_file: bool) -> String {
    let Some(Ratio { ratio, interval }) = ratio else { return "no result".into() };
    let unit = if by_file { "file" } else { "function" };
    let interval =
        interval.map(|(low, high)| format!(" (95% interval by {unit}: {} to {})", percent(low), percent(high)));
    percent(ratio) + &interval.unwrap_or_default()
}

fn verdict(ratio: Option<Ratio>) -> &'static str {
    match ratio.and_then(|ratio| ratio.interval) {
        Some((_, high)) if high < 1.0 => "The gain holds on files that the search never saw.",
        Some((low, _)) if low > 1.0 => "The held-out files get worse: the search fitted its training files.",
        _ => "The held-out files show no clear gain.",
    }
}
