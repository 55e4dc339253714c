"""Marking a class: each student's work in a process of its own. This is no sandbox."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from autograd.context import cores
from autograd.tutor.exercises import exercises_in
from autograd.tutor.exports import Work, may_be_a_class
from autograd.tutor.handed_in import gather
from autograd.tutor.operations import Request
from autograd.tutor.probes import describe_error
from autograd.tutor.sources import Unmarkable
from autograd.tutor.submission import Mark, Submission

MEMORY_LIMIT = 2 * 2**30  # bytes: a loop that appends for ever must not starve the others
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Task:
    """What the teacher asks of each student. `exercises` is a file that defines some."""

    class_name: str = "Value"
    ops: Sequence[str] = ()
    exercises: Path | None = None
    timeout: float = 10.0

    def request(self) -> Request:
        exercises = exercises_in(self.exercises) if self.exercises else []
        request = Request.of([*(self.ops or ["add", "mul"]), *exercises])
        return request if self.ops else replace(request, families=None)  # and all else that it has


def grade(works: Sequence[Work], task: Task) -> Generator[tuple[int, Mark], None, None]:
    """Each mark as soon as it is known, with the index of its work."""
    if not 0 < task.timeout < math.inf:
        raise ValueError(f"The time limit must be a positive number, not {task.timeout:g}.")
    task.request()  # a mistake of the teacher's must cost no student
    # More at once than there are cores would eat into each one's time.
    pool, stop = ThreadPoolExecutor(min(cores(), 8)), threading.Event()
    try:
        jobs = {pool.submit(_mark, w, task, len(works), stop): n for n, w in enumerate(works)}
        yield from ((jobs[job], job.result()) for job in as_completed(jobs))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _mark(work: Work, task: Task, students: int, stop: threading.Event) -> Mark:
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        Path(scratch, "orders").write_bytes(pickle.dumps((work, task, students)))
        process = subprocess.Popen(
            [sys.executable, "-BP", "-c", f"from {__name__} import _work; _work({scratch!r})"],
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + task.timeout
        while (code := process.poll()) is None and time.monotonic() < deadline:
            if stop.wait(0.01):
                break
        if sys.platform != "win32":  # with any processes that the student's code started
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        if code is None:
            return Mark("timed out", f"still running after {task.timeout:g} s")
        with suppress(OSError, EOFError):
            return Mark(*pickle.loads(Path(scratch, "mark").read_bytes()))
        return Mark("crashed", f"Python ended early, with exit code {code}")


def _work(scratch: str) -> None:
    """All that one process does."""
    work, task, students = pickle.loads(Path(scratch, "orders").read_bytes())
    if sys.platform != "win32":
        import resource

        # The limit of time ends a loop even if nobody is left to stop it.
        seconds = 2 * math.ceil(task.timeout)
        for kind, limit in [(resource.RLIMIT_DATA, MEMORY_LIMIT), (resource.RLIMIT_CPU, seconds)]:
            with suppress(ValueError, OSError, OverflowError):
                resource.setrlimit(kind, (limit, limit))
    request = task.request()
    os.chdir(scratch)
    try:
        sources = gather(work.parts, root := Path(scratch, "work"))
        if may_be_a_class(root, students, Path(scratch)):
            raise Unmarkable("unclear", "it may be several students' work: if so, mark it alone")
        mark = Submission(root, sources, work.parts[0][0], request, task.class_name).mark()
    except Unmarkable as error:
        mark = Mark(error.status, str(error))
    except Exception as error:
        mark = Mark("crashed", f"examining it {describe_error(error)}")
    Path(scratch, "mark").write_bytes(pickle.dumps(tuple(mark)))
    os._exit(0)  # without waiting for threads that the student's code started
