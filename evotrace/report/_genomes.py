"""As much of the shown genomes as fits in the page."""

import json
from typing import Any

import numpy as np

from evotrace._text import number, shorten, visible
from evotrace.model import Array, IntArray, Run

# What a tooltip has room for.
_MOST_CHARACTERS = 400
_MOST_VARIABLES = {"bit": 256, "real": 32}
_MOST_INTEGERS = 100
# Turning ragged genomes into text is a Python loop, so it is rationed by tokens.
_MOST_TOKENS = 1_000_000


def genome_preview(
    run: Run, ids: IntArray, favourites: IntArray, budget: int
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Describe the genomes of ``ids`` in about ``budget`` bytes.

    A matrix gives everyone's first variables. Ragged genomes give their text, starting with
    the favourites', until the budget is spent.

    Returns:
        The format, and the arrays to embed.
    """
    if not run.genomes.is_matrix:
        return {"kind": "text"}, _texts(run, ids, favourites, budget)
    kind = run.space.kind
    size = run.genomes.matrix().shape[1]
    genes = run.genomes.matrix()[ids, : _MOST_VARIABLES.get(kind, _MOST_INTEGERS)]
    genes = np.packbits(genes.astype(bool), axis=1) if kind == "bit" else _narrow(genes, kind)
    width = min(genes.shape[1], max(1, budget // len(ids) // genes.itemsize))
    shape = {"kind": kind, "size": size, "width": width}
    return shape, {"genes": genes[:, :width].T}


def single_if_safe(values: Array) -> Array:
    """Reals in single precision, which is finer than the page prints, if they fit its range."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)]).astype(float)
    fits = sizes.min(initial=1) > 1e-37 and sizes.max(initial=1) < 1e38
    return values.astype(np.float32 if fits else np.float64)


def _narrow(genes: Array, kind: str) -> Array:
    """The smallest type that keeps integers whole, or reals to the digits displayed."""
    if kind == "real":
        return single_if_safe(genes)
    for dtype in (np.uint8, np.int16, np.int32):
        if (
            np.iinfo(dtype).min
            <= genes.min(initial=0)
            <= genes.max(initial=0)
            <= np.iinfo(dtype).max
        ):
            return genes.astype(dtype)
    return genes.astype(np.float64)


def _texts(run: Run, ids: IntArray, favourites: IntArray, budget: int) -> dict[str, Array]:
    queue = run.first_seen[np.append(favourites, np.random.default_rng(0).permutation(ids))]
    queue = queue[np.sort(np.unique(queue, return_index=True)[1])]
    tokens = run.genomes.tokens()
    spent = np.cumsum(np.diff(tokens.ends, prepend=0)[queue])
    texts = []
    for individual in queue[: 1 + np.searchsorted(spent, _MOST_TOKENS)].tolist():
        texts.append(visible(shorten(_text(tokens[individual]), _MOST_CHARACTERS)))
        budget -= len(texts[-1].encode()) + 4
        if budget < 0:
            break
    index = np.full(len(run), -1, np.int32)
    index[queue[: len(texts)]] = np.arange(len(texts))
    encoded = json.dumps(texts, ensure_ascii=False).encode()
    return {"texts": np.frombuffer(encoded, np.uint8), "textIndex": index[run.first_seen[ids]]}


def _text(value: object) -> str:
    if isinstance(value, float):
        return number(value).replace(",", "").replace("–", "NaN")
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, set):
        return "{" + ", ".join(sorted(map(_text, value), key=lambda text: (len(text), text))) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_text, value)) + "]"
    return str(value)
