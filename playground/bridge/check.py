"""Check: the tutor's report on a pasted Value class."""

import re
from typing import Any

from autograd.tutor.submission import check_source
from playground.bridge.clean import left_as_found


def examine(code: str) -> dict[str, Any]:
    try:
        with left_as_found():
            report = check_source(code)
    except ValueError as error:
        line = re.search(r"\bline (\d+)", str(error))
        message = f"This cannot be checked: {error}"
        return {"error": {"message": message, "blamed": line and int(line[1])}}
    return {
        "verdict": repr(report).partition("\n")[0],
        "findings": [
            {"message": found.message, "example": found.example, "hint": found.hint}
            for found in report.findings
        ],
        "notes": report.notes,
    }
