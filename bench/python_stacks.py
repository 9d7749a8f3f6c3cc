"""The measurements of Python stacks; docs/performance.md gives the method."""
import json
import statistics
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

from measure import Broken, Command, interleaved, median_ratio, run, seconds, spread
from table import Row, Target
from workloads import NOBODY, RUN_SECONDS, SONDE, public_sonde

SCRIPT = """
import collections, difflib, json, re, sys

def rows(count):
    for number in range(count):
        yield {"id": number, "name": f"user {number * 7919 % 1000}", "tags": ["a", "b", str(number % 13)]}

def work():
    for _ in range(int(sys.argv[2])):
        table = json.loads(json.dumps(sorted(rows(1000), key=lambda row: row["name"]), indent=1))
        words = collections.Counter(word for row in table for word in re.findall(r"\\w+", row["name"]))
        difflib.get_close_matches("1234", words)

# As under a framework, each layer is a function of its own, in one of several files.
for layer in range(int(sys.argv[1])):
    exec(compile(f"def layer_{layer}(inner=work): inner()\\nwork = layer_{layer}", f"layers_{layer // 3}.py", "exec"))
work()
"""


@cache
def script(layers: int) -> Command:
    Path("job.py").write_text(SCRIPT)
    start = ["/usr/bin/python3", "job.py", str(layers)]
    return [*start, str(round(100 * RUN_SECONDS / seconds([*start, "100"])))]


def overhead(layers: int, target: Target | None, rounds: int) -> Iterator[Row]:
    bare = script(layers)
    times = interleaved({"bare": bare, "record": [SONDE, "record", "--", *bare]}, rounds)
    yield Row(f"record over bare, {layers} Python layers", "{:.3f}x", median_ratio(times["record"], times["bare"]),
              target, note=spread(times["bare"]))


def reaching_percent(record: Command) -> float:
    Path("sonde.data").unlink(missing_ok=True)
    run([*record, "--", *script(25)])
    events = map(json.loads, run([SONDE, "script", "--json"], keep_output=True).splitlines())
    stacks = [event["stack"] for event in events if event["type"] == "sample"]
    if len(stacks) < 300:
        raise Broken(f"only {len(stacks)} samples were taken")
    return 100 * statistics.mean(any(frame["module"].endswith("job.py") for frame in stack) for stack in stacks)


def reach(_rounds: int) -> Iterator[Row]:
    yield Row("samples that reach the script's frames", "{:.1f}%", reaching_percent([SONDE, "record"]), (">=", 95))
    yield Row("  without root", "{:.1f}%", reaching_percent([*NOBODY, public_sonde(), "record"]), (">=", 95))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {
    "python-overhead": partial(overhead, 25, ("<=", 1.05)),
    "python-deep": partial(overhead, 100, None),
    "python-reach": reach,
}
