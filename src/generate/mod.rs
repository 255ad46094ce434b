//! Seeded functions for any target, as MIR text, and the embedded corpus of real code.
//!
//! A function is a tree of loops and branches around statements that update its variables. The
//! instructions come from the target's templates, so nothing here knows an opcode.

mod builder;
mod dice;
pub mod embedded;
mod jumps;
mod listing;
mod local_calls;
mod recipe;
mod repertoire;
mod shapes;
mod statements;
mod template;
#[cfg(test)]
mod tests;

use std::ops::Range;

use builder::Builder;
pub use local_calls::GROUP;
use local_calls::LocalCalls;
pub use recipe::{Recipe, Shape};
use repertoire::Repertoire;

use crate::parameter;
use crate::target::Target;
use crate::target::templates::Templates;

/// Why functions cannot be generated for a target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct GenerateError(String);

/// A recipe, with its target's templates ready for use.
pub struct Generator {
    recipe: Recipe,
    target: &'static Target,
    templates: Templates,
    repertoire: Repertoire,
    /// Present if the recipe needs it.
    local_calls: Option<LocalCalls>,
}

impl Generator {
    /// Finds the recipe's target and checks its templates.
    pub fn new(recipe: &Recipe) -> Result<Self, GenerateError> {
        let target = find_target(&recipe.target)?;
        let file = Templates::file(target);
        let locate = |(offset, cause): (usize, String)| {
            let line = 1 + file.bytes().take(offset).filter(|&byte| byte == b'\n').count();
            GenerateError(format!("{}:{line}: {cause}", recipe.target))
        };
        let templates = Templates::parse(file)
            .map_err(|error| locate((error.span().unwrap_or_default().start, error.message().into())))?
            .ok_or_else(|| {
                GenerateError(format!("{} has no [generate] table of instruction templates", recipe.target))
            })?;
        let repertoire = Repertoire::new(&templates, target, recipe).map_err(locate)?;
        let is_needed = recipe.local_calls > 0.0 || recipe.regcall > 0.0;
        let local_calls = is_needed.then(|| LocalCalls::new(target, &templates, &repertoire)).transpose();
        let local_calls = local_calls.map_err(|cause| locate((templates.calls.span().start, cause)))?;
        Ok(Self { recipe: recipe.clone(), target, templates, repertoire, local_calls })
    }

    /// The name of function number `index`.
    pub(crate) fn function_name(index: u32) -> String {
        format!("f{index}")
    }

    /// A whole MIR file with the functions numbered `indices`. A function's text depends only on the
    /// recipe, the seed and its own number.
    pub fn file(&self, seed: u64, indices: Range<u32>) -> String {
        let mut text = self.preamble(indices.clone());
        let jump_table = self.templates.jump_table.as_deref().unwrap_or("block-address");
        for index in indices {
            Builder::function(self, seed, index).finish(&Self::function_name(index), jump_table, &mut text);
        }
        text
    }

    /// llc takes a function's processor from the IR, and wants every function defined there.
    fn preamble(&self, indices: Range<u32>) -> String {
        let Some(triple) = &self.templates.triple else { return format!("# target: {}\n", self.recipe.target) };
        let mut text = format!("--- |\n  target triple = \"{triple}\"\n");
        let has_callees = self.recipe.local_calls > 0.0 && !indices.is_empty();
        let define = if has_callees { "  define dso_local void @" } else { "  define void @" };
        for index in indices.clone() {
            text.extend([define, &Self::function_name(index), "() #0 { ret void }\n"]);
        }
        if has_callees {
            let [first, last] = [indices.start, indices.end - 1].map(local_calls::group);
            for index in (first.start..indices.start).chain(indices.end..last.end) {
                text.extend(["  declare void @", &Self::function_name(index), "()\n"]);
            }
        }
        text.extend(["  attributes #0 = { nounwind ", &self.templates.attributes, " }\n...\n"]);
        text
    }
}

fn find_target(name: &str) -> Result<&'static Target, GenerateError> {
    if name.ends_with(".toml") {
        return Target::load(name).map_err(|error| GenerateError(error.to_string()));
    }
    Target::builtin(name).ok_or_else(|| {
        let names: Vec<&str> = Target::builtin_names().collect();
        let advice = parameter::choose(&name.into(), &names).err().unwrap_or_default();
        GenerateError(format!("the target is not a .toml machine file, and {advice}"))
    })
}
