"""The measurement of stat; docs/performance.md gives the method."""
import statistics
from collections.abc import Callable, Iterator

from measure import interleaved, median_ratio
from table import Row
from workloads import SONDE

RUNS_A_ROUND = 20


def start_to_end(rounds: int) -> Iterator[Row]:
    # With no tracepoint to look up, perf mounts nothing, so it is not charged for a namespace of its own.
    commands = {"stat": [SONDE, "stat", "true"], "perf stat": [SONDE, "perf", "stat", "true"]}
    times = interleaved({**commands, "real": ["perf", "stat", "true"]}, rounds * RUNS_A_ROUND)
    for name in commands:
        yield Row(f"sonde {name} true, faster than perf's", "{:.1f}x", median_ratio(times["real"], times[name]),
                  (">=", 2),
                  note=" against ".join(f"{statistics.median(times[key]) * 1e3:.1f} ms" for key in (name, "real")))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"stat": start_to_end}
