"""The built site in Chromium. Its numbers are compared with those of the Python that runs this."""

import json
import math
import re
import socketserver
from pathlib import Path
from threading import Thread
from urllib.parse import quote, unquote
from xml.etree import ElementTree

import pytest

import nn
from autograd import Value
from autograd.tutor import check_engine
from nn.classics import worked_example as example
from playground import build
from tests.looking import AWKWARD_LABELS, chromium, texts

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)  # Python starts slowly on a busy machine

IMPORTS = "from autograd import *\n"
SQUARE = IMPORTS + "x = Value(3.0)\nx * x if x > 0 else x.exp()"
EXAMPLES = sorted(build.HERE.glob("examples/[0-9]*.py"))
# As the site of 0.2.0 made them, with what it showed for each.
STORED = json.loads(Path(__file__).with_name("stored_links.json").read_bytes())


@pytest.fixture(scope="module")
def tab():
    if not build.MODULES.exists():
        pytest.skip("the playground's npm packages are missing: `make site` installs them")
    with chromium() as browser, build.served() as address:
        context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        context.set_default_timeout(60_000)
        tab = context.new_page()
        tab.address, tab.requests, tab.errors = address, [], []
        context.on("request", lambda request: tab.requests.append(request.url))
        tab.on("pageerror", lambda error: tab.errors.append(error))
        yield tab


@pytest.fixture
def page(tab):
    """The tests share one tab, in which Python has started."""
    tab.set_viewport_size({"width": 1280, "height": 720})
    visit(tab, "code=" + quote("print('afresh')"))
    expect(tab.locator("#output")).to_have_text("afresh")
    yield tab
    folder = tab.address.removesuffix("index.html")
    assert [url for url in tab.requests if not url.startswith((folder, "blob:", "data:"))] == []
    assert tab.errors == []


def visit(page, fields):
    page.goto(f"{page.address}#{fields}")


def explore(page, code):
    visit(page, "code=" + quote(code))
    expect(page.locator("#numbers")).to_be_visible()


def type_in(page, editor, text):
    page.click(f"{editor} .cm-content")
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(text)


def stepper(page):
    return page.frame_locator("#stepper")


def box(page, name):
    return stepper(page).locator(f'.node[data-name="{name}"]')


def number(locator, attribute):
    return float(locator.get_attribute(attribute))


def saved(page, button):
    with page.expect_download() as download:
        page.click(button)
    return Path(download.value.path()).read_text("utf-8")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_has_the_gradients_of_cpython(page, path):
    *statements, last = path.read_text("utf-8").splitlines()
    exec("\n".join(statements), names := {})
    shown = eval(last, names)
    if isinstance(shown, Value):
        shown.backward()
        expected = {name: value.grad for name, value in names.items() if isinstance(value, Value)}
    else:
        expected = nn.trace(example.network(), example.INPUT, example.TARGET).grads
    page.select_option("#examples", label=statements[0].removeprefix("# "))
    expect(page.locator("#numbers")).to_be_visible()
    for leaf in page.locator("#leaves li:has(input:enabled) button").all():
        name = leaf.inner_text()
        leaf.click()
        expect(page.locator("#chosen")).to_have_text(name)
        expect(box(page, name)).to_contain_class("chosen")
        assert number(page.locator("#chain"), "data-value") == pytest.approx(expected[name], 1e-12)
        assert number(box(page, name), "data-grad") == pytest.approx(expected[name], 1e-12)


def test_a_new_number_is_written_in_the_code_and_takes_its_branch(page):
    explore(page, SQUARE)
    expect(box(page, "x")).to_have_attribute("data-grad", "6.0")
    page.fill("#leaves input", "-1")
    expect(box(page, "x")).not_to_have_attribute("data-grad", "6.0")
    assert number(box(page, "x"), "data-grad") == pytest.approx(math.exp(-1), 1e-12)
    expect(page.locator("#code")).to_contain_text("x = Value(-1.0)")


