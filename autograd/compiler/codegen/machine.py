"""LLVM turns the text of a module into machine code for this processor."""

import ctypes
import sys
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm
import numpy as np
from numpy.typing import NDArray

from autograd.compiler.trace import layouts

if not hasattr(llvm, "create_pass_builder"):
    raise ImportError(
        f"This needs llvmlite 0.44 or later, not {llvmlite.__version__}. "
        "Run: pip install --upgrade llvmlite"
    )
llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

Array = NDArray[np.float64]


class Target(NamedTuple):
    """A processor: LLVM's name for it, its features, and its `registers` of `width` floats."""

    cpu: str
    features: str
    width: int
    registers: int

    @property
    def widest(self) -> int:
        """The floats in an eighth of the registers: a loop has room for a few such vectors."""
        return self.width * self.registers // 8


def _host() -> Target:
    try:
        features = llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the processor's name implies them
        features = ""
    present = features.split(",")
    if "+avx512f" in present:
        width, registers = 8, 32
    elif "+avx" in present:
        width, registers = 4, 16
    else:
        width, registers = 2, 16 if llvm.get_process_triple().startswith("x86") else 32
    return Target(llvm.get_host_cpu_name(), features, width, registers)


target = _host()


class Code:
    """The machine code of a module. It is freed with this object.

    With `merge`, LLVM first makes one function of them all, with its local arrays in registers.
    """

    def __init__(self, text: str, target: Target, merge: bool = False) -> None:
        context = new_context()
        module = llvm.parse_assembly(text, context)
        if sys.platform == "win32":
            _bind(module, ctypes.CDLL("ucrtbase"))
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(
            target.cpu, target.features, opt=1, jit=True
        )
        if merge:
            _merge(module, machine)
        self._engine = llvm.create_mcjit_compiler(module, machine)
        weakref.finalize(self, _free, self._engine, context).atexit = False
        self._engine.finalize_object()
        self._functions: dict[str, Any] = {}

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def run(self, name: str, *arguments: NDArray[Any] | int) -> None:
        """Call a function of arrays and whole numbers. Other threads run meanwhile."""
        if name not in self._functions:
            signature = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * len(arguments))
            self._functions[name] = signature(self.address(name))
        self._functions[name](*[x if isinstance(x, int) else data(x) for x in arguments])


# The last few modules: trainings in a row often differ only in their weights and their data.
kept = lru_cache(maxsize=8)(Code)


def new_context() -> Any:
    """llvmlite 0.44 reads `ptr` only if asked to. Its own switch would affect Numba too."""
    if hasattr(llvmlite, "opaque_pointers_enabled"):
        return llvm.ContextRef(llvm.ffi.lib.LLVMPY_ContextCreate(True))
    return llvm.create_context()


def _bind(module: Any, library: ctypes.CDLL) -> None:
    """Take exp and its kin from where Python does. Windows has an older copy that LLVM prefers."""
    for function in module.functions:
        if function.is_declaration and (found := getattr(library, function.name, None)):
            llvm.add_symbol(function.name, ctypes.cast(found, ctypes.c_void_p).value)


def _merge(module: Any, machine: Any) -> None:
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(2))
    passes = builder.getModulePassManager()
    passes.run(module, builder)
    with suppress(AttributeError):  # llvmlite 0.45 to 0.50 forget to free these 90 kB
        llvm.newpassmanagers.NewPassManager._dispose(passes)
        passes.detach()


def _free(engine: Any, context: Any) -> None:
    engine.close()  # first, since its module lives in the context
    context.close()


def data(array: NDArray[Any]) -> int:
    """The address of its numbers. To ask NumPy takes ten times as long as to look."""
    return layouts.peek(id(array), layouts.DATA) if layouts.HOLD else array.ctypes.data


def aligned(count: int, make: Callable[[int], Array] = np.zeros) -> Array:
    """An array that starts on a line of the cache: a vector across two lines is slow to reach."""
    array = make(count + 8)
    start = -data(array) % 64 // 8
    return array[start : start + count]


def checked(array: Any, shape: tuple[int, ...], dtype: Any = np.float64) -> NDArray[Any]:
    """`array` as machine code expects it: of this shape and type, aligned, and with no gaps."""
    array = np.asarray(array, dtype, order="C")
    if not array.flags.aligned:
        array = array.copy()
    if array.shape != shape:
        raise ValueError(f"This code was compiled for the shape {shape}, not {array.shape}.")
    return array  # type: ignore[no-any-return]
