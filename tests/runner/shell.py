"""Runs commands so that none outlives its test."""
import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .outcome import Failure


@dataclass(frozen=True)
class Result:
    status: int | None  # None after a time-out; 128 + N after signal N.
    stdout: str
    stderr: str

    def excerpt(self) -> str:
        """Both streams, without the middle of a long one."""
        shown = []
        for name, text in (("stdout", self.stdout), ("stderr", self.stderr)):
            width = max(300, 6000 // (text.count("\n") + 1))  # JSON comes in one line.
            lines = [f"{name}| {line[:width]}" for line in text.splitlines()]
            if len(lines) > 50:
                lines[25:-25] = [f"{name}| ({len(lines) - 50} more lines)"]
            shown += lines
        return "\n".join(shown)


def wait_unreaped(pid: int, deadline: float) -> int | None:
    """The zombie keeps its id, which is also its session's, from being reused before `end_session`."""
    descriptor = os.pidfd_open(pid)
    ended, _, _ = select.select([descriptor], [], [], max(0, deadline - time.monotonic()))
    os.close(descriptor)
    info = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT) if ended else None
    if not info:
        return None
    return info.si_status if info.si_code == os.CLD_EXITED else 128 + info.si_status


def end_session(leader: subprocess.Popen[bytes]) -> None:
    """Kills the leader's process group, and the groups that split from it, as timeout(1) does."""
    os.killpg(leader.pid, signal.SIGKILL)
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if os.getsid(pid) == leader.pid:
                os.killpg(os.getpgid(pid), signal.SIGKILL)
    leader.wait()


class Shell(contextlib.ExitStack):
    """Commands that share a folder and a time limit. What they leave running ends with the `with` block."""

    def __init__(self, folder: Path, environment: dict[str, str], timeout: float) -> None:
        super().__init__()
        self.folder = folder
        self.environment = environment
        self.deadline = time.monotonic() + timeout

    def run(self, command: Sequence[str | Path]) -> Result:
        # Files rather than pipes: a process in the background may hold them open.
        with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
            child = subprocess.Popen(command, cwd=self.folder, env=self.environment, start_new_session=True,
                                     stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
            self.callback(end_session, child)
            status = wait_unreaped(child.pid, self.deadline)
            stdout.seek(0)
            stderr.seek(0)
            return Result(status, stdout.read().decode(errors="replace"), stderr.read().decode(errors="replace"))


def must_succeed(command: Sequence[str | Path], folder: Path, timeout: float, **variables: str) -> Result:
    with Shell(folder, {**os.environ, **variables}, timeout) as shell:
        result = shell.run(command)
    if result.status != 0:
        ending = "timed out" if result.status is None else f"ended with status {result.status}"
        raise Failure(f"{' '.join(map(str, command))} {ending}\n{result.excerpt()}")
    return result
