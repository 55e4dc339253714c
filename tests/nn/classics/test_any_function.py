import pytest

from autograd import grad
from nn.classics import any_function
from nn.cli import main


def test_the_tour_checks_each_stop(tmp_path, capsys):
    assert main(["replay", "any-function", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert printed.count("✓") == 9
    assert "unchanged" in printed and "unfinished iteration" in printed
    assert "0.35355339" in printed and "does not exist: it has a kink" in printed


def test_a_wrong_derivative_stops_the_tour(tmp_path, monkeypatch):
    monkeypatch.setattr(any_function, "grad", lambda f, strict=False: grad(f, strict=False))
    with pytest.raises(ArithmeticError, match=r"grad\(bisection\)\(0.5\) gave 0"):
        any_function.replay(tmp_path)
