//! How much of the built code LLVM compiled alone. That code is the same under every variant, and waters down a result.

use super::measurements::{PairedTable, Presence};
use super::show::{counted, share};
use super::study::Study;
use crate::experiment::results::Table;

/// The count of such functions in an object or a program.
pub(super) const LLVM_ALONE: &str = "llvm_alone";

/// The columns that [`sentence`] reads.
pub(super) const COLUMNS: [&str; 3] = [LLVM_ALONE, "llvm_alone_bytes", "bytes"];

/// Says so for the variant that left the most to LLVM, if the run built code.
pub(super) fn sentence(study: &Study) -> Option<String> {
    let built = |table| study.tables.iter().find(|it| it.table == table && it.has_values(LLVM_ALONE));
    let data = built(Table::Objects).or(built(Table::Programs))?;
    let sum = |variant, column| data.values(variant, column).iter().filter(|it| !it.is_nan()).sum::<f64>();
    let counts = study.shown().map(|variant| (sum(variant, LLVM_ALONE) as usize, variant));
    let (alone, variant) = counts.max_by_key(|&(alone, variant)| (alone, std::cmp::Reverse(variant)))?;
    if alone == 0 {
        return Some("LLVM compiled none of the built code alone.".into());
    }
    let all = built_functions(&study.tables[0], data, variant).max(alone);
    let mut text =
        format!("LLVM compiled {} of the built functions alone ({alone} of {all})", share(alone as f64 / all as f64));
    let [_, theirs, whole] = COLUMNS.map(|column| sum(variant, column));
    if theirs > 0.0 {
        text += &format!(", which are {} of the code's bytes", share(theirs / whole));
    }
    let untouched = data.variants[variant].presence.iter().filter(|&&it| it == Presence::LeftToLlvm).count();
    if untouched > 0 {
        text += &format!(", and all of {}", counted(untouched, data.noun()));
    }
    Some(format!("{text}, under {}. No variant left it more.", data.variants[variant].name))
}

/// How many functions are in the objects or programs that `variant` built.
fn built_functions(functions: &PairedTable, built: &PairedTable, variant: usize) -> usize {
    let place = |data, subject| match built.table {
        Table::Programs => super::units::build_of(data, subject),
        _ => (data.key(subject)[0], data.key(subject)[1]),
    };
    let counted = built.all().filter(|&it| !built.values(variant, LLVM_ALONE)[it].is_nan());
    let places: std::collections::HashSet<_> = counted.map(|it| place(built, it)).collect();
    functions.all().filter(|&it| places.contains(&place(functions, it))).count()
}
