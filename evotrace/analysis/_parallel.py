"""One function over many items: in this process, in local processes, or on a Dask cluster."""

import statistics
import time
import traceback
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from evotrace._progress import silenced, track
from evotrace.errors import EvotraceError, InputError, require

Item = TypeVar("Item")
Result = TypeVar("Result")
Task = Callable[[Any], Any]
Outcomes = Generator[tuple[int, Any], None, None]

# A new process takes a second or two to import what a task needs. Less work than this is
# done sooner without one.
WORTH_PROCESSES_SECONDS = 5.0
CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Failure:
    """Stands in place of the result of an item that raised.

    Attributes:
        message: What went wrong, for the user.
        details: The traceback, as text.
    """

    message: str
    details: str = field(default="", repr=False, compare=False)

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        """Describe an error. Ours explain themselves; others need their type."""
        prefix = "" if isinstance(error, EvotraceError) else f"{type(error).__name__}: "
        return cls(f"{prefix}{error}", "".join(traceback.format_exception(error)))

    def __str__(self) -> str:
        return self.message


def map_tasks(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    description: str = "Working",
) -> list[Result | Failure]:
    """Apply a function to every item. An item that raises does not stop the others.

    Args:
        function: Takes one item. It, the items and the results must be picklable.
        items: The work.
        jobs: How many local processes; 1 stays in this one, and -1 is one per core. By default
            the work starts here, and moves to one process per core if it proves long enough.
        scheduler: The address of a Dask scheduler, whose workers then do all the work.
        description: Names the work in the progress display.

    Returns:
        The results in the order of the items, with a ``Failure`` for each that raised.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise InputError(f"jobs must be at least 1, or -1 for one per core; got {jobs}.")
    if jobs is not None and scheduler is not None:
        raise InputError("Give either jobs or a scheduler: a Dask cluster sets its own size.")
    pending = dict(enumerate(items))
    task = partial(attempt, function)
    if scheduler is not None:
        outcomes = _on_cluster(task, pending, scheduler)
    elif jobs is None:
        outcomes = _here_until_long(task, pending)
    else:
        outcomes = _in_processes(task, pending, jobs)
    results: list[Any] = [None] * len(pending)
    # Items are mostly small, and BLAS's threads would spin for longer than they work.
    with closing(outcomes), threadpool_limits(1 if len(results) > 1 else None, "blas"):
        for _ in track(range(len(results)), description):
            position, result = next(outcomes)
            results[position] = result
        next(outcomes, None)  # lets joblib see that nothing is left, so that it keeps its workers
    return results


def attempt(function: Callable[[Item], Result], item: Item) -> Result | Failure:
    """Call the function, without a progress display of its own, and catch what it raises."""
    try:
        with silenced():
            return function(item)
    except Exception as error:
        return Failure.of(error)


def _here_until_long(task: Task, pending: dict[int, Any]) -> Outcomes:
    seconds: list[float] = []
    for position in list(pending):
        start = time.perf_counter()
        result = task(pending.pop(position))
        seconds.append(time.perf_counter() - start)
        yield position, result
        # The first item also pays for imports, so it counts only when it is long by itself.
        if len(seconds) == 1 and seconds[0] < WORTH_PROCESSES_SECONDS:
            continue
        recent = seconds[1:][-20:] or seconds
        if statistics.median_low(recent) * len(pending) > WORTH_PROCESSES_SECONDS:
            yield from _in_processes(task, pending, -1)
            return


def _in_processes(task: Task, pending: dict[int, Any], jobs: int) -> Outcomes:
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.externals.loky.process_executor import TerminatedWorkerError

    workers = min(effective_n_jobs(jobs), max(len(pending), 1))
    parallel = partial(Parallel, workers, return_as="generator_unordered", max_nbytes=None)
    numbered = delayed(_numbered)
    try:
        for position, result in parallel()([numbered(task, *pair) for pair in pending.items()]):
            del pending[position]
            yield position, result
    except TerminatedWorkerError:
        # A dead worker takes the pool with it, most often for lack of memory. One item at a
        # time leaves each the most memory, and shows which is to blame.
        for position, item in pending.items():
            try:
                yield from parallel()([numbered(task, position, item)])
            except TerminatedWorkerError:
                yield position, Failure("Its process was killed, perhaps for lack of memory.")


def _numbered(task: Task, position: int, item: Any) -> tuple[int, Any]:
    return position, task(item)


def _on_cluster(task: Task, pending: dict[int, Any], scheduler: str) -> Outcomes:
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        # The item rides inside the callable, since Dask would look into a list or tuple argument.
        futures = {
            client.submit(partial(task, item), pure=False): position
            for position, item in pending.items()
        }
        for future in distributed.as_completed(futures, loop=client.loop):
            result = attempt(distributed.Future.result, future)
            if isinstance(result, Failure) and "deserialization of the task graph" in str(result):
                raise InputError(
                    "The Dask scheduler needs evotrace too, as its workers do, and the one at "
                    f"{scheduler} could not read the work. Install this version there."
                )
            yield futures[future], result
