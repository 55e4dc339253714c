"""The program that marks many submissions, each in a process of its own. grading.py starts it.

It reads its orders as JSON, and writes a line for each submission. On Linux the processes are
forks of this one, so that starting Python and loading the tutor are paid for once.
"""

import json
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from autograd.engine import Value
from autograd.tutor.examination import check_engine
from autograd.tutor.handed_in import open_submission
from autograd.tutor.operations import Request
from autograd.tutor.probes import describe_error
from autograd.tutor.submission import Unmarkable

MEMORY_LIMIT = 2 * 2**30  # bytes: a loop that appends for ever must not starve the others


def examine(path: Path, usual: str, ops: list[str], scratch: Path) -> dict[str, Any]:
    """The fields of this submission's mark."""
    request = Request.of(ops or None)
    if not ops:  # whatever else an engine has, it owes these
        request = replace(request, methods=frozenset({"__add__", "__mul__"}))
    try:
        verdict = open_submission(path, usual, scratch).mark(request)
    except Unmarkable as error:
        return {"status": error.status, "detail": str(error)}
    except Exception as error:
        return {"status": "crashed", "detail": f"examining it {describe_error(error)}"}
    return {
        "status": "passed" if verdict.report else "failed",
        "score": verdict.report.score,
        "detail": " ".join([*(f"{remark}." for remark in verdict.remarks), verdict.names]).strip(),
        "report": json.loads(verdict.report.to_json()),
        "borrowed": verdict.borrowed,
    }


def _work(path: str, usual: str, ops: list[str], timeout: float, scratch: str, pipe: Any) -> None:
    os.dup2(nowhere := os.open(os.devnull, os.O_RDWR), 1)
    os.dup2(nowhere, 2)
    if sys.platform != "win32":
        import resource

        os.setsid()
        # The limit of time ends a loop even if nobody is left to stop it.
        limits = {resource.RLIMIT_DATA: MEMORY_LIMIT, resource.RLIMIT_CPU: 2 * math.ceil(timeout)}
        for kind, limit in limits.items():
            with suppress(ValueError, OSError, OverflowError):
                resource.setrlimit(kind, (limit, limit))
    os.chdir(scratch)
    fields = examine(Path(path), usual, ops, Path(scratch))
    pipe.send_bytes(json.dumps(fields).encode())
    os._exit(0)  # without waiting for threads that the student's code started


class _Job:
    def __init__(self, index: int, path: str, usual: str, ops: list[str], timeout: float) -> None:
        self.index, self.timeout, self.deadline = index, timeout, time.monotonic() + timeout
        self.scratch = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
        self.pipe, other_end = context.Pipe(duplex=False)
        arguments = (path, usual, ops, timeout, self.scratch.name, other_end)
        self.process = context.Process(target=_work, args=arguments)
        self.process.start()
        other_end.close()

    def result(self, ready: bool) -> Any:
        """The fields of the mark, once the pipe has something to say or the time is up."""
        if not ready:
            return {"status": "timed out", "detail": f"still running after {self.timeout:g} s"}
        with suppress(EOFError, OSError, ValueError):
            return json.loads(self.pipe.recv_bytes())
        self.process.join(1)
        code = self.process.exitcode
        return {"status": "crashed", "detail": f"Python ended early, with exit code {code}"}

    def end(self) -> None:
        if sys.platform != "win32":  # with any processes that the student's code started
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)
        self.process.kill()
        self.process.join()
        self.scratch.cleanup()


def main(paths: list[str], usual: str, ops: list[str], timeout: float) -> None:
    # More at once than there are cores would eat into each one's time.
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    if sys.platform == "linux" and len(paths) > 4 * cores:  # each fork would repeat this work
        check_engine(Value)
        with suppress(ImportError):
            __import__("numpy")
    waiting, running = [*enumerate(paths)][::-1], list[_Job]()
    try:
        while waiting or running:
            while waiting and len(running) < min(cores, 8):
                running.append(_Job(*waiting.pop(), usual, ops, timeout))
            patience = min(running[0].deadline - time.monotonic(), 60)
            ready, now = wait([job.pipe for job in running], patience), time.monotonic()
            for job in [j for j in running if j.pipe in ready or now >= j.deadline]:
                print(json.dumps([job.index, job.result(job.pipe in ready)]), flush=True)
                job.end()
                running.remove(job)
    finally:
        for job in running:
            job.end()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(**json.load(sys.stdin))
