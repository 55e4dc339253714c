"""Answers that students might give, and words of what each should be told.

A key is an exercise and a piece of its solved cell. Its entries are what might stand in that place.
"""

RIGHT = "Right."

# fmt: off
ANSWERS = {
    ("1.1", "4.97"): {
        "5 - 3 * 0.01": RIGHT, "5.03": "slope is negative", "2": "whole step", "4.7": "not by 0.1",
        "-0.03": "change in f. What", "-1.03": "not x itself", '"4.97"': "no quotes",
        "4,97": "no comma", "[4.97]": "one number", "None": "got None",
        **dict.fromkeys(["5", "8", "5.01", "4.997", "0.03", "-6.03"], "Find the change"),
    },
    ("1.2", "(f(x + h) - f(x)) / h"): {
        "(f(x + h) - f(x - h)) / (2 * h)": RIGHT, "(f(x) - f(x - h)) / h": RIGHT,
        "f(x + h) - f(x) / h": "Add brackets", "f(x + h) - f(x)": "change in the output",
        "(f(x + h) - f(x - h)) / h": "Twice", "(f(x + h) - f(x)) / (2 * h)": "Half",
        "(f(x + h) - f(x - h)) / 2 * h": "multiply by h", "(f(x + h) - f(x)) * h": "multiply by h",
        "(f(x + h) - f(x)) / x": "where it is", "(f(x + h) - f(x)) / (x + h)": "where it is",
        "(f(x) - f(x + h)) / h": "sign", "abs(f(x + h) - f(x)) / h": "sign",
        "h / (f(x + h) - f(x))": "Upside down", "f(x + h) / h": "twice", "f(x) / h": "twice",
        "(f(x + 1e-6) - f(x)) / 1e-6": "h that you are given", "(f(x + h) - f(x)) / dx": "NameError",
        "print((f(x + h) - f(x)) / h)": "`return` missing",
        **dict.fromkeys(["2 * x", "f(x + h)", "(f(x) + h - f(x)) / h", "f(h) / h"], "Call f at x"),
    },
    ("1.3", '= "c"'): {'= "(C)"': RIGHT, '= "A"': "16 digits", '= "b"': "divisor", "= 0": "one of"},
    ("1.4", '"a": 7'): {
        '"a": 2': "at a. Swapped", '"a": 1': "slope of a sum", '"a": 0.07': "Divide",
        '"a": 14': "product itself", '"a": 14.07': "after the nudge", '"a": 9': "Nudge only a",
    },
    ("1.4", '"b": 2'): {'"b": 7': "at b. Swapped", '"b": 0.02': "Divide", '"c": 2': "its keys"},
    ("1.5", "150"): {
        "35": "added", "30": "alone", "5": "∂u/∂x alone", "75": "is 2u", "225": "y itself",
        **dict.fromkeys(["6", "10", "15", "50", "450"], "each arrow's local slope"),
    },
    ("1.6", "24"): {
        "54": "through u. In y", "10": "multiply", "6": "∂u/∂x. Go on", "4": "Go back",
        "9": "through u. Find", "12": "through u. Find",
    },
    ("1.6", ": 9"): {": 4": "through v. In y", ": 1": "Go on", ": 36": "through v. Find"},
    ("1.6", "33"): {"216": "multiply?", "16.5": "in full", "24": "in full", "15": "in full"},
    ("1.7", '"d": -6'): {
        '"d": 6': "of d. Check the sign", '"d": -3': "d itself", '"d": 9': "E itself",
        '"d": 2': "of d. E = d²", '"d": -54': "of d. E = d²",
    },
    ("1.7", '"s": -6'): {'"s": 6': "belongs to t", '"s": 1': "alone", '"s": -42': "of s. s is"},
    ("1.7", '"b": -6'): {'"b": 6': "of b. It is used", '"b": -48': "of b. It", '"b": 1': "alone"},
    ("1.7", '"p": -6'): {'"p": 6': "of p. It is used", '"p": -24': "of p. It is used"},
    ("1.7", "-24"): {"-12": "other factor", "24": "sign", "4": "alone", "-6": "of w. w is used"},
    ("1.8", "2.24"): {
        "2 - 0.01 * -24": RIGHT, "1.76": "uphill", "26": "Scale", "0.24": "the step", "4.4": "not 0.1",
        "2.06": "which is -24", "2.48": "which is -24",
    },
    ("1.8", "-0.94"): {"-1.06": "at b. That is uphill", "0.94": "Start at -1", "5": "Scale"},

    ("2.1", "(self, other.data)"): {
        "(self, self.data)": "own data", "(self, other)": "plain number", "(self, 1.0)": "a sum",
        "(self, 7)": "only for 2 × 7", "(self, other.grad)": "still 0", "(other, other.data)": "One edge",
        "(self.data, other.data)": "Value itself", "(other.data, self)": "Value itself",
        "self, other.data": "each a pair", "(self, self.data * other.data)": "how fast",
    },
    ("2.1", "self.data * other.data"): {
        "self * other": "this very function", "self.data + other.data": "still a sum",
        "self.data * self.data": "15", "self.data * other": "TypeError",
    },
    ("2.1", "return Value("): {"Value(": "`return` missing", "return (": "new Value"},
    ("2.1", ", [(self, other.data), (other, self.data)]"): {
        "": "two edges", ", ((other, self.data), (self, other.data))": RIGHT,
    },
    ("2.2", "operand.grad += node.grad * slope"): {
        "operand.grad = operand.grad + slope * node.grad": RIGHT,
        "operand += node.grad * slope": "its .grad", "operand.grad += node * slope": "its .grad",
        "operand.grad = node.grad * slope": "wiped", "operand.grad += slope": "last link",
        "operand.grad += node.grad": "scaled", "operand.grad += node.grad + slope": "slopes add?",
        "operand.grad *= node.grad * slope": "nothing", "return node.grad * slope": "nothing",
        "operand.grad += operand.grad * slope": "nothing", "operand.grad -= node.grad * slope": "minus",
        "node.grad += operand.grad * slope": "finished", "operand.data += node.grad * slope": "alone",
        "operand.grad += node.data * slope": "node's data", "operand.grad += operand.data * slope": "operand's data",
        "operand.grad += node.grad * slope; return": "stop early",
        "operand.grad += node.grad * slope; pass_back(operand)": "one step only",
    },
    ("2.3", "= 3"): {"= 2": "ought", "= 4": "first visit", "= 1": "second time", "= 5": "Write down"},
    ("2.4", '["y", "b", "d", "a", "c"]'): {
        '"y, b, d, a, c"': RIGHT, 'list("ybdacx")': RIGHT, 'list("xybdac")': "nothing else",
        'list("ybda")': "once", '{"y", "b"}': "Give a list", "5": "Give a list",
    },
    ("2.5", "seen.add(node)"): {"pass": "twice", "seen.append(node)": "AttributeError"},
    ("2.5", "not in seen"): {"not in order": RIGHT, "in seen": "empty"},
    ("2.5", "node not in seen:\n            seen.add(node)"): {
        "node.data not in seen:\n            seen.add(node.data)": "same data",
        "node not in seen and node.edges:\n            seen.add(node)": "leaves are missing",
    },
    ("2.5", "operand, _"): {"operand": "is a pair", "_, operand": "the first"},
    ("2.5", "visit(operand)"): {
        "visit(node)": "every operand", "visit(operand); break": "every operand",
        "visit(operand); order.append(operand)": "twice",
    },
    ("2.5", "            order.append(node)"): {
        "            order.insert(0, node)": "before one of", "        order.append(node)": "twice",
        "                order.append(node)": "after the loop", "": "empty",
        "                order.append(operand)": "root is missing",
        "            order.append(node.data)": "nodes themselves",
    },
    ("2.6", "self.grad = 1.0"): {
        "self.grad += 1": RIGHT, "root.grad = 1": "NameError",
        **dict.fromkeys(["pass", "self.grad == 1", "grad = 1.0", "self.data = 1.0"], "still 0"),
        **dict.fromkeys(["self.grad = self.data", "self.grad = -1"], "with itself"),
    },
    ("2.6", "reversed(topological_order(self))"): {
        "topological_order(self)[::-1]": RIGHT, "topological_order(self)": "root first",
        "topological_order(self).reverse()": "Use reversed", "[self]": "every node",
        "self.topological_order()": "not a method", "reversed(topological_order)": "TypeError",
    },
    ("2.6", "pass_back(node)"): {
        "node.pass_back()": "not a method", "pass_back(self)": "each node", "pass_back": "Nothing came",
        "hasty_backward(node)": "no more", "node.backward()": "for ever",
        "return pass_back(node)": "every node", "node.grad = 1.0; pass_back(node)": "Only the root",
    },
    ("2.7", "self.data**n"): {
        "self.data ^ n": "not ^", "self**n": "recurses", "self.data * n": "wrong value",
        "n**self.data": "wrong value",
    },
    ("2.7", "n * self.data ** (n - 1)"): {
        "n * self.data**n": "not lowered", "n * self ** (n - 1)": "recurses",
        "n * self.data ** (m - 1)": "NameError",
        **dict.fromkeys(
            ["self.data ** (n - 1)", "n * self.data**n - 1", "2 * self.data"], "slope is wrong"
        ),
    },
    ("2.7", "(self, 1 - y**2)"): {
        "self, 1 - y**2": "list of pairs", "(y, 1 - y**2)": "starts with an operand", "": "lead back",
        "(self, 1 - self.data**2)": "from the input", "(self, y**2 - 1)": "wrong sign",
        "(self, (1 - y) ** 2)": "slope is wrong", "(self, y * (1 - y))": "slope is wrong",
    },
    ("2.7", "Value(y, [(self, 1 - y**2)])"): {
        "1 - y**2": "must be a Value", "Value(1 - y**2)": "wrong value",
    },
    ("2.8", "self + other * -1"): {
        "self + -1 * other": RIGHT, "self + -other": "no -x", "self - other": "recurses",
        "self + other": "wrong value", "(self + other) * -1": "wrong value",
        "Value(self.data - other.data)": "lead back", "self + as_value(other).data * -1": "left out",
    },
    ("2.8", "self * -1 + other"): {
        "other + self * -1": RIGHT, "subtract(self, other) * -1": RIGHT, "self - other": "reversed",
        "other - self": "recurses", "-self + other": "no -x",
    },

    ("3.1", "0.9 * 0.9 + 0.3 * 0.1 + 0.4 * 0.8"): {
        "1.16": RIGHT, "0.9 * 0.9 + 0.2 * 0.1 + 0.1 * 0.8": "leave x₁", "0.9 * 0.9": "share of x₁",
        "0.9 + 0.3 + 0.4": "sum of the weights", "0.42": "another unit", "1.2": "rounded too far",
        "sigmoid(1.16)": "squashed already", "0.9 * 0.9 + 0.4 * 0.1 + 0.3 * 0.8": "a1. Multiply",
    },
    ("3.1", "sigmoid(a1)"): {
        "0.761": RIGHT, "0.76": RIGHT, "1 / (1 + math.exp(-a1))": RIGHT, "0.8": "rounded too far",
        "0.687": "h1. It is the sigmoid of 1.160", "a1": "h1. That is still the sum",
        "1 / (1 + math.exp(a1))": "minus the sum", "1 / 1 + math.exp(-a1)": "brackets",
        "1 / (1 - math.exp(-a1))": "1 plus", "math.tanh(a1)": "h1. It is the sigmoid",
    },
    ("3.1", "0.3 * h1 + 0.7 * 0.603 + 0.5 * 0.650"): {
        "0.975": RIGHT, "0.3 * a1 + 0.7 * 0.42 + 0.5 * 0.62": "not their sums", "0.3 * h1": "share",
        "0.3 * a1 + 0.7 * 0.603 + 0.5 * 0.650": "not their sums", "0.98": "rounded too far",
        "0.3 * 0.9 + 0.7 * 0.1 + 0.5 * 0.8": "not the inputs", "0.889": "That is z₂",
        "0.3 * h1 + 0.5 * 0.603 + 0.7 * 0.650": "z1. Multiply",
    },
    ("3.1", "sigmoid(z1)"): {"z1": "o1. That is still", "sigmoid(h1)": "sigmoid of 0.975"},
    ("3.2", '= "b"'): {'= "a"': "raises z₁", '= "c"': "Signs are enough", '= "lower"': "one of"},
    ("3.3", "2 * (0.726 - 0.01)"): {
        "1.43": RIGHT, "0.726 - 0.01": "factor of 2", "2 * (0.01 - 0.726)": "sign",
        "(0.726 - 0.01) ** 2": "squared miss", "2 * 0.726 - 0.01": "brackets", "2 * 0.726": "left out",
        "2 * (0.726 - 0.99)": "second output", "2 * (0.726 - 0.01) + 2 * (0.709 - 0.99)": "second square",
        "2 * (0.726 - 0.1)": "grad_o1. Only", "0.592": "grad_o1. Only", "1.4": "rounded too far",
    },
    ("3.3", "grad_o1 * 0.726 * (1 - 0.726)"): {
        "0.285": RIGHT, "1.43 * 0.199": RIGHT, "0.726 * (1 - 0.726)": "alone", "grad_o1": "left out",
        "grad_o1 * 0.976 * (1 - 0.976)": "not of its sum", "grad_o1 * 0.726": "two factors",
        "grad_o1 + 0.199": "multiply",
        # Two slips that give the same number, so neither may be named.
        "grad_o1 * sigmoid(0.726) * (1 - sigmoid(0.726))": "at the output o₁",
        "grad_o1 * 0.726 * 1 - 0.726": "at the output o₁",
        "grad_o1 * 0.761 * (1 - 0.761)": "at the output o₁",
    },
    ("3.3", "grad_z1 * 0.761"): {
        "0.217": RIGHT, "grad_z1 * 0.3": "other factor", "grad_z1 * 1.16": "not the sum", "0.761": "alone",
        "grad_z1": "left out", "grad_o1 * 0.761": "line above by its", "grad_z1 * 0.9": "line above by its",
    },
    ("3.4", '= "b"'): {'= "a"': "two signs", '= "c"': "Every path"},
    ("3.5", "0.285 * 0.3 + -0.116 * 0.6"): {
        "0.016": RIGHT, "0.0157": RIGHT, "0.285 * 0.3": "z₂ is left out", "-0.116 * 0.6": "z₁ is left out",
        "0.285 * 0.3 - 0.116 * 0.7": "from h₂ to z₁", "0.285 * 0.3 - 0.116 * 0.2": "leaves h₃",
        "0.285 * 0.3 + 0.116 * 0.6": "sign of the share", "0.285 * 0.6 - 0.116 * 0.3": "swapped",
        "0.285 - 0.116": "through a weight", "0.285 * 0.3 * -0.116 * 0.6": "they add",
        "0.02": "rounded too far", "0.285 * 0.3 - 0.116 * 0.5": "grad_h1. Add two",
        "0.004": "grad_h1", "0.005": "grad_h1. Add two",
    },
    ("3.5", "grad_h1 * 0.761 * (1 - 0.761)"): {
        "0.003": RIGHT, "0.0029": RIGHT, "0.002": "grad_a1. Multiply", "grad_h1": "left out",
        "0.761 * (1 - 0.761)": "alone", "grad_h1 * 1.16 * (1 - 1.16)": "not of its sum",
        "grad_h1 * 0.726 * (1 - 0.726)": "at the output h₁", "0": "grad_a1. Multiply",
        "grad_h1 * 0.761 * 1 - 0.761": "brackets",
        "grad_h1 * sigmoid(0.761) * (1 - sigmoid(0.761))": "squashed already",
    },
    ("3.5", "grad_a1 * 0.9"): {
        "0.0026": RIGHT, "0.003": "three figures", "grad_a1": "left out", "grad_a1 * 0.761": "not h₁",
        "0.00274": "W11. Multiply",
        **dict.fromkeys(["0.001", "0", "grad_a1 * 0.8", "grad_h1 * 0.9", "-0.0026"], "W11. Multiply"),
    },
    ("3.5", 'grad_a1, "W11": grad_W11'): {
        '0.003, "W11": 0.0027': RIGHT, '0.003, "W11": 0.0026': RIGHT, '0.003, "W11": 0.003': "W11. Multiply",
        '0.0028, "W11": 0.0028': "left out", '0.0027, "W11": 0.0027': "first slip is in grad_a1",
    },
    ("3.6", '3, "ruinous": 6'): {
        '6, "ruinous": 3': "Those are the lines", '3, "ruinous": 7': "7 is sound",
        '4, "ruinous": 6': "4 has no slip", '6, "ruinous": 6': "one of the two", '1.437, "ruinous": 6': "1 to 8",
    },
    ("3.7", "(error_with(0.9 + 1e-6) - error_with(0.9)) / 1e-6"): {
        "0.0026": RIGHT, "0.003": RIGHT, "(error_with(0.91) - error_with(0.9)) / 0.01": RIGHT,
        "(error_with(0.901) - error_with(0.899)) / 0.002": RIGHT, "error_with(0.9)": "error itself",
        "(error_with(0.901) - error_with(0.899)) / 0.001": "Twice", "0.01022": "article's claim",
        "(error_with(0.9) - error_with(0.901)) / 0.001": "sign",
        "error_with(0.901) - error_with(0.9) / 0.001": "brackets",
        "0.001 / (error_with(0.901) - error_with(0.9))": "Upside down",
        "error_with(0.901) - error_with(0.9)": "Divide the change", "0.001": "Divide the change",
        "(error_with(1.9) - error_with(0.9)) / 1": "about 1e-6",
        "(error_with(0.9 + 1e-20) - error_with(0.9)) / 1e-20": "about 1e-6",
    },
    ("3.8", "0.3 - 0.5 * 0.217"): {
        "0.192": RIGHT, "0.19": RIGHT, "0.2": "rounded too far", "0.3 + 0.5 * 0.217": "uphill",
        "0.3 - 0.217": "Scale", "0.5 * 0.217": "size of the step", "0.3 - 0.5 * 0.285": "gradient of z₁",
        "0.3 - 0.5 * 0.00257": "Start at 0.3", "0.9 - 0.5 * 0.217": "Start at 0.3",
    },

    ("4.1", "0.1"): {
        "1 / 10": RIGHT, "5": "value at 25", "0": "does depend", "0.2": "as a factor", "10": "other way",
        **dict.fromkeys(["2.5", "0.5", "50", "-0.1"], "rule for a power"),
    },
    ("4.2", "degrees + 10 * grad(distance)(degrees)"): {
        "degrees + 5 * grad(distance)(degrees)": RIGHT, "degrees": "never moved",
        "degrees - 10 * grad(distance)(degrees)": "downhill", "degrees + grad(distance)(degrees)": "slowly",
        "degrees + 10 * grad(distance)(20)": "afresh", "10 * grad(distance)(degrees)": "replaced",
        "degrees + 10": "ended at 320°", "degrees + 0.1 * grad(distance)(degrees)": "10 times the slope",
        "degrees + 10 * distance(degrees)": "10 times the slope",
        "degrees + 10 * grad(distance(degrees))": "TypeError",
    },
    ("4.3", '"left": 1'): {'"left": 2': "0.9", '"left": -1': "plain x", '"left": 0': "plain x"},
    ("4.3", '"right": 2'): {'"right": 1': "1.1", '"right": 1.21': "x * x"},
    ("4.4", '"smooth"'): {'"kink"': "relu(x) ** 2", '"jump"': "relu(x) ** 2", '"yes"': "'yes'"},
    ("4.4", '+ x": "kink"'): {'+ x": "smooth"': "at relu(x) + x"},
    ("4.4", ')": "kink"'): {')": "jump"': "at x * floor(x)", ')": "smooth"': "at x * floor(x)"},
    ("4.4", '"jump"'): {'"kink"': "at x + floor(x)"},
    ("4.5", '"true": 1'): {
        '"true": None': "does have a slope", '"true": "undefined"': "does have a slope",
        '"true": 2': "only one of", '"true": 0': "true slope: it gives 3",
    },
    ("4.5", '"backward": 0'): {'"backward": 1': "two relus", '"backward": 2': "two paths"},
    ("4.6", "sum(xs)"): {
        "sum(x for x in xs)": RIGHT, "sum(xs).data": "still wrong", "sum(xs) * 2": "value has changed",
        "sum(Value(x.data) for x in xs)": "still wrong",
    },
    ("4.6", "variance / mean"): {"variance / mean.data": "still wrong", "(variance / mean).data": "plain"},
    ("4.7", "1 / (3 * y**2)"): {
        "y / (3 * x)": RIGHT, "abs(x) ** (-2 / 3) / 3": RIGHT, "3 * y**2": "Turn the exchange",
        "1 / (3 * x**2)": "input x", "1 / y**2": "factor is missing", "1 / (3 * y)": "a square",
        "1 / 3 * y**2": "on top", "x ** (2 / 3) / 3": "on top", "x ** (-2 / 3) / 3": "negative x",
        "1 / (3 * y * abs(y))": "not at x = -8", "1 / (6 * y)": "At x = 125", "1 / 3": "At x = 125",
    },
    ("4.8", '= "c"'): {'= "a"': "a millionth", '= "b"': "between its jumps"},
    ("4.9", "distance(degrees) - metres"): {
        "metres - distance(degrees)": RIGHT, "distance(degrees) / metres - 1": RIGHT,
        "distance(degrees) == metres": "write a - b", "distance(degrees) < metres": "0 at the root",
        "distance(degrees) - 30": "lands at 30.0 m", "degrees - metres": "Aimed at 23 m",
        "distance(degrees) - metres.data": "cut the graph", "distance - metres": "TypeError",
        **dict.fromkeys(
            ["distance(degrees)", "(distance(degrees) - metres) ** 2", "abs(distance(degrees) - metres)",
             "distance(metres) - degrees"],
            "changes its sign",
        ),
    },

    ("5.1", "weight.grad = 0.0"): {"model.zero_grad()": RIGHT, "pass": "step before", "error.grad = 0": "step before"},
    ("5.1", "error.backward()"): {
        "pass": "did not move", "error.backward": "did not move", "error.backward(); model.zero_grad()": "did not move",
        "    error.backward()": "backward() once", "model.backward()": "AttributeError",
    },
    ("5.1", "weight.data -= rate * weight.grad"): {
        "weight.data += rate * weight.grad": "uphill", "weight -= rate * weight.grad": "did not move",
        "weight.data -= weight.grad": "Scale", "weight.data = -rate * weight.grad": "replaced",
        "weight.data -= 0.05 * weight.grad": "by `rate` times", "weight.data -= 0.1 * weight.grad": "by `rate` times",
        "weight.data -= rate * error.grad": "by `rate` times", "weight.grad -= rate * weight.data": "did not move",
        "weight.data -= rate * weight.grad; model.zero_grad()": "did not move",
        "weight.data = weight - rate * weight.grad": "plain number",
    },
    ("5.2", "0.5"): {"1": "is 2. Where", "2": "For one step", "0.25": "For one step"},
    ("5.2", ": 1}"): {": 2}": "to -3", ": 0.5}": "To bounce", ": -1}": "To bounce"},
    ("5.3", "18"): {"6": "one pass", "216": "not multiplied", "36": "new graph", "27": "stays 3", "12": "stays 3"},
    ("5.4", "0.25**5"): {
        "0.001": RIGHT, "1 / 1024": RIGHT, "0.25": "one sigmoid", "0.25 * 5": "add?", "0.25 / 5": "scales",
        "0.5**5": "output at 0", "1": "largest output", "0.25**4": "four", "0": "steepest", "0.2**5": "steepest",
    },
    ("5.5", '"tanh", init="xavier"'): {
        '"relu", init="he"': RIGHT, '"tanh", init="he"': "Make them smaller",
        '"relu", init="xavier"': "must be larger", '"leaky_relu", init="xavier"': "must be larger",
        '"sigmoid", init="he"': "Which activation", '"linear", init="he"': "Keep a bend",
        '"relu", init=lambda *_: -1.0': "No gradient",
    },
    ("5.5", "[6] * 8"): {"[6] * 2": "nine layers"},
    ("5.6", "[2, 4]"): {"4, 2": RIGHT, "2": "a list", "[2, 4, 5]": "1 to 4", '["2", "4"]': "no quotes"},
    ("5.7", '= "b"'): {'= "a"': "differ", '= "c"': "gradients of 0"},
    ("5.8", '"no zero_grad"'): {'"No zero grad()"': RIGHT, '"rate too large"': "again at A", '"momentum"': "one of"},
    ("5.8", '"dead units"'): {'"dead_units"': RIGHT, '"rate too large"': "After its spike"},
    ("5.8", '"rate too small"'): {'"dead units"': "again at C"},
    ("5.8", '"rate too large"'): {'"no zero_grad"': "again at D"},
    ("5.9", "0.9 * old + 0.1 * new"): {
        "0.95 * old + 0.05 * new": RIGHT, "old + 0.1 * new": RIGHT, "old": "never hears", "new": "What slope",
        "(old + new) / 2": "What slope", "0.1 * old + 0.9 * new": "What slope", "2 * old + new": "explodes",
        "print(old)": "`return` missing",
    },

    ("6.1", "= 3"): {"= 4": "Try to draw", "= 2": "do better", "= 1": "count the cases", "= 0.75": "count the"},
    ("6.2", "+ -1"): {"+ 0": "just one input", "+ 1": "just one input", "+ -2": "too low", "+ -1.5": "cancel all"},
    ("6.2", "-2"): {"-1": "cancel all", "2": "cancel all", "-3": "is -1, not 0"},
    ("6.2", "1 * h1"): {"2 * h1": "is 2, not 1", "0.5 * h1": "is 0.5, not 1"},
    ("6.3", "56"): {"8": "gets wrong", "32": "Far fewer", "87.5": "right share", "58": "first three", "0": "first three"},
    ("6.4", "1, 2, 4"): {"-5, 0.5, 3": RIGHT, "0.1, 0.2, 0.3": "not symmetric", "1, 1, 1": "not symmetric"},
    ("6.5", '= "c"'): {'= "a"': "only rises", '= "b"': "all six"},
    ("6.6", '= "b"'): {'= "a"': "four people", '= "c"': "by heart"},
    ("6.7", 'family_trees.features(relatives)["nationality"].unit'): {
        "0": "1 to 6", "[1, 4]": "one number",
        'family_trees.features(relatives)["generation"].unit': "differs most between",
    },
    ("6.7", '["generation"].unit'): {'["nationality"].unit': "number in brackets"},
    ("6.7", 'family_trees.features(relatives)["generation"].unit'): {
        # The least clear of the units whose weights are mostly the generation's.
        'min((s, n) for n, s in enumerate(family_trees.shares(relatives, "generation"), 1) if s > 0.5)[1]': RIGHT,
    },
    ("6.8", "12"): {"4": "rule 2", "8": "last state", "7": "added the three", "64": "multiply", "6": "three paths"},

    ("7.1", "100 * (784 + 784 + 1)"): {
        "156_900": RIGHT, "156,900": "no comma", "100 * 784": "the products", "100 * 784 * 2": "too few",
        "100 * (784 + 783)": "bias takes", "100 * (784 + 785 + 1)": "too many", "1569": "one unit",
        "100 * 785": "Count one unit", "100 * (3 * 784 + 2)": "there already",
    },
    ("7.2", "np.outer(grad_z, x)"): {
        "np.outer(x, grad_z).T": RIGHT, "np.outer(x, grad_z)": "transposed", "grad_z * x": "grad_W = grad_z * x",
        "grad_z @ x": "do not fit", "np.outer(grad_z, W)": "has shape (2, 6)", "W * x": "just grad_z[i]",
        "np.outer(W @ x, x)": "just grad_z[i]",
    },
    ("7.2", "W.T @ grad_z"): {
        "grad_z @ W": RIGHT, "W @ grad_z": "grad_x = W @ grad_z", "W.T * grad_z": "must be added",
        "W @ x": "has shape (2,)", "W.T @ (W @ x)": "sum of grad_z[i]",
    },
    ("7.3", "grad_h * (1 - h**2)"): {
        "1 - h**2": "from above", "grad_h * (1 - np.tanh(h) ** 2)": "already", "grad_h * h * (1 - h)": "sigmoid",
        "grad_h * 1 - h**2": "brackets", "1 - h**2 * grad_h": "brackets", "grad_h * (1 - h) ** 2": "Only h",
        "grad_h @ (1 - h**2)": "entry by entry", "np.outer(grad_h, 1 - h**2)": "entry by entry",
        "1 - grad_h**2": "lesson 2", "grad_h * h": "lesson 2",
    },
    ("7.4", "@jit"): {"": "write @jit", "jit": "write @jit"},
    ("7.4", "def step():"): {"def step(rate):": "TypeError"},
    ("7.4", "error.backward()"): {
        "pass": "No weight moved", "error.backward(); print(error.data)": "uses print()",
    },
    ("7.4", "weight.grad = 0.0"): {"pass": "set back to 0", "weight.grad = 0": RIGHT},
    ("7.4", "-= 0.1"): {"+= 0.1": "as it is", "-= 0.05": "as it is"},
    ("7.4", "return error.data"): {
        "return float(error.data)": RIGHT, "pass": "`return` missing", "return error": "plain number",
        "print(); return error.data\nimport pytest; pytest.warns(RuntimeWarning, step)": "uses print()",
        "return weight.data": "Return error.data", "    return error.data": "at the very end",
    },
    ("7.5", "where(abs(miss) < 1, 0.5 * miss**2, abs(miss) - 0.5)"): {
        "huber_with_if(miss)": "still branches", "where(abs(miss) < 1)": "TypeError",
        "0.5 * miss**2 if abs(miss) < 1 else abs(miss) - 0.5": "still branches",
        "where(abs(miss) >= 1, abs(miss) - 0.5, miss * miss / 2)": RIGHT,
    },
    ("7.5", "where(abs(miss) < 1"): {
        "np.where(abs(miss) < 1": RIGHT, "where(miss**2 < 1": RIGHT, "where(miss < 1": "Test its size",
        "where(-1 < miss < 1": "hide an `if`", "where(miss > -1 and miss < 1": "hide an `if`",
        "where(abs(miss) > 1": "wrong side",
    },
    ("7.5", "**2, abs(miss) - 0.5)"): {"**2, miss - 0.5)": "At -2 it should", ", abs(miss) - 0.5)": "At 0.5"},
    ("7.6", '"weights": (100, 784)'): {'"weights": [100, 784]': RIGHT, '"weights": (784, 100)': "row for each unit", '"weights": 78400': "in brackets"},
    ("7.6", "(32, 100)"): {"(100, 32)": "row for each image", "(32, 784)": "number for each unit"},
    ("7.6", 'the weights": (100, 784)'): {
        'the weights": (32, 100, 784)': "paths meet", 'the weights": (784, 100)': "belongs to",
        'the weights": (32, 100)': "belongs to",
    },
    ("7.7", '"optimizer.step()",'): {"": "all four", '"optimizer.step()", "optimizer.step()"': "all four"},
}
# fmt: on
