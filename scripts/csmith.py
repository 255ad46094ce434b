#!/usr/bin/env python3
"""Check that random C programs print the same under overspill as under LLVM alone.

Programs are generated and imported once, into the work folder. They are dealt into groups, and each
group runs under one preset, policy and register limit; --rotation deals the settings differently.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import ROOT, TARGETS, add_binary_option, llvm_tool, overspill, read_rows, run

SETTINGS = [
    'preset = "default"',
    'preset = "greedy"\nregisters.limit = 5',
    'preset = "size"',
    'preset = "default"\nregisters.limit = 6',
    'preset = "greedy"\neviction.policy = "code-size-bias"',
    'preset = "thorough"\nregisters.limit = 7',
    'preset = "greedy"\neviction.policy = "spill-weight"\nregisters.limit = 8',
    'preset = "size"\nregisters.limit = 5',
    'preset = "greedy"\neviction.policy = "code-size-override"\nregisters.limit = 10',
    'preset = "default"\neviction.policy = "cost-per-use"\nregisters.limit = 5',
]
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


def program_folder(work: Path, target: str, number: int) -> Path:
    return work / f"group-{number % len(SETTINGS)}" / target / str(number)


def prepare(number: int, args: argparse.Namespace) -> None:
    source = args.work / "sources" / f"{number}.c"
    if not source.exists():
        generate(number, source)
    for target in args.target:
        folder = program_folder(args.work, target, number)
        if not (folder / "program.toml").exists():
            options, flags = BUILDS[number % len(BUILDS)], [*TARGETS[target], "-w", headers()]
            split = options.index("--") + 1
            command = [args.binary, "import", source, "-o", folder, "--link=-lm", "--llc-flag=-verify-machineinstrs"]
            run([*command, *options[:split], *flags, *options[split:]])


def check_group(group: int, args: argparse.Namespace) -> tuple[int, list[str]]:
    """How many of the group's programs ran right, and a line for each failure."""
    setting = SETTINGS[(group + args.rotation) % len(SETTINGS)]
    with tempfile.TemporaryDirectory() as scratch:
        # The work folder may hold more programs than this run asks for.
        corpus, config, results = (Path(scratch, name) for name in ("corpus", "csmith.toml", "results"))
        for target, number in itertools.product(args.target, range(group, args.count, len(SETTINGS))):
            shutil.copytree(program_folder(args.work, target, number), corpus / target / str(number))
        config.write_text(
            f'name = "csmith"\nmeasure.output = true\n[[corpus]]\nname = "csmith"\npath = {json.dumps(str(corpus))}\n'
            f'[[variant]]\nname = "tested"\n{setting}\n'
        )
        done = subprocess.run([args.binary, "run", config, "--out", results], capture_output=True, check=False)
        if not (results / "programs.csv").exists():
            sys.exit(done.stderr.decode(errors="replace"))
        programs, functions = read_rows(results / "programs.csv"), read_rows(results / "functions.csv")
    label = f"{args.work}/group-{group} with {'; '.join(setting.splitlines())}"
    failures = [
        f"{label}: {row.get('program') or row['file']} {row.get('function', '')}: {row['status']}"
        for row in programs + functions
        if row["status"] not in ("ok", "compiled by LLVM alone")
    ]
    return sum(row["status"] == "ok" for row in programs), failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300, help="programs for each target; default: 300")
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all")
    parser.add_argument("--rotation", type=int, default=0, help="shifts which group gets which setting")
    parser.add_argument("--work", type=Path, default=ROOT / "target" / "csmith", help="default: target/csmith")
    add_binary_option(parser)
    args = parser.parse_args()
    args.target, args.binary, args.work = args.target or list(TARGETS), overspill(args), args.work.resolve()
    (args.work / "sources").mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(lambda number: prepare(number, args), range(args.count)))
    right, wrong = 0, 0
    for group in range(min(args.count, len(SETTINGS))):
        passed, failures = check_group(group, args)
        right, wrong = right + passed, wrong + len(failures)
        for failure in failures:
            print(failure, flush=True)
    print(f"{right} of {args.count * len(args.target)} programs ran right with overspill's code; {wrong} failures")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
