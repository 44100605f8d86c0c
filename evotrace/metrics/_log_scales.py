"""Log-scaled variables as their logarithms, so that equal ratios are equal distances."""

from dataclasses import replace
from functools import partial

import numpy as np

from evotrace.metrics._arrays import Array, FloatArray
from evotrace.metrics._stored_rows import StoredRows
from evotrace.model import BoolArray, Space, Tokens, field_places
from evotrace.model.tokens import DICT, FLOAT, INT


def on_log_scales(
    values: Array | StoredRows | Tokens, space: Space
) -> tuple[Array | StoredRows | Tokens, Space]:
    """Genomes and their bounds, with each log-scaled variable in powers of ten."""
    is_log = np.array([scale.log for scale in space.variables.values()], bool)
    if not is_log.any():
        return values, space
    if isinstance(values, Tokens):
        return _of_records(values, space), space
    convert = partial(_of_rows, is_log)
    lower, upper = (
        None if side is None else np.where(is_log, _log(side), side)
        for side in (space.lower, space.upper)
    )
    logs = replace(values, convert=convert) if isinstance(values, StoredRows) else convert(values)
    return logs, replace(space, kind="real", lower=lower, upper=upper)


def _of_rows(is_log: BoolArray, rows: Array) -> Array:
    matrix = rows.reshape(len(rows), len(is_log)).astype(np.float64)
    matrix[:, is_log] = _log(matrix[:, is_log])
    return matrix.reshape(rows.shape)


def _of_records(tokens: Tokens, space: Space) -> Tokens:
    if space.kind != "mixed":
        return tokens
    fields = field_places(tokens)
    if tokens.codes[0] != DICT and len(fields) == len(space.variables):
        fields = dict(zip(space.variables, fields.values(), strict=True))
    codes, numbers = tokens.codes.copy(), tokens.values.copy()
    for name, scale in space.variables.items():
        if scale.log and name in fields:
            places = fields[name][codes[fields[name]] <= INT]
            codes[places], numbers[places] = FLOAT, _log(numbers[places])
    return replace(tokens, codes=codes, values=numbers)


def _log(values: FloatArray) -> FloatArray:
    """-inf for 0 and below, which the distances place just under the other values."""
    with np.errstate(divide="ignore"):
        return np.log10(np.maximum(values, 0))
