//! The step for one program: the sums of its block counts, each variant's build and run, and their times.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;

use super::evaluate::RowFailure;
use super::measured::{Row, Timed};
use super::results::Table;
use super::session::{Session, StepRows};
use super::{Observer, Variant};
use crate::cost;
use crate::llvm::{self, Built, Cache, Counts, Program, Schedule, Times};
use crate::mir::Module;
use crate::pipeline::Status;

/// A program of a corpus.
pub(super) struct CorpusProgram {
    /// Its name in the `program` column.
    pub(super) name: String,
    pub(super) program: Program,
    /// Its files, as the corpus spells them.
    pub(super) paths: Vec<PathBuf>,
}

/// For each variant, what it executes; `None` without block counts.
type Sums = Vec<Result<Option<cost::Executed>, RowFailure>>;

impl Session<'_> {
    /// Fills in `rows` for one program. `progress` hears what share of the timing is done.
    pub(super) fn program_rows(
        &self,
        it: &CorpusProgram,
        rows: &mut StepRows,
        observer: &dyn Observer,
        progress: impl FnMut(f64),
    ) {
        let Some(cache) = self.toolchain.cache() else { return };
        (rows.name, rows.target) = (it.name.clone(), it.program.target());
        let sums =
            RowFailure::catch(|| self.sums(it, rows)).unwrap_or_else(|failure| vec![Err(failure); rows.variants.len()]);
        let row = |(variant, sum): (&&Variant, Result<_, _>)| {
            RowFailure::catch(|| self.program_row(&it.program, variant, sum?, cache)).unwrap_or_else(Row::failed)
        };
        let options = &self.toolchain.options;
        if options.runs_programs() {
            // Otherwise each thread below would run LLVM's build. They meet any failure again, and report it.
            let _ = it.program.execute_reference(options.executed, cache);
        }
        let mut found: Vec<_> = rows.variants.par_iter().zip(sums).map(row).collect();
        if options.time && it.program.is_native() {
            match RowFailure::catch(|| self.time(it, &rows.variants, &found, cache, progress)) {
                Ok((times, timed)) => {
                    for (build, own) in timed.iter().enumerate().filter(|(_, own)| !own.is_control) {
                        found[own.variant].seconds = Some(times.seconds(build));
                    }
                    self.describe(&it.name, &times, &timed).inspect(|message| observer.notice(message));
                    rows.times = timed;
                }
                Err(failure) => found
                    .iter_mut()
                    .filter(|row| row.failure.is_none())
                    .for_each(|row| *row = Row::failed(failure.clone())),
            }
        }
        rows.built = Some((Table::Programs, found));
    }

    /// Allocates again the functions that ran, so that the step depends on no other.
    fn sums(&self, it: &CorpusProgram, rows: &StepRows) -> Result<Sums, RowFailure> {
        let of_file = |path: &Path| {
            let module = Module::read(path)?;
            let Some(counts) = Counts::load(path, &module)? else { return Ok(None) };
            let needs_callees = rows.variants.iter().any(|variant| variant.params.calls.needs_callees());
            let wanted: Vec<_> = (0..module.len()).filter(|&index| needs_callees || counts.ran(index)).collect();
            let found = match wanted.is_empty() {
                true => Vec::new(),
                false => self.allocate_functions(Some(path), &module, wanted.iter().copied(), &rows.variants, None),
            };
            let ran = found.into_iter().zip(wanted).filter(|&(_, index)| counts.ran(index));
            Ok(Some(ran.map(|((_, rows), _)| rows).collect::<Vec<_>>()))
        };
        let paths = &it.paths;
        let has_counts = paths.iter().all(|path| Counts::is_stored(path));
        let files: Result<Option<Vec<_>>, RowFailure> =
            if has_counts { paths.par_iter().map(|path| of_file(path)).collect() } else { Ok(None) };
        let Some(files) = files? else { return Ok(vec![Ok(None); rows.variants.len()]) };
        let sum = |variant: usize| {
            let mut total = cost::Executed::default();
            for function in files.iter().flatten() {
                match &function[variant].result {
                    Ok(measurements) => total += measurements.score.executed.unwrap_or_default(),
                    // A build leaves the function to LLVM and can still be measured, but the sum is unknown.
                    Err(_) if self.toolchain.options.runs_programs() => return Ok(None),
                    Err(failure) => return Err(failure.clone()),
                }
            }
            Ok(Some(total))
        };
        Ok((0..rows.variants.len()).map(sum).collect())
    }

    /// Builds and runs the program, if that is asked for. Output that differs from that of LLVM's build fails the row.
    fn program_row(
        &self,
        program: &Program,
        variant: &Variant,
        counted: Option<cost::Executed>,
        cache: &Cache,
    ) -> Result<Row, RowFailure> {
        let options = &self.toolchain.options;
        let mut row = Row::default();
        if options.runs_programs() || options.bytes {
            let built = program.build(variant.engine(), cache)?;
            row = Row::of(&built);
            if options.runs_programs() {
                let checked = program.check(&built, options.executed, cache)?;
                row.executed = checked.map_err(|it| RowFailure::new(Status::failed(it.status), it.message))?.executed;
            }
        }
        let from_counts = counted.filter(|_| !program.is_native());
        let from_counts =
            from_counts.map(|it| llvm::Executed { instructions: it.instructions, reads: it.reads, writes: it.writes });
        Ok(Row { counted, executed: row.executed.or(from_counts), ..row })
    }

    /// Times the variants whose rows are sound: the baseline first, and the baseline again last.
    fn time(
        &self,
        it: &CorpusProgram,
        variants: &[&Variant],
        rows: &[Row],
        cache: &Cache,
        progress: impl FnMut(f64),
    ) -> Result<(Times, Vec<Timed>), RowFailure> {
        let (settings, options) = (&self.experiment.settings, &self.toolchain.options);
        let mut sound: Vec<_> = (0..rows.len()).filter(|&variant| rows[variant].failure.is_none()).collect();
        if sound.is_empty() {
            return Ok(Default::default());
        }
        let is_baseline =
            |&variant: &usize| [&variants[variant].name, &variants[variant].group].contains(&&settings.baseline);
        let baseline = sound.iter().position(is_baseline).unwrap_or(0);
        sound[..=baseline].rotate_right(1);
        let build = |&variant: &usize| it.program.build_for_timing(variants[variant].engine(), cache);
        let built: Vec<Vec<Built>> = sound.par_iter().map(build).collect::<Result<_, _>>()?;
        let builds: Vec<_> = built.iter().chain(built.first()).map(Vec::as_slice).collect();
        let schedule = Schedule {
            precision: options.precision,
            budget: Duration::from_secs_f64(options.budget_seconds),
            repeats: options.repeats,
            seed: settings.seed,
        };
        let times = it.program.time(&builds, &schedule, cache, progress)?;
        let timed = |(build, &variant): (usize, &usize)| Timed {
            variant,
            is_control: build == sound.len(),
            samples: times.0.iter().map(|round| round[build]).collect(),
        };
        let timed = sound.iter().chain(sound.first()).enumerate().map(timed).collect();
        Ok((times, timed))
    }

    /// How far a program's times can be trusted.
    fn describe(&self, name: &str, times: &Times, timed: &[Timed]) -> Option<String> {
        let control = timed.len().checked_sub(1)?;
        let doubt = if times.differs(control) {
            "; the baseline differs from itself, so the machine may be too noisy to decide"
        } else if times.precision() > self.toolchain.options.precision {
            "; the budget ran out, and the machine is too noisy to decide smaller differences"
        } else {
            ""
        };
        Some(format!("timed {name} in {} layouts, to within {:.2}%{doubt}", times.0.len(), 100.0 * times.precision()))
    }
}
