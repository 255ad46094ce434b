//! Assembly that counts how often a block runs, and leaves every register and flag as it was.

/// The steps from which counting code is put together. They work on two scratch registers: an address and a number.
///
/// Statements are separated by `;`. `SYMBOL` stands for an address, and `NUMBER` for a 32-bit constant.
#[derive(Debug)]
pub struct CounterCode {
    /// Saves the scratch registers.
    pub save: &'static str,
    /// Sets the address to `SYMBOL`.
    pub address: &'static str,
    /// Reads the number from the 32 bits at the address.
    pub load: &'static str,
    /// Writes `NUMBER` to the 32 bits at the address.
    pub store: &'static str,
    /// Adds the number to the address.
    pub offset: &'static str,
    /// Adds one to the 64 bits at the address.
    pub increment: &'static str,
    /// Undoes `save`.
    pub restore: &'static str,
}

// A function may keep data in the 128 bytes below the stack pointer.
const X86_64: CounterCode = CounterCode {
    save: "lea -128(%rsp),%rsp; push %rax; push %rcx",
    address: "lea SYMBOL(%rip),%rax",
    load: "mov (%rax),%ecx",
    store: "movl $NUMBER,(%rax)",
    offset: "lea (%rax,%rcx),%rax",
    increment: "mov (%rax),%rcx; lea 1(%rcx),%rcx; mov %rcx,(%rax)",
    restore: "pop %rcx; pop %rax; lea 128(%rsp),%rsp",
};

const I386: CounterCode = CounterCode {
    save: "push %eax; push %ecx",
    address: "mov $SYMBOL,%eax",
    load: "mov (%eax),%ecx",
    store: "movl $NUMBER,(%eax)",
    offset: "lea (%eax,%ecx),%eax",
    increment: "mov (%eax),%ecx; lea 1(%ecx),%ecx; mov %ecx,(%eax); jecxz 1f; jmp 2f; \
                1: mov 4(%eax),%ecx; lea 1(%ecx),%ecx; mov %ecx,4(%eax); 2:",
    restore: "pop %ecx; pop %eax",
};

// The multiplication is a 64-bit addition that sets no flags.
const THUMB2: CounterCode = CounterCode {
    save: "push {r0,r1,r2,r3}",
    address: "ldr r0,1f; b 2f; .p2align 2; 1: .word SYMBOL; 2:",
    load: "ldr r1,[r0]",
    store: "movw r1,#(NUMBER & 65535); movt r1,#(NUMBER >> 16); str r1,[r0]",
    offset: "add r0,r1",
    increment: "ldrd r1,r2,[r0]; movw r3,#1; umlal r1,r2,r3,r3; strd r1,r2,[r0]",
    restore: "pop {r0,r1,r2,r3}",
};

// Nearly every Thumb-1 instruction sets the flags, so constants are loaded and the flags are kept in r3.
const THUMB1: CounterCode = CounterCode {
    store: "ldr r1,1f; b 2f; .p2align 2; 1: .word NUMBER; 2: str r1,[r0]",
    increment: "mrs r3,apsr; ldr r1,[r0]; adds r1,#1; str r1,[r0]; bcc 1f; \
                ldr r1,[r0,#4]; adds r1,#1; str r1,[r0,#4]; 1: msr apsr_nzcvq,r3",
    ..THUMB2
};

const AARCH64: CounterCode = CounterCode {
    save: "stp x0,x1,[sp,#-16]!",
    address: "adrp x0,SYMBOL; add x0,x0,:lo12:SYMBOL",
    load: "ldr w1,[x0]",
    store: "movz w1,#(NUMBER & 65535); movk w1,#(NUMBER >> 16),lsl #16; str w1,[x0]",
    offset: "add x0,x0,x1",
    increment: "ldr x1,[x0]; add x1,x1,#1; str x1,[x0]",
    restore: "ldp x0,x1,[sp],#16",
};

const RISCV64: CounterCode = CounterCode {
    save: "addi sp,sp,-16; sd a0,0(sp); sd a1,8(sp)",
    address: "lui a0,%hi(SYMBOL); addi a0,a0,%lo(SYMBOL)",
    load: "lw a1,0(a0)",
    store: "li a1,NUMBER; sw a1,0(a0)",
    offset: "add a0,a0,a1",
    increment: "ld a1,0(a0); addi a1,a1,1; sd a1,0(a0)",
    restore: "ld a0,0(sp); ld a1,8(sp); addi sp,sp,16",
};

const RISCV32: CounterCode = CounterCode {
    save: "addi sp,sp,-16; sw a0,0(sp); sw a1,8(sp)",
    increment: "lw a1,0(a0); addi a1,a1,1; sw a1,0(a0); bnez a1,1f; lw a1,4(a0); addi a1,a1,1; sw a1,4(a0); 1:",
    restore: "lw a0,0(sp); lw a1,8(sp); addi sp,sp,16",
    ..RISCV64
};

impl CounterCode {
    /// The code for a built-in target.
    pub fn of(target: &str) -> Option<&'static Self> {
        match target {
            "x86-64" => Some(&X86_64),
            "i386" => Some(&I386),
            "thumb1" => Some(&THUMB1),
            "thumb2" => Some(&THUMB2),
            "aarch64" => Some(&AARCH64),
            "riscv32" => Some(&RISCV32),
            "riscv64" => Some(&RISCV64),
            _ => None,
        }
    }
}
