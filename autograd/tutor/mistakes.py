"""The mistakes that `check_engine` can name: what went wrong, and a hint that is not the answer."""

MISTAKES: dict[str, tuple[str, str]] = {
    # The class and its forward pass
    "missing_interface": (
        "The class lacks something that every engine needs",
        "An engine is built from one number, and has .data, .grad and backward().",
    ),
    "missing_operation": (
        "An operation is not written yet",
        "Start from one that works. What must it compute, and what must it remember?",
    ),
    "no_result": (
        "An operation returns None",
        "The new node is built, perhaps. Does the caller ever get it?",
    ),
    "wrong_value": (
        "The forward pass computes a wrong value",
        "Leave gradients aside: work out the result on paper, and compare it with your formula.",
    ),
    "mutated_operand": (
        "An operand is mutated: its data changes",
        "An operand may be used again later. Where should a result be kept?",
    ),
    "unwrapped_constant": (
        "A plain constant is not wrapped",
        "The other operand is not always a Value. What does your method assume that it has?",
    ),
    "missing_reflected": (
        "A reflected operator is missing",
        "A number on the left does not know your class. Which method does Python try next?",
    ),
    "reversed_reflected": (
        "A reflected operator has its operands reversed",
        "When Python calls a reflected method, on which side of the operator did self stand?",
    ),
    # One operation's rule
    "graph_cut": (
        "An operation cuts the graph: no gradient comes back through it",
        "What does the result remember of where it came from, and is a rule attached to it?",
    ),
    "rule_called": (
        "A rule is called during the forward pass instead of being stored",
        "When is the result's gradient known? Compare what `f` and `f()` mean in Python.",
    ),
    "rule_on_operand": (
        "A rule is attached to an operand, where the next operation replaces it",
        "An operand may have many results, but a result comes from one operation. Which of them "
        "should keep the rule?",
    ),
    "operand_left_out": (
        "An operand is left out of the graph",
        "Every operand needs its share of the gradient, and backward() must be able to find it. "
        "Which ones does the result remember?",
    ),
    "node_for_number": (
        "A rule computes with a node where it needs that node's number",
        "A gradient is a plain number. Which factor in that line is not?",
    ),
    "operands_unordered": (
        "The operands change places from one run to the next",
        "The rule must know which operand stood on the left. Does the place where you keep them "
        "have an order?",
    ),
    "swapped_partials": (
        "The partial derivatives are swapped",
        "Nudge only the left operand a little. What decides how far the result moves?",
    ),
    "wrong_sign": (
        "A slope has a wrong sign",
        "Raise that operand a little. Which way does the result move? Follow each minus through "
        "your derivative.",
    ),
    "exponent_not_lowered": (
        "The exponent is not lowered in the slope of a power",
        "Differentiate x * x * x by the product rule. How many factors of x does each term keep?",
    ),
    "input_for_output": (
        "A slope is taken from the input where the output was meant",
        "The formula has the right shape. Which quantity did its letter stand for when you "
        "derived it?",
    ),
    "output_for_input": (
        "A slope is taken from the output where the input was meant",
        "The formula has the right shape. At which point should a derivative be evaluated?",
    ),
    "wrong_gate": (
        "The gate in relu is wrong",
        "Sketch relu. Where is it flat, how steep is it elsewhere, and which number tells you "
        "the side that you are on?",
    ),
    "missing_local_slope": (
        "The gradient is passed on unchanged, without the local slope",
        "The chain rule has two factors. Which of them belongs to this operation?",
    ),
    "doubled_gradient": (
        "A gradient is two or three times what it should be",
        "Is there a stray factor, or does the same rule run more than once?",
    ),
    "wrong_slope": (
        "A local slope is wrong",
        "Estimate it as (f(x + h) - f(x)) / h with a small h, and compare that with your formula.",
    ),
    "missing_upstream": (
        "The upstream gradient is missing from a rule, or not multiplied in",
        "A rule is not always the last step. How does it take account of what is done with its "
        "result afterwards?",
    ),
    "overwritten_gradient": (
        "A gradient is overwritten where it should accumulate",
        "This Value is used twice, so two contributions reach it. What becomes of the first?",
    ),
    "repeated_operand": (
        "An operand that stands on both sides is counted wrongly",
        "One node, but two edges. Can the container that holds the operands keep both?",
    ),
    # backward() as a whole
    "grad_not_zero": (
        "A new Value's gradient does not start at zero",
        "Contributions are added to it. What should it hold before the first one arrives?",
    ),
    "root_not_seeded": (
        "The root's gradient is not seeded",
        "Every rule multiplies by the gradient from above. What is the derivative of the result "
        "with respect to itself, and who sets it, and when?",
    ),
    "wrong_seed": (
        "The root's gradient is seeded with a wrong number",
        "How fast does the result change with itself?",
    ),
    "reseeded": (
        "Every node is seeded as if it were the root",
        "Does backward() start afresh at each node, by recursion perhaps? Which node needs a seed?",
    ),
    "rules_never_run": (
        "backward() runs no rule",
        "Print something inside a rule. Is it attached to the result, and is it ever called?",
    ),
    "stops_early": (
        "backward() stops after the last operation",
        "Print the nodes that it visits. Does each node keep its operands, and does the walk "
        "follow them?",
    ),
    "order_not_reversed": (
        "The order is not reversed: a rule runs before its node has a gradient",
        "Print the nodes as their rules run. Which node is the first to know its gradient?",
    ),
    "no_visited_set": (
        "A shared node is visited once for every path to it",
        "Print the nodes as their rules run. How could the walk know where it has been?",
    ),
    "listed_twice": (
        "A shared node's rule runs twice, though the walk does not go below it again",
        "Print the list of nodes that the walk makes. On which visits is a node added to it?",
    ),
    "plain_recursion": (
        "Rules run by plain recursion, with no topological order",
        "A shared node passes its gradient on as soon as one path reaches it. What should it "
        "wait for?",
    ),
    "wrong_order": (
        "The rules do not run in a topological order",
        "Draw this graph and number the nodes as their rules run. Has each heard from all its "
        "users by its turn?",
    ),
    "hash_by_data": (
        "Nodes are compared or hashed by their data",
        "Two nodes can hold the same number. How do your sets, lists and dicts tell them apart?",
    ),
    "stale_state": (
        "One call of backward() is disturbed by an earlier one",
        "What outlives a call? Look at default arguments, class attributes and marks on nodes.",
    ),
    "wrong_in_combination": (
        "Each operation is right alone, but this combination is not",
        "Print each node's data and grad, and find the first that differs from yours on paper.",
    ),
    # Code that does not finish
    "raises": (
        "The engine raises an exception",
        "Run the example, and read the traceback from its last line upwards.",
    ),
    "endless_recursion": (
        "The engine recurses without end",
        "Which method does each operator in your code call? Follow the calls until one repeats.",
    ),
    "endless_loop": (
        "The engine loops without end",
        "What must change for the loop to stop, and does every turn change it?",
    ),
}
