"""The measurements of memcheck against valgrind; docs/performance.md gives the method."""
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial

from measure import Command, interleaved, median_ratio, peak_megabytes
from table import Row
from translating import small
from workloads import COMPUTING, SONDE

# A false alarm ends the benchmark.
VALGRIND = ["valgrind", "-q", "--error-exitcode=99"]
SHARE = 1 / 20


def measured(command: Command) -> tuple[float, float]:
    start = time.perf_counter()
    megabytes = peak_megabytes(command)
    return time.perf_counter() - start, megabytes


def checking(flags: list[str], target: int, rounds: int) -> Iterator[Row]:
    speeds, sizes = [], []
    for name in COMPUTING:
        command = [*VALGRIND, *flags, *small(name, SHARE)]
        ours, our_size = statistics.median_low(measured([SONDE, *command]) for _ in range(min(rounds, 3)))
        theirs, their_size = measured(command)
        speeds.append(theirs / ours)
        sizes.append(our_size / their_size)
        yield Row(f"faster than {' '.join(['valgrind', *flags])}, {name}", "{:.1f}x", speeds[-1],
                  note=f"{ours:.2f} s and {our_size:.0f} MB against {theirs:.2f} s and {their_size:.0f} MB")
    yield Row("  geometric mean", "{:.1f}x", statistics.geometric_mean(speeds), (">=", target))
    yield Row("  memory over valgrind's", "{:.2f}x", statistics.geometric_mean(sizes), ("<=", 1.5))


def starting(rounds: int) -> Iterator[Row]:
    times = interleaved({"sonde": [SONDE, *VALGRIND, "true"], "valgrind": [*VALGRIND, "true"]}, 2 * rounds)
    yield Row("true, over valgrind's time", "{:.3f}x", median_ratio(times["sonde"], times["valgrind"]), ("<", 0.2),
              note=" against ".join(f"{statistics.median(taken) * 1e3:.0f} ms" for taken in times.values()))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "memcheck": partial(checking, [], 3),
    "memcheck-addresses": partial(checking, ["--undef-value-errors=no"], 8),
    "memcheck-start": starting,
}
