import re
import sys
from itertools import pairwise

import pytest

import autograd
import nn
from autograd import Value, stepper
from autograd.engine import topological_order
from autograd.viz import style
from nn.classics import worked_example
from tests.looking import (
    AWKWARD_LABELS,
    SVG,
    boxes,
    chromium,
    groups,
    parsed,
    size_in_points,
    texts,
)
from tests.programs import random_program


def small():
    """f = a·b + a. Its moves: the start, 2 forward, the seed, 4 edges and the end."""
    a, b = Value(2, label="a"), Value(-3, label="b")
    return a * b + a


def network(wrt_weights=True):
    model = worked_example.network()
    root = nn.trace(model, worked_example.INPUT, worked_example.TARGET).loss
    return stepper(root, model.parameters() if wrt_weights else None)


def label_all(root):
    nodes = [node for part in topological_order(root) for node in part]
    for number, node in enumerate(nodes):
        node.label = f"n{number}"
    return nodes


@pytest.mark.parametrize("seed", range(5))
def test_the_moves_follow_the_engines_order_and_end_at_its_gradients(seed):
    program, point = random_program(seed, 8)
    root = program(vars(autograd), *map(Value, point))
    moves, order = stepper(root).moves, [id(node) for node in topological_order(root)[0]]
    assert [id(move.node) for move in moves if move.phase == "forward"] == order
    assert [*dict.fromkeys(id(m.node) for m in moves if m.phase == "backward")] == order[::-1]
    root.backward()
    final = {move.target: move.grad for move in moves if move.target is not None}
    assert final.keys() == {*label_all(root)}
    assert [*final.values()] == pytest.approx([node.grad for node in final])


def test_a_dead_path_and_a_value_used_twice_are_explained():
    x, w = Value(2, label="x"), Value(-3, label="w")
    said = {move.title: " ".join(move.lines) for move in stepper((w * x).relu() + x * x).moves}
    assert "relu is flat because its input is −6" in said["From v₂ back to v₁"]
    assert re.search("0 × 2 = 0 .* relu is flat", said["From v₁ back to w"])
    assert re.search("x is used 3 times, in v₃ and v₁, so its paths add", said["From v₃ back to x"])


def gated():
    x, w, v = Value(2, label="x"), Value(-3, label="w"), Value(0.5, label="v")
    return (w * x).relu() * (v * x).tanh() + x


def behind(make):
    """A zero that is made from h, and so lies two steps from x."""
    h = Value(1, label="x").sin() * 2
    h.label = "h"
    return make(h) + Value(1, label="other")


@pytest.mark.parametrize(
    ("root", "name", "words"),
    [
        (gated(), "v", "the factor v₂ is 0, as its relu is off"),
        (gated(), "w", "relu is flat because its input is −6"),
        (behind(lambda h: h * 0), "x", "a factor is 0"),
        (behind(lambda h: h - h), "x", "the paths to h cancel"),
        (
            behind(lambda h: (h - h.data) ** 2),
            "x",
            "power has a slope of 0 where this operand is 0",
        ),
        (behind(lambda h: (h * 1e3).tanh()), "x", "tanh is nearly flat"),
        (behind(lambda h: h * 1e-200 * 1e-200), "x", "too small for a float"),
        (behind(lambda h: autograd.dot([h], [Value(0, label="k")])), "x", "the factor k is 0"),
    ],
)
def test_a_zero_has_its_reason_all_the_way_back(root, name, words):
    for steps in stepper(root), stepper(root, name):
        (last,) = [move for move in steps.moves if move.title.endswith(f"back to {name}")]
        assert words in last.lines[-1]
    assert words in " ".join(str(autograd.explain(root, name)).split())


def test_the_weight_that_leaves_a_dead_relu_has_its_reason():
    loss = nn.trace(nn.MLP.from_weights([[[1], [-1]], [[2, 3]]]), [1], 0).loss
    said = {move.title: move.lines[-1] for move in stepper(loss).moves}
    assert "The factor h₂ is 0, as its relu is off" in said["From o₁ back to V₁₂"]


def test_an_edge_that_carried_nothing_looks_unlike_one_yet_to_be_followed():
    def dashed(frame):
        paths = [edge.find(f"{SVG}path") for edge in groups(parsed(frame), "edge")]
        return sum("stroke-dasharray" in path.attrib for path in paths) / 2

    frames = stepper(gated()).frames()
    assert (dashed(frames[0]), dashed(frames[-1])) == (0, 7)


