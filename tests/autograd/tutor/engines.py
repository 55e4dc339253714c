"""Students' engines as source text: correct ones of several designs, and faults to plant."""

CLOSURES = """
import math

class Value:
    def __init__(self, data, children=()):
        self.data = data
        self.grad = 0.0
        self.rule = lambda: None
        self.children = set(children)

    def __add__(self, other):
        other = wrap(other)  # sum
        out = Value(self.data + other.data, (self, other))
        def rule():
            self.grad += out.grad
            other.grad += out.grad
        out.rule = rule  # sum
        return out  # sum

    def __mul__(self, other):
        other = wrap(other)  # product
        out = Value(self.data * other.data, (self, other))
        def rule():
            self.grad += other.data * out.grad
            other.grad += self.data * out.grad
        out.rule = rule  # product
        return out

    def __pow__(self, n):
        out = Value(self.data ** n, (self,))
        def rule():
            self.grad += n * self.data ** (n - 1) * out.grad
        out.rule = rule
        return out

    def relu(self):
        out = Value(max(self.data, 0.0), (self,))
        def rule():
            self.grad += (self.data > 0) * out.grad
        out.rule = rule
        return out

    def tanh(self):
        out = Value(math.tanh(self.data), (self,))
        def rule():
            self.grad += (1 - out.data ** 2) * out.grad
        out.rule = rule  # tanh
        return out

    def exp(self):
        out = Value(math.exp(self.data), (self,))
        def rule():
            self.grad += out.data * out.grad
        out.rule = rule
        return out

    def log(self):
        out = Value(math.log(self.data), (self,))
        def rule():
            self.grad += out.grad / self.data
        out.rule = rule
        return out

    def sigmoid(self): return self.exp() / (1 + self.exp())
    def __neg__(self): return self * -1
    def __sub__(self, other): return self + -other
    def __truediv__(self, other): return self * other ** -1
    def __radd__(self, other): return self + other
    def __rmul__(self, other): return self * other
    def __rsub__(self, other): return -self + other
    def __rtruediv__(self, other): return self ** -1 * other

    def backward(self):
        order, seen = [], set()
        def visit(node):
            if node not in seen:
                seen.add(node)
                for child in node.children:
                    visit(child)
                order.append(node)
        visit(self)
        self.grad = 1.0
        for node in reversed(order):
            node.rule()

def wrap(x):
    return x if isinstance(x, Value) else Value(x)
"""

# Operations for any design that has node(data, (operand, slope), ...) and a Base with backward().
_SLOPES = """
import math

def wrap(x):
    return x if isinstance(x, Value) else Value(x)

class Value(Base):
    __slots__ = ()
    def __add__(a, b):
        b = wrap(b)
        return node(a.data + b.data, (a, 1), (b, 1))
    def __sub__(a, b):
        b = wrap(b)
        return node(a.data - b.data, (a, 1), (b, -1))
    def __mul__(a, b):
        b = wrap(b)
        return node(a.data * b.data, (a, b.data), (b, a.data))
    def __truediv__(a, b):
        b = wrap(b)
        return node(a.data / b.data, (a, 1 / b.data), (b, -a.data / b.data ** 2))
    def __pow__(a, n): return node(a.data ** n, (a, n * a.data ** (n - 1)))
    def __neg__(a): return node(-a.data, (a, -1))
    def relu(a): return node(a.data, (a, 1)) if a.data >= 0 else node(0, (a, 0))
    def cos(a): return node(math.cos(a.data), (a, -math.sin(a.data)))
    def sigmoid(a):
        s = 1 / (1 + math.exp(-a.data))
        return node(s, (a, s * (1 - s)))
    def leaky_relu(a): return node(max(a.data, 0.2 * a.data), (a, 1 if a.data > 0 else 0.2))
    __radd__ = __add__
    __rmul__ = __mul__
    def __rsub__(a, b): return Value(b) - a
    def __rtruediv__(a, b): return Value(b) / a
"""


