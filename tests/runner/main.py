"""The command line of tests/run."""
import argparse
import signal
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack

from . import e2e, guest, unit, why
from .outcome import Outcome
from .parse import BadTest
from .project import SONDE

SUITES: dict[str, Callable[[list[str]], Iterator[Outcome]]] = {
    "unit": unit.suite,
    "e2e": e2e.suite,
    "why": why.suite,
    "sanitized": unit.sanitized_suite,
    "guest": guest.suite,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Runs sonde's tests; see docs/testing.md.")
    parser.add_argument("filters", nargs="*", metavar="TEXT", help="run only tests whose name contains a TEXT")
    parser.add_argument("-s", "--suite", action="append", choices=[*SUITES, "all"],
                        help="may be repeated; the default is every suite but guest")
    parser.add_argument("--inside-guest", action="store_true", help=argparse.SUPPRESS)
    return parser.parse_args()


def run_suites(names: list[str], filters: list[str]) -> int:
    outcomes = []
    with ExitStack() as meanwhile:
        if "sanitized" in names[1:]:
            meanwhile.enter_context(unit.building_sanitized(filters))
        for name in names:
            if name == "sanitized":
                meanwhile.close()
            for outcome in SUITES[name](filters):
                print(outcome, flush=True)
                outcomes.append(outcome)
    print()
    for outcome in outcomes:
        if outcome.verdict == "FAIL":
            print(f"failed: {outcome.name}")
    counts = Counter(outcome.verdict for outcome in outcomes)
    skipped = f", {counts['skip']} skipped" if counts["skip"] else ""
    print(f"{counts['ok']} passed, {counts['FAIL']} failed{skipped}")
    return 1 if counts["FAIL"] or not outcomes else 0


def main() -> int:
    args = parse_arguments()
    # Handling these also gives tests their defaults: a background job inherits the first two ignored.
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    if not SONDE.exists():
        sys.exit(f"{SONDE} is missing; run make")
    if args.inside_guest:
        return guest.inside(args.filters)
    names = args.suite or [name for name in SUITES if name != "guest"]
    try:
        return run_suites(list(SUITES) if "all" in names else names, args.filters)
    except BadTest as error:
        sys.exit(str(error))
