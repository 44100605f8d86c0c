"""Programs and other long text as genomes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evotrace
from evotrace import metrics
from evotrace.recording import _encode

LINES = [f"value_{k} = compute(argument, {k * k}, scale={k / 7:.5f})\n" for k in range(560)]
PROGRAM = "".join(LINES)
EDITED = "".join([*LINES[:9], "pass\n", *LINES[10:300], *LINES[302:]])


def record(store, genomes):
    with evotrace.trace(store) as recorder:
        for k, genome in enumerate(genomes):
            recorder.generation(recorder.evaluated([genome], [-k]))
    return evotrace.open_run(store)


@given(
    st.lists(st.lists(st.sampled_from(["\n", "\r\n", " ", "é\0", "\ud800", "x" * 900])), min_size=1)
)
def test_any_text_reads_back(tmp_path_factory, pieces):
    texts = ["".join(each) for each in pieces]
    run = record(tmp_path_factory.mktemp("text"), texts)
    assert list(run.genomes) == texts
    assert run.first_seen.tolist() == [texts.index(text) for text in texts]


def test_programs_are_compared_by_lines_however_they_were_stored(store, monkeypatch):
    """Format 1 holds a token for each character, and a resumed run may hold both forms."""
    with evotrace.trace(store) as recorder:
        with monkeypatch.context() as patch:
            patch.setattr(_encode, "is_long_text", lambda text: False)
            recorder.generation(recorder.evaluated([PROGRAM, EDITED], [0, 1]))
            recorder.pause()
            spelt = evotrace.open_run(store)
        recorder.generation(recorder.evaluated([PROGRAM, "pass\n"], [0, 2]))
    for run in spelt, evotrace.open_run(store):
        points = metrics.points_of(run)
        assert (run.space.kind, points.name, points.paired([0], [1])) == ("text", "lines", 3)
    assert run.first_seen.tolist() == [0, 1, 0, 3] and points.paired([1], [2]) == 557
    assert list(run.genomes) == [PROGRAM, EDITED, PROGRAM, "pass\n"]


def test_a_line_is_stored_once(store):
    record(store, [PROGRAM.replace(LINES[k], f"x = {k}\n") for k in range(200)])
    size = sum(file.stat().st_size for file in store.rglob("*") if file.is_file())
    assert len(PROGRAM) > 26_000 and size < 3 * len(PROGRAM)


@pytest.mark.parametrize(
    ("before", "after", "distance", "name", "expected"),
    [
        ("a\nb", "a\ncd", None, "edit", 2),
        ("long words " * 3000, "short words " + "long words " * 2999, None, "lines", 1),
        ("ACGT" * 6000, "ACGT" * 5999 + "AAAA", None, "hamming", 3),
        ("a\n" * 21_000, "a\n" * 21_000 + "b\n", None, "jaccard", 0.5),
        ("one\n" * 60, "two\n" + "one\n" * 59, "edit", "edit", 3),
    ],
    ids=["short", "one paragraph", "no spaces", "very many lines", "by characters on request"],
)
def test_no_text_is_refused(store, before, after, distance, name, expected):
    points = metrics.points_of(record(store, [before, after]), distance)
    assert points.name == name
    np.testing.assert_allclose(points.paired([0], [1]), [expected])
