"""Builds the programs of tests/fixtures when a test names them."""
import re
import shlex
from pathlib import Path

from .parse import Variant, substitute
from .project import BUILD, SOURCE
from .shell import must_succeed

SOURCES = SOURCE / "tests/fixtures"
BUILT = BUILD / "fixtures"
COMPILERS = {".c": "gcc", ".cpp": "g++"}


def flags_of(source: Path) -> list[str]:
    head = "\n".join(source.read_text().splitlines()[:10])
    given = re.search(r"^\W*flags:(.*?)(\*/)?\s*$", head, re.MULTILINE)
    return shlex.split(given[1]) if given else ["-O2", "-g"]


def build(source: Path) -> Path:
    program = BUILT / source.stem
    changed = max(path.stat().st_mtime for path in [source, *SOURCES.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < changed:
        BUILT.mkdir(parents=True, exist_ok=True)
        compile_it = [COMPILERS[source.suffix], "-D_GNU_SOURCE", "-o", str(program), str(source)]
        must_succeed(compile_it + flags_of(source), SOURCES, timeout=120)
    return program


def build_for(variant: Variant) -> list[Path]:
    commands = substitute("\n".join(step.command for step in variant.test.steps), variant.values)
    names = set(re.findall(r"\{fixtures\}/([\w-]+(?:\.[\w-]+)*)", commands))
    return [build(source) for source in SOURCES.glob("*") if source.suffix in COMPILERS and source.stem in names]
