"""A label in LaTeX, so that it looks as it was typed. Nothing in it is read as LaTeX."""

import re
import unicodedata

from autograd.viz.text import LOWERED, RAISED


def _commands(characters: str, names: str) -> dict[str, str]:
    return {c: "\\" + name for c, name in zip(characters, names.split(), strict=True)}


_ACCENTS = _commands(
    "\u0300\u0301\u0302\u0303\u0304\u0305\u0306\u0307\u0308\u030a\u030c\u20d7",
    "grave acute hat tilde bar bar breve dot ddot mathring check vec",
)
_SYMBOLS = {
    **{c: "\\" + c for c in " #$%&_{}"},
    **_commands(
        "αβγδεϵζηθϑικλμµνξπρσςτυφϕχψωΓΔ∆ΘΛΞΠ∏Σ∑ΥΦΨΩ",
        "alpha beta gamma delta varepsilon epsilon zeta eta theta vartheta iota kappa lambda mu mu "
        "nu xi pi rho sigma varsigma tau upsilon varphi phi chi psi omega Gamma Delta Delta Theta "
        "Lambda Xi Pi Pi Sigma Sigma Upsilon Phi Psi Omega",
    ),
    **_commands(
        "\\~∂∇·⋅×÷±∗∘⊙⊗…∞√∫ℓħℏ≤≥≠≈∝∈→←↦‖⟨⟩⊤†",
        "backslash sim partial nabla cdot cdot times div pm ast circ odot otimes ldots infty surd "
        "int ell hbar hbar le ge ne approx propto in to gets mapsto | langle rangle top dagger",
    ),
    **{c: rf"\mathrm{{{twin}}}" for c, twin in zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo")},
    **{"^": r"\hat{\ }", "-": r"\text{-}", "–": r"\text{--}", "—": r"\text{---}", "−": "-"},
    **{"′": "'", "’": "'", "″": "''", '"': "''", "°": r"^\circ", "⁄": "/"},
}
_FONTS = {"SCRIPT CAPITAL": "mathcal", "BOLD": "mathbf", "DOUBLE-STRUCK": "mathbf"}
_PARTS = re.compile(
    f"((?:[A-Za-z](?![{''.join(_ACCENTS)}]))+|.)([{''.join(_ACCENTS)}]*)"
    f"((?:[{RAISED}{LOWERED}]|,(?=[{LOWERED}]))*)",
    re.S,
)


def latex_name(name: str, font: str = "mathit") -> str:
    r"""Accents become accents, and Unicode's raised and lowered characters become scripts.

    >>> print(latex_name("ŷ²ᵢ"))
    \hat{y}^{2}_{i}
    """
    pieces = []
    for base, accents, scripts in _PARTS.findall("".join(map(_taken_apart, name))):
        piece = rf"\{base}math" if accents and base in "ij" else _base(base, font)  # without a dot
        for accent in accents:
            piece = f"{_ACCENTS[accent]}{{{piece}}}"
        for mark, alphabet in (("^", RAISED), ("_", LOWERED + ",")):
            if script := unicodedata.normalize(
                "NFKC", "".join(c for c in scripts if c in alphabet)
            ):
                piece += f"{mark}{{{''.join(_base(c, 'mathit') for c in script)}}}"
        pieces.append(piece)
    return "".join(pieces)


def for_pdflatex(latex: str) -> str:
    """Replace each character that pdflatex has no glyph for by its code point."""
    return re.sub(r"[^\x00-\x7fÆÇØßæçøıŁłŐőŒœŞşŢţŰűȘșȚț]", lambda c: f"[U+{ord(c[0]):04X}]", latex)


def _taken_apart(character: str) -> str:
    """A letter and then its accents, if mathematics has them all."""
    parts = unicodedata.normalize("NFD", character)
    known = parts[0].isascii() or parts[0] in _SYMBOLS
    return parts if known and all(mark in _ACCENTS for mark in parts[1:]) else character


def _base(text: str, font: str) -> str:
    if text.isascii() and text.isalnum():
        return text if len(text) == 1 and font == "mathit" else rf"\{font}{{{text}}}"
    if text in _SYMBOLS or text.isascii():
        return text if text == "," else f"{{{_SYMBOLS.get(text, text)}}}"
    plain = unicodedata.normalize("NFKC", text)  # of a fraction, or a letter in a special font
    if plain == text:
        return rf"\text{{{text}}}"
    command = next((_FONTS[kind] for kind in _FONTS if kind in unicodedata.name(text)), "")
    return (command and "\\" + command) + f"{{{''.join(_base(c, font) for c in plain)}}}"
