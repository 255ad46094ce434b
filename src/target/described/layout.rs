//! A described machine's registers, units and classes.

use std::collections::{BTreeMap, BTreeSet};

use super::schema::{Description, Group, Name, Part};
use super::{Checked, fault, spellable, undefined};
use crate::target::Units;

const MAX_REGISTERS: usize = 1024;
const MAX_CLASSES: usize = 256;
const MAX_PART_NAMES: usize = 64;
const MAX_BANK_UNITS: u32 = 64;
const MAX_BITS: u16 = 4096;
const MAX_SPILL_ALIGN: u16 = 16;

struct Register {
    name: String,
    bits: u16,
    units: Units,
    parts: Vec<(String, usize)>,
}

struct Class {
    name: String,
    /// Indices of registers, in allocation order.
    members: Vec<usize>,
    set: BTreeSet<usize>,
}

impl Class {
    fn new(name: String, listed: impl IntoIterator<Item = usize>) -> Self {
        let mut set = BTreeSet::new();
        Self { name, members: listed.into_iter().filter(|&reg| set.insert(reg)).collect(), set }
    }
}

#[derive(Default)]
pub(super) struct Layout {
    registers: Vec<Register>,
    unit_count: usize,
    /// Each sub-register index's offset and width.
    subs: BTreeMap<String, (u16, u16)>,
    classes: Vec<Class>,
    banks: Vec<Units>,
}

/// The names that `r2..r5` stands for, or the one name.
fn expand(text: &Name) -> Checked<Vec<String>> {
    let Some((first, last)) = text.get_ref().split_once("..") else { return Ok(vec![text.get_ref().clone()]) };
    let split = |name: &str| {
        let end = name.rfind(|c: char| c.is_ascii_digit())? + 1;
        let start = name[..end].trim_end_matches(|c: char| c.is_ascii_digit()).len();
        Some((name[..start].to_owned(), name[start..end].parse::<usize>().ok()?, name[end..].to_owned()))
    };
    match (split(first), split(last)) {
        (Some((head, low, tail)), Some(to))
            if (&head, &tail) == (&to.0, &to.2) && low <= to.1 && to.1 - low < MAX_REGISTERS =>
        {
            Ok((low..=to.1).map(|number| format!("{head}{number}{tail}")).collect())
        }
        _ => fault(text, format!("`{text}` is not a run of at most {MAX_REGISTERS} registers, such as `r0..r7`")),
    }
}

impl Layout {
    pub fn new(description: &Description) -> Checked<Self> {
        let mut layout = Self::default();
        for group in &description.registers {
            layout.add_group(group)?;
        }
        let mut classes: Vec<_> = description.classes.iter().collect();
        classes.sort_by_key(|(name, _)| name.span().start);
        for (name, members) in classes {
            layout.add_class(name, members)?;
        }
        Ok(layout)
    }

    fn add_group(&mut self, group: &Group) -> Checked<()> {
        let (bits, first) = (*group.bits.get_ref(), self.registers.len());
        if !(1..=MAX_BITS).contains(&bits) {
            return fault(&group.bits, format!("a register has 1 to {MAX_BITS} bits"));
        }
        for text in &group.names {
            for name in expand(text)? {
                if self.register(spellable(text, &name, "register")?).is_some() {
                    return fault(text, format!("register `{name}` is defined twice"));
                }
                if self.registers.len() == MAX_REGISTERS || group.parts.is_empty() && self.unit_count == Units::LIMIT {
                    let limit = Units::LIMIT;
                    return fault(
                        text,
                        format!("a machine has at most {MAX_REGISTERS} registers, {limit} of them without parts"),
                    );
                }
                let units = if group.parts.is_empty() { Units::single(self.unit_count) } else { Units::NONE };
                self.unit_count += usize::from(group.parts.is_empty());
                self.registers.push(Register { name, bits, units, parts: Vec::new() });
            }
        }
        group.parts.iter().try_for_each(|part| self.add_part(part, first))
    }

