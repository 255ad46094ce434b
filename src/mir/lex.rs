//! Splits one instruction into its opcode, operands and trailers, without looking any name up.
//!
//! ```text
//! undef %5.lo:wide = nsw OP killed $r1, 4, implicit-def dead $flags, debug-location !7 :: (load (s32) from %ir.p)
//! '---- operand ---'     |  '------------- operands --------------'  '--- trailer ---'    '------ memory ------'
//! ```

use bitflags::bitflags;

use super::cursor::Cursor;
use super::error::{Read, malformed};
use crate::index::Span;

bitflags! {
    /// The keywords around a register operand.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(super) struct Marks: u16 {
        /// Written, whether by a keyword or by standing before `=`.
        const DEF = 1;
        /// Stands before `=`.
        const RESULT = 1 << 1;
        const IMPLICIT = 1 << 2;
        const DEAD = 1 << 3;
        const KILLED = 1 << 4;
        const UNDEF = 1 << 5;
        const EARLY = 1 << 6;
        const INTERNAL = 1 << 7;
        const RENAMABLE = 1 << 8;
        const DEBUG = 1 << 9;
    }
}

impl Marks {
    #[inline]
    fn of_keyword(word: &str) -> Option<Self> {
        Some(match word {
            "implicit" => Self::IMPLICIT,
            "implicit-def" => Self::IMPLICIT | Self::DEF,
            "def" => Self::DEF,
            "dead" => Self::DEAD,
            "killed" => Self::KILLED,
            "undef" => Self::UNDEF,
            "early-clobber" => Self::EARLY,
            "internal" => Self::INTERNAL,
            "renamable" => Self::RENAMABLE,
            "debug-use" => Self::DEBUG,
            _ => return None,
        })
    }

    /// Prints the keywords, each followed by a space.
    #[inline]
    pub fn print(self, out: &mut String) {
        if self.contains(Self::IMPLICIT) {
            out.push_str(if self.contains(Self::DEF) { "implicit-def " } else { "implicit " });
        } else if self & (Self::DEF | Self::RESULT) == Self::DEF {
            out.push_str("def ");
        }
        let mut keyword = |mark, word| {
            if self.contains(mark) {
                out.push_str(word);
            }
        };
        keyword(Self::INTERNAL, "internal ");
        keyword(Self::DEAD, "dead ");
        keyword(Self::KILLED, "killed ");
        keyword(Self::UNDEF, "undef ");
        keyword(Self::EARLY, "early-clobber ");
        keyword(Self::RENAMABLE, "renamable ");
    }
}

/// A register as written. Absent parts are empty.
#[derive(Clone, Copy, Debug)]
pub(super) struct Register<'a> {
    pub marks: Marks,
    pub is_virtual: bool,
    pub name: &'a str,
    pub sub: &'a str,
    pub class: &'a str,
    /// The position in a `(tied-def N)` suffix.
    pub tied: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind<'a> {
    Register(Register<'a>),
    /// A number, if it fits in 32 bits with its sign.
    Immediate(Option<i32>),
    Block(u32),
    Stack(u32),
    FixedStack,
    PoolEntry,
    JumpTable(u32),
    /// A global or an external symbol, without its sigil.
    Symbol(&'a str),
    /// A bare name, which can only be a call mask.
    Mask(&'a str),
    /// A list of preserved registers.
    CustomMask,
    /// `$noreg`, and whatever else allocation ignores.
    Other,
}

/// One operand. A register's span leaves out its `(tied-def N)`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub span: Span,
    pub kind: Kind<'a>,
}

/// One instruction. It is reused from line to line, so that reading does not allocate.
#[derive(Debug, Default)]
pub(super) struct Line<'a> {
    /// Everything but a closing comment or a bundle's brace.
    pub span: Span,
    pub opcode: &'a str,
    pub operands: Vec<Token<'a>>,
    /// Where the last operand ends, or the opcode if none follows it.
    pub operands_end: usize,
    /// Where the trailers end.
    pub trailers_end: usize,
    /// The memory operands, after `::`.
    pub memory: &'a str,
    pub raises_no_exception: bool,
    pub has_target_flags: bool,
    /// It defines or names a label, or carries something else that must not be duplicated.
    pub is_unique: bool,
    pub opens_bundle: bool,
}

