//! Virtual registers as they are met, and their dense numbering once all are known.

use rustc_hash::FxHashMap;

use super::error::{Read, fail, malformed, still_ssa};
use crate::ir::{Value, ValueInfo};
use crate::target::{ClassId, Target};

/// The virtual registers of one function. An entry stands for a register until [`Values::number`].
#[derive(Debug)]
pub(super) struct Values<'a> {
    /// Registers numbered below this are their own entries. It follows the text's length, which bounds memory.
    direct: usize,
    numbered: Vec<ValueEntry<'a>>,
    others: Vec<ValueEntry<'a>>,
    by_name: FxHashMap<&'a str, u32>,
}

#[derive(Clone, Copy, Debug, Default)]
struct ValueEntry<'a> {
    class: Option<ClassId>,
    /// Its name in the first instruction that has it; empty if none does.
    mention: &'a str,
    value: Value,
}

impl<'a> Values<'a> {
    pub fn new(document: &str) -> Self {
        let direct = document.len() / 8 + 256;
        Self { direct, numbered: Vec::new(), others: Vec::new(), by_name: FxHashMap::default() }
    }

    /// The entry for the register that is written `%name`.
    #[inline]
    pub fn entry(&mut self, name: &'a str) -> u32 {
        match name.parse::<usize>() {
            Ok(number) if number < self.direct => {
                if number >= self.numbered.len() {
                    self.numbered.resize((2 * number + 32).min(self.direct), ValueEntry::default());
                }
                number as u32
            }
            _ => *self.by_name.entry(name).or_insert_with(|| {
                self.others.push(ValueEntry::default());
                (self.direct + self.others.len() - 1) as u32
            }),
        }
    }

    /// Like [`Self::entry`], for a register that an instruction names.
    #[inline]
    pub fn mention(&mut self, name: &'a str) -> u32 {
        let entry = self.entry(name);
        let mention = &mut self.get(entry).mention;
        if mention.is_empty() {
            *mention = name;
        }
        entry
    }

    /// Gives a register the class that is named at offset `at`.
    #[inline]
    pub fn declare(&mut self, entry: u32, class: &str, target: &Target, at: usize) -> Read<()> {
        let declared = &mut self.get(entry).class;
        if declared.is_some_and(|declared| target.class(declared).name == class) {
            return Ok(());
        }
        match (target.class_by_name(class), *declared) {
            (None, _) if class == "_" => return still_ssa(at, "a register has no class yet"),
            (None, _) => return fail(at, "unknown class", format_args!("{} has no class `{class}`", target.name())),
            (Some(_), Some(old)) => {
                return malformed(at, format_args!("this register is both `{}` and `{class}`", target.class(old).name));
            }
            (new, None) => *declared = new,
        }
        Ok(())
    }

    /// Numbers the registers that instructions name: by their own numbers, then the named ones as first met.
    /// Gives each one's facts and name.
    pub fn number(&mut self, document: &str) -> Read<(Vec<ValueInfo>, Vec<&'a str>)> {
        let mut others: Vec<_> = self.others.iter_mut().collect();
        others.sort_by_cached_key(|entry| entry.mention.parse().unwrap_or(u64::MAX));
        let (mut infos, mut names) = (Vec::new(), Vec::new());
        for entry in self.numbered.iter_mut().chain(others).filter(|entry| !entry.mention.is_empty()) {
            let name = entry.mention;
            let Some(class) = entry.class else {
                let detail = format_args!("%{name} has no class; write `%{name}:CLASS` or list it under `registers:`");
                return malformed(super::cursor::offset_in(document, name), detail);
            };
            entry.value = Value::new(infos.len());
            infos.push(ValueInfo { class });
            names.push(name);
        }
        Ok((infos, names))
    }

    /// The value that an entry became.
    #[inline]
    pub fn value(&mut self, entry: u32) -> Value {
        self.get(entry).value
    }

    #[inline]
    fn get(&mut self, entry: u32) -> &mut ValueEntry<'a> {
        match (entry as usize).checked_sub(self.direct) {
            None => &mut self.numbered[entry as usize],
            Some(other) => &mut self.others[other],
        }
    }
}
