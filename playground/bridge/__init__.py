"""What the page asks of Python. A request and its answer are JSON.

explore, program, leaves   a program's picture; running it; where its numbers are written
pasted, clean              what a program from the web expects; undoing what it changed
train, settings, svg       a network in training; its program; its charts, quickly
check                      a pasted Value class
working                    a derivation, as rows
"""

import json
from collections.abc import Callable
from importlib import import_module

from autograd.viz import digraph
from playground.bridge.program import describe, printing_to


def answer(request: str, show: Callable[[str], object]) -> str:
    """Call the function "module.name" of a request. What is printed meanwhile goes to `show`."""
    name, arguments = json.loads(request)
    module, function = name.split(".")
    with printing_to(show):
        try:
            found = getattr(import_module(f"{__name__}.{module}"), function)(**arguments)
            return json.dumps(found, allow_nan=False)
        except BaseException as error:
            return json.dumps({"error": describe(error)})


def lay_out_with(render: Callable[[str, str, str], str]) -> None:
    """Use the page's Graphviz, since pygraphviz does not run in a browser."""
    digraph._lay_out = lambda source, engine, format: render(source, engine, format).encode()
