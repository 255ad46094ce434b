#!/usr/bin/env python3
"""Build the reference corpus: Lua, bzip2, zlib, lz4 and SQLite, each with a workload.

The sources come from crates at pinned versions. Each program becomes OUT/TARGET/PROGRAM.
"""

import argparse
import shlex
import shutil
import struct
import tempfile
from dataclasses import dataclass
from pathlib import Path
from random import Random

from common import ROOT, TARGETS, add_binary_option, llvm_tool, overspill, run

WORKLOADS = ROOT / "scripts" / "workloads"
CRATES = {
    "lua-src": "551.1.1",
    "bzip2-sys": "0.1.13",
    "libz-sys": "1.1.33",
    "lz4-sys": "1.11.1",
    "libsqlite3-sys": "0.41.0",
    "libdeflate-sys": "1.27.1",
    "lzma-sys": "0.1.20",
    "pcre2-sys": "0.2.10",
}
SAMPLE = "sample.bin"
SAMPLE_BYTES = 400_000
# A profile is trained on other input than the one that is measured.
MEASURED_SEED, TRAINING_SEED = 1, 2


@dataclass(frozen=True)
class Program:
    folder: str
    files: str
    flags: tuple[str, ...] = ()
    script: str | None = None
    includes: str = ""


PROGRAMS = {
    # Lua would otherwise seed its hashes and its sort from the clock.
    "lua": Program(
        "lua-src/lua-5.4.9",
        "*",
        ("-DLUA_USE_POSIX", "-Dluai_makeseed(L)=0", "-Dl_randomizePivot()=0"),
        "workload.lua",
    ),
    "bzip2": Program("bzip2-sys/bzip2-1.0.8", "blocksort bzlib compress crctable decompress huffman randtable"),
    "zlib": Program("libz-sys/src/zlib", "*", ("-DHAVE_UNISTD_H",)),
    "lz4": Program("lz4-sys/liblz4/lib", "lz4 lz4frame lz4hc xxhash"),
    "sqlite": Program("libsqlite3-sys/sqlite3", "sqlite3", script="workload.sql"),
}
# No preset was tuned on these.
HELD_OUT = {
    "libdeflate": Program("libdeflate-sys/libdeflate", "lib/deflate_*compress lib/utils lib/*/cpu_features"),
    "pcre2": Program(
        "pcre2-sys/upstream/src",
        "pcre2_[a-i]* pcre2_[m-t]* pcre2_ucd pcre2_[vx]*",
        ("-DHAVE_CONFIG_H", "-DPCRE2_CODE_UNIT_WIDTH=8", "-DHAVE_MEMMOVE", "-DSUPPORT_UNICODE"),
        includes="../include",
    ),
    "xz": Program(
        "lzma-sys/xz-5.2/src/liblzma",
        "common/common common/alone_* lz/* lzma/lzma_* lzma/fastpos_table rangecoder/price_table check/crc32_table",
        ("-DHAVE_CONFIG_H",),
        includes="../../.. ../common api common check lz lzma rangecoder",
    ),
}


def fetch(sources: Path) -> None:
    """Unpack the crates into `sources`, unless these versions are there."""
    manifest = '[package]\nname = "sources"\nversion = "0.0.0"\nedition = "2021"\n[workspace]\n[dependencies]\n'
    manifest += "".join(f'{crate} = "={version}"\n' for crate, version in CRATES.items())
    stamp = sources / ".fetched"
    if stamp.exists() and stamp.read_text() == manifest:
        return
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "Cargo.toml").write_text(manifest + '[lib]\npath = "Cargo.toml"\n')
        run(["cargo", "vendor", "--quiet", "--respect-source-config", sources], cwd=Path(scratch))
    stamp.write_text(manifest)


def sample(seed: int) -> bytes:
    """Something to compress: prose, log lines, binary records and a little noise, in short runs."""
    rng = Random(seed)

    def below(limit: int) -> int:
        # Only random() is promised to give the same numbers in every Python.
        return int(rng.random() * limit)

    letters = "eeeeetttaaaooiinnsshhrrdlcumwfgypbvk"
    words = ["".join(letters[below(len(letters))] for _ in range(2 + below(8))) for _ in range(3000)]

    def word() -> str:
        return words[int(len(words) ** rng.random()) - 1]

    data = bytearray()
    while len(data) < SAMPLE_BYTES:
        for _ in range(80):
            data += (" ".join(word() for _ in range(4 + below(14))).capitalize() + ".\n").encode()
        for _ in range(50):
            status = (200, 200, 200, 304, 404)[below(5)]
            data += f'{len(data) // 64:08} 10.0.{below(4)}.{below(50)} "GET /{word()}/{word()}" {status}\n'.encode()
        for index in range(150):
            data += struct.pack("<IHHq", len(data), index % 7, below(300), below(16) - 8)
        data += bytes(below(256) for _ in range(200))
    return bytes(data[:SAMPLE_BYTES])


