"""Arrow columns as numbers, text, ids and genomes, however they were typed."""

import contextlib
import re
import unicodedata
from typing import Any

import numpy as np
import pyarrow
from pyarrow import compute

from evotrace.importers import _literals
from evotrace.model import BoolArray, FloatArray, IntArray

_MISSING = pyarrow.array(["", "na", "n/a", "#n/a", "null", "none", "missing"])
_NO_IDS = pyarrow.array([*_MISSING.to_pylist(), "nan", "-"])
_FLAGS = {"true": "1", "false": "0"}
_NUMBER = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)$"
# One with a thousands separator or an odd sign is then refused, and not taken for a word.
_LIKE_A_NUMBER = r"^[-+(]?([\d.,]+[\d.,\s\x{a0}]*(e[-+]?\d+)?[-)]?|nan|inf|infinity)$"
# Not (1.5) or (1,234), which are an accountant's negative numbers.
_VECTOR = r"(?s)^(\[.*\]|\(\)|\(.*,(\s.*)?\))$"
_ANSWERS = {"true": 1, "yes": 1, "t": 1, "y": 1, "1": 1, "1.0": 1, "1,0": 1}
_ANSWERS |= {"false": 0, "no": 0, "f": 0, "n": 0, "0": 0, "0.0": 0, "0,0": 0}
_BITS = re.compile(r"[01]{2,}")


class NotANumber(Exception):
    """The place in its column of a cell that should be a number, and its text."""


def is_list(column: Any) -> bool:
    return hasattr(column.type, "value_field")


def texts(column: Any) -> Any:
    """Text without the spaces around it. A missing value is null."""
    if is_list(column) or pyarrow.types.is_struct(column.type):
        return pyarrow.array([x if x is None else repr(x) for x in column.to_pylist()], "string")
    text = compute.utf8_trim_whitespace(column.cast("string"))
    return compute.if_else(compute.equal(text, ""), None, text)


def words(column: Any) -> list[str | None]:
    """``texts`` for Python, with accents in one form."""
    coded = texts(column).dictionary_encode()
    distinct = [unicodedata.normalize("NFC", text) for text in coded.dictionary.to_pylist()]
    found: list[str | None] = np.array([*distinct, None], object)[
        coded.indices.fill_null(-1).to_numpy()
    ].tolist()
    return found


def numbers(column: Any, decimal: str) -> Any:
    """An Arrow column of floats. Raises ``NotANumber``."""
    if decimal == "." or not is_text(column):
        try:
            return column.cast("float64", safe=False)
        except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
            pass
    elif not compute.any(compute.match_substring(column, ".")).as_py():
        try:
            return compute.replace_substring(column, decimal, ".").cast("float64")
        except pyarrow.ArrowInvalid:
            pass
    text = _tidy(column, decimal)
    is_wrong = compute.invert(compute.match_substring_regex(text, _NUMBER))
    if (place := compute.index(is_wrong, True).as_py()) >= 0:
        raise NotANumber(place, texts(column)[place].as_py())
    return text.cast("float64")


def floats(column: Any) -> FloatArray:
    """The result of ``numbers``, with NaN for a missing value."""
    values: FloatArray = column.to_numpy(zero_copy_only=False)
    return values


def holds_vectors(column: Any) -> bool:
    """Whether its first cells are lists or tuples."""
    if not is_text(column):
        return is_list(column)
    cells = _unwrapped(texts(column).drop_null()[:20])
    return bool(compute.any(compute.match_substring_regex(cells, _VECTOR)).as_py())


def vectors(column: Any, decimal: str) -> tuple[FloatArray, IntArray]:
    """Cells such as ``(0.5, 2)``: their numbers end to end, and the row of each."""
    if not is_list(column):
        text = compute.utf8_trim(_unwrapped(texts(column)), "[](), \n")
        is_blank = compute.or_(compute.equal(text, ""), compute.is_in(text, _MISSING))
        gap = r"[\s;]+" if decimal == "," else r"[\s;,]+"
        column = compute.split_pattern_regex(compute.if_else(is_blank, None, text), gap)
    rows = compute.list_parent_indices(column).to_numpy().astype(np.int64)
    try:
        return floats(numbers(column.flatten(), decimal)), rows
    except NotANumber as error:
        raise NotANumber(int(rows[error.args[0]]), error.args[1]) from None


def answers(column: Any) -> FloatArray:
    """1 for yes, 0 for no and NaN for a missing answer. Raises ``NotANumber`` for any other."""
    found = words(column)
    meanings: dict[str | None, float] = {None: np.nan}
    for text in filter(None, dict.fromkeys(found)):
        key = _literals.unwrapped(text).lower().strip("[] ")
        if key not in _ANSWERS and key not in _NO_IDS.to_pylist():
            raise NotANumber(found.index(text), text)
        meanings[text] = _ANSWERS.get(key, np.nan)
    return np.array(list(map(meanings.__getitem__, found)), float)