def test_a_drag_keeps_the_step_and_the_place(page):
    explore(page, SQUARE)
    expect(box(page, "x")).to_have_attribute("data-grad", "6.0")
    for button in "#first", "#next", "#zoom-in", "#zoom-in":
        stepper(page).locator(button).click()
    view = stepper(page).locator("svg").get_attribute("viewBox")
    page.hover("#leaves input")
    middle = (field := page.locator("#leaves input").bounding_box())["x"] + field["width"] / 2
    page.mouse.down()
    page.mouse.move(middle + 80, field["y"], steps=10)
    page.mouse.up()
    expect(stepper(page).locator("#lines")).to_contain_text("16")
    expect(page.locator("#code")).to_contain_text("x = Value(4.0)x * x")
    expect(stepper(page).locator("#counter")).to_have_text(re.compile("^1 /"))
    assert stepper(page).locator("svg").get_attribute("viewBox") == view


def test_a_click_on_a_box_derives_its_gradient(page):
    explore(page, IMPORTS + "a, b = Value(2.0), Value(5.0)\na * b")
    box(page, "b").click()
    expect(page.locator("#answer")).to_have_text("∂f/∂b = 2")


def test_a_link_keeps_plus_and_percent_and_ampersand(page):
    visit(page, "code=print(7+1,%207%%20%204,%206&3)")
    expect(page.locator("#output")).to_have_text("8 3 2")


@pytest.mark.parametrize("stored", STORED, ids=range(len(STORED)))
def test_a_link_of_the_last_release_shows_what_it_showed(page, stored):
    visit(page, stored["link"])
    for selector, text in stored["shows"].items():
        expect(page.locator(selector)).to_be_visible()
        expect(page.locator(selector)).to_have_text(text)


def test_a_number_that_could_be_read_two_ways_is_refused(page):
    explore(page, SQUARE)
    page.click("#leaves input")
    page.keyboard.type("1,000")
    expect(page.locator("#no-number")).to_be_visible()
    expect(page.locator("#code")).to_contain_text("Value(3.0)")
    page.fill("#leaves input", "0,25")
    expect(page.locator("#code")).to_contain_text("Value(0.25)")
    expect(page.locator("#no-number")).to_be_hidden()


def test_a_link_carries_the_seed(page):
    visit(page, "code=" + quote("import random\nrandom.random()"))
    page.click("#redraw")
    expect(page.locator("#output")).to_have_text("0.13436424411240122")  # CPython's, for seed 1
    page.click("#share")
    link = page.evaluate("navigator.clipboard.readText()")
    explore(page, SQUARE)
    expect(page.locator("#random")).to_be_hidden()
    page.goto(link)
    expect(page.locator("#output")).to_have_text("0.13436424411240122")


def test_a_pasted_notebook_is_drawn_and_its_class_checked(page):
    code = f"""import numpy as np
import matplotlib.pyplot as plt
%matplotlib inline
from graphviz import Digraph
{(build.HERE / "examples/to_check.py").read_text("utf-8")}
dot = Digraph(format="svg")
dot.node("a", "{{ a | data %.4f }}" % Value(2.0).data, shape="record")
dot"""
    visit(page, "code=" + quote(code))
    expect(page.locator("#remark")).to_contain_text("without numpy, matplotlib")
    assert "data 2.0000" in texts(ElementTree.fromstring(saved(page, "#save")))
    page.click("#check-it")
    expect(page.locator("#engine")).to_contain_text("%matplotlib inline")
    expect(page.locator("#report li")).to_have_count(1)


