"""A page of text and pictures, to print from a browser or to show in a notebook."""

import html
import textwrap
from dataclasses import dataclass

from autograd.viz.digraph import Digraph
from autograd.viz.lettering import font_faces
from autograd.viz.webpage import WebPage

STYLE = """
.chalkgrad-page { max-width: 66em; margin: auto; padding: 1em; background: #fff; color: #1a1a1a;
  font: 11pt/1.45 Chalkgrad, Arial, Helvetica, sans-serif; }
.chalkgrad-page h1 { font-size: 17pt; margin: 0 0 0.6em; }
.chalkgrad-page h2 { font-size: 12pt; margin: 1.1em 0 0.2em; break-after: avoid; }
.chalkgrad-page p { margin: 0.3em 0; }
.chalkgrad-page svg { display: block; max-width: 100%; height: auto; max-height: 125mm;
  margin: 0.8em auto; }
.chalkgrad-page pre { margin: 0.6em 0; font-size: 10pt; background: none; color: inherit;
  white-space: pre-wrap; break-inside: avoid; }
"""


@dataclass(frozen=True)
class Section:
    """A `heading`, its `prose`, a `picture`, `working` in fixed width, and `room` in lines.

    In plain text, `instead` stands in for the picture.
    """

    heading: str = ""
    prose: str = ""
    picture: Digraph | None = None
    instead: str = ""
    working: str = ""
    room: int = 0


@dataclass(frozen=True, repr=False)
class Page(WebPage):
    """``str()`` gives it as plain text, without the pictures, and `html` gives all of it."""

    title: str
    sections: list[Section]
    landscape: bool = False

    @property
    def html(self) -> str:
        head = f'<meta charset="utf-8">\n<title>{html.escape(self.title)}</title>'
        head += f"\n<style>@page {{ size: {'landscape' if self.landscape else 'auto'}; }}</style>"
        return f'<!DOCTYPE html>\n<html lang="en">\n{head}\n{self._repr_html_()}\n</html>\n'

    def _repr_html_(self) -> str:
        parts = [_element("h1", self.title)]
        for section in self.sections:
            parts += ['<section style="break-inside: avoid">' if section.room else "<section>"]
            parts += [_element("h2", section.heading), _element("p", section.prose)]
            parts += [section.picture.inline_svg()] if section.picture else []
            parts += [_element("pre", paragraph) for paragraph in section.working.split("\n\n")]
            parts += [f'<div style="height: {1.5 * section.room}em"></div>'] if section.room else []
            parts += ["</section>"]
        body = "\n".join(filter(None, parts))
        return f'<style>{font_faces()}{STYLE}</style>\n<div class="chalkgrad-page">\n{body}\n</div>'

    def __repr__(self) -> str:
        parts = [self.title]
        for section in self.sections:
            lead = "\n".join(filter(None, (section.heading, textwrap.fill(section.prose, 80))))
            parts += [lead, section.instead, section.working]
        return "\n\n".join(filter(None, parts))


def _element(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>" if text else ""
