"""Pictures come out the same whatever fonts the writer and the viewer have."""

import os
import random
import re
import subprocess
import sys
from itertools import combinations

import pytest

import autograd
import nn
from autograd import Value
from autograd.viz import lettering
from nn.plot import charts, on_canvas
from tests.looking import chromium, parsed, texts

linux = pytest.mark.skipif(sys.platform != "linux", reason="fonts are swapped through fontconfig")


@pytest.fixture(scope="module")
def wrong_fonts(tmp_path_factory):
    """The environment of a machine whose only font is far wider than Arial."""
    files = pytest.importorskip("matplotlib").get_data_path()
    folder = tmp_path_factory.mktemp("fonts")
    (folder / "wide.ttf").symlink_to(f"{files}/fonts/ttf/DejaVuSerif-Bold.ttf")
    settings = f"<fontconfig><dir>{folder}</dir><cachedir>{folder}</cachedir></fontconfig>"
    (folder / "fonts.conf").write_text(settings)
    return os.environ | {"FONTCONFIG_FILE": str(folder / "fonts.conf")}


def pictures():
    a, b = Value(2, label="W₁₂"), Value(-3, label="a long name")
    f = (a * b + 7).tanh() * a + b.relu()
    yield from (autograd.draw(f), autograd.draw(f, a), autograd.stepper(f).frames()[-3])
    yield autograd.draw(sum(f * n for n in range(50)))
    yield on_canvas.picture(charts.loss({"slow and steady": [4, 3, 2], "fast": [4, 1, 0.01]}))
    rng = random.Random(0)
    shapes = [(3, [3, 2]), (3, [4, 4, 1]), (5, [5]), (1, [1, 1]), (2, [16, 16, 1]), (40, [2, 30])]
    for (nin, nouts), digits in zip(shapes, [3, 9] * 3):
        model = nn.MLP(nin, nouts, activation="tanh", seed=0)
        x = [rng.gauss(0, 30) for _ in range(nin)]
        yield nn.draw(model, x, [1] * nouts[-1], digits=digits)


@linux
def test_the_writers_fonts_change_nothing(wrong_fonts):
    program = (
        f"import hashlib, runpy; pictures = [*runpy.run_path({__file__!r})['pictures']()][:6]\n"
        "files = [picture.pipe(kind) for picture in pictures for kind in ('svg', 'json0')]\n"
        "print([hashlib.sha1(file).hexdigest() for file in files])\n"
        "print(b'+Chalkgrad' in pictures[0].pipe('pdf'), b'DejaVu' in pictures[0].pipe('pdf'))"
    )
    here, there = (
        subprocess.run([sys.executable, "-c", program], env=env, capture_output=True, text=True)
        for env in (None, wrong_fonts)
    )
    assert here.stdout == there.stdout and there.stdout.endswith("True False\n")
    assert not here.stderr + there.stderr


@linux
def test_the_viewers_fonts_change_nothing(wrong_fonts):
    """A viewer may ignore the font or the pinned lengths. Either of them is enough."""
    find = """document.fonts.ready.then(() => [...document.querySelectorAll("text")].map(
        t => [t.textContent, t.getBoundingClientRect().toJSON()]))"""
    with chromium(wrong_fonts) as browser:
        page = browser.new_page()
        for picture in pictures():
            svg, views = picture.inline_svg(), []
            for ignored in ("<style>.*?</style>", 'textLength=".*?"'):
                page.set_content(re.sub(ignored, "", svg))
                views.append(page.evaluate(find))
            frame = page.locator("svg").bounding_box()
            for (text, pinned), (_, own) in zip(*views, strict=True):
                assert own["width"] == pytest.approx(pinned["width"], abs=3), text
                assert frame["x"] <= own["left"] < own["right"] <= frame["x"] + frame["width"]
            for (one, a), (other, b) in combinations(views[1], 2):
                wide = min(a["right"], b["right"]) - max(a["left"], b["left"])
                high = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert min(wide, high) < 3, (one, other)  # the boxes have blank margins


def test_the_font_has_every_sign_that_the_pictures_use():
    used = {c for picture in pictures() for text in texts(parsed(picture)) for c in text}
    assert {*"∂−⋮→"} < used <= lettering._widths()["regular"].keys()
