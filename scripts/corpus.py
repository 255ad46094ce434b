#!/usr/bin/env python3
"""Build the reference corpus: C, C++ and Rust programs, each with a workload.

The sources come from crates at pinned versions. Each program becomes OUT/TARGET/PROGRAM.
"""

import argparse
import json
import os
import shlex
import shutil
import tempfile
from pathlib import Path

from common import ROOT, TARGETS, add_binary_option, llvm_tool, overspill, run
from inputs import fetch, sample
from programs import HELD_OUT, SAMPLE, TUNING, WORKLOADS, Program

# These use Linux's C library in place of a board's, so that qemu-user can run them.
CORTEX_M = {
    "cortex-m4": ["--target=thumbv7em-linux-gnueabihf", "-mcpu=cortex-m4", "-mthumb", "-Oz"],
    "cortex-m0": ["--target=thumbv6m-linux-gnueabi", "-mcpu=cortex-m0", "-mthumb", "-mfloat-abi=soft", "-Oz"],
}
ALL_TARGETS = TARGETS | CORTEX_M
PROGRAMS = TUNING | HELD_OUT
# The tuning program that cargo builds, from workloads/rust.
RUST = "rust"
# A profile is trained on other input than the one that is measured.
MEASURED_SEED, TRAINING_SEED = 1, 2


def write_workload(input_name: str | None, folder: Path, seed: int) -> list[str]:
    """Put a program's input in `folder`, and return its arguments."""
    folder.mkdir(parents=True, exist_ok=True)
    if input_name is None:
        return [str(seed)]
    if input_name == SAMPLE:
        (folder / SAMPLE).write_bytes(sample(seed))
        return [SAMPLE]
    shutil.copy(WORKLOADS / input_name, folder)
    return [input_name, str(seed)]


def train(program: Program, source: Path, flags: list[str], driver: Path, scratch: Path) -> Path:
    """Run an instrumented build on the training input, and return its profile."""
    build = [llvm_tool("clang"), *flags, f"-fprofile-generate={scratch}", "-o", str(scratch / "trainer")]
    run([*build, *program.source_files(source), driver, *program.libraries()], cwd=source)
    run([scratch / "trainer", *write_workload(program.input, scratch, TRAINING_SEED)], cwd=scratch)
    profile = scratch / "training.profdata"
    run([llvm_tool("llvm-profdata"), "merge", "-o", profile, *scratch.glob("*.profraw")])
    return profile


def compile_flags(name: str, target: str, source: Path) -> list[str]:
    # Timing reorders the functions of programs that run natively.
    sections = ["-ffunction-sections"] * (target == "x86-64")
    return [*ALL_TARGETS[target], *sections, "-fno-pic", "-w", *PROGRAMS[name].compile_flags(name, source)]


def build(name: str, target: str, folder: Path, args: argparse.Namespace) -> None:
    program = PROGRAMS[name]
    source = args.sources / program.folder
    flags = compile_flags(name, target, source)
    arguments = write_workload(program.input, folder, MEASURED_SEED)
    # The driver is linked as an object, so that it adds no function to the corpus.
    driver = folder / "driver.o"
    driver_source = f"{name}.cpp" if program.cxx else f"{name}.c"
    run([llvm_tool("clang"), *flags, "-I", source, "-c", driver_source, "-o", driver], cwd=WORKLOADS)
    command = [overspill(args), "import", *program.source_files(source), "-o", str(folder)]
    command += [f"--link={shlex.join([driver.name, *program.libraries()])}", f"--run={shlex.join(arguments)}"]
    command += ["--inputs="] + ["--count-blocks"] * args.count_blocks
    command += ["--before-coalescer"] * args.uncoalesced + ["--for-alloc"] * args.for_alloc
    with tempfile.TemporaryDirectory() as scratch:
        if args.pgo:
            flags.append(f"-fprofile-use={train(program, source, flags, driver, Path(scratch))}")
        run([*command, "--", *flags], cwd=source)


def record_rust(folder: Path, args: argparse.Namespace) -> None:
    """Record a cargo build, and make it a program."""
    arguments = write_workload(SAMPLE, folder, MEASURED_SEED)
    (folder / "program.toml").write_text(f'link = ["-static", "-lm"]\nrun = {json.dumps(arguments)}\ninputs = []\n')
    # The modules of another rustc would have other names, and so would stay beside the new ones.
    for stale in folder.glob("*.mir*"):
        stale.unlink()
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"OVERSPILL_RECORD": str(folder), "OVERSPILL_PRESET": "greedy", "CARGO_TARGET_DIR": scratch}
        cargo = [overspill(args), "cargo", "build", "--release", "--locked"]
        run(cargo, cwd=WORKLOADS / RUST, env=os.environ | settings)
        if args.count_blocks:
            config = Path(scratch, "count.toml")
            corpus = f"[[corpus]]\npath = {json.dumps(str(folder), ensure_ascii=False)}\n"
            config.write_text(f'measure.counts = true\n{corpus}[[variant]]\nname = "greedy"\npreset = "greedy"\n')
            run([overspill(args), "run", config, "-o", Path(scratch, "run")])


def suffix(args: argparse.Namespace) -> str:
    """What a folder's name says about the way in which its programs were imported."""
    return "-pgo" * bool(args.pgo) + "-uncoalesced" * bool(args.uncoalesced) + "-for-alloc" * bool(args.for_alloc)


def suited_programs(target: str, args: argparse.Namespace) -> list[str]:
    candidates = HELD_OUT if args.held_out else TUNING
    names = [name for name, program in candidates.items() if program.embedded or target not in CORTEX_M]
    return names + [RUST] * (suits_rust(target, args) and not args.held_out)


def suits_rust(target: str, args: argparse.Namespace) -> bool:
    return target == "x86-64" and not suffix(args)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=ALL_TARGETS, help="default: all that the options allow")
    parser.add_argument("--program", action="append", choices=[*PROGRAMS, RUST], help="default: all that suit")
    parser.add_argument("--held-out", action="store_true", help="build the held-out programs, into TARGET-held-out")
    parser.add_argument("--pgo", action="store_true", help="build with -fprofile-use, into x86-64-pgo")
    parser.add_argument("--uncoalesced", action="store_true", help="stop before the coalescer, into TARGET-uncoalesced")
    parser.add_argument("--for-alloc", action="store_true", help="import for `overspill alloc`, into TARGET-for-alloc")
    parser.add_argument("--count-blocks", action="store_true", help="also measure block counts")
    parser.add_argument("--out", type=Path, default=ROOT / "corpus", help="default: corpus")
    add_binary_option(parser)
    args = parser.parse_args()
    targets = args.target or (["x86-64"] if args.pgo else list(ALL_TARGETS))
    if args.pgo and targets != ["x86-64"]:
        parser.error("--pgo works on x86-64 only")
    args.out = args.out.resolve()
    args.sources = args.out / ".sources"
    fetch(args.sources)
    for target in targets:
        for name in args.program or suited_programs(target, args):
            folder = args.out / (target + suffix(args) + "-held-out" * (name in HELD_OUT)) / name
            if name != RUST:
                build(name, target, folder, args)
            elif suits_rust(target, args):
                record_rust(folder, args)
            else:
                print(f"{folder}: left out, since the Rust program is built only for plain x86-64")
                continue
            print(folder, flush=True)


if __name__ == "__main__":
    main()
