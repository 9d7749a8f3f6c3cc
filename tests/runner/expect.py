"""The checks that may follow a `run` line."""
import json
import re
from collections.abc import Callable

from .shell import Result


def holds(expression: str, result: Result, **names: object) -> bool:
    scope = {"re": re, "json": json, "stdout": result.stdout, "stderr": result.stderr, **names}
    return bool(eval(f"({expression})", scope))


def matches(pattern: str, text: str) -> bool:
    return re.search(pattern, text, re.MULTILINE) is not None


CHECKS: dict[str, Callable[[str, Result], bool]] = {
    "stdout": lambda text, result: text in result.stdout,
    "stderr": lambda text, result: text in result.stderr,
    "stdout!": lambda text, result: text not in result.stdout,
    "stderr!": lambda text, result: text not in result.stderr,
    "stdout~": lambda pattern, result: matches(pattern, result.stdout),
    "stderr~": lambda pattern, result: matches(pattern, result.stderr),
    "stdout!~": lambda pattern, result: not matches(pattern, result.stdout),
    "stderr!~": lambda pattern, result: not matches(pattern, result.stderr),
    "status": lambda statuses, result: str(result.status) in statuses.split(),
    "assert": holds,
    "json": lambda expression, result: holds(expression, result, j=json.loads(result.stdout)),
    "jsonl": lambda expression, result: holds(
        expression, result, j=[json.loads(line) for line in result.stdout.split("\n") if line]),
}


def unmet(checks: list[tuple[str, str]], result: Result) -> list[str]:
    """Describes each check that does not hold. Without a `status` line, the command must succeed."""
    if result.status is None:
        return ["timed out"]
    if all(key != "status" for key, _ in checks):
        checks = [("status", "0"), *checks]
    problems = []
    for key, value in checks:
        try:
            if not CHECKS[key](value, result):
                problems.append(f"expected: {key} {value}" + (f", not {result.status}" if key == "status" else ""))
        except Exception as error:  # An expression may raise anything on output that it did not foresee.
            problems.append(f"expected: {key} {value}, which raised {error!r}")
    return problems
