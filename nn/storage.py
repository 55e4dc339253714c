"""Saving and loading models as JSON. docs/file-format.md describes the file."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nn.data import as_floats
from nn.layers import ACTIVATIONS, MLP, Layer, is_built_in
from nn.module import Module, whole_state
from nn.state import State

FORMAT, VERSION = "chalkgrad", 1


def save(model: Module | Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a Module, or a `state_dict()`, with every float exact.

    If this is interrupted, an older file at `path` stays whole.

    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     save(MLP(2, [1]), f"{folder}/model.json")
    ...     load(f"{folder}/model.json")
    MLP of [Layer of [LinearNeuron(2)]]
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("save() takes the model first and then the path.")
    description = _describe(model) if type(model) is MLP else None
    if isinstance(model, Mapping):
        state = model
    elif isinstance(model, Module):
        state = whole_state(model) if description is None else model.state_dict()
    else:
        raise ValueError(
            f"save() takes a Module or a state_dict, not {type(model).__name__}. Make the model's "
            "class a subclass of nn.Module."
        )
    weights = {name: as_floats(entry) for name, entry in state.items()}
    if len({*map(str, weights)}) < len(weights):
        raise ValueError('Two weights have one name as text, like 1 and "1". Rename one.')
    if isinstance(state, State) and state.numbers:
        description = {"type": "Module", "numbers": state.numbers}
    document = {"format": FORMAT, "version": VERSION, "model": description, "state": weights}
    if isinstance(state, State) and state.columns:
        document["columns"] = state.columns
    try:
        text = json.dumps(document, allow_nan=False)
    except ValueError:
        raise ValueError(f"A weight is not finite, so nothing was saved to {path}.") from None
    write_atomically(Path(path).resolve(), text + "\n")


def load(path: str | os.PathLike[str]) -> Any:
    """Read what `save` wrote: an MLP, or else a dict for `load_state_dict`. It runs no code.

    A file that is cut off, foreign or from a newer release is a ValueError.
    """
    try:
        return _read(Path(path).read_bytes())
    except ValueError as error:
        raise ValueError(f"Cannot load {path}. {error}") from None


def _describe(model: MLP) -> dict[str, Any]:
    if not is_built_in(model):
        problem = "it has an activation or a layer of your own, and a file holds no code"
    elif any(type(layer) is not Layer or len(_kinds(layer)) > 1 for layer in model.layers):
        problem = "a layer's neurons are not all of one kind"
    elif [*map(id, model.parameters())] != [*map(id, model._slots())]:
        problem = "it has shared, constant or extra weights, which a file does not record"
    else:
        names = {function: name for name, function in ACTIVATIONS.items()}
        activations = [names[layer.neurons[0].function] for layer in model.layers]
        return {"type": "MLP", "activations": activations}
    raise ValueError(
        f"The model cannot be saved whole: {problem}. Use save(model.state_dict(), path); later, "
        "build the model again and call model.load_state_dict(load(path))."
    )


def _kinds(layer: Layer) -> set[tuple[Any, ...]]:
    return {(neuron.function, neuron.b is None, len(neuron.w)) for neuron in layer.neurons}


def write_atomically(path: Path, text: str) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save {path}: its folder does not exist.")
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PermissionError(f"Cannot save {path}: it is read-only, or is not a file.")
    draft = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("x", encoding="utf-8") as file:
            if path.is_file():
                shutil.copymode(path, draft)
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def _read(content: bytes) -> Any:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"It is cut off or damaged, or is not JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("It is JSON, but not a file that nn.save() wrote.")
    version, description, state = (document.get(key) for key in ("version", "model", "state"))
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"It has format version {version}, newer than the {VERSION} that this release reads. "
            "Upgrade chalkgrad."
        )
    if version != VERSION or "model" not in document or not isinstance(state, dict):
        raise ValueError('It is damaged: "version", "model" or "state" is missing or wrong.')
    columns = document.get("columns") or []
    if type(columns) is not list or {*map(type, columns)} - {str}:
        raise ValueError('It is damaged: "columns" needs a list of names.')
    match description:
        case None:
            return State(state, columns) if columns else state
        case {"type": "Module", "numbers": dict(numbers)}:
            return State(state, columns, numbers)
    model = _build(description, state)
    if columns:
        if len(columns) != len(model.layers[0].neurons[0].w):
            raise ValueError('It is damaged: "columns" needs a name for each input.')
        model._fit_columns = columns
    return model


def _build(description: Any, state: dict[str, Any]) -> MLP:
    match description:
        case {"type": "MLP", "activations": [_, *_] as activations}:
            names = [f"{2 * depth}.weight" for depth in range(len(activations))]
        case _:
            raise ValueError(f"It describes no model that is known here: {description!r:.80}.")
    if missing := [name for name in (*names, *state) if state.get(name) is None]:
        raise ValueError(f"It is damaged: {missing[0]} is missing.")
    biases = [name.replace("weight", "bias") for name in names]
    if extra := state.keys() - {*names, *biases}:
        raise ValueError(f"It is damaged: {min(extra)!r:.40} belongs to no layer.")
    return MLP.from_weights([*map(state.get, names)], [*map(state.get, biases)], activations)