@pytest.mark.parametrize("wrt_weights", [True, False])
def test_a_network_has_its_inputs_and_all_stands_in_order(wrt_weights):
    steps = network(wrt_weights)
    found = boxes(steps.frames()[0])
    for letter, size in {"x": 3, "W": 9, "a": 3, "h": 3, "V": 6, "z": 2}.items():
        family = [found[name].find(f"{SVG}text") for name in sorted(found) if name[0] == letter]
        assert len(family) == size
        assert all(float(a.get("y")) < float(b.get("y")) for a, b in pairwise(family))
    assert steps.moves[-1].lines[0].count("∂E/∂") == 18


def test_stills_share_one_layout_and_show_the_gradient_adding_up(capfd):
    frames = stepper(small()).frames()
    found = [boxes(frame) for frame in frames]
    assert len({tuple(size_in_points(parsed(frame))) for frame in frames}) == 1
    assert len({still["a"].find(f"{SVG}path").get("d") for still in found}) == 1
    assert [texts(still["f"])[1] for still in found[:3]] == [" = ?", " = ?", " = −4"]
    assert [texts(still["a"])[-1] for still in found[4:]] == ["∂ 0", "∂ 1", *["∂ −2"] * 3]
    assert len(frames[2:4]) == 2 and capfd.readouterr().err == ""


def test_a_still_lights_no_other_node_of_the_same_value():
    x = Value(1, label="x")
    still = boxes(stepper((x * x) * x).frames()[1])
    shapes = {name: box.find(f"{SVG}path") for name, box in still.items()}
    lit = [
        name for name, path in shapes.items() if path is not None and path.get("fill") == style.LIT
    ]
    assert lit == ["v₁"]


def test_a_still_lights_the_edges_of_its_move():
    def paths(frame):
        return [edge.find(f"{SVG}path") for edge in groups(parsed(frame), "edge")]

    frames = stepper(small()).frames()
    lit = [[path for path in paths(f) if path.get("stroke") == style.GLOW] for f in frames]
    assert [*map(len, lit)] == [0, 2, 2, 0, 1, 1, 1, 1, 0]
    assert len({glow.get("d") for (glow,) in lit[4:8]}) == 4


def test_the_suffix_chooses_the_format(tmp_path):
    steps = stepper(small())
    assert steps.write(tmp_path / "a.html").read_text("utf-8") == steps.html
    with pytest.raises(ValueError, match=r"frames\(\)"):
        steps.save(tmp_path / "a.svg")
    assert not (tmp_path / "a.svg").exists()


def test_a_pdf_has_a_page_for_each_move(tmp_path):
    pypdf, steps = pytest.importorskip("pypdf"), stepper(small())
    pages = pypdf.PdfReader(steps.write(tmp_path / "new" / "a.pdf")).pages
    for page, move in zip(pages, steps.moves, strict=True):
        assert move.title.replace(" ", "") in "".join(page.extract_text().split())
    assert len({tuple(page.mediabox) for page in pages}) == 1


def test_a_gif_has_a_frame_for_each_move_and_rests_at_the_end(tmp_path):
    steps = stepper(small())
    with pytest.importorskip("PIL.Image").open(steps.write(tmp_path / "a.GIF")) as gif:
        assert gif.n_frames == len(steps.moves) and gif.info["loop"] == 0
        first = gif.info["duration"]
        gif.seek(gif.n_frames - 1)
        assert gif.info["duration"] > first >= 1000


@pytest.mark.parametrize(("name", "library"), [("a.pdf", "pypdf"), ("a.gif", "PIL.Image")])
def test_slides_that_cannot_be_made_leave_the_file_as_it_was(name, library, tmp_path, monkeypatch):
    pytest.importorskip(library)
    (path := tmp_path / name).write_text("last year's")
    with pytest.raises(ValueError, match="limit is 300"):
        stepper(sum(Value(n) for n in range(110))).write(path)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=r"\[slides\]"):
        stepper(small()).write(path)
    assert path.read_text() == "last year's"


def test_a_large_graph_is_refused():
    with pytest.raises(ValueError, match="wrt="):
        stepper(sum(Value(n) for n in range(300)))


@pytest.fixture(scope="module")
def tab():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1000, "height": 700})


@pytest.fixture
def visit(tab, tmp_path):
    """Opens a page. Afterwards its console must be clean, and nothing else have been fetched."""
    path, noise = tmp_path / "steps.html", []

    def listen(event):
        if getattr(event, "url", "").split("#")[0] != path.as_uri():
            noise.append(event)

    def open_page(html):
        path.write_text(html, encoding="utf-8")
        tab.goto("about:blank")
        tab.goto(path.as_uri())
        return tab

    events = ["console", "pageerror", "request", "dialog"]
    for event in events:
        tab.on(event, listen)
    yield open_page
    for event in events:
        tab.remove_listener(event, listen)
    assert not noise


