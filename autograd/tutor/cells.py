"""A notebook's cell, or a program pasted from the web, as plain Python.

IPython's own reader is not used: it loses line numbers, takes the output under a prompt for code,
and with what it needs is larger than the whole playground.
"""

import re
import textwrap
import tokenize
from contextlib import suppress

_PROMPT = re.compile(r"\s*(>>>|In \[[\d ]*\]:)( |$)")
_CONTINUATION = re.compile(r"\s*\.{3,}:?( |$)")
_RUNS_ITS_CELL = re.compile(r"\s*%%(time|capture|prun)\b")
_FOR_IPYTHON = re.compile(
    r"""[%!?$] | [\w., ]+ = \s* [%!] | [\w.]+ \?+ \s* $  # %magic, !shell, x = !shell, help?
    | (pip3? | conda | cd | ls) \s+ (-*\w | \.\. | [/~]\w)  # magics that need no %""",
    re.VERBOSE,
)


def as_python(text: str) -> str:
    """What IPython would run, with each line in its place. A syntax error is left for the caller.

    Prompts and the output under them go, and a line that only a notebook can run becomes ``pass``.
    Under a cell magic such as ``%%bash`` or ``%%writefile``, nothing is left.

    >>> as_python("%matplotlib inline\\n>>> 1 + 1\\n2").split("\\n")
    ['pass', '1 + 1', '']
    """
    lines = textwrap.dedent(re.sub(r"\r\n?", "\n", text)).split("\n")
    first = next(filter(_has_code, lines), "")
    if first.lstrip().startswith("%%") and not _RUNS_ITS_CELL.match(first):
        return "\n" * (len(lines) - 1)
    reader = _Reader(lines)
    # Python's tokenizer tells where a statement starts, so a % or >>> within one stays as it is.
    with suppress(SyntaxError, tokenize.TokenError, UnicodeError):
        for token in tokenize.generate_tokens(reader.readline):
            reader.at_start |= token.type == tokenize.NEWLINE
    return "\n".join(lines)


def _has_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")


class _Reader:
    """Rewrites each of the `lines` as the tokenizer asks for it."""

    def __init__(self, lines: list[str]) -> None:
        self.lines, self.row = lines, 0
        self.at_start = True  # of a statement
        self.prompted = False  # the lines from here to a blank one were copied from a console
        self.dropping = False  # a shell command goes on below

    def readline(self) -> str:
        if self.row == len(self.lines):
            return ""
        line = self._without_prompt(self.lines[self.row])
        code = line.lstrip()
        indent = line.removesuffix(code)
        if self.dropping:
            line, self.dropping = "", code.endswith("\\")
        elif self.at_start and (timed := re.match(r"%time +", code)):
            line = indent + code[timed.end() :]
        elif self.at_start and _FOR_IPYTHON.match(code):
            line, self.dropping = indent + "pass", code.endswith("\\")
        self.at_start &= not _has_code(line)
        self.lines[self.row] = line
        self.row += 1
        return line + "\n"

    def _without_prompt(self, line: str) -> str:
        prompt = _PROMPT.match(line) if self.at_start else None
        if prompt := prompt or (_CONTINUATION.match(line) if self.prompted else None):
            self.prompted = True
            return line[prompt.end() :]
        # Some consoles show no dots before the rest of a statement.
        goes_on = not self.at_start or self.lines[self.row - 1].rstrip().endswith(":")
        self.prompted = self.prompted and bool(line.strip()) and not goes_on
        return "" if self.prompted else line
