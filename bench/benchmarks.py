"""One function for each kind of measurement; docs/performance.md gives the method."""
import os
import re
import shutil
import statistics
from collections.abc import Callable, Iterator
from functools import partial

import calling
import counting
import heap
import memory_checks
import pages
import perf_data
import probes
import pushing
import python_stacks
import scale
import scripts
import snapshots
import top
import tracing
import translating
from measure import Broken, Command, ebpf_megabytes, interleaved, median_ratio, peak_megabytes, run, seconds, spread
from table import Row, Target
from workloads import COMPUTING, NOBODY, PERF, ROOT, SONDE, load_program, public_sonde, workload

RECORD = [SONDE, "record", "-F", "999", "-o", "sonde.data", "--"]
WHY = [SONDE, "why", "-o", "why.txt", "--"]
PERF_RECORD = [*PERF, "record", "-F", "999", "--call-graph", "dwarf", "-o", "perf.data", "--"]
SCRIPT = [SONDE, "script", "-i", "sonde.data"]
PERF_SCRIPT = [*PERF, "script", "--no-inline", "-i", "perf.data"]
WATCHERS = {"record": RECORD, "why": WHY}

# The frames by which glibc enters a process, its loader and a thread.
ENTRY = re.compile(r"\b(__libc_start_main\w*|_start|_dl_start\w*|start_thread)\b")


def overhead(name: str, targets: dict[str, Target | None], rounds: int) -> Iterator[Row]:
    bare = workload(name)
    commands = {"bare": bare, **{watcher: WATCHERS[watcher] + bare for watcher in targets}}
    run(RECORD + bare)  # Fills the cache of unwind tables.
    if "record" in targets:
        commands["perf"] = PERF_RECORD + bare
    times = interleaved(commands, rounds)
    ratios = {key: median_ratio(times[key], times["bare"]) for key in times}
    for watcher, target in targets.items():
        yield Row(f"{watcher} over the bare run, {name}", "{:.3f}x", ratios[watcher], target,
                  ratios["perf"] if watcher == "record" else None, spread(times["bare"]))


def without_root(name: str, rounds: int) -> Iterator[Row]:
    run(["gcc", "-o", "forbid", str(ROOT / "tests/fixtures/forbid.c")])
    bare, why = workload(name), [public_sonde(), "why", "-o", os.devnull, "--"]
    ways = {"with perf events": [*NOBODY, *why], "polling": [*NOBODY, "./forbid", "bpf,perf_event_open", *why]}
    times = interleaved({"bare": NOBODY + bare, **{way: prefix + bare for way, prefix in ways.items()}}, rounds)
    for way in ways:
        yield Row(f"why without root, {way}, {name}", "{:.3f}x", median_ratio(times[way], times["bare"]), ("<=", 1.25),
                  note=spread(times["bare"]))


def start_up(rounds: int) -> Iterator[Row]:
    nothing = ["/usr/bin/python3", "-c", "pass"]
    bare = statistics.median(seconds(nothing) for _ in range(rounds))
    for watcher, prefix in WATCHERS.items():
        times: dict[str, list[float]] = {"empty": [], "warm": []}
        for _ in range(rounds):
            shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
            for taken in times.values():
                taken.append(seconds(prefix + nothing))
        for cache, taken in times.items():
            yield Row(f"{watcher}'s start and end, {cache} cache", "{:.0f} ms", (statistics.median(taken) - bare) * 1e3)


def samples(script: Command) -> list[str]:
    found = [sample for sample in run(script, keep_output=True).split("\n\n") if sample.strip()]
    if len(found) < 1000:
        raise Broken(f"{' '.join(script)} shows only {len(found)} samples")
    return found


def whole_percent(script: Command) -> float:
    return 100 * statistics.mean("[cut stack]" not in each and bool(ENTRY.search(each)) for each in samples(script))


def recording(name: str, rounds: int) -> Iterator[Row]:
    run(RECORD + workload(name))
    run(PERF_RECORD + workload(name))
    yield Row(f"whole stacks, {name}", "{:.2f}%", whole_percent(SCRIPT), (">=", 99), whole_percent(PERF_SCRIPT))

    ours, theirs = os.path.getsize("sonde.data"), os.path.getsize("perf.data")
    yield Row(f"file smaller than perf's, {name}", "{:.0f}x", theirs / ours, (">=", 50),
              note=f"{ours / 1e3:,.0f} kB against {theirs / 1e3:,.0f} kB")

    times = interleaved({"sonde": [SONDE, "report", "--stdio", "-i", "sonde.data"],
                         "perf": [*PERF, "report", "--stdio", "-i", "perf.data"]}, rounds)
    yield Row(f"report faster than perf's, {name}", "{:.1f}x", median_ratio(times["perf"], times["sonde"]), (">=", 10),
              note=" against ".join(f"{statistics.median(taken) * 1e3:,.0f} ms" for taken in times.values()))


def worst_share_error(record: Command, script: Command) -> float:
    truth = dict(map(str.split, run([*record, load_program(), "shares"], keep_output=True).splitlines()))
    found = samples(script)
    return 100 * max(abs(statistics.mean(function in each for each in found) - float(share))
                     for function, share in truth.items())


def shares(rounds: int) -> Iterator[Row]:
    yield Row("worst error of a share, in points", "{:.2f}",
              max(worst_share_error(RECORD, SCRIPT) for _ in range(rounds)), ("<=", 3),
              max(worst_share_error(PERF_RECORD, PERF_SCRIPT) for _ in range(rounds)))


def memory(watcher: str, name: str, _rounds: int) -> Iterator[Row]:
    prefix = WATCHERS[watcher]
    yield Row(f"{watcher}'s eBPF objects, {name}", "{:.1f} MB", ebpf_megabytes(prefix + workload(name)))
    target_alone = peak_megabytes(workload(name))
    short, long = (peak_megabytes(prefix + workload(name, times)) for times in (1, 10))
    note = "at most: the target's own peak is as high" if short < 1.05 * target_alone else ""
    yield Row(f"{watcher}'s peak memory, {name}", "{:.1f} MB", short, ("<", 100), note=note)
    yield Row("  on a run ten times as long", "{:.1f} MB", long, ("<", 100))
    yield Row("  growth", "{:.2f}x", long / short, ("<=", 1.1))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    **{f"overhead-{name}": partial(overhead, name, {"record": ("<=", 1.05), "why": ("<=", 1.1)})
       for name in (*COMPUTING, "steady")},
    **{f"overhead-{name}": partial(overhead, name, {"why": None}) for name in ("syscalls", "switches")},
    **{f"without-root-{name}": partial(without_root, name) for name in (*COMPUTING, "steady")},
    "start-up": start_up,
    **{f"recording-{name}": partial(recording, name) for name in COMPUTING},
    "shares": shares,
    "memory-record": partial(memory, "record", "python3"),
    "memory-why": partial(memory, "why", "python3"),
    "memory-why-switches": partial(memory, "why", "switches"),
    **perf_data.BENCHMARKS,
    **tracing.BENCHMARKS,
    **translating.BENCHMARKS,
    **memory_checks.BENCHMARKS,
    **calling.BENCHMARKS,
    **scripts.BENCHMARKS,
    **counting.BENCHMARKS,
    **probes.BENCHMARKS,
    **top.BENCHMARKS,
    **snapshots.BENCHMARKS,
    **heap.BENCHMARKS,
    **pushing.BENCHMARKS,
    **python_stacks.BENCHMARKS,
    **pages.BENCHMARKS,
    **scale.BENCHMARKS,
}
