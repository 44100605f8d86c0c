import json
import os
import shutil
import subprocess
import sys
import zlib

import numpy as np
import pytest
import xarray
import zarr
from known_runs import WRITER, assert_true_prefix, write_run

import evotrace
from evotrace.errors import StoreError
from evotrace.store import list_runs


def test_stock_zarr_and_xarray_read_a_run(store):
    write_run(store, 80)  # more than one chunk of genomes
    expected = np.arange(4000)[:, None] + np.arange(40.0)
    root = zarr.open_group(store, mode="r")
    np.testing.assert_array_equal(root["0"]["genome"][:], expected)
    np.testing.assert_array_equal(zarr.open_array(store / "0/genome", mode="r")[:], expected)
    dataset = xarray.open_zarr(store / "0", chunks=None)
    assert dataset.genome.dims == ("individual", "gene")
    np.testing.assert_array_equal(dataset.fitness[:, 0], -np.arange(4000))
    assert dataset.parents.dtype == np.int64


def test_eight_processes_give_eight_whole_runs(store, script):
    program = script(WRITER)
    writers = [
        subprocess.Popen([sys.executable, program, store, "20", name], stdout=subprocess.DEVNULL)
        for name in "abcdefgh"
    ]
    assert [writer.wait() for writer in writers] == [0] * 8
    runs = evotrace.open_runs(store)
    assert [run.number for run in runs] == list(range(8))
    assert sorted(run.tags["name"] for run in runs) == list("abcdefgh")
    for run in runs:
        assert (len(run), run.status) == (1000, "finished")
        assert_true_prefix(run)


