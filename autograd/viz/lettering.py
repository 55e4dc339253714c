"""Text that comes out the same whatever fonts the writer and the viewer have.

Each line of a label is a cell of fixed size, measured in the font that ships in font/, so no other
font has a say in the layout. An SVG carries that font, and pins the length of each text for
viewers that ignore it. Its widths are Arial's, which stands in for it well.
"""

import base64
import ctypes
import html
import json
import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

FOLDER, FAMILY = Path(__file__).with_name("font"), "Chalkgrad"
FONT, FONT_SIZE = f"{FAMILY},Arial,Helvetica,sans-serif", 14  # one size: none is lost on a slide
LINE_HEIGHT, BASELINE = 16, 4.8  # in points; the baseline lies so far below the line's middle
_EM = 2048  # in the font's units

_RUN = re.compile(r'<font color="([^"]*)">(<b>)?([^<]*)')
_CELL = re.compile(r'(<td fixedsize="true" width="\d+" height="\d+")>(<font color=.*?)</td>')
# An emptied cell has its number for a colour, and an opacity that nothing else has.
_EMPTIED = re.compile(
    r'<polygon fill="#(\w{6})" fill-opacity="0\.00392[^>]*?'
    r'points="(\S+),(\S+) \S+ (\S+),(\S+) [^>]*>'
)
_REGULAR = (
    f'xml:space="preserve" lengthAdjust="spacingAndGlyphs" font-family="{FONT}" '
    f'font-size="{FONT_SIZE}" text-rendering="geometricPrecision"'
)
_BOLD = _REGULAR + ' font-weight="bold"'


def width(text: str, bold: bool = False) -> float:
    """How many points `text` takes."""
    known = _widths()["bold" if bold else "regular"]
    return sum([known.get(c) or _room_for(c) for c in text]) * FONT_SIZE / _EM


def run(text: str, color: str, bold: bool) -> str:
    """`text` for one of Graphviz's HTML-like labels, in which it stays text."""
    escaped = html.escape(text or " ").replace("\\", "\\\\")
    return f'<font color="{color}">{f"<b>{escaped}</b>" if bold else escaped}</font>'


def cell(line: str, padding: int = 1) -> str:
    """A table's cell for a `line`: one `run`, or several in a row."""
    length = math.ceil(sum([run[-1] for run in _runs(line)]))
    size = f'width="{length + 2 * padding}" height="{LINE_HEIGHT + 2 * padding}"'
    return f'<td fixedsize="true" {size}>{line}</td>'


def lettered(source: str, to_svg: Callable[[str], str]) -> str:
    """The SVG of the DOT `source`. Graphviz places the cells empty, and their text is set here."""
    lines: list[str] = []

    def empty(found: re.Match[str]) -> str:
        lines.append(found[2])
        return f'{found[1]} bgcolor="#{len(lines) - 1:06x}01"></td>'

    svg = to_svg(_CELL.sub(empty, source))
    if not lines:
        return svg
    svg = _EMPTIED.sub(lambda found: _set(found, lines), svg)
    return svg.replace("<g ", f"<style>{font_faces()}</style>\n<g ", 1)


@cache
def font_faces() -> str:
    """CSS that brings the font along, for a page or a picture."""
    return "".join(
        f"@font-face{{font-family:{FAMILY};font-weight:{weight};src:url(data:font/woff2;base64,"
        f"{base64.b64encode((FOLDER / f'{name}.woff2').read_bytes()).decode()})}}"
        for name, weight in (("regular", 400), ("bold", 700))
    )


@cache
def lend_font(library: str) -> None:
    """Give the font to the Graphviz in `library`, which sets the text of a PNG or a PDF itself."""
    with suppress(AttributeError, OSError):  # no fontconfig: Windows and macOS, which have Arial
        for path in sorted(FOLDER.glob("*.ttf")):
            ctypes.CDLL(library).FcConfigAppFontAddFile(None, bytes(path))


def _set(found: re.Match[str], lines: list[str]) -> str:
    """The text of an emptied cell, centred between its corners."""
    left, bottom, right, top = map(float, found.groups()[1:])
    runs, texts = _runs(lines[int(found[1], 16)]), []
    x, y = (left + right - sum([run[-1] for run in runs])) / 2, (top + bottom) / 2 + BASELINE
    for color, bold, text, length in runs:
        if text.strip():
            texts.append(
                f'<text x="{x:.2f}" y="{y:.2f}" textLength="{length:.2f}" fill="{color}" '
                f"{_BOLD if bold else _REGULAR}>{text}</text>"
            )
        x += length
    return "\n".join(texts)


@lru_cache(1024)
def _runs(line: str) -> list[tuple[str, str, str, float]]:
    """The colour of each, whether it is bold, its text as XML, and its width."""
    found = _RUN.findall(line.replace("\\\\", "\\"))
    return [(color, b, text, width(html.unescape(text), bool(b))) for color, b, text in found]


def _room_for(character: str) -> float:
    """For an accent, or a character that the font lacks."""
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0.0
    return _EM * (1.0 if unicodedata.east_asian_width(character) in "WF" else 0.62)


@cache
def _widths() -> dict[str, dict[str, int]]:
    return dict(json.loads((FOLDER / "widths.json").read_bytes()))
