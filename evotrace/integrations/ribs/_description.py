"""What a scheduler's archives and emitters say of the search."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.recording import as_settings

_OF_ARCHIVES = (
    "learning_rate", "threshold_min", "k_neighbors", "novelty_threshold", "local_competition",
    "remap_frequency", "bandwidth",
)  # fmt: skip
_OF_EMITTERS = ("sigma", "sigma0", "sigma_g", "iso_sigma", "line_sigma", "batch_size")
_RULES = ("basic", "no_improvement", "mu", "filter")


def layout_of(archive: Any) -> dict[str, Any]:
    """The arguments of ``describe_archive``."""
    own = vars(archive)
    cells: dict[str, Any] = {}
    if "_categories" in own:
        cells = {"categories": own["_categories"]}
    elif "_remap_frequency" in own:
        rows = zip(own["_boundaries"], own["_dims"], strict=True)
        cells = {"boundaries": [row[: count + 1] for row, count in rows]}
    elif "_dims" in own or "_centroids" in own:
        cells = {"shape": own.get("_dims"), "centroids": own.get("_centroids")}
        ranges = np.column_stack([own["_lower_bounds"], own["_upper_bounds"]])
        cells["ranges"] = ranges if (np.diff(ranges) > 0).all() else None
    elif "_novelty_threshold" not in own:
        cells = {"capacity": own["_store"].capacity}
    return cells | {"offset": own.get("_qd_score_offset", 0.0)}


def as_measures(archive: Any, measures: Any) -> Any:
    """A category is stored as its place in the archive's list."""
    if (places := vars(archive).get("_category_to_idx")) is None:
        return measures
    return [[of.get(value) for of, value in zip(places, row, strict=False)] for row in measures]


def bounds_of(emitters: Sequence[Any]) -> tuple[Any, Any] | None:
    """The box that holds all of the emitters' own."""
    try:
        lower, upper = (
            np.array([vars(emitter)[side] for emitter in emitters], float)
            for side in ("_lower_bounds", "_upper_bounds")
        )
    except (KeyError, TypeError, ValueError) as error:
        pass_on(error)
        return None
    box = lower.min(axis=0), upper.max(axis=0)
    return box if np.isfinite(box).any() else None


def operators_of(emitters: Sequence[Any]) -> tuple[list[str], dict[str, Any]]:
    """Each emitter's name, and the settings of them all.

    Emitters of one class and with equal settings share a name. A class's variants are numbered.
    """
    described = [(type(emitter).__name__, _emitter_settings(emitter)) for emitter in emitters]
    groups = [each for k, each in enumerate(described) if each not in described[:k]]
    variants = Counter(kind for kind, _ in groups)
    names = []
    settings: dict[str, Any] = {}
    for k, (kind, own) in enumerate(groups):
        earlier = sum(other == kind for other, _ in groups[:k])
        names.append(f"{kind}_{earlier}" if variants[kind] > 1 else kind)
        own = own | {"count": described.count(groups[k])}
        settings |= {f"{names[-1]}.{key}": value for key, value in own.items()}
    return [names[groups.index(each)] for each in described], settings


def scheduler_settings(scheduler: Any) -> dict[str, Any]:
    settings = _private(scheduler, ("num_active", "zeta"))
    for role in ("archive", "result_archive"):
        if (archive := vars(scheduler).get(f"_{role}")) is not None:
            settings[role] = type(archive).__name__
            settings |= {f"{role}.{k}": v for k, v in _private(archive, _OF_ARCHIVES).items()}
    return settings


def _emitter_settings(emitter: Any) -> dict[str, Any]:
    own = vars(emitter)
    settings = _private(own.get("_operator", emitter), _OF_EMITTERS)
    settings |= _private(emitter, (*_OF_EMITTERS, "restart_rule"))
    for name in ("selection_rule", "restart_rule"):
        if isinstance(rule := own.get(f"_{name}"), str) and rule in _RULES:
            settings[name] = rule
    parts = {"ranker": "_ranker", "es": "_opt", "operator": "_operator"}
    return settings | {name: type(own[key]).__name__ for name, key in parts.items() if key in own}


def _private(owner: Any, names: Sequence[str]) -> dict[str, Any]:
    values = {name: vars(owner).get(f"_{name}") for name in names}
    return as_settings({k: v.tolist() if type(v) is np.ndarray else v for k, v in values.items()})
