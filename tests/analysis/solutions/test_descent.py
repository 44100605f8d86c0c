"""How the winner came to be, for each kind of genome."""

import operator

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evotrace import Tree
from evotrace.analysis.solutions import value_text


def tree(*nodes):
    return Tree(tuple((node, 2 if node in ("add", "mul") else 0) for node in nodes))


@pytest.mark.parametrize(
    ("before", "after", "summary", "detail"),
    [
        ([1.5, 2, 1.000001], [1.5, 3, 1.000002], "x1 2 → 3, x2 1.000001 → 1.000002", ()),
        ([0, 1, 0, 1], [1, 0, 1, 1], "on: x0, x2; off: x1", ()),
        ([0, 1, 2, 3, 4], [0, 4, 3, 2, 1], "reversed places 1 to 4", ()),
        ([0, 1, 2, 3, 4], [3, 1, 2, 0, 4], "swapped 0 and 3", ()),
        ([0, 1, 2, 3, 4], [1, 2, 3, 0, 4], "moved 0 from place 0 to 3", ()),
        ({"a": "x", "b": 1}, {"a": "y"}, "a x → y, b 1 → absent", ()),
        ({1, 2}, {2, 3}, "added {3}; removed {1}", ()),
        ([5, 6], [5, 7, 7, 6], "at 1: added [7, 7]", ()),
        (
            tree("mul", "x", "add", "y", 1),
            tree("mul", "x", "add", "mul", "y", "y", 1),
            "y → y * y",
            ("x * (y * y + 1)",),
        ),
        ("a\nb\n", "a\nc\n", "1 line added, 1 removed", ("@@ -1,2 +1,2 @@", " a", "-b", "+c")),
    ],
)
def test_a_step_says_what_changed(analysis_of, before, after, summary, detail):
    analysis = analysis_of([before, after], [3, 5], 2, parents=[[], [0]], maximize=True)
    step = analysis.descent.steps()[1]
    assert (step.id, step.operator, step.gain.tolist()) == (1, "vary", [2])
    assert step.change == (summary, detail)


def test_the_line_follows_the_best_parent_and_a_long_one_keeps_its_greatest_gains(analysis_of):
    parents = [[], [], [0, 1], [2], [3], [0]]
    descent = analysis_of(np.eye(6), [9, 8, 8.5, 2, 1, 3], 6, parents=parents).descent
    assert descent.to_pandas()["gain"].dropna().to_dict() == {2: -0.5, 3: 6.5, 4: 1}
    assert [step.id for step in descent.steps(3)] == [1, 3, 4]


def test_without_parents_the_steps_are_the_records_and_say_so(analysis_of):
    descent = analysis_of(np.eye(5), [5, 6, 3, 3, 1], 5).descent
    assert descent.ids.tolist() == [0, 2, 4] and "need not be related" in descent.shown()[1]


def _calls(children):
    binary = st.tuples(st.sampled_from(["add", "sub", "mul"]), children, children)
    return (
        binary
        | st.tuples(st.just("neg"), children)
        | st.tuples(st.just("pow"), children, st.just(2))
    )


@given(st.recursive(st.integers(-3, 3), _calls, max_leaves=8))
def test_an_expression_evaluates_as_its_tree_does(nested):
    def nodes(item):
        if not isinstance(item, tuple):
            return ((item, 0),)
        return ((item[0], len(item) - 1), *(node for each in item[1:] for node in nodes(each)))

    def value(item):
        return (
            getattr(operator, item[0])(*map(value, item[1:])) if isinstance(item, tuple) else item
        )

    assert eval(value_text(Tree(nodes(nested)))) == value(nested)
