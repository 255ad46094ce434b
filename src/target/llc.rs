//! How llc must be driven for each machine, and how its programs run.

/// What stopping and restarting llc needs to know of a machine.
#[derive(Debug)]
pub struct LlcFacts {
    /// The name of the built-in target.
    pub target: &'static str,
    /// The triple for MIR that names none.
    pub triple: &'static str,
    /// Flags without which a restart gives wrong code.
    pub flags: &'static [&'static str],
    /// A pass whose decisions MIR does not record, so that it must be left out.
    pub skipped_pass: Option<&'static str>,
    /// The pass that overspill replaces.
    pub allocator_pass: &'static str,
    /// The pass after which llc takes over again.
    pub rewriter_pass: &'static str,
    /// The host that runs its programs directly, as [`std::env::consts::ARCH`] names it.
    pub host: &'static str,
    /// The program that runs them elsewhere.
    pub emulator: &'static str,
}

const X86: LlcFacts = LlcFacts {
    target: "i386",
    triple: "i386-unknown-linux-gnu",
    flags: &["-no-x86-call-frame-opt"],
    skipped_pass: None,
    allocator_pass: "greedy",
    rewriter_pass: "virtregrewriter",
    host: "x86",
    emulator: "qemu-i386",
};

const ARM: LlcFacts = LlcFacts {
    target: "thumb2",
    triple: "thumbv7a-unknown-linux-gnueabihf",
    flags: &["-enable-machine-outliner=never"],
    skipped_pass: Some("localstackalloc"),
    host: "arm",
    emulator: "qemu-arm",
    ..X86
};

// The first instance of each pass allocates vector registers.
const RISCV: LlcFacts = LlcFacts {
    target: "riscv64",
    triple: "riscv64-unknown-linux-gnu",
    allocator_pass: "greedy,1",
    rewriter_pass: "virtregrewriter,1",
    host: "riscv64",
    emulator: "qemu-riscv64",
    ..ARM
};

static MACHINES: [LlcFacts; 7] = [
    LlcFacts { target: "x86-64", triple: "x86_64-unknown-linux-gnu", host: "x86_64", emulator: "qemu-x86_64", ..X86 },
    X86,
    ARM,
    LlcFacts { target: "thumb1", triple: "thumbv6m-unknown-none-eabi", ..ARM },
    RISCV,
    LlcFacts {
        target: "riscv32",
        triple: "riscv32-unknown-linux-gnu",
        host: "riscv32",
        emulator: "qemu-riscv32",
        ..RISCV
    },
    LlcFacts {
        target: "aarch64",
        triple: "aarch64-unknown-linux-gnu",
        host: "aarch64",
        emulator: "qemu-aarch64",
        ..ARM
    },
];

impl LlcFacts {
    /// The facts for a built-in target; llc knows nothing of a user's machine.
    pub fn of(target: &str) -> Option<&'static Self> {
        MACHINES.iter().find(|facts| facts.target == target)
    }

    /// Whether this computer runs its programs without an emulator.
    pub fn is_native(&self) -> bool {
        self.host == std::env::consts::ARCH
    }
}