def shown(page):
    """For each node's name: its exact gradient, and the lines in its box."""
    return page.evaluate(
        """Object.fromEntries([...document.querySelectorAll(".node")].map(node => [
            node.dataset.name,
            [Number(node.dataset.grad), [...node.querySelectorAll("text")].map(t => t.textContent)]
        ]))"""
    )


def test_the_last_step_equals_backward(visit):
    model = nn.MLP(2, [3, 1], seed=1)
    root = nn.sse(model([0.5, -1.0]), 1) + model([1.0, 1.0]).tanh()
    nodes = label_all(root)
    page = visit(stepper(root).html)
    page.click("#last")
    root.backward()
    found = shown(page)
    for node in nodes:
        grad, lines = found[node.label]
        assert grad == pytest.approx(node.grad, rel=1e-12)
        numbers = [float(line[2:].replace("−", "-")) for line in (lines[1], lines[-1])]
        assert numbers == pytest.approx([node.data, node.grad], rel=0.006)


def test_buttons_keys_and_slider(visit):
    page = visit(stepper(small()).html)
    assert shown(page)["f"][1][1] == " = ?"
    page.click("#next")
    assert page.get_attribute(".node.lit", "data-name") == "v₁"
    assert "2 × (−3) = −6" in page.inner_text("#lines")
    page.locator("#slider").fill("5")
    assert shown(page)["a"][0] == 1
    page.keyboard.press("ArrowRight")
    assert shown(page)["a"][0] == -2 and "1 + 1 × (−3) = −2" in page.inner_text("#lines")
    page.click("#back")
    assert shown(page)["a"][0] == 1
    for key, counter in [("End", 8), ("ArrowRight", 8), ("ArrowLeft", 7), ("Home", 0)]:
        page.keyboard.press(key)
        assert page.inner_text("#counter") == f"{counter} / 8"


def test_play_runs_to_the_end_and_stops(visit):
    page = visit(stepper(small()).html)
    page.locator("#slider").fill("6")
    page.click("#play")
    assert page.inner_text("#play") == "Pause"
    page.wait_for_selector("#phase.done")
    assert page.inner_text("#play") == "Play"


def test_pan_zoom_and_fit(visit):
    page = visit(stepper(small()).html)
    box = page.locator("[data-name='v₁']").bounding_box
    before = box()
    page.mouse.move(500, 300)
    page.mouse.down()
    page.mouse.move(540, 330)
    page.mouse.up()
    assert [box()["x"] - before["x"], box()["y"] - before["y"]] == pytest.approx([40, 30], abs=1)
    page.click("#zoom-in")
    assert box()["width"] == pytest.approx(1.25 * before["width"], rel=0.02)
    page.click("#fit")
    assert box() == pytest.approx(before, abs=1)
    page.mouse.move(500, 300)
    page.mouse.wheel(0, -200)
    page.wait_for_function("view.scale > 2")
    assert box()["width"] > 1.5 * before["width"]


def text_size(page):
    return page.evaluate("14 * document.querySelector('#stage text').getScreenCTM().a")


def test_space_plays_after_a_click_and_presses_a_button_reached_by_tab(visit):
    page = visit(stepper(small()).html)
    page.click("#last")
    page.click("#back")
    page.click("#first")
    for label in "Pause", "Play":
        page.keyboard.press("Space")
        assert page.inner_text("#play") == label
    page.keyboard.press("Tab")
    page.keyboard.press("Space")
    assert (page.inner_text("#counter"), page.inner_text("#play")) == ("0 / 8", "Play")


def test_a_reload_keeps_the_place(visit):
    page = visit(stepper(small()).html)
    page.locator("#slider").fill("5")
    page.reload()
    assert page.inner_text("#counter") == "5 / 8" and shown(page)["a"][0] == 1


def test_a_click_that_slips_moves_nothing(visit):
    page = visit(stepper(small()).html)
    before = page.get_attribute("#stage svg", "viewBox")
    page.mouse.move(500, 300)
    page.mouse.down()
    page.mouse.move(502, 301)
    page.mouse.up()
    assert page.get_attribute("#stage svg", "viewBox") == before


