"""What became of a test, and how a run selects tests."""
import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


class Failure(Exception):
    """The test did not hold; the message says what was seen."""


class Skip(Exception):
    """This machine cannot run the test; the message says why."""


@dataclass(frozen=True)
class Outcome:
    name: str
    verdict: Literal["ok", "FAIL", "skip"]
    detail: str = ""
    seconds: float = 0

    def __str__(self) -> str:
        if self.verdict == "skip":
            return f"skip          {self.name} ({self.detail})"
        line = f"{self.verdict:4} {self.seconds:6.1f}s  {self.name}"
        return f"{line}\n{textwrap.indent(self.detail.rstrip(), ' ' * 8)}" if self.detail else line


def attempt(name: str, test: Callable[[], str | None]) -> Outcome:
    """Runs `test`, which may return a remark on how it passed."""
    start = time.monotonic()
    try:
        return Outcome(name, "ok", test() or "", time.monotonic() - start)
    except Failure as failure:
        return Outcome(name, "FAIL", str(failure), time.monotonic() - start)
    except Skip as skip:
        return Outcome(name, "skip", str(skip))


def selected(name: str, filters: list[str]) -> bool:
    return not filters or any(part in name for part in filters)
