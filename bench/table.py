"""The rows of the result, and their targets."""
import operator
from dataclasses import dataclass
from typing import Literal

RELATIONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge}
Target = tuple[Literal["<=", "<", ">="], float]


def line(what: str, sonde: str, peer: str, target: str, verdict: str, note: str) -> str:
    return f"{what:42} {sonde:>9} {peer:>9} {target:>12}  {verdict:4}  {note}".rstrip()


HEADING = line("", "sonde", "perf", "target", "", "")


@dataclass(frozen=True)
class Row:
    what: str
    unit: str  # A format for the figures.
    value: float
    target: Target | None = None
    peer: float | None = None
    note: str = ""

    @property
    def met(self) -> bool:
        return not self.target or bool(RELATIONS[self.target[0]](self.value, self.target[1]))

    def __str__(self) -> str:
        peer = "" if self.peer is None else self.unit.format(self.peer)
        target = f"{self.target[0]} {self.unit.format(self.target[1])}" if self.target else ""
        verdict = "" if not self.target else "pass" if self.met else "FAIL"
        return line(self.what, self.unit.format(self.value), peer, target, verdict, self.note)
