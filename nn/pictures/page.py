"""A page of text, pictures and answers, to print from a browser or to show in a notebook."""

import html
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from autograd.viz.digraph import Digraph
from autograd.viz.lettering import FONT
from autograd.viz.text import columns, for_stdout
from autograd.viz.webpage import WebPage

MOST_COLUMNS = 5  # each leaves 30 mm to write in, on A4 and on Letter

# The page is laid out as a table, since a browser prints a table's head on every sheet.
STYLE = f"""
.chalkgrad-page {{ display: table; table-layout: fixed; width: 100%; max-width: 190mm; margin: auto;
  background: #fff; color: #1a1a1a; font: 11pt/1.4 {FONT}; }}
.chalkgrad-page header {{ display: table-header-group; break-inside: avoid; }}
.chalkgrad-page header p {{ display: flex; gap: 2mm; padding: 5mm 0 3mm; }}
.chalkgrad-page header span {{ flex: 1; margin-right: 25mm; border-bottom: 0.5pt solid; }}
.chalkgrad-page h1 {{ font-size: 17pt; margin: 0 0 0.4em; }}
.chalkgrad-page h2 {{ font-size: 12pt; margin: 0; padding-top: 4mm; break-after: avoid; }}
.chalkgrad-page p {{ margin: 0.3em 0; }}
.chalkgrad-page .together {{ break-inside: avoid; }}
.chalkgrad-page svg {{ display: block; max-width: 100%; height: auto; margin: 2mm auto; }}
.chalkgrad-page pre {{ margin: 0.6em 0; font-size: 9pt; background: none; color: inherit;
  white-space: pre-wrap; break-inside: avoid; }}
.chalkgrad-page .row {{ display: grid; grid-template-columns: repeat({MOST_COLUMNS}, 1fr); gap: 2mm;
  font-size: 10pt; }}
.chalkgrad-page .blank {{ height: 9mm; margin-bottom: 1mm; border: 0.5pt solid #5c6370; }}
"""
_BLANK = '<div class="blank"></div>'

Entry = tuple[str, str]  # a name, and its number or nothing


@dataclass(frozen=True)
class Section:
    """A `heading`, its `prose`, a `picture`, rows of `entries`, `working`, and `room` in lines.

    An entry without a number gets a box to write it in. `working` is set in fixed width, and is
    the only part that may go on over the page.
    """

    heading: str = ""
    prose: str = ""
    picture: Digraph | None = None
    entries: Sequence[Sequence[Entry]] = ()
    working: str = ""
    room: int = 0


@dataclass(frozen=True, repr=False)
class Page(WebPage):
    """``str()`` gives it as plain text, without pictures and boxes, and `html` gives all of it.

    Each printed sheet bears the `mark`, and a line for a name if the page is `to_hand_in`.
    """

    title: str
    sections: list[Section]
    mark: str
    to_hand_in: bool = False

    @property
    def html(self) -> str:
        head = f'<meta charset="utf-8">\n<title>{html.escape(self.title)}</title>'
        head += "\n<style>@page { margin: 12mm 14mm; } body { margin: 0; }</style>"
        return f'<!DOCTYPE html>\n<html lang="en">\n{head}\n{self._repr_html_()}\n</html>\n'

    def _repr_html_(self) -> str:
        name = "Name: <span></span>" * self.to_hand_in
        parts = [f"<header><p>{name}{_element('b', self.mark)}</p></header>"]
        parts += [_element("h1", self.title)]
        for section in self.sections:
            parts += ['<section class="together">' if not section.working else "<section>"]
            parts += [_element("h2", section.heading), _element("p", section.prose)]
            parts += [section.picture.inline_svg()] if section.picture else []
            parts += [
                f'<div class="row">{"".join(map(_cell, row))}</div>' for row in section.entries
            ]
            parts += [_element("pre", paragraph) for paragraph in section.working.split("\n\n")]
            parts += [f'<div style="height: {8 * section.room}mm"></div>'] if section.room else []
            parts += ["</section>"]
        body = "\n".join(filter(None, parts))
        return f'<style>{STYLE}</style>\n<div class="chalkgrad-page">\n{body}\n</div>'

    def __repr__(self) -> str:
        parts = [self.title]
        for section in self.sections:
            lead = "\n".join(filter(None, (section.heading, textwrap.fill(section.prose, 80))))
            rows = [[f"{name} = {x}" for name, x in row if x] for row in section.entries]
            table = columns(row + [""] * (MOST_COLUMNS - len(row)) for row in rows if row)
            parts += [lead, table, section.working]
        return for_stdout("\n\n".join(filter(None, parts)))


def _cell(entry: Entry) -> str:
    name, number = map(html.escape, entry)
    return f"<div>{name}&nbsp;= {number or _BLANK}</div>"


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>" if text else ""
