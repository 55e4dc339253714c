"""Numbers, labels and tables as people read them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence

from autograd.context import printable

SUBSCRIPTS, SUPERSCRIPTS = "₀₁₂₃₄₅₆₇₈₉", "⁰¹²³⁴⁵⁶⁷⁸⁹"
RAISED = SUPERSCRIPTS + "⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁᵂ"
LOWERED = SUBSCRIPTS + "₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ"
LONGEST_LABEL = 80

_LOWER = str.maketrans("0123456789", SUBSCRIPTS)
_RAISE = str.maketrans("0123456789−", SUPERSCRIPTS + "⁻")
_PLAIN = str.maketrans({"∂": "d", "−": "-", "×": "*", "·": "*", "…": "...", "∞": "inf", "′": "'"})


def figure(x: float, digits: int = 3) -> str:
    """`x` to so many significant figures, with a real minus sign.

    >>> figure(0.00256881), figure(-8e-8), figure(1234.6)
    ('0.00257', '−8e-8', '1235')
    """
    size, _, exponent = f"{abs(x):.{digits}g}".partition("e")
    if exponent:
        size = f"{abs(x):.0f}" if 0 < int(exponent) < 6 else f"{size}e{int(exponent)}"
    return ("−" if x < 0 else "") + size.replace("inf", "∞").replace("nan", "NaN")


def digits_apart(numbers: Iterable[float], least: int) -> int:
    """The fewest significant figures at which different numbers look different."""
    unlike = {*numbers}
    return next(
        (d for d in range(least, 17) if len({figure(x, d) for x in unlike}) == len(unlike)), 17
    )


def root_mean_square(numbers: Sequence[float]) -> float:
    return math.hypot(*numbers) / math.sqrt(len(numbers))  # hypot neither overflows nor underflows


def subscript(number: int) -> str:
    return str(number).translate(_LOWER)


def superscript(number: int | str) -> str:
    return str(number).translate(_RAISE)


def legible(label: object) -> str:
    """A label on one line. A character that cannot be printed is spelled as Python spells it."""
    text = str(label)
    if len(text) > LONGEST_LABEL:
        text = text[: LONGEST_LABEL - 1] + "…"
    if not text.isprintable():
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    return text.strip()


def for_stdout(text: str) -> str:
    """`text`, spelled as it is typed if `print` could not write it, as to a pipe on Windows."""
    if printable(text) == text:
        return text
    raised = re.sub(f"[{RAISED}]+", r"^\g<0>", text)
    return printable(unicodedata.normalize("NFKC", raised).translate(_PLAIN))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def columns(rows: Iterable[Sequence[str]]) -> str:
    """Rows of equally many cells, as a plain table."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
