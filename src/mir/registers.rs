//! The registers that LLVM itself gave some functions while they were recorded, where the target's rules give others.
//!
//! They stand under `registers` in the JSON comment on a file's first line.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::ir::Function;
use crate::target::{Machine, Reg, RegisterFacts, Target};

/// [`RegisterFacts`] by name, and the functions that they hold for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StoredRegisters {
    functions: Vec<String>,
    reserved: Vec<String>,
    saved: Vec<String>,
    orders: BTreeMap<String, Vec<String>>,
    tracks_lanes: bool,
}

impl StoredRegisters {
    /// The facts of `told`, unless `function` as it was read has the same registers already.
    pub fn correction(function: &Function, told: &Machine) -> Option<Self> {
        let (own, target, facts) = (&function.machine, told.target(), told.facts()?);
        let mut classes = function.values.iter().flat_map(|value| [value.class, own.widest(value.class)]);
        let agree = own.callee_saved() == told.callee_saved()
            && own.tracks_lanes() == told.tracks_lanes()
            && classes.all(|class| own.order(class) == told.order(class));
        let names = |regs: &[Reg]| regs.iter().map(|&reg| target.reg(reg).name.into()).collect();
        (!agree).then(|| Self {
            functions: vec![function.name.clone()],
            reserved: names(&facts.reserved),
            saved: names(&facts.saved),
            orders: facts
                .orders
                .iter()
                .map(|(class, order)| (target.class(*class).name.into(), names(order)))
                .collect(),
            tracks_lanes: facts.tracks_lanes,
        })
    }

    /// `entries`, with equal facts stated once.
    pub fn merged(entries: impl Iterator<Item = Self>) -> Vec<Self> {
        let mut groups: Vec<(Self, Vec<String>)> = Vec::new();
        for mut entry in entries {
            let functions = std::mem::take(&mut entry.functions);
            match groups.iter_mut().find(|(known, _)| *known == entry) {
                Some((_, all)) => all.extend(functions),
                None => groups.push((entry, functions)),
            }
        }
        groups.into_iter().map(|(entry, functions)| Self { functions, ..entry }).collect()
    }

    fn facts(&self, target: &Target) -> Result<RegisterFacts, String> {
        let regs = |names: &[String]| -> Result<Vec<Reg>, String> {
            names.iter().map(|name| target.reg_by_name(name).ok_or(format!("unknown register `{name}`"))).collect()
        };
        let order = |(name, order): (&String, &Vec<String>)| {
            Ok((target.class_by_name(name).ok_or(format!("unknown class `{name}`"))?, regs(order)?))
        };
        let orders = self.orders.iter().map(order).collect::<Result<_, String>>()?;
        let (reserved, saved) = (regs(&self.reserved)?, regs(&self.saved)?);
        Ok(RegisterFacts { reserved, saved, orders, tracks_lanes: self.tracks_lanes })
    }
}

/// The stored facts of a file, by function.
#[derive(Debug, Default)]
pub(super) struct Recorded(BTreeMap<String, Arc<RegisterFacts>>);

impl Recorded {
    /// Reads them from the first line of `text`. Most files have none.
    pub fn read(text: &str, target: &Target) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct FirstLine {
            registers: Vec<StoredRegisters>,
        }
        let line = text.lines().next().filter(|line| line.starts_with('#') && line.contains("\"registers\":["));
        let Some(json) = line.and_then(|line| Some(&line[line.find('{')?..])) else { return Ok(Self::default()) };
        let mut recorded = Self::default();
        for entry in serde_json::from_str::<FirstLine>(json).map_err(|cause| cause.to_string())?.registers {
            let facts = Arc::new(entry.facts(target)?);
            recorded.0.extend(entry.functions.into_iter().map(|function| (function, facts.clone())));
        }
        Ok(recorded)
    }

    /// `machine`, with the facts that are stored for `function`.
    pub fn apply(&self, function: &str, machine: Arc<Machine>) -> Arc<Machine> {
        self.0.get(function).map_or(machine.clone(), |facts| machine.with_facts(RegisterFacts::clone(facts)))
    }
}