impl<'a> Line<'a> {
    /// Reads the instruction at `cursor`, and leaves the cursor on the same line.
    pub fn read(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        let start = cursor.at;
        self.operands.clear();
        (self.raises_no_exception, self.has_target_flags, self.is_unique) = (false, false, false);
        self.results(cursor)?;
        self.opcode(cursor)?;
        (self.operands_end, self.trailers_end) = (cursor.at, cursor.at);
        cursor.skip_blanks();
        if !matches!(cursor.peek(), b'\n' | b';' | b':' | b'{' | b'}') {
            self.operand_list(cursor)?;
        }
        let mut end = self.trailers_end;
        self.memory = "";
        if cursor.eat_str("::") {
            self.memory = memory_operands(cursor)?;
            end = super::cursor::offset_in(cursor.text, self.memory) + self.memory.len();
        }
        self.span = Span::new(start, end);
        self.opens_bundle = cursor.eat(b'{');
        cursor.skip_blanks();
        match cursor.peek() {
            b'\n' | b';' | b'}' => Ok(()),
            _ => malformed(cursor.at, format_args!("expected a comma, found {}", cursor.excerpt())),
        }
    }

    /// Whether an operand stands after the opcode.
    pub fn has_arguments(&self) -> bool {
        let is_result = |token: &Token| matches!(token.kind, Kind::Register(r) if r.marks.contains(Marks::RESULT));
        self.operands.last().is_some_and(|last| !is_result(last))
    }

    fn results(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        loop {
            let start = cursor.at;
            let marks = keywords(cursor);
            if self.operands.is_empty() && marks.is_empty() && !matches!(cursor.peek(), b'%' | b'$') {
                return Ok(());
            }
            self.register(cursor, start, marks | Marks::DEF | Marks::RESULT)?;
            cursor.skip_blanks();
            let is_last = cursor.eat(b'=');
            if !is_last && !cursor.eat(b',') {
                return malformed(cursor.at, format_args!("expected `=`, found {}", cursor.excerpt()));
            }
            cursor.skip_blanks();
            if is_last {
                return Ok(());
            }
        }
    }

    fn opcode(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        loop {
            self.opcode = cursor.word();
            match self.opcode {
                "" => return malformed(cursor.at, format_args!("expected an opcode, found {}", cursor.excerpt())),
                "nofpexcept" => self.raises_no_exception = true,
                "nsw" | "nuw" | "nusw" | "exact" | "disjoint" | "nneg" | "samesign" | "inbounds" | "nnan" | "ninf"
                | "nsz" | "arcp" | "contract" | "afn" | "reassoc" | "unpredictable" | "nomerge" | "noconvergent"
                | "frame-setup" | "frame-destroy" => {}
                _ => return Ok(()),
            }
            cursor.skip_blanks();
        }
    }

    fn operand_list(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        loop {
            let count = self.operands.len();
            self.operand(cursor)?;
            self.trailers_end = cursor.at;
            if self.operands.len() > count {
                self.operands_end = cursor.at;
            }
            cursor.skip_blanks();
            if cursor.peek() == b'/' {
                skip_operand(cursor);
                cursor.skip_blanks();
            }
            if !cursor.eat(b',') {
                return Ok(());
            }
            cursor.skip_blanks();
        }
    }

