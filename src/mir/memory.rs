//! What an instruction's memory operands say: `(dereferenceable load (s32) from %ir.p, align 8)`.

use super::cursor::Cursor;

/// The accesses of one instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Accesses {
    pub loads: u8,
    pub stores: u8,
}

/// The text inside each operand's parentheses, and whatever follows it.
fn operands(memory: &str) -> impl Iterator<Item = Cursor<'_>> {
    let bytes = memory.as_bytes();
    let opens_operand = move |&at: &usize| at == 0 || memory[..at].trim_ascii_end().ends_with("),");
    memchr::memchr_iter(b'(', bytes).filter(opens_operand).map(|at| Cursor { text: memory, at: at + 1 })
}

/// The words before an operand's size, such as `volatile` and `load`.
fn leading_words<'a, 'c>(cursor: &'c mut Cursor<'a>) -> impl Iterator<Item = &'a str> + use<'a, 'c> {
    std::iter::from_fn(move || {
        let start = cursor.at;
        if cursor.peek() == b'"' {
            cursor.skip_quoted();
        } else {
            cursor.word();
        }
        let word = cursor.since(start);
        cursor.skip_blanks();
        Some(word).filter(|word| !matches!(*word, "" | "from" | "into" | "on"))
    })
}

impl Accesses {
    pub fn of(memory: &str) -> Self {
        let mut accesses = Self::default();
        for mut operand in operands(memory) {
            for word in leading_words(&mut operand) {
                accesses.loads = accesses.loads.saturating_add(u8::from(word == "load"));
                accesses.stores = accesses.stores.saturating_add(u8::from(word == "store"));
            }
        }
        accesses
    }
}

/// A load that gives the same result wherever it is repeated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ConstantLoad {
    /// The incoming stack object that it reads. It is steady only if that object is.
    pub fixed_object: Option<u32>,
    /// The size read; zero if unknown.
    pub bytes: u32,
    pub align: u32,
}

impl ConstantLoad {
    /// Recognises a lone, unordered load from a constant table, invariant memory or an incoming stack object.
    pub fn of(memory: &str) -> Option<Self> {
        let mut cursor = Cursor { text: memory, at: 1 };
        let (mut invariant, mut dereferenceable) = (false, false);
        for word in leading_words(&mut cursor) {
            match word {
                "invariant" => invariant = true,
                "dereferenceable" => dereferenceable = true,
                "load" | "non-temporal" => {}
                _ => return None,
            }
        }
        let bytes = bits(&mut cursor).unwrap_or(0) / 8;
        cursor.skip_blanks();
        cursor.eat_str("from ");
        let fixed_object = if cursor.eat_str("%fixed-stack.") { cursor.number() } else { None };
        let is_constant = fixed_object.is_some() || matches!(cursor.word(), "constant-pool" | "got" | "jump-table");
        if !(is_constant || invariant && dereferenceable) || operands(memory).count() != 1 {
            return None;
        }
        let stated = memory.find(", align ").and_then(|at| Cursor { text: memory, at: at + 8 }.number());
        Some(Self { fixed_object, bytes, align: stated.unwrap_or(bytes) })
    }
}

/// For each access, the text from what it names on; empty if it names nothing.
pub(super) fn places(memory: &str) -> impl Iterator<Item = &str> {
    operands(memory).map(|mut cursor| {
        cursor.skip_while(|byte| byte != b'(');
        cursor.skip_while(|byte| byte != b')');
        let is_named = [") from ", ") into ", ") on "].into_iter().any(|word| cursor.eat_str(word));
        if is_named { &memory[cursor.at..] } else { "" }
    })
}

/// The bytes that the first access moves, if it says.
pub(super) fn first_size(memory: &str) -> Option<u32> {
    let mut cursor = operands(memory).next()?;
    leading_words(&mut cursor).for_each(drop);
    Some(bits(&mut cursor)?.div_ceil(8))
}

/// Steps over a type such as `(s64)` or `(<4 x s32>)`, and gives its size.
fn bits(cursor: &mut Cursor) -> Option<u32> {
    cursor.eat(b'(').then_some(())?;
    let mut inside = Cursor { text: cursor.take_while(|byte| byte != b')'), at: 0 };
    cursor.eat(b')');
    let lanes = if inside.eat(b'<') { inside.number().filter(|_| inside.eat_str(" x "))? } else { 1 };
    inside.eat(b's').then_some(())?;
    inside.number()?.checked_mul(lanes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_access() {
        let count = |text| (Accesses::of(text).loads, Accesses::of(text).stores);
        assert_eq!(count("(store (s32) into %ir.load, !tbaa !3), (volatile load (s32) from %ir.store)"), (1, 1));
        assert_eq!(count("(load store seq_cst (s64) on %ir.p)"), (1, 1));
        assert_eq!(count("(load (s32)), (load (s32))"), (2, 0));
        assert_eq!(count("(\"strided\" load unknown-size from %ir.load )"), (1, 0));
        assert_eq!(count(""), (0, 0));
    }

    #[test]
    fn only_unchanging_memory_is_steady() {
        let pool = ConstantLoad::of("(load (<4 x s32>) from constant-pool, align 4)");
        assert_eq!(pool, Some(ConstantLoad { fixed_object: None, bytes: 16, align: 4 }));
        assert_eq!(ConstantLoad::of("(load (s64) from %fixed-stack.2)").unwrap().fixed_object, Some(2));
        assert!(ConstantLoad::of("(dereferenceable invariant load (s64) from @table)").is_some());
        for text in ["(invariant load (s8) from %ir.p)", "(volatile load (s8) from got)", "(load (s8) from @got)"] {
            assert_eq!(ConstantLoad::of(text), None, "{text}");
        }
    }
}
