#!/usr/bin/env python3
"""Time overspill beside llc on the reference corpus, and print Markdown tables.

Build the corpus first with scripts/corpus.py. Each figure is the best of --repeats runs, on one core
unless its table says otherwise. Linux only.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import build_time
import large_function
from common import ROOT, TARGETS, Command, add_binary_option, llvm_tool, overspill, read_rows, run
from programs import HELD_OUT, TUNING

PRESETS = ["greedy", "default", "size", "thorough"]
MAIN_TARGET = "x86-64"
SMALL_FILE_BYTES = 20_000
SWEEP_VARIANTS = 50
SWEPT_KEY = "weight.size_offset"
GROWTH_INSTRUCTIONS = (5_000, 50_000)


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Confine the programs started inside to `count` cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:count])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def table(title: str, *header: str) -> None:
    print(f"\n### {title}\n")
    row(*header)
    row(*["---"] * len(header))


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def llc(path: Path, target: str) -> list[str]:
    instance = ",1" if target == "riscv64" else ""
    passes = [f"-start-before=greedy{instance}", f"-stop-after=virtregrewriter{instance}"]
    return [llvm_tool("llc"), *passes, "-filetype=null", "-time-passes", str(path)]


def llc_pass_seconds(path: Path, target: str) -> float:
    """The wall total of llc's first timing report, which leaves out reading the file."""
    total = re.search(r"\(([\d.]+) wall clock\)", run(llc(path, target)).stderr)
    return float(total[1]) if total else 0.0