    /// Gives the part to each register from `first` on.
    fn add_part(&mut self, part: &Part, first: usize) -> Checked<()> {
        let name = spellable(&part.name, part.name.get_ref(), "part")?;
        let inner = self.list(&part.registers)?;
        let count = self.registers.len() - first;
        if inner.len() != count || inner.iter().any(|&reg| reg >= first) {
            return fault(
                &part.name,
                format!("part `{name}` must list {count} registers of earlier groups, one for each name"),
            );
        }
        for (outer, inner) in (first..).zip(inner) {
            let (bits, units) = (self.registers[inner].bits, self.registers[inner].units);
            if *self.subs.entry(name.into()).or_insert((part.offset, bits)) != (part.offset, bits) {
                return fault(&part.name, format!("part `{name}` must have the same offset and width everywhere"));
            }
            if self.subs.len() > MAX_PART_NAMES {
                return fault(&part.name, format!("a machine has at most {MAX_PART_NAMES} names for parts"));
            }
            let outer = &mut self.registers[outer];
            if part.offset.saturating_add(bits) > outer.bits || outer.parts.iter().any(|other| other.0 == name) {
                return fault(&part.name, format!("part `{name}` is repeated, or does not fit in `{}`", outer.name));
            }
            outer.units |= units;
            outer.parts.push((name.into(), inner));
        }
        Ok(())
    }

    fn add_class(&mut self, text: &Name, members: &[Name]) -> Checked<()> {
        let name = spellable(text, text.get_ref(), "class")?;
        if self.register(name).is_some() || self.class(name).is_some() {
            return fault(text, format!("`{name}` already names a register or the intersection of two classes"));
        }
        let class = Class::new(name.into(), self.list(members)?);
        let widths: BTreeSet<_> = class.members.iter().map(|&reg| self.registers[reg].bits).collect();
        if widths.len() != 1 {
            return fault(text, format!("class `{name}` must hold one or more registers, all of one width"));
        }
        let units = class.members.iter().fold(Units::NONE, |all, &reg| all | self.registers[reg].units);
        let bank = self.banks.extract_if(.., |bank| bank.overlaps(units)).fold(units, |all, bank| all | bank);
        self.banks.push(bank);
        self.add_with_intersections(class);
        if bank.0.count_ones() > MAX_BANK_UNITS {
            return fault(text, format!("overlapping classes span at most {MAX_BANK_UNITS} registers without parts"));
        }
        if self.classes.len() > MAX_CLASSES {
            return fault(text, format!("a machine has at most {MAX_CLASSES} classes, counting their intersections"));
        }
        Ok(())
    }

    /// Keeps the classes closed under intersection, so that any two constraints that can both be met name a class.
    fn add_with_intersections(&mut self, class: Class) {
        let newest = self.classes.len();
        self.classes.push(class);
        for older in 0..newest {
            let (older, class) = (&self.classes[older], &self.classes[newest]);
            let mut name = format!("{}_and_{}", older.name, class.name);
            while self.class(&name).is_some() {
                name.push('_');
            }
            let shared = Class::new(name, older.members.iter().copied().filter(|reg| class.set.contains(reg)));
            if !shared.set.is_empty() && self.classes.iter().all(|other| other.set != shared.set) {
                self.classes.push(shared);
            }
        }
    }

    fn register(&self, name: &str) -> Option<usize> {
        self.registers.iter().position(|reg| reg.name == name)
    }

    fn class(&self, name: &str) -> Option<&Class> {
        self.classes.iter().find(|class| class.name == name)
    }

    /// The width of the class called `name`, which `culprit` mentions.
    pub fn class_bits(&self, culprit: &Name, name: &str) -> Checked<u16> {
        match self.class(name) {
            Some(class) => Ok(self.registers[class.members[0]].bits),
            None => undefined(culprit, name, "class", self.classes.iter().map(|class| class.name.as_str())),
        }
    }

