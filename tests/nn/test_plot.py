import html
import io
import math
import re
import sys
from itertools import pairwise

import matplotlib
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path

import nn
from autograd import Value
from autograd.viz.style import NEGATIVE, POSITIVE
from nn.plot import charts, on_canvas
from nn.plot.chart import tint
from nn.training import History
from tests.nn.pytorch_oracle import examples

AWKWARD = ["$x^$", "_hidden", "a<b & \\N", '"quoted"']
CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]


@pytest.fixture
def ax():
    return Figure().subplots()


def area(polygon):
    following = [*polygon[1:], polygon[0]]
    return abs(sum(x * v - u * y for (x, y), (u, v) in zip(polygon, following))) / 2


def classes_at(chart, point):
    polygons = [chart.areas[tint(index)] for index in range(len(chart.areas))]
    return [k for k, own in enumerate(polygons) for p in own if Path(p).contains_point(point)]


def test_loss_curves(ax):
    assert nn.plot.loss({"a": History([3, 2, 0]), "b": [9, 1]}, ax=ax) is ax
    nn.plot.loss([5], ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [
        [[1, 3], [2, 2], [3, 0]],
        [[1, 9], [2, 1]],
        [[1, 5]],
    ]
    assert len({line.get_color() for line in ax.lines}) == 3
    assert ax.get_yscale() == "linear"  # a log scale would hide the 0


def test_without_axes_a_plot_makes_its_own():
    matplotlib.use("agg")
    from matplotlib import pyplot

    first, second = nn.plot.loss([1, 2]), nn.plot.loss([1, 2])
    assert first.figure is not second.figure
    pyplot.close("all")


def test_without_matplotlib_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"\[plot\]"):
        nn.plot.loss([1, 2])


def test_gradients_by_layer_with_a_zero_named(ax):
    flow = nn.gradient_flow(nn.MLP.from_weights([[[2]], [[3]]]), [[1]], [0])
    stuck = nn.gradient_flow(nn.MLP.from_weights([[[2]], [[0]]]), [[1]], [1])
    nn.plot.gradients({"free": flow, "stuck": stuck}, ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 36], [2, 24]], [[2, 4]]]
    assert "stuck (0 in layer 1)" in ax.get_legend().get_texts()[1].get_text()


def test_a_hinton_squares_area_is_its_weights_size(ax):
    layer = nn.MLP.from_weights([[[4, 0, -1], [0, 2, 0]]]).layers[0]
    areas = charts.hinton(layer).areas
    (four, two), (minus_one,) = areas[POSITIVE], areas[NEGATIVE]
    assert [area(four), area(two)] == pytest.approx([4 * area(minus_one), 2 * area(minus_one)])
    assert Path(minus_one).contains_point((2, 0))
    assert area(charts.hinton([[1]], largest=4).areas[POSITIVE][0]) == pytest.approx(
        area(minus_one)
    )
    assert nn.plot.hinton(layer, ax).yaxis_inverted()
    assert POSITIVE not in charts.hinton([[0]]).areas


def test_a_boundary_encloses_the_right_area():
    def disc(x):
        return 0.25 - (x[0] - 0.5) ** 2 - (x[1] - 0.5) ** 2

    chart = charts.boundary(disc, [*CORNERS, [0.5, 0.5]], [-1, -1, -1, -1, 1])
    outside, inside = (sum(map(area, polygons)) for polygons in chart.areas.values())
    assert inside == pytest.approx(math.pi / 4, rel=1e-3)
    assert inside + outside == pytest.approx(1.3**2)


@pytest.mark.parametrize("y", [[2, 1, 0, 0], [[0, 0, 1], [0, 1, 0], [1, 0, 0], [1, 0, 0]]])
def test_of_several_outputs_the_largest_wins(y):
    model = nn.MLP.from_weights([[[1.1, 0], [0, 1], [0, 0]]], [[0, 0, 0.5]])
    chart = charts.boundary(model, CORNERS, y)
    assert [classes_at(chart, point) for point in CORNERS] == [[2], [1], [0], [0]]
    assert [series.points for series in chart.series] == [[(1, 0), (1, 1)], [(0, 1)], [(0, 0)]]


@pytest.mark.parametrize(
    ("weight", "bias", "output", "labels", "threshold"),
    [
        (8, -4, "linear", (0, 1), "0"),
        (8, -4, "sigmoid", (0, 1), "0.5"),
        (1.2, -0.1, "linear", (0, 1), "0.5"),
        (8, -4, "tanh", (-1, 1), "0"),
        (1, 1, "linear", (1, 2), "1.5"),
    ],
)
def test_one_output_is_read_as_the_model_means_it(weight, bias, output, labels, threshold):
    model = nn.MLP.from_weights([[[weight, 0]]], [[bias]], output=output)
    chart = charts.boundary(model, CORNERS, [labels[a] for a, _ in CORNERS])
    assert chart.title.endswith(f" {threshold}")
    assert [classes_at(chart, (x, 0.3)) for x in (0.49, 0.51)] == [[0], [1]]


def test_a_boundary_takes_a_threshold_and_names_the_columns(ax):
    X = pd.DataFrame(CORNERS, columns=["length", "width"])
    nn.plot.boundary(nn.MLP(2, [1]), X, [0, 0, 1, 1], ax, threshold=0.25)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()[-4:]) == ("length", "width", "0.25")


