"""A notebook's cell, or a program pasted from the web, as plain Python.

IPython's own reader is not used: it loses line numbers, takes the output under a prompt for code,
and with what it needs is larger than the whole playground.
"""

import re
import textwrap
import tokenize
from collections.abc import Iterator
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
    at_start = True  # of a statement

    def rewrite() -> Iterator[str]:
        """Each of the lines, as the tokenizer asks for it."""
        nonlocal at_start
        prompted = False  # the lines from here to a blank one were copied from a console
        dropping = False  # a shell command goes on below
        for row, line in enumerate(lines):
            prompt = _PROMPT.match(line) if at_start else None
            if prompt := prompt or (_CONTINUATION.match(line) if prompted else None):
                line, prompted = line[prompt.end() :], True
            elif prompted:
                # Some consoles show no dots before the rest of a statement.
                goes_on = not at_start or lines[row - 1].rstrip().endswith(":")
                line, prompted = (line, False) if goes_on or not line.strip() else ("", True)
            code = line.lstrip()
            indent = line.removesuffix(code)
            if dropping:
                line, dropping = "", code.endswith("\\")
            elif at_start and (timed := re.match(r"%time +", code)):
                line = indent + code[timed.end() :]
            elif at_start and _FOR_IPYTHON.match(code):
                line, dropping = indent + "pass", code.endswith("\\")
            at_start &= not _has_code(line)
            lines[row] = line
            yield line + "\n"

    # Python's tokenizer tells where a statement starts, so a % or >>> within one stays as it is.
    with suppress(SyntaxError, tokenize.TokenError, UnicodeError):
        for token in tokenize.generate_tokens(rewrite().__next__):
            at_start |= token.type == tokenize.NEWLINE
    return "\n".join(lines)


def _has_code(line: str) -> bool:
    return line.strip()[:1] not in ("", "#")
