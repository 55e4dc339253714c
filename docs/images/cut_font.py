"""Cut the pictures' font from Arimo 1.33, which Debian's fonts-croscore holds.

pip install fonttools brotli
python docs/images/cut_font.py /usr/share/fonts/truetype/croscore
"""

import json
import sys
from pathlib import Path

from fontTools import subset
from fontTools.pens.transformPen import TransformPen
from fontTools.pens.ttGlyphPen import TTGlyphPen
from fontTools.ttLib import TTFont

from autograd.viz.lettering import FAMILY, FOLDER
from autograd.viz.text import LOWERED, RAISED

CHARACTERS = [
    *range(0x20, 0x7F),
    *range(0xA0, 0x100),
    *range(0x300, 0x30D),  # accents
    *range(0x391, 0x3CA),  # Greek
    *map(ord, RAISED + LOWERED + "ŷ∂∆∇∑∏−…⋮∞≈≠≤≥√▲←→′″‘’“”–—‹›ℓ"),
]


def compose(font, character, part, placements):
    """Add a character that Arimo lacks, made of one that it has."""
    name, part, pen = f"uni{ord(character):X}", font.getBestCmap()[ord(part)], TTGlyphPen(None)
    for placement in placements:
        font.getGlyphSet()[part].draw(TransformPen(pen, placement))
    font["glyf"][name], font["hmtx"][name] = pen.glyph(), font["hmtx"][part]
    for table in font["cmap"].tables:
        if table.isUnicode():
            table.cmap[ord(character)] = name


def cut(source, weight):
    font = TTFont(source, recalcTimestamp=False)
    compose(font, "⋮", ".", [(1, 0, 0, 1, 0, up) for up in (0, 600, 1200)])
    compose(font, "∇", "∆", [(-1, 0, 0, -1, font["hmtx"][font.getBestCmap()[0x2206]][0], 1409)])
    # Without kerning, a line is as wide as its characters together.
    options = subset.Options(hinting=False, layout_features=["mark"], name_IDs=[0, 1, 2, 4, 6, 13])
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=CHARACTERS)
    cutter.subset(font)
    for name in font["name"].names:
        name.string = str(name).replace("Arimo", FAMILY)
    for font.flavor, suffix in (None, "ttf"), ("woff2", "woff2"):
        font.save(FOLDER / f"{weight}.{suffix}")
    return {chr(code): font["hmtx"][name][0] for code, name in font.getBestCmap().items()}


if __name__ == "__main__":
    widths = {w: cut(Path(sys.argv[1], f"Arimo-{w.title()}.ttf"), w) for w in ("regular", "bold")}
    (FOLDER / "widths.json").write_text(json.dumps(widths, separators=",:") + "\n")
