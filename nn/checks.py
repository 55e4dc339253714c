"""What `fit` and `predict` refuse before they start: a model, data and loss that do not suit."""

import warnings
from typing import Any

from autograd import Value, sigmoid
from autograd.engine import topological_order
from nn.data import Table, as_list, columns_of
from nn.inventory import cannot_learn
from nn.layers import MLP, Layer, Neuron, is_built_in, layers_of, neurons_of
from nn.losses import LABEL_LOSSES, Loss, binary_cross_entropy, cross_entropy
from nn.module import Module, inventory, modules_of
from nn.optimizers import Optimizer


def check_weights(model: Any, optimizer: Any) -> tuple[set[Value], set[Value]]:
    """Refuse what cannot learn. Gives the leaves of a user's model, and its stored results.

    Those results are wrong if the loss uses them.
    """
    if is_built_in(model):  # which uses all of its weights
        for neuron in neurons_of(model):
            for weight in *neuron.w, neuron.b:
                if isinstance(weight, Value) and not weight.is_leaf:
                    raise cannot_learn(inventory(model).results[weight])
        return set(), set()
    found = inventory(model)
    if isinstance(model, Module) and (hidden := found.hidden()):
        known = {*model.parameters(), *getattr(optimizer, "params", ())}
        for leaf, (path, key) in hidden.items():
            if leaf.requires_grad and leaf not in known:
                raise ValueError(
                    f"{path}{key} is held by a function, a class or a pandas object, so it is no "
                    "parameter and cannot learn. Keep it, or its layer, in an attribute that "
                    "__init__ sets. For a constant, use a plain number or requires_grad = False."
                )
    return set(found.leaves), set(found.results)


def late_weights(model: Any, known: set[Value], earlier: set[Value]) -> set[Value]:
    """The leaves that the model has gained. One that it had an epoch `earlier` too is a weight."""
    found = inventory(model).leaves
    gained = [leaf for leaf in found if leaf.requires_grad and leaf not in known]
    if late := next((found[leaf] for leaf in gained if leaf in earlier), None):
        raise ValueError(
            "{}{} was made during the training, too late for the optimiser, ".format(*late)
            + "so it cannot learn. Make it in __init__, or call the model once before you make the "
            "optimiser. For a constant, use a plain number or requires_grad = False."
        )
    return {*gained}


def check_stored_results(model: Any, optimizer: Any, used: set[Value]) -> None:
    """The loss `used` these results from before the training. Running state has been replaced."""
    found = inventory(model)
    constant = {*found.leaves} - {*getattr(optimizer, "params", found.leaves)}
    for result, place in found.results.items():
        leaves = topological_order(result)[1] if result in used else ()
        if any(leaf.requires_grad and leaf not in constant for leaf in leaves):
            raise cannot_learn(place)


def check_optimizer(optimizer: Any, model: Any) -> None:
    if isinstance(optimizer, type) or not hasattr(optimizer, "step"):
        raise TypeError("optimizer must be an instance, as in nn.SGD(model.parameters(), lr=0.1).")
    if isinstance(optimizer, Optimizer) and hasattr(model, "parameters"):
        if is_built_in(model) and neurons_of(model)[0].w[0] is optimizer.params[0]:
            return  # the usual case, without a search through every weight
        if (own := model.parameters()) and set(own).isdisjoint(optimizer.params):
            raise ValueError(
                "The optimiser holds none of this model's parameters, so the model would not "
                "learn. After building or loading a model, make a new optimiser for it."
            )


def check_inputs(model: Any, inputs: Table) -> None:
    if isinstance(model, Module) and not callable(model):
        raise TypeError(
            f"{type(model).__name__} has no __call__(self, x), which is what runs a Module. If it "
            "has a forward(), as in PyTorch, give that this name."
        )
    if not callable(model):
        raise TypeError(
            f"The model must be a Module or a function, not {type(model).__name__}. If load() gave "
            "you a dict, build the model and pass that dict to its load_state_dict()."
        )
    if inputs.columns and not columns_of(model) and not is_built_in(model):
        for known in (columns_of(module) or [] for _, module in modules_of(model)):
            if known != inputs.columns and sorted(known) == sorted(inputs.columns):
                raise ValueError(
                    f"Part of this model was trained on the columns {known!r:.200}, in that order. "
                    "Put them so, or pass .to_numpy() to go by position."
                )
    while type(model) in (MLP, Layer):
        model = model.layers[0] if type(model) is MLP else model.neurons[0]
    shape = inputs.shape[1:] or (1,)
    if type(model) is Neuron and shape != (len(model.w),):
        raise ValueError(
            f"The model takes {len(model.w)} inputs, but the width of {inputs.place(0)} is "
            f"{' x '.join(map(str, shape))}. X needs a row for each case, even if there is just "
            "one, and a column for each input."
        )


def check_outputs(model: Any, loss: Loss, inputs: Table, targets: Table) -> None:
    if not is_built_in(model):
        _check_targets(loss, targets, len(as_list(model(inputs.row(0)))))
        return
    last = layers_of(model)[-1]
    _check_targets(loss, targets, len(last))
    if last[0].function is sigmoid and loss in (binary_cross_entropy, cross_entropy):
        warnings.warn(
            f"{loss.__name__} takes logits and squashes them itself, so after a sigmoid it cannot "
            'get near 0. Build the model with output="linear".',
            stacklevel=3,
        )


def _check_targets(loss: Loss, targets: Table, outputs: int) -> None:
    """The loss itself is the judge: it is tried on the first row, and on each distinct label."""

    def attempt(outputs: int, target: Any, is_label: bool) -> None:
        try:
            loss([0.0] * outputs, target)
        except (ValueError, TypeError) as error:
            place = targets.find(target) if is_label else targets.place(0)
            raise ValueError(f"{place} does not suit the loss. {error}") from None
        except ArithmeticError:
            pass  # a huge target, which the model may yet match

    if loss in LABEL_LOSSES and targets.shape[1:] in ((), (1,), (outputs,)):
        for label in targets.distinct():
            attempt(outputs if loss is cross_entropy else 1, label, is_label=True)
    attempt(outputs, targets.row(0), is_label=False)
