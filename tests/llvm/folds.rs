//! Executes the x86-64 fold table: an instruction must do the same with an operand in memory.
//!
//! For each fold there is a function in which only the folded operand lives across code that
//! clobbers every register. overspill folds its spill or reload; LLVM's build is told not to.

use std::collections::HashSet;
use std::fmt::Write;

use overspill::target::{ClassId, Fold, Opcode, OpcodeFlags, OpcodeInfo, Target};

use crate::sandbox::{Sandbox, X86_64};

/// The driver's `cells` has one cell for each operand, then the implicit operands, then the flags.
const CELL_BYTES: usize = 64;
const FIRST_IMPLICIT_CELL: usize = 8;
const FLAGS_CELL: usize = 14;

/// Per prefix of a class's name: the opcodes that load and store it.
const MOVES: [(&str, &str, &str); 10] = [
    ("gr8", "MOV8rm", "MOV8mr"),
    ("gr16", "MOV16rm", "MOV16mr"),
    ("gr32", "MOV32rm", "MOV32mr"),
    ("gr64", "MOV64rm", "MOV64mr"),
    ("fr32", "VMOVSSrm_alt", "VMOVSSmr"),
    ("fr64", "VMOVSDrm_alt", "VMOVSDmr"),
    ("vr128", "VMOVUPSrm", "VMOVUPSmr"),
    ("vr256", "VMOVUPSYrm", "VMOVUPSYmr"),
    ("vr512", "VMOVUPSZrm", "VMOVUPSZmr"),
    ("vk", "KMOVQkm", "KMOVQmk"),
];

struct Case {
    target: &'static Target,
    info: &'static OpcodeInfo,
    fold: &'static Fold,
    wide: bool,
}

fn cell(index: usize) -> String {
    format!("$rip, 1, $noreg, @cells + {}, $noreg", index * CELL_BYTES)
}

impl Case {
    /// The class that the move opcodes take, and those opcodes.
    fn moves(&self, class: ClassId) -> Option<(&str, &str, &str)> {
        let name = self.target.class(class).name;
        let &(prefix, load, store) = MOVES.iter().find(|(prefix, ..)| name.starts_with(prefix))?;
        let needs_avx512 = matches!(prefix, "vk" | "vr512");
        (!name.contains("pair") && (self.wide || !needs_avx512)).then_some((
            if prefix == "vk" { "vk64" } else { prefix },
            load,
            store,
        ))
    }

    fn load(&self, place: &str, class: ClassId, index: usize) -> Option<String> {
        let (plain, load, _) = self.moves(class)?;
        Some(format!("    %in{index}:{plain} = {load} {}\n    {place} = COPY %in{index}\n", cell(index)))
    }

    fn store(&self, place: &str, class: ClassId, index: usize) -> Option<String> {
        let (plain, _, store) = self.moves(class)?;
        Some(format!("    %out{index}:{plain} = COPY {place}\n    {store} {}, %out{index}\n", cell(index)))
    }

    /// The function's instructions, unless an operand is of a kind that the driver cannot supply.
    fn body(&self) -> Option<String> {
        let Self { target, info, fold, .. } = self;
        let defs = usize::from(info.defs);
        let [mut early, mut before, mut after, mut late] = [const { String::new() }; 4];
        let mut operands = Vec::new();
        for (position, operand) in info.operands.iter().enumerate() {
            let Some(class) = operand.class else {
                operands.push("2".into());
                continue;
            };
            let value = operand.tied.map_or(position, |other| position.min(other.into()));
            let (place, is_folded) =
                (format!("%v{value}:{}", target.class(class).name), fold.positions >> position & 1 == 1);
            if position < defs {
                *(if is_folded { &mut late } else { &mut after }) += &self.store(&place, class, position)?;
            } else {
                *(if is_folded { &mut early } else { &mut before }) += &self.load(&place, class, position)?;
            }
            operands.push(format!(
                "{}{place}",
                if operand.early_clobber && position < defs { "early-clobber " } else { "" }
            ));
        }
        let implicit =
            info.implicit_uses.iter().map(|reg| (reg, false)).chain(info.implicit_defs.iter().map(|reg| (reg, true)));
        for (index, (&reg, written)) in (FIRST_IMPLICIT_CELL..).zip(implicit) {
            let name = target.reg(reg).name;
            operands.push(format!("implicit{} ${name}", if written { "-def" } else { "" }));
            match (name, written) {
                ("mxcsr", _) | ("eflags", false) => {}
                ("eflags", true) => writeln!(after, "    SETCCm {}, 6, implicit $eflags", cell(FLAGS_CELL)).unwrap(),
                (_, false) => before += &self.load(&format!("${name}"), self.class_of(name)?, index)?,
                (_, true) => after += &self.store(&format!("${name}"), self.class_of(name)?, index)?,
            }
        }
        let flags = format!("    CMP8mi {}, 100, implicit-def $eflags\n", cell(FLAGS_CELL));
        let (results, arguments) = (operands[..defs].join(", "), operands[defs..].join(", "));
        let instruction = format!("    {results}{} {} {arguments}\n", if defs > 0 { " =" } else { "" }, info.name);
        let clobber = "    CALL64pcrel32 @nothing, csr_noregs, implicit $rsp, implicit $ssp\n";
        Some([&early, clobber, &before, &flags, &instruction, &after, clobber, &late].concat().replace("     ", "    "))
    }

