"""The checks of lesson 5. Reading them spoils the exercises."""

from statistics import fmean
from typing import Any

import nn
from course.checking import exercise
from course.hints import as_float, choice, entries, number, require, returned
from nn.classics import moons

X, Y = moons.cases(40)


def patients() -> dict[str, list[float]]:
    """The errors of four real runs, each with one thing wrong."""

    def run(rate: float, reset: bool = True, activation: str = "relu") -> list[float]:
        model, errors = nn.MLP(2, [8, 1], activation=activation, seed=0), []
        optimizer = nn.SGD(model.parameters(), lr=rate)
        for _ in range(40):
            error = sum(nn.sse(model(x), target) for x, target in zip(X, Y)) / len(X)
            if reset:
                optimizer.zero_grad()
            error.backward()
            optimizer.step()
            errors.append(error.data)
        return errors

    return {
        "A": run(0.005, reset=False),
        "B": run(0.8),
        "C": run(0.0005),
        "D": run(0.6, activation="tanh"),
    }


@exercise("5.1")
def one_step(step: Any, mean_error: Any) -> str:
    model, twin = (nn.MLP(2, [2, 1], activation="tanh", seed=1) for _ in range(2))
    for turn, rate in enumerate([0.13, 0.07]):
        stale = [weight.grad for weight in twin.parameters()]
        twin.zero_grad()
        mean_error(twin).backward()
        step(model, rate)
        for weight, old, earlier in zip(model.parameters(), twin.parameters(), stale):
            require(isinstance(weight.data, float), "A weight's data must stay a plain number.")
            slips = {
                old.data: "A weight did not move. Call backward(), change each weight's .data, "
                "and do not clear the gradients between the two.",
                old.data + rate * old.grad: "That is uphill: the gradient points to more error.",
                old.data - old.grad: "Scale the step by the rate.",
                -rate * old.grad: "The step has replaced the weight. It should only move it.",
            }
            if turn:
                slips[old.data - rate * (old.grad + earlier)] = (
                    "The first step is right, and the second is not. backward() adds to each "
                    "weight's grad. What is still in there from the step before?"
                )
            otherwise = "Call backward() once. Then move each weight by `rate` times its gradient."
            number(weight, old.data - rate * old.grad, slips, otherwise)
            old.data = weight.data
    return "Clear, backward, move. The largest networks are trained by this same loop."


@exercise("5.2")
def two_rates(rates: Any) -> str:
    once, for_ever = entries(rates, "one step", "for ever")
    slips = {1: "For one step: the gradient at w = 1 is 2. Where does a rate of 1 land?"}
    number(once, 0.5, slips, "For one step, solve 1 - rate × 2 = 0.")
    slips = {2: "To bounce, w must go from 1 to -1. A rate of 2 takes it to -3."}
    number(for_ever, 1, slips, "To bounce, the step must take w from 1 to -1.")
    return "Each step multiplies w by 1 - 2 × rate. Above a rate of 1, that makes it grow."


@exercise("5.3")
def three_passes(prediction: Any) -> str:
    slips = {
        6: "That is one pass. Recall your pass_back: does it set a gradient, or add to it?",
        216: "Gradients are added to, not multiplied.",
        36: "Each pass builds a new graph, and sends back the same amount.",
    }
    number(prediction, 18, slips, "w stays 3. What does each pass do to w.grad?")
    return "The += that adds up paths cannot tell a new path from a new step. You must clear it."


@exercise("5.4")
def five_sigmoids(at_most: Any) -> str:
    slips = {
        0.25: "That is after one sigmoid. There are five.",
        1.25: "Along a path, do slopes add?",
        0.05: "Each sigmoid scales what the last one let through.",
        0.5**5: "0.5 is the sigmoid's output at 0. You need its slope there.",
        0.25**4: "That is four sigmoids. Each of the five has a slope.",
        1: "1 is the sigmoid's largest output. You need its largest slope.",
    }
    number(at_most, 0.25**5, slips, "Find the sigmoid's steepest slope, and use rule 1.", 0.03)
    return "A thousandth, at best. With ten sigmoids it is a millionth."


