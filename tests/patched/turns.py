"""Runs commands in turns of a few milliseconds, so that whatever else slows the machine slows all alike."""

import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

TURN = 0.02


def in_turns(
    commands: Sequence[list[str]], folder: Path, variables: dict[str, str]
) -> list[tuple[float, str]]:
    """For each one, the seconds of its turns from its start to its end, and its output."""
    with ExitStack() as stack:
        outputs = [stack.enter_context(tempfile.TemporaryFile()) for _ in commands]
        jobs: dict[int, subprocess.Popen[bytes]] = {}
        seconds, waiting = [0.0] * len(commands), list(range(len(commands)))
        while waiting:
            at, started = waiting.pop(0), time.perf_counter()
            if at in jobs:
                os.killpg(jobs[at].pid, signal.SIGCONT)
            else:
                jobs[at] = subprocess.Popen(
                    commands[at],
                    cwd=folder,
                    env=variables,
                    stdin=subprocess.DEVNULL,
                    stdout=outputs[at],
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                stack.callback(jobs[at].kill)
            end = os.pidfd_open(jobs[at].pid)
            has_ended = select.select([end], [], [], TURN)[0]
            os.close(end)
            if has_ended:
                assert jobs[at].wait() == 0, commands[at]
            else:
                os.killpg(jobs[at].pid, signal.SIGSTOP)
                waiting.append(at)
            seconds[at] += time.perf_counter() - started
        for output in outputs:
            output.seek(0)
        return [
            (it, output.read().decode(errors="replace")) for it, output in zip(seconds, outputs, strict=True)
        ]
