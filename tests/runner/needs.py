"""Tells whether this machine has what a test needs."""
import os
import re
import resource
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from .outcome import Skip
from .project import SOURCE

# Debian's programs come first: those under a home folder are closed to the user nobody.
SEARCH_PATH = "/usr/bin:/usr/sbin:/bin:/sbin:" + os.environ.get("PATH", "")
CAP_SYS_ADMIN = 21


def is_root() -> bool:
    return os.geteuid() == 0


def is_admin() -> bool:
    """Root in a container usually is not."""
    mask = re.findall(r"CapEff:\s*(\w+)", Path("/proc/self/status").read_text())[0]
    return bool(int(mask, 16) >> CAP_SYS_ADMIN & 1)


def anyone_may_sample() -> bool:
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    return setting.exists() and int(setting.read_text()) <= 2


def may_trace_children() -> bool:
    setting = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not setting.exists() or int(setting.read_text()) <= (2 if is_root() else 1)


def cores_land_here() -> bool:
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    return pattern.startswith("core") and "/" not in pattern and resource.getrlimit(resource.RLIMIT_CORE)[1] != 0


def has_python(build: str) -> bool:
    return subprocess.run([SOURCE / "tools/find-python", build], capture_output=True).returncode == 0


ABILITIES: dict[str, tuple[str, Callable[[], bool]]] = {
    "root": ("root", is_root),
    "ebpf": ("root and a kernel with BTF", lambda: is_admin() and Path("/sys/kernel/btf/vmlinux").exists()),
    "ptrace": ("ptrace, which Yama forbids here", may_trace_children),
    "sampling": ("root, or perf_event_paranoid at most 2", lambda: is_admin() or anyone_may_sample()),
    "user-sampling": ("perf_event_paranoid at most 2", anyone_may_sample),
    "counters": ("hardware counters", lambda: any(Path("/sys/devices").glob("cpu*/events/cpu-cycles"))),
    "cores": ("a core_pattern that writes core files where the program runs", cores_land_here),
    "avx512": ("a processor with AVX-512", lambda: " avx512bw" in Path("/proc/cpuinfo").read_text()),
    "two-cpus": ("two CPUs", lambda: len(os.sched_getaffinity(0)) >= 2),
    "guest": ("the guest: make test-guest", lambda: "SONDE_TEST_GUEST" in os.environ),
}


def require(needs: list[str]) -> None:
    """Skips the test unless each need, an ability, a program or an absolute path, is met."""
    for need in needs:
        if need in ABILITIES:
            description, present = ABILITIES[need]
            if not present():
                raise Skip(f"needs {description}")
        elif need.startswith("python-"):
            if not has_python(need.removeprefix("python-")):
                raise Skip(f"needs {need}")
        elif not (Path(need).exists() if need.startswith("/") else shutil.which(need, path=SEARCH_PATH)):
            raise Skip(f"needs {need}")
