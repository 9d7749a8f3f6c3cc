"""The measurements of `sonde stack`; docs/performance.md gives the method."""
import json
import subprocess
from collections.abc import Callable, Iterator
from functools import partial

from measure import Broken, Command, interleaved, median_ratio, run
from table import Row
from workloads import SONDE

PYTHON_POOL = """
import threading, time
for _ in range(16): threading.Thread(target=time.sleep, args=(600,)).start()
print(flush=True)
while True: sum(range(1000))
"""
SERVICES: dict[str, Command] = {
    "python3": ["/usr/bin/python3", "-c", PYTHON_POOL],
    "node": ["node", "-e", "setInterval(() => {}, 1000); console.log()"],
}


def beside_gdb(name: str, rounds: int) -> Iterator[Row]:
    with subprocess.Popen(SERVICES[name], stdout=subprocess.PIPE) as service:
        try:
            if not service.stdout or not service.stdout.readline():
                raise Broken(f"{name} did not start")
            ours = [SONDE, "stack", "-p", str(service.pid)]
            process = json.loads(run([*ours, "--json"], keep_output=True))["processes"][0]
            if any(group["cut"] for group in process["groups"]):
                raise Broken(f"a stack of {name} is cut")
            gdb = ["gdb", "-batch", "-ex", "thread apply all bt", "-p", str(service.pid)]
            times = interleaved({"sonde": ours, "gdb": gdb}, rounds)
        finally:
            service.kill()
    yield Row(f"stack -p faster than gdb, {name}", "{:.0f}x", median_ratio(times["gdb"], times["sonde"]), (">=", 10),
              note=f"sonde {min(times['sonde']) * 1000:.0f} ms, gdb {min(times['gdb']) * 1000:.0f} ms at best")
    yield Row("  longest pause", "{:.2f} ms", process["longest_pause_ns"] / 1e6)


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    f"stack-{name}": partial(beside_gdb, name) for name in SERVICES
}