@pytest.mark.parametrize("damage", ["flip", "remove", "empty"])
def test_a_damaged_chunk_is_named(store, damage):
    write_run(store)
    chunk = store / "0/fitness/c.0.0"
    content = bytearray(chunk.read_bytes())
    content[len(content) // 2] ^= 4
    chunk.unlink() if damage == "remove" else chunk.write_bytes(content * (damage == "flip"))
    with pytest.raises(StoreError, match=r"0/fitness/c\.0\.0"):
        _ = evotrace.open_run(store).fitness


def edit_document(store, change, sign=True):
    path = store / "0/zarr.json"
    document = json.loads(path.read_text())
    ours = document["attributes"]["evotrace"]
    change(ours)
    if sign:
        checksum = zlib.crc32(json.dumps(ours, sort_keys=True).encode())
        document["attributes"]["evotrace_checksum"] = checksum
    path.write_text(json.dumps(document))


def resize(rows, width=40):
    def change(ours):
        for name, _, shape in ours["arrays"]:
            if name in ("fitness", "parentage", "operator", "parents_end", "genome"):
                shape[0] = rows
            if name == "genome":
                shape[1] = width

    return change


@pytest.mark.parametrize(
    ("change", "sign", "message"),
    [
        (resize(151), False, "zarr.json is damaged: its checksum"),
        (lambda ours: ours.update(format_version=3), False, "Upgrade evotrace"),
        (resize(10**13), True, "is missing"),
        (resize(10**30), True, "impossible shape"),
        (resize(150, 10**12), True, "impossible shape"),
        (resize(150, 41), True, "damaged"),
        (resize(-5), True, "impossible shape"),
        (lambda ours: ours["arrays"].pop(0), True, "an array is missing"),
        (lambda ours: ours.update(tags=3), True, "malformed"),
        (lambda ours: ours.update(extras=3), True, "extras entry is malformed"),
        (lambda ours: ours["provenance"].update(versions=[]), True, "versions entry is malformed"),
        (lambda ours: ours.update(maximize=[True] * 3), True, "zarr.json is damaged"),
        (lambda ours: ours.update(bounds=[[1], [0]]), True, "zarr.json is damaged"),
        (lambda ours: ours["arrays"].append(["genome_1", "int8", [1, 40]]), True, "disagree"),
    ],
)
def test_bad_metadata_is_refused(store, change, sign, message):
    write_run(store)
    edit_document(store, change, sign)
    with pytest.raises(StoreError, match=message):
        np.asarray(evotrace.open_run(store).genomes)


def test_other_peoples_files_are_never_touched(tmp_path):
    (tmp_path / "thesis").mkdir()
    (tmp_path / "thesis/draft.tex").write_text("mine")
    zarr.create_group(tmp_path / "other.zarr")
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    names = ["thesis", "thesis/draft.tex", "thesis/draft.tex/x", "other.zarr", ".", "a.zip"]
    for path in [*(tmp_path / name for name in names), "memory://x", ""]:
        with pytest.raises(StoreError, match="Cannot record"):
            evotrace.trace(path)(lambda: pytest.fail("the optimiser started"))()
    with pytest.raises(StoreError, match="no store at"):
        evotrace.open_run(tmp_path / "typo.zarr")
    with pytest.raises(StoreError, match="not an evotrace store"):
        evotrace.open_run(tmp_path / "other.zarr")
    assert {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")} == before


def test_a_folder_that_holds_only_clutter_is_empty(store):
    for name in (".ipynb_checkpoints", "lost+found"):
        (store / name).mkdir(parents=True)
    for name in (".DS_Store", "._.DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep"):
        (store / name).write_text("theirs")
    write_run(store)
    assert (list_runs(store), (store / ".DS_Store").read_text()) == ([0], "theirs")


def test_a_sweep_numbers_its_runs_without_listing_the_store_each_time(store, monkeypatch):
    listings, listdir = [], os.listdir
    with evotrace.trace(store) as recorder:
        monkeypatch.setattr(os, "listdir", lambda path: listings.append(path) or listdir(path))
        for k in range(6):
            with recorder._session.start("recorder").recorder as run:
                run.evaluated([[k]], [k])
            if k == 2:  # another process adds one
                shutil.copytree(store / "0", store / "3")
        assert (listings.count(str(store)), list_runs(store)) == (1, list(range(7)))
    shutil.rmtree(store)
    write_run(store)
    assert list_runs(store) == [0]


def test_choosing_runs_and_other_ways_to_a_store(store, tmp_path):
    for generations in (1, 2, 3):
        write_run(store, generations)
    (store / "notes.txt").write_text("stray")
    assert list_runs(store) == [0, 1, 2]
    assert [evotrace.open_run(store, k).n_generations for k in (None, 0, -2)] == [3, 1, 2]
    with pytest.raises(StoreError, match="no run 3: it holds runs 0 to 2"):
        evotrace.open_run(store, 3)
    assert evotrace.open_run(store / "1").number == 1
    flat = shutil.make_archive(tmp_path / "flat [1]", "zip", store)
    nested = shutil.make_archive(tmp_path / "nested", "zip", tmp_path, store.name)
    for path in (
        flat,
        nested,
        f"file://{store}",
        f"file://{nested}",
        f"zip://{store.name}::{nested}",
    ):
        assert [len(run) for run in evotrace.open_runs(path)] == [50, 100, 150]
        assert_true_prefix(evotrace.open_run(path))


def test_a_zip_of_two_stores_asks_which(tmp_path):
    write_run(tmp_path / "both" / "ga.zarr", 1)
    write_run(tmp_path / "both" / "long name.zarr", 2)
    archive = shutil.make_archive(tmp_path / "both", "zip", tmp_path, "both")
    with pytest.raises(StoreError, match="holds 2 stores") as refusal:
        evotrace.open_run(archive)
    assert len(evotrace.open_run(str(refusal.value).partition("name one: ")[2])) == 50


def test_a_nan_with_every_bit_set_is_not_taken_for_padding(store):
    odd = np.full((2, 2), -1).view(np.float64)
    with evotrace.trace(store) as recorder:
        recorder.evaluated(odd, odd[:, 0], extras={"cost": odd[:, 0]})
    run = evotrace.open_run(store)
    assert np.isnan([*run.genomes[:].ravel(), *run.fitness.ravel(), *run.extras["cost"]]).all()