def is_mostly_numbers(column: Any, decimal: str) -> bool:
    if is_list(column) or pyarrow.types.is_struct(column.type):
        return False
    text = _tidy(column[:1000], decimal if is_text(column) else ".").drop_null()
    return 2 * len(text.filter(compute.match_substring_regex(text, _LIKE_A_NUMBER))) >= len(text)


def is_missing(column: Any) -> BoolArray:
    nulls = (texts(column) if is_text(column) else column).is_null()
    missing: BoolArray = nulls.to_numpy(zero_copy_only=False)
    return missing


def values(column: Any, decimal: str, is_exact: bool = False) -> list[Any]:
    """Each cell as a number, if it is one, or else as text, which ``is_exact`` in our export."""
    if is_list(column) or pyarrow.types.is_struct(column.type):
        return list(column.to_pylist())
    if is_exact and is_text(column):
        found = [text or None for text in column.to_pylist()]
    else:
        found = words(column)
    parsed = {text: _value(text, decimal) for text in set(found)}
    return list(map(parsed.__getitem__, found))


def genomes(column: Any, decimal: str, is_exact: bool) -> list[Any]:
    """Cells that each hold a whole genome: a list, numbers side by side, bits, or other text.

    Our export ``is_exact``: only brackets make a list there. Spaces around a text are its genes
    in such a table, or if it has several lines.
    """
    if is_list(column) or pyarrow.types.is_struct(column.type):
        return list(column.to_pylist())
    found = [
        text if is_exact and not text.startswith(tuple("[({")) else _genome(text, decimal)
        for text in (word or "" for word in words(column))
    ]
    written = column.cast("string").fill_null("").to_pylist() if str in map(type, found) else found
    return [
        text if type(genome) is str and (is_exact or "\n" in genome) else genome
        for genome, text in zip(found, written, strict=True)
    ]


def id_lists(column: Any) -> tuple[Any, IntArray]:
    """Cells such as ``[3, 17]`` or ``3;17``: their items end to end, and the row of each."""
    if not is_list(column):
        with contextlib.suppress(pyarrow.ArrowInvalid):  # one number in each is much the quickest
            return column.cast("int64"), np.arange(len(column))
        column = column.cast("string")
        column = compute.split_pattern_regex(column, r"""[\s,;|\[\](){}'"]+""")
    return column.flatten(), compute.list_parent_indices(column).to_numpy().astype(np.int64)


def ids(column: Any) -> Any:
    """An array of whole numbers if they all are, with -1 for a missing one, or else of objects."""
    for is_tidy in False, True:
        if is_tidy:
            text = texts(column)
            column = compute.if_else(compute.is_in(compute.utf8_lower(text), _NO_IDS), None, text)
        try:
            return column.cast("int64").fill_null(-1).to_numpy()
        except (pyarrow.ArrowInvalid, pyarrow.ArrowNotImplementedError):
            pass
    return np.array([-1 if x is None or x != x else x for x in values(column, ".")], object)


def is_text(column: Any) -> bool:
    kind = getattr(column.type, "value_type", column.type) if not is_list(column) else column.type
    return bool(pyarrow.types.is_string(kind) or pyarrow.types.is_large_string(kind))


def _unwrapped(text: Any) -> Any:
    text = compute.replace_substring_regex(text, _literals.SCALAR, r"\1\2\3")
    return compute.replace_substring_regex(text, _literals.ARRAY, r"\1")


def _tidy(column: Any, decimal: str) -> Any:
    """Text in the one form that Arrow reads as a number."""
    text = compute.replace_substring(compute.utf8_lower(_unwrapped(texts(column))), "−", "-")
    text = compute.if_else(compute.is_in(text, _MISSING), None, text)
    for word, number in _FLAGS.items():
        text = compute.if_else(compute.equal(text, word), number, text)
    if decimal != ".":  # then a point separates thousands, or the file is not as it seemed
        text = compute.replace_substring(compute.replace_substring(text, ".", ".."), decimal, ".")
    return compute.replace_substring_regex(text, r"^\+|(nan)\(\w*\)$", r"\1")  # MSVC's -nan(ind)


def _value(text: str | None, decimal: str) -> Any:
    if text is None or not re.fullmatch(_NUMBER, number := text.replace(decimal, "."), re.ASCII):
        return text
    if re.fullmatch(r"[-+]?\d{1,30}", number):
        return int(number) if str(int(number)) == number else text  # 007 is a name
    return float(number)


def _genome(text: str, decimal: str) -> Any:
    if _BITS.fullmatch(text):
        return [bit == "1" for bit in text]
    plain = _literals.unwrapped(text)
    parts = re.split(r"[\s;]+" if decimal == "," else r"[\s;,]+", plain.strip("[]() "))
    if all(re.match(_NUMBER, part.replace(decimal, "."), re.ASCII) for part in parts):
        return [
            int(x) if x.isdecimal() and len(x) < 30 else float(x.replace(decimal, "."))
            for x in parts
        ]
    return text if (genome := _literals.literal(plain)) is None else genome