def test_back_undoes_one_thing_and_keeps_the_other_screens_work(page):
    page.select_option("#examples", label="A kink")
    type_in(page, "#code", SQUARE)
    page.click("#to-train")
    page.select_option("#data", "circles")
    page.click("#to-check")
    type_in(page, "#engine", "class Mine: pass")
    page.go_back()
    expect(page.locator("#train")).to_be_visible()
    page.go_back()
    expect(page.locator("#answer")).to_have_text("∂f/∂x = 6")
    page.go_back()
    expect(page.locator("#output")).to_have_text("afresh")
    page.wait_for_url(re.compile("data=circles&engine=class%20Mine"))
    visit(page, "code=1")  # another link, from which Back restores all
    expect(page.locator("#data")).to_have_value("xor")
    page.go_back()
    expect(page.locator("#data")).to_have_value("circles")


def test_the_page_links_to_the_licences(page):
    address = page.locator("footer a").evaluate("link => link.href")
    text = page.request.get(address).text()
    for words in "Expat maintainers", "Emscripten authors", "Michael Daines", "Eclipse Public":
        assert words in text
    assert "PYTHON SOFTWARE FOUNDATION LICENSE VERSION 2" in text


def test_an_error_names_its_line_and_keeps_the_picture(page):
    explore(page, SQUARE)
    type_in(page, "#code", IMPORTS + "\nValue(-1.0).log()")
    expect(page.locator("#error")).to_contain_text("Line 3: DomainError")
    expect(page.locator(".blamed")).to_contain_text("log")
    expect(box(page, "x")).to_be_visible()
    expect(page.locator("#leaves input")).to_be_disabled()  # it would write into another program


def test_an_endless_loop_is_stopped_and_a_crash_survived(page):
    type_in(page, "#code", "print('begun')\nwhile True: pass")
    expect(page.locator("#output")).to_have_text("begun")
    page.click("#stop")
    expect(page.locator("#error")).to_have_text("Stopped.")
    expect(page.locator("#code")).to_contain_text("while True: pass")
    type_in(page, "#code", "import os; os.abort()")
    expect(page.locator("#error")).to_contain_text("crashed")
    expect(page.locator("#code")).to_contain_text("os.abort()")
    type_in(page, "#code", "print('again')\nwhile True: pass")
    expect(page.locator("#output")).to_have_text("again")
    type_in(page, "#code", SQUARE)  # an edit stops it too
    expect(page.locator("#answer")).to_have_text("∂f/∂x = 6")


def test_a_file_that_fails_to_load_is_named(page):
    with page.context.new_page() as other:
        other.route("**/pyodide-lock.json", lambda route: route.fulfill(status=404))
        other.goto(page.address)
        other.wait_for_load_state("networkidle")
        expect(other.locator("#status")).to_contain_text("pyodide-lock.json: 404")


def test_a_deep_graph_is_freed(page):
    code = "x = Value(1.0)\nsum(x for _ in range(100_000)).backward()\nprint(x.grad)"
    visit(page, "code=" + quote(IMPORTS + code))
    expect(page.locator("#output")).to_have_text("100000.0")


def test_a_reload_and_a_link_restore_the_state(page):
    explore(page, SQUARE)
    page.fill("#leaves input", "5")
    expect(box(page, "x")).to_have_attribute("data-grad", "10.0")
    stepper(page).locator("#back").click()
    step = stepper(page).locator("#counter").inner_text()
    page.wait_for_url(re.compile("step="))
    page.click("#to-train")
    page.select_option("#data", "circles")
    for _ in range(3):
        page.click("#step")
    page.wait_for_url(re.compile("epochs=3"))
    expect(page.locator("#epoch")).to_have_text("3")
    summary = page.locator("#summary").inner_text()
    page.click("#share")
    link = page.evaluate("navigator.clipboard.readText()")
    assert link == f"{page.address}#data=circles&epochs=3&screen=train"
    page.reload()
    expect(page.locator("#progress")).to_be_visible()
    expect(page.locator("#summary")).to_have_text(summary)
    page.click("#to-explore")
    expect(stepper(page).locator("#counter")).to_have_text(step)
    assert "Value(5.0)" in unquote(page.url)
    assert "∂ 10" in texts(ElementTree.fromstring(saved(page, "#save")))