def _design(backward, record="pass", start="0.0"):
    body = "\n".join(f"        {line}" for line in backward.strip().splitlines())
    return f"""
TAPE = []

class Base:
    __slots__ = ("data", "grad", "edges")
    def __init__(self, data):
        self.data, self.grad, self.edges = data, {start}, ()
    def backward(self, upstream=1.0):
{body}

def node(data, *edges):
    out = Value(data)
    out.edges = edges
    {record}
    return out
{_SLOPES}"""


SLOPES = _design("""
order, seen, stack = [], set(), [(self, False)]
while stack:
    v, finished = stack.pop()
    if finished:
        order.append(v)
    elif id(v) not in seen:
        seen.add(id(v))
        stack += [(v, True)] + [(child, False) for child, _ in v.edges]
self.grad = 1.0
for v in order[::-1]:
    for child, slope in v.edges:
        child.grad += slope * v.grad
""")

TAPE = _design(
    """
self.grad = 1.0
for v in reversed(TAPE):
    for child, slope in v.edges:
        child.grad += slope * v.grad
TAPE.clear()
""",
    record="TAPE.append(out)",
)

# Keeps no gradient but those of the leaves, which start as None.
COUNTING = _design(
    """
users, stack = {}, [self]
while stack:
    for child, _ in stack.pop().edges:
        if child not in users:
            stack.append(child)
        users[child] = users.get(child, 0) + 1
grads, ready = {self: 1.0}, [self]
while ready:
    v = ready.pop()
    if not v.edges:
        v.grad = (v.grad or 0) + grads[v]
    for child, slope in v.edges:
        grads[child] = grads.get(child, 0) + slope * grads[v]
        users[child] -= 1
        if not users[child]:
            ready.append(child)
""",
    start="None",
)

# Slow on large graphs, but right: it sums over paths.
PATHS = _design("""
self.grad += upstream
for child, slope in self.edges:
    child.backward(upstream * slope)
""")

BREADTH_FIRST = _design("""
self.grad, queue = 1.0, [self]
for v in queue:
    for child, slope in v.edges:
        child.grad += slope * v.grad
        if child not in queue:
            queue.append(child)
""")

FORWARD_MODE = """
class Value:
    def __init__(self, data, tangents=None):
        self.data, self.grad = data, 0
        self.tangents = {self: 1} if tangents is None else tangents
    def mix(self, other, data, a, b):
        mine, theirs = self.tangents, other.tangents
        return Value(data, {v: a * mine.get(v, 0) + b * theirs.get(v, 0) for v in mine | theirs})
    def __add__(self, other): return self.mix(other, self.data + other.data, 1, 1)
    def __mul__(self, other): return self.mix(other, self.data * other.data, other.data, self.data)
    def backward(self):
        for leaf, tangent in self.tangents.items():
            leaf.grad = tangent
"""


# A class for each operation, and only the leaves keep a gradient.
SUBCLASSES = """
class Expression:
    def __add__(a, b): return Result(a.data + b.data, [(a, 1), (b, 1)])
    def __mul__(a, b): return Result(a.data * b.data, [(a, b.data), (b, a.data)])
class Value(Expression):
    def __init__(self, data): self.data, self.grad = data, 0
    def backward(self, upstream=1): self.grad += upstream
class Result(Expression):
    def __init__(self, data, edges): self.data, self.edges = data, edges
    def backward(self, upstream=1):
        for operand, slope in self.edges: operand.backward(upstream * slope)
"""


def edit(source, *changes):
    """The source with each (old, new) made. An old text that is not there is an error."""
    for old, new in changes:
        assert old in source, old
        source = source.replace(old, new)
    return source


def load(source):
    names = {}
    exec(compile(source, "student.py", "exec"), names)
    return next(names[name] for name in ("Value", "Node", "Scalar") if name in names)


def _method(text):
    return ("    def backward(self):", f"    {text}\n    def backward(self):")


def _walk(text):
    return (
        "        order, seen = [], set()\n",
        f"        {text}\n        order, seen = [], set()\n",
    )


