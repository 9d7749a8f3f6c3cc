"""The measurements of tracing library calls; docs/performance.md gives the method."""
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Broken, Command, interleaved, median_ratio, spread
from table import Row
from workloads import SONDE

CALLS = 1_000_000
# ltrace takes too long over the whole run, and its time grows in step with the number of calls.
LTRACE_CALLS = 10_000


def parsing(count: int) -> Command:
    return ["./parse", str(count)]


def counted(table: str) -> int:
    rows = (line.split() for line in Path(table).read_text().splitlines())
    return sum(int(row[3]) for row in rows if row[-1] == "atoi")


def remove_output(name: str) -> None:
    """Or the next run would be charged for freeing the blocks of the last."""
    shutil.rmtree(f"{name}.data", ignore_errors=True)
    Path(name).unlink(missing_ok=True)


def library_calls(rounds: int) -> Iterator[Row]:
    subprocess.run(["gcc", "-O2", "-fno-builtin", str(Path(__file__).with_name("parse.c")), "-o", "parse"], check=True)
    times = interleaved({
        "bare": parsing(CALLS),
        "counts": [SONDE, "calls", "-c", "-o", "counts", *parsing(CALLS)],
        "lines": [SONDE, "calls", "-o", "lines", *parsing(CALLS)],
        "uftrace": ["uftrace", "record", "--force", "-d", "uftrace.data", *parsing(CALLS)],
        "ltrace": ["ltrace", "-c", "-o", "ltrace", *parsing(LTRACE_CALLS)],
    }, rounds, before=remove_output)
    if counted("ltrace") != LTRACE_CALLS:
        raise Broken("ltrace did not see the calls")
    with open("lines", "rb") as lines:
        shown = sum(b'atoi("42")' in line for line in lines)
    yield Row(f"calls -c over bare, {CALLS:,} calls", "{:.1f}x", median_ratio(times["counts"], times["bare"]),
              note=spread(times["bare"]))
    yield Row("  faster than ltrace -c", "{:.0f}x",
              median_ratio(times["ltrace"], times["counts"]) * CALLS / LTRACE_CALLS, (">=", 100))
    yield Row("  faster than uftrace record", "{:.1f}x", median_ratio(times["uftrace"], times["counts"]), (">=", 2))
    yield Row("calls, a line for each, over bare", "{:.0f}x", median_ratio(times["lines"], times["bare"]))
    yield Row("  calls miscounted or not shown", "{:.0f}", abs(CALLS - counted("counts")) + abs(CALLS - shown),
              ("<=", 0))


BENCHMARKS: dict[str, Callable[[int], Iterator[Row]]] = {"library-calls": library_calls}
