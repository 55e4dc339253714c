"""Arrays of floats with room for Values, as ``out = np.zeros(3)`` needs before ``out[0] = x``.

Until a Value is stored, one is a true array of floats, which any compiled code can use. Then it
becomes an array of objects in place, so that all who hold it see the change.
"""

from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.lib.stride_tricks import as_strided

from autograd.context import current_pretence
from autograd.foreign.ufuncs import holds_numbers


def with_room(result: Any, args: Any) -> Any:
    """Under grad, a new array of floats gets room. One that was handed in stays as it is."""
    is_new = type(result) is np.ndarray and result.dtype == float and current_pretence.get()
    if is_new and not any(type(x) is np.ndarray and np.may_share_memory(x, result) for x in args):
        return result.view(Room) if result.base is None else result
    return result


class Room(np.ndarray[Any, Any]):
    def __array_finalize__(self, _: Any) -> None:
        if type(self.base) is Room:
            vars(self.base).setdefault("views", WeakValueDictionary())[id(self)] = self

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return with_room(array, ()) if array.ndim or type(array) is Room else array[()]

    def __setitem__(self, index: Any, x: Any) -> None:
        if type(x) is not float and holds_numbers(live(x)) and self.open():
            self[index] = x  # as the array that it is now
        else:
            super().__setitem__(index, x)

    @property
    def _baseclass(self) -> type:
        """A masked array asks for this as it comes to share the numbers, which must then stay."""
        vars(self.base if type(self.base) is Room else self)["is_masked"] = True
        return np.ndarray

    def fill(self, x: Any) -> None:
        self[...] = x

    def copy(self, order: Any = "C") -> Any:
        return with_room(np.array(self, order=order), ())

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: Any) -> Any:
        return np.asarray(self).__reduce_ex__(protocol)

    def open(self) -> bool:
        """Become an array of objects, with all views of the same numbers. Tell whether it could."""
        whole, pretence = self.base if type(self.base) is Room else self, current_pretence.get()
        is_owner = whole.base is not None and "is_masked" not in vars(whole)
        if not (pretence and is_owner and whole.flags.forc and whole.dtype == float):
            return False
        old = np.asarray(whole)
        views = [(view, np.asarray(view)) for view in vars(whole).pop("views", {}).values()]
        kind = type(pretence.as_array(np.empty(0, object)))
        refill(whole, kind, np.dtype(object), old.ravel().tolist())
        memory = np.asarray(whole).ravel("K")
        for view, was in views:
            start = (was.ctypes.data - old.ctypes.data) // old.itemsize
            view.target = pretence.as_array(as_strided(memory[start:], was.shape, was.strides))
            refill(view, _Moved, np.dtype(object), [_Moved] * was.size)  # no number to misread
        old[...] = np.nan  # for any view that we do not know of
        return True


def refill(array: Any, kind: type, dtype: Any, contents: Any) -> None:
    """Give an array that does not own its memory another dtype, as unpickling does."""
    vars(array)["memory"] = owner_of(array)  # other views may still point there
    is_fortran = array.flags.fnc and type(contents) is list
    state: Any = 1, array.shape, dtype, is_fortran, contents
    np.ndarray.__setstate__(array, state)
    array.__class__ = kind


def owner_of(array: Any) -> Any:
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


class _Moved(np.ndarray[Any, Any]):
    """A view of a `Room` that has been opened. It forwards to a view of the new memory."""

    def __getattribute__(self, name: str) -> Any:
        return getattr(live(self), name)

    def __getitem__(self, index: Any) -> Any:
        return live(self)[index]

    def __setitem__(self, index: Any, x: Any) -> None:
        live(self)[index] = x

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        return live(self).__array_ufunc__(ufunc, method, *inputs, **options)

    def __array_function__(self, *call: Any) -> Any:
        return live(self).__array_function__(*call)


def live(x: Any) -> Any:
    if type(x) is _Moved:
        return object.__getattribute__(x, "target")
    is_nested = type(x) in (list, tuple) and not {list, tuple, _Moved}.isdisjoint(map(type, x))
    return type(x)(map(live, x)) if is_nested else x
