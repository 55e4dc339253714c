"""The two loops that dense layers are made of: multiplying matrices, and transposing them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from autograd.compiler.codegen import machine
from autograd.compiler.codegen.ir import Index, Writer


class Product(NamedTuple):
    """The shape of ``C = start + A @ B``, where C has `rows` rows of `vectors` vectors of `width`.

    The steps count floats, from one row to the next, and for A from one column to the next too.
    `start` is "zero", "matrix" (shaped like C, or C itself) or "column" (a number for each row).
    """

    rows: int
    vectors: int
    width: int
    a_steps: tuple[int, int]
    b_step: int
    c_step: int
    start: str
    start_step: int
    exact: bool = False


def multiply(w: Writer, shape: Product, a: str, b: str, c: str, start: str, depth: Index) -> None:
    """Compute a `Product`, where A has `depth` columns.

    A block of C stays in registers while a whole row of A and column of B go by, so that each
    number that is loaded serves several multiplications.
    """

    def define(name: str) -> None:
        parameters = "ptr %a, ptr %b, ptr %c, ptr %start, i64 %depth"
        registers = machine.target.registers
        with w.module.function(name, parameters, shape.width) as inner:
            widest = registers // (8 if shape.rows > 1 else 3)
            for column, vectors in even_pieces(inner, shape.vectors, widest):
                tallest = min(16, (registers - vectors - 2) // vectors)
                for row, rows in even_pieces(inner, shape.rows, tallest):
                    _multiply_block(inner, shape, row, rows, column, vectors)

    pointers = [f"ptr {pointer}" for pointer in (a, b, c, start)]
    w.call(w.module.helper(("multiply", shape), define), *pointers, f"i64 {depth}")


def even_pieces(w: Writer, count: int, most: int) -> Iterator[tuple[Index, int]]:
    return pieces(w, count, -(-count // -(-count // most)))


def pieces(w: Writer, count: int, size: int) -> Iterator[tuple[Index, int]]:
    """Cut `count` up: (start, size) in a loop, and then for what is left."""
    if count >= size:
        with w.loop(count - count % size, size) as loop:
            yield loop.index, size
    if count % size:
        yield count - count % size, count % size


def _multiply_block(
    w: Writer, shape: Product, row: Index, rows: int, column: Index, vectors: int
) -> None:
    cells = [(i, j * w.width) for i in range(rows) for j in range(vectors)]
    a, b = w.at("%a", row, shape.a_steps[0]), w.at("%b", column, w.width)
    c = w.at(w.at("%c", row, shape.c_step), column, w.width)
    start = w.at("%start", row, shape.start_step)
    if shape.start == "matrix":
        sums = [w.load(w.at(start, column, w.width), i * shape.start_step + j) for i, j in cells]
    elif shape.start == "column":
        firsts = [w.spread(w.load(start, i * shape.start_step, "double")) for i in range(rows)]
        sums = [firsts[i] for i, _ in cells]
    else:
        sums = [w.constant(0.0)] * len(cells)
    with w.loop("%depth", carry=sums) as loop:
        a, b = w.at(a, loop.index, shape.a_steps[1]), w.at(b, loop.index, shape.b_step)
        factors = [w.load(b, j * w.width) for j in range(vectors)]
        sums = []
        for i in range(rows):
            number = w.spread(w.load(a, i * shape.a_steps[0], "double"))
            for factor in factors:
                sums.append(add_product(w, loop.values[len(sums)], number, factor, shape.exact))
        loop.values = sums
    for (i, j), total in zip(cells, loop.values):
        w.store(total, c, i * shape.c_step + j)


def add_product(w: Writer, total: str, a: str, b: str, exact: bool = False) -> str:
    """``total + a * b``. Unless `exact`, it may be rounded once and not twice."""
    if exact:
        return w.let(f"fadd {w.floats} {total}, {w.let(f'fmul {w.floats} {a}, {b}')}")
    return w.intrinsic("fmuladd", a, b, total)


def transposed(w: Writer, vectors: Sequence[str]) -> list[str]:
    """The columns of a square of vectors: swap its off-diagonal halves, quarters, and so on."""
    vectors, size, span = list(vectors), w.width, 1
    while span < size:
        low = [size + lane - span if lane & span else lane for lane in range(size)]
        high = [size + lane if lane & span else lane + span for lane in range(size)]
        for top in range(size):
            if not top & span:
                a, b = vectors[top], vectors[top + span]
                vectors[top], vectors[top + span] = w.shuffle(a, b, low), w.shuffle(a, b, high)
        span *= 2
    return vectors


def rows_to_slots(w: Writer, rows: Sequence[str], count: int, slots: str, tile: int) -> None:
    """Move `count` numbers from each of a vector's worth of `rows` into the lanes of slots."""
    if tile == 1:
        return w.copy(rows[0], slots, count)
    for first, size in pieces(w, count, w.width):
        lanes = [lane if lane < size else -1 for lane in range(w.width)]
        loaded = [w.load(row, first, f"<{size} x double>") for row in rows]
        columns = transposed(w, [w.shuffle(x, "poison", lanes, size) for x in loaded])
        for index in range(size):
            w.store(columns[index], w.at(slots, first, tile), index * tile)


def slots_to_rows(
    w: Writer, slots: str, tile: int, count: int, rows: Sequence[str], padded: bool = False
) -> None:
    """The reverse of `rows_to_slots`. If `padded`, zeros fill each row up to a whole vector."""
    for first, size in pieces(w, count, w.width):
        loaded = [w.load(w.at(slots, first, tile), index * tile) for index in range(size)]
        columns = transposed(w, loaded + [w.constant(0.0)] * (w.width - size))
        size = w.width if padded else size
        for row, column in zip(rows, columns):
            w.store(w.shuffle(column, "poison", range(size)), row, first, f"<{size} x double>")
