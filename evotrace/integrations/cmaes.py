"""Hooks for the `cmaes` package, whose optimisers all ask and tell."""

from typing import Any

import numpy as np

from evotrace.integrations.core import Adapter, Follower, Patch, Watch
from evotrace.model import Parentage, Problem, Variable
from evotrace.recording import Individual, Session, as_number, as_settings


class _Strategy(Follower):
    def __init__(self, session: Session, optimiser: Any) -> None:
        name, own = type(optimiser).__name__, vars(getattr(optimiser, "_cma", optimiser))
        settings = {"population_size": own.get("_popsize"), "lr_adapt": own.get("_lr_adapt")}
        if not optimiser.generation:
            settings["sigma"] = own.get("_sigma")
        self.run = session.start(
            "cmaes", _problem(optimiser), tags={"algorithm": name}, settings=as_settings(settings)
        )
        self.name = name
        #: Where the two differ, the point to evaluate for each point to tell.
        self.asked: dict[bytes, Any] = {}

    def genome(self, told: Any) -> Any:
        """A vector. Mixed variables are the reals, then the integers, then the categories."""
        if hasattr(told, "z") or (type(told) is tuple and np.ndim(told[-1]) == 2):
            *numbers, one_hot = told if type(told) is tuple else (told.x, told.z, told.c)
            parts = [*numbers, None if one_hot is None else np.argmax(one_hot, axis=1)]
            return np.concatenate([part for part in parts if part is not None])
        point = np.array(told, float)
        return self.asked.pop(point.tobytes(), point) if self.asked else point


def _problem(optimiser: Any) -> Problem:
    own = vars(optimiser.kernels[0] if hasattr(optimiser, "kernels") else optimiser)
    bounds = own.get("_x_space", vars(own.get("_cma", optimiser)).get("_bounds"))
    if "_K" not in own and "_z_space" not in own:
        return Problem(bounds=None if bounds is None else np.transpose(bounds), maximize=False)
    reals = [()] * own.get("_n_co", 0) if bounds is None else bounds
    variables = {f"x{k}": Variable(*ends) for k, ends in enumerate(reals)}
    variables |= {f"z{k}": Variable(z[0], z[-1]) for k, z in enumerate(own.get("_z_space", ()))}
    variables |= {
        f"c{k}": Variable(choices=tuple(range(n))) for k, n in enumerate(own.get("_K", ()))
    }
    return Problem(variables=variables, maximize=False)


def _ask(session: Session, optimiser: Any) -> Watch:
    """CMAwM and CMASoP round a point for the objective, and are told the point as it was."""
    points = yield
    rounded, told = points[::-1] if hasattr(optimiser, "_sets_of_points") else points
    _Strategy.of(session, optimiser).asked[told.tobytes()] = rounded.copy()


def _tell(session: Session, optimiser: Any, solutions: Any) -> Watch:
    strategy = _Strategy.of(session, optimiser)
    told, values, *safety = zip(*solutions, strict=True)  # now, since the list is sorted in place
    is_plain = type(told[0]) is np.ndarray and not strategy.asked
    points = np.array(told if is_plain else list(map(strategy.genome, told)), float)
    rows = [
        Individual(point, as_number(value), (), (strategy.name,), Parentage.SAMPLED)
        for point, value in zip(points, values, strict=True)
    ]
    if hasattr(optimiser, "safety_threshold"):
        for row, measured in zip(rows, safety[0], strict=True):
            row.constraints = np.ravel(np.subtract(measured, optimiser.safety_threshold))
    strategy.run.extend(rows)
    strategy.asked.clear()
    yield
    strategy.run.queue_population(rows)


def _tell_some(session: Session, optimiser: Any, observation: Any) -> Watch:
    """COMOCatCMAwM is told any number of points, and has no one population."""
    strategy = _Strategy.of(session, optimiser)
    for solution, values in observation if isinstance(observation, list) else [observation]:
        genome = strategy.genome(solution)
        strategy.run.add(Individual(genome, list(values), (), (strategy.name,), Parentage.SAMPLED))
    yield


_CLASSES = ("SepCMA", "CMAwM", "XNES", "DXNESIC", "CatCMA", "CatCMAwM", "MAPCMA")
_TELL = Patch(_tell, outermost=True, optional=True)
_ASK = Patch(_ask, outermost=True, optional=True)
ADAPTER = Adapter(
    "cmaes",
    "0.11 to 0.13",
    {
        "cmaes:CMA.tell": Patch(_tell, outermost=True),
        **{f"cmaes:{name}.tell": _TELL for name in _CLASSES},
        "cmaes:COMOCatCMAwM.tell": Patch(_tell_some, outermost=True, optional=True),
        "cmaes:CMAwM.ask": _ASK,
        "cmaes.cmasop:CMASoP.ask": _ASK,
        "cmaes.cmasop:CMASoP.tell": _TELL,
        "cmaes.safe_cma:SafeCMA.tell": _TELL,
    },
)