def test_training_does_what_its_program_does_on_cpython(page):
    visit(page, "screen=train&data=moons&layers=3,2")
    page.click("#play")
    expect(page.locator("#epoch")).to_have_text(re.compile(r"\d\d"))
    page.click("#play")
    page.select_option("#weight", "W¹₂₁")
    for _ in range(2):
        expect(page.locator("#weight-chain")).to_have_attribute("aria-busy", "false")
        page.press("#case", "ArrowDown")
    expect(page.locator("#weight-chain")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#case")).to_be_focused()
    page.click("#copy-python")
    exec(page.evaluate("navigator.clipboard.readText()"), names := {})
    model, losses = names["model"], names["history"].loss
    assert len(losses) == int(page.locator("#epoch").inner_text())
    assert number(page.locator("#summary"), "data-loss") == pytest.approx(losses[-1], 1e-9)
    nn.sse(model(names["X"][2]), names["y"][2]).backward()
    expected = model.layers[0].neurons[1].w[0].grad
    assert number(page.locator("#weight-chain"), "data-value") == pytest.approx(expected, 1e-9)
    assert "epoch" in texts(ElementTree.fromstring(saved(page, "[data-save=loss]")))


def test_points_are_placed_by_click_and_by_key(page):
    visit(page, "screen=train&data=points")
    expect(page.locator("#python")).to_contain_text("X = []")
    page.click("#plane")
    expect(page.locator("#summary")).to_contain_text("of 1 right")
    page.check("[name=label][value='1']")
    for key in *["ArrowUp"] * 5, "Enter":
        page.press("#plane", key)
    expect(page.locator("#python")).to_contain_text("y = [-1, 1]")
    exec(re.search(r"X = .*?\]\]", page.locator("#python").inner_text())[0], names := {})
    assert names["X"] == [pytest.approx(point, abs=0.02) for point in ([0, 0], [0, 0.5])]


def test_a_failure_is_one_click_away(page):
    page.click("#to-train")
    page.click("text=Divergence")
    expect(page.locator("#trouble")).to_contain_text("Training diverged")
    page.click("text=Symmetric weights")
    expect(page.locator("#summary")).to_contain_text("3 of 4 units are copies")


def test_on_a_phone_a_failure_is_told_by_the_controls_and_can_be_looked_into(page):
    page.set_viewport_size({"width": 390, "height": 664})
    visit(page, "screen=train&rate=0.7&epochs=9&weight=V₁₁")
    page.locator("#failures").scroll_into_view_if_needed()
    expect(page.locator("#trouble")).to_be_in_viewport()
    page.click("#plane")
    expect(page.locator("#weight-chain")).to_be_in_viewport()
    expect(page.locator("#weight-chain")).to_contain_text("∂E/∂V₁₁")
    visit(page, "screen=train&rate=1e300&epochs=1")
    expect(page.locator("#uninspected")).to_contain_text("too large")


def test_check_gives_the_tutors_diagnosis(page):
    code = (build.HERE / "examples/to_check.py").read_text("utf-8")
    exec(code, names := {})
    page.click("#to-check")
    expect(page.locator("#report")).to_contain_text(check_engine(names["Value"]).findings[0].hint)
    type_in(page, "#engine", re.sub(r"grad = (\w+\.data)", r"grad += \1", code))
    expect(page.locator("#report")).to_contain_text("All correct")


@pytest.mark.parametrize("screen", ["explore", "train", "check"])
def test_a_phone_does_not_scroll_sideways(page, screen):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, f"screen={screen}")
    expect(page.locator(f"#{screen} :is(#chain dl, .inside dl, #report h3)")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_the_keyboard_gets_through_the_editor_to_the_numbers(page):
    explore(page, SQUARE)
    page.focus("#save")
    for key in "Tab", "Tab", "Tab", "ArrowUp":
        page.keyboard.press(key)
    expect(page.locator("#code")).to_contain_text("Value(3.1)")


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    page.emulate_media(color_scheme="dark")
    expect(stepper(page).locator("html")).to_have_class("dark")
    page.click("#theme")
    expect(page.locator("html")).to_have_class("light")
    page.emulate_media(color_scheme="light")


# A link's program is a stranger's.


@pytest.fixture
def listener(page):
    """A server of the test's own, which notes each connection."""
    heard = []

    class Note(socketserver.BaseRequestHandler):
        def handle(self):
            heard.append(self.client_address)

    with socketserver.TCPServer(("127.0.0.1", 0), Note) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_address[1]}/"
        yield address
        page.wait_for_timeout(500)
        assert not heard
        page.requests[:] = {*page.requests} - {address}  # Playwright lists blocked ones too
        with page.context.browser.new_page() as free, pytest.raises(Exception, match="ERR_"):
            free.goto(address)
        assert heard  # so it does hear a browser
        server.shutdown()