def test_on_a_phone(tab):
    screen = {"width": 390, "height": 750}
    phone = tab.context.browser.new_page(viewport=screen, has_touch=True, is_mobile=True)
    phone.set_content(network().html)
    device = phone.context.new_cdp_session(phone)

    def touch(*moments):
        for kind, xs in zip(["Start", *["Move"] * (len(moments) - 1), "End"], [*moments, []]):
            points = [{"x": x, "y": 350, "id": finger} for finger, x in enumerate(xs)]
            device.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        phone.evaluate("new Promise(requestAnimationFrame)")

    for box in (button.bounding_box() for button in phone.locator("button").all()):
        assert min(box["width"], box["height"]) >= 44 and box["x"] + box["width"] <= 390
    first = text_size(phone)
    assert first >= 12
    touch([150, 250], [130, 270], [100, 300])
    assert text_size(phone) == pytest.approx(2 * first, rel=0.02)
    phone.keyboard.press("ArrowRight")
    assert text_size(phone) == pytest.approx(2 * first, rel=0.02)
    phone.click("#fit")
    assert text_size(phone) < 5
    touch([100], [140], [200])
    phone.click("#next")
    lit = phone.locator(".node.lit").bounding_box()
    assert text_size(phone) == first and 0 <= lit["x"] <= 390 - lit["width"]
    phone.click("#last")
    assert text_size(phone) == first
    assert phone.evaluate("lines.scrollHeight <= lines.clientHeight")
    phone.close()


def test_a_phone_keeps_both_ends_of_each_edge_in_view(tab):
    phone = tab.context.browser.new_page(viewport={"width": 390, "height": 750}, is_mobile=True)
    for steps in stepper(gated()), network():
        phone.goto("about:blank")
        phone.set_content(steps.html)
        for number in (n for n, move in enumerate(steps.moves) if move.edge is not None):
            phone.locator("#slider").fill(str(number))
            stage = phone.locator("#stage").bounding_box()
            for end in (
                phone.locator(f".node.{kind}").bounding_box() for kind in ("lit", "target")
            ):
                for start, size in ("x", "width"), ("y", "height"):
                    assert 0 <= end[start] - stage[start] <= stage[size] - end[size]
    phone.close()


def test_a_notebook_shows_the_still_only_where_it_drops_the_frame(visit):
    output = "<meta charset='utf-8'>" + stepper(small())._repr_html_()
    assert not visit(output).locator("img").is_visible()
    page = visit(re.sub("<iframe.*</iframe>|<style>.*?</style>", "", output, flags=re.S))
    assert page.locator("img").bounding_box()["height"] > 100 and "trust" in page.inner_text("p")


def test_a_page_that_frames_it_can_follow_and_change_it(visit):
    listen = "<script>heard = []; onmessage = ({ data }) => heard.push(data)</script>"
    page = visit("<meta charset='utf-8'>" + listen + stepper(small())._repr_html_())
    frame = page.frames[1]
    frame.locator("#slider").fill("5")
    frame.click("[data-name='b']")
    page.wait_for_function("heard.some((m) => m.step === 5) && heard.some((m) => m.name === 'b')")
    x = Value(3, label="x")
    message = stepper(x * x + x.sin()).contents() | {"chalkgrad": "load", "chosen": "x"}
    page.evaluate("(message) => frames[0].postMessage(message, '*')", message)
    frame.wait_for_selector(".chosen[data-name='x']")
    assert frame.inner_text("#counter") == "5 / 10"


def test_a_long_graph_follows_the_lit_node(visit):
    y = Value(0.5)
    for _ in range(40):
        y = y.sin()
    page = visit(stepper(y).html)
    page.locator("#slider").fill("38")
    lit, stage = (page.locator(part).bounding_box() for part in (".node.lit", "#stage"))
    assert lit["height"] > 40 and 0 <= lit["y"] - stage["y"] <= stage["height"] - lit["height"]


def test_two_in_one_notebook_keep_apart(visit):
    page = visit("<meta charset='utf-8'>" + stepper(small())._repr_html_() * 2)
    first, second = page.frames[1:]
    first.click("#next")
    page.keyboard.press("ArrowRight")
    assert [frame.inner_text("#counter") for frame in (first, second)] == ["2 / 8", "0 / 8"]


def test_labels_stay_text(visit):
    root = autograd.total([Value(1, label=label) for label in AWKWARD_LABELS])
    root.label = "</title><img src=x>"
    page = visit(stepper(root).html)
    page.click("#last")
    assert {lines[0] for _, lines in shown(page).values()} == {*AWKWARD_LABELS, root.label}
    assert root.label in page.title()


def test_a_failing_pass_ends_at_the_fault(visit):
    page = visit(stepper(Value(0).sqrt() + 1).html)
    page.click("#last")
    assert page.get_attribute(".node.fault", "data-name") == "v₁"
    assert "no finite slope" in page.inner_text("#lines")
