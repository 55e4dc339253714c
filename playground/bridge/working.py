"""A derivation as rows of text, which the page lines up and wraps to its width."""

from typing import Any

from autograd import UndefinedDerivative, Value, explain
from autograd.viz.explanation import Explanation

MOST_STEPS = 200


def chain_rule(root: Value, wrt: Value | str) -> dict[str, Any]:
    """The `paragraphs` of `explain`, or a `remark` on why there are none."""
    try:
        return working(explain(root, wrt))
    except UndefinedDerivative as error:
        return {"paragraphs": [], "remark": str(error)}


def working(explanation: Explanation) -> dict[str, Any]:
    paragraphs = [
        [[e.left, [" + ".join(side) for side in e.sides], e.note] for e in paragraph]
        for paragraph in explanation.equations()
    ]
    remark = f"These are the last {MOST_STEPS} of {len(paragraphs):,} steps."
    return {
        "paragraphs": paragraphs[-MOST_STEPS:],
        "remark": remark if len(paragraphs) > MOST_STEPS else "",
        "value": repr(explanation.value),
    }
