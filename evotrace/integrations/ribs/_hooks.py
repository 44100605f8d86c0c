"""Where pyribs is watched."""

from functools import partial
from typing import Any

import numpy as np

from evotrace._interrupts import pass_on
from evotrace.errors import InputError
from evotrace.integrations.core import Adapter, Patch, Watch
from evotrace.integrations.ribs._search import Search
from evotrace.recording import Scope, Session, current_scope, inside


def _search() -> Search | None:
    """The search whose scheduler is at work."""
    owner = getattr(current_scope(), "owner", None)
    return owner if type(owner) is Search else None


def _is_in_scheduler(_: Any) -> bool:
    return _search() is not None


def _ask(method: str, session: Session, scheduler: Any, /, *_: Any, **__: Any) -> Watch:
    search = Search.of(session, scheduler)
    if vars(scheduler).get("_last_called") not in ("ask", "ask_dqd"):  # or else pyribs refuses
        search.begin(scheduler, method)
    with inside(Scope("ribs", search)):
        yield


def _tell(
    asking: str,
    session: Session,
    scheduler: Any,
    /,
    objective: Any,
    measures: Any,
    jacobian: Any = None,
    **fields: Any,
) -> Watch:
    if vars(scheduler).get("_last_called") != asking:
        return
    search, refusal = Search.of(session, scheduler), None
    try:
        search.told(scheduler, objective, measures, fields)
    except InputError as error:
        pass_on(error)
        refusal = error  # it matters only if pyribs takes what evotrace cannot
    with inside(Scope("ribs", search)):
        yield
    if refusal is not None:
        raise refusal
    search.update(scheduler)
    if asking == "ask":
        search.end_generation(scheduler)


def _emit(method: str, session: Session, emitter: Any, /, *_: Any, **__: Any) -> Watch:
    if search := _search():
        search.samples = []
        solutions = yield
        search.emitted(emitter, method, len(solutions))


def _sample(session: Session, archive: Any, /, *_: Any, **__: Any) -> Watch:
    if search := _search():
        elites = yield
        occupants = search.occupants.get(id(archive))
        if occupants and not occupants.written:  # a restart samples in the middle of a tell
            search.samples.append(occupants.ids[elites["index"]])
        else:
            search.samples.append(np.full(len(elites["solution"]), -1))


def _write(session: Session, store: Any, /, indices: Any, *_: Any, **__: Any) -> Watch:
    for occupants in search.occupants.values() if (search := _search()) else ():
        if occupants.address == id(store):
            occupants.written.append(np.array(indices, np.int64))
    yield


_INNER = partial(Patch, when=_is_in_scheduler)
ADAPTER = Adapter(
    "ribs",
    "0.12",
    {
        "ribs.schedulers:Scheduler.ask": partial(_ask, "ask"),
        "ribs.schedulers:Scheduler.ask_dqd": partial(_ask, "ask_dqd"),
        "ribs.schedulers:Scheduler.tell": partial(_tell, "ask"),
        "ribs.schedulers:Scheduler.tell_dqd": partial(_tell, "ask_dqd"),
        "ribs.schedulers:BanditScheduler.ask": partial(_ask, "ask"),
        "ribs.schedulers:BanditScheduler.tell": partial(_tell, "ask"),
        "ribs.emitters:EmitterBase.ask": _INNER(partial(_emit, "ask")),
        "ribs.emitters:EmitterBase.ask_dqd": _INNER(partial(_emit, "ask_dqd")),
        "ribs.archives:ArchiveBase.sample_elites": _INNER(_sample),
        "ribs.archives:ArrayStore.add": _INNER(_write),
    },
)