    #[inline]
    fn operand(&mut self, cursor: &mut Cursor<'a>) -> Read<()> {
        let start = cursor.at;
        let marks = keywords(cursor);
        if cursor.peek() == b't' && cursor.eat_str("target-flags(") {
            cursor.skip_while(|byte| byte != b')' && byte != b'\n');
            cursor.eat(b')');
            cursor.skip_blanks();
            self.has_target_flags = true;
        }
        let kind = match cursor.peek() {
            b'$' => return self.register(cursor, start, marks),
            b'%' => match reference(cursor) {
                Some(kind) => kind,
                None => return self.register(cursor, start, marks),
            },
            _ if !marks.is_empty() => return self.register(cursor, start, marks),
            b'0'..=b'9' | b'-' => immediate(cursor),
            b'@' | b'&' => Kind::Symbol(symbol(cursor)),
            b'\n' | b',' | b';' => {
                return malformed(cursor.at, format_args!("expected an operand, found {}", cursor.excerpt()));
            }
            _ => match self.keyword_operand(cursor) {
                Some(kind) => kind,
                None => {
                    skip_operand(cursor);
                    return Ok(());
                }
            },
        };
        if !matches!(cursor.peek(), b',' | b'\n') {
            skip_operand(cursor);
        }
        self.operands.push(Token { span: Span::new(start, cursor.at), kind });
        Ok(())
    }

    /// An operand that starts with no sigil, or `None` for a trailer.
    fn keyword_operand(&mut self, cursor: &mut Cursor<'a>) -> Option<Kind<'a>> {
        self.is_unique |= cursor.rest().starts_with(b"<mcsymbol");
        match cursor.word() {
            "debug-location" | "debug-instr-number" | "mmra" => None,
            "pre-instr-symbol"
            | "post-instr-symbol"
            | "heap-alloc-marker"
            | "pcsections"
            | "cfi-type"
            | "deactivation-symbol" => {
                self.is_unique = true;
                None
            }
            "CustomRegMask" => Some(Kind::CustomMask),
            "" | "_" => Some(Kind::Other),
            word => {
                let mut after = *cursor;
                after.skip_blanks();
                let stands_alone = matches!(after.peek(), b',' | b'\n' | b';' | b':' | b'{' | b'}');
                Some(if stands_alone { Kind::Mask(word) } else { Kind::Other })
            }
        }
    }

    #[inline]
    fn register(&mut self, cursor: &mut Cursor<'a>, start: usize, marks: Marks) -> Read<()> {
        let is_virtual = cursor.eat(b'%');
        let name = if is_virtual || cursor.eat(b'$') { cursor.name() } else { "" };
        if name.is_empty() {
            return malformed(cursor.at, format_args!("expected a register, found {}", cursor.excerpt()));
        }
        let sub = if cursor.eat(b'.') { cursor.name() } else { "" };
        let class = class_after(cursor);
        let span = Span::new(start, cursor.at);
        let tied = suffix(cursor);
        let kind = if !is_virtual && name == "noreg" {
            Kind::Other
        } else {
            Kind::Register(Register { marks, is_virtual, name, sub, class, tied })
        };
        self.operands.push(Token { span, kind });
        Ok(())
    }
}

#[inline]
fn keywords(cursor: &mut Cursor) -> Marks {
    if matches!(cursor.peek(), b'd' | b'e' | b'i' | b'k' | b'r' | b'u') { any_keywords(cursor) } else { Marks::empty() }
}

fn any_keywords(cursor: &mut Cursor) -> Marks {
    // Most are these, as llc prints them.
    let mut marks = Marks::empty();
    if cursor.eat_str("implicit-def ") {
        marks = Marks::IMPLICIT | Marks::DEF;
    } else if cursor.eat_str("implicit ") {
        marks = Marks::IMPLICIT;
    }
    marks.set(Marks::DEAD, cursor.eat_str("dead "));
    marks.set(Marks::KILLED, cursor.eat_str("killed "));
    cursor.skip_blanks();
    while matches!(cursor.peek(), b'd' | b'e' | b'i' | b'k' | b'r' | b'u') {
        let mut after = *cursor;
        let Some(mark) = Marks::of_keyword(after.word()) else { break };
        marks |= mark;
        after.skip_blanks();
        *cursor = after;
    }
    marks
}

/// Steps over a register's `:class`, which may have blanks round its colon.
#[inline]
fn class_after<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    if matches!(cursor.peek(), b',' | b'\n') {
        return "";
    }
    let mut after = *cursor;
    after.skip_blanks();
    if after.ahead(1) == b':' || !after.eat(b':') {
        return "";
    }
    after.skip_blanks();
    *cursor = after;
    cursor.name()
}

