#!/usr/bin/env python3
"""Compare the size model with the functions that llc really emits, under LLVM's allocation and under ours."""

import argparse
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import ROOT, TARGETS, llvm_tool, run

BUILT = ROOT / "target" / "debug"


class Size(NamedTuple):
    estimate: int
    real: int


def sizes(allocated: Path, llc: list[str | Path], instance: str) -> dict[str, Size]:
    """Each function of a file of allocated MIR."""
    compiled = allocated.with_suffix(".o")
    run([*llc, f"-start-after=virtregrewriter{instance}", allocated, "-filetype=obj", "-o", compiled])
    symbols = map(str.split, run([llvm_tool("llvm-nm"), "-S", "--defined-only", compiled]).stdout.splitlines())
    real = {name: int(size, 16) for _, size, _, name in symbols}
    estimates = map(str.split, run([BUILT / "examples" / "sizes", allocated]).stdout.splitlines())
    return {name: Size(int(estimate), real[name]) for name, estimate in estimates if real.get(name)}


def pairs(target: str, mir: Path, scratch: Path) -> list[tuple[Size, Size]]:
    """Each function under LLVM's allocation and under ours; none if llc cannot resume the file."""
    theirs, ours = scratch / "theirs.mir", scratch / "ours.mir"
    if subprocess.run([BUILT / "overspill", "alloc", mir, "--preset", "size", "-o", ours], check=False).returncode:
        return []
    instance = ",1" if target.startswith("riscv") else ""
    llc: list[str | Path] = [llvm_tool("llc"), "-O2", "-no-x86-call-frame-opt", "-enable-machine-outliner=never"]
    run([*llc, f"-start-before=greedy{instance}", f"-stop-after=virtregrewriter{instance}", mir, "-o", theirs])
    before, after = sizes(theirs, llc, instance), sizes(ours, llc, instance)
    return [(before[name], after[name]) for name in before]


def row(target: str, functions: list[tuple[Size, Size]]) -> str:
    ratio = sum(theirs.estimate for theirs, _ in functions) / sum(theirs.real for theirs, _ in functions)
    error = statistics.median(abs(theirs.estimate / theirs.real - 1) for theirs, _ in functions)
    changes = [Size(ours.estimate - theirs.estimate, ours.real - theirs.real) for theirs, ours in functions]
    correlation = statistics.correlation([each.estimate for each in changes], [each.real for each in changes])
    changed = [each for each in changes if each.estimate and each.real]
    agreeing = sum((each.estimate > 0) == (each.real > 0) for each in changed) / len(changed)
    return f"{target:8} {len(functions):9} {ratio:14.3f} {error:13.1%} {correlation:22.2f} {agreeing:15.0%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", help="folders of the corpus, such as lua, from `import --for-alloc`")
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus")
    args = parser.parse_args()
    run(["cargo", "build", "--quiet", "--bins", "--example", "sizes", "--target-dir", ROOT / "target"], cwd=ROOT)
    print("target   functions  estimate/real  median error  correlation of changes  same direction")
    for target in TARGETS:
        files = [mir for program in args.programs for mir in sorted((args.corpus / target / program).glob("*.mir"))]
        if files:
            with tempfile.TemporaryDirectory() as scratch:
                print(row(target, [pair for mir in files for pair in pairs(target, mir, Path(scratch))]))


if __name__ == "__main__":
    main()
