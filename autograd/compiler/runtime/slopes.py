"""A Value that a compiled call gives is one node. Its operation is `Compiled`, and its numbers are
`Recorded`. Pickles name both classes, so they must stay here."""

from collections.abc import Sequence
from typing import Any

from autograd import graph
from autograd.operation import Op


class Recorded(tuple[Any, Any, Any]):
    """A function that lists the slopes; the array of them, which it takes; and the operands.

    As a sequence it is the operands' data, for pictures.
    """

    __slots__ = ()

    def slopes(self, _: Any = None) -> list[float]:
        listed, slopes, _ = tuple.__iter__(self)
        return listed(slopes)  # type: ignore[no-any-return]

    def __iter__(self) -> Any:
        return (operand.data for operand in tuple.__getitem__(self, 2))

    def __len__(self) -> int:
        return len(tuple.__getitem__(self, 2))

    def __getitem__(self, index: Any) -> Any:
        return [*self][index]

    def __reduce__(self) -> Any:
        return Recorded, ((list, self.slopes(), tuple.__getitem__(self, 2)),)


class Compiled(Op):
    recorded = Recorded

    def __init__(self, name: str) -> None:
        super().__init__(name, graph.refuse_closure, gradient=Recorded.slopes)

    def spell(self, operands: Sequence[Any]) -> str:
        return f"{self.name}(...)"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Compiled, (self.name,)
