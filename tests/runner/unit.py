"""Builds and runs the cmocka programs of tests/unit."""
import contextlib
import functools
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .needs import require
from .outcome import Failure, Outcome, attempt, selected
from .project import BUILD, SOURCE
from .shell import must_succeed

SANITIZED = SOURCE / "build-sanitized"
SANITIZER_OPTIONS = ["-Db_sanitize=address,undefined", "-Doptimization=0"]


def configure(build: Path, options: list[str]) -> None:
    plan = build / "build.ninja"
    if not plan.exists():
        must_succeed(["meson", "setup", build, *options], SOURCE, timeout=120)
    elif "cmocka" not in plan.read_text():  # It was installed after the first `make`.
        must_succeed(["meson", "setup", "--reconfigure", build], SOURCE, timeout=120)


def run_program(name: str, build: Path, options: list[str]) -> None:
    require(["/usr/include/cmocka.h"])
    configure(build, options)
    program = f"tests/unit/test-{name}"
    must_succeed(["ninja", "--quiet", "-C", build, program], SOURCE, timeout=900)
    result = must_succeed([build / program], SOURCE, timeout=120, UBSAN_OPTIONS="halt_on_error=1:print_stacktrace=1")
    if not re.search(r"PASSED +\] [1-9]", result.stderr):
        raise Failure(f"it ran no test\n{result.excerpt()}")


def chosen(label: str, filters: list[str]) -> list[str]:
    return [source.stem for source in sorted(SOURCE.glob("tests/unit/*.c"))
            if selected(f"{label}: {source.stem}", filters)
            and re.search(r"^int main\(", source.read_text(), re.MULTILINE)]


def run_all(label: str, build: Path, options: list[str], filters: list[str]) -> Iterator[Outcome]:
    for name in chosen(label, filters):
        yield attempt(f"{label}: {name}", functools.partial(run_program, name, build, options))


@contextlib.contextmanager
def building_sanitized(filters: list[str]) -> Iterator[None]:
    """A head start while other suites wait. The suite builds what is left, and reports what fails."""
    programs = [f"tests/unit/test-{name}" for name in chosen("sanitized", filters)]
    with contextlib.ExitStack() as stack:
        if programs:
            with contextlib.suppress(Failure):
                configure(SANITIZED, SANITIZER_OPTIONS)
            ninja = stack.enter_context(subprocess.Popen(["tools/spare-time", "ninja", "-C", SANITIZED, *programs],
                                                         cwd=SOURCE, stdout=subprocess.DEVNULL,
                                                         stderr=subprocess.DEVNULL))
            stack.callback(ninja.terminate)
        yield


def suite(filters: list[str]) -> Iterator[Outcome]:
    return run_all("unit", BUILD, [], filters)


def sanitized_suite(filters: list[str]) -> Iterator[Outcome]:
    return run_all("sanitized", SANITIZED, SANITIZER_OPTIONS, filters)
