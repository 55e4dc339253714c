"""Marking a folder of engines, each in a process of its own. This is no sandbox."""

import json
import math
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autograd.tutor.operations import Request

_ENVIRONMENT = {"PYTHONHASHSEED": "0", "MPLBACKEND": "Agg", "OMP_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Mark:
    """One submission's result. `report` is that of `check_engine` as JSON data, if it ran."""

    name: str
    status: str
    score: float = 0.0
    detail: str = ""
    report: dict[str, Any] | None = None
    borrowed: bool = False  # the engine uses code from outside the submission

    @property
    def mistakes(self) -> list[str]:
        return [finding["mistake"] for finding in self.report["findings"]] if self.report else []


def grade(
    submissions: Sequence[Path],
    class_name: str = "Value",
    ops: Sequence[str] = (),
    timeout: float = 10.0,
) -> list[Mark]:
    """Run `check_engine` on each submission, allowing each `timeout` seconds."""
    if not 0 < timeout < math.inf:
        raise ValueError(f"The time limit must be a positive number of seconds, not {timeout:g}.")
    Request.of(ops or None)  # a bad name is the teacher's mistake, and must cost no student
    paths = [str(path.absolute()) for path in submissions]
    run = subprocess.run(
        [sys.executable, "-B", "-m", "autograd.tutor.processes"],
        input=json.dumps({"paths": paths, "usual": class_name, "ops": ops, "timeout": timeout}),
        cwd=Path(__file__).parents[2],  # where this copy of autograd is found
        env=os.environ | _ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )
    fields = dict(map(json.loads, run.stdout.splitlines()))
    if len(fields) < len(paths):
        cause = run.stderr.strip().rpartition("\n")[2] or f"exit code {run.returncode}"
        raise OSError(f"Marking stopped after {len(fields)} of {len(paths)} submissions: {cause}")
    return [Mark(p.name + "/" * p.is_dir(), **fields[n]) for n, p in enumerate(submissions)]
