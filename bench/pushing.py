"""The cost of continuous profiling; docs/performance.md gives the method."""
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Broken
from table import Row
from workloads import PYTHON_WORK, ROOT, SONDE

SETTLING_SECONDS, SECONDS = 10, 60


def usage(pid: int) -> tuple[float, float]:
    """Seconds of CPU time in all threads, and resident megabytes."""
    nanoseconds = sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat"))
    kibibytes = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    return nanoseconds / 1e9, int(kibibytes) * 1024 / 1e6


def continuous(_rounds: int) -> Iterator[Row]:
    with subprocess.Popen(["/usr/bin/python3", "-c", PYTHON_WORK.format(10**9)]) as target:
        push = f'echo $$ > pid; exec "$0" push --url @URL@ --service bench --interval 1 -p {target.pid}'
        with subprocess.Popen([str(ROOT / "tests/drivers/fake-pyroscope"), "sh", "-c", push, SONDE],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                time.sleep(SETTLING_SECONDS)
                pid = int(Path("pid").read_text())
                first = usage(pid)
                time.sleep(SECONDS)
                last = usage(pid)
            finally:
                os.kill(target.pid, 9)
            requests = json.loads(server.communicate()[0])["requests"]
    if sum(request["status"] == 200 for request in requests) < SECONDS:
        raise Broken("profiles are missing at the server")
    yield Row("push at 19 Hz, share of a core", "{:.2f}%", 100 * (last[0] - first[0]) / SECONDS, ("<", 1))
    yield Row("  memory", "{:.1f} MB", last[1], ("<", 100))
    yield Row(f"  growth over {SECONDS} profiles", "{:.2f}x", last[1] / first[1], ("<=", 1.1))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"push": continuous}
