"""What differs between a genome and the one before it, in words."""

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher, unified_diff
from typing import Any, NamedTuple

import numpy as np

from evotrace._text import counted, shorten
from evotrace.analysis.solutions._readable import expression, value_text
from evotrace.model import Array, Column, Run, Tree

_MOST_LISTED = 6
_LONGEST_PIECE = 120
_DIGITS = 4


class Change(NamedTuple):
    """What changed in one step.

    Attributes:
        summary: In a line; empty if nothing did.
        detail: Lines: the whole new expression, or a unified diff of program text.
    """

    summary: str
    detail: tuple[str, ...] = ()


def change_between(run: Run, columns: Mapping[str, Column], old: int, new: int) -> Change:
    """``columns`` are the run's variables, or the first of them in the order to list them."""
    if run.first_seen[old] == run.first_seen[new]:
        return Change("")
    before, after = run.genomes[old], run.genomes[new]
    if run.space.kind == "permutation":
        return Change(_reordering(before.ravel(), after.ravel()))
    if run.genomes.is_matrix:
        return Change(_genes(run, columns, before.ravel(), after.ravel(), old, new))
    if columns:
        return _fields(columns, old, new)
    if isinstance(before, Tree) and isinstance(after, Tree):
        return Change(_subtree(before, after), (expression(after, _DIGITS),))
    if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
        return _diff(before, after)
    if isinstance(before, set) and isinstance(after, set):
        parts = {"added": after - before, "removed": before - after}
        return Change("; ".join(f"{verb} {_piece(part)}" for verb, part in parts.items() if part))
    if isinstance(before, list | tuple | str) and type(before) is type(after):
        return Change(_edits(before, after))
    return Change(f"{_piece(before)} → {_piece(after)}")


def _listed(items: Sequence[str], total: int, separator: str = ", ") -> str:
    more = f" and {total - _MOST_LISTED:,} more" if total > _MOST_LISTED else ""
    return separator.join(items[:_MOST_LISTED]) + more


def _piece(value: Any) -> str:
    return shorten(value_text(value, _DIGITS), _LONGEST_PIECE)


def _from_to(name: str, before: Any, after: Any) -> str:
    """With enough digits to show the difference."""
    for digits in range(_DIGITS, 18):
        old, new = (
            "absent" if value is None or value != value else value_text(value, digits)
            for value in (before, after)
        )
        if old != new:
            break
    return f"{name} {shorten(old, _LONGEST_PIECE)} → {shorten(new, _LONGEST_PIECE)}"


def _genes(
    run: Run, columns: Mapping[str, Column], before: Array, after: Array, old: int, new: int
) -> str:
    changed = np.flatnonzero((before != after) & ((before == before) | (after == after)))
    names = [run.space.name_of(gene) for gene in changed[:200].tolist()]
    if run.space.kind == "bit" and not any(c.scale.choices for c in columns.values()):
        flips = []
        for verb, is_so in ("on", after[changed] != 0), ("off", after[changed] == 0):
            own = [name for name, chosen in zip(names, is_so, strict=False) if chosen]
            flips += [f"{verb}: {_listed(own, int(is_so.sum()))}"] if own else []
        return "; ".join(flips)
    place = {name: k for k, name in enumerate(columns)}
    order = sorted(zip(names, changed, strict=False), key=lambda n: place.get(n[0], len(place)))
    moves = [
        _from_to(
            name,
            *(columns[name].values[[old, new]] if name in columns else (before[gene], after[gene])),
        )
        for name, gene in order[:_MOST_LISTED]
    ]
    return _listed(moves, len(changed))


def _fields(columns: Mapping[str, Column], old: int, new: int) -> Change:
    moves: list[str] = []
    detail: tuple[str, ...] = ()
    for name, column in columns.items():
        before, after = column.values[old], column.values[new]
        if repr(before) == repr(after):
            continue
        if isinstance(before, str) and isinstance(after, str) and "\n" in before + after:
            change = _diff(before, after)
            moves.append(f"{name}: {change.summary}")
            detail += change.detail
        else:
            moves.append(_from_to(name, before, after))
    return Change(_listed(moves, len(moves)) or "other fields changed", detail)


def _reordering(before: Array, after: Array) -> str:
    moved = np.flatnonzero(before != after)
    old, new = (genome[moved[0] : moved[-1] + 1] for genome in (before, after))
    if len(moved) == 2:
        return f"swapped {value_text(old[0])} and {value_text(old[-1])}"
    if (old == new[::-1]).all():
        return f"reversed places {moved[0]} to {moved[-1]}"
    for source, target, shift in (0, -1, -1), (-1, 0, 1):
        if (np.roll(old, shift) == new).all():
            return f"moved {value_text(old[source])} from place {moved[source]} to {moved[target]}"
    return f"{len(moved):,} of {len(before):,} places changed"


def _subtree(before: Tree, after: Tree) -> str:
    """The smallest subtree that holds every difference."""
    old, new = before.nodes, after.nodes
    start = next((k for k, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
    for root in range(start, -1, -1):
        old_end, new_end = _end_of(old, root), _end_of(new, root)
        if not root or (old_end > start and old[old_end:] == new[new_end:]):
            break
    return f"{_piece(Tree(old[root:old_end]))} → {_piece(Tree(new[root:new_end]))}"


def _end_of(nodes: tuple[tuple[Any, int], ...], root: int) -> int:
    missing = 1
    while missing and root < len(nodes):
        missing += nodes[root][1] - 1
        root += 1
    return root


def _diff(before: str, after: str) -> Change:
    lines = list(unified_diff(before.splitlines(), after.splitlines(), n=2, lineterm=""))[2:]
    added, removed = (sum(line[0] == sign for line in lines) for sign in "+-")
    if not lines:
        return Change("only line endings changed")
    return Change(f"{counted(added, 'line')} added, {removed:,} removed", tuple(lines))


def _edits(before: Sequence[Any], after: Sequence[Any]) -> str:
    matcher = SequenceMatcher(None, list(map(repr, before)), list(map(repr, after)))
    edits = []
    for verb, a, b, c, d in matcher.get_opcodes():
        old, new = before[a:b], after[c:d]
        if verb == "replace":
            edits.append(_from_to(f"at {a}:", old, new))
        elif verb != "equal":
            edits.append(f"at {a}: {'added' if new else 'removed'} {_piece(new or old)}")
    return _listed(edits, len(edits), "; ")
