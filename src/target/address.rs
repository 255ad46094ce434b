//! The size of an x86 address, which depends on its operands.

/// The byte that names a scale, an index and a base.
const INDEX_BYTE: u32 = 1;
const NEAR_DISPLACEMENT: u32 = 1;
const FAR_DISPLACEMENT: u32 = 4;

/// Where an opcode has the five operands of an address: base, scale, index, displacement and segment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    first: u8,
    /// Whether an immediate follows, so that the instruction's last number is not the displacement.
    pub(super) has_immediate: bool,
}

impl Address {
    pub(super) fn at(first: u8) -> Self {
        Self { first, has_immediate: false }
    }

    /// The bytes after the opcode that address a stack object at `offset`, or a constant if there is none.
    pub fn object_bytes(offset: Option<i32>) -> u32 {
        INDEX_BYTE + displacement_bytes(offset)
    }

    /// The bytes after the opcode, given which positions hold a register, and the instruction's last number.
    pub fn bytes(self, has_register: impl Fn(u8) -> bool, immediate: Option<i32>) -> u32 {
        let index = if has_register(self.first + 2) { INDEX_BYTE } else { 0 };
        match has_register(self.first) {
            false => Self::object_bytes(immediate.filter(|_| index == 0)),
            true if self.has_immediate => index + NEAR_DISPLACEMENT,
            true if immediate == Some(0) => index,
            true => index + displacement_bytes(immediate),
        }
    }
}

fn displacement_bytes(offset: Option<i32>) -> u32 {
    if offset.is_some_and(|offset| i8::try_from(offset).is_ok()) { NEAR_DISPLACEMENT } else { FAR_DISPLACEMENT }
}