def write_workload(program: Program, folder: Path, seed: int) -> list[str]:
    """Put the program's input in `folder`, and return its arguments."""
    folder.mkdir(parents=True, exist_ok=True)
    if program.script:
        shutil.copy(WORKLOADS / program.script, folder)
        return [program.script, str(seed)]
    (folder / SAMPLE).write_bytes(sample(seed))
    return [SAMPLE]


def source_files(program: Program, folder: Path) -> list[str]:
    return sorted(str(path.relative_to(folder)) for stem in program.files.split() for path in folder.glob(f"{stem}.c"))


def train(program: Program, source: Path, flags: list[str], driver: Path, scratch: Path) -> Path:
    """Run an instrumented build on the training input, and return its profile."""
    build = [llvm_tool("clang"), *flags, f"-fprofile-generate={scratch}", "-static", "-o", str(scratch / "trainer")]
    run([*build, *source_files(program, source), driver, "-lm"], cwd=source)
    run([scratch / "trainer", *write_workload(program, scratch, TRAINING_SEED)], cwd=scratch)
    profile = scratch / "training.profdata"
    run([llvm_tool("llvm-profdata"), "merge", "-o", profile, *scratch.glob("*.profraw")])
    return profile


def build(name: str, target: str, args: argparse.Namespace) -> None:
    program = (PROGRAMS | HELD_OUT)[name]
    source = args.sources / program.folder
    suffix = "-pgo" * args.pgo + "-uncoalesced" * args.uncoalesced + "-held-out" * (name in HELD_OUT)
    folder = args.out / (target + suffix) / name
    includes = [f"-I{source / include}" for include in program.includes.split()]
    flags = [*TARGETS[target], "-fno-pic", "-w", *program.flags, *includes]
    arguments = write_workload(program, folder, MEASURED_SEED)
    # The driver is linked as an object, so that it adds no function to the corpus.
    driver = folder / "driver.o"
    run([llvm_tool("clang"), *flags, "-I", source, "-c", f"{name}.c", "-o", driver], cwd=WORKLOADS)
    command = [overspill(args), "import", *source_files(program, source), "-o", str(folder)]
    command += ["--link=driver.o -static -lm", f"--run={shlex.join(arguments)}"]
    command += ["--before-coalescer"] * args.uncoalesced + ["--count-blocks"] * args.count_blocks
    with tempfile.TemporaryDirectory() as scratch:
        if args.pgo:
            flags.append(f"-fprofile-use={train(program, source, flags, driver, Path(scratch))}")
        run([*command, "--", *flags], cwd=source)
    print(folder, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--target", action="append", choices=TARGETS, help="default: all that the options allow")
    parser.add_argument("--program", action="append", choices=PROGRAMS | HELD_OUT, help="default: all five")
    parser.add_argument("--held-out", action="store_true", help="build three other programs, into TARGET-held-out")
    parser.add_argument("--pgo", action="store_true", help="build with -fprofile-use, into x86-64-pgo")
    parser.add_argument("--uncoalesced", action="store_true", help="stop before the coalescer, into TARGET-uncoalesced")
    parser.add_argument("--count-blocks", action="store_true", help="also measure block counts")
    parser.add_argument("--out", type=Path, default=ROOT / "corpus", help="default: corpus")
    add_binary_option(parser)
    args = parser.parse_args()
    targets = args.target or (["x86-64"] if args.pgo or args.count_blocks else list(TARGETS))
    if (args.pgo or args.count_blocks) and targets != ["x86-64"]:
        parser.error("--pgo and --count-blocks work on x86-64 only")
    args.out = args.out.resolve()
    args.sources = args.out / ".sources"
    fetch(args.sources)
    for target in targets:
        for name in args.program or (HELD_OUT if args.held_out else PROGRAMS):
            build(name, target, args)


if __name__ == "__main__":
    main()
