"""Carrying a trace into Dask's workers, and saying so where workers are out of its reach."""

import dataclasses
import functools
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

from evotrace._interrupts import ignoring, pass_on
from evotrace.integrations.core import Patches, hooks
from evotrace.model import CaveatCode
from evotrace.recording import Options, Scope, Session, active_sessions, current_session, shielded
from evotrace.tracing._children import Carried, ProcessTask
from evotrace.tracing._threads import Submitter, in_thread_task

_ANNOTATION = "evotrace"
#: Where other kinds of cluster are given work.
_SUBMISSIONS = {
    "ray.remote_function": ("Ray", "RemoteFunction", "_remote"),
    "ray.actor": ("Ray", "ActorMethod", "_remote"),
    "mpi4py.futures.pool": ("MPI", "MPIPoolExecutor", "submit"),
    "ipyparallel.client.client": ("IPython Parallel", "Client", "send_apply_request"),
    "scoop._types": ("SCOOP", "Future", "__init__"),
}


class Clusters:
    """The clusters that a trace has sent work to."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._clients: list[Any] = []

    def out_of_reach(self, workers: str) -> None:
        self._session.caveat_for_own_calls(
            CaveatCode.UNSEEN_EVALUATIONS,
            f"{workers} cannot reach this trace, so calls of an objective there are not recorded. "
            "Start a trace with the same path in the worker, or pass the results to evotrace.log.",
        )

    def join(self, client: Any) -> None:
        """Have a Dask client's workers, present and future, run tasks inside their traces."""
        if any(client is known for known in self._clients):
            return
        self._clients.append(client)
        if self._check(client):
            client.register_plugin(_plugin(), name=self._session.options.spool.name)

    def finish(self) -> None:
        for client in self._clients:
            if client.status == "running" and not client.asynchronous:
                self._check(client)  # more workers may have come
                with ignoring(Exception):  # it may not have been registered
                    client.unregister_worker_plugin(self._session.options.spool.name)
        mpi = sys.modules.get("mpi4py.MPI")
        if (
            mpi
            and mpi.Is_initialized()
            and not mpi.Is_finalized()
            and mpi.COMM_WORLD.Get_size() > 1
        ):
            self.out_of_reach("MPI's other ranks")

    def _check(self, client: Any) -> bool:
        """Whether the workers have evotrace. Those that lack it or the store are reported."""
        # Only built-in functions are sent, so that a worker without evotrace can answer.
        code = "__import__('importlib.util').util.find_spec('evotrace') is not None"
        try:
            has_evotrace = not client.asynchronous and all(client.run(eval, code, {}).values())
            store = str(self._session.options.root)
            if has_evotrace and all(client.run(os.path.isdir, store).values()):
                return True
        except Exception as error:
            pass_on(error)
            has_evotrace = False
        self.out_of_reach("Some Dask workers")
        return has_evotrace


def _plugin() -> Any:
    from distributed import WorkerPlugin

    class TracePlugin(WorkerPlugin):  # type: ignore[misc]
        def setup(self, worker: Any) -> None:
            _hook_worker()

    return TracePlugin()


@functools.cache
def _hook_worker() -> None:
    """Once in each worker's process. A task that no trace submitted runs as before."""
    worker: Any = sys.modules["distributed.worker"]
    run_task = worker._run_task

    def run_traced(task: Any, data: Any, state: Any, key: Any, *args: Any) -> Any:
        known = state["worker"].state.tasks.get(key)
        address = ((known and known.annotations) or {}).get(_ANNOTATION)
        return run_task(
            task if address is None else _traced(task, *address), data, state, key, *args
        )

    worker._run_task = run_traced


def _traced(task: Callable[..., Any], options: dict[str, Any], scope: list[Any] | None) -> Any:
    paths: dict[str, Any] = {name: Path(options[name]) for name in ("root", "spool")}
    given = dataclasses.replace(Options(**options | paths), origin=(*options["origin"],))
    within = None if scope is None else Scope(*scope)
    assert given.origin is not None
    for session in active_sessions():
        if session.options.spool == given.spool and not session.options.is_child:
            return in_thread_task(task, Submitter(session, given.origin, within))
    return ProcessTask(Carried(given, within), task) if given.root.is_dir() else task


def _hook_dask(module: ModuleType, patches: Patches) -> None:
    def annotating(submit: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(submit)
        def submit_traced(client: Any, /, *args: Any, **kwargs: Any) -> Any:
            if (submitter := Submitter.here()) is None:
                return submit(client, *args, **kwargs)
            with shielded(submitter.session):
                submitter.session.state(Clusters).join(client)
            carried = Carried.of(submitter)
            # Plain data, so that the scheduler needs no evotrace.
            paths = {name: str(getattr(carried.options, name)) for name in ("root", "spool")}
            address = (
                dataclasses.asdict(carried.options) | paths,
                carried.scope and [*carried.scope],
            )
            with sys.modules["dask"].annotate(**{_ANNOTATION: address}):
                return submit(client, *args, **kwargs)

        return submit_traced

    patches.wrap(module.Client, "_graph_to_futures", annotating)


def _hook_submission(module: ModuleType, patches: Patches) -> None:
    cluster, owner, name = _SUBMISSIONS[module.__name__]

    def noting(submit: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(submit)
        def submit_noted(*args: Any, **kwargs: Any) -> Any:
            if (session := current_session()) is not None:
                session.state(Clusters).out_of_reach(f"{cluster}'s workers")
            return submit(*args, **kwargs)

        return submit_noted

    patches.wrap(getattr(module, owner), name, noting)


hooks.others["distributed.client"] = _hook_dask
hooks.others.update(dict.fromkeys(_SUBMISSIONS, _hook_submission))
