"""Reads the end-to-end tests of tests/e2e/*.txt."""
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .expect import CHECKS
from .project import SOURCE


class BadTest(Exception):
    """A test file breaks the format."""


@dataclass
class Step:
    """One `run` line and the checks that follow it."""
    command: str
    checks: list[tuple[str, str]] = field(default_factory=list)


@dataclass
class Test:
    title: str
    place: str
    steps: list[Step] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    choices: dict[str, list[str]] = field(default_factory=dict)
    also_guest: bool = False
    timeout: float = 30


@dataclass(frozen=True)
class Variant:
    """A test with one value for each of its `each` variables."""
    test: Test
    values: dict[str, str]

    @property
    def name(self) -> str:
        return self.test.title + "".join(f" [{value}]" for value in self.values.values())

    @property
    def needs(self) -> list[str]:
        return [substitute(need, self.values) for need in self.test.needs]


def substitute(text: str, values: dict[str, str]) -> str:
    """Fills in {name}. Other braces belong to the shell, a pattern or an expression."""
    return re.sub(r"(?<!\$)\{(\w+)\}", lambda match: values.get(match[1], match[0]), text)


def logical_lines(path: Path) -> list[tuple[int, str]]:
    """The lines that are neither blank nor comments, with indented ones joined to the line before."""
    lines: list[tuple[int, str]] = []
    for number, line in enumerate(path.read_text(encoding="utf-8-sig").split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        if line[0].isspace() and lines:
            first, text = lines.pop()
            lines.append((first, f"{text}\n{line.strip()}"))
        else:
            lines.append((number, line.strip()))
    return lines


def add_line(test: Test, key: str, value: str) -> None:
    if key == "run":
        test.steps.append(Step(value))
    elif key == "needs":
        test.needs += value.split()
    elif key == "each" and (match := re.fullmatch(r"(\w+)\s*=\s*(\S.*)", value, re.DOTALL)):
        test.choices[match[1]] = match[2].split()
    elif key == "also" and value == "guest":
        test.also_guest = True
    elif key == "timeout" and value.isdigit():
        test.timeout = int(value)
    elif key in CHECKS and test.steps:
        test.steps[-1].checks.append((key, value))
    else:
        raise ValueError(key)


def parse_file(path: Path) -> list[Test]:
    tests: list[Test] = []
    for number, line in logical_lines(path):
        place = f"{path.relative_to(SOURCE)}:{number}"
        try:
            key, value = line.split(maxsplit=1)
            if key == "test":
                tests.append(Test(f"{path.stem}: {value}", place))
            else:
                add_line(tests[-1], key, value)
        except (ValueError, IndexError):
            raise BadTest(f"{place}: cannot understand '{line}'; see docs/testing.md") from None
    for test in tests:
        if not test.steps:
            raise BadTest(f"{test.place}: the test has no run line")
    return tests


def variants() -> Iterator[Variant]:
    for path in sorted(SOURCE.glob("tests/e2e/*.txt")):
        for test in parse_file(path):
            for values in itertools.product(*test.choices.values()):
                yield Variant(test, dict(zip(test.choices, values)))
