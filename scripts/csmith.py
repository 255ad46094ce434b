#!/usr/bin/env python3
"""Check that random C programs print the same when `overspill cc` builds them as when clang does.

Programs are generated once, into the work folder. Each is built for every target, with LLVM's verifier, under one of
several presets, policies, register limits and sets of flags; --rotation deals those out differently.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import ROOT, TARGETS, Command, add_binary_option, llvm_tool, overspill, run


class Machine(NamedTuple):
    compile_flags: list[str]
    link_flags: list[str]
    emulator: list[str]


MACHINES = {
    "x86-64": Machine(TARGETS["x86-64"], TARGETS["x86-64"], []),
    "thumb2": Machine(TARGETS["thumb2"], TARGETS["thumb2"], ["qemu-arm"]),
    "riscv64": Machine(TARGETS["riscv64"], TARGETS["riscv64"], ["qemu-riscv64"]),
    "aarch64": Machine(TARGETS["aarch64"], TARGETS["aarch64"], ["qemu-aarch64"]),
    "thumb1": Machine(
        ["--target=thumbv6m-linux-gnueabi", "-mcpu=cortex-m0"], ["--target=armv7a-linux-gnueabi"], ["qemu-arm"]
    ),
}
SETTINGS = [
    ("default", ""),
    ("greedy", "registers.limit=5"),
    ("size", ""),
    ("default", "registers.limit=6"),
    ("greedy", "eviction.policy=code-size-bias"),
    ("thorough", "registers.limit=7"),
    ("greedy", "registers.limit=8 eviction.policy=spill-weight"),
    ("size", "registers.limit=5"),
    ("default", "calls.ipra=true"),
    ("default", "registers.limit=5 eviction.policy=cost-per-use"),
]
# Their number shares no factor with that of the settings, so every pair comes up.
BUILDS = [
    "-O2 -fno-pic",
    "-Os -fno-pic -fno-inline",
    "-O3 -fno-pic -g",
    "-O1 -fPIE -fno-omit-frame-pointer",
    "-Og -g -fstack-protector-all",
    "-Oz -fno-pic",
    "-O2 -fPIC -fno-inline",
]
CSMITH = ["csmith", "--max-funcs", "8", "--no-packed-struct", "--no-argc", "--concise"]
SOURCE_BYTES = range(8_000, 50_000)
SEEDS_PER_PROGRAM = 1000
# Under a limit, one instruction may name more registers than are left.
EXPECTED_REFUSAL = "out of registers"


def headers() -> str:
    csmith = shutil.which("csmith") or sys.exit("csmith not found: install csmith and libcsmith-dev")
    include = Path(csmith).resolve().parent.parent / "include"
    found = next(include.glob("csmith*/csmith.h"), include / "csmith.h")
    return f"-I{found.parent}"


def output_of(command: Command, processor_seconds: int) -> str | None:
    """What the program prints, if it ends well within its processor time."""
    done = subprocess.run(["prlimit", f"--cpu={processor_seconds}", *command], capture_output=True, check=False)
    return None if done.returncode else done.stdout.decode(errors="replace")


def generate(number: int, source: Path) -> None:
    """Write the first of this program's seeds that is of a fair size and does not loop for ever, and its output."""
    with tempfile.TemporaryDirectory() as scratch:
        draft, program = Path(scratch, source.name), Path(scratch, "program")
        for seed in itertools.count(number * SEEDS_PER_PROGRAM):
            run([*CSMITH, "--seed", str(seed), "--output", draft], cwd=Path(scratch))
            if draft.stat().st_size not in SOURCE_BYTES:
                continue
            run([llvm_tool("clang"), "-w", "-fuse-ld=lld", headers(), draft, "-o", program])
            if printed := output_of([program], 1):
                source.with_suffix(".out").write_text(printed)
                shutil.move(draft, source)
                return


def check(number: int, target: str, args: argparse.Namespace) -> str | None:
    """What is wrong with this program on this target, if anything."""
    source, machine = args.work / f"{number}.c", MACHINES[target]
    preset, assignments = SETTINGS[(number + args.rotation) % len(SETTINGS)]
    flags = [*machine.compile_flags, *BUILDS[number % len(BUILDS)].split(), "-w", headers(), "-c", str(source)]
    with tempfile.TemporaryDirectory() as scratch:
        code, program, log = (Path(scratch, name) for name in ("code.o", "program", "log"))
        settings = [f"OVERSPILL_PRESET={preset}", f"OVERSPILL_SET={assignments}"]

        def link_and_run() -> str | None:
            run([llvm_tool("clang"), *machine.link_flags, "-static", "-fuse-ld=lld", code, "-o", program])
            return output_of([*machine.emulator, program], 60)

        ours = ["env", *settings, f"OVERSPILL_LOG={log}", args.binary, "cc", *flags, "-mllvm", "-verify-machineinstrs"]
        built = subprocess.run([*ours, "-o", code], capture_output=True, text=True, errors="replace", check=False)
        statuses = {json.loads(line)["status"] for line in log.read_text().splitlines()} if log.exists() else set()
        if built.returncode:
            fault = next((line for line in built.stderr.splitlines() if "***" in line), built.stderr[:200])
        elif not statuses or statuses - {"ok", EXPECTED_REFUSAL if "limit" in assignments else "ok"}:
            fault = f"left to LLVM: {sorted(statuses)}"
        elif (printed := link_and_run()) == source.with_suffix(".out").read_text():
            return None
        else:
            # The checksum can depend on the width of long and on the sign of char.
            run([llvm_tool("clang"), *flags, "-o", code])
            if printed and printed == link_and_run():
                return None
            fault = "wrong output"
    return f"{fault}\n  {settings} overspill cc {' '.join(flags)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="programs for each target; default: 300")
    parser.add_argument("--first", type=int, default=0, help="the first program's number; default: 0")
    parser.add_argument("--target", action="append", choices=MACHINES, help="default: all")
    parser.add_argument("--rotation", type=int, default=0, help="shifts which program gets which setting")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="default: one for each core")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "csmith", help="default: target/csmith")
    add_binary_option(parser)
    args = parser.parse_args()
    args.target, args.binary, args.work = args.target or list(MACHINES), overspill(args), args.work.resolve()
    args.work.mkdir(parents=True, exist_ok=True)

    def check_everywhere(number: int) -> list[str | None]:
        if not (args.work / f"{number}.c").exists():
            generate(number, args.work / f"{number}.c")
        return [check(number, target, args) for target in args.target]

    right: Counter[str] = Counter()
    with ThreadPoolExecutor(args.jobs) as pool:
        for done, faults in enumerate(pool.map(check_everywhere, range(args.first, args.first + args.count)), 1):
            for target, fault in zip(args.target, faults, strict=True):
                right[target] += fault is None
                if fault:
                    print(fault, flush=True)
            if done % 10 == 0 or done == args.count:
                counts = ", ".join(f"{count} on {target}" for target, count in right.items())
                print(f"Of {done} programs, these ran right: {counts}", flush=True)
    sys.exit(right.total() != args.count * len(args.target))


if __name__ == "__main__":
    main()
