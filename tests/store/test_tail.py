import os

import evotrace
from evotrace.errors import StoreError
from evotrace.store import Store, Tail, Writer


def test_a_store_is_listed_once_and_reports_each_run(store, monkeypatch):
    for k in range(3):
        with evotrace.trace(store):
            evotrace.log([[k]], [k])
    (store / "1/zarr.json").write_text("{")
    listings, listdir = [], os.listdir
    monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or listdir(path))
    runs = dict(Store(store).sources())
    assert listings.count(str(store)) == 1
    assert isinstance(runs.pop(1), StoreError)
    assert [(run.number, run.writer) for run in runs.values()] == [(0, "none"), (2, "none")]


def test_a_tail_gives_each_row_once(store):
    with evotrace.trace(store) as recorder:
        opened = Store(store)
        assert opened.numbers == []
        recorder.evaluated([[0.0], [1.0]], [0, 1])
        assert (opened.refresh(), opened.refresh()) == ([0], [])
        tail = Tail(opened, 0)
        assert tail.look()
        assert (tail.state, tail.source.writer) == ("running", Writer.ALIVE)
        assert tail.new_rows("fitness").tolist() == [[0], [1]]
        assert not tail.look()
        assert not len(tail.new_rows("fitness"))
        recorder.evaluated([[2.0], [3.0], [4.0]], [2, 3, 4])
    assert tail.look()
    assert tail.new_rows("fitness").tolist() == [[2], [3], [4]]
    assert tail.new_rows("genome", max_bytes=16).tolist() == [[3], [4]]
    assert tail.state == "finished"
