"""Genomes as a person would write them."""

from typing import Any

import numpy as np

from evotrace._text import number, shorten
from evotrace.model import Column, IntArray, Tree

# Only names whose meaning is certain. A protected division, say, stays a call.
_INFIX = {
    **dict.fromkeys(("or", "or_"), ("or", 1)),
    **dict.fromkeys(("and", "and_"), ("and", 2)),
    "lt": ("<", 3),
    "gt": (">", 3),
    "eq": ("==", 3),
    **dict.fromkeys(("add", "+"), ("+", 4)),
    **dict.fromkeys(("sub", "subtract", "-"), ("-", 4)),
    **dict.fromkeys(("mul", "multiply", "*"), ("*", 5)),
    **dict.fromkeys(("div", "divide", "truediv", "/"), ("/", 5)),
    **dict.fromkeys(("pow", "power", "**"), ("**", 7)),
}
_COMPARISON, _NEGATION, _POWER, _ATOM = 3, 6, 7, 8


def value_text(value: Any, digits: int | None = None) -> str:
    """A value with every digit that it has, or with so many."""
    if type(value) is int:  # the commonest item of long genomes
        return str(value)
    if isinstance(value, float | np.floating):
        if abs(float(value)) < 1e15 and value == int(value):
            return str(int(value))
        return str(value) if digits is None else f"{value:.{digits}g}"
    if isinstance(value, Tree):
        return expression(value, digits)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{k}: {value_text(v, digits)}" for k, v in value.items()) + "}"
    if isinstance(value, set | frozenset):
        texts = [value_text(item, digits) for item in value]
        return "{" + ", ".join(sorted(texts, key=lambda text: (len(text), text))) + "}"
    if isinstance(value, list | tuple | np.ndarray):
        return "[" + ", ".join(value_text(item, digits) for item in value) + "]"
    return str(value)


def genome_text(genome: Any, kind: str) -> str:
    """A whole genome with all its digits. Bits go in groups of eight."""
    if kind != "bit":
        return value_text(genome)
    bits = "".join(map(str, np.ravel(genome).astype(int).tolist()))
    return " ".join(bits[start : start + 8] for start in range(0, len(bits), 8))


def range_text(column: Column, ids: IntArray) -> str:
    """The values that a variable takes among these individuals, in short."""
    values = column.numbers(ids)
    if not len(values := np.unique(values[~np.isnan(values)])):
        return ""
    if (categories := column.categories) is not None:
        return shorten(" or ".join(str(categories[int(k)]) for k in values), 60)
    return " to ".join(dict.fromkeys(number(value, 4) for value in values[[0, -1]]))


def expression(tree: Tree, digits: int | None = None) -> str:
    """A tree with arithmetic between its operands, and brackets only where they are needed."""
    stack: list[tuple[str, int]] = []
    for label, arity in reversed(tree.nodes):
        operands = [stack.pop() if stack else ("?", _ATOM) for _ in range(arity)]
        if not arity:
            text = value_text(label, digits)
            stack.append((text, _NEGATION if text.startswith("-") else _ATOM))
        elif arity == 2 and label in _INFIX:
            sign, level = _INFIX[label]
            left = _bracketed(operands[0], level + (level in (_POWER, _COMPARISON)))
            stack.append((f"{left} {sign} {_bracketed(operands[1], level + 1)}", level))
        elif arity == 1 and label in ("neg", "negative"):
            stack.append(("-" + _bracketed(operands[0], _POWER), _NEGATION))
        else:
            stack.append((f"{label}({', '.join(text for text, _ in operands)})", _ATOM))
    return " ".join(text for text, _ in reversed(stack))


def _bracketed(operand: tuple[str, int], level: int) -> str:
    return operand[0] if operand[1] >= level else f"({operand[0]})"
