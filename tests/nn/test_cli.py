import subprocess
import sys

import pytest

import autograd
from nn import classics
from nn.cli import main


def test_without_a_command_it_lists_them(capsys):
    assert main([]) == 0
    assert {"replay", "grade", "worksheet"} <= set(capsys.readouterr().out.split())


def test_version_is_the_packages(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    form = "plain Python" if hasattr(autograd.engine, "record") else "compiled"
    assert capsys.readouterr().out.startswith(f"chalkgrad {autograd.__version__} ({form}")


def test_list_names_every_replay(capsys):
    assert main(["replay", "--list"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == list(classics.REPLAYS)
    assert all(callable(getattr(classics, name.replace("-", "_")).replay) for name in names)


def test_an_unknown_replay_is_answered_with_the_known_ones(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["replay", "xro"])
    assert "xor" in capsys.readouterr().err


def test_an_unusable_folder_is_one_line(tmp_path, capsys):
    (tmp_path / "taken").touch()
    assert main(["replay", "--out", str(tmp_path / "taken")]) == 1
    assert capsys.readouterr().err.count("\n") == 1


def test_it_prints_through_a_pipe_with_a_narrow_encoding(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    command = [sys.executable, "-m", "nn", "replay", "any-function", "--out", tmp_path]
    assert "√2" in subprocess.run(command, capture_output=True, check=True).stdout.decode()
