"""One call of a function with its names rebound, in which a Value passes for a float."""

import re
import sys
from collections.abc import Collection, Sequence
from math import isnan
from traceback import walk_tb
from types import FrameType
from typing import Any

from autograd import bytecode
from autograd.context import current_attempt
from autograd.engine import Value
from autograd.errors import CannotFollow, is_installed, is_ours, refusal
from autograd.floats import remedy_for
from autograd.foreign.passing import HASH, count_a_loan_of_hash, expects_floats
from autograd.foreign.reach import Reach
from autograd.foreign.rebinding import give_back, lend
from autograd.foreign.substitutes import number_array, substitute
from autograd.operation import Function, Number, plain

# How Python, NumPy and SciPy complain of a Value, or of an array of objects.
_COMPLAINT = re.compile(
    r"dtype\('O'\)|numpy\.object_|ObjectDType|object (array|dtype|type)|[td]ype\b.{0,30}\bobject$"
    r"|not supported for the input types|loop of ufunc|array of floats|No matching signature"
    r"|to float: 'Value|type float(64)? is not JSON|but got Python object|type 'object' not supp"
    r"|to use a where mask",
    re.MULTILINE,
)
_WRONG_TYPE = re.compile(r"\bValue\b|^'(float|int)' object has no attribute|type 'float'")
_SLIP = re.compile(  # what Python says of a float too
    r"^(unsupported|bad) operand(?!.*'complex')|^'Value' object|has no len|concatenate|indices"
    r"|multiply sequence|cannot unpack|not supported between|not iterable"
)
_PICKLING = {"dump", "dumps"}  # which checks the class
_GO_BETWEENS = "autograd.foreign", "autograd.foreign.ufuncs", "autograd.math"


class Attempt:
    """`miss` is the first refusal that the call ran into, and `frames` the code that led there.

    masking  the ids of the code whose comparisons give NumPy's booleans
    floated  what float() gave, by id, if the call may store it
    """

    miss: CannotFollow | None = None
    outer: "Attempt | None" = None
    masking: Collection[int] = ()
    floated: dict[int, Value] | None = None

    def __init__(self, reach: Reach, given: Sequence[Any]) -> None:
        self.reach, self.given = reach, given
        if reach.masking:
            # Where the numbers would have been NumPy's, so are the results of comparisons.
            arrays = _has_arrays(given)
            if arrays and not reach.makes_floats:
                self.masking = reach.masking
            elif arrays or reach.uses_numpy:
                self.masking = reach.inverting

    def run(self, f: Function, args: Sequence[Any], keywords: dict[str, Any]) -> Any:
        """The result of `f`, which counts for nothing after a miss."""
        reach, places = self.reach, self.reach.places
        if reach.needs_methods or (reach.loses_nan and any(map(_has_nan, self.given))):
            args = [number_array(x) if _is_array(x, "O") else x for x in args]
        if reach.replaces_roots:
            f, *args = (substitute(x, False) for x in (f, *args))
            keywords = {name: substitute(x, False) for name, x in keywords.items()}
        self.outer = current_attempt.get()
        try:
            try:
                current_attempt.set(self)
                if places:
                    lend(places, self)
                    if reach.keys:
                        count_a_loan_of_hash()
                return f(*args, **keywords)
            except Exception as error:
                if self.miss is None and not self._recognise(error):
                    raise
            finally:
                if places:
                    give_back(self)
                current_attempt.set(self.outer)
        except BaseException:  # Ctrl-C may have come in the middle of the lines above
            give_back(self)
            current_attempt.set(self.outer)
            raise

    def as_float(self, number: Any) -> Any:
        """What float() gives. If it may be stored it is a node of its own, to be found later."""
        if self.outer:
            return self.outer.as_float(number)
        if self.floated is not None:
            number = +number
            self.floated[id(number)] = number
        return number

    def missed(self, error: CannotFollow, frames: list[FrameType]) -> None:
        if self.miss is None:
            self.miss, self.frames = error, frames

    def _recognise(self, error: Exception) -> bool:
        """Is it somebody else's way of saying that a float was needed? Then say it in ours."""
        lines, text = [*walk_tb(error.__traceback__)][:0:-1], str(error)
        modules = [frame.f_globals.get("__name__", "") for frame, _ in lines]
        if isinstance(error, KeyError) and error.args and isinstance(error.args[0], Value):
            text = "as a key"
        elif not _is_about_values(error, lines[0][0] if lines else None):
            return False
        what = f"This needs bare floats, so the gradient cannot be followed ({text[:200].strip()})."
        refusal(what, remedy_for(modules, text), lines).__cause__ = error
        return True

    def seen_as(self, number: Any, frame: Any) -> type:
        while frame.f_globals.get("__name__") == "abc":  # isinstance(x, numbers.Real)
            frame = frame.f_back
        if type(number) is not Value or not expects_floats(frame.f_code):
            return type(number)
        if _PICKLING & {*frame.f_code.co_names} and bytecode.called_name(frame) in _PICKLING:
            return Value
        is_numpys = not self.reach.makes_floats and _has_arrays(self.given)
        return sys.modules["numpy"].float64 if is_numpys else float

    def may_be_a_key(self, value: Value) -> bool:
        return plain(value) in self.reach.keys

    def as_array(self, value: Value) -> Any:
        return number_array(sys.modules["numpy"].array(value, dtype=object))

    def as_mask(self, truth: Any, frame: FrameType) -> Any:
        if type(truth) is not bool or id(frame.f_code) not in self.masking:
            return truth
        return sys.modules["numpy"].True_ if truth else sys.modules["numpy"].False_


