"""The measurements of tracing system calls; docs/performance.md gives the method."""
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Broken, Command, interleaved, median_ratio, peak_megabytes, spread
from table import Row, Target
from workloads import NOBODY, SONDE, byte_copies, public_sonde

# strace takes too long over the whole run, and its time grows in step with the number of calls.
STRACE_COPIES = 20_000
ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]

# Each writes to a file of its own name.
TRACERS: dict[str, tuple[Command, Target]] = {
    "strace": (["strace"], ("<=", 4.5)),
    "trace": (["trace"], ("<=", 4.5)),
    "strace -c": (["strace", "-c"], ("<=", 3)),
    "strace -e openat": (["strace", "-e", "openat"], ("<=", 1.7)),
}


def traced(name: str, count: int) -> Command:
    return [SONDE, *TRACERS[name][0], "-o", name, *byte_copies(count)]


def remove_log(name: str) -> None:
    """Or the next run would be charged for freeing the blocks of the last."""
    Path(name).unlink(missing_ok=True)


def writes_missing(path: str, count: int) -> int:
    with open(path, "rb") as log:
        return count - sum(b"write(1" in line and line.endswith(b"= 1\n") for line in log)


def overhead(count: int, rounds: int) -> Iterator[Row]:
    commands = {"bare": byte_copies(count), **{name: traced(name, count) for name in TRACERS}}
    commands["real"] = [*ONE_CPU, "strace", "-o", "real", *byte_copies(STRACE_COPIES)]
    times = interleaved(commands, rounds, before=remove_log)
    for name, (_, target) in TRACERS.items():
        yield Row(f"{name} over bare, {2 * count:,} calls", "{:.2f}x", median_ratio(times[name], times["bare"]),
                  target, note=spread(times["bare"]))
    yield Row("  faster than strace on one CPU", "{:.0f}x",
              median_ratio(times["real"], times["strace"]) * count / STRACE_COPIES, (">=", 25))
    yield Row("  calls lost", "{:.0f}", writes_missing("strace", count) + writes_missing("trace", count), ("<=", 0))
    yield Row("  peak memory", "{:.1f} MB", peak_megabytes(traced("trace", count)), ("<", 50))


def unprivileged(rounds: int) -> Iterator[Row]:
    work = byte_copies(STRACE_COPIES)
    times = interleaved({"sonde": [*NOBODY, *ONE_CPU, public_sonde(), "strace", "-o", "nobody-sonde", *work],
                         "strace": [*NOBODY, *ONE_CPU, "strace", "-o", "nobody-strace", *work]}, rounds)
    if writes_missing("nobody-sonde", STRACE_COPIES):
        raise Broken("without privilege, sonde did not show every call")
    yield Row("without privilege, over strace", "{:.2f}x", median_ratio(times["sonde"], times["strace"]), ("<=", 1))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "trace-short": partial(overhead, 200_000),
    "trace-long": partial(overhead, 2_000_000),
    "trace-unprivileged": unprivileged,
}
