"""Watchers that find the parents in algorithms which breed without a `Crossover`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from evotrace.integrations.core import Watch
from evotrace.integrations.pymoo._births import Births, listening, note
from evotrace.integrations.pymoo._individuals import as_list, genes, genes_of
from evotrace.integrations.pymoo._operators import as_tuples, join_parts
from evotrace.recording import Session


def noting(topic: str) -> Callable[..., Watch]:
    """A watcher that notes each call as (args, kwargs, result)."""

    def watcher(session: Session, *args: Any, **kwargs: Any) -> Watch:
        result = yield
        note(topic, (args, kwargs, result))

    return watcher


def mixed_mating(
    session: Session, _: Any, problem: Any, pop: Any, n: int, parents: Any = False, **__: Any
) -> Watch:
    """With `parents` set, `pop` already holds the matings."""
    births = session.state(Births)
    with listening() as notes:
        children = yield
    matings = pop if parents else notes["matings"][-1]
    join_parts(births, children, matings, notes["children"])


def differential_evolution(
    session: Session, _: Any, problem: Any, pop: Any, *__: Any, **___: Any
) -> Watch:
    """Parents: the target, the base, then each difference's pair."""
    births = session.state(Births)
    with listening() as notes:
        trials = yield
    for args, kwargs, _result in notes["donors"]:
        rows = np.hstack([kwargs["Xp"], args[0]])
        births.began(trials[rows[:, 0]].tolist(), as_tuples(pop[rows]), "DE")


def multi_objective_de(
    session: Session, _: Any, problem: Any, pop: Any, *__: Any, **___: Any
) -> Watch:
    """NSDE and GDE3 select the same list of parents as DE."""
    births = session.state(Births)
    with listening() as notes:
        trials = yield
    births.began(trials, pop[notes["matings"][0]].tolist(), "DE")


def particle_swarm(session: Session, pso: Any) -> Watch:
    """Parents: the particle, its personal best, the swarm's best."""
    moved = as_list((yield))
    births = session.state(Births)
    parents = list(zip(pso.particles, pso.pop, pso.sbest, strict=True))
    if pso.pertube_best:  # The best particle does not fly: a mutant of its best replaces it.
        slot = next(slot for slot, best in enumerate(pso.pop) if best.get("rank") == 0)
        mutant, best = moved.pop(slot), parents.pop(slot)[1]
        births.began([mutant], [[best]], *([] if np.array_equal(mutant.X, best.X) else ["PM"]))
    births.began(moved, parents, "PSO")


def neighbourhood_swarm(
    session: Session, _: Any, problem: Any, pop: Any, n: int, algorithm: Any = None, **__: Any
) -> Watch:
    """EPPSO follows the best of each neighbourhood."""
    moved = yield
    parents = zip(algorithm.swarm, algorithm.pbest, algorithm.lbest, strict=True)
    session.state(Births).began(moved, parents, "PSO")


def crowding_swarm(session: Session, pso: Any) -> Watch:
    """MOPSO-CD follows leaders from its archive."""
    births = session.state(Births)
    with listening() as notes:
        moved = yield
    births.began(moved, zip(pso.pop, pso.pbest, notes["leaders"][0][2], strict=True), "PSO")


def competitive_swarm(session: Session, pso: Any) -> Watch:
    """CMOPSO follows whichever of two elites is at the smaller angle."""
    births = session.state(Births)
    with listening() as notes:
        moved = yield
    elites = dict(zip(genes(pso.elites), pso.elites, strict=True))
    duels = zip(notes["angles"][::2], notes["angles"][1::2], strict=True)
    winners = [
        elites[key] for key in genes_of(a[0][0] if a[2] <= b[2] else b[0][0] for a, b in duels)
    ]
    births.began(moved, zip(pso.pop, winners, strict=True), "PSO")


def evolution_strategy(session: Session, es: Any) -> Watch:
    """Parents take turns. The first mu - 1 also step along (best - next)."""
    children = yield
    births = session.state(Births)
    pop = list(es.pop)
    mu = min(es.pop_size, len(pop))
    n_steps = 0 if es.gamma is None else es.pop_size - 1
    steps = [(pop[row % mu], pop[0], pop[(row + 1) % mu]) for row in range(n_steps)]
    mutations = [(pop[row % mu],) for row in range(n_steps, len(children))]
    births.began(children[:n_steps], steps, "ES differential")
    births.began(children[n_steps:], mutations, "ES mutation")


def newton_raphson(session: Session, nrbo: Any) -> Watch:
    """Parents: the member, the best, the worst, and two at random."""
    births = session.state(Births)
    with listening() as notes:
        children = yield
    births.began(children, nrbo.pop[np.array(notes["rows"])].tolist(), "NRBO")


def newton_raphson_rule(session: Session, *_: Any, **__: Any) -> Watch:
    """NRBO passes only the difference of its random pair, so their rows come from its frame."""
    names = sys._getframe(2).f_locals
    rows = [names[name] for name in ("i", "Xb_idx", "Xw_idx", "r1", "r2")]
    yield
    note("rows", rows)


def distribution(session: Session, _: Any) -> Watch:
    """CMA-ES draws from a distribution."""
    session.state(Births).sampled((yield), "CMA-ES")
