"""The measurements of sonde bpf; docs/performance.md gives the method."""
import contextlib
import re
import shlex
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial

from measure import Broken, Command, interleaved, median_ratio, peak_megabytes, run
from table import Row
from workloads import SONDE, byte_copies

COPIES = 300_000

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


@contextlib.contextmanager
def both_tools() -> Iterator[dict[str, Command]]:
    """bpftrace needs tracefs mounted, so both run in a mount namespace that has it."""
    mount = "mount -t tracefs none /sys/kernel/tracing && echo && read -r line"
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", mount], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as holder:
        if not holder.stdout or not holder.stdout.readline():
            raise Broken("cannot mount tracefs")
        enter = ["nsenter", "--mount", "--target", str(holder.pid)]
        yield {"sonde": [*enter, SONDE, "bpftrace"], "bpftrace": [*enter, "bpftrace"]}


def settle(_: str) -> None:
    """The kernel removes sonde's tracepoints after it has gone, and the next run should not wait for that."""
    time.sleep(0.3)


def start_to_exit(tools: dict[str, Command], rounds: int) -> Iterator[Row]:
    for name, words in STARTS.items():
        commands = {tool: prefix + words for tool, prefix in tools.items()}
        times = interleaved(commands, rounds, before=settle)
        yield Row(f"start to exit faster than bpftrace, {name}", "{:.1f}x",
                  median_ratio(times["bpftrace"], times["sonde"]), (">=", 5),
                  note=f"{statistics.median(times['sonde']) * 1e3:.0f} ms")
        yield Row("  peak memory", "{:.1f} MB", peak_megabytes(commands["sonde"]), ("<", 25),
                  note=f"bpftrace {peak_megabytes(commands['bpftrace']):.0f} MB")


def traced_seconds(tool: Command, script: str) -> float:
    """As dd clocks itself, which leaves out the tracer's start and end."""
    report = run(["sh", "-c", 'LC_ALL=C "$@" 2>&1', "-", *tool, "-o", "/dev/null", "-e", script,
                  "-c", shlex.join(["/usr/bin/env", *byte_copies(COPIES)])], keep_output=True)
    if not (found := re.search(r"copied, (\S+) s", report)):
        raise Broken(f"dd did not finish: {report}")
    return float(found[1])


def per_event(tools: dict[str, Command], rounds: int) -> Iterator[Row]:
    for name, script in EVENTS.items():
        times: dict[str, list[float]] = {tool: [] for tool in tools}
        for number in range(rounds):
            for tool in sorted(tools, reverse=number % 2 == 1):
                times[tool].append(traced_seconds(tools[tool], script))
        yield Row(f"the target's time over that under bpftrace, {name}", "{:.2f}x",
                  median_ratio(times["sonde"], times["bpftrace"]), ("<=", 1),
                  note=f"{statistics.median(times['sonde']) / COPIES * 1e9:.0f} ns for a read and a write")


def with_tools(measure: Callable[[dict[str, Command], int], Iterator[Row]], rounds: int) -> Iterator[Row]:
    with both_tools() as tools:
        yield from measure(tools, rounds)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "bpf-start": partial(with_tools, start_to_exit),
    "bpf-events": partial(with_tools, per_event),
}
