#!/usr/bin/env python3
"""Compare the size model with the sizes of the functions that llc really emits."""

import argparse
import statistics
import tempfile
from pathlib import Path

from common import ROOT, TARGETS, llvm_tool, run


def sizes(target: str, mir: Path, estimator: Path, scratch: Path) -> list[tuple[int, int]]:
    """The estimated and real bytes of each function, under LLVM's own allocation."""
    instance = ",1" if target.startswith("riscv") else ""
    llc: list[str | Path] = [llvm_tool("llc"), "-O2", "-no-x86-call-frame-opt", f"-start-before=greedy{instance}", mir]
    run([*llc, f"-stop-after=virtregrewriter{instance}", "-o", scratch / "allocated.mir"])
    run([*llc, "-filetype=obj", "-o", scratch / "real.o"])
    symbols = map(
        str.split, run([llvm_tool("llvm-nm"), "-S", "--defined-only", scratch / "real.o"]).stdout.splitlines()
    )
    real = {name: int(size, 16) for _, size, _, name in symbols}
    estimates = map(str.split, run([estimator, scratch / "allocated.mir"]).stdout.splitlines())
    return [(int(estimate), real[name]) for name, estimate in estimates if real.get(name)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+", help="folders of the reference corpus, such as lua")
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus")
    args = parser.parse_args()
    run(["cargo", "build", "--quiet", "--example", "sizes", "--target-dir", ROOT / "target"], cwd=ROOT)
    estimator = ROOT / "target" / "debug" / "examples" / "sizes"
    print("target   functions  estimate/real  median error  90th percentile")
    for target in TARGETS:
        files = [mir for program in args.programs for mir in sorted((args.corpus / target / program).glob("*.mir"))]
        if not files:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            pairs = [pair for mir in files for pair in sizes(target, mir, estimator, Path(scratch))]
        ratio = sum(estimate for estimate, _ in pairs) / sum(real for _, real in pairs)
        deciles = statistics.quantiles((abs(estimate / real - 1) for estimate, real in pairs), n=10)
        print(f"{target:8} {len(pairs):9} {ratio:14.3f} {deciles[4]:13.1%} {deciles[8]:16.1%}")


if __name__ == "__main__":
    main()
