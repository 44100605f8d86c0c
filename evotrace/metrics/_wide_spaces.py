"""Random search among many variables, simulated in a few hundred of them.

A distance between random genomes adds up one independent term for each variable. The sum over the
widest few hundred is already as good as normal, or else those few decide the whole. Either way it
needs only a shift and a stretch to have the whole sum's mean and variance, and these keep the
order of distances, so they can be applied to a median novelty.
"""

from collections.abc import Callable

import numpy as np

from evotrace.metrics._arrays import FloatArray
from evotrace.metrics._distances import Distance, inverse_widths
from evotrace.metrics._genes import Genes
from evotrace.model import Space

_WIDEST, _SIMULATED = 512, 256


def narrowed(
    genes: Genes, distance: Distance
) -> tuple[Genes, Callable[[FloatArray], FloatArray]] | None:
    """A space of fewer variables, and what turns its novelty into this one's; None if not wide."""
    kind = genes.space.kind
    if not genes.is_matrix or genes.width <= _WIDEST or kind == "permutation":
        return None
    if kind == "bit" and distance == "hamming":
        bits = Genes(np.zeros((1, _SIMULATED), bool), Space("bit", _SIMULATED), 1)
        return bits, lambda shares: 0.5 + (shares - 0.5) * (_SIMULATED / genes.width) ** 0.5
    if kind == "bit" or distance not in ("euclidean", "scaled", "manhattan"):
        return None
    low, high, _ = genes.box
    scale = inverse_widths(genes) if distance == "scaled" else 1
    levels = np.maximum(np.floor(high) + 1 - np.ceil(low), 1)
    widths = (levels if kind == "integer" else high - low) * scale
    unit, power = widths.max(), 1 if distance == "manhattan" else 2
    # Each term's mean. Whole numbers are sometimes equal, which reals never are.
    terms = (widths / unit) ** power / (3 * power) * (1 - levels**-2 if kind == "integer" else 1)
    kept = np.argsort(-terms, kind="stable")[:_SIMULATED]
    stretch = np.linalg.norm(terms) / (np.linalg.norm(terms[kept]) or 1)

    def widen(novelty: FloatArray) -> FloatArray:
        total = terms.sum() + ((novelty / unit) ** power - terms[kept].sum()) * stretch
        return np.asarray(total ** (1 / power) * unit)

    space = Space(kind, _SIMULATED, low[kept], high[kept])
    return Genes(np.array([low[kept], high[kept]]), space, 2), widen
