#!/usr/bin/env python3
"""A linear eviction policy in MLGO's pipe protocol: policy.py WEIGHTS.json CHANNEL

It scores every column that may be chosen, and takes the lowest. The same program drives overspill's allocator and
LLVM's. It uses only features that mean the same in both.
"""

import json
import math
import struct
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

Observation = dict[str, tuple[float, ...]]

# The evictor's own column. Choosing it evicts nothing, so the evictor is split or spilled instead.
DECLINE = 32


def log_weight(seen: Observation, column: int) -> float:
    weights = seen["use_def_density"]
    if not any(map(math.isnan, weights)):
        return math.log(1e-9 + weights[column])
    # LLVM has divided by an unspillable victim's infinite weight, which leaves NaN for it and 0 for all others.
    if math.isnan(weights[column]):
        return 1e9
    return math.log(1e-9 + seen["hottest_bb_freq_by_max"][column] / (0.1 + seen["liverange_size"][column]))


TERMS: dict[str, Callable[[Observation, int], float]] = {
    "log_weight": log_weight,
    "log_size": lambda seen, column: math.log(1e-3 + seen["liverange_size"][column]),
    "hottest": lambda seen, column: seen["hottest_bb_freq_by_max"][column],
    "start_frequency": lambda seen, column: seen["start_bb_freq_by_max"][column],
    "stage": lambda seen, column: seen["max_stage"][column],
    "is_hint": lambda seen, column: seen["is_hint"][column],
    "breaks_hint": lambda seen, column: seen["nr_broken_hints"][column] > 0,
    "strands_local": lambda seen, column: seen["is_local"][column] > 0,
    "rematerialisable": lambda seen, column: seen["nr_rematerializable"][column] > 0,
    "declines": lambda seen, column: column == DECLINE,
}


def choose(weights: dict[str, float], seen: Observation) -> int:
    def score(column: int) -> float:
        return sum(weight * TERMS[name](seen, column) for name, weight in weights.items())

    # Among equals, declining comes first, and then the order of allocation.
    return min((column for column in (DECLINE, *range(DECLINE)) if seen["mask"][column]), key=score)


def observations(path: str) -> Iterator[Observation]:
    with open(path, "rb") as questions:
        codes = {"int64_t": "q", "float": "f"}
        specs = json.loads(questions.readline())["features"]
        layouts = {spec["name"]: struct.Struct(f"{math.prod(spec['shape'])}{codes[spec['type']]}") for spec in specs}
        for line in questions:
            if "observation" in json.loads(line):  # The other lines name a function.
                yield {name: layout.unpack(questions.read(layout.size)) for name, layout in layouts.items()}
                questions.readline()


def main() -> None:
    weights_file, channel = sys.argv[1:]
    weights = json.loads(Path(weights_file).read_text())
    # The compiler opens .in first, so the other order would wait for ever.
    with open(f"{channel}.in", "wb", buffering=0) as answers:
        for seen in observations(f"{channel}.out"):
            column = choose(weights, seen)
            answers.write(struct.pack("q", column))


if __name__ == "__main__":
    main()
