"""Where DEAP is watched. The patches reach objects made before the trace, however imported."""

import functools
import sys
from collections.abc import Iterator
from typing import Any

from evotrace.integrations.core import Adapter, CallFailed, Function, Patch, Watch, around
from evotrace.integrations.deap import _assignments, _toolbox, _uses, _variation
from evotrace.integrations.deap._functions import Operator
from evotrace.integrations.deap._generations import Sign
from evotrace.integrations.deap._genomes import is_population
from evotrace.integrations.deap._loop import Run
from evotrace.integrations.deap._tracker import current_loop, last_loop, set_loop
from evotrace.integrations.deap._variables import module_of
from evotrace.model import ObservationCode
from evotrace.recording import Session, as_settings, shielded


def _setting(original: Function) -> Function:
    def __setattr__(fitness: Any, name: str, value: Any) -> None:
        original(fitness, name, value)
        if name == "constraint_violation" and value is not None and (loop := current_loop()):
            with shielded(loop.session), loop.session.lock:
                _assignments.violated(loop, fitness, sys._getframe(1))

    return __setattr__


def _pickling(original: Function) -> Function:
    """An individual may be on its way to a worker, so listen for its report."""

    def __reduce_ex__(fitness: Any, protocol: int) -> Any:
        if loop := current_loop():
            loop.tracker.may_have_workers = True
        return original(fitness, protocol)

    return __reduce_ex__


def _compiling(original: Function) -> Function:
    @functools.wraps(original)
    def compile_(statistics: Any, data: Any) -> Any:
        if (loop := current_loop()) is None:
            return original(statistics, data)
        group = data
        if isinstance(data, Iterator):  # it can be read only once, and that read is DEAP's
            group = []
            data = _tapped(data, group)
        try:  # what the statistics score is no part of the search
            loop.subject = None
            set_loop(loop.inner or loop.nested())
            record = original(statistics, data)
        finally:
            set_loop(loop)
        if loop.built_in is None and is_population(group):
            with shielded(loop.session), loop.session.lock:
                if run := _uses.run_showing(loop, group):
                    run.populations.compiled(group)
        return record

    return compile_


def _tapped(items: Iterator[Any], seen: list[Any]) -> Iterator[Any]:
    for item in items:
        seen.append(item)
        yield item


def _logbook(original: Function) -> Function:
    """Watch a logbook's making and its rows, but not those of its chapters."""
    is_row = original.__name__ == "record"

    @functools.wraps(original)
    def watched(logbook: Any, /, *args: Any, **row: Any) -> Any:
        result = original(logbook, *args, **row)
        caller, loop = module_of(sys._getframe(1)), current_loop()
        if loop is None or caller == "deap.tools.support" or (loop.depth and not loop.is_own):
            return result
        with shielded(loop.session), loop.session.lock:
            loop.tracker.own(loop)
            loop.tracker.catch_up()
            if loop.built_in is None:
                loop.has_new_logbook = not is_row
                runs = [run for run in loop.runs.values() if is_row and not run.is_closed]
                for run in [run for run in runs if run.populations.has_compiled] or runs:
                    run.populations.logged(row)
            elif is_row and caller.startswith("deap.") and loop.run:
                _built_in_row(loop.run, loop.built_in, row["gen"])
        return result

    return watched


def _built_in_loop(original: Function) -> Function:
    """DEAP's own loops keep their population in the list that they are given, and log it."""

    def watch(session: Session, *args: Any) -> Watch:
        arguments = _arguments(original, args)
        population = arguments.get("population")
        if (loop := current_loop()) is None or not (
            population is None or is_population(population)
        ):
            return
        with session.lock:
            loop.tracker.own(loop)
            loop.tracker.catch_up()
            loop.has_new_logbook = True
            if population and not _uses.continued(loop, population):
                return
        outer, error = loop.built_in, None
        try:
            loop.built_in = arguments
            yield
        except CallFailed as failure:
            error = failure.error
        finally:
            loop.built_in, loop.usual = outer, None
        if (run := loop.run) is not None and not run.is_closed:
            with session.lock:
                loop.tracker.catch_up()
                run.leave(error) if error else run.publish()
                run.is_breeding, run.generations.is_told = False, run.is_declared

    return around(original, watch, "deap")


def _built_in_row(run: Run, arguments: dict[str, Any], step: int) -> None:
    generations = run.generations
    generations.is_told = True
    if not step:
        run.audit.loop_settings |= _settings(arguments)
    # A loop that is called again first logs the population that it was left with.
    if not run.is_declared and (step or generations.births or not generations.count):
        generations.note(Sign.LOGGED)
        run.populations.declared([arguments.get("population", run.samples)])


def _arguments(function: Function, args: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(function.__code__.co_varnames, args, strict=False))


def _settings(arguments: dict[str, Any]) -> dict[str, Any]:
    return as_settings({k: v for k, v in arguments.items() if k not in ("population", "verbose")})


