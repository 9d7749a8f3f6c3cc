"""Reports from perf's own files, beside perf report; docs/performance.md gives the method."""
import re
import statistics
from collections.abc import Callable, Iterator
from functools import partial

from measure import Broken, Command, interleaved, median_ratio, peak_megabytes, run
from table import Row
from workloads import PERF, SONDE

SAMPLES = 1_000_000
PERIOD_NANOSECONDS = 15_000
WORK = """
import json, re, time
while time.process_time() < {}:
    text = json.dumps({{str(i): [i, i * 2.5, "x" * i] for i in range(300)}})
    re.findall(r"\\d+", text), sorted(json.loads(text))
"""


def counts(report: Command) -> dict[str, str]:
    text = run([*report, "-q", "-n", "--no-children", "-g", "none", "--sort", "dso"], keep_output=True)
    return {module: count for count, module in re.findall(r"% +(\d+) +(\S+)", text)}


def record(samples: int, flags: list[str]) -> None:
    work = WORK.format(1.03 * samples * PERIOD_NANOSECONDS / 1e9)
    run([*PERF, "record", "-e", "cpu-clock", "-c", str(PERIOD_NANOSECONDS), *flags, "/usr/bin/python3", "-c", work])


def report(flags: list[str], rounds: int) -> Iterator[Row]:
    record(SAMPLES, flags)
    arguments = ["report", "--stdio", "-i", "perf.data"]
    commands = {"sonde": [SONDE, "perf", *arguments], "perf": [*PERF, *arguments]}
    ours, theirs = map(counts, commands.values())
    if any(ours.get(module) != count for module, count in theirs.items() if ".so" in module or "python" in module):
        raise Broken(f"sonde counts {ours}, and perf {theirs}")

    times = interleaved(commands, rounds)
    name = f"{sum(map(int, ours.values())):,} samples, {' '.join(flags) or 'flat'}"
    yield Row(f"perf.data faster than perf, {name}", "{:.1f}x", median_ratio(times["perf"], times["sonde"]), (">=", 3),
              note=" against ".join(f"{statistics.median(taken) * 1e3:,.0f} ms" for taken in times.values()))
    memory, peers_memory = map(peak_megabytes, commands.values())
    yield Row("  peak memory", "{:.1f} MB", memory, ("<", round(peers_memory, 1)), peers_memory)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "perf-data-flat": partial(report, []),
    "perf-data-chains": partial(report, ["-g"]),
}