@pytest.mark.parametrize(
    ("chart", "message"),
    [
        (lambda: charts.loss([]), "no rows"),
        (lambda: charts.loss({}), "nothing to plot"),
        (lambda: charts.loss([[1, 2]]), "one loss for each epoch"),
        (lambda: charts.gradients(nn.MLP(1, [1])), "gradient_flow"),
        (lambda: charts.gradients([]), "gradient_flow"),
        (lambda: charts.gradients([nn.gradient_flow((x := Value(1)) * 0, [x])]), "is 0"),
        (lambda: charts.hinton(nn.MLP(1, [1])), "one layer"),
        (lambda: charts.hinton([1, 2]), "matrix"),
        (lambda: charts.hinton([[1, 2]], columns=["a"]), "2 columns, but there are 1"),
        (lambda: charts.boundary(nn.MLP(3, [1]), [[1, 2, 3]], [1]), "two columns"),
        (lambda: charts.boundary(nn.MLP(2, [1]), CORNERS, [0, 1, 2, 3]), "4 labels"),
        (lambda: charts.boundary(nn.MLP(2, [2]), CORNERS, [0, 1, 2, 3]), "2 outputs"),
    ],
)
def test_what_cannot_be_plotted(chart, message):
    with pytest.raises((ValueError, TypeError), match=message):
        chart()


def test_names_stay_text_in_both_painters():
    curves, matrix = dict.fromkeys(AWKWARD, (1, 2)), [[1]] * len(AWKWARD)
    figure, file = Figure(), io.StringIO()
    left, right = figure.subplots(1, 2)
    nn.plot.loss(curves, left)
    nn.plot.hinton(matrix, right, rows=AWKWARD)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(file, format="svg")
    picture = on_canvas.picture(charts.loss(curves), charts.hinton(matrix, AWKWARD))
    for svg in file.getvalue(), picture.pipe(format="svg", encoding="utf-8"):
        texts = [html.unescape(text).strip() for text in re.findall(r">([^<]*)</text>", svg)]
        assert [texts.count(name) for name in AWKWARD] == [2] * len(AWKWARD)


def test_graphviz_draws_a_long_curve_where_it_belongs(capfd):
    losses = [10 ** (-epoch / 5000) for epoch in range(20_000)]
    svg = on_canvas.picture(charts.loss(losses)).pipe(format="svg", encoding="utf-8")
    (curve,) = re.findall(rf'<polyline[^>]*stroke="{NEGATIVE}"[^>]*points="([^"]*)"', svg)
    xs, ys = zip(*(map(float, pair.split(",")) for pair in curve.split()))
    slope = (ys[-1] - ys[0]) / (xs[-1] - xs[0])
    assert slope > 0.5  # SVG's y points down
    assert ys == pytest.approx([ys[0] + slope * (x - xs[0]) for x in xs], abs=0.3)
    assert not capfd.readouterr().err


def test_the_gradients_of_a_model_of_your_own_stand_over_its_parts():
    flow = nn.gradient_flow(*examples()["embeddings"])
    ax = nn.plot.gradients(flow, Figure().subplots())
    assert [text.get_text() for text in ax.get_xticklabels()] == [part.name for part in flow]
    assert ax.lines[0].get_xydata().tolist() == [[n, f.weight_rms] for n, f in enumerate(flow)]


def halving(steps):
    states = [Value(1.0) * 1]
    for _ in range(steps):
        states.append(states[-1] * 0.5)
    return states[-1], states


def test_steps_are_joined_and_named_parts_are_not(ax):
    loss, states = halving(3)
    nn.plot.gradients(nn.gradient_flow(loss, states), ax)
    nn.plot.gradients(nn.gradient_flow(loss, dict(zip("abcd", states))), ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0.125], [1, 0.25], [2, 0.5], [3, 1]]
    assert [line.get_linestyle() for line in ax.lines] == ["-", "None"]


@pytest.mark.parametrize("epochs", [1, 30, 1000])
def test_parts_against_epochs(epochs, ax):
    a, b = Value(1.0), Value(1.0)
    flows = [nn.gradient_flow(a * (n + 1) + b * n, {"a": a, "$b": b}) for n in range(epochs)]
    nn.plot.gradients(flows, ax).figure.draw_without_rendering()
    assert ax.images[0].get_array().tolist() == [[*range(1, epochs + 1)], [*range(epochs)]]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["a", "$b"]
    assert ax.get_xlim() == (0.5, epochs + 0.5) and ax.yaxis_inverted()
    assert "grey" in ax.get_title() and not ax.get_legend()


def test_many_named_flows_make_a_grid_whose_names_keep_apart(ax):
    flow = nn.gradient_flow(*halving(99))
    nn.plot.gradients({f"epoch {n}": flow for n in range(30)}, ax).figure.draw_without_rendering()
    assert ax.images[0].get_array().shape == (100, 30)
    for names in ax.get_xticklabels(), ax.get_yticklabels():
        places = [name.get_window_extent() for name in names]
        assert len(places) > 10 and not any(a.overlaps(b) for a, b in pairwise(places))


def test_a_boundarys_legend_covers_no_case(ax):
    X, y = [[k % 3, k // 3] for k in range(9)], [*range(9)]
    nn.plot.boundary(nn.MLP(2, [9], seed=0), X, y, ax).figure.draw_without_rendering()
    legend = ax.get_legend().get_window_extent()
    assert ax.get_window_extent().x1 <= legend.x0 < legend.x1 <= ax.figure.bbox.x1
