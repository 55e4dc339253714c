import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograd import Value
from autograd.viz import Digraph
from tests.looking import chromium, groups, parsed, texts


@pytest.fixture(autouse=True)
def no_dot_program(monkeypatch):
    monkeypatch.setenv("PATH", "")


def arrow(head="b"):
    picture = Digraph()
    picture.edge("a", head)
    return picture


def test_a_drawing_in_the_manner_of_micrograd():
    root = Value(2.0) * 3 + 1
    root.backward()
    picture, waiting = Digraph(format="svg", graph_attr={"rankdir": "LR"}), [root]
    while waiting:
        node = waiting.pop()
        label = f"{{ data {node.data:.4f} | grad {node.grad:.4f} }}"
        picture.node(name=str(id(node)), label=label, shape="record")
        for child in node._prev:
            picture.edge(str(id(child)), str(id(node)))
            waiting.append(child)
    assert ["data 2.0000", "grad 3.0000"] in map(texts, groups(parsed(picture), "node"))
    assert "<svg" in picture._repr_mimebundle_()["image/svg+xml"]


@pytest.mark.parametrize(("format", "mark"), [("svg", b"<svg"), ("png", b"PNG"), ("pdf", b"%PDF")])
def test_render_and_write_make_the_same_file(tmp_path, format, mark):
    rendered = arrow().render(tmp_path / "graph", format=format, cleanup=True)
    assert rendered == str(tmp_path / f"graph.{format}")
    written = arrow().write(tmp_path / "new" / f"graph.{format}").read_bytes()
    assert mark in written and written == (tmp_path / f"graph.{format}").read_bytes()


def test_render_to_an_outfile(tmp_path):
    arrow().render(outfile=tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes()[1:4] == b"PNG"


def test_a_picture_that_cannot_be_made_raises(tmp_path, capfd):
    picture = Digraph()
    picture.node("a", "<<b>never closed>")
    with pytest.raises(ValueError, match="cannot draw"):
        picture.write(tmp_path / "a.svg")
    with pytest.raises(ValueError, match="names no format"):
        arrow().write(tmp_path / "a")
    assert not list(tmp_path.iterdir()) and capfd.readouterr().err == ""


def test_without_pygraphviz_the_error_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(ImportError, match="pip install pygraphviz"):
        arrow().pipe()


def test_a_huge_graph_is_refused():
    picture = Digraph()
    picture.edges((str(n), str(n + 1)) for n in range(10_001))
    with pytest.raises(ValueError, match=r"autograd\.draw"):
        picture.pipe(format="svg")


def test_threads_get_their_own_pictures():
    heads = [f"head{n}" for n in range(12)]
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda head: texts(parsed(arrow(head))), heads))
    assert found == [["a", head] for head in heads]


def test_no_file_holds_another_format_than_its_name_says(tmp_path):
    picture = arrow()
    assert picture.save("a.SVG", tmp_path) == str(tmp_path / "a.SVG")
    picture.save(tmp_path / "b.png")
    picture.save(tmp_path / "c.gv")
    picture.render(tmp_path / "d.svg", format="png")
    picture.render(tmp_path / "e.v2", format="png")
    for name in ("f.html", "f.docx"):
        with pytest.raises(ValueError, match="names no format"):
            picture.save(tmp_path / name)
    assert {path.name: path.read_bytes()[1:4] for path in tmp_path.iterdir()} == {
        **dict.fromkeys(["a.SVG", "d.svg"], b"?xm"),
        **dict.fromkeys(["b.png", "d.svg.png", "e.v2.png"], b"PNG"),
        **dict.fromkeys(["c.gv", "e.v2"], b"igr"),
    }


def test_in_a_notebook_a_wide_picture_shrinks_to_fit(monkeypatch):
    monkeypatch.undo()  # the browser is on PATH
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 300, "height": 300})
        page.set_content(arrow("wide " * 40)._repr_mimebundle_()["text/html"])
        shown, natural = page.evaluate(
            "[document.images[0].width, document.images[0].naturalWidth]"
        )
    assert 0 < shown <= 300 < natural
