"""DEAP: while tracing, ``toolbox.clone`` cannot be told from `copy.deepcopy`.

Each case runs once bare and once traced. What the clones hold, what they share with the original,
and which of the user's methods ran must all be the same.
"""

import array
import contextlib
import copy
import copyreg
import functools
import operator
from types import SimpleNamespace

import numpy as np
import pytest
from deap import base, creator, gp

import evotrace
from evotrace.integrations.deap import _clone

pytestmark = pytest.mark.filterwarnings("ignore:.*captured nothing")
if not hasattr(creator, "MetaCreator"):
    pytest.skip("With DEAP 1.3 the default clone is left alone.", allow_module_level=True)

PRIMITIVES = gp.PrimitiveSet("main", 1)
PRIMITIVES.addPrimitive(operator.neg, 1)
GENES = {
    list: [1.5, 2, True, "a"],
    array.array: [1.5, 2.5],
    np.ndarray: np.float32([[1, 2], [3, 4]]),
    gp.PrimitiveTree: [PRIMITIVES.mapping["neg"], PRIMITIVES.mapping["ARG0"]],
}
SPECIAL_METHODS = [
    *("__deepcopy__", "__copy__", "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__"),
    *("__getnewargs__", "__new__", "__init__", "__setattr__", "__iter__", "__iadd__"),
    *("__array_finalize__", "append", "extend", "copy"),
]


class Gene(float):
    pass


def spy(case, owner, name):
    """Replace a method by one that does the same, under the same name, and logs its calls."""
    defaults = {"__setstate__": lambda x, state: vars(x).update(state)}
    original = getattr(owner, name, None) or defaults.get(name, lambda *_: ())

    @functools.wraps(original)
    def method(*args, **kwargs):
        case.calls.append(name)
        return original(*args, **kwargs)

    case.patch.setattr(owner, name, method, raising=False)


def describe(value, original):
    """Types, contents and attributes all the way down, and which parts are the original's own."""
    found = [type(value).__name__, value is original]
    if isinstance(value, array.array | np.ndarray):
        found.append(repr(np.asarray(value)))
    elif isinstance(value, list | tuple):
        found += [describe(*pair) for pair in zip(value[:], original[:], strict=False)]
        found.append(len(value))
    elif isinstance(value, float | int | str):
        found.append(value)
    for name, item in getattr(value, "__dict__", {}).items():
        twin = getattr(original, name, None)
        found += [name, "itself" if item is value else describe(item, twin)]
    return found


def observe(container, change, when, before_trace, tracing, settings=None, fitness_base=None):
    with pytest.MonkeyPatch.context() as patch:
        case = SimpleNamespace(calls=[], patch=patch)
        for name in ("ClonedCost", "Cloned"):
            patch.setattr(creator, name, None, raising=False)
            delattr(creator, name)
        own, fitness_own = settings(case) if settings else ({}, {})
        creator.create("ClonedCost", fitness_base or base.Fitness, weights=(-1.0,), **fitness_own)
        creator.create("Cloned", container, typecode="d", fitness=creator.ClonedCost, **own)
        case.kind, case.fitness_class = creator.Cloned, creator.ClonedCost
        case.x = x = case.kind(GENES[container])
        x.fitness.values = (1.0,)
        toolbox, seen = base.Toolbox(), []
        if before_trace:
            change(case)
        with tracing:
            for turn in range(6):
                if turn == when and not before_trace:
                    change(case)
                try:
                    case.calls.clear()
                    twin = toolbox.clone(x)
                    # Meeting a new individual reads its genes, which is no part of copying it.
                    seen += [case.calls.copy() if turn else None, describe(twin, x)]
                except Exception as error:
                    seen.append(repr(error))
            if not before_trace:
                patch.undo()
        return seen, sorted(vars(case.kind))


@pytest.fixture
def check(tmp_path):
    """Compare bare with traced. `change` is made before the trace, at its start, or mid-run."""

    def compare(container, change=lambda case: None, **options):
        for when, before_trace in ((0, True), (0, False), (3, False)):
            tracing = evotrace.trace(tmp_path / "s.zarr")
            bare = observe(
                container, change, when, before_trace, contextlib.nullcontext(), **options
            )
            assert observe(container, change, when, before_trace, tracing, **options) == bare

    return compare


@pytest.fixture(params=GENES, ids=lambda container: container.__name__)
def container(request):
    return request.param


