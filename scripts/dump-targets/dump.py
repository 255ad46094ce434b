#!/usr/bin/env python3
"""Regenerate src/target/data/llvm from libLLVM 22. Needs clang++-22 and llvm-22-dev.

usage: scripts/dump-targets/dump.py [FAMILY]...     (x86, arm, riscv, aarch64; default all)
"""

import re
import sys
from collections.abc import Iterable
from pathlib import Path

from ask import ROOT, ask, rows_by
from opcodes import describe_x86, fold_lines, shape
from recipes import RECIPES, Recipe
from registers import RegisterFile
from subtargets import Subtargets

DATA = ROOT / "src" / "target" / "data"


def write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(line.rstrip() + "\n" for line in lines))


def dump_target(recipe: Recipe, folder: Path, with_folds: bool) -> dict[str, str]:
    """Write the target's registers, and return each opcode's shape."""
    file, rows = RegisterFile(recipe), ask("opcodes", recipe)
    opcodes, commutes = rows_by("opcode", rows), rows_by("commute", rows)
    if recipe.family == "x86":
        for row in opcodes.values():
            describe_x86(row, opcodes)
    subtargets = Subtargets(file, opcodes)
    rules = "".join(path.read_text() for name in ("common", *recipe.rules) for path in sorted(DATA.glob(f"{name}.*")))
    lines = [*file.lines(), *subtargets.class_lines(), *subtargets.function_lines()]
    conditions = [line for line in lines + rules.splitlines() if line.startswith("when ")]
    tested = {fact.lstrip("!") for line in conditions for fact in line.split()}
    lines += [*subtargets.feature_lines(tested), *subtargets.limit_lines(re.findall(r"set main-class (\w+)", rules)[0])]
    write(folder / f"{recipe.name}.registers.txt", lines)
    if with_folds:
        write(folder / "folds.txt", sorted(fold_lines(opcodes, file)))
    selected = {name: row for name, row in opcodes.items() if not name.startswith("G_")}
    return {
        name: shape(row, file, commutes.get(name), name in subtargets.spill_opcodes) for name, row in selected.items()
    }


def dump_family(family: str) -> None:
    folder, recipes = DATA / "llvm" / family, [recipe for recipe in RECIPES if recipe.family == family]
    shapes = [dump_target(recipe, folder, recipe is recipes[0]) for recipe in recipes]
    numbers: dict[tuple[str, ...], int] = {}
    lines = [
        f"{name} {numbers.setdefault(tuple(each[name] for each in shapes), len(numbers))}" for name in sorted(shapes[0])
    ]
    write(folder / "opcodes.txt", lines)
    for index, recipe in enumerate(recipes):
        write(folder / f"{recipe.name}.shapes.txt", (texts[index] for texts in numbers))


def main() -> None:
    families = sorted({recipe.family for recipe in RECIPES})
    if set(sys.argv[1:]) - set(families):
        sys.exit(__doc__)
    for family in sys.argv[1:] or families:
        dump_family(family)


if __name__ == "__main__":
    main()