def _varying(original: Function) -> Function:
    """``varAnd`` and ``varOr`` breed from the whole of what they are given."""

    def vary(*args: Any) -> Any:
        if not ((loop := current_loop()) and loop.built_in is None and is_population(args[0])):
            return original(*args)
        run = None
        with shielded(loop.session), loop.session.lock:
            if run := _uses.selected(loop, args[0], None):
                run.audit.loop_settings |= _settings(_arguments(original, args))
        children = original(*args)
        if run is not None and run.generations.groups:
            run.populations.holds_offspring(None, children)
        return children

    return vary


def _selecting(original: Function) -> Function:
    operator = Operator(original, None, original.__name__)

    def select(*args: Any) -> Any:
        chosen = original(*args)
        if (loop := current_loop()) is not None and is_population(args[0]):
            with shielded(loop.session), loop.session.lock:
                run = _uses.selected(loop, args[0], chosen) if is_population(chosen) else loop.run
                if run is not None and run.depth == loop.depth:
                    run.order.used(operator.name, len(chosen))
                    is_printed = operator.name in ("selBest", "selWorst") and len(chosen) == 1
                    if is_population(chosen) and not (loop.is_in_toolbox or is_printed):
                        run.audit.is_due(operator, args, {}, ObservationCode.SELECTED)
        return chosen

    return select


def _operating(original: Function) -> Function:
    watched = _variation.watching(Operator(original, None, original.__name__))
    # Inside the user's operator, it is a part of that.
    return lambda *args: original(*args) if last_loop().is_varying else watched(*args)


def _generate(session: Session, strategy: Any, *_: Any, **__: Any) -> Watch:
    children = yield
    if is_population(children) and (loop := current_loop()):
        choices = [0] * len(children) if hasattr(strategy, "parent") else []
        if hasattr(strategy, "parents"):
            choices = [child._ps[1] for child in children]
        with session.lock:
            _uses.sampled(loop, children, strategy, choices)


# Not selRandom, which the tournaments call for every child.
_FUNCTIONS = (
    (_built_in_loop, "algorithms", "eaSimple eaMuPlusLambda eaMuCommaLambda eaGenerateUpdate"),
    (_built_in_loop, "gp", "harm"),
    (_varying, "algorithms", "varAnd varOr"),
    (_operating, "tools.crossover", "cxOnePoint cxTwoPoint cxUniform cxOrdered cxMessyOnePoint"),
    (_operating, "tools.crossover", "cxPartialyMatched cxUniformPartialyMatched cxESTwoPoint"),
    (_operating, "tools.crossover", "cxBlend cxSimulatedBinary cxSimulatedBinaryBounded cxESBlend"),
    (_operating, "tools.mutation", "mutGaussian mutPolynomialBounded mutShuffleIndexes mutFlipBit"),
    (_operating, "tools.mutation", "mutUniformInt mutInversion mutESLogNormal"),
    (_operating, "gp", "cxOnePoint cxOnePointLeafBiased cxSemantic mutSemantic mutUniform"),
    (_operating, "gp", "mutNodeReplacement mutEphemeral mutInsert mutShrink"),
    (_selecting, "tools.selection", "selBest selWorst selTournament selDoubleTournament"),
    (_selecting, "tools.selection", "selRoulette selStochasticUniversalSampling selLexicase"),
    (_selecting, "tools.selection", "selEpsilonLexicase selAutomaticEpsilonLexicase"),
    (_selecting, "tools.emo", "selNSGA2 selNSGA3 selSPEA2 selTournamentDCD"),
    (_selecting, "tools.emo", "sortNondominated sortLogNondominated"),
)
_STRATEGIES = ("", "OnePlusLambda", "ActiveOnePlusLambda", "MultiObjective")

ADAPTER = Adapter(
    "deap",
    "1.3 to 1.4",
    {
        "deap.base:Toolbox.__getattribute__": Patch(wrap=_toolbox.looking_up),
        "deap.base:Toolbox.register": Patch(wrap=_toolbox.registering),
        "deap.base:Fitness.values": Patch(wrap=_assignments.values_property),
        "deap.base:Fitness.__reduce_ex__": Patch(wrap=_pickling),
        "deap.base:ConstrainedFitness.values": Patch(
            wrap=_assignments.values_property, optional=True
        ),
        "deap.base:ConstrainedFitness.__setattr__": Patch(wrap=_setting, optional=True),
        "deap.tools.support:Statistics.compile": Patch(wrap=_compiling),
        "deap.tools.support:Logbook.__init__": Patch(wrap=_logbook),
        "deap.tools.support:Logbook.record": Patch(wrap=_logbook),
        **{f"deap.cma:Strategy{k}.generate": Patch(_generate, optional=True) for k in _STRATEGIES},
        **{
            f"deap.{module}:{name}": Patch(wrap=wrap, in_place=True, optional=True)
            for wrap, module, names in _FUNCTIONS
            for name in names.split()
        },
    },
)
