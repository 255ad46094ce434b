//! Expands the `[[variant]]` sections.

use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use super::document::{ConfigItem, ConfigSection};
use super::error::Mistake;
use super::keys::{LLVM_KEYS, flags_of, shapes_variant};
use super::sweep::{Layers, SweepPoint};
use super::{Expansion, name_of};
use crate::allocator::Params;
use crate::experiment::variant::{External, register_limit};
use crate::experiment::{Corpus, Variant};
use crate::llvm::{self, Advice, LlvmAllocator, LlvmVariant};
use crate::parameter::{closest, hint};

/// The preset of a variant that names none.
const DEFAULT_PRESET: &str = "default";

fn is_llvm(item: &ConfigItem) -> bool {
    LLVM_KEYS.contains(&item.key.as_str())
}

impl Expansion<'_> {
    pub(super) fn variants(&mut self) -> Result<Vec<Variant>, Mistake> {
        let (mut variants, mut groups, mut names) = (Vec::new(), Vec::new(), HashSet::new());
        for section in &self.document.variants {
            let group = name_of(section, None, "variant", &mut groups)?;
            let optional = section.flag("optional")?;
            let layers = self.layers(section)?;
            let points = layers.points(section, variants.len(), "variants")?;
            let mut left_out = Vec::new();
            for point in &points {
                let mut variant = self.variant(section, &group, point)?;
                if !names.insert(variant.name.clone()) {
                    return Err(section
                        .place
                        .error(format_args!("duplicate name: two variants are called `{}`", variant.name)));
                }
                match self.find_llvm(point, &mut variant)? {
                    Err(error @ llvm::Error::Missing { .. }) if optional => {
                        left_out.push(format!("left out the optional variant `{}`: {error}", variant.name));
                    }
                    Err(error) => return Err(section.place.error(format_args!("variant `{group}`: {error}"))),
                    Ok(()) => variants.push(variant),
                }
            }
            self.notices.extend(left_out);
        }
        self.check_constants(&variants)?;
        Ok(variants)
    }

    /// Any name can be a constant, so a misspelt one shows only in that no formula uses it.
    fn check_constants(&self, variants: &[Variant]) -> Result<(), Mistake> {
        let used_by = |group: Option<&str>| -> BTreeSet<_> {
            let reached = variants.iter().filter(|variant| group.is_none_or(|group| variant.group == group));
            reached.flat_map(|variant| variant.params.constants_in_use()).collect()
        };
        let shared = [&self.document.top, &self.flags].map(|section| (section, None));
        let own = self.document.variants.iter().map(|it| (it, it.get("name").and_then(|name| name.value.as_str())));
        for (section, group) in shared.into_iter().chain(own) {
            let used = LazyCell::new(|| used_by(group));
            let mut constants = section.mentions().filter(|item| item.key.starts_with("constants."));
            if let Some(idle) = constants.find(|item| !used.contains(&item.key)) {
                let advice = hint(&idle.key, used.iter().map(String::as_str));
                return Err(idle.key_place.error(format_args!("no formula uses `{}`{advice}", idle.key)));
            }
        }
        Ok(())
    }

    fn layers<'a>(&'a self, section: &'a ConfigSection) -> Result<Layers<'a>, Mistake> {
        let external = section.mentions().any(|item| item.key == "llvm");
        let advises = |item: &ConfigItem| Advice::KEYS.contains(&item.key.as_str());
        let is_advised = section.mentions().any(advises);
        let applies = |item: &ConfigItem| match external {
            true => is_llvm(item) || item.is_in("registers") || is_advised && item.is_in("constants"),
            false => shapes_variant(item),
        };
        // A policy at the top of the file is for our variants, and must not change the LLVM that they are compared with.
        let applies_here = |item: &ConfigItem| applies(item) || advises(item);
        if let Some(stray) =
            section.mentions().find(|item| (is_llvm(item) || shapes_variant(item)) && !applies_here(item))
        {
            let keys = Advice::KEYS.join("`, `");
            let cause = match external {
                true => format!("does not apply to LLVM's allocators; use `llc_flags`, or one of `{keys}`"),
                false => "needs `llvm`".into(),
            };
            return Err(stray.key_place.error(format_args!("`{}` {cause}", stray.key)));
        }
        let mut layers = Layers::default();
        layers.add(&self.document.top, applies);
        layers.add(section, applies_here);
        layers.add(&self.flags, applies);
        Ok(layers)
    }

    fn variant(&self, section: &ConfigSection, group: &str, point: &SweepPoint) -> Result<Variant, Mistake> {
        let preset = point.get("preset").map_or(Ok(DEFAULT_PRESET.to_string()), ConfigItem::read)?;
        let mut params = Params::preset(&preset).ok_or_else(|| section.place.error("unknown preset"))?;
        let mut keys = BTreeSet::new();
        for item in &point.items {
            keys.extend(item.offer("", &mut params)?.then(|| item.key.clone()));
        }
        params.eviction.command.folder = params.eviction.command.is_set().then(|| self.absolute(".".as_ref()));
        let name = format!("{group}{}", point.suffix);
        if let Err((key, cause)) = params.check_formulas()
            && let Some(formula) = point.get(key)
        {
            return Err(formula.bad_value(cause));
        }
        params.validate().map_err(|cause| section.place.error(format_args!("variant `{name}`: {cause}")))?;
        Ok(Variant {
            group: group.into(),
            swept: point.swept.clone(),
            preset: Some(preset),
            keys: keys.into_iter().collect(),
            ..Variant::new(&name, params)
        })
    }

    /// Makes `variant` LLVM's, if `point` says so. The inner error is about the installation.
    fn find_llvm(&self, point: &SweepPoint, variant: &mut Variant) -> Result<Result<(), llvm::Error>, Mistake> {
        let Some(allocator) = point.get("llvm") else { return Ok(Ok(())) };
        let llc = point.get("llc").map(ConfigItem::read::<String>).transpose()?.map(PathBuf::from);
        let llvm = LlvmVariant {
            allocator: allocator.read()?,
            flags: point.get("llc_flags").map_or(Ok(Vec::new()), flags_of)?,
            // A bare name is looked for on PATH.
            llc: llc.map(|llc| if llc.components().count() > 1 { self.absolute(&llc) } else { llc }),
            limit: register_limit(&variant.params),
            advice: Advice::of(&variant.params)
                .map_err(|(key, cause)| point.get(key).unwrap_or(allocator).bad_value(cause))?,
        };
        if llvm.advice.is_some() && llvm.allocator != LlvmAllocator::Greedy {
            return Err(allocator.bad_value("only `greedy` takes formulas or `eviction.command`"));
        }
        Ok(llvm.probe().map(|identity| variant.llvm = Some(External { variant: llvm, identity })))
    }

    /// Drops the variants that have no corpus to run on, and checks that the rest can be compared.
    pub(super) fn fit_together(&mut self, variants: &mut Vec<Variant>, corpora: &[Corpus]) -> Result<(), Mistake> {
        let loaded = corpora.iter().filter(|corpus| corpus.root().is_some()).count();
        let mut externals: Vec<_> = variants.iter().filter(|it| it.llvm.is_some()).map(|it| it.group.clone()).collect();
        externals.dedup();
        for group in externals.iter().filter(|_| loaded < corpora.len()) {
            self.notices.push(match loaded {
                0 => format!("left out the variant `{group}`: LLVM runs only on corpora that are loaded from files"),
                _ => format!("the variant `{group}` runs only on the corpora that are loaded from files"),
            });
        }
        variants.retain(|variant| variant.llvm.is_none() || loaded > 0);
        if let (true, Some(first)) = (variants.is_empty(), self.document.variants.first()) {
            return Err(first.place.error(format_args!("no variant is left: {}", self.notices.join("; "))));
        }
        self.check_limits(variants)?;
        self.choose_baseline(variants)
    }

    /// A comparison with LLVM means nothing if only our side is short of registers.
    fn check_limits(&mut self, variants: &[Variant]) -> Result<(), Mistake> {
        let (theirs, ours): (Vec<_>, Vec<_>) = variants.iter().partition(|variant| variant.llvm.is_some());
        let is_matched =
            |variant: &&Variant| theirs.iter().any(|llvm| llvm.params.registers == variant.params.registers);
        let alone = ours.iter().find(|variant| variant.params.registers.limit > 0 && !is_matched(variant));
        let Some((variant, llvm)) = alone.zip(theirs.first()) else { return Ok(()) };
        let message = format!(
            "`{}` has a register limit that the LLVM variant `{}` lacks; set registers.limit at the top of the file, for both",
            variant.name, llvm.name
        );
        if ours.iter().any(is_matched) {
            self.notices.push(message);
            return Ok(());
        }
        let section = self.section_of(&variant.group);
        let item = section.and_then(|section| section.mentions().find(|item| item.is_in("registers")));
        Err(item.map_or(&self.document.top.place, |item| &item.key_place).error(message))
    }

    fn section_of(&self, group: &str) -> Option<&ConfigSection> {
        self.document
            .variants
            .iter()
            .find(|section| section.get("name").is_some_and(|name| name.value.as_str() == Some(group)))
    }

    fn choose_baseline(&mut self, variants: &[Variant]) -> Result<(), Mistake> {
        let Some(item) = self.flags.get("baseline").or(self.document.top.get("baseline")) else { return Ok(()) };
        let wanted = &self.settings.baseline;
        if wanted.is_empty() || variants.iter().any(|variant| variant.group == *wanted || variant.name == *wanted) {
            return Ok(());
        }
        if let (Some(_), Some(first)) = (self.section_of(wanted), variants.first()) {
            self.notices.push(format!("the baseline `{wanted}` is left out, so `{}` takes its place", first.group));
            self.settings.baseline.clone_from(&first.group);
            return Ok(());
        }
        let mut groups: Vec<_> = variants.iter().map(|variant| variant.group.as_str()).collect();
        groups.dedup();
        let advice = match closest(wanted, groups.iter().copied()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!("the variants are: {}", groups.join(", ")),
        };
        Err(item.bad_value(format_args!("no variant is called `{wanted}`; {advice}")))
    }
}
