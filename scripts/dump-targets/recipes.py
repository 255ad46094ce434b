"""What to ask LLVM about each target, and which of its registers are worth modelling.

Register and class lists are regular expressions that match whole names. A condition is a list of
facts as in the `.rules` files: features, `!features`, conventions, attributes and systems.
"""

from dataclasses import dataclass, field, replace

NOTHING = "(?!)"


@dataclass(frozen=True)
class Recipe:
    name: str
    family: str  # Targets of one family share their list of opcodes and folds.
    triple: str
    rules: tuple[str, ...]
    features: str = ""
    fold_features: str | None = None
    omitted: str = NOTHING  # Registers left out altogether.
    absent: str = NOTHING  # Registers that keep their name, but are in no class and part of nothing.
    unsupported: str = NOTHING  # Classes that are not allocated, although LLVM calls them allocatable.
    tracked: str = NOTHING  # Registers that get units although no supported class holds them.
    scalable: str = NOTHING  # Registers of no fixed width.
    upper: str = NOTHING  # Registers whose upper part gets a unit, as some mask preserves only the lower.
    rare: str = NOTHING  # Registers whose units are numbered last in their bank.
    members_follow_order: bool = False  # Classes lose the registers that LLVM never allocates from them.
    limit_name: str | None = None  # How llc's flag for reserving registers spells one.
    arches: tuple[str, ...] = ()
    systems: dict[str, str] = field(default_factory=dict)
    class_chains: tuple[str, ...] = ()  # Each fact of a chain adds to those before it.
    saved_conditions: tuple[str, ...] = ()
    costly_conditions: tuple[str, ...] = ()


X86_SAVED = (
    *("ghccc", "anyregcc", "anyregcc avx", "preserve_mostcc", "preserve_allcc", "preserve_allcc avx"),
    *("preserve_nonecc", "coldcc", "swifttailcc", "x86_regcallcc", "no_callee_saved_registers"),
    *(
        f"{handler} {vectors}"
        for handler in ("x86_intrcc", "no_caller_saved_registers")
        for vectors in ("", "avx", "avx512f")
    ),
)

X86_64 = Recipe(
    name="x86-64",
    family="x86",
    triple="x86_64-unknown-linux-gnu",
    rules=("x86", "x86-64"),
    features="+sse2",
    fold_features="avx512vl avx512bw avx512dq",
    unsupported="segment_reg|debug_reg|control_reg|tile.*",
    tracked="eflags",
    upper="ymm([6-9]|1[0-5])",
    rare=r"(r|[xyz]mm)(1[6-9]|[23]\d).?|[er]?[is]pl?",
    systems={"windows": "x86_64-pc-windows-msvc"},
    class_chains=("avx avx512f avx512vl avx512fp16",),
    saved_conditions=("windows", "win64cc", "x86_64_sysvcc", *X86_SAVED, "x86_regcallcc windows"),
)

I386 = replace(
    X86_64,
    name="i386",
    triple="i386-unknown-linux-gnu",
    rules=("x86", "i386"),
    absent=r"r\d.*|r[a-d]x|r[sd]i|r[sbi]p|(si|di|bp|sp)[lh]|[xyz]mm([89]|\d\d)",
    upper="ymm[4-7]",
    systems={},
    saved_conditions=X86_SAVED,
)

THUMB_ARCHES = ("", "v4t", "v5", "v6", "v6m", "v6t2", "v7", "v7m", "v7em", "v7r", "v7s", "v7k", "v8", "v8r", "v8m.base")

THUMB2 = Recipe(
    name="thumb2",
    family="arm",
    triple="thumbv7a-unknown-linux-gnueabihf",
    rules=("arm", "thumb2"),
    features="+neon",
    unsupported="fpcxtregs",
    tracked="cpsr|fpscr_nzcv",
    rare="sp|pc|zr|apsr_nzcv",
    arches=tuple(mode + arch for mode in ("thumb", "arm") for arch in (*THUMB_ARCHES, "v8m.main", "v8.1m.main", "v9")),
    systems={"darwin": "thumbv7-apple-ios"},
    class_chains=("!neon mve", "minsize"),
    saved_conditions=("darwin", "ghccc", "swifttailcc", "interrupt"),
)

THUMB1 = replace(
    THUMB2,
    name="thumb1",
    triple="thumbv6m-unknown-none-eabi",
    rules=("arm", "thumb1"),
    features="",
    absent=r"[sdq]\d.*|vpr|fpscr_nzcv|r\d+_.*",
    tracked="cpsr",
    members_follow_order=True,
    systems={"darwin": "thumbv6m-apple-ios"},
    class_chains=(),
)

RISCV64 = Recipe(
    name="riscv64",
    family="riscv",
    triple="riscv64-unknown-linux-gnu",
    rules=("riscv", "riscv64"),
    unsupported="(zzz_)?v[rm].*|tr.*|gprall.*|fpr128",
    tracked=r"v\d+",
    scalable=r"v\d.*|f\d+_q",
    upper=r"f(8|9|18|19|2[0-7])_d",
    rare=r"x[0234](_.)?|dummy.*",
    limit_name="+reserve-{}",
    saved_conditions=("f", "d", "e", "ghccc", "preserve_mostcc", "interrupt", "interrupt f", "interrupt d"),
    costly_conditions=("zca",),
)

RISCV32 = replace(RISCV64, name="riscv32", triple="riscv32-unknown-linux-gnu", rules=("riscv", "riscv32"))

AARCH64 = Recipe(
    name="aarch64",
    family="aarch64",
    triple="aarch64-unknown-linux-gnu",
    rules=("aarch64",),
    omitted=r".*_hi|z\d+_.*|p\d+_.*",
    unsupported=r"(ppr|pnr|zpr|mpr|ztr).*|.*_hi_dummyrc|fixed_regs",
    tracked=r"nzcv|p\d+",
    scalable=r"[zp]n?\d+",
    upper="q([89]|1[0-5])",
    rare="w?sp|[wx]zr",
    limit_name="{}",
    saved_conditions=(
        *("ghccc", "anyregcc", "preserve_mostcc", "preserve_allcc", "preserve_nonecc", "swifttailcc"),
        "aarch64_vector_pcs",
    ),
)

RECIPES = (X86_64, I386, THUMB2, THUMB1, RISCV64, RISCV32, AARCH64)
