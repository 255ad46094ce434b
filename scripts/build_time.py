"""The processor time of whole builds, by the stock compilers and by overspill's drop-ins."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common import Command, llvm_tool, run
from programs import WORKLOADS, Program


def processor_seconds(command: Command, folder: Path) -> float:
    """User and system time, with that of every process that the command has waited for."""
    child = subprocess.Popen(command, cwd=folder)
    _, child.returncode, usage = os.wait4(child.pid, 0)
    if child.returncode:
        sys.exit(f"{command[0]} failed in {folder}")
    return usage.ru_utime + usage.ru_stime


def side_by_side(pairs: Sequence[tuple[Command, Command]], folder: Path) -> list[tuple[float, float]]:
    """The times of each pair. Its two commands run at once, so that both meet the same disturbances."""
    with ThreadPoolExecutor(2) as pool:
        times = [list(pool.map(processor_seconds, pair, [folder] * 2)) for pair in pairs]
    return [(theirs, ours) for theirs, ours in times]


def best_totals(runs: Sequence[Sequence[tuple[float, float]]]) -> tuple[float, float]:
    """For each side, the sum over its commands of the least time in any run."""
    theirs, ours = (sum(min(pair[side] for pair in tries) for tries in zip(*runs, strict=True)) for side in (0, 1))
    return theirs, ours


def clang(
    binary: str, name: str, program: Program, sources: Path, scratch: Path, repeats: int
) -> tuple[float, float, int]:
    """The time of clang and of overspill for `program` at -O2, a process for each file, and the number of files."""
    folder, driver = sources / program.folder, ("clang++", "c++") if program.cxx else ("clang", "cc")
    flags = ["-O2", "-w", "-c", "-I.", *program.compile_flags(name, folder)]
    run([binary, driver[1], "--version"])  # Builds the plugin, which happens only once.
    pairs: list[tuple[Command, Command]] = [
        (
            [llvm_tool(driver[0]), *flags, file, "-o", scratch / "theirs.o"],
            [binary, driver[1], *flags, file, "-o", scratch / "ours.o"],
        )
        for file in program.source_files(folder)
    ]
    return *best_totals([side_by_side(pairs, folder) for _ in range(repeats)]), len(pairs)


def cargo(binary: str, scratch: Path, repeats: int) -> tuple[float, float]:
    """The time of cargo and of overspill for a release build of the Rust workload and its dependencies."""
    folder = shutil.copytree(WORKLOADS / "rust", scratch / "rust", ignore=shutil.ignore_patterns("target"))
    run([binary, "cargo", "fetch"], cwd=folder)
    build = ["cargo", "build", "--quiet", "--release", "--offline", "--jobs=1", "--target-dir"]
    pairs = [([*build, f"theirs-{turn}"], [binary, *build, f"ours-{turn}"]) for turn in range(repeats)]
    return best_totals([side_by_side([pair], folder) for pair in pairs])
