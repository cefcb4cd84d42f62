"""Runs a command, and says what it cost."""

import json
import subprocess
import sys
from typing import NamedTuple

from pipeline.errors import GradeboxError

KIB_PER_MB = 1e6 / 1024
# A child's peak memory starts at its parent's, so the command is run by a process that holds next to nothing.
METER = """
import resource, subprocess, sys, time
began = time.monotonic()
if subprocess.call(sys.argv[1:]):
    sys.exit(1)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print([time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss])
"""

Figure = tuple[str, str]  # what was measured, and the outcome


class Run(NamedTuple):
    lines: list[str]  # that it printed
    seconds: float
    cpu_seconds: float  # of all its processes
    peak_mb: float  # of the largest


def run(*command: object, script: str = "") -> Run:
    words = list(map(str, command))
    done = subprocess.run([sys.executable, "-c", METER, *words], input=script, capture_output=True, text=True)
    if done.returncode:
        raise GradeboxError(f"{' '.join(words)[:200]} failed: {done.stderr.strip()[-2000:]}")
    *lines, usage = done.stdout.splitlines()
    seconds, cpu_seconds, peak_kib = json.loads(usage)
    return Run(lines, seconds, cpu_seconds, peak_kib / KIB_PER_MB)


def gradebox(*arguments: object) -> Run:
    return run(sys.executable, "-Pm", "daemon", *arguments)


def grade(*arguments: object, workers: int = 1) -> Run:
    return gradebox("grade", "--jsonl", f"--workers={workers}", *arguments)


def further_ms(few: Run, many: Run, further: int) -> float:
    """The CPU time for each further item, which leaves out all that is done once."""
    return 1000 * (many.cpu_seconds - few.cpu_seconds) / further