@exercise("5.5")
def let_it_through(model: Any) -> str:
    require(len(model.layers) >= 9, "A shallow network is the easy way out. Keep nine layers.")
    activation = model.layers[0].neurons[0].activation
    require(activation != "linear", "Linear layers add up to one linear layer. Keep a bend.")
    first, *_, last = (layer.weight_rms for layer in nn.gradient_flow(model, X, Y))
    require(first and last, "No gradient gets through at all: some layer is off for every case.")
    shortfall = f"The first layer gets {first / last:.2g} of the last's."
    require(first >= 0.1 * last, f"{shortfall} {_advice(model, activation)}")
    return "Now the gradient reaches the first layer. Deep networks depend on that."


def _advice(model: Any, activation: Any) -> str:
    """It goes by the size that the weights have, whichever `init` gave it."""
    units = [unit for layer in model.layers[1:-1] for unit in layer.neurons]
    gain = fmean(sum(w.data**2 for w in unit.w) for unit in units)  # 1 for xavier, 2 for he
    if activation not in ("tanh", "relu", "leaky_relu"):
        return "Which activation has a slope of 1 where most sums lie?"
    if activation == "tanh" and gain > 1.4:
        return "Large weights push the sums out to where tanh is flat. Make them smaller."
    if activation == "tanh" and gain < 0.7:
        return "Each layer's weights shrink the gradient. Make them larger."
    if activation != "tanh" and gain < 1.4:
        return "relu is off half the time. The weights must be larger to make up for that."
    return "The activation and the weights' size suit each other. Try another seed."


@exercise("5.6")
def find_the_dead(dead: Any) -> str:
    require(isinstance(dead, list | tuple | set), "Give a list of numbers, such as [1, 3].")
    units = set(map(as_float, dead))
    require(units <= {1, 2, 3, 4}, "The units are numbered from 1 to 4.")
    require(1 not in units, "Try unit 1 at x₁ = 1, x₂ = 0. One case is enough to keep it alive.")
    require(3 not in units, "Negative weights do not kill. Try unit 3 at x₁ = x₂ = 0.")
    require(units == {2, 4}, "There is more. Which inputs make a unit's sum largest? Is it on?")
    return "At best their sums are -1 and -0.5. No case can reach them, so none can mend them."


@exercise("5.7")
def all_alike(prediction: Any) -> str:
    hints = {
        "a": "What could make two units differ? Compare the gradients that they get.",
        "c": "That would need gradients of 0. The error is not 0, and nor is any slope.",
    }
    choice(prediction, "b", hints)
    return "Equal units get equal gradients and take equal steps. The layer is worth one unit."


@exercise("5.8")
def diagnose(diagnoses: Any) -> str:
    cases = {
        "A": ("no zero_grad", "It turns round smoothly, over many steps, as if it had weight."),
        "B": ("dead units", "After its spike it lies flat, at the error of a constant guess."),
        "C": ("rate too small", "It falls at every step, and has a long way to go."),
        "D": ("rate too large", "Read the scale. Each step overshoots more than the last."),
    }
    illnesses = {illness for illness, _ in cases.values()}
    for given, (name, (right, hint)) in zip(entries(diagnoses, *cases), cases.items()):
        choice(given, right, dict.fromkeys(illnesses - {right}, f"Look again at {name}. {hint}"))
    return "B's units died of too large a rate: see the spike. Always plot the error."


@exercise("5.9")
def way_round(blend: Any, through_time: Any) -> str:
    differs = as_float(returned(blend(0.3, 0.5))) != as_float(blend(0.3, -0.5))
    require(differs, "That state never hears of the inputs. Let some of `new` in.")
    _, first, *_, last = (step.signal_rms for step in through_time(blend))
    share = f"The first step gets {first / last:.2g} times the last's gradient."
    require(first >= 0.1 * last, f"{share} What slope must each step have for `old`?")
    require(first <= 10 * last, f"{share} Now it explodes: each step makes it larger.")
    return "That path has a slope near 1. An LSTM or a GRU learns how much to keep, step by step."
