"""Reading pictures and pages as their viewers do."""

import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import pytest

SVG = "{http://www.w3.org/2000/svg}"

AWKWARD_LABELS = [
    *["\\", "x<0", "w_{1,1}", "a|b", '"q"', "it's", "&amp;", "\\N", "a\\nb", "$x$ 100% #1"],
    *["<b>bold</b>", "</script><script>alert(1)</script>", "<!--", "θ̂", "重み", "~^", "$data"],
]


def parsed(picture):
    return ElementTree.fromstring(picture.pipe(format="svg"))


def texts(element):
    return [text.text for text in element.iter(f"{SVG}text") if (text.text or "").strip()]


def groups(svg, kind):
    """The elements of each "node" or each "edge"."""
    return [group for group in svg.iter(f"{SVG}g") if group.get("class") == kind]


def boxes(picture):
    """The element of each node that has text, by its first word."""
    return {texts(node)[0]: node for node in groups(parsed(picture), "node") if texts(node)}


def size_in_points(svg):
    return [float(svg.get(side).removesuffix("pt")) for side in ("width", "height")]


def smallest_text_on_a_slide(picture):
    """In points, with the picture fitted to a 16:9 slide of 13.33 by 7.5 inches."""
    svg = parsed(picture)
    width, height = size_in_points(svg)
    smallest = min(float(text.get("font-size")) for text in svg.iter(f"{SVG}text"))
    return smallest * min(960 / width, 540 / height)


@contextmanager
def chromium(env=None):
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("no chromium on PATH, so pages are not tested in a browser")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, env=env)
        yield browser
        browser.close()
