//! The data's `set` and `option` lines, decoded once. An unknown key is a fault of the data.

use bitflags::bitflags;

use super::text::{Words, known};
use super::{ClassId, Opcode, Reg, Target, Units};

/// What holds for every function of a target.
#[derive(Debug, Default)]
pub(crate) struct TargetSettings {
    /// The triple for functions that name none.
    pub triple: &'static str,
    pub main_class: ClassId,
    /// The stack pointer and its like: always reserved, never clobbered.
    pub fixed: Units,
    pub stack_pointer: Option<Reg>,
    /// The register that holds the return address.
    pub link: Option<Reg>,
    /// The condition flags, if short encodings overwrite them.
    pub flags: Option<Reg>,
    /// What the C convention saves.
    pub standard_saved: Vec<Reg>,
    /// The MIR of an unconditional jump, before and after its block.
    pub jump: (&'static str, &'static str),
    /// The operands of an address that follow its stack object.
    pub after_slot: &'static str,
    /// How llc's flag for reserving registers begins.
    pub limit_flag: &'static str,
    /// The call masks that arguments and results leave.
    pub dynamic_masks: Vec<&'static str>,
    /// The calls whose symbol is the code that runs; all if it is empty.
    direct_calls: Vec<Opcode>,
    /// The classes whose copies have sizes of their own.
    pub copy_classes: Vec<ClassId>,
    /// Registers are saved by plain stores, so the stack pointer must move first.
    pub saves_need_frame: bool,
    /// A call needs an odd number of pushes, so an even number is padded with one more. Leaves need no frame for slots.
    pub pads_with_push: bool,
    pub bytes: TypicalBytes,
}

/// The usual sizes of instructions, and of what allocation adds.
#[derive(Clone, Copy, Debug, Default)]
pub struct TypicalBytes {
    /// An instruction whose size is not stated.
    pub instruction: u32,
    /// The jump that ends a split edge.
    pub jump: u32,
    /// A move between registers.
    pub copy: u32,
    /// A spill or a reload.
    pub transfer: u32,
    /// Moving the stack pointer and moving it back, as the first slot or local needs.
    pub frame: u32,
    /// Saving and restoring a register.
    pub save: u32,
    /// What the first register takes besides.
    pub first_save: u32,
    /// What a register takes besides if it is not cheap.
    pub costly_save: u32,
    /// What the first such register takes besides.
    pub first_costly_save: u32,
}

impl TargetSettings {
    pub(super) fn decode(target: &Target, lines: &[Words]) -> Self {
        let mut settings = Self::default();
        for mut words in lines.iter().copied() {
            match words.word() {
                "triple" => settings.triple = words.0,
                "main-class" => settings.main_class = target.known_class(words.0),
                "fixed" => settings.fixed = target.units_of(target.reg_list(words)),
                "stack-pointer" => settings.stack_pointer = Some(target.known_reg(words.0)),
                "link" => settings.link = Some(target.known_reg(words.0)),
                "flags" => settings.flags = Some(target.known_reg(words.0)),
                "standard-saved" => settings.standard_saved = target.reg_list(words),
                "jump" => settings.jump = known(words.0.split_once("{block}"), words.0),
                "after-slot" => settings.after_slot = words.0,
                "limit-flag" => settings.limit_flag = words.0,
                "dynamic-masks" => settings.dynamic_masks = words.collect(),
                "direct-calls" => settings.direct_calls = words.map(|name| target.known_opcode(name)).collect(),
                "copy-classes" => settings.copy_classes = words.map(|name| target.known_class(name)).collect(),
                "usual-bytes" => settings.bytes.instruction = words.number(),
                "jump-bytes" => settings.bytes.jump = words.number(),
                "copy-bytes" => settings.bytes.copy = words.number(),
                "transfer-bytes" => settings.bytes.transfer = words.number(),
                "frame-bytes" => settings.bytes.frame = words.number(),
                "saves-need-frame" => settings.saves_need_frame = true,
                "pads-with-push" => settings.pads_with_push = true,
                "first-save-bytes" => settings.bytes.first_save = words.number(),
                "save-bytes" => settings.bytes.save = words.number(),
                "costly-save-bytes" => settings.bytes.costly_save = words.number(),
                "first-costly-save-bytes" => settings.bytes.first_costly_save = words.number(),
                key => known(None, key),
            }
        }
        settings
    }

    /// Whether the symbol of a call with this opcode is the code that runs.
    pub fn is_direct_call(&self, opcode: Opcode) -> bool {
        self.direct_calls.is_empty() || self.direct_calls.contains(&opcode)
    }
}

bitflags! {
    /// The extensions that bring shorter encodings.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Extensions: u8 {
        const ZCA = 1;
        const ZCB = 1 << 1;
        const ZCF = 1 << 2;
        /// Forms that are slower, so that only `minsize` functions get them.
        const MINSIZE = 1 << 3;
    }
}

impl Extensions {
    pub(super) fn known(name: &str) -> Self {
        known(Self::from_name(&name.to_ascii_uppercase()), name)
    }
}

/// What depends on the function.
#[derive(Clone, Debug, Default)]
pub(crate) struct MachineOptions {
    /// LLVM's price for the first use of a callee-saved register, in 1/16384 of the entry frequency.
    pub first_saved_use_cost: u32,
    /// LLVM hints a destination to share its source's register, to allow a compressed form.
    pub hints_short_forms: bool,
    /// The prologue stays in the entry block.
    pub no_shrink_wrap: bool,
    /// The parts of a tuple live and die one by one.
    pub tracks_lanes: bool,
    /// The registers whose halves an opcode with a `pair` wants.
    pub pair_class: Option<ClassId>,
    /// Arguments and results leave the saved list.
    pub dynamic_list: bool,
    pub extensions: Extensions,
    /// No pass after allocation writes these unless the code does.
    pub keepable: Vec<Reg>,
    /// But the first of these that a return does not read is written.
    pub epilogue_scratch: Vec<Reg>,
    /// Nothing is keepable on other processors, in a larger frame or in a longer function.
    pub keeping_cpus: Option<Vec<&'static str>>,
    pub reachable_frame: Option<usize>,
    pub reachable_instructions: Option<usize>,
}

impl MachineOptions {
    /// Takes one `option` line.
    pub(super) fn set(&mut self, target: &Target, mut words: Words) {
        match words.word() {
            "first-saved-use-cost" => self.first_saved_use_cost = words.number(),
            "hints-short-forms" => self.hints_short_forms = true,
            "no-shrink-wrap" => self.no_shrink_wrap = true,
            "tracks-lanes" => self.tracks_lanes = true,
            "pair-class" => self.pair_class = Some(target.known_class(words.word())),
            "dynamic-list" => self.dynamic_list = true,
            "extension" => self.extensions |= Extensions::known(words.0),
            "keepable" => self.keepable = target.reg_list(words),
            "epilogue-scratch" => self.epilogue_scratch = target.reg_list(words),
            "keeping-cpus" => self.keeping_cpus = Some(words.collect()),
            "reachable-frame" => self.reachable_frame = Some(words.number()),
            "reachable-instructions" => self.reachable_instructions = Some(words.number()),
            key => known(None, key),
        }
    }
}
