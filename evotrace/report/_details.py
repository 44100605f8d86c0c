"""The variables, constraints and extras of as many individuals as fit in the page, exactly."""

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace._text import shorten, visible
from evotrace.analysis.solutions import genome_text, value_text
from evotrace.model import Array, BoolArray, Column, IntArray, Run, tokens
from evotrace.report._packing import Packed, narrowest, pack, size_of
from evotrace.views import Field, spans

if TYPE_CHECKING:
    from evotrace.analysis import Analysis

_TRIAL = 1_000
_CHARACTERS, _CHARACTERS_OF_A_SOLUTION = 400, 20_000
# Turning ragged genomes into text is a Python loop, so it is rationed by tokens.
_MOST_TOKENS, _MOST_LINES = 1_000_000, 10_000_000


def details(
    analysis: "Analysis", fields: Sequence[Field], queue: IntArray, budget: int
) -> tuple[IntArray, Packed]:
    """Pack the first individuals of the queue in at most ``budget`` bytes, and give their ids."""
    run = analysis.run
    is_solution = np.zeros(len(run), bool)
    is_solution[analysis.solution_ids] = True
    if not analysis.variables:
        sizes = np.diff(run.genomes.tokens().ends, prepend=0)[queue]
        most = _MOST_LINES if run.space.kind == "text" else _MOST_TOKENS
        queue = queue[: 1 + np.searchsorted(np.cumsum(sizes), most)]

    def packed(ids: IntArray) -> Packed:
        arrays = {} if analysis.variables else _texts(run, ids, is_solution)
        for k, field in enumerate(fields):
            if field.role != "objective":
                arrays |= {f"{part} {k}": a for part, a in _column(field.column, ids).items()}
        return pack(arrays)

    count = len(queue)
    if count > _TRIAL and count * len(fields) * 11 > budget:
        trial = np.sort(queue[count // 2 :][:_TRIAL])
        count = min(count, max(1, budget * len(trial) // size_of(packed(trial))))
    while (size := size_of(arrays := packed(ids := np.sort(queue[:count])))) > budget and count > 1:
        count = max(1, int(0.95 * count * budget / size))
    return ids, arrays


def described(field: Field) -> dict[str, Any]:
    """What the page must know of a column besides its values."""
    column = field.column
    has_extent = field.role == "variable" and field.is_axis and column.categories is None
    return {
        "name": visible(column.name),
        "role": field.role,
        "isAxis": field.is_axis,
        "isCategorical": column.categories is not None,
        "log": column.is_log,
        "extent": [10**end if column.is_log else end for end in column.extent]
        if has_extent
        else None,
    }


def _column(column: Column, ids: IntArray) -> dict[str, Array | list[str]]:
    """``values``, and ``labels``: of each category, or of each number that a float would round."""
    if (categories := column.categories) is not None:
        used, codes = np.unique(column.numbers(ids), return_inverse=True)
        labels = [
            _shown(value_text(categories[int(k)]), _CHARACTERS) for k in used[~np.isnan(used)]
        ]
        return {"values": narrowest(np.where(codes < len(labels), codes, np.nan)), "labels": labels}
    values = column.values[ids]
    if values.dtype == object or tokens.has_huge_integers(values):
        texts = [str(v) if isinstance(v, Integral) else "" for v in values.tolist()]
        return {"values": column.numbers(ids), "labels": texts}
    return {"values": values if values.dtype == bool else narrowest(values)}


def _texts(run: Run, ids: IntArray, is_solution: BoolArray) -> dict[str, Array | list[str]]:
    distinct, index = np.unique(run.first_seen[ids], return_inverse=True)
    if run.space.kind == "text":
        return _lines(run, distinct) | {"textIndex": index.astype(np.int32)}
    lengths = np.full(len(distinct), _CHARACTERS)
    lengths[index[is_solution[ids]]] = _CHARACTERS_OF_A_SOLUTION
    genomes = zip(run.genomes[distinct], lengths.tolist(), strict=True)
    texts = [_shown(genome_text(genome, run.space.kind), length) for genome, length in genomes]
    return {"texts": texts, "textIndex": index.astype(np.int32)}


def _lines(run: Run, ids: IntArray) -> dict[str, Array | list[str]]:
    """Whole texts. They share most of their lines, so each line is given once."""
    stream = run.genomes.tokens()
    codes = stream.codes[spans(stream.ends, ids)]
    used, places = np.unique(codes[codes != tokens.STRING], return_inverse=True)
    lines = [stream.symbols[code][1].replace("\r\n", "\n") for code in used.tolist()]
    return {
        "lines": [_shown(line, len(line)) for line in lines],
        "linePlaces": places.astype(np.int64),
        "linesEnd": np.cumsum(np.diff(stream.ends, prepend=0)[ids] - 1),
    }


def _shown(text: str, length: int) -> str:
    lines = shorten(text, length).split("\n")
    return "\n".join("\t".join(map(visible, line.split("\t"))) for line in lines)
