"""The open pymoo optimisations of a session, and which of them an evaluation belongs to."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from evotrace.integrations.pymoo._batch import Batch, record_unseen
from evotrace.integrations.pymoo._births import as_list
from evotrace.integrations.pymoo._driver import driver
from evotrace.integrations.pymoo._optimisation import Optimisation
from evotrace.recording import Session, shielded


class Tracker:
    """A session's pymoo state. Hold the session's lock to call its methods."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.runs: WeakKeyDictionary[Any, Optimisation] = WeakKeyDictionary()
        #: Batches whose elementwise results are final as they come.
        self.batches: list[Batch] = []
        #: Called when the last optimisation ends, if the trace should end with it.
        self.when_idle: Callable[[BaseException | None], None] | None = None
        self._owned: list[Optimisation] = []
        # Runs begun by an evaluator alone, which an algorithm may yet start from.
        self._unowned: list[Optimisation] = []

    def run_of(self, algorithm: Any, first: Sequence[Any] = ()) -> Optimisation:
        """The algorithm's run. A new one continues the run that evaluated `first`, if any did."""
        run = self.runs.get(algorithm)
        if run is None:
            run = self._open(algorithm, first)
            if algorithm.is_initialized:  # restored from a checkpoint, or started before the trace
                run.restore(as_list(algorithm.pop))
        return run

    def join(self, algorithm: Any, tags: Mapping[str, Any] | None) -> None:
        """Catch up with an algorithm that has just ended a generation, unless it is followed."""
        if algorithm not in self.runs and algorithm.n_iter == 1:
            run = self._open(algorithm, ())
            record_unseen(run, as_list(algorithm.off))
            run.generation(as_list(algorithm.pop))
        self.run_of(algorithm).recorder.describe(tags=tags)

    def run_for(self, evaluator: Any, problem: Any, first: Any) -> Optimisation | None:
        """The run of an evaluation that names no algorithm, and begins with `first`."""
        if driver.algorithm is not None:
            return self.run_of(driver.algorithm)
        for algorithm, run in list(self.runs.items()):
            if algorithm.evaluator is evaluator or first in run.asked:
                return run
        if type(problem).__name__ == "StaticProblem":
            return None  # It only hands over values, which are recorded when they are told.
        for run in self._unowned:
            if run.problem is problem:
                return run
        self._unowned.append(Optimisation(self.session, problem))
        return self._unowned[-1]

    def end(self, algorithm: Any, error: BaseException | None = None) -> None:
        """Close the algorithm's run, if it has one."""
        if (run := self.runs.pop(algorithm, None)) is not None:
            self._owned.remove(run)
            run.recorder.close(error)
            if self.when_idle is not None and not self.runs:
                self.when_idle(error)

    def flush(self) -> None:
        """Called a few times a second by the session."""
        with self.session.lock, shielded(self.session):
            for batch in self.batches:
                batch.flush()
            self._close_abandoned()

    def _open(self, algorithm: Any, first: Sequence[Any]) -> Optimisation:
        self._close_abandoned()
        run = next((run for run in self._unowned if run.recognise(first)), None)
        if run is None:
            run = Optimisation(self.session, algorithm.problem)
        else:
            self._unowned.remove(run)
        self.runs[algorithm] = run
        self._owned.append(run)
        tags: dict[str, Any] = {"algorithm": type(algorithm).__name__}
        if isinstance(algorithm.seed, numbers.Integral):
            tags["seed"] = int(algorithm.seed)
        run.recorder.describe(tags=tags)
        return run

    def _close_abandoned(self) -> None:
        """A manual loop need not say that it is over. It is, once its algorithm is gone."""
        if len(self._owned) > len(self.runs):
            alive = set(self.runs.values())
            for run in [run for run in self._owned if run not in alive]:
                self._owned.remove(run)
                run.recorder.close()
