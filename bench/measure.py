"""Runs commands in the current folder and measures them."""
import contextlib
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

Command = list[str]
LIMIT_SECONDS = 300


class Broken(Exception):
    """A command failed, so there is nothing to measure."""


def run(command: Command, keep_output: bool = False) -> str:
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, timeout=LIMIT_SECONDS,
                              stdout=subprocess.PIPE if keep_output else subprocess.DEVNULL, errors="replace")
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Broken(str(error)) from error
    if done.returncode:
        raise Broken(f"{' '.join(command)} ended with status {done.returncode}: {done.stderr.strip()}")
    return done.stdout or ""


def seconds(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def interleaved(commands: dict[str, Command], rounds: int,
                before: Callable[[str], None] = lambda name: None) -> dict[str, list[float]]:
    """Times every command once a round. Each round starts with another, so that drift favours none."""
    names = list(commands)
    times: dict[str, list[float]] = {name: [] for name in names}
    for first in range(rounds):
        for place in range(len(names)):
            name = names[(first + place) % len(names)]
            before(name)
            times[name].append(seconds(commands[name]))
    return times


def median_ratio(times: list[float], baseline: list[float]) -> float:
    """Compares within each round, where the machine was in the same state."""
    return statistics.median(ours / theirs for ours, theirs in zip(times, baseline))


def spread(times: list[float]) -> str:
    return f"bare {statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"


def peak_megabytes(command: Command) -> float:
    """The largest resident set of any one process. Started from Python, it would begin at Python's own."""
    run(["/usr/bin/time", "--format=%M", "--output=peak.txt", *command])
    return int(Path("peak.txt").read_text()) * 1024 / 1e6


def ebpf_megabytes(command: Command) -> float:
    """The most kernel memory seen in the command's eBPF maps and programs."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):  # Descriptors close while they are being read.
                # One object may have several descriptors, which then read alike.
                objects = {path.read_text() for path in Path(f"/proc/{process.pid}/fdinfo").iterdir()}
                peak = max(peak, sum(map(int, re.findall(r"memlock:\s*(\d+)", "".join(objects)))))
            time.sleep(0.2)
    if process.returncode:
        raise Broken(f"{' '.join(command)} ended with status {process.returncode}")
    return peak / 1e6
