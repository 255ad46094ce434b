//! Where each machine's MIR needs special care: what LLVM's printer gets wrong, and what llc cannot resume.

use super::Target;

/// The quirks of one target's MIR.
#[derive(Debug)]
pub(crate) struct Dialect {
    /// The data comes from LLVM, so an opcode that it lacks is a mistake.
    pub lists_every_opcode: bool,
    /// A file that names no target may be taken for this one.
    pub can_be_inferred: bool,
    /// Words that tell this target from the other one that has the same opcodes and registers.
    pub signs: &'static [&'static str],
    /// Taken over that other target when neither shows a sign, as llc takes its host.
    pub is_assumed: bool,
    /// How the opcodes that push call arguments begin.
    pub pushes: &'static [&'static str],
    /// How the opcodes begin that come with a note about the frame, which MIR omits.
    pub noted_opcodes: &'static [&'static str],
    /// How the function attributes begin that come with such a note.
    pub noted_attributes: &'static [&'static str],
    /// A call that clobbers the frame or base pointer comes with such a note.
    pub notes_clobbered_pointers: bool,
    /// A stack object below the incoming stack pointer lies in a save area whose size MIR omits.
    pub omits_save_area: bool,
    /// MIR omits that a variable-sized object is probed, without which the fixed frame is not probed either.
    pub omits_dynamic_probes: bool,
    /// MIR omits the size of a jump table's entries.
    pub omits_table_entry_size: bool,
    /// Words that show that writable data is addressed from a reserved register.
    pub rwpi_signs: &'static [&'static str],
    /// How the loads and stores begin whose offset counts bytes. The others count in units of at most their size.
    pub unscaled_accesses: &'static [&'static str],
    /// The frame holds the locals in their order, and none is moved into a gap.
    pub keeps_object_order: bool,
    /// How the classes begin that an earlier run of LLVM's allocator serves, with passes of its own.
    pub early_classes: &'static [&'static str],
    /// How the opcodes begin whose functions the plugin leaves to LLVM: those that the earlier run's passes rewrite,
    /// and x86's argument pointer, which the prologue sets before it has saved any register.
    pub llvm_only_opcodes: &'static [&'static str],
    /// Opcodes printed without the definition of the flags register that the parser demands, and that register.
    pub omitted_flag_definitions: Option<(&'static [&'static str], &'static str)>,
    /// The machine outliner, which `minsize` turns on, miscompiles after a restart.
    pub outliner_breaks: bool,
    /// llc fails its own verifier if it predicates a `dead` definition and then another of the same register.
    pub omits_dead_values: bool,
}

const PLAIN: Dialect = Dialect {
    lists_every_opcode: true,
    can_be_inferred: true,
    signs: &[],
    is_assumed: false,
    pushes: &[],
    noted_opcodes: &[],
    noted_attributes: &["split-stack"],
    notes_clobbered_pointers: false,
    omits_save_area: false,
    omits_dynamic_probes: false,
    omits_table_entry_size: false,
    rwpi_signs: &[],
    unscaled_accesses: &[],
    keeps_object_order: false,
    early_classes: &[],
    llvm_only_opcodes: &[],
    omitted_flag_definitions: None,
    outliner_breaks: false,
    omits_dead_values: false,
};

const DESCRIBED: Dialect = Dialect { lists_every_opcode: false, can_be_inferred: false, ..PLAIN };

const X86: Dialect = Dialect {
    pushes: &["PUSH16", "PUSH32", "PUSH64"],
    noted_opcodes: &["RDFLAGS", "WRFLAGS", "PLEA"],
    notes_clobbered_pointers: true,
    early_classes: &["tile"],
    llvm_only_opcodes: &["PLDTILECFG", "PLEA"],
    ..PLAIN
};

const X86_64: Dialect = Dialect { signs: &["gr64", "$rsp", "csr_64"], is_assumed: true, ..X86 };

const I386: Dialect = Dialect { signs: &["$esp", "csr_32", "%fixed-stack"], ..X86 };

const THUMB2: Dialect = Dialect {
    omits_save_area: true,
    rwpi_signs: &["arm-sbrel", "(SBREL)"],
    unscaled_accesses: &["t2"],
    omitted_flag_definitions: Some((&["t2ADCr", "t2SBCr"], "$cpsr")),
    outliner_breaks: true,
    omits_dead_values: true,
    ..PLAIN
};

// Its instructions are all Thumb-2's too.
const THUMB1: Dialect = Dialect { can_be_inferred: false, ..THUMB2 };

const RISCV: Dialect = Dialect {
    unscaled_accesses: &[""],
    keeps_object_order: true,
    omits_dynamic_probes: true,
    early_classes: &["vr", "vm"],
    llvm_only_opcodes: &["PseudoV"],
    ..PLAIN
};

const RISCV32: Dialect = Dialect { signs: &["riscv32"], ..RISCV };

const RISCV64: Dialect = Dialect { signs: &[" LD ", " SD ", " LWU ", "ADDW ", "ADDIW ", "SUBW ", "MULW "], ..RISCV };

// Memory tagging, the matrix extension's modes, and the convention for scalable vectors.
const AARCH64: Dialect = Dialect {
    noted_opcodes: &["IRGstack", "MSRpstatePseudo", "MSRpstatesvcr"],
    noted_attributes: &["aarch64_", "scalable_signature"],
    omits_save_area: true,
    omits_table_entry_size: true,
    unscaled_accesses: &["LDUR", "STUR"],
    ..PLAIN
};

impl Target {
    /// The quirks of this target's MIR.
    #[inline]
    pub(crate) fn dialect(&self) -> &'static Dialect {
        match self.name() {
            "x86-64" => &X86_64,
            "i386" => &I386,
            "thumb2" => &THUMB2,
            "thumb1" => &THUMB1,
            "riscv32" => &RISCV32,
            "riscv64" => &RISCV64,
            "aarch64" => &AARCH64,
            _ => &DESCRIBED,
        }
    }
}