CORRECT = {
    "closures": CLOSURES,
    "stored slopes": SLOPES,
    "results of another class": SUBCLASSES,
    "arrays of one number": edit(
        FORWARD_MODE, ("= data, 0", "= __import__('numpy').atleast_1d(data), 0")
    ),
    "only Values as exponents": FORWARD_MODE
    + """    def __pow__(a, b):
        out = a.data ** b.data
        return a.mix(b, out, b.data * out / a.data, out * __import__('math').log(a.data))
""",
    "static backward": edit(CLOSURES, ("    def backward", "    @staticmethod\n    def backward")),
    "tape": TAPE,
    "tape that its user must clear": edit(TAPE, ("TAPE.clear()", "")),
    "counting users": COUNTING,
    "sum over paths": PATHS,
    "forward mode, no numbers": FORWARD_MODE,
    "zeroes first, and prints": edit(
        CLOSURES, ("visit(self)\n", "visit(self)\n        for v in order: v.grad = 0; print(v)\n")
    ),
    "single precision": edit(
        SLOPES, ("= data, 0.0, ()", "= __import__('numpy').float32(data), 0.0, ()")
    ),
    "equal by data, hashed by identity": edit(
        CLOSURES,
        _method("def __eq__(a, b): return a.data == b.data"),
        _method("__hash__ = object.__hash__"),
    ),
    "not come to reflection yet": edit(
        SLOPES, ("__r", "r"), ("__sub__", "sub"), ("__truediv__", "div")
    ),
    "no 2 - x and no 2 / x": edit(CLOSURES, ("__rsub__", "rsub"), ("__rtruediv__", "rdiv")),
    "whole exponents only": edit(
        SLOPES, ("(a, n): return", "(a, n): assert type(n) is int and n > 0; return")
    ),
    "activations with constants of their own": edit(
        CLOSURES,
        _method("def gelu(x): return x * (x * 1.702).sigmoid()"),
        _method("def swish(x): return x * (x * 2).sigmoid()"),
        _method("def elu(x): return x * 1 if x.data > 0 else (x.exp() - 1) * 0.5"),
    ),
    "relu without a node": edit(
        SLOPES,
        ("node(a.data, (a, 1)) if a.data >= 0 else node(0, (a, 0))", "[Value(0), a][a.data > 0]"),
    ),
}

# Other names for the same members. Each can be combined with any fault.
RENAMINGS = {
    "node": [
        ("Value", "Node"),
        (".data", ".value"),
        (".grad", ".gradient"),
        ("backward", "backprop"),
    ],
    "scalar": [
        ("Value", "Scalar"),
        (".data", ".val"),
        (".grad", "._grad"),
        ("backward", "backwards"),
    ],
    "backward is the rule": [("backward", "backprop"), (".rule", ".backward")],
    "rule is private": [("backward", "propagate"), (".rule", "._backward")],
    "read-only": [(".grad", "._grad"), _method("grad = property(lambda self: self._grad)")],
    "methods": [("def relu", "def ReLU"), ("def log", "def ln")],
    "label first": [
        ("self, data, children=()", "self, label, data, children=()"),
        ("Value(", "Value('v', "),
    ],
    "keywords only": [
        ("self, data, children", "self, *, data, children"),
        ("Value(", "Value(data="),
        (", (self,", ", children=(self,"),
    ],
    "function": [("    def backward(self):", "def backward(self):")],
}

OVERWRITE = ("grad += ", "grad = ")
SWAP = ("self.grad += other.data * out.grad", "self.grad += self.data * out.grad")
SWAP_TOO = ("other.grad += self.data * out.grad", "other.grad += other.data * out.grad")
UNLOWERED = ("** (n - 1)", "** n")
UNSEEDED = ("self.grad = 1.0", "pass")
UNREVERSED = ("reversed(order)", "order")
UNVISITED = ("if node not in seen:", "if True:")
OPEN_GATE = ("(self.data > 0)", "(out.data >= 0)")
TANH_OF_INPUT = ("1 - out.data ** 2", "1 - self.data ** 2")
TANH_ALONE = ("(1 - out.data ** 2) * out.grad", "1 - out.data ** 2")
RSUB_REVERSED = ("return -self + other", "return self - other")
TUPLE = ("set(children)", "children")
BY_DATA = _method(
    "def __eq__(a, b): return a.data == b.data\n    def __hash__(a): return hash(a.data)"
)
RECURSIVE = _walk(
    "def go(node): node.rule(); [go(child) for child in node.children]\n"
    "        self.grad = 1.0; return go(self)"
)