class TracedAttempt(Attempt):
    """Under the compiler, whose copy of the function has its substitutes and cannot be searched."""

    def __init__(self, given: Sequence[Any]) -> None:
        super().__init__(Reach([]), given)
        self.masking = [0]  # so that it is asked
        self.reach.needs_methods, self.reach.keys = True, {0.0}
        self.reach.places = {HASH.address: HASH}

    def may_be_a_key(self, value: Value) -> bool:
        return True  # and hashing its symbol ends the trace

    def as_mask(self, truth: Any, frame: FrameType) -> Any:
        code, arrays = frame.f_code, _has_arrays(self.given)
        if is_ours(code) or not isinstance(truth, Number):
            return truth
        if bytecode.has(code, "UNARY_INVERT") and not arrays:
            raise refusal("~ may meet a bool of Python's or of NumPy's.", "Turn the test around.")
        keeps = bytecode.keeps_a_comparison(code) and not bytecode.leaves_numpy(code)
        is_mask = arrays and (keeps or bytecode.has(code, "UNARY_INVERT"))
        return truth.as_kind(sys.modules["numpy"].bool_) if is_mask else truth


def _has_arrays(given: Sequence[Any]) -> bool:
    if numpy := sys.modules.get("numpy"):
        for x in given:
            if isinstance(x, (numpy.ndarray, numpy.floating)):
                return True
    return False


def _is_array(x: Any, kind: str) -> bool:
    return type(x) is getattr(sys.modules.get("numpy"), "ndarray", None) and x.dtype.kind == kind


def _has_nan(x: Any) -> bool:
    return _is_array(x, "f") and x.size > 0 and isnan(x.item(x.argmax()))  # which finds a NaN first


def _is_about_values(error: Exception, frame: FrameType | None) -> bool:
    if isinstance(error, CannotFollow):
        return False
    if frame and is_ours(frame.f_code) and not frame.f_globals["__name__"].startswith(_GO_BETWEENS):
        return False  # in our words already
    if isinstance(error, AttributeError) and error.name and frame:
        kind = getattr(sys.modules.get("numpy"), "float64", float)
        if not (hasattr(kind, error.name) or is_installed(frame.f_code)):
            return False  # a slip of the user's, which floats would show too
    if (
        type(error) is TypeError
        and frame
        and not is_installed(frame.f_code)
        and _SLIP.search(str(error))
    ):
        return False
    is_wrong_type = isinstance(error, (TypeError, AttributeError))
    return bool(_COMPLAINT.search(str(error)) or (is_wrong_type and _WRONG_TYPE.search(str(error))))
