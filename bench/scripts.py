"""The measurements of sonde bpf; docs/performance.md gives the method."""
import re
import shlex
import statistics
from collections.abc import Callable, Iterator

from measure import Broken, Command, interleaved, median_ratio, peak_megabytes, run
from table import Row
from workloads import SONDE, byte_copies

# bpftrace needs tracefs mounted. Both get the same wrapper, so that neither pays more for it.
WITH_TRACEFS = ["unshare", "--mount", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing && exec "$@"', "-"]
TOOLS = {"sonde": [*WITH_TRACEFS, SONDE, "bpftrace"], "bpftrace": [*WITH_TRACEFS, "bpftrace"]}
COPIES = 500_000

STARTS = {
    "BEGIN": ["-e", 'BEGIN { printf("hello\\n"); exit(); }'],
    "a count": ["-e", "t:raw_syscalls:sys_enter /pid == cpid/ { @ = count(); }", "-c", "/bin/true"],
    "strings": ["-e", 't:syscalls:sys_enter_openat /pid == cpid/ { printf("%s %s\\n", curtask->parent->comm, '
                      'str(args->filename)); }', "-c", "/bin/true"],
}
EVENTS = {
    "a count": "t:raw_syscalls:sys_enter /pid == cpid/ { @ = count(); }",
    "keyed sums": "t:syscalls:sys_exit_read /pid == cpid/ { @[comm, tid] = sum(args->ret); }",
    "latency": "t:syscalls:sys_enter_read /pid == cpid/ { @s[tid] = nsecs; } "
               "t:syscalls:sys_exit_read /@s[tid]/ { @ = hist(nsecs - @s[tid]); delete(@s[tid]); }",
    "printf": 't:syscalls:sys_exit_read /pid == cpid/ { printf("%d %s %d\\n", pid, comm, args->ret); }',
}


def start_to_exit(rounds: int) -> Iterator[Row]:
    for name, words in STARTS.items():
        commands = {tool: prefix + words for tool, prefix in TOOLS.items()}
        times = interleaved(commands, rounds)
        yield Row(f"start to exit faster than bpftrace, {name}", "{:.1f}x", median_ratio(times["bpftrace"], times["sonde"]),
                  (">=", 5), note=f"{statistics.median(times['sonde']) * 1e3:.0f} ms")
        yield Row("  peak memory", "{:.1f} MB", peak_megabytes(commands["sonde"]), ("<", 25),
                  peak_megabytes(commands["bpftrace"]))


def traced_seconds(tool: Command, script: str) -> float:
    """As dd clocks itself, which leaves out the tracer's start and end."""
    copies = [word for word in byte_copies(COPIES) if not word.startswith("status=")]
    report = run(["sh", "-c", 'LC_ALL=C "$@" 2>&1', "-", *tool, "-o", "/dev/null", "-e", script,
                  "-c", shlex.join(["/usr/bin/env", *copies])], keep_output=True)
    if not (found := re.search(r"copied, (\S+) s", report)):
        raise Broken(f"dd did not finish: {report}")
    return float(found[1])


def per_event(rounds: int) -> Iterator[Row]:
    for name, script in EVENTS.items():
        times: dict[str, list[float]] = {tool: [] for tool in TOOLS}
        for number in range(rounds):
            for tool in sorted(TOOLS, reverse=number % 2 == 1):
                times[tool].append(traced_seconds(TOOLS[tool], script))
        yield Row(f"the target's time over that under bpftrace, {name}", "{:.2f}x",
                  median_ratio(times["sonde"], times["bpftrace"]), ("<=", 1),
                  note=f"{statistics.median(times['sonde']) / COPIES * 1e9:.0f} ns for a read and a write")


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"bpf-start": start_to_exit, "bpf-events": per_event}
