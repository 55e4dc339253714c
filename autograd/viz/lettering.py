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


def width(line: str) -> float:
    """How many points a `line` takes: one run of `style.ink`, or several in a row."""
    return sum([run[-1] for run in _runs(line)])


def cell(line: str, padding: int = 1) -> str:
    """A table's cell for a `line`."""
    size = f'width="{math.ceil(width(line)) + 2 * padding}" height="{LINE_HEIGHT + 2 * padding}"'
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
    line, texts = lines[int(found[1], 16)], []
    x, y = (left + right - width(line)) / 2, (top + bottom) / 2 + BASELINE
    for color, bold, text, length in _runs(line):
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
    return [
        (color, bold, text, sum([_room(c, bold) for c in html.unescape(text)]) * FONT_SIZE / _EM)
        for color, bold, text in _RUN.findall(line.replace("\\\\", "\\"))
    ]


def _room(character: str, bold: str) -> float:
    """As the font has it; or a guess, for an accent or a character that it lacks."""
    if known := _widths()["bold" if bold else "regular"].get(character):
        return known
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0.0
    return _EM * (1.0 if unicodedata.east_asian_width(character) in "WF" else 0.62)


@cache
def _widths() -> dict[str, dict[str, int]]:
    return dict(json.loads((FOLDER / "widths.json").read_bytes()))
