#!/usr/bin/env python3
"""Learns the weights of policy.py on overspill's allocator, and then measures them inside LLVM's.

    examples/learn/train.py --train corpus/x86-64/{lua,zlib,bzip2,lz4} --held-out corpus/x86-64-held-out

The search is the cross-entropy method: draw weights around a mean, allocate the training functions under each draw, and
move the mean to the best draws. One `overspill run` scores a whole generation.
"""

import argparse
import csv
import json
import math
import random
import shlex
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

from policy import TERMS

Weights = dict[str, float]

# Evict the lightest victims, if they are lighter than the evictor. Scores have no scale, so the first weight stays 1.
START: Weights = {name: float(name == "log_weight") for name in TERMS}


def command(weights: Weights, path: Path) -> str:
    """Saves `weights`, and returns the TOML line that makes policy.py use them."""
    path.write_text(json.dumps(weights, indent=2) + "\n")
    words = [sys.executable, str(Path(__file__).resolve().with_name("policy.py")), str(path.resolve())]
    return f"eviction.command = {json.dumps(shlex.join(words))}"


def run(options: argparse.Namespace, name: str, top: str, corpora: list[Path], variants: dict[str, str]) -> Path:
    """Writes a config and runs it. Returns the folder of its results."""
    sections = [top]
    sections += [f"[[corpus]]\nname = {json.dumps(it.name)}\npath = {json.dumps(str(it.resolve()))}" for it in corpora]
    sections += [f'[[variant]]\nname = "{variant}"\n{keys}' for variant, keys in variants.items()]
    config, results = options.out / f"{name}.toml", Path(options.out, name)
    config.write_text("\n\n".join(sections) + "\n")
    words = [options.overspill, "run", config, "--out", results, "--force", "--jobs", str(options.jobs)]
    finished = subprocess.run(words, capture_output=True, text=True, check=False)
    # Status 1 may only mean that some functions are not supported. `losses` notices a policy that failed.
    if finished.returncode > 1 or not (results / "functions.csv").exists():
        sys.exit(finished.stderr)
    return results


def losses(options: argparse.Namespace, draws: list[Weights]) -> list[float]:
    """For each draw, the mean over functions of the logarithm of its cost over the built-in policy's."""
    variants = {str(number): command(draw, options.out / f"draw{number}.json") for number, draw in enumerate(draws)}
    results = run(options, "generation", 'preset = "greedy"', options.train, {"built-in": "", **variants})
    logs: dict[str, list[float]] = defaultdict(list)
    with open(results / "functions.csv", newline="") as table:
        for row in csv.DictReader(table):
            if row["status"] == "ok":
                logs[row["variant"]].append(math.log1p(max(0.0, float(row["cost"]))))
    if not logs or any(len(logs[name]) != len(logs["built-in"]) for name in variants):
        sys.exit(f"the policy failed on some functions; see {results / 'functions.csv'}")
    return [statistics.fmean(logs[name]) - statistics.fmean(logs["built-in"]) for name in variants]


def train(options: argparse.Namespace) -> Weights:
    generator, started = random.Random(options.seed), time.monotonic()
    mean, spread = START, {name: 0.0 if name == "log_weight" else 0.4 for name in TERMS}
    best: tuple[float, Weights] = (math.inf, START)
    for generation in range(options.generations):
        draws = [mean] + [{it: generator.gauss(mean[it], spread[it]) for it in TERMS} for _ in range(options.draws - 1)]
        ranked = sorted(zip(losses(options, draws), draws, strict=True), key=lambda pair: pair[0])
        best = min(best, ranked[0], key=lambda pair: pair[0])
        elite = [draw for _, draw in ranked[: max(2, options.draws // 4)]]
        mean = {name: statistics.fmean(draw[name] for draw in elite) for name in TERMS}
        spread = {name: 0.6 * spread[name] + 0.4 * statistics.pstdev(draw[name] for draw in elite) for name in TERMS}
        seconds = time.monotonic() - started
        print(f"generation {generation + 1}, {seconds:.0f} s: best cost {math.expm1(best[0]):+.2%}", flush=True)
    return best[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--train", type=Path, nargs="+", required=True, help="corpora to learn on")
    parser.add_argument("--held-out", type=Path, nargs="*", default=[], help="corpora to measure on, inside LLVM")
    parser.add_argument("--generations", type=int, default=12)
    parser.add_argument("--draws", type=int, default=12, help="sets of weights in each generation")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=0, help="threads; 0 is one for each core")
    parser.add_argument("--out", type=Path, default=Path("runs/learn"), help="folder for the weights and the runs")
    parser.add_argument("--overspill", default="overspill", help="the program to run")
    options = parser.parse_args()
    if options.generations < 1 or options.draws < 2:
        parser.error("it takes at least one generation of two draws")
    options.out.mkdir(parents=True, exist_ok=True)

    learnt = command(train(options), options.out / "weights.json")
    print(f"The weights are in {options.out / 'weights.json'}")
    if options.held_out:
        variants = {"llvm": 'llvm = "greedy"', "llvm-learnt": f'llvm = "greedy"\n{learnt}'}
        results = run(options, "held-out", "", options.held_out, variants)
        subprocess.run([options.overspill, "compare", results], check=True)


if __name__ == "__main__":
    main()
