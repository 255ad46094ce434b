//! Looks up an instruction's names in the target, the header and the IR module.

use std::sync::Arc;

use memchr::memmem;

use super::cursor::offset_in;
use super::error::{Read, fail, still_ssa};
use super::header::{self, Header};
use super::lex::{Kind, Line, Token};
use super::memory::ConstantLoad;
use super::parsed::MaskText;
use super::pointers::Pointers;
use super::symbols::{self, Symbols};
use crate::ir::{Call, OperandFlags, OperandSpec, Place, SteadyLoad};
use crate::target::{Machine, Opcode, SubIndex, Target, Units};

/// The C library's functions that return twice, for files that declare nothing.
const RETURNING_TWICE: [&str; 7] = ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "savectx", "vfork", "getcontext"];

/// What every instruction of a function is read against.
pub(super) struct Context<'a> {
    pub document: &'a str,
    pub target: &'static Target,
    pub header: &'a Header,
    symbols: &'a Symbols,
    pub machine: Arc<Machine>,
    pub pointers: Pointers<'a>,
    /// A tail call's arguments may replace incoming ones that the header calls immutable.
    overwrites_arguments: bool,
}

impl<'a> Context<'a> {
    pub fn new(
        document: &'a str,
        machine: &Arc<Machine>,
        header: &'a Header,
        symbols: &'a Symbols,
        ir: &'a str,
    ) -> Self {
        let overwrites_arguments = header.frame.has_tail_call
            && !header.frame.immutable_objects.is_empty()
            && memmem::find(document.as_bytes(), b"into %fixed-stack").is_some();
        Self {
            document,
            target: machine.target(),
            header,
            symbols,
            machine: machine.clone(),
            pointers: Pointers::new(ir),
            overwrites_arguments,
        }
    }

    #[inline]
    pub fn opcode(&self, line: &Line) -> Read<Opcode> {
        let (name, at) = (line.opcode, line.span.start as usize);
        if matches!(name, "PHI" | "REG_SEQUENCE" | "INSERT_SUBREG" | "EXTRACT_SUBREG") || name.starts_with("G_") {
            return still_ssa(at, format_args!("it has {name}"));
        }
        let may_be_unlisted = || self.header.is_from_older_llvm || !self.target.dialect().lists_every_opcode;
        let unlisted = || may_be_unlisted().then(|| self.target.unknown_opcode(name))?;
        match self.target.opcode_by_name(name).or_else(unlisted) {
            Some(opcode) => Ok(opcode),
            None => fail(at, "unknown opcode", format_args!("{} has no opcode {name}", self.target.name())),
        }
    }

    pub fn sub_index(&self, name: &str) -> Read<SubIndex> {
        match self.target.sub_index_by_name(name) {
            Some(sub) => Ok(sub),
            None => {
                let detail = format_args!("{} has no sub-register `{name}`", self.target.name());
                fail(offset_in(self.document, name), "unknown sub-register", detail)
            }
        }
    }

    pub fn clobbers(&self, token: &Token) -> Read<Units> {
        let text = &self.document[token.span.range()];
        let Kind::Mask(name) = token.kind else {
            return Ok(self.target.custom_mask(&header::registers_in(self.document, text, self.target)?));
        };
        match self.target.mask_by_name(name) {
            Some(clobbers) => Ok(clobbers),
            None => {
                let detail = format_args!("`{name}` is neither an operand nor a call mask of {}", self.target.name());
                fail(token.span.start as usize, "unknown call mask", detail)
            }
        }
    }

    /// What a call with `mask` clobbers. Some conventions add the registers of its arguments and results.
    pub fn dynamic_mask(&self, mask: MaskText, operands: &[OperandSpec]) -> Units {
        if !self.target.settings().dynamic_masks.contains(&&self.document[mask.span.range()]) {
            return mask.clobbers;
        }
        let passed = operands.iter().filter(|operand| operand.flags.contains(OperandFlags::IMPLICIT));
        let passed = passed.filter_map(|operand| if let Place::Reg(reg) = operand.place { Some(reg) } else { None });
        let passed = passed.filter(|&reg| !self.machine.is_reserved(reg));
        mask.clobbers | self.target.aliases(self.target.units_of(passed))
    }

    pub fn call(&self, clobbers: Units, symbol: Option<&str>) -> Call {
        let callee: Option<Box<str>> = symbol.map(|symbol| symbols::decode(symbol).into());
        let returns_twice = match &callee {
            Some(callee) => self.symbols.returns_twice(callee) || RETURNING_TWICE.contains(&&**callee),
            None => self.header.calls_returns_twice,
        };
        Call { clobbers, callee, returns_twice }
    }

    pub fn steady_load(&self, line: &Line) -> Option<SteadyLoad> {
        let is_immutable =
            |id| !self.overwrites_arguments && self.header.frame.immutable_objects.binary_search(&id).is_ok();
        let ConstantLoad { fixed_object, bytes, align } = ConstantLoad::of(line.memory)?;
        fixed_object.is_none_or(is_immutable).then_some(SteadyLoad { bytes, align })
    }
}
