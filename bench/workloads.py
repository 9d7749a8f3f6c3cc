"""The programs to measure. Each is sized to take about three seconds on this machine."""
import functools
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from measure import Command, run, seconds

ROOT = Path(__file__).resolve().parent.parent
SONDE = str(ROOT / "build/sonde")
RUN_SECONDS = 3
# perf mounts tracefs and leaves it mounted.
PERF = ["unshare", "--mount", "perf"]
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]

PYTHON_WORK = """
def fib(n): return n if n < 2 else fib(n - 1) + fib(n - 2)
for i in range({}): sorted(str(fib(k % 12) * i + k) for k in range(100))
"""
SQL_WORK = """
CREATE TABLE t (id INTEGER PRIMARY KEY, name TEXT);
WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})
INSERT INTO t SELECT i, printf('%x-%d', i * 2654435761 % 4294967296, i) FROM n;
CREATE INDEX by_name ON t (name);
"""


@functools.cache
def load_program() -> str:
    run(["gcc", "-O2", "-g", "-o", "load", str(ROOT / "bench/load.c")])
    return "./load"


@functools.cache
def public_sonde() -> str:
    """A copy for the user nobody, who may be unable to reach the repository. Opens the folder to that user."""
    os.chmod(".", 0o777)
    return str(shutil.copy(SONDE, "./sonde"))


def xz(lines: int) -> Command:
    run(["sh", str(ROOT / "tests/why/words.sh"), str(lines)])
    return ["xz", "-T1", "-c", "words.txt"]


def byte_copies(count: int) -> Command:
    return ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={count}"]


# How to make a command of a given size, and a first guess at that size.
WORKLOADS: dict[str, tuple[Callable[[int], Command], int]] = {
    "xz": (xz, 30_000),
    "sqlite3": (lambda rows: ["sqlite3", ":memory:", "PRAGMA temp_store = MEMORY;" + SQL_WORK.format(rows)], 600_000),
    "python3": (lambda turns: ["/usr/bin/python3", "-c", PYTHON_WORK.format(turns)], 1_000),
    "syscalls": (byte_copies, 1_000_000),
    "steady": (lambda milliseconds: [load_program(), "steady", str(milliseconds)], 1000),
    # On one CPU, as the cost of a wake-up otherwise swings several times over with where the two land.
    "switches": (lambda rounds: ["taskset", "-c", "0", load_program(), "switches", str(rounds)], 100_000),
}
COMPUTING = ["xz", "sqlite3", "python3"]


@functools.cache
def workload(name: str, times_as_long: int = 1) -> Command:
    make, _ = WORKLOADS[name]
    return make(size_of(name) * times_as_long)


@functools.cache
def size_of(name: str) -> int:
    make, guess = WORKLOADS[name]
    return round(guess * RUN_SECONDS / seconds(make(guess)))
