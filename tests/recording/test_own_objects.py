import functools
import operator

import pytest

import evotrace
from evotrace.errors import InputError


class Node:
    def __init__(self, name, *children):
        self.name = self.value = name
        self.children, self.arity, self.parent = list(children), len(children), None
        for child in children:
            child.parent = self


class Branch(Node):
    def __len__(self):
        return len(self.children)

    def __iter__(self):
        return iter(self.children)


class Add:
    __slots__ = ("left", "right")

    def __init__(self, left, right):
        self.left, self.right = left, right


class Mul(Add):
    __slots__ = ()


class X:
    pass


class Y:
    pass


def constant(value):
    return lambda: value


OPERATIONS = [lambda a: a + 1, lambda a: a - 1]


def recorded(store, genomes):
    with evotrace.trace(store) as recorder:
        recorder.evaluated(genomes, [0] * len(genomes))
    return evotrace.open_run(store)


@pytest.mark.parametrize(
    "make",
    [
        lambda k: Node("neg", Node("sin", Node("xy"[k]))),
        lambda k: [Node("xy"[k]), 1.5],
        lambda k: Branch(["sin", "cos"][k], Branch("x")),
        lambda k: [Add, Mul][k](X(), 2),
        lambda k: Add([X, Y][k](), 2),
        lambda k: (OPERATIONS[k], "x"),
        lambda k: [constant(k)],
        lambda k: [functools.partial(operator.add, k)],
    ],
)
def test_different_programs_stay_different_and_equal_ones_equal(store, make):
    assert recorded(store, [make(0), make(1), make(0)]).first_seen.tolist() == [0, 1, 0]


def test_an_object_reads_back_as_its_class_and_attributes(store):
    first, second = recorded(store, [Mul(X(), 2), Node("neg", Node("x"))]).genomes
    assert recorded(store, [Mul(X(), 2), Mul(1, 2)]).space.n_variables is None
    assert first == {"class": "Mul", "left": {"class": "X"}, "right": 2}
    assert (second["parent"], second["children"][0]["parent"]) == (None, "...")


def test_an_individual_that_holds_its_ancestors_is_refused_quickly(store, monkeypatch):
    monkeypatch.setattr("evotrace.recording._objects.MAX_OBJECTS", 1000)
    individual = X()
    for _ in range(60):
        individual = Add(individual, individual)
    with pytest.raises(InputError, match="genes alone"):
        recorded(store, [individual])
