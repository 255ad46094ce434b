#!/usr/bin/env python3
"""Print the Markdown tables of docs/performance.md from a run of experiments/versus-llvm.toml."""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from math import log
from pathlib import Path
from statistics import correlation, geometric_mean, median

from common import ROOT, read_rows

BASELINE = "llvm"
PRESETS = ["greedy", "default", "thorough", "size"]
Row = dict[str, str]
# A preset's row, and LLVM's for the same function or program.
Pair = tuple[Row, Row]
Pairs = dict[tuple[str, str], list[Pair]]


def paired(path: Path, *key: str) -> Pairs:
    """By corpus and preset. Only rows that are `ok` on both sides count."""
    rows = [row for row in read_rows(path) if row["status"] == "ok"]
    theirs = {(row["corpus"], *map(row.get, key)): row for row in rows if row["variant"] == BASELINE}
    pairs: Pairs = defaultdict(list)
    for row in rows:
        if partner := theirs.get((row["corpus"], *map(row.get, key))):
            pairs[row["corpus"], row["variant"]].append((row, partner))
    return pairs


def ratios(pairs: Iterable[Pair], column: str, offset: int = 0) -> list[float]:
    return [(float(ours[column]) + offset) / (float(theirs[column]) + offset) for ours, theirs in pairs]


def of_totals(pairs: list[Pair], column: str) -> float:
    return sum(float(ours[column]) for ours, _ in pairs) / sum(float(theirs[column]) for _, theirs in pairs)


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> None:
    print(f"\n### {title}\n")
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")


def corpora(pairs: Pairs) -> list[str]:
    return [corpus for corpus, variant in pairs if variant == BASELINE]


def executed(programs: Pairs) -> Iterator[list[str]]:
    for corpus in filter(lambda corpus: programs[corpus, BASELINE][0][0]["memory_accesses"], corpora(programs)):
        for column in ("memory_accesses", "executed_instructions"):
            each = (ratios(programs[corpus, preset], column) for preset in PRESETS)
            yield [corpus, column.split("_")[1], *(f"{geometric_mean(all_):.3f} ({max(all_):.3f})" for all_ in each)]


def sizes(programs: Pairs) -> Iterator[list[str]]:
    for corpus in corpora(programs):
        each = (programs[corpus, preset] for preset in PRESETS)
        yield [corpus, *(f"{of_totals(pairs, 'bytes'):.3f} ({max(ratios(pairs, 'bytes')):.3f})" for pairs in each)]


def model(pairs: list[Pair]) -> str:
    spilling = [pair for pair in pairs if pair[1]["uses_slots"] == "1"]
    means = (ratios(spilling, "cost", 1), ratios(spilling, "bare", 1), ratios(pairs, "cost", 1))
    return " / ".join(f"{figure:.2f}" for figure in (*map(geometric_mean, means), of_totals(pairs, "cost")))


def prediction(functions: Pairs, programs: Pairs) -> Iterator[list[str]]:
    """How a program's modelled cost ratio compares with its ratio of executed accesses."""
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for (corpus, preset), pairs in programs.items():
        for pair in (pair for pair in pairs if preset != BASELINE and pair[0]["memory_accesses"]):
            own = [each for each in functions[corpus, preset] if each[0]["file"].startswith(pair[0]["program"] + "/")]
            point = (log(geometric_mean(ratios(own, "cost", 1))), log(ratios([pair], "memory_accesses")[0]))
            points["profile" if corpus.endswith("-pgo") else "static"].append(point)
    for source, found in points.items():
        agreeing = sum(modelled * measured > 0 for modelled, measured in found)
        share = median(measured / modelled for modelled, measured in found if modelled < log(0.9))
        yield [source, f"{agreeing} of {len(found)}", f"{correlation(*zip(*found, strict=True)):.2f}", f"{share:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, nargs="?", default=ROOT / "results" / "runs" / "versus-llvm")
    run = parser.parse_args().run
    functions, programs = paired(run / "functions.csv", "file", "function"), paired(run / "programs.csv", "program")
    presets = [f"`{preset}`" for preset in PRESETS]
    table("Executed", ["Corpus", "Count", *presets], executed(programs))
    table("Bytes", ["Corpus", *presets], sizes(programs))
    costs = ([corpus, *(model(functions[corpus, preset]) for preset in PRESETS)] for corpus in corpora(functions))
    table("Modelled cost", ["Corpus", *presets], costs)
    header = ["Frequencies", "Same direction", "Correlation", "Share of a gain that is real"]
    table("Prediction", header, prediction(functions, programs))


if __name__ == "__main__":
    main()