class Benchmark:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.binary, self.corpus, self.repeats = overspill(args), args.corpus.resolve(), args.repeats
        self.scratch, self.results = scratch, scratch / "results"

    def files(self, target: str) -> list[Path]:
        """Largest first."""
        return sorted((self.corpus / target).rglob("*.mir"), key=lambda path: -path.stat().st_size)

    def best(self, measure: Callable[[], float]) -> float:
        return min(measure() for _ in range(self.repeats))

    def seconds(self, work: Callable[[], object], core_count: int = 1) -> float:
        def once() -> float:
            start = time.perf_counter()
            work()
            return time.perf_counter() - start

        with cores(core_count):
            return self.best(once)

    def command_seconds(self, command: Command, core_count: int = 1) -> float:
        return self.seconds(lambda: run(command), core_count)

    def experiment(self, corpus: Path, variant: str, *flags: str) -> None:
        config = self.scratch / "benchmark.toml"
        config.write_text(
            f'name = "benchmark"\n[[corpus]]\nname = "corpus"\npath = {json.dumps(str(corpus))}\n'
            f'[[variant]]\nname = "timed"\n{variant}\n'
        )
        shutil.rmtree(self.results, ignore_errors=True)
        run([self.binary, "run", config, "--out", self.results, *flags])

    def allocation_seconds(self, corpus: Path, preset: str) -> float:
        def once() -> float:
            self.experiment(corpus, f'preset = "{preset}"')
            return sum(int(timing["alloc_ns"]) for timing in read_rows(self.results / "timings.csv")) / 1e9

        with cores(1):
            return self.best(once)

    def llvm_seconds(self, files: Sequence[Path], target: str) -> float:
        with cores(1):
            return self.best(lambda: sum(llc_pass_seconds(path, target) for path in files))

    def instructions(self) -> int:
        """In the last experiment."""
        return sum(int(function["instructions"]) for function in read_rows(self.results / "functions.csv"))

    def alloc(self, path: Path, preset: str = "default") -> Command:
        return [self.binary, "alloc", path, "--preset", preset, "-o", self.scratch / "out.mir"]

    def allocation(self) -> None:
        table("Allocation time, and how many times as fast as LLVM", "Target", "Instructions", "LLVM", *PRESETS)
        for target in filter(self.files, TARGETS):
            theirs = self.llvm_seconds(self.files(target), target)
            ours = [self.allocation_seconds(self.corpus / target, preset) for preset in PRESETS]
            cells = (f"{duration(seconds)} ({theirs / seconds:.1f}x)" for seconds in ours)
            row(target, f"{self.instructions():,}", duration(theirs), *cells)

    def process(self) -> None:
        table("`overspill alloc` as a whole process", "File", "llc", "One core", "Two cores")
        files = self.files(MAIN_TARGET)
        with_code = [path for path in files if b"\nbody:" in path.read_bytes()]
        for path in (files[0], min(with_code, key=lambda path: abs(path.stat().st_size - SMALL_FILE_BYTES))):
            theirs = self.command_seconds(llc(path, MAIN_TARGET))
            ours = [self.command_seconds(self.alloc(path), count) for count in (1, 2)]
            cells = (f"{duration(seconds)} ({theirs / seconds:.1f}x)" for seconds in ours)
            row(f"{path.name}, {path.stat().st_size // 1000:,} KB", duration(theirs), *cells)

    def sweep(self) -> None:
        title = f"A checked sweep of {SWEEP_VARIANTS} variants, on two cores"
        table(
            title,
            "Preset",
            "Swept",
            "Functions it changes",
            f"llc over the corpus, times {SWEEP_VARIANTS}",
            "overspill",
            "Ratio",
        )

        def llc_on_corpus() -> None:
            with ThreadPoolExecutor(2) as pool:
                list(pool.map(lambda path: run(llc(path, MAIN_TARGET)), self.files(MAIN_TARGET)))

        theirs = SWEEP_VARIANTS * self.seconds(llc_on_corpus, 2)
        values = [1 + 4 * step for step in range(SWEEP_VARIANTS)]
        for preset in ("greedy", "default"):
            variant = f'preset = "{preset}"\nsweep = {{ "{SWEPT_KEY}" = {values} }}'
            ours = self.seconds(partial(self.experiment, self.corpus / MAIN_TARGET, variant), 2)
            row(preset, f"`{SWEPT_KEY}`", self.changed(), duration(theirs), duration(ours), f"{theirs / ours:.1f}x")

    def changed(self) -> str:
        """How much of the code has more than one cost in the last experiment."""
        costs: defaultdict[tuple[str, str, int], set[str]] = defaultdict(set)
        for function in read_rows(self.results / "functions.csv"):
            costs[function["file"], function["function"], int(function["instructions"])].add(function["cost"])
        sizes = [size for (_, _, size), found in costs.items() if len(found) > 1]
        return f"{len(sizes):,}, with {sum(sizes) / sum(size for _, _, size in costs):.0%} of the instructions"

    def parallel(self) -> None:
        table("Two cores against one: `overspill run` with two presets", "Input", "One", "Two", "Ratio")
        for path in (self.corpus / MAIN_TARGET, self.files(MAIN_TARGET)[0]):
            self.parallel_row(path)

    def parallel_row(self, path: Path) -> None:
        variants = 'preset = "greedy"\n[[variant]]\nname = "default"'
        one, two = (self.seconds(lambda: self.experiment(path, variants), count) for count in (1, 2))
        row(path.name, duration(one), duration(two), f"{one / two:.2f}x")

    def large_function(self, shape: str, parts: int) -> tuple[Path, int]:
        """Its MIR, and how many instructions that has."""
        source = self.scratch / f"{shape}-{parts}.c"
        source.write_text(large_function.source(shape, parts))
        flags = [*TARGETS[MAIN_TARGET], "-fno-pic", "-fno-slp-vectorize"]
        run([self.binary, "import", source, "--for-alloc", "-o", self.scratch, "--", *flags])
        self.experiment(source.with_suffix(".mir"), 'preset = "greedy"')
        return source.with_suffix(".mir"), self.instructions()

    def peak_kilobytes(self, command: Command) -> float:
        return float(run(["time", "--format=%M", *command]).stderr.split()[-1])

    def growth(self) -> None:
        columns = ["LLVM", *PRESETS, "`alloc`, checker included", "Its memory"]
        table("Growth with the size of one function", "Shape", "Instructions", *columns)
        for shape in large_function.SHAPES:
            trial_parts = 300
            per_part = self.large_function(shape, trial_parts)[1] / trial_parts
            sizes = [self.large_function(shape, round(count / per_part)) for count in GROWTH_INSTRUCTIONS]
            small, large = (
                [
                    self.llvm_seconds([path], MAIN_TARGET),
                    *(self.allocation_seconds(path, preset) for preset in PRESETS),
                    self.command_seconds(self.alloc(path)),
                    self.peak_kilobytes(self.alloc(path)),
                ]
                for path, _ in sizes
            )
            ends = [*map(duration, large[:-1]), f"{large[-1] / 1024:.0f} MiB"]
            cells = (f"{after / before:.1f}x, to {end}" for before, after, end in zip(small, large, ends, strict=True))
            row(shape, " to ".join(f"{count:,}" for _, count in sizes), *cells)

    def wait(self, name: str, *arguments: str | Path, **environment: str | Path) -> None:
        """One row for one run, since some of these leave results or a cache that a second would find."""
        settings = [
            f"{key}={value}" for key, value in {"OVERSPILL_CACHE": self.scratch / "cache", **environment}.items()
        ]
        with cores(2):
            start = time.perf_counter()
            run(["env", *settings, self.binary, *arguments], cwd=self.scratch)
            row(name, duration(time.perf_counter() - start))

    def builds(self) -> None:
        table("Processor time of a whole build, two at a time", "Command", "Input", "Stock", "overspill", "Ratio")

        def show(command: str, what: str, theirs: float, ours: float) -> None:
            row(f"`overspill {command}`", what, duration(theirs), duration(ours), f"{ours / theirs:.3f}")

        for name in ("xz", "mozjpeg", "sqlite", "luau"):
            program = (TUNING | HELD_OUT)[name]
            sources = self.corpus / ".sources"
            theirs, ours, files = build_time.clang(self.binary, name, program, sources, self.scratch, self.repeats)
            show("c++" if program.cxx else "cc", f"{name}, files: {files}", theirs, ours)
        show("cargo", "serde_json, regex, miniz_oxide", *build_time.cargo(self.binary, self.scratch, self.repeats))

    def waits(self) -> None:
        table("Other commands, once each, on two cores", "Command", "Time")
        reference = self.corpus / MAIN_TARGET
        interpreter, small = reference / "lua" / "lvm.mir", reference / "zlib" / "inffast.mir"
        self.wait("`list`", "list")
        self.wait("`run`, the quickstart", "run", "--out", "quickstart")
        self.experiment(reference, 'preset = "greedy"\n[[variant]]\nname = "default"')
        self.wait("`compare`, reference corpus", "compare", self.results)
        self.wait("`plot`, reference corpus", "plot", self.results)
        self.wait("`explain`, zlib's `inflate_fast`", "explain", small, "--against", "greedy")
        largest = ["--function", "sqlite3VdbeExec", "--against", "default"]
        self.wait("`explain`, SQLite's interpreter, from that run", "explain", self.results, *largest)
        for name, corpus in (("Lua", reference / "lua"), ("reference corpus", reference)):
            search = ["--corpus", corpus, "--param", SWEPT_KEY, "--trials", "16", "--out", f"tuned-{corpus.name}"]
            self.wait(f"`tune`, 16 trials, {name}", "tune", *search)
        crowded = ["--function", "luaV_execute", "--set", "registers.limit=6"]
        self.wait("`reduce`, Lua's interpreter", "reduce", interpreter, *crowded, "-o", "reduced.mir")
        self.wait("`reduce` through llc, `inflate_fast`", "reduce", small, "--preset", "llvm-basic", "-o", "test.mir")
        self.source_waits()
        measures = [
            "--set",
            "measure.bytes=true",
            "--set",
            "measure.executed=true",
            "--corpus",
            str(reference / "zlib"),
        ]
        for when in ("with an empty cache", "again"):
            name = f"`run` of two presets on zlib, with bytes and executed counts, {when}"
            self.wait(name, "run", "benchmark.toml", *measures, "--out", "measured")

    def source_waits(self) -> None:
        # The plugin is built on first use, which is no part of any later wait.
        (self.scratch / "empty.c").touch()
        self.wait("`cc`, an empty file, the first time", "cc", "-O2", "-c", "empty.c")
        for size, parts in (("small", 20), ("large", 1000)):
            source = self.scratch / f"{size}.c"
            source.write_text(large_function.source("loops", parts))
            self.wait(f"`import`, a {size} file", "import", source, "-o", "imported")
            self.wait(f"`compile`, a {size} file", "compile", source, "-o", "compiled.o")
            self.wait(f"`cc`, a {size} file", "cc", "-O2", "-c", source)
            recorded = self.scratch / "recorded"
            self.wait(f"`cc`, a {size} file, recorded", "cc", "-O2", "-c", source, OVERSPILL_RECORD=recorded)


def main() -> None:
    parts = ["allocation", "process", "sweep", "parallel", "growth", "builds", "waits"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="default: every table")
    parser.add_argument("--corpus", type=Path, default=ROOT / "corpus", help="default: corpus")
    parser.add_argument("--repeats", type=int, default=3, help="default: 3")
    add_binary_option(parser)
    args = parser.parse_args()
    if not any((args.corpus / MAIN_TARGET).rglob("*.mir")):
        parser.error(f"no MIR in {args.corpus / MAIN_TARGET}; run scripts/corpus.py first")
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{processor[1] if processor else 'Unknown processor'}, {len(os.sched_getaffinity(0))} cores")
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(args, Path(scratch))
        for part in args.only or parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
