//! Confirms the best trial on the held-out files, and writes what the search found.

use toml::Value;

use super::journal::{HELD_OUT, Journal, PLOT, TRIALS, VARIANT};
use super::objective::Objective;
use super::search::ParameterSearch;
use super::{Tuned, Tuner};
use crate::allocator::Params;
use crate::experiment::assignment::plain;
use crate::experiment::results::cell::Lines;
use crate::experiment::results::{Run, Table};
use crate::experiment::{Experiment, RunError};
use crate::parameter::Parameters;
use crate::report::chart::{Chart, Curve, Scale};
use crate::report::statistics::Ratio;
use crate::report::{counted, percent, publish, write};

/// With fewer held-out files than this, the interval is by function.
const FEWEST_FILE_UNITS: usize = 10;

/// The winner against the start on the held-out files, by one objective.
struct HeldOut {
    ratio: Option<Ratio>,
    /// What the interval takes to be independent.
    unit: &'static str,
    subjects: usize,
    failures: usize,
}

impl Tuner<'_> {
    pub(super) fn conclude(
        &self,
        search: &ParameterSearch,
        training: &Experiment,
        held_out: &Experiment,
        journal: Journal,
    ) -> Result<Tuned, RunError> {
        let name = if self.start.name == "tuned" { "retuned" } else { "tuned" };
        let (winner, folder) = (self.params(&search.best().values), &journal.folder);
        let variant = self.variant_text(name, &winner);
        let finished = self.try_out(held_out, vec![(name.into(), winner)], folder.join(HELD_OUT), self.options)?;
        let files = [training, held_out].map(Experiment::file_count);
        let confirm = |objective| self.confirm(objective, &finished.run, files[1] >= FEWEST_FILE_UNITS);
        let results = self.objectives.iter().map(confirm).collect::<Result<Vec<_>, _>>()?;
        let lines = self.findings(search, files, &results);

        write(&folder.join(VARIANT), &variant)?;
        write(&folder.join(TRIALS), self.trials_csv(search))?;
        self.plot(search).with_note(&lines[2]).save(folder, PLOT)?;
        publish(&finished.run.path)?;
        let fails = results.iter().any(|result| result.failures > 0) || search.excess(search.best()) > 0.0;
        Ok(Tuned { text: format!("{}\n\n{variant}", lines.join("\n")), folder: journal.close()?, fails })
    }

    fn confirm(&self, objective: &Objective, run: &Run, has_many_files: bool) -> Result<HeldOut, RunError> {
        let by_file = has_many_files && objective.table == Table::Functions;
        let pairs = objective.pairs(run, by_file)?.remove(0);
        let (subjects, failures) = (pairs.subjects, pairs.failures);
        let unit = if by_file { "file" } else { objective.subject() };
        Ok(HeldOut { ratio: objective.ratio(&pairs.sample), unit, subjects, failures })
    }

    /// `files` counts the training files and the held-out ones.
    fn findings(&self, search: &ParameterSearch, files: [usize; 2], results: &[HeldOut]) -> Vec<String> {
        let (best, objective, start) = (search.best(), &self.objectives[0], &self.start.name);
        let trained = best.ratios.as_deref().expect("the start beats any trial that failed");
        let [training, held_out] = files.map(|count| counted(count, "file"));
        let trials = counted(search.trials.len() - 1, "trial");
        let mut lines = vec![
            format!("Tuned `{start}` for {} ({}) in {trials}.", objective.sum, objective.statistic()),
            format!("Training, {training}: {}", percent(trained[0])),
            format!("Held out, {held_out}, {}: {}", counted(results[0].subjects, objective.subject()), results[0]),
        ];
        let failing = self.objectives.iter().zip(results).find(|(_, result)| result.failures > 0);
        lines.push(match failing {
            Some((objective, result)) => {
                let failures = counted(result.failures, &format!("held-out {}", objective.subject()));
                format!("Do not use it: it fails on {failures} on which the start does not.")
            }
            None if search.excess(best) > 0.0 => "No trial kept the limits; this one came nearest.".into(),
            None if std::ptr::eq(best, &search.trials[0]) => "No trial beat the starting values.".into(),
            None => verdict(results[0].ratio).into(),
        });
        for ((limit, trained), result) in self.tuning.limits.iter().zip(&trained[1..]).zip(&results[1..]) {
            let is_over = result.ratio.is_some_and(|it| it.ratio > limit.ratio);
            lines.push(format!(
                "The limit on {} is {}. Training: {}. Held out: {result}{}.",
                limit.metric,
                percent(limit.ratio),
                percent(*trained),
                if is_over { ", which is over the limit" } else { "" }
            ));
        }
        let dropped = search.trials.iter().filter(|trial| trial.ratios.is_none()).count();
        lines.extend(
            (dropped > 0).then(|| format!("Dropped, since code failed under them: {}.", counted(dropped, "trial"))),
        );
        if objective.is_static() {
            lines.push("This is a static figure, not a speed-up. Confirm it with measure.executed = true.".into());
        }
        lines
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

    fn trials_csv(&self, search: &ParameterSearch) -> Vec<u8> {
        let mut lines = Lines::default();
        let keys = self.dimensions.iter().map(|dimension| dimension.key.as_str());
        lines.text("trial");
        lines.text("training_ratio");
        self.tuning.limits.iter().for_each(|limit| lines.text(&format!("{} ratio", limit.metric)));
        keys.for_each(|name| lines.text(name));
        lines.end_row();
        for (number, trial) in search.trials.iter().enumerate() {
            lines.number(number as f64);
            (0..self.objectives.len())
                .for_each(|at| lines.number(trial.ratios.as_ref().map_or(f64::NAN, |all| all[at])));
            for value in &trial.values {
                if let Value::String(text) = value { lines.text(text) } else { lines.verbatim(&plain(value)) }
            }
            lines.end_row();
        }
        lines.take()
    }

    fn plot(&self, search: &ParameterSearch) -> Chart {
        let ratios = |keeps_limits: bool| {
            let trials = search.trials.iter().enumerate();
            let wanted = trials.filter(move |(_, trial)| (search.excess(trial) == 0.0) == keeps_limits);
            wanted.filter_map(|(number, trial)| Some((number as f64, trial.ratio()?)))
        };
        let best_so_far = ratios(true).scan(None, |best: &mut Option<f64>, (number, ratio)| {
            let before = best.unwrap_or(ratio);
            Some([(number, before), (number, *best.insert(before.min(ratio)))])
        });
        let mut curves =
            vec![Curve::new("best so far", best_so_far.flatten()), Curve::scattered("trial", ratios(true))];
        curves.extend(ratios(false).next().map(|_| Curve::scattered("over a limit", ratios(false))));
        let y = Scale::ratio(format!("{} against {}", self.tuning.metric, self.start.name));
        Chart::lines("Progress on the training files", Scale::linear("trial"), y, &curves)
    }
}

impl std::fmt::Display for HeldOut {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(Ratio { ratio, interval }) = self.ratio else { return out.write_str("no result") };
        out.write_str(&percent(ratio))?;
        interval.map_or(Ok(()), |(low, high)| {
            write!(out, " (95% interval by {}: {} to {})", self.unit, percent(low), percent(high))
        })
    }
}

fn verdict(ratio: Option<Ratio>) -> &'static str {
    match ratio.and_then(|ratio| ratio.interval) {
        Some((_, high)) if high < 1.0 => "The gain holds on files that the search never saw.",
        Some((low, _)) if low > 1.0 => "The held-out files get worse: the search fitted its training files.",
        _ => "The held-out files show no clear gain.",
    }
}
