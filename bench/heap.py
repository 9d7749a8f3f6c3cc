"""The measurements of `sonde heap`; docs/performance.md gives the method."""
import json
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Broken, Command, interleaved, median_ratio, peak_megabytes, run
from table import Row
from workloads import ROOT, SONDE, SQL_WORK

PAIRS = 5_000_000
EXACT = [SONDE, "heap", "--"]
SAMPLED = [SONDE, "heap", "--sample", "--"]
HEAPTRACK = ["heaptrack", "--output", "heaptrack.out"]


def pairs(count: int, live: int, depth: int) -> Command:
    run(["gcc", "-O2", "-g", "-o", "pairs", str(ROOT / "bench/pairs.c")])
    return ["./pairs", str(count), str(live), str(depth)]


def totals(command: Command) -> tuple[int, int]:
    run([SONDE, "heap", "--json", "-o", "heap.json", "--", *command])
    heap = json.loads(Path("heap.json").read_text())["heap"]
    return heap["calls"], heap["bytes"]


def valgrind_totals(command: Command) -> tuple[int, int]:
    run(["valgrind", "--log-file=valgrind.txt", "--undef-value-errors=no", *command])
    found = re.search(r"(\d+) allocs \d+ frees (\d+) bytes", Path("valgrind.txt").read_text().replace(",", ""))
    if not found:
        raise Broken("valgrind gave no heap summary")
    return int(found[1]), int(found[2])


def beside_heaptrack(name: str, command: Command, rounds: int, targets: bool) -> Iterator[Row]:
    times = interleaved({"bare": command, "exact": EXACT + command, "sampled": SAMPLED + command,
                         "heaptrack": HEAPTRACK + command}, rounds)
    best = ", ".join(f"{key} {min(each) * 1000:.0f} ms" for key, each in times.items())
    yield Row(f"heap faster than heaptrack, {name}", "{:.1f}x", median_ratio(times["heaptrack"], times["exact"]),
              (">=", 3) if targets else None, note=f"{best} at best")
    yield Row("  time with --sample", "{:.2f}x", median_ratio(times["sampled"], times["bare"]),
              ("<=", 1.5) if targets else None)
    yield Row("  memory", "{:.0f} MB", peak_megabytes(EXACT + command), ("<=", 40) if targets else None,
              note=f"heaptrack {peak_megabytes(HEAPTRACK + command):.0f} MB")


def made_up(name: str, count: int, live: int, depth: int, rounds: int) -> Iterator[Row]:
    command = pairs(count, live, depth)
    if totals(command)[0] != count:
        raise Broken("the count of calls is not exact")
    yield from beside_heaptrack(name, command, rounds, count == PAIRS)


def sqlite(rows: int) -> Command:
    return ["sqlite3", ":memory:", SQL_WORK.format(rows)]


def real(rounds: int) -> Iterator[Row]:
    ours, theirs = totals(sqlite(5_000)), valgrind_totals(sqlite(5_000))
    if ours != theirs:
        raise Broken(f"sonde counts {ours} calls and bytes, and valgrind {theirs}")
    yield from beside_heaptrack("sqlite3", sqlite(200_000), rounds, False)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "heap-pairs": partial(made_up, "5M pairs", PAIRS, 64, 0),
    "heap-deep": partial(made_up, "30 frames", 1_000_000, 10_000, 25),
    "heap-sqlite3": real,
}
