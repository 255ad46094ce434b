#!/usr/bin/env python3
"""Check `measure.time` by repetition: equal variants should seldom be called different, and LLVM's basic slower.

Each trial is a whole run with a new seed, on one program. It times LLVM's greedy allocator, several copies
of it under other names, and LLVM's basic allocator. Run it on an idle machine.
"""

import argparse
import itertools
import json
import math
import tempfile
import time
from pathlib import Path

from common import ROOT, add_binary_option, overspill, read_rows, run

COPIES = 4
LEVEL = 0.05


def config(program: Path, seed: int, args: argparse.Namespace) -> str:
    allocators = {"llvm": "greedy", "basic": "basic"} | {f"copy-{number}": "greedy" for number in range(COPIES)}
    text = f'seed = {seed}\nbaseline = "llvm"\n'
    text += f"measure = {{ time = true, budget_seconds = {args.trial_seconds}, repeats = {args.repeats} }}\n"
    text += f"[[corpus]]\npath = {json.dumps(str(program.resolve()), ensure_ascii=False)}\n"
    return text + "".join(f'[[variant]]\nname = "{name}"\nllvm = "{kind}"\n' for name, kind in allocators.items())


def trial(program: Path, seed: int, args: argparse.Namespace) -> dict[str, dict[str, str]]:
    """Each variant's row of the summary for run time."""
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "check.toml")
        path.write_text(config(program, seed, args), encoding="utf-8")
        run([overspill(args), "run", path, "--out", Path(scratch, "out")])
        rows = read_rows(Path(scratch, "out", "summary.csv"))
    return {row["variant"]: row for row in rows if row["metric"] == "seconds" and row["scope"] == "overall"}


def side(row: dict[str, str]) -> int:
    """1 if the interval lies above 1, -1 if it lies below, and otherwise 0."""
    return (float(row["geomean_low"]) > 1) - (float(row["geomean_high"]) < 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = [ROOT / "corpus" / "x86-64" / name for name in ("bzip2", "zlib")]
    parser.add_argument("programs", nargs="*", type=Path, default=default, help="default: bzip2 and zlib on x86-64")
    parser.add_argument("--seconds", type=float, default=170, help="start no trial after this long; default: 170")
    parser.add_argument("--trial-seconds", type=float, default=8, help="the budget of one trial; default: 8")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each layout; default: 1")
    add_binary_option(parser)
    args = parser.parse_args()
    overspill(args)

    start, equal, basic = time.monotonic(), list[int](), list[int]()
    for seed, program in enumerate(itertools.cycle(args.programs), 1):
        rows = trial(program, seed, args)
        copies = [side(row) for name, row in rows.items() if name.startswith("copy-")]
        slow = rows["basic"]
        equal += copies
        basic.append(side(slow))
        ratio, low, high = (float(slow[column]) for column in ("geomean", "geomean_low", "geomean_high"))
        print(
            f"{program.name}, seed {seed}, {slow['units']} layouts: basic {ratio:.3f} ({low:.3f} to {high:.3f}); "
            f"{sum(map(abs, copies))} of {COPIES} copies differ",
            flush=True,
        )
        if time.monotonic() - start > args.seconds:
            break

    count, wrong = len(equal), sum(map(abs, equal))
    chance = sum(math.comb(count, k) * LEVEL**k * (1 - LEVEL) ** (count - k) for k in range(wrong, count + 1))
    print(f"\nEqual variants were called different in {wrong} of {count} comparisons ({wrong / count:.1%}).")
    print(f"Independent comparisons at the {LEVEL:.0%} level give that many or more with probability {chance:.2f}.")
    print(f"basic was called slower in {basic.count(1)} of {len(basic)} trials, and faster in {basic.count(-1)}.")


if __name__ == "__main__":
    main()
