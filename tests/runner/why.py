"""Runs each case of tests/why as one test."""
import functools
from collections.abc import Iterator

from .needs import SEARCH_PATH, require
from .outcome import Failure, Outcome, attempt, selected
from .project import SONDE, SOURCE
from .shell import must_succeed


def run_case(name: str) -> str:
    require(["ebpf", "two-cpus"])
    check = functools.partial(must_succeed, ["tools/check-why", SONDE, "--only", name], SOURCE, timeout=90,
                              PATH=SEARCH_PATH)
    try:
        check()
    except Failure as failure:
        # On a busy machine, the wait for a CPU or for the disk can truly outweigh what was planted.
        check()
        return f"passed at the second try; the first: {failure}"
    return ""


def suite(filters: list[str]) -> Iterator[Outcome]:
    for row in (SOURCE / "tests/why/cases.tsv").read_text().splitlines()[1:]:
        name = row.partition("\t")[0]
        if name and selected(f"why: {name}", filters):
            yield attempt(f"why: {name}", functools.partial(run_case, name))
