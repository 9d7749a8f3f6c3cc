"""Each reader on an input of the usual size, and on one ten times as large; docs/performance.md gives the method."""
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import perf_data
from measure import Command, interleaved, median_ratio, peak_megabytes, run
from pages import write_recording
from table import Row
from workloads import SONDE, byte_copies, load_program


def profile(times: int) -> Command:
    write_recording(f"{times}.in", 100_000 * times)
    return [SONDE, "report", "--stdio", "--children", "-i", f"{times}.in"]


def exported(kind: str, times: int) -> Command:
    command = profile(times)
    run([SONDE, "export", "--format", kind, "-i", command[-1], "-o", kind])
    os.replace(kind, command[-1])
    return command


def perfs_profile(times: int) -> Command:
    perf_data.record(100_000 * times, ["-g", "-o", f"{times}.in"])
    return [SONDE, "report", "--stdio", "--children", "-i", f"{times}.in"]


def diagnosis(times: int) -> Command:
    run([SONDE, "why", "--save", f"{times}.in", "taskset", "-c", "0", load_program(), "switches", f"{20_000 * times}"])
    return [SONDE, "why", "-i", f"{times}.in"]


def trace(times: int) -> Command:
    run([SONDE, "trace", "--save", f"{times}.in", "-o", os.devnull, *byte_copies(100_000 * times)])
    return [SONDE, "trace", "-i", f"{times}.in", "-o", os.devnull]


def unwind_tables(times: int) -> Command:
    function = ("f{0}: .cfi_startproc; push %rbx; .cfi_adjust_cfa_offset 8; pop %rbx; .cfi_adjust_cfa_offset -8; ret;"
                " .cfi_endproc\n")
    Path("many.s").write_text("".join(map(function.format, range(50_000 * times))))
    run(["gcc", "-O2", "-Wa,--noexecstack", "-o", f"{times}.in", "many.s", str(Path(__file__).with_name("load.c"))])
    return ["env", f"XDG_CACHE_HOME={os.devnull}", SONDE, "record", f"./{times}.in", "steady", "20"]


def script(times: int) -> Command:
    probe = "BEGIN {{ $n = {0}; " + "$n = $n * 3 + pid; " * 20 + "@sums[{0}] = sum($n); }}\n"
    Path(f"{times}.in").write_text("".join(map(probe.format, range(20 * times))) + "BEGIN { exit(); }\n")
    return [SONDE, "bpf", f"{times}.in"]


def suppressions(times: int) -> Command:
    entry = "{{\n  known-{0}\n  Memcheck:Leak\n  fun:malloc\n  ...\n  fun:cache_{0}_*\n}}\n"
    Path(f"{times}.in").write_text("".join(map(entry.format, range(2_000 * times))))
    return [SONDE, "memcheck", "--leak-check=full", f"--suppressions={times}.in", "ls"]


def growth(name: str, prepare: Callable[[int], Command], rounds: int) -> Iterator[Row]:
    commands = {"usual": prepare(1), "large": prepare(10)}
    times = interleaved(commands, rounds)
    usual, large = map(peak_megabytes, commands.values())
    # A recording repeats its stacks in each chunk, so more samples of more stacks make it grow faster than either.
    grown = os.path.getsize("10.in") / os.path.getsize("1.in")
    yield Row(f"time at ten times the size, {name}", "{:.1f}x", median_ratio(times["large"], times["usual"]),
              ("<=", 1.5 * max(grown, 10)),
              note=f"{median(times['usual']):.2f} to {median(times['large']):.2f} s; the file grew {grown:.0f} times")
    yield Row("  peak memory", "{:.1f}x", large / usual, ("<=", 10), note=f"{usual:.0f} to {large:.0f} MB")


INPUTS: dict[str, Callable[[int], Command]] = {
    "profile": profile,
    **{kind: partial(exported, kind) for kind in ("pprof", "folded")},
    "perf-data": perfs_profile,
    "why": diagnosis,
    "trace": trace,
    "eh-frame": unwind_tables,
    "script": script,
    "suppressions": suppressions,
}
BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    f"scale-{name}": partial(growth, name, prepare) for name, prepare in INPUTS.items()
}
