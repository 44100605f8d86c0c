"""Finding the members that ``log`` is given among the calls that ``objective`` has recorded."""

from collections.abc import Hashable

import numpy as np

from evotrace.model import CaveatCode, Mark, Parentage
from evotrace.recording import Individual, RunBuilder, gene_keys, snapshot
from evotrace.tracing._call import Call
from evotrace.tracing._generation import Generation
from evotrace.tracing._stream import Stream

_FROM_OPERATORS = (Parentage.EXACT, Parentage.TWIN, Parentage.PARTIAL)
_UNMATCHED = (
    "Some members that log was given match no call of the objective. Their genes may have changed "
    "since they were evaluated, or they were evaluated out of sight."
)


def calls_by_genes(stream: Stream) -> dict[Hashable, list[Call]]:
    """The stream's calls since the last ``log``."""
    calls: dict[Hashable, list[Call]] = {}
    unlogged = stream.calls_since_log()
    for key, call in zip(gene_keys([call.genes for call in unlogged]), unlogged, strict=True):
        calls.setdefault(key, []).append(call)
    return calls


def explains(stream: Stream, generation: Generation) -> bool:
    """Whether these calls gave the members, and their fitness."""
    if stream.width != generation.fitness.shape[1]:
        return False
    calls = calls_by_genes(stream)
    members = zip(generation.keys, generation.fitness, strict=True)
    found = [
        any(np.allclose(call.fitness, values, 1e-6, 0, equal_nan=True) for call in calls[genes])
        for (genes, _), values in members
        if genes in calls
    ]
    # The earliest calls may have gone to another run, or have been too many to keep.
    return all(found) and 2 * len(found) >= min(len(generation.keys), len(calls)) > 0


def link(
    run: RunBuilder,
    calls: dict[Hashable, list[Call]],
    generation: Generation,
    members: list[Individual | None],
    families: list[list[Individual]],
    old_values: set[bytes],
) -> None:
    """Fill in each member's individual, and tell its row what ``log`` knows of it.

    Args:
        run: The run that has the calls, or is about to.
        calls: The calls since the last ``log``.
        generation: What ``log`` was given.
        members: The survivors, and None for each of the others.
        families: Each member's parents.
        old_values: The values of the previous population.
    """
    newborn, described = [], []
    for row, (genes, values) in enumerate(generation.keys):
        fitness = generation.fitness[row].tolist()
        equal = calls.get(genes, [])
        children = [call for call in equal if call.operators]
        if members[row] is not None and not (equal and families[row]) and not children:
            continue
        member: Individual | None
        if equal:
            alike = (call for call in children or equal if list(call.fitness) == fitness)
            call = next(alike, (children or equal)[0])
            equal.remove(call)
            member = call.first if call.first and call.first.run in (run, None) else call
            run.remember(genes, member)
        elif (member := run.find(genes)) is not None and not families[row]:
            members[row] = member
            continue
        else:
            marks = Mark.CACHED if member else Mark.STALE if values in old_values else 0
            if not marks and run.recorder.n_generations:
                run.recorder.caveat(CaveatCode.UNSURE_FITNESS, _UNMATCHED)
            member = Individual(snapshot(generation.genomes[row]), fitness, marks=marks)
            run.remember(genes, member)
        members[row] = member
        is_bred = member.parentage in _FROM_OPERATORS or (member.operators and not families[row])
        if not is_bred:
            _set_lineage(member, generation, row, families[row], run.recorder.n_generations == 0)
            described.append(member)
        _describe(member, generation, row)
        newborn.append(member)
    for genes, rejected in calls.items():
        if rejected and run.find(genes) is None:
            run.remember(genes, rejected[-1])
    is_given = generation.parents is not None or generation.operator is not None
    if is_given or not run.recorder.n_generations:
        run.amend(described, "parents")
    fields = {"constraints": generation.constraints is not None, "extras": bool(generation.extras)}
    if any(fields.values()):
        run.amend(newborn, *(name for name, is_given in fields.items() if is_given))


def _set_lineage(
    member: Individual, generation: Generation, row: int, family: list[Individual], is_first: bool
) -> None:
    names = generation.operator
    names = names if names is None or isinstance(names, str) else names[row]
    member.operators = () if names is None else (names,) if isinstance(names, str) else tuple(names)
    member.parents = family
    orphan = Parentage.FOUNDER if is_first else Parentage.UNKNOWN
    member.parentage = Parentage.EXACT if family else orphan


def _describe(member: Individual, generation: Generation, row: int) -> None:
    if generation.constraints is not None:
        member.constraints = generation.constraints[row]
    if generation.extras:
        own = {name: values[row] for name, values in generation.extras.items()}
        member.extras = own if member.id >= 0 else {**(member.extras or {}), **own}