    /// The registers that a list of names, runs and classes stands for.
    fn list(&self, items: &[Name]) -> Checked<Vec<usize>> {
        let mut regs = Vec::new();
        for item in items {
            for name in expand(item)? {
                match (self.register(&name), self.class(&name)) {
                    (Some(reg), _) => regs.push(reg),
                    (_, Some(class)) => regs.extend(&class.members),
                    _ => {
                        let known = self
                            .registers
                            .iter()
                            .map(|reg| &reg.name)
                            .chain(self.classes.iter().map(|class| &class.name));
                        return undefined(item, &name, "register or earlier class", known.map(String::as_str));
                    }
                }
            }
        }
        Ok(regs)
    }

    fn joined(&self, regs: impl IntoIterator<Item = usize>, separator: &str) -> String {
        regs.into_iter().map(|reg| self.registers[reg].name.as_str()).collect::<Vec<_>>().join(separator)
    }

    /// The names of the registers that `items` stands for.
    pub fn names(&self, items: &[Name], separator: &str) -> Checked<String> {
        Ok(self.joined(self.list(items)?, separator))
    }

    /// The listed registers with all that they contain or make up.
    fn with_aliases(&self, items: &[Name]) -> Checked<String> {
        let units = self.list(items)?.into_iter().fold(Units::NONE, |all, reg| all | self.registers[reg].units);
        Ok(self.joined((0..self.registers.len()).filter(|&reg| units.contains(self.registers[reg].units)), " "))
    }

    /// Everything but the opcodes, in the line format.
    pub fn statements(&self, description: &Description) -> Checked<String> {
        self.class_bits(&description.main_class, description.main_class.get_ref())?;
        let saved = self.names(&description.saved, " ")?;
        let mut lines = vec![
            format!("set main-class {}", description.main_class),
            format!("set fixed {}", self.names(&description.reserved, " ")?),
            format!("set standard-saved {saved}"),
            format!("saved {saved}"),
            format!("costly {}", self.with_aliases(&description.costly)?),
            format!("set jump-bytes {}", description.standard_bytes),
            "set jump JUMP {block}".into(),
        ];
        for (name, preserved) in &description.masks {
            lines.push(format!("mask {} {}", spellable(name, name.get_ref(), "mask")?, self.with_aliases(preserved)?));
        }
        lines.extend(self.subs.iter().map(|(name, (offset, bits))| format!("sub {name} {offset} {bits}")));
        self.register_lines(&mut lines);
        self.class_lines(&mut lines);
        Ok(lines.join("\n"))
    }

    /// Renumbers the units so that each bank's are consecutive.
    fn register_lines(&self, lines: &mut Vec<String>) {
        let mut order: Vec<usize> = Vec::new();
        for bank in &self.banks {
            let start = order.len();
            order.extend(bank.iter());
            lines.push(format!("bank {start} {}", order.len()));
        }
        order.extend(
            (0..self.unit_count).filter(|&unit| !self.banks.iter().any(|bank| bank.overlaps(Units::single(unit)))),
        );
        for reg in &self.registers {
            let units = (0..order.len()).filter(|&number| reg.units.overlaps(Units::single(order[number])));
            let units = units.fold(Units::NONE, |all, number| all | Units::single(number));
            let parts = reg.parts.iter().map(|(sub, part)| format!(" {sub}:{}", self.registers[*part].name));
            lines.push(format!("reg {} {} {:x}{}", reg.name, reg.bits, units.0, parts.collect::<String>()));
        }
    }

    fn class_lines(&self, lines: &mut Vec<String>) {
        for class in &self.classes {
            let bytes = self.registers[class.members[0]].bits.div_ceil(8);
            let align = bytes.next_power_of_two().min(MAX_SPILL_ALIGN);
            let supersets = self.classes.iter().filter(|other| other.set.is_superset(&class.set));
            let widest =
                supersets.fold(class, |best, other| if other.set.len() > best.set.len() { other } else { best });
            let members = self.joined(class.members.iter().copied(), " ");
            lines.push(format!("class {} {bytes} {align} 0 {} {bytes} {members}", class.name, widest.name));
            lines.push(format!("spill {bytes} {bytes} {align} {{reg}} = RELOAD {{slot}} | SPILL {{reg}}, {{slot}}"));
        }
    }
}
