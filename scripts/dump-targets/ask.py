"""Builds and runs ask-llvm."""

import json
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from recipes import Recipe

ROOT = Path(__file__).resolve().parents[2]

CONVENTIONS = {
    "coldcc": 9,
    "ghccc": 10,
    "anyregcc": 13,
    "preserve_mostcc": 14,
    "preserve_allcc": 15,
    "swifttailcc": 20,
    "preserve_nonecc": 21,
    "x86_64_sysvcc": 78,
    "win64cc": 79,
    "x86_intrcc": 83,
    "x86_regcallcc": 92,
    "aarch64_vector_pcs": 97,
}
ATTRIBUTES = {"minsize", "interrupt", "no_caller_saved_registers", "no_callee_saved_registers"}

Row = dict[str, Any]


@cache
def program() -> Path:
    source, built = Path(__file__).with_name("ask-llvm.cpp"), ROOT / "target" / "ask-llvm"
    if not built.exists() or built.stat().st_mtime < source.stat().st_mtime:
        built.parent.mkdir(exist_ok=True)
        flags = subprocess.check_output(["llvm-config-22", "--cxxflags", "--ldflags"], text=True).split()
        subprocess.run(["clang++-22", "-DNDEBUG", *flags, source, "-lLLVM-22", "-o", built], check=True)
    return built


def ask(question: str, recipe: Recipe, condition: str = "") -> list[Row]:
    """LLVM's answer for a function of which the facts in `condition` hold."""
    triple, features, convention, attributes = recipe.triple, [recipe.features], 0, []
    for fact in condition.split():
        if fact in recipe.systems:
            triple = recipe.systems[fact]
        elif fact in CONVENTIONS:
            convention = CONVENTIONS[fact]
        elif fact in ATTRIBUTES or "=" in fact:
            attributes.append(fact)
        else:
            features.append(fact.replace("!", "-") if fact.startswith("!") else f"+{fact}")
    command = [str(program()), question, triple, ",".join(filter(None, features)), str(convention), *attributes]
    answer = subprocess.run(command, check=True, capture_output=True, text=True)
    return [json.loads(line) for line in answer.stdout.splitlines()]


def rows_by(key: str, rows: list[Row]) -> dict[str, Row]:
    """The rows that have `key`, by its value."""
    return {row[key]: row for row in rows if key in row}
