//! One instruction template: MIR lines with placeholders.
//!
//! ```text
//! {inout:gpr} = ADD {inout}, {in:gpr}, {0..31*8}      %7:gpr = ADD %7, %3, 24
//! ```

use crate::target::{ClassId, Target};

/// The values that a template can name, in the order in which they are chosen.
const OPERAND_NAMES: [&str; OPERANDS] = ["inout", "in", "in2", "in3", "out", "tmp", "tmp2", "tmp3"];
pub(super) const OPERANDS: usize = 8;
/// Read and written.
pub(super) const INOUT: usize = 0;
/// The first that is only read.
pub(super) const IN: usize = 1;
/// The result. It and those after it are only written.
pub(super) const OUT: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Segment {
    Text(String),
    /// A value, followed by `suffix` (its sub-register) and, where it is first defined, its class.
    Operand {
        index: usize,
        suffix: String,
        declares: bool,
    },
    /// A random multiple of `step`, from `low` steps to `high`.
    Number {
        low: i64,
        high: i64,
        step: i64,
    },
    /// Where a branch leads.
    Block,
    /// A switch's jump table.
    Table,
    /// Where other instructions may come between a comparison and its branch.
    Gap,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Template {
    pub pieces: Vec<Segment>,
    /// The class that each named value must be in.
    pub classes: [Option<ClassId>; OPERANDS],
    pub instructions: u32,
    /// Whether its result must differ from its other inputs.
    pub early_clobber: bool,
    /// Whether one value can be both its first input and its result.
    pub updates_in_place: bool,
}

impl Template {
    pub fn parse(text: &str, target: &Target) -> Result<Self, String> {
        let mut template = Self { early_clobber: text.contains("early-clobber"), ..Self::default() };
        for line in text.lines().map(str::trim).filter(|line| !line.is_empty()) {
            if line == "{gap}" {
                template.pieces.push(Segment::Gap);
            } else {
                template.add_line(line, target)?;
            }
        }
        if template.instructions == 0 {
            return Err("the template is empty".into());
        }
        if template.classes[INOUT].is_some() && template.classes[OUT].is_some() {
            return Err("a template has one result, so it cannot name both {inout} and {out}".into());
        }
        let plain = template.instructions == 1 && !template.early_clobber && !text.contains("{out.");
        template.updates_in_place = plain || template.classes[INOUT].is_some();
        Ok(template)
    }

    fn add_line(&mut self, mut line: &str, target: &Target) -> Result<(), String> {
        self.instructions += 1;
        self.add_text("    ");
        while let Some((before, rest)) = line.split_once('{') {
            let (placeholder, after) = rest.split_once('}').ok_or("a { is never closed")?;
            self.add_text(before);
            let piece = match placeholder {
                "block" => Segment::Block,
                "table" => Segment::Table,
                "gap" => return Err("{gap} needs a line of its own".into()),
                range if range.contains("..") => number(range)
                    .ok_or_else(|| format!("{{{range}}} is not a range such as {{0..31}} or {{0..31*8}}"))?,
                operand => self.operand(operand, target)?,
            };
            self.pieces.push(piece);
            line = after;
        }
        self.add_text(line);
        self.add_text("\n");
        Ok(())
    }

    fn add_text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Segment::Text(last)) => last.push_str(text),
            _ => self.pieces.push(Segment::Text(text.into())),
        }
    }

    fn operand(&mut self, placeholder: &str, target: &Target) -> Result<Segment, String> {
        let (value, class) =
            placeholder.split_once(':').map_or((placeholder, None), |(value, class)| (value, Some(class)));
        let (name, suffix) = value.split_at(value.find('.').unwrap_or(value.len()));
        let index = OPERAND_NAMES.iter().position(|known| *known == name);
        let index = index.ok_or_else(|| format!("{{{name}}} is not one of {}", OPERAND_NAMES.join(", ")))?;
        if suffix.strip_prefix('.').is_some_and(|sub| target.sub_index_by_name(sub).is_none()) {
            return Err(format!("the target has no sub-register {suffix}"));
        }
        match (class, self.classes[index]) {
            (Some(class), None) => self.classes[index] = Some(class_named(class, target)?),
            (None, Some(_)) => {}
            _ => return Err(format!("give the class of {{{name}}} once, where it first appears")),
        }
        Ok(Segment::Operand { index, suffix: suffix.into(), declares: class.is_some() && !(IN..OUT).contains(&index) })
    }

    /// The class of its result.
    pub fn result(&self) -> Option<ClassId> {
        self.classes[INOUT].or(self.classes[OUT])
    }

    /// The class of its first input.
    pub fn first_input(&self) -> Option<ClassId> {
        self.classes[INOUT].or(self.classes[IN])
    }

    /// The classes of all that it reads.
    pub fn inputs(&self) -> impl Iterator<Item = ClassId> {
        self.classes[..OUT].iter().flatten().copied()
    }
}

pub(super) fn class_named(name: &str, target: &Target) -> Result<ClassId, String> {
    target.class_by_name(name).ok_or_else(|| format!("the target has no register class \"{name}\""))
}

fn number(range: &str) -> Option<Segment> {
    let (low, rest) = range.split_once("..")?;
    let (high, step) = rest.split_once('*').unwrap_or((rest, "1"));
    let (low, high, step): (i64, i64, i64) = (low.parse().ok()?, high.parse().ok()?, step.parse().ok()?);
    low.checked_mul(step).and(high.checked_mul(step))?;
    (low <= high).then_some(Segment::Number { low, high, step })
}