def test_a_program_reaches_no_network_and_no_storage(page, listener):
    code = f"""
import js
def request(address):
    request = js.XMLHttpRequest.new()
    request.open("GET", address, False)
    request.send()
def nested(address):
    script = js.Blob.new(js.Array.of(f"fetch('{{address}}')"))
    js.Worker.new(js.URL.createObjectURL(script))
def socket(address):
    js.WebSocket.new(address.replace("http", "ws"))
for attempt in js.fetch, js.importScripts, js.EventSource.new, request, nested, socket:
    try:
        attempt({listener!r})
    except Exception:
        pass
for attempt in lambda: js.indexedDB.open("x"), lambda: js.caches, lambda: js.document, lambda: js.localStorage, lambda: js.RTCPeerConnection, lambda: request({page.address!r}):
    try:
        print("reached", attempt())
    except Exception:
        pass
print("origin", js.origin)
"""  # noqa: E501
    visit(page, "code=" + quote(code))
    expect(page.locator("#output")).to_have_text("origin null")
    page.wait_for_timeout(200)
    page.errors.clear()  # the worker's own, of the fetch that failed


def test_what_a_program_prints_or_labels_stays_text(page, listener):
    markup = f'<img src="{listener}">'
    code = f"print({markup!r})\ntotal([Value(1.0, label=name) for name in {AWKWARD_LABELS}])"
    explore(page, IMPORTS + code)
    expect(page.locator("#output")).to_have_text(markup)
    page.click("#leaves >> text=<b>bold</b>")
    expect(page.locator("#chain")).to_contain_text("<b>bold</b>")
    expect(box(page, "<b>bold</b>")).to_contain_text("<b>bold</b>")


def test_a_picture_of_a_programs_own_making_is_cut_down_to_its_shapes(page, listener):
    markup = (
        f'<script>fetch("{listener}")</script><image href="{listener}"/><a href="{listener}"/>'
        f'<style>@import "{listener}";</style><rect id="planted" onclick="fetch(1)"/>'
        f'<foreignObject><link rel="preconnect" href="{listener}"/></foreignObject></svg>'
    )
    code = f"""
steps = stepper(Value(1.0) * 2)
contents, still = steps.contents(), steps.frames()[-1]
contents["picture"] = contents["picture"].replace("</svg>", {markup!r})
still.pipe = lambda **_: contents["picture"]
steps.contents, steps.frames = lambda: contents, lambda: [still]
steps"""
    explore(page, IMPORTS + code)
    expect(stepper(page).locator("#planted")).to_be_attached()
    for picture in stepper(page).locator("#stage").inner_html(), saved(page, "#save"):
        assert "planted" in picture and not re.search(r"127\.0\.0\.1|fetch", picture)


def test_a_long_run_clears_the_words_of_the_one_before(page):
    type_in(page, "#code", "print('old')\n1 / 0")
    expect(page.locator("#error")).to_contain_text("ZeroDivisionError")
    type_in(page, "#code", "while True: pass")
    expect(page.locator("#error")).to_be_hidden()
    expect(page.locator("#output")).to_be_hidden()
    page.click("#stop")
