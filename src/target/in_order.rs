//! What a prologue looks like on each machine, and how long a simple in-order core takes over memory.

/// The facts behind executed counts and the estimate of cycles.
#[derive(Clone, Copy, Debug)]
pub struct InOrderCore {
    /// How many registers of one bank a single instruction saves.
    pub saves_per_instruction: u32,
    /// Whether saving registers also moves the stack pointer, as a push does.
    pub pushes: bool,
    /// The cycles that a read of memory adds to its instruction.
    pub read_cycles: u64,
    /// The cycles that a write adds.
    pub write_cycles: u64,
}

impl InOrderCore {
    /// The facts for a target. A user's own machine is taken to be a plain load-store one.
    pub fn of(target: &str) -> Self {
        let plain = Self { saves_per_instruction: 1, pushes: false, read_cycles: 1, write_cycles: 0 };
        match target {
            "x86-64" | "i386" => Self { pushes: true, ..plain },
            "aarch64" => Self { saves_per_instruction: 2, pushes: true, ..plain },
            "thumb2" => Self { saves_per_instruction: 16, pushes: true, ..plain },
            // A Cortex-M0 has no write buffer.
            "thumb1" => Self { saves_per_instruction: 5, pushes: true, write_cycles: 1, ..plain },
            _ => plain,
        }
    }
}
