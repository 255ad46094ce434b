#!/usr/bin/env python3
"""Fit the measured times of a run to its executed counts, and print the tables of docs/experiments/time.md.

The model is that each executed event costs a fixed time. For a variant of a program:

    seconds / baseline's seconds = the program's own constant
                                   + sum over events of (cost of the event * count / baseline's seconds)
                                   + factor * bytes / baseline's bytes

Intervals and errors come from fitting again with each program left out in turn.
"""

import argparse
import json
import math
import statistics
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from common import read_rows

COLUMNS = {
    "instruction": "counted_instructions",
    "access": "counted_accesses",
    "reload": "executed_reloads",
    "spill": "executed_spills",
    "saved register": "executed_saves",
    "copy": "executed_copies",
    "reload on a chain": "executed_chain_reloads",
    "estimated cycle": "estimated_cycles",
    "bytes": "bytes",
}
SPILL_CODE = ("instruction", "reload", "spill", "saved register")
MODELS: list[tuple[str, ...]] = [
    (),
    *((name,) for name in COLUMNS),
    ("instruction", "access"),
    ("instruction", "access", "reload on a chain"),
    SPILL_CODE,
    (*SPILL_CODE, "reload on a chain"),
    (*SPILL_CODE, "copy", "reload on a chain", "bytes"),
]
# The 97.5th percentile of Student's t, by degrees of freedom. The last serves for any more.
STUDENT = (math.inf, 12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23, 2.20, 2.18)


@dataclass
class Point:
    """One variant of one program, less the mean over that program's variants."""

    time: float
    terms: dict[str, float]


Programs = dict[str, list[Point]]


def read_programs(run: Path) -> Programs:
    baseline = json.loads((run / "manifest.json").read_text(encoding="utf-8"))["baseline"]
    rows = defaultdict(list)
    for row in read_rows(run / "programs.csv"):
        if all(row.get(column) for column in ("seconds", *COLUMNS.values())):
            rows[f"{row['corpus']}/{row['program']}"].append(row)
    programs = {}
    for name, own in rows.items():
        base = next((row for row in own if row["variant"] == baseline), own[0])

        def centred(column: str, unit: float, own: list[dict[str, str]] = own) -> list[float]:
            mean = statistics.fmean(float(row[column]) for row in own)
            return [(float(row[column]) - mean) / unit for row in own]

        seconds = float(base["seconds"])
        units = dict.fromkeys(COLUMNS, seconds * 1e9) | {"bytes": float(base["bytes"])}
        terms = {term: centred(column, units[term]) for term, column in COLUMNS.items()}
        times = centred("seconds", seconds)
        programs[name] = [Point(time, {term: terms[term][i] for term in terms}) for i, time in enumerate(times)]
    return programs


def fit(points: Sequence[Point], model: Sequence[str]) -> list[float]:
    """Least squares, by elimination on the normal equations. A term that adds nothing gets zero."""
    matrix = [
        [sum(p.terms[a] * p.terms[b] for p in points) for b in model] + [sum(p.terms[a] * p.time for p in points)]
        for a in model
    ]
    scales = [row[index] for index, row in enumerate(matrix)]
    for index, scale in enumerate(scales):
        pivot = matrix[index][index]
        row = [value / pivot if pivot > 1e-10 * scale else 0.0 for value in matrix[index]]
        matrix = [[a - other[index] * b for a, b in zip(other, row, strict=True)] for other in matrix]
        matrix[index] = row
    return [row[-1] for row in matrix]


def fits_without_each(programs: Programs, model: Sequence[str]) -> dict[str, list[float]]:
    return {out: fit([p for name, own in programs.items() if name != out for p in own], model) for out in programs}


def unseen_error(programs: Programs, model: Sequence[str]) -> float:
    """The root mean square error in predicting each program from the others."""
    errors = [
        point.time - sum(cost * point.terms[term] for term, cost in zip(model, costs, strict=True))
        for name, costs in fits_without_each(programs, model).items()
        for point in programs[name]
    ]
    return math.sqrt(statistics.fmean(error**2 for error in errors))


def print_costs(programs: Programs, model: Sequence[str]) -> None:
    costs = fit([point for own in programs.values() for point in own], model)
    partial, count = list(fits_without_each(programs, model).values()), len(programs)
    print("\n| Term | Nanoseconds each | 95% interval |\n|---|---|---|")
    for index, (term, cost) in enumerate(zip(model, costs, strict=True)):
        error = math.sqrt((count - 1) * statistics.pvariance(each[index] for each in partial))
        margin = STUDENT[min(count, len(STUDENT)) - 1] * error
        label = "bytes (a factor, not a time)" if term == "bytes" else term
        print(f"| {label} | {cost:.3f} | {cost - margin:.3f} to {cost + margin:.3f} |")


def noise(run: Path) -> float:
    """The typical standard error of one variant's time, as a fraction."""
    logs: dict[tuple[str, str], dict[tuple[str, str], list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in read_rows(run / "times.csv"):
        logs[row["corpus"], row["program"]][row["variant"], row["role"]].append(math.log(float(row["seconds"])))
    variances = []
    for builds in logs.values():
        # What all the builds of a round share is the machine's drift, which interleaving cancels.
        drift = [statistics.fmean(samples) for samples in zip(*builds.values(), strict=True)]
        for own in builds.values():
            variances.append(statistics.variance(a - b for a, b in zip(own, drift, strict=True)) / len(own))
    return math.sqrt(statistics.fmean(variances))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run", type=Path, help="the folder of a run of experiments/time.toml")
    run = parser.parse_args().run
    if not (run / "times.csv").is_file():
        sys.exit(f"{run} has no times.csv; run experiments/time.toml on the reference corpus first")
    programs = read_programs(run)
    if len(programs) < 3:
        sys.exit(f"{run} has times and block counts for {len(programs)} programs, and the fit needs 3")
    print(f"{sum(map(len, programs.values()))} builds of {len(programs)} programs.", end=" ")
    print(f"Noise in the times accounts for an error of {noise(run):.2%}.\n")
    print("| Predictors | Error on a program left out |\n|---|---|")
    for model in MODELS:
        print(f"| {', '.join(model) or 'none'} | {unseen_error(programs, model):.2%} |")
    for model in (("instruction", "access"), ("instruction", "access", "reload on a chain"), SPILL_CODE, MODELS[-1]):
        print_costs(programs, model)


if __name__ == "__main__":
    main()
