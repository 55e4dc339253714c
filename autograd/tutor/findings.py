"""What `check_engine` hands back."""

import json
import textwrap
from dataclasses import asdict, dataclass, field


@dataclass(frozen=True)
class Finding:
    """One mistake, shown on the smallest example that has it.

    `mistake` is a stable name such as ``"swapped_partials"``. `example` is code to run beside the
    class; `expected` and `actual` are the numbers that its last line should give
    and does give, or None where there is no number. `operations` lists all that have the mistake,
    and is empty for one of ``backward()`` itself. `error` is the exception that was raised, if any.
    """

    mistake: str
    message: str
    hint: str
    example: str
    expected: float | None = None
    actual: float | None = None
    operations: tuple[str, ...] = ()
    error: str = ""

    def __str__(self) -> str:
        return f"{self.message}\n{textwrap.indent(self.example, '    ')}\nHint: {self.hint}"


@dataclass(frozen=True, repr=False)
class EngineReport:
    """The verdict on an engine: truthy when there are no `findings`.

    `score` runs from 0 to 1. `operations` lists those that count, and `waiting` those of them that
    a mistake elsewhere kept from being examined in full. `notes` holds remarks that cost nothing.
    """

    score: float
    findings: list[Finding]
    operations: list[str]
    notes: list[str]
    waiting: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.findings

    def to_json(self) -> str:
        """The whole report as JSON text."""
        return json.dumps({"passed": bool(self), **asdict(self)}, indent=2)

    def __repr__(self) -> str:
        count = len(self.findings)
        verdict = f"{count} mistake{'s' * (count > 1)} found" if count else "All correct"
        examined = ", ".join(name for name in self.operations if name not in self.waiting)
        parts = [f"{verdict}. Score {self.score:.0%}." + f" Examined: {examined}." * bool(examined)]
        parts += [f"{number}. {finding}" for number, finding in enumerate(self.findings, 1)]
        return "\n\n".join(parts + [f"Note: {note}" for note in self.notes])