/// Steps over a register's tie or type, and gives the tie.
#[inline]
fn suffix(cursor: &mut Cursor) -> Option<u32> {
    if cursor.peek() == b' ' && cursor.ahead(1) == b'(' {
        cursor.at += 1;
    }
    if !cursor.eat(b'(') {
        return None;
    }
    let is_tie = cursor.word() == "tied-def";
    cursor.skip_blanks();
    let position = cursor.number();
    cursor.skip_while(|byte| byte != b')' && byte != b'\n');
    cursor.eat(b')');
    position.filter(|_| is_tie)
}

/// An operand that starts with `%`, unless it is a virtual register.
#[inline]
fn reference<'a>(cursor: &mut Cursor<'a>) -> Option<Kind<'a>> {
    if cursor.ahead(1).is_ascii_digit() {
        return None;
    }
    let mut after = Cursor { at: cursor.at + 1, ..*cursor };
    let table = after.name();
    if !after.eat(b'.') {
        return None;
    }
    let kind = match table {
        "bb" => Kind::Block(after.number()?),
        "stack" => Kind::Stack(after.number()?),
        "jump-table" => Kind::JumpTable(after.number()?),
        "fixed-stack" => Kind::FixedStack,
        "const" => Kind::PoolEntry,
        "subreg" | "ir" | "ir-block" => Kind::Other,
        _ => return None,
    };
    *cursor = after;
    Some(kind)
}

#[inline]
fn immediate<'a>(cursor: &mut Cursor) -> Kind<'a> {
    let sign = if cursor.eat(b'-') { -1 } else { 1 };
    Kind::Immediate(cursor.number().and_then(|size| i32::try_from(sign * i64::from(size)).ok()))
}

/// The name after the sigil at `cursor`, with its quotes if it has any.
pub(super) fn symbol<'a>(cursor: &mut Cursor<'a>) -> &'a str {
    cursor.at += 1;
    let start = cursor.at;
    if cursor.peek() == b'"' {
        cursor.skip_quoted();
    } else {
        cursor.skip_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-'));
    }
    cursor.since(start)
}

/// Moves to just after the last visible byte of this operand.
fn skip_operand(cursor: &mut Cursor) {
    let (mut depth, mut end) = (0_usize, cursor.at);
    loop {
        match cursor.peek() {
            b'\n' => break,
            b',' | b';' | b'{' | b'}' if depth == 0 => break,
            b':' if depth == 0 && cursor.ahead(1) == b':' => break,
            b' ' | b'\t' => {
                cursor.at += 1;
                continue;
            }
            b'"' => cursor.skip_quoted(),
            b'/' if cursor.eat_str("/*") => {
                while cursor.peek() != b'\n' && !cursor.eat_str("*/") {
                    cursor.at += 1;
                }
            }
            byte => {
                depth = (depth + usize::from(byte == b'(')).saturating_sub(usize::from(byte == b')'));
                cursor.at += 1;
            }
        }
        end = cursor.at;
    }
    cursor.at = end;
}

fn memory_operands<'a>(cursor: &mut Cursor<'a>) -> Read<&'a str> {
    cursor.skip_blanks();
    let start = cursor.at;
    let mut memory = cursor.line();
    if !memory.ends_with(')') || memchr::memchr(b';', memory.as_bytes()).is_some() {
        cursor.at = start;
        while !matches!(cursor.peek(), b'\n' | b';' | b'{' | b'}') {
            if cursor.peek() == b'"' { cursor.skip_quoted() } else { cursor.at += 1 }
        }
        memory = cursor.since(start).trim_end();
    }
    if memory.starts_with('(') && memory.ends_with(')') {
        Ok(memory)
    } else {
        malformed(start, "a memory operand must be in parentheses")
    }
}