    fn class_of(&self, register: &str) -> Option<ClassId> {
        let reg = self.target.reg_by_name(register)?;
        let mut classes = MOVES.iter().filter_map(|(name, ..)| self.target.class_by_name(name));
        classes.find(|&class| self.target.class_contains(class, reg))
    }
}

/// Whether LLVM leaves some results open: a sum of operands that must share no bit, the flags after
/// clearing a register, and the unused part of a mask register after a copy.
fn is_partly_defined(opcode: &str) -> bool {
    opcode.ends_with("_DB") || opcode == "MOV32r0" || opcode.starts_with("KMOVBkk")
}

/// One function for each fold of an instruction that only computes, with the folded opcode's name.
fn functions(wide: bool) -> Vec<(&'static str, String)> {
    let target = Target::builtin("x86-64").unwrap();
    let acts = OpcodeFlags::TERMINATOR | OpcodeFlags::CALL | OpcodeFlags::LOAD | OpcodeFlags::STORE;
    let mut functions = Vec::new();
    for opcode in (0..target.opcode_count()).map(Opcode::new) {
        let info = target.opcode(opcode);
        for fold in target.folds(opcode).iter().filter(|_| !info.is(acts) && !is_partly_defined(info.name)) {
            functions
                .extend(Case { target, info, fold, wide }.body().map(|body| (target.opcode(fold.opcode).name, body)));
        }
    }
    functions
}

fn module(functions: &[(&str, String)], cpu: &str) -> String {
    let mut ir = format!(
        "--- |\n  target triple = \"x86_64-unknown-linux-gnu\"\n  attributes #0 = {{ optsize nounwind \"target-cpu\"=\"{cpu}\" }}\n"
    );
    let mut documents = String::new();
    for (number, (_, body)) in functions.iter().enumerate() {
        writeln!(ir, "  define void @f{number}() #0 {{\n    ret void\n  }}").unwrap();
        let header = "tracksRegLiveness: true\nisSSA: false\nframeInfo:\n  hasCalls: true\n  adjustsStack: true";
        writeln!(documents, "---\nname: f{number}\n{header}\nbody: |\n  bb.0:\n{body}    RET 0\n...").unwrap();
    }
    let table: Vec<_> = (0..functions.len()).map(|number| format!("ptr @f{number}, ")).collect();
    let table = format!("@functions = constant [{} x ptr] [{}ptr null]", table.len() + 1, table.concat());
    format!(
        "{ir}  {table}\n  @cells = external dso_local global i8\n  declare dso_local void @nothing()\n...\n{documents}"
    )
}

#[test]
fn folded_instructions_compute_what_their_register_forms_do() {
    let wide = is_x86_feature_detected!("avx512vl");
    let (sandbox, functions) = (Sandbox::new(), functions(wide));
    sandbox.write("in.mir", &module(&functions, if wide { "x86-64-v4" } else { "x86-64-v3" }));
    sandbox.run("overspill alloc in.mir -o out.mir");
    sandbox.run("llc-22 -O2 -start-after=virtregrewriter out.mir -filetype=obj -o ours.o");
    sandbox.run("llc-22 -O2 -start-before=greedy -disable-spill-fusing in.mir -filetype=obj -o theirs.o");
    let [ours, theirs] =
        ["ours.o", "theirs.o"].map(|object| sandbox.link_and_run(X86_64, &format!("-O2 folds_driver.c {object}")));

    let allocated = sandbox.read("out.mir");
    let results = ours.lines().zip(theirs.lines()).zip(allocated.split("\nname:").skip(1));
    let (mut executed, mut wrong) = (HashSet::new(), Vec::new());
    for (&(opcode, _), ((ours, theirs), text)) in functions.iter().zip(results) {
        if ours == "unsupported" || theirs == "unsupported" {
            continue;
        } else if ours != theirs {
            wrong.push(opcode);
        } else if text.contains(&format!(" {opcode} ")) {
            executed.insert(opcode);
        }
    }
    println!("{} folds tried, {} folded opcodes executed", functions.len(), executed.len());
    assert_eq!(wrong, [""; 0]);
    assert!(executed.len() > 1000, "{}", executed.len());
}
