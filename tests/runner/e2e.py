"""Runs end-to-end tests, each in a folder of its own."""
import functools
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import fixtures
from .expect import unmet
from .needs import SEARCH_PATH, is_root, require
from .outcome import Failure, Outcome, attempt, selected
from .parse import Variant, substitute, variants
from .project import SONDE, SOURCE, TEST_TOOLS
from .shell import Shell

DISK = Path("/var/tmp")  # /tmp is often in memory, where nothing waits for storage.
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"


def make_folder(path: Path, mode: int) -> Path:
    path.mkdir(exist_ok=True)
    path.chmod(mode)
    return path


def install(program: Path, folder: Path) -> None:
    """The repository may be closed to the user nobody, so tests run copies."""
    copy = make_folder(folder, 0o755) / program.name
    if not copy.exists():
        shutil.copyfile(program, copy)
        copy.chmod(0o755)


def environment(stage: Path, home: Path) -> dict[str, str]:
    return {
        "PATH": f"{stage}/bin:{SEARCH_PATH}",
        "HOME": str(home),
        "XDG_STATE_HOME": str(make_folder(home / "state", 0o777)),
        "XDG_CACHE_HOME": str(make_folder(home / "cache", 0o777)),
        "LC_ALL": "C.UTF-8",
        "TERM": "xterm-256color",
    }


def run_steps(variant: Variant, shell: Shell, values: dict[str, str]) -> None:
    for step in variant.test.steps:
        command = substitute(step.command, values)
        result = shell.run(["bash", "-c", command])
        problems = unmet([(key, substitute(value, values)) for key, value in step.checks], result)
        if problems:
            raise Failure("\n".join([variant.test.place, f"run: {command}", *problems, result.excerpt()]))


def run_variant(variant: Variant, stage: Path, slowdown: int) -> None:
    require(variant.needs)
    for program in fixtures.build_for(variant):
        install(program, stage / "fixtures")
    values = {"fixtures": f"{stage}/fixtures", "source": str(SOURCE), "nobody": AS_NOBODY if is_root() else "",
              **variant.values}
    values["as"] = values["nobody"] if values.get("user") == "nobody" else ""
    with tempfile.TemporaryDirectory(dir=stage, ignore_cleanup_errors=True) as name:
        home = make_folder(Path(name), 0o755)
        scratch = make_folder(home / "scratch", 0o777)
        with Shell(scratch, environment(stage, home), variant.test.timeout * slowdown) as shell:
            run_steps(variant, shell, values)


def run_variants(chosen: Iterable[Variant], disk: Path = DISK, slowdown: int = 1) -> Iterator[Outcome]:
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="sonde-test-", dir=disk, ignore_cleanup_errors=True) as name:
        stage = make_folder(Path(name), 0o755)
        for program in [SONDE, *TEST_TOOLS]:
            install(program, stage / "bin")
        for variant in chosen:
            yield attempt(variant.name, functools.partial(run_variant, variant, stage, slowdown))


def suite(filters: list[str]) -> Iterator[Outcome]:
    return run_variants([each for each in variants() if selected(each.name, filters) and "guest" not in each.needs])
