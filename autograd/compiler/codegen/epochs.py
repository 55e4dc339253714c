"""The loops of training, emitted around a plan and a rule: epochs, batches, and tiles of cases."""

from dataclasses import dataclass

from autograd.compiler.codegen import kernels
from autograd.compiler.codegen.emit import emit
from autograd.compiler.codegen.ir import Module, Writer
from autograd.compiler.codegen.lowering import choose
from autograd.compiler.codegen.updates import WEIGHTS, Updates
from autograd.compiler.plan.planner import FAULTS
from autograd.compiler.trace.lines import Line

_PARAMETERS = """ptr %work, ptr %table, ptr %summed, ptr %numbers, ptr %X, ptr %y, ptr %orders,
ptr %losses, i64 %order_step, i64 %rows, i64 %batch_size, i64 %epochs"""


@dataclass
class Epochs(Updates):
    score: Line
    mean: bool

    def write(self) -> str:
        """The module. It adds up the loss of each epoch. One that fails is the last."""
        module, width = Module("epochs"), self.plan.layout.width
        emit(module, self.plan, self.tile, but=(direct := self.direct_layers()))
        pointers = "ptr noalias %work, ptr noalias %table, ptr noalias %numbers"
        with module.function("update", pointers, width) as w:
            self.write_update(w, direct)
        with (
            module.function("epochs", _PARAMETERS, min(width, self.tile)) as w,
            w.loop("%epochs") as epoch,
        ):
            w.store("0.0", loss := w.at("%losses", epoch.index), kind="double")
            order = w.at("%orders", w.add(0, epoch.index, "%order_step"))
            with w.loop("%rows", "%batch_size") as batch:
                size = w.least("%batch_size", w.add("%rows", batch.index, -1))
                self._gradient(w, w.at(order, batch.index), size, loss)
                w.increase("%numbers", "1.0")  # the number of this step
                w.call("update", "ptr %work", "ptr %table", "ptr %numbers")
            faults = [w.load("%work", FAULTS + lane) for lane in range(0, self.tile, w.width)]
            total = w.increase(loss, w.sum_of_lanes(w.total(faults)))
            with w.seldom(w.let(f"fcmp uno double {total}, 0.0")):
                w.do("ret void")
        return str(module)

    def _gradient(self, w: Writer, order: str, size: str, loss: str) -> None:
        """That of the `size` cases at `order`. Their loss adds to `loss`."""
        plan, grads = self.plan, w.at("%table", self.rule.columns, self.stride)
        divisor = w.let(f"sitofp i64 {size} to double") if self.mean else "1.0"
        share = w.spread(w.let(f"fdiv double 1.0, {divisor}"))
        with w.loop(size, self.tile) as tile:
            cases = w.least(self.tile, w.add(size, tile.index, -1))
            self._gather(w, w.at(order, tile.index), cases, share)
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
