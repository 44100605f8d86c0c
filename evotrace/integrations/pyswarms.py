"""Hooks for pyswarms' optimisers."""

from time import perf_counter
from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Watch
from evotrace.model import IntArray, Parentage, Problem
from evotrace.recording import IN_OBJECTIVE, Session, as_settings, gene_keys, inside


class _Swarm(Follower):
    """Follows a swarm, and not its optimiser, whose ``reset`` makes a new one."""

    def __init__(self, session: Session, swarm: Any) -> None:
        self.run = session.start("pyswarms", Problem(maximize=False))
        self._last: IntArray | None = None
        self._bests = np.full(len(swarm.position), -1)
        self._leaders: dict[Any, int] = {}

    def begin(self, optimiser: Any) -> None:
        own = vars(optimiser)
        names = ("n_particles", "velocity_clamp", "k", "p")
        settings = as_settings(optimiser.options | {name: own.get(name) for name in names})
        self.run.recorder.describe(
            bounds=own.get("bounds"),
            tags={"algorithm": type(optimiser).__name__},
            settings=settings | {"topology": type(optimiser.top).__name__},
        )
        if self._last is None and optimiser.cost_history:  # restored, or begun before the trace
            swarm = optimiser.swarm
            # pyswarms has just been asked to forget these costs, but has not yet.
            self._bests = self.run.recorder.adopt(swarm.pbest_pos, swarm.pbest_cost)
            self._last = np.full(len(self._bests), -1)

    def evaluated(self, swarm: Any, positions: Any, costs: Any, seconds: float) -> None:
        """A particle comes from its last position, its own best, and its neighbourhood's best."""
        lineage: dict[str, Any] = {}
        if self._last is not None:
            parents = np.empty((len(positions), 3), np.int64)
            parents[:, 0], parents[:, 1], parents[:, 2] = (
                self._last,
                self._bests,
                self._led_by(swarm),
            )
            kinds = np.where(parents.min(axis=1) < 0, Parentage.PARTIAL, Parentage.EXACT)
            lineage = {"parents": parents, "operator": "PSO", "parentage": kinds}
        shares = np.full(len(positions), seconds / len(positions))
        self._last = self.run.record(positions, costs, seconds=shares, **lineage)
        self._bests = np.where(np.ravel(costs) < swarm.pbest_cost, self._last, self._bests)
        self.run.population(self._last)

    def _led_by(self, swarm: Any) -> list[int]:
        """The swarm keeps its leaders' positions: one for all particles, or one for each."""
        keys = gene_keys(np.atleast_2d(swarm.best_pos))
        known = self._leaders  # a leader stays when pyswarms has forgotten the personal bests
        if not all(key in known for key in keys):
            known = known | dict(zip(gene_keys(swarm.pbest_pos), self._bests.tolist(), strict=True))
        self._leaders = {key: known.get(key, -1) for key in keys}
        return [self._leaders[key] for key in keys]


def _optimize(session: Session, optimiser: Any, /, *_: Any, **__: Any) -> Watch:
    with _Swarm.of(session, optimiser.swarm) as followed:
        followed.begin(optimiser)
        yield


def _evaluate(session: Session, swarm: Any, /, *_: Any, **__: Any) -> Watch:
    if followed := _Swarm.find(session, swarm):
        positions, started = swarm.position.copy(), perf_counter()
        with inside(IN_OBJECTIVE):
            costs = yield
        followed.evaluated(swarm, positions, costs, perf_counter() - started)


_MODULES = (
    "single.global_best",
    "single.local_best",
    "single.general_optimizer",
    "discrete.binary",
)
ADAPTER = Adapter(
    "pyswarms",
    "1.3",
    {
        "pyswarms.base:SwarmOptimizer.optimize": _optimize,
        "pyswarms.base:DiscreteSwarmOptimizer.optimize": _optimize,
        **{f"pyswarms.{name}:compute_objective_function": _evaluate for name in _MODULES},
    },
)
