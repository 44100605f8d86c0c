"""Features by name, with the reason for each one that is undefined."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from evotrace._markup import notebook_table

Value = float | str
"""A feature, or the reason why it has no value."""


class Undefined(Exception):
    """The sample cannot give this feature. The message says why."""


class Features(dict[str, float]):
    """A dict of feature name to value.

    Attributes:
        reasons: For each feature that is NaN, why.
        notes: What was done to the sample, such as merging repeats or subsampling.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.reasons: dict[str, str] = {}
        self.notes: list[str] = []

    def _repr_html_(self) -> str:
        rows = [(name, value, self.reasons.get(name)) for name, value in self.items()]
        return notebook_table(["feature", "value", "undefined because"], rows, " ".join(self.notes))

    def add(self, values: Mapping[str, Value]) -> None:
        """Store values; a string stands for NaN with that reason."""
        for name, value in values.items():
            if isinstance(value, str):
                self[name], self.reasons[name] = math.nan, value
            elif math.isfinite(value):
                self[name] = float(value)
            else:
                self[name], self.reasons[name] = math.nan, "it is beyond the range of a float"


def attempt(function: Callable[..., Any], *args: Any) -> Value:
    """One feature, or the reason why it is undefined."""
    try:
        return float(function(*args))
    except Undefined as reason:
        return str(reason)


def attempt_all(count: int, function: Callable[..., Sequence[Value]], *args: Any) -> list[Value]:
    """Several features that one function gives, or its reason for each of them."""
    try:
        return list(function(*args))
    except Undefined as reason:
        return [str(reason)] * count
