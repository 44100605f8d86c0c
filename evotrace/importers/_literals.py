"""Lists and numbers as Python, numpy and PyTorch print them."""

import ast
import re
from typing import Any

from evotrace.errors import InputError

#: ``np.float64(0.1)``, ``np.True_`` or ``tensor(0.1)``. Arrow reads this pattern too.
SCALAR = (
    r"\b(?:np|numpy)\.(?:(?:float|u?int|str)\w*\(([^()]*)\)|(True|False)_)"
    r"|\b(?:tensor|array)\(([-+.\w]+)(?:, *\w+=[^()]*)?\)"
)
#: ``array([1, 2], dtype=int8)``, or ``Individual('d', [1.0, 2.0])`` from DEAP.
ARRAY = (
    r"\b(?:(?:np\.|numpy\.)?array|[Aa]rray|tensor|Individual)\((?:'\w', )?(\[[^()]*\])"
    r"(?:,\s*shape=\([\d, ]*\))?(?:,\s*\w+=[^()]*)?\)"
)
_SHORTENED = re.compile(r"\[[-+\d.e,\s\[\]]*\s\.\.\.[,\s][-+\d.e,\s\[\]]*\]")
_GAP = re.compile(r"(?<=[\w.\]])\s+(?=[-+\w.\[])")


def unwrapped(text: str) -> str:
    """The text with plain numbers and lists in place of numpy's."""
    if "(" not in text and "_" not in text:
        return text
    return re.sub(ARRAY, r"\1", re.sub(SCALAR, r"\1\2\3", text))


def literal(text: str) -> Any:
    """The list, tuple, set or dict that a text shows, or else None."""
    if not text.startswith(tuple("[({")):
        return None
    if "..." in text and _SHORTENED.fullmatch(text):
        raise InputError(
            f"The genome {text!r:.60} was printed with '...' in place of some genes. Write it with "
            "tolist(), or pass --ignore with its column."
        )
    if text.startswith(("[[", "[ True", "[False")) and not set(text) & set(",'\""):
        text = _GAP.sub(",", text)  # numpy prints no commas
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
