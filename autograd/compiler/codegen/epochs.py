"""The loops of training, emitted around a plan and a rule: epochs, batches, and tiles of cases.

A large batch is cut into two parts, each with a gradient of its own. One thread may do both. Or two
take one each, then update half of the weights each, and after either job wait for each other. The
arithmetic is the same both ways, and so are the results.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from autograd.compiler.codegen import kernels
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import FOREVER, Module, Writer
from autograd.compiler.codegen.lowering import choose
from autograd.compiler.codegen.rule import WEIGHTS, Rule
from autograd.compiler.codegen.updates import Updates, direct_layers
from autograd.compiler.plan.planner import FAULTS, Plan
from autograd.compiler.trace.lines import Line

# The signals, a line of the cache apart: how often each thread has waited, and "give up".
_APART = 16
STOP = 2 * _APART
SIGNALS = STOP + 1
_SPINS = 2**15  # after this many looks, a waiting thread lets others have its core

_PARAMETERS = """ptr %work, ptr %table, ptr %summed, ptr %numbers, ptr %X, ptr %y, ptr %orders,
ptr %losses, ptr %signals, i64 %thread, i64 %threads,
i64 %order_step, i64 %rows, i64 %batch_size, i64 %epochs"""


def _loss(w: Writer, epoch: str, part: str) -> str:
    return w.at("%losses", w.add(epoch, part, "%epochs"))


@dataclass
class Epochs:
    """The table's rows are `stride` apart: the rule's columns, then each part's gradients."""

    plan: Plan
    score: Line
    rule: Rule
    batch_size: int
    tile: int
    stride: int
    parts: int
    mean: bool

    def write(self) -> str:
        """The module. It adds up each part's loss in each epoch. One that fails is the last."""
        module, width = Module("epochs"), self.plan.layout.width
        is_stored = self.parts > 1 or self.rule.norm_place  # is the whole gradient needed first?
        direct = [] if is_stored else direct_layers(self.plan, self.batch_size, self.tile)
        emit(module, self.plan, self.tile, but=direct)
        updates = Updates(self.plan, self.rule, self.stride, self.parts)
        updates.emit(module, direct, self.batch_size, self.tile)
        with (
            module.function("epochs", _PARAMETERS, min(width, self.tile)) as w,
            w.loop("%epochs") as epoch,
        ):
            loss = partial(_loss, w, epoch.index)
            for part in self._own_parts(w):
                w.store("0.0", loss(part), kind="double")
            order = w.at("%orders", w.add(0, epoch.index, "%order_step"))
            with w.loop("%rows", "%batch_size") as batch:
                size = w.least("%batch_size", w.add("%rows", batch.index, -1))
                for part in self._own_parts(w):
                    self._gradient(w, part, w.at(order, batch.index), size, loss(part))
                self._update(w)
            faults = [w.load("%work", FAULTS + lane) for lane in range(0, self.tile, w.width)]
            total = w.increase(loss("%thread"), w.sum_of_lanes(w.total(faults)))
            with w.seldom(w.let(f"fcmp uno double {total}, 0.0")):
                w.do(f"store atomic i64 1, ptr {w.at('%signals', STOP)} release, align 8")
                w.do("ret void")
        return str(module)

    def _own_parts(self, w: Writer) -> Iterator[str]:
        """A loop over those that this thread does."""
        with w.loop(self.parts, "%threads" if self.parts > 1 else 1) as loop:
            yield w.add(loop.index, "%thread") if self.parts > 1 else "0"

    def _gradient(self, w: Writer, part: str, order: str, size: str, loss: str) -> None:
        """That of one `part` of the `size` cases at `order`. Their loss adds to `loss`."""
        plan, grads = self.plan, w.at("%table", w.add(self.rule.columns, part), self.stride)
        divisor = w.let(f"sitofp i64 {size} to double") if self.mean else "1.0"
        share = w.spread(w.let(f"fdiv double 1.0, {divisor}"))
        first, count = self._span(w, part, size, w.width)
        with w.when(w.let(f"icmp sgt i64 {count}, 0")), w.loop(count, self.tile) as tile:
            cases = w.least(self.tile, w.add(count, tile.index, -1))
            self._gather(w, w.at(order, w.add(first, tile.index)), cases, share)
            weights = w.at("%table", WEIGHTS * self.stride)
            w.call("steps", "ptr %work", f"ptr {weights}", f"ptr {grads}", f"i64 {cases}")
        sums = w.at("%work", min(plan.sums.values()) * self.tile)
        with w.loop(len(plan.sums)) as each:
            lanes = w.at(sums, each.index, self.tile)
            grad = w.at(grads, w.load("%summed", each.index, "i64"))
            w.increase(grad, w.sum_of_lanes(w.load(lanes)))
            w.store(w.constant(0.0), lanes)
        score = w.at(grads, int(plan.places([self.score])[0]))
        w.increase(loss, w.let(f"fmul double {w.load(score, kind='double')}, {divisor}"))
        w.store("0.0", score, kind="double")

    def _gather(self, w: Writer, order: str, cases: str, share: str) -> None:
        """Fill a tile's inputs. Lanes to spare repeat the last case, with a share of 0."""
        *arrays, (shares, _) = self.plan.inputs
        with w.loop(self.tile, w.width) as first:
            work, last = w.at("%work", first.index), w.add(cases, -1)
            places = [w.least(w.add(first.index, lane), last) for lane in range(w.width)]
            rows = [w.load(order, place, "i64") for place in places]
            for array, (slot, count) in zip(("%X", "%y"), arrays):
                sources = [w.at(array, row, count) for row in rows]
                kernels.rows_to_slots(w, sources, count, w.at(work, slot * self.tile), self.tile)
            if w.width > 1:
                lanes = ", ".join(f"i64 {lane}" for lane in range(w.width))
                left = w.spread(w.add(cases, first.index, -1), "i64")
                real = w.let(f"icmp sgt {w.ints} {left}, <{lanes}>")
                share = choose(w, real, share, w.constant(0.0))
            w.store(share, work, shares * self.tile)

    def _update(self, w: Writer) -> None:
        layout = self.plan.layout
        w.increase("%numbers", "1.0")  # the number of this step
        self._wait(w)
        if self.rule.norm_place:
            w.call("measure", "ptr %table", "ptr %numbers")
            self._wait(w)
        for part in self._own_parts(w):
            first, count = self._span(w, part, str(layout.size), layout.width)
            with w.when(w.let(f"icmp sgt i64 {count}, 0")):
                table = w.at("%table", first)
                w.call("update", "ptr %work", f"ptr {table}", "ptr %numbers", f"i64 {count}")
        self._wait(w)

    def _span(self, w: Writer, part: str, size: str, unit: int) -> tuple[str, str]:
        """A `part` of `size` things, in whole `unit`s: its start and its length."""
        if self.parts == 1:
            return "0", size
        half = w.add(0, w.let(f"udiv i64 {w.add(size, 2 * unit - 1)}, {2 * unit}"), unit)
        first = w.add(0, half, part)
        return first, w.least(half, w.add(size, first, -1))

    def _wait(self, w: Writer) -> None:
        """Until the other thread has come this far too; or leave, if told to stop."""
        if self.parts == 1:
            return

        def read(signal: str) -> str:
            return w.get(f"load atomic i64, ptr {signal} acquire, align 8")

        own, other = (w.at("%signals", n, _APART) for n in ("%thread", w.add(1, "%thread", -1)))
        count, done = w.add(read(own), 1), w.name("met")
        w.do(f"store atomic i64 {count}, ptr {own} release, align 8")
        with w.when(w.get("icmp sgt i64 %threads, 1")), w.loop(FOREVER) as look:
            with w.when(w.get(f"icmp sge i64 {read(other)}, {count}")):
                w.do(f"br label %{done}")
            with w.when(w.get(f"icmp sge i64 {look.index}, {_SPINS}")):
                w.get(w.declare("i32", "sched_yield"))
                with w.seldom(w.get(f"icmp ne i64 {read(w.at('%signals', STOP))}, 0")):
                    w.do("ret void")
        w.do(f"br label %{done}")
        w.start(done)
