"""The measurements of callgraph against callgrind; docs/performance.md gives the method."""
import statistics
from collections.abc import Callable, Iterator

from measure import Command, interleaved, median_ratio, peak_megabytes, run
from table import Row
from workloads import COMPUTING, SONDE, WORKLOADS, size_of

CALLGRIND = ["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.out"]
# callgrind takes up to a hundred times as long as the bare run, so it gets this share of the usual workload.
SHARE = 1 / 15


def against_callgrind(flags: list[str], work: Command, rounds: int) -> tuple[float, str]:
    """callgrind runs once, as its time varies little beside the ratio."""
    ours = [SONDE, *CALLGRIND, *flags, *work]
    run(ours)  # Fills the cache of lines.
    times = interleaved({"bare": work, "sonde": ours}, rounds)
    times |= interleaved({"callgrind": [*CALLGRIND, *flags, *work]}, 1)
    medians = {name: statistics.median(taken) for name, taken in times.items()}
    return medians["callgrind"] / medians["sonde"], ", ".join(f"{name} {took:.2f} s" for name, took in medians.items())


def small(name: str, share: float) -> Command:
    return WORKLOADS[name][0](round(size_of(name) * share))


def counting(rounds: int) -> Iterator[Row]:
    ratios = []
    for name in COMPUTING:
        ratio, note = against_callgrind([], small(name, SHARE), rounds)
        ratios.append(ratio)
        yield Row(f"faster than callgrind, {name}", "{:.1f}x", ratio, (">=", 8), note=note)
    yield Row("  geometric mean", "{:.1f}x", statistics.geometric_mean(ratios), (">=", 15))


def simulating(rounds: int) -> Iterator[Row]:
    ratios = []
    for name in COMPUTING:
        ratio, note = against_callgrind(["--cache-sim=yes"], small(name, SHARE / 3), min(rounds, 3))
        ratios.append(ratio)
        yield Row(f"with caches, faster than it, {name}", "{:.1f}x", ratio, note=note)
    yield Row("  geometric mean", "{:.1f}x", statistics.geometric_mean(ratios), (">=", 3))


def footprint(rounds: int) -> Iterator[Row]:
    run([SONDE, *CALLGRIND, "true"])
    times = interleaved({"sonde": [SONDE, *CALLGRIND, "true"], "callgrind": [*CALLGRIND, "true"]}, 3 * rounds)
    yield Row("true, over callgrind's time", "{:.3f}x", median_ratio(times["sonde"], times["callgrind"]), ("<", 0.1),
              note=" against ".join(f"{statistics.median(taken) * 1e3:.0f} ms" for taken in times.values()))
    for name in COMPUTING:
        work = small(name, SHARE / 5)
        run([SONDE, *CALLGRIND, *work])
        ours, theirs = peak_megabytes([SONDE, *CALLGRIND, *work]), peak_megabytes([*CALLGRIND, *work])
        yield Row(f"memory over callgrind's, {name}", "{:.2f}x", ours / theirs, ("<=", 1),
                  note=f"{ours:.0f} MB against {theirs:.0f} MB")


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "callgraph": counting,
    "callgraph-caches": simulating,
    "callgraph-footprint": footprint,
}
