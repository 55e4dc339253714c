"""The user's function and arguments, seen as a function from a flat list to a flat list."""

from __future__ import annotations

from collections.abc import Sequence
from contextvars import copy_context
from functools import partial
from typing import Any

from autograd.calculus.evaluation import as_value
from autograd.context import current_pretence
from autograd.engine import Value
from autograd.foreign.following import follow, new_pretence
from autograd.foreign.substitutes import substitute
from autograd.graph import INPUT, SPENT
from autograd.operation import Function, Number, is_number
from autograd.structure import flatten, paths

Argnums = int | Sequence[int]


class Call:
    """``f(*args, **keywords)``, where the numbers in the arguments at `argnums` vary.

    ``point`` holds those numbers. ``like_input`` and ``like_output`` give a flat list the shape
    of those arguments, or of the result.
    """

    result: Any

    def __init__(
        self,
        f: Function,
        argnums: Any,
        args: Sequence[Any],
        keywords: dict[str, Any],
        scalar: bool,
        through: Sequence[Any] = (),
    ) -> None:
        self.function, self.through, self.outer = substitute(f), through, current_pretence.get()
        self.numpys: list[int] = []  # the places of NumPy's scalars in the point
        self.arrays: list[Any] = []  # those that the calls have made
        self.f, self.argnums, self.args, self.keywords = f, argnums, args, keywords
        self.scalar, self.several = scalar, not hasattr(argnums, "__index__")
        try:
            chosen = tuple([args[n] for n in argnums]) if self.several else args[argnums]
        except IndexError:
            raise ValueError(
                f"argnums={argnums} is out of range: the call has {len(args)} positional "
                "arguments, counted from 0. Pass the one to differentiate by position."
            ) from None
        if self.several and len({n % len(args) for n in argnums}) < len(argnums):
            raise ValueError(f"argnums={argnums} names an argument twice. Name each once.")
        self.point, self.like_input = flatten(chosen)
        for index, x in enumerate(self.point):
            if type(x) is not float and not isinstance(x, Number):
                if not is_number(x):
                    raise TypeError(
                        f"Cannot differentiate with respect to {self.input_names()[index]}, which "
                        f"is {type(x).__name__} ({x!r:.40}). Pass numbers, NumPy arrays, or lists, "
                        "tuples and dicts of them, or choose another argument with argnums."
                    )
                self.point[index] = float(x)
                self.numpys += [index] * hasattr(x, "dtype")

    def _arguments(self, inputs: list[Value]) -> list[Any]:
        if self.numpys:
            current_pretence.get().mark([inputs[index] for index in self.numpys])
        args = list(self.args)
        if self.several:
            for number, argument in zip(self.argnums, self.like_input(inputs)):
                args[number] = argument
        else:
            args[self.argnums] = self.like_input(inputs)
        return args

    def __call__(self, inputs: list[Value]) -> list[Value]:
        pretence, own = new_pretence(self.outer), [x for x in inputs if x._rule is None]
        try:
            for x in own:
                x._rule = INPUT
            arguments = partial(self._arguments, inputs)
            result = follow(self.function, arguments, self.keywords, pretence, self.through)
        finally:
            for x in own:
                x._rule = SPENT
        if not self.outer:
            self.arrays += pretence.arrays
        if self.scalar and isinstance(result, Value):
            return [result]
        outputs, like_output = flatten(result)
        if self.scalar and not is_number(result) and getattr(result, "shape", None) != ():
            outputs = [result]
        for index, output in enumerate(outputs):
            if type(output) is not Value:
                if not is_number(output):
                    raise self._wrong_result(output)
                outputs[index] = as_value(output)
        if not hasattr(self, "result"):  # the first call is the one at the point itself
            self.result, self.like_output = result, like_output
        return outputs

    def apart(self, work: Function, *args: Any) -> Any:
        """``work(*args)``, in a context of its own, of which even Ctrl-C can leave no trace.

        Only while `f` runs does a Value pass for a float there.
        """
        context = copy_context()
        if self.outer:
            context.run(current_pretence.set, None)
        return context.run(work, *args)

    @property
    def name(self) -> str:
        return getattr(self.f, "__name__", "f").replace("<lambda>", "f")

    def input_names(self) -> list[str]:
        """Each number of the point as the function knows it, such as ``weights[2]``."""
        from inspect import signature

        try:
            parameters = signature(self.f).parameters.values()
            names = [p.name for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        except ValueError:  # a built-in function may not tell its signature
            names = []
        names += [f"args[{number}]" for number in range(len(names), len(self.args))]
        names = names[: len(self.args)]
        numbers = self.argnums if self.several else [self.argnums]
        return [path for number in numbers for path in paths(self.args[number], names[number])]

    def _wrong_result(self, result: Any) -> TypeError:
        if result is None:
            remedy = "Is a return statement missing?"
        elif self.scalar and hasattr(result, "__len__") and not isinstance(result, str):
            remedy = "Use jacobian() for several results, or add them up."
        else:
            remedy = "Return a Value or a number."
        needed = "one number" if self.scalar else "numbers"
        return TypeError(
            f"{self.name} must return {needed} to be differentiated, but it returned "
            f"{type(result).__name__}. {remedy}"
        )
