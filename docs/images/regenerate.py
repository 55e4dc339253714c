"""Draw the pictures in this folder again: ``python docs/images/regenerate.py``."""

import os
import re
from pathlib import Path

import autograd
import nn
from nn.classics.worked_example import INPUT, TARGET, network

if __name__ == "__main__":
    os.chdir(Path(__file__).parent)
    autograd.draw(nn.trace(network(), INPUT, TARGET).loss, wrt="W11").write("one-weight.svg")
    # The examples in the manual write the others.
    page = Path("../pictures.md").read_text("utf-8")
    exec("".join(re.findall(r"^```python\n(?!>>>)(.*?)^```", page, re.M | re.S)), {})
