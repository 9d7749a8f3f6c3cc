"""Runs end-to-end tests in the emulated machine of tools/guest, one boot for each kernel."""
import contextlib
import dataclasses
import json
import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import e2e, fixtures
from .outcome import Failure, Outcome, selected
from .parse import Variant, variants
from .project import SOURCE

KERNELS = ["6.1", "6.12"]
SLOWDOWN = 5
BOOT_LIMIT_SECONDS = 900
DISK = Path("/mnt")


def chosen(filters: list[str]) -> list[Variant]:
    return [each for each in variants()
            if selected(each.name, filters) and (each.test.also_guest or "guest" in each.needs)]


def inside(filters: list[str]) -> int:
    """The guest's half: writes each outcome as a line of JSON."""
    if os.uname().nodename != "guest":
        raise SystemExit("--inside-guest formats a disk, and is for tools/guest alone")
    os.environ["SONDE_TEST_GUEST"] = "1"
    subprocess.run(["/sbin/mkfs.ext4", "-q", "/dev/vda"], check=True)
    subprocess.run(["mount", "-t", "ext4", "/dev/vda", DISK], check=True)
    # Debian's kernels default to 3, which forbids all sampling without privilege.
    Path("/proc/sys/kernel/perf_event_paranoid").write_text("2")
    for outcome in e2e.run_variants(chosen(filters), DISK, SLOWDOWN):
        print(json.dumps(dataclasses.asdict(outcome)), flush=True)
    return 0


def boot(kernel: str, filters: list[str]) -> Iterator[Outcome]:
    command = ["tools/guest", "--kernel", kernel, "--timeout", str(BOOT_LIMIT_SECONDS),
               "tests/run", "--inside-guest", "--", *filters]
    with subprocess.Popen(command, cwd=SOURCE, stdout=subprocess.PIPE, text=True) as machine:
        for line in machine.stdout or []:
            outcome = Outcome(**json.loads(line))
            yield dataclasses.replace(outcome, name=f"guest {kernel}: {outcome.name}")
    if machine.returncode:
        yield Outcome(f"guest {kernel}", "FAIL", f"tools/guest ended with status {machine.returncode}")


def suite(filters: list[str]) -> Iterator[Outcome]:
    tests = chosen(filters)
    for variant in tests:
        # Compiling is much faster out here. A fixture that fails to build fails its test in there.
        with contextlib.suppress(Failure):
            fixtures.build_for(variant)
    if not tests:
        return
    # A guest keeps one CPU busy at most.
    with ThreadPoolExecutor() as pool:
        others = [pool.submit(lambda name: list(boot(name, filters)), kernel) for kernel in KERNELS[1:]]
        yield from boot(KERNELS[0], filters)
        for outcomes in others:
            yield from outcomes.result()
