import pytest

from autograd.tutor.cells import as_python


@pytest.mark.parametrize(
    ("pasted", "python"),
    [
        ("\n\nimport math\n%matplotlib inline\nx = 1", "\n\nimport math\npass\nx = 1"),
        ("!echo don't (\npip install x\n$ ls\nfiles = !ls\nmath.exp?", "pass\n" * 4 + "pass"),
        ("if x:\r\n    !pip install a \\\r\n  b c\r\ny = 1", "if x:\n    pass\n\ny = 1"),
        ("%time x = 1\n%timeit x = 2", "x = 1\npass"),
        ("%%time\nx = 1", "pass\nx = 1"),
        ("\n%%script false\nx = 1", "\n\n"),
        ("%%writefile a.py\nx = 1\n", "\n\n"),
        ("%%timeit\nx = 1", "\n"),
        ("    x = 1\n    y = 2", "x = 1\ny = 2"),
        (">>> x = 1\n>>> x\nValue(data=1)\n>>>\n\ny = 2", "x = 1\nx\n\n\n\ny = 2"),
        (">>> def f():\n...     return (1\n... % 2)\n...\n1", "def f():\n    return (1\n% 2)\n\n"),
        (">>> def f():\n\treturn 1\n>>> f()\n1", "def f():\n\treturn 1\nf()\n"),
        (">>> x\nTraceback (most recent call last):\n  File\nNameError: x", "x\n\n\n"),
        ("x = 1\n  >>> x\n  1", "x = 1\nx\n"),
        ("In [1]: if x:\n   ...:     y\nOut[1]: 2\n\nIn [2]: %who", "if x:\n    y\n\n\npass"),
    ],
)
def test_what_only_a_notebook_reads_is_made_harmless(pasted, python):
    assert as_python(pasted) == python


@pytest.mark.parametrize(
    "text",
    [
        "",
        'def f():\n    """\n    >>> f()\n    1\n\n    %d\n    !\n    """\n    ...\n',
        "x = (7\n     % 2\n     != 1)\ny = 7 \\\n    % 2",
        "cd = ls = 1\ncd -= 1\nls [0] = 2\ncd %= 2  # why?",
        "class Value\n    x = (",
        "if x:\n        a\n    b\n'",
        "\0",
    ],
)
def test_python_is_left_alone_with_its_errors(text):
    assert as_python(text) == text
