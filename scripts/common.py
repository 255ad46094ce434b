"""What the corpus, csmith and benchmark scripts share."""

import argparse
import csv
import functools
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TARGETS = {
    "x86-64": ["--target=x86_64-linux-gnu", "-O2"],
    "thumb2": ["--target=thumbv7a-linux-gnueabihf", "-mthumb", "-Os"],
    "riscv64": ["--target=riscv64-linux-gnu", "-march=rv64gc", "-Os"],
    "aarch64": ["--target=aarch64-linux-gnu", "-O2"],
}

Command = Sequence[str | Path]


def run(
    command: Command, cwd: Path | None = None, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a command that must succeed."""
    try:
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        sys.exit(f"cannot start {command[0]}: {error.strerror}")
    if done.returncode:
        sys.exit(f"{shlex.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def read_rows(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def llvm_tool(name: str) -> str:
    """An LLVM 22 tool: from the folder OVERSPILL_LLVM, or else by its versioned name."""
    folder = os.environ.get("OVERSPILL_LLVM")
    found = shutil.which(name, path=folder) if folder else shutil.which(f"{name}-22")
    if not found:
        sys.exit(f"{name} 22 not found: install clang-22, llvm-22 and lld-22, or set OVERSPILL_LLVM to their folder")
    return os.path.abspath(found)


def add_binary_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overspill", type=Path, help="the binary to use; default: a fresh release build")


@functools.cache
def release_build() -> str:
    run(["cargo", "build", "--quiet", "--release", "--target-dir", ROOT / "target"], cwd=ROOT)
    return str(ROOT / "target" / "release" / "overspill")


def overspill(args: argparse.Namespace) -> str:
    return str(args.overspill.resolve()) if args.overspill else release_build()
