#!/usr/bin/env python3
"""Sets each change's effect on our allocator beside its effect on LLVM's, from a run of experiments/transfer.toml."""

import argparse
import csv
import math
import statistics
from collections import defaultdict
from pathlib import Path

# By variant, then by function.
Measures = dict[str, dict[tuple[str, str, str], float]]


def read(run: Path, column: str) -> Measures:
    measures: Measures = defaultdict(dict)
    with open(run / "functions.csv", newline="") as table:
        for row in csv.DictReader(table):
            if row["status"] == "ok" and row.get(column):
                measures[row["variant"]][row["corpus"], row["file"], row["function"]] = float(row[column])
    return measures


def cells(measures: Measures, name: str, by_ratio: bool) -> list[str]:
    """The effect on each side, and the correlation of the two over functions.

    By ratio, functions count alike and the effect is a geometric mean. Otherwise it is the change in the total.
    """
    sides = [(measures[side + name], measures[side + "control"]) for side in ("", "llvm-")]
    functions = sorted(set.intersection(*(set(each) for side in sides for each in side)))
    if not functions:
        return ["", "", ""]
    scale = (lambda value: math.log1p(max(0.0, value))) if by_ratio else float
    changes = [[scale(changed[it]) - scale(control[it]) for it in functions] for changed, control in sides]
    effects = [
        math.expm1(statistics.fmean(change)) if by_ratio else sum(change) / sum(control[it] for it in functions)
        for change, (_, control) in zip(changes, sides, strict=True)
    ]
    varies = all(len(set(change)) > 1 for change in changes)
    return [*(f"{effect:+.2%}" for effect in effects), f"{statistics.correlation(*changes):.2f}" if varies else ""]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="the run's folder")
    run = parser.parse_args().run
    costs, accesses = read(run, "cost"), read(run, "memory_accesses")
    print("| Change | Cost, ours | Cost, LLVM | Correlation | Accesses, ours | Accesses, LLVM | Correlation |")
    print("|---" * 7 + "|")
    for name in [name for name in costs if name != "control" and f"llvm-{name}" in costs]:
        print(f"| `{name}` | " + " | ".join(cells(costs, name, True) + cells(accesses, name, False)) + " |")


if __name__ == "__main__":
    main()
