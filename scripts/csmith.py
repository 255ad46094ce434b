#!/usr/bin/env python3
"""Check that random C programs print the same under overspill as under LLVM alone.

Programs are generated and imported once, into the work folder. Each runs under one of
several presets, policies and register limits; --rotation deals those out differently.
"""

import argparse
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from common import ROOT, TARGETS, add_binary_option, llvm_tool, overspill, read_rows, run


class Setting(NamedTuple):
    preset: str
    limit: int = 0
    policy: str | None = None

    def keys(self) -> list[str]:
        policy = [f'eviction.policy = "{self.policy}"'] if self.policy else []
        return [f'preset = "{self.preset}"', f"registers.limit = {self.limit}", *policy]


SETTINGS = [
    Setting("default"),
    Setting("greedy", 5),
    Setting("size"),
    Setting("default", 6),
    Setting("greedy", 0, "code-size-bias"),
    Setting("thorough", 7),
    Setting("greedy", 8, "spill-weight"),
    Setting("size", 5),
    Setting("greedy", 10, "code-size-override"),
    Setting("default", 5, "cost-per-use"),
]
# Thumb-2's block copy names this many registers in one instruction, so no lower limit can be met.
BLOCK_COPY, BLOCK_COPY_REGISTERS = b" = MEMCPY ", 8
# Their number shares no factor with that of the settings, so every pair comes up.
BUILDS = [
    ["--", "-O2", "-fno-pic"],
    ["--", "-Os", "-fno-pic", "-fno-inline"],
    ["--", "-O3", "-fno-pic", "-g"],
    ["--", "-O1", "-fPIE", "-fno-omit-frame-pointer"],
    ["--before-coalescer", "--", "-O2", "-fno-pic"],
    ["--", "-Oz", "-fno-pic"],
    ["--", "-O2", "-fPIC", "-fno-inline"],
]
CSMITH = ["csmith", "--max-funcs", "8", "--no-packed-struct", "--no-argc", "--concise"]
SOURCE_BYTES = range(8_000, 90_000)
SEEDS_PER_PROGRAM = 1000


def headers() -> str:
    csmith = shutil.which("csmith") or sys.exit("csmith not found: install csmith and libcsmith-dev")
    include = Path(csmith).resolve().parent.parent / "include"
    found = next(include.glob("csmith*/csmith.h"), include / "csmith.h")
    return f"-I{found.parent}"


def ends_quickly(source: Path) -> bool:
    program = source.with_suffix("")
    run([llvm_tool("clang"), "-w", headers(), source, "-o", program])
    try:
        return subprocess.run([program], capture_output=True, timeout=0.3, check=False).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def generate(number: int, source: Path) -> None:
    """Write the first of this program's seeds that is of a fair size and does not loop for ever."""
    with tempfile.TemporaryDirectory() as scratch:
        draft = Path(scratch, source.name)
        for seed in itertools.count(number * SEEDS_PER_PROGRAM):
            run([*CSMITH, "--seed", str(seed), "--output", draft], cwd=Path(scratch))
            if draft.stat().st_size in SOURCE_BYTES and ends_quickly(draft):
                shutil.move(draft, source)
                return


def prepare(number: int, args: argparse.Namespace) -> None:
    source = args.work / "sources" / f"{number}.c"
    if not source.exists():
        generate(number, source)
    for target in args.target:
        folder = args.work / target / str(number)
        if not (folder / "program.toml").exists():
            options, flags = BUILDS[number % len(BUILDS)], [*TARGETS[target], "-w", headers()]
            split = options.index("--") + 1
            command = [args.binary, "import", source, "-o", folder, "--link=-lm", "--llc-flag=-verify-machineinstrs"]
            run([*command, *options[:split], *flags, *options[split:]])


def setting_for(number: int, folder: Path, rotation: int) -> Setting:
    setting = SETTINGS[(number + rotation) % len(SETTINGS)]
    if 0 < setting.limit < BLOCK_COPY_REGISTERS and BLOCK_COPY in (folder / f"{number}.mir").read_bytes():
        return setting._replace(limit=BLOCK_COPY_REGISTERS)
    return setting


def check(setting: Setting, folders: list[Path], args: argparse.Namespace) -> tuple[int, list[str]]:
    """How many of these programs ran right, and a line for each failure."""
    with tempfile.TemporaryDirectory() as scratch:
        corpus, config, results = (Path(scratch, name) for name in ("corpus", "csmith.toml", "results"))
        for folder in folders:
            shutil.copytree(folder, corpus / folder.relative_to(args.work))
        head = ['name = "csmith"', "measure.output = true", "[[corpus]]", 'name = "csmith"', 'path = "corpus"']
        config.write_text("\n".join([*head, "[[variant]]", 'name = "tested"', *setting.keys()]))
        done = subprocess.run([args.binary, "run", config, "--out", results], capture_output=True, check=False)
        if not (results / "programs.csv").exists():
            sys.exit(done.stderr.decode(errors="replace"))
        programs, functions = read_rows(results / "programs.csv"), read_rows(results / "functions.csv")
    failures = [
        f"{args.work / (row.get('program') or row['file'])} {row.get('function', '')}: {row['status']} under {setting}"
        for row in programs + functions
        if row["status"] not in ("ok", "compiled by LLVM alone")
    ]
    return sum(row["status"] == "ok" for row in programs), failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="programs for each target; default: 300")
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--rotation", type=int, default=0, help="shifts which program gets which setting")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "csmith", help="default: target/csmith")
    add_binary_option(parser)
    args = parser.parse_args()
    args.target, args.binary, args.work = args.target or list(TARGETS), overspill(args), args.work.resolve()
    (args.work / "sources").mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda number: prepare(number, args), range(args.count)))
    groups: dict[Setting, list[Path]] = defaultdict(list)
    for number, target in itertools.product(range(args.count), args.target):
        folder = args.work / target / str(number)
        groups[setting_for(number, folder, args.rotation)].append(folder)
    right, wrong = 0, 0
    for setting, folders in groups.items():
        passed, failures = check(setting, folders, args)
        right, wrong = right + passed, wrong + len(failures)
        for failure in failures:
            print(failure, flush=True)
    print(f"{right} of {args.count * len(args.target)} programs ran right with overspill's code; {wrong} failures")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
