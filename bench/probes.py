"""The measurements of tracepoints and probes; docs/performance.md gives the method."""
import os
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Broken, interleaved, median_ratio, run, spread
from table import Row
from workloads import PERF, SONDE, byte_copies

FIXTURE = Path(__file__).resolve().parent.parent / "tests/fixtures/orders.c"
WRITES = 200_000
CALLS = 50_000


def tracepoint(rounds: int) -> Iterator[Row]:
    event = ["-e", "syscalls:sys_enter_write", *byte_copies(WRITES)]
    times = interleaved({"bare": byte_copies(WRITES), "sonde": [SONDE, "record", *event],
                         "perf": [*PERF, "record", "-N", "-B", *event]}, rounds)
    yield Row(f"record over bare, {WRITES:,} hits", "{:.2f}x", median_ratio(times["sonde"], times["bare"]), None,
              median_ratio(times["perf"], times["bare"]), note=spread(times["bare"]))
    found = run([SONDE, "script", "-F", "event"], keep_output=True).count("sys_enter_write")
    yield Row("  hits lost", "{:.0f}", max(WRITES - found, 0), None)
    times = interleaved({"sonde": [SONDE, "script"], "perf": [*PERF, "script"]}, rounds)
    yield Row("  script faster than perf's", "{:.1f}x", median_ratio(times["perf"], times["sonde"]), None)


def probe(rounds: int) -> Iterator[Row]:
    sonde = ["env", f"XDG_STATE_HOME={os.getcwd()}", SONDE]
    run(["gcc", "-D_GNU_SOURCE", "-O2", "-g", str(FIXTURE), "-o", "orders"])
    run([*sonde, "probe", "-x", "orders", "-d", "*", "scale value factor"])
    event = ["-e", "probe_orders:scale", "./orders", "repeat"]
    times = interleaved({"idle": [*sonde, "record", *event, "0"], "record": [*sonde, "record", *event, str(CALLS)],
                         "idle stat": [*sonde, "stat", *event, "0"],
                         "stat": [*sonde, "stat", "-x,", "-o", "counts", *event, str(CALLS)]}, rounds)
    if not re.search(f"^{CALLS},", Path("counts").read_text(), re.M):
        raise Broken("stat did not count every call")
    median = {name: statistics.median(each) for name, each in times.items()}
    yield Row("record of a run with no hit", "{:.0f} ms", median["idle"] * 1e3, None)
    yield Row("  each hit", "{:.1f} us", (median["record"] - median["idle"]) / CALLS * 1e6, None)
    yield Row("  each hit under stat", "{:.1f} us", (median["stat"] - median["idle stat"]) / CALLS * 1e6, None)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"tracepoint": tracepoint, "probe": probe}
