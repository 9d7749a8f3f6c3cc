"""The measurements of top; docs/performance.md gives the method."""
import contextlib
import os
import select
import signal
import subprocess
import termios
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import Broken, Command
from table import Row
from workloads import PERF, PYTHON_WORK, ROOT, SONDE

SETTLE_SECONDS = 4
# Each runs until it is ended. The compiler is ever new processes, with deep stacks that seldom repeat.
BUSY = {
    "python3": ["/usr/bin/python3", "-c", PYTHON_WORK.format(10**9)],
    "gcc": ["sh", "-c", f"while gcc -O2 -D_GNU_SOURCE -I'{ROOT}/src' -S -o /dev/null '{ROOT}/src/model/profile_tree.c';"
            " do :; done"],
}


@contextlib.contextmanager
def running(command: Command, terminal: int = subprocess.DEVNULL) -> Iterator[int]:
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    with subprocess.Popen(command, stdin=terminal, stdout=terminal, stderr=terminal, env=environment,
                          start_new_session=True) as process:
        try:
            yield process.pid
            if process.poll() is not None:
                raise Broken(f"{' '.join(command)} ended early, with status {process.returncode}")
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_screen(terminal: int, seconds: float) -> None:
    end, drawn = time.monotonic() + seconds, b""
    while (left := end - time.monotonic()) > 0:
        if select.select([terminal], [], [], left)[0]:
            drawn += os.read(terminal, 65536)
    if not drawn:
        raise Broken("the screen was never updated")


def usage(pid: int) -> tuple[float, float]:
    """The CPU seconds of all its threads so far, and its resident megabytes."""
    cpu = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    return cpu / 1e9, int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def watch(top: Command, name: str, settle: float, seconds: float) -> tuple[float, float, float]:
    """Percent of a core once it has settled, and its memory before and after."""
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (50, 160))
    with open(ours), open(theirs), running(BUSY[name]) as target, running([*top, "-p", str(target)], theirs) as pid:
        read_screen(ours, settle)
        cpu, memory = usage(pid)
        read_screen(ours, seconds)
        later_cpu, later_memory = usage(pid)
    return 100 * (later_cpu - cpu) / seconds, memory, later_memory


def cost(name: str, _rounds: int) -> Iterator[Row]:
    ours = watch([SONDE, "top"], name, SETTLE_SECONDS, 10)
    theirs = watch([*PERF, "top", "--stdio", "-F", "499", "--call-graph", "dwarf"], name,
                   SETTLE_SECONDS, 6)
    yield Row(f"top's share of a core, {name}", "{:.2f}%", ours[0], ("<", 3), theirs[0])
    yield Row("  its memory", "{:.0f} MB", ours[2], None, theirs[2])


def growth(_rounds: int) -> Iterator[Row]:
    _, early, late = watch([SONDE, "top", "-d", "0.05", "--window", "0.25"], "gcc", 8, 16)
    yield Row("top's growth over 320 updates, gcc", "{:.2f}x", late / early, ("<=", 1.1),
              note=f"{early:.1f} MB, then {late:.1f} MB")


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    **{f"top-{name}": partial(cost, name) for name in BUSY},
    "top-memory": growth,
}
