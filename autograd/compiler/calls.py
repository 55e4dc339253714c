"""`jit`: machine code for each form of arguments, and for each path through the branches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from autograd.compiler.codegen import boundary
from autograd.compiler.fallback import Eager, is_watched
from autograd.compiler.runtime.programs import Program, compile_tape
from autograd.compiler.trace.capture import Trace, trace_call
from autograd.compiler.trace.forms import NUMBER, Form, HasValues, split_arguments
from autograd.compiler.trace.lines import MAX_OPERATIONS
from autograd.compiler.trace.tape import BadExample, CannotCompile, TooLarge
from autograd.engine import Value
from autograd.operation import Function

MAX_VARIANTS = 64

Variant = Callable[[Any, Any], Any]  # (args, keywords) -> the result, or NotImplemented


class Jit:
    """The variants of one function."""

    def __init__(self, f: Function) -> None:
        self.f, self.eager = f, Eager(f, "jit")
        self.variants: list[Variant] = []
        self.paths: dict[Form, dict[tuple[int, ...], tuple[Form, Variant]]] = {}
        self.untraceable: set[Form] = set()
        self.operations = 0

    def function(self) -> Function:
        variants, miss = self.variants, self.miss

        def compiled(*args: Any, **keywords: Any) -> Any:
            for variant in variants:
                if (result := variant(args, keywords)) is not NotImplemented:
                    return result
            return miss(args, keywords)

        return compiled

    def plan(self, *args: Any, **keywords: Any) -> Program:
        """What the machine code does for these arguments. Print it."""
        return _plan(trace_call(self.f, *split_arguments((args, keywords))))

    def miss(self, args: Any, keywords: Any) -> Any:
        """A call that no variant took as it stands."""
        try:
            if is_watched():
                raise HasValues
            form, parts = split_arguments((args, keywords))
        except HasValues:
            form = None
        except CannotCompile as error:
            return self._refuse(error, args, keywords)
        if form is None:
            return self.f(*args, **keywords)
        if form in self.untraceable:
            return self.eager(args, keywords, traceable=False)
        known = self.paths.get(form, {})
        for own_form, variant in [*known.values()]:  # again, now with floats and tidy arrays
            if (result := variant(*own_form.join(iter(parts)))) is not NotImplemented:
                return result
        is_full = len(self.variants) >= MAX_VARIANTS or self.operations > MAX_OPERATIONS
        if is_full or () in known:  # without branches, there is no other path to find
            return self.eager(args, keywords)
        try:
            trace = trace_call(self.f, form, parts)
            new = None if tuple(trace.tape.path) in known else self._compile(trace, form)
        except TooLarge:
            raise
        except BadExample:
            new = None
        except Exception as error:
            result = self._refuse(error, args, keywords)
            self.untraceable.add(form)
            return result
        if new and (result := new(*form.join(iter(parts)))) is not NotImplemented:
            return result
        return self.eager(args, keywords)

    def _refuse(self, error: Exception, args: Any, keywords: Any) -> Any:
        result = self.eager.instead(error, args, keywords)
        self.eager.warn(error)
        return result

    def _compile(self, trace: Trace, form: Form) -> Variant:
        forms = list(form.items)
        if trace.leaves:
            forms.append(Form(list, None, (NUMBER,) * len(trace.leaves)))
        variant = boundary.built_in(_plan(trace), forms, trace.result)
        if trace.leaves:
            variant = _reading(list(trace.leaves), variant)
        self.operations += len(trace.tape)
        self.paths.setdefault(form, {})[tuple(trace.tape.path)] = form, variant
        self.variants.insert(0, variant)
        return variant


def _plan(trace: Trace) -> Program:
    inputs = [node for run in trace.inputs for node in run] + [*trace.leaves.values()]
    return compile_tape(trace.tape, inputs, trace.outputs)


def _reading(leaves: Sequence[Value], entry: Function) -> Variant:
    def variant(args: Any, keywords: Any) -> Any:
        return NotImplemented if is_watched() else entry(args, keywords, [v.data for v in leaves])

    return variant
