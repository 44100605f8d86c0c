"""Pages and JSON files get passed on, so they must not tell where a run was made."""

import platform
import sys

import numpy as np
import pytest

import evotrace
from evotrace._markup import with_code
from evotrace.analysis._sharing import store_name, store_names


def record(store, seed):
    rng = np.random.default_rng(seed)
    with pytest.raises(OSError), evotrace.trace(store, live=False) as recorder:
        for _ in range(3):
            x = rng.random((8, 3))
            recorder.generation(recorder.evaluated(x, x.sum(axis=1)))
        raise OSError("private error")


def test_results_name_no_folder_host_argument_or_error(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "orig_argv", ["tune.py", "--key=private-argument"])
    monkeypatch.setattr(platform, "node", lambda: "private-host")
    stores = [tmp_path / "private-folder" / name for name in ("a.zarr", "b.zarr")]
    for seed in range(5):
        record(stores[seed % 2], seed)
    (stores[0] / "0/fitness/c.0.0").unlink()
    assert evotrace.open_run(stores[1]).provenance["host"] == "private-host"

    evotrace.analyze(stores[1]).save(tmp_path / "out/one")
    evotrace.compare(stores).save(tmp_path / "out/both")
    files = [path for path in (tmp_path / "out").rglob("*") if path.suffix in (".html", ".json")]
    assert {"report.html", "comparison.html", "1.html"} < {path.name for path in files}
    for path in files:
        text = path.read_text(encoding="utf-8")
        assert ".zarr" in text or path.name == "files.json"
        assert "private" not in text


def test_stores_are_named_by_as_little_as_tells_them_apart():
    assert store_name("https://user:secret@example.org/data/run.zarr?token=1") == "run.zarr"
    names = store_names(["/data/ga/run.zarr", "/data/de/run.zarr", "/data/other.zarr"])
    assert list(names.values()) == ["ga/run.zarr", "de/run.zarr", "other.zarr"]


def test_backticks_become_code_and_their_text_stays_text():
    assert with_code("Raise `<b>.sigma`.") == "Raise <code>&lt;b&gt;.sigma</code>."
    assert with_code("a lone ` stays") == "a lone ` stays"