def test_plain_individuals_take_the_short_route(check, container, monkeypatch):
    """Otherwise the other tests here would prove nothing."""
    deep = []
    monkeypatch.setattr(_clone, "deepcopy", lambda *args: deep.append(1) or copy.deepcopy(*args))
    check(container)
    assert len(deep) == 3  # the first clone in each of three traces


@pytest.mark.parametrize(
    "change",
    [
        lambda case: setattr(case.x, "strategy", [0.5]),
        lambda case: setattr(case.x, "alias", case.x.fitness),
        lambda case: setattr(case.x, "__deepcopy__", lambda memo: 7),
        lambda case: delattr(case.x, "fitness"),
        lambda case: setattr(case.x, "fitness", None),
        lambda case: setattr(case.x.fitness, "crowding_dist", 2.0),
        lambda case: setattr(case.x.fitness, "__deepcopy__", lambda memo: 7),
        lambda case: setattr(case.x.fitness, "wvalues", [1.0]),
        lambda case: delattr(case.x.fitness, "values"),
        lambda case: setattr(case.fitness_class, "weights", None),
        lambda case: setattr(case.fitness_class, "weights", np.ones(2)),
        lambda case: setattr(case.fitness_class, "weights", (1.0,)),
        lambda case: setattr(case.kind, "typecode", "f"),
        lambda case: setattr(case.kind, "__deepcopy__", None),
        lambda case: setattr(case.kind, "__slotnames__", ["typecode"]),
        lambda case: case.patch.setitem(copyreg.dispatch_table, case.kind, lambda x: (int, ())),
        lambda case: case.patch.setitem(copy._deepcopy_dispatch, case.kind, lambda *_: 7),
        lambda case: case.patch.setitem(copy._deepcopy_dispatch, case.fitness_class, lambda *_: 7),
    ],
)
def test_changed_attributes(check, container, change):
    check(container, change)


@pytest.mark.parametrize("gene", [[3.0], ([],), {"a": 1}, Gene(1), np.float64(1), None, 2**70])
def test_genes_that_are_not_plain_numbers(check, gene):
    check(list, lambda case: case.x.extend([gene, gene]))


@pytest.mark.parametrize("name", SPECIAL_METHODS)
def test_methods_of_the_individual(check, container, name):
    check(container, lambda case: spy(case, case.kind, name))


@pytest.mark.parametrize("name", ["__deepcopy__", "__init__", "__setattr__"])
@pytest.mark.parametrize("inherited", [False, True])
def test_methods_of_the_fitness(check, name, inherited):
    check(list, lambda case: spy(case, base.Fitness if inherited else case.fitness_class, name))


@pytest.mark.parametrize("container", list(GENES)[1:])
def test_patches_on_the_container_that_deap_provides(check, container):
    check(container, lambda case: spy(case, case.kind.__base__, "__deepcopy__"))
    check(container, lambda case: case.patch.delattr(case.kind.__base__, "__deepcopy__"))


@pytest.mark.parametrize("on_fitness", [False, True])
@pytest.mark.parametrize("setting", ["attribute class", "slots", "property"])
def test_what_creator_is_given(check, container, setting, on_fitness):
    def settings(case):
        class Counted:
            def __init__(self):
                case.calls.append("made")

        own = {
            "attribute class": {"extra": Counted},
            "slots": {"__slots__": ("age", "__dict__", *["__weakref__"] * on_fitness)},
            "property": {"append": property(lambda x: case.calls.append("read") or x.extend)},
        }[setting]
        if setting == "slots" and (on_fitness or container is not list):
            own = {"__slots__": ("age",)}
        return ({}, own) if on_fitness else (own, {})

    def change(case):
        vars(case.x).pop("extra", None)
        if setting == "slots":
            (case.x.fitness if on_fitness else case.x).age = [3]

    check(container, change, settings=settings)


class Aged(base.Fitness):
    def __init__(self, values=()):
        super().__init__(values)
        self.age = 0


@pytest.mark.parametrize("fitness_base", [Aged, base.ConstrainedFitness])
def test_other_fitness_classes(check, container, fitness_base):
    check(container, fitness_base=fitness_base)


def test_a_memo_is_honoured(tmp_path):
    creator.create("MemoCost", base.Fitness, weights=(-1.0,))
    creator.create("MemoPoint", list, fitness=creator.MemoCost)
    toolbox, x, memo = base.Toolbox(), creator.MemoPoint([1.0]), {}
    with evotrace.trace(tmp_path / "s.zarr"):
        x.fitness.values = (1.0,)
        assert toolbox.clone(x) is not toolbox.clone(x)
        assert toolbox.clone(x, memo) is toolbox.clone(x, memo=memo)