def _closures(*changes):
    return edit(CLOSURES, *changes)


# Each mistake, and engines that make it and no other.
FAULTY = {
    "overwritten_gradient": [
        _closures(OVERWRITE),
        _closures(("self.grad += other.data", "self.grad = other.data")),
        _closures(("other.grad += out.grad", "other.grad = out.grad")),
        _closures(("self.grad += (1 -", "self.grad = (1 -")),
        edit(SLOPES, OVERWRITE),
        edit(TAPE, OVERWRITE),
        edit(PATHS, OVERWRITE),
    ],
    "repeated_operand": [edit(SLOPES, ("out.edges = edges", "out.edges = dict(edges).items()"))],
    "missing_upstream": [
        _closures(TANH_ALONE),
        _closures((" * out.grad", "")),
        _closures(("+= out.grad\n", "+= 1\n")),
        _closures(("(1 - out.data ** 2) * out.grad", "1 - out.data ** 2 * out.grad")),
        _closures(("(self.data > 0) * out.grad", "self.data > 0")),
        _closures(("out.data * out.grad", "out.data * self.grad")),
        edit(SLOPES, ("slope * v.grad", "slope")),
        edit(PATHS, ("upstream * slope", "slope")),
    ],
    "swapped_partials": [
        _closures(SWAP, SWAP_TOO),
        _closures(SWAP),
        edit(TAPE, ("(a, b.data), (b, a.data)", "(a, a.data), (b, b.data)")),
    ],
    "node_for_number": [
        _closures(
            ("__radd__", "radd"),
            ("__rsub__", "rsub"),
            ("1 + self.exp()", "self.exp() + 1"),
            ("+= other.data * out", "+= other * out"),
        )
    ],
    "operands_unordered": [
        edit(
            SLOPES,
            (
                "(a, b.data), (b, a.data)",
                "*zip({a, b} if a is not b else (a, b), (b.data, a.data))",
            ),
        ),
    ],
    "exponent_not_lowered": [_closures(UNLOWERED), edit(COUNTING, UNLOWERED)],
    "input_for_output": [
        _closures(TANH_OF_INPUT),
        _closures(("+= out.data * out.grad", "+= self.data * out.grad")),
        edit(SLOPES, ("s * (1 - s)", "a.data * (1 - a.data)")),
    ],
    "output_for_input": [
        _closures(("out.grad / self.data", "out.grad / out.data")),
        _closures(("n * self.data", "n * out.data")),
        _closures(("1 - out.data ** 2", "1 - math.tanh(out.data) ** 2")),
    ],
    "wrong_gate": [
        _closures(OPEN_GATE),
        _closures(("(self.data > 0)", "(self.data < 0)")),
        _closures(("(self.data > 0)", "(out.grad > 0)")),
        _closures(("(self.data > 0)", "(self.grad > 0)")),
        _closures(("(self.data > 0)", "(self.data > 0 and out.grad > 0)")),
        _closures(("(self.data > 0)", "out.data")),
    ],
    "wrong_sign": [
        edit(SLOPES, ("(b, -1)", "(b, 1)")),
        edit(TAPE, ("(b, -a.data", "(b, a.data")),
        edit(COUNTING, ("-math.sin", "math.sin")),
        _closures(("1 - out.data", "1 + out.data")),
    ],
    "missing_local_slope": [_closures(("out.grad / self.data", "out.grad"))],
    "doubled_gradient": [
        _closures(("            node.rule()", "            node.rule(); node.rule()")),
        _closures(("            node.rule()", "            self.rule()")),
        _closures(
            _walk("def go(node): node.rule(); [go(child) for child in node.children]"),
            ("            node.rule()", "            go(node)"),
        ),
    ],
    "wrong_slope": [
        _closures(("+= n * self", "+= self")),
        _closures(("other.data * out.grad", "(self.data and out.data / self.data) * out.grad")),
        edit(SLOPES, ("else 0.2))", "else 0.01))")),
    ],
    "root_not_seeded": [
        _closures(UNSEEDED),
        edit(TAPE, UNSEEDED),
        edit(COUNTING, ("{self: 1.0}", "{self: 0.0}")),
        _closures(("self.grad = 1.0", "self.grad = 0.0")),
    ],
    "wrong_seed": [_closures(("self.grad = 1.0", "self.grad = self.data"))],
    "grad_not_zero": [_closures(("self.grad = 0.0", "self.grad = 1.0"))],
    "reseeded": [
        _closures(_walk("self.grad = 1; self.rule(); return [c.backward() for c in self.children]"))
    ],
    "rules_never_run": [_closures(("node.rule()", "node.rule")), _closures(_walk("return"))],
    "stops_early": [_closures(("set(children)", "()"))],
    "order_not_reversed": [
        _closures(UNREVERSED),
        edit(SLOPES, ("[::-1]", "")),
        edit(TAPE, ("reversed(TAPE)", "TAPE")),
    ],
    "no_visited_set": [
        _closures(UNVISITED),
        _closures(UNVISITED, TUPLE),
        edit(SLOPES, ("seen.add(id(v))", "")),
    ],
    "listed_twice": [
        _closures(("                order.append(node)", "            order.append(node)")),
        edit(
            SLOPES,
            (
                "    elif id(v) not in seen:",
                "    elif id(v) in seen: order.append(v)\n            else:",
            ),
        ),
    ],
    "plain_recursion": [
        _closures(RECURSIVE),
        _closures(RECURSIVE, TUPLE),
        _closures(
            _walk(
                "self.grad = self.grad or 1; self.rule(); "
                "return [c.backward() for c in self.children]"
            )
        ),
        edit(PATHS, ("upstream * slope", "self.grad * slope")),
    ],
    "wrong_order": [
        BREADTH_FIRST,
        _closures(("reversed(order)", "seen")),
        _closures(("reversed(order)", "sorted(order, key=id)")),
        _closures(
            ("order.append(node)", "pass"),
            ("seen.add(node)", "seen.add(node); order.insert(0, node)"),
        ),
    ],
    "rule_called": [
        _closures(("rule  # product", "rule()")),
        _closures(("out.rule = rule", "out.rule = rule()")),
        _closures(("out.rule = rule  # tanh", "rule()")),
    ],
    "rule_on_operand": [
        _closures(("out.rule = rule", "self.rule = rule")),
        _closures(("out.rule = rule  # sum", "self.rule = rule")),
    ],
    "operand_left_out": [
        _closures(("* other.data, (self, other)", "* other.data, (self,)")),
        _closures(("+ other.data, (self, other)", "+ other.data, (other,)")),
        _closures(("math.tanh(self.data), (self,)", "math.tanh(self.data)")),
        _closures(("visit(child)", "visit(child); break")),
        _closures(("self + -other", "self + -wrap(other).data")),
        edit(TAPE, ("(a, b.data), (b, a.data)", "(a, b.data)")),
    ],
    "graph_cut": [
        _closures(("return self * -1", "return Value(-self.data)")),
        _closures(("out.rule = rule  # tanh", "")),
        edit(SLOPES, ("node(math.cos(a.data), (a, -math.sin(a.data)))", "math.cos(a.data)")),
    ],
    "reversed_reflected": [
        _closures(RSUB_REVERSED),
        edit(SLOPES, ("def __rtruediv__(a, b): return Value(b) / a", "__rtruediv__ = __truediv__")),
    ],
    "missing_reflected": [
        _closures(("__rmul__", "__rmult__")),
        _closures(("__rmul__", "rmul"), ("self ** -1 * other", "other * self ** -1")),
    ],
    "hash_by_data": [
        _closures(BY_DATA),
        _closures(_method("def __eq__(a, b): return a.data == b.data")),
        edit(SLOPES, ("id(v)", "v.data")),
    ],
    "mutated_operand": [
        _closures(("return self * -1", "self.data = -self.data; return self")),
        _closures(("return out  # sum", "self.data = out.data; return out")),
        _closures(_method("def __iadd__(a, b): a.data += b.data; return a")),
    ],
    "unwrapped_constant": [
        _closures(("other = wrap(other)  # sum", "")),
        _closures(("other = wrap(other)", "")),
        edit(
            SLOPES, ("x if isinstance(x, Value) else Value(x)", "Value(x) if type(x) is int else x")
        ),
    ],
    "stale_state": [
        _closures(
            ("backward(self):", "backward(self, order=[]):"), ("order, seen = [],", "seen =")
        ),
        _closures(
            ("backward(self):", "backward(self, seen=set()):"),
            ("order, seen = [], set()", "order = []"),
        ),
    ],
    "wrong_in_combination": [_closures(("reversed(order)", "order[::-1][:20]"))],
    "wrong_value": [
        _closures(("self * other ** -1", "self * other")),
        _closures(_method("def gelu(self): return self")),
        _closures(_method("def gelu(self): return self * self.sigmoid()")),
        _closures(_method("def leaky_relu(self): return self * 1")),
        _closures(_method("def leaky_relu(self): return self.relu()")),
    ],
    "no_result": [_closures(("return out  # sum", ""))],
    "missing_operation": [
        _closures(("return self.exp() / (1 + self.exp())", "raise NotImplementedError")),
        *(_closures(("__mul__", typo)) for typo in ("__mult__", "_mul_", "__mul_", "__mlu__")),
        _closures(("__truediv__", "__div__")),
        "class Value:\n  def __init__(a, x): a.data, a.grad = x, 0\n  def backward(a): pass",
    ],
    "missing_interface": [
        CLOSURES.partition("    def backward")[0] + "def wrap(x): return x",
        _closures(("= 0.0\n", "= zero\n")),
        _closures((".rule", ".backward")),
    ],
    "raises": [
        _closures(("math.tanh", "tanh")),
        _closures(
            ("self.data ** n,", "self.data ** n if type(n) is int else power(self.data, n),")
        ),
        _closures(_walk("raise SystemExit")),
        _closures(("lambda: None", "None")),
    ],
    "endless_recursion": [
        _closures(("return -self + other", "return other - self")),
        _closures(("return self * -1", "return 0 - self")),
        _closures(UNVISITED, ("visit(child)", "visit(node)")),
    ],
    "endless_loop": [
        _closures(_walk("while True: pass")),
        _closures(
            _walk("while True:\n" + "            try: print(self.data)\n            except: pass")
        ),
        edit(SLOPES, ("stack.pop()", "stack[-1]")),
    ],
}

SEVERAL = [
    ([OVERWRITE, UNLOWERED], {"overwritten_gradient", "exponent_not_lowered"}),
    ([OPEN_GATE, UNSEEDED, UNVISITED], {"wrong_gate", "root_not_seeded", "no_visited_set"}),
    ([SWAP, TANH_ALONE, RECURSIVE], {"swapped_partials", "missing_upstream", "plain_recursion"}),
    ([UNREVERSED, TANH_OF_INPUT], {"order_not_reversed", "input_for_output"}),
    ([BY_DATA, SWAP], {"hash_by_data", "swapped_partials"}),
    (
        [BY_DATA, (" * out.grad", ""), ("+= out.grad\n", "+= 1\n")],
        {"hash_by_data", "missing_upstream"},
    ),
    ([UNREVERSED, OVERWRITE], {"order_not_reversed", "overwritten_gradient"}),
    ([BY_DATA, OPEN_GATE, RSUB_REVERSED], {"hash_by_data", "wrong_gate", "reversed_reflected"}),
    ([TANH_ALONE, ("1 - out.data", "1 - self.data")], {"missing_upstream", "input_for_output"}),
]
