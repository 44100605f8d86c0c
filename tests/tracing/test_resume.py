import numpy as np
import pytest

import evotrace
from evotrace.errors import EvotraceWarning
from evotrace.store import Store

PROGRAM = """
    import os, pickle, sys
    import numpy as np
    import evotrace

    store, style, die_at = sys.argv[1], sys.argv[2], int(sys.argv[3])
    checkpoint = store + ".pkl"
    is_restored = os.path.exists(checkpoint)
    with evotrace.trace(store, resume=is_restored) as recorder:
        if is_restored:
            rng, x, start = pickle.load(open(checkpoint, "rb"))
        else:
            rng, start = np.random.default_rng(0), 1
            x = rng.random((6, 3))
        if style == "recorder":
            ids = (recorder.adopt if is_restored else recorder.evaluated)(x, x.sum(1))
            recorder.generation(ids)
        elif style == "log" or not is_restored:
            evotrace.log(x, x.sum(1))
        for g in range(start, 12):
            parents = rng.integers(0, 6, 6)
            children = x[parents] + rng.normal(0, 0.3, x.shape)
            wins = children.sum(1) < x.sum(1)
            x = np.where(wins[:, None], children, x)
            if style == "recorder":
                born = recorder.evaluated(children, children.sum(1), ids[parents])
                ids = np.where(wins, born, ids)
                recorder.generation(ids)
            else:
                evotrace.log(x, x.sum(1), np.where(wins, parents, -1))
            if g % 4 == 0:
                with open(checkpoint, "wb") as file:
                    pickle.dump((rng, x, g + 1), file)
            if g == die_at:
                os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize(
    ("style", "die_at"),
    [("recorder", 4), ("recorder", 7), ("log", 4), ("log", 7), ("log onward", 6)],
)
def test_a_killed_run_resumes_to_equal_an_unbroken_one(python, script, tmp_path, style, die_at):
    program = script(PROGRAM)
    python(program, "whole", style, -1)
    python(program, "broken", style, die_at, status=-9)
    python(program, "broken", style, -1)
    (whole,), (resumed,) = (evotrace.open_runs(tmp_path / name) for name in ("whole", "broken"))
    for name in ("genomes", "fitness", "born", "members", "parent_ids", "parents_end", "parentage"):
        np.testing.assert_array_equal(getattr(resumed, name), getattr(whole, name), name)
    assert resumed.status == "finished"
    assert resumed.provenance["resumed"][0]["generations"] == die_at + 1


def test_a_run_that_goes_another_way_keeps_what_was_stored(store):
    with evotrace.trace(store) as recorder:
        recorder.generation(recorder.evaluated([[0], [1]], [0, 1], operator="init"))
        recorder.generation(recorder.evaluated([[2]], [2], [0]))
    with evotrace.trace(store, resume=True) as recorder:
        ids = recorder.adopt([[1.0], [0.0]], [1, 0])
        assert ids.tolist() == [1, 0]
        recorder.generation(recorder.evaluated([[2.5]], [3], ids[:1], "step"))
    (run,) = evotrace.open_runs(store)
    assert (run.genomes[:, 0].tolist(), run.members.tolist()) == ([0, 1, 2, 2.5], [0, 1, 2, 3])
    assert (run.parents(3).tolist(), run.operators(0), run.operators(3)) == (
        [1],
        ["init"],
        ["step"],
    )


def test_resuming_goes_by_tags_and_leaves_live_runs_alone(store):
    for seed, values in ((0, [0]), (1, [0]), (0, [0, 1])):
        with evotrace.trace(store, tags={"seed": seed}, resume=True) as recorder:
            recorder.evaluated(values, values)
    with evotrace.trace(store, tags={"seed": 2}) as live:
        live.evaluated([[0]], [0])
        with evotrace.trace(store, tags={"seed": 2}, resume=True) as second:
            second.evaluated([0, 1], [0, 1])
    assert [len(run) for run in evotrace.open_runs(store)] == [2, 1, 1, 2]


def search(store, *, seed=0, step=0.3, generations=12, state=None, resume=True, **options):
    """An elitist loop. It takes and gives a checkpoint."""
    rng = np.random.default_rng(seed)
    x = rng.normal(5, 1, (8, 3)) if state is None else state
    with evotrace.trace(store, resume=resume, **options):
        if state is None:
            evotrace.log(x, (x**2).sum(1))
        for _ in range(generations):
            both = np.vstack([x, x + rng.normal(0, step, x.shape)])
            x = both[np.argsort((both**2).sum(1))[:8]]
            evotrace.log(x, (x**2).sum(1))
    return x


def contents(store):
    return [
        (run.status, run.genomes[:].tolist(), run.members.tolist())
        for run in evotrace.open_runs(store)
    ]


@pytest.mark.filterwarnings("ignore:.*starts a new run")
@pytest.mark.parametrize(
    "other", [{"step": 0.1}, {"seed": 1}, {"generations": 5}, {"maximize": True}]
)
def test_another_optimisation_with_the_same_tags_gets_its_own_run(store, tmp_path, other):
    for path, resume in ((store, True), (tmp_path / "apart", False)):
        search(path, resume=resume, maximize=False)
        search(path, resume=resume, **other)
    assert contents(store) == contents(tmp_path / "apart")
    assert sorted(path.name for path in store.iterdir()) == ["0", "1", "zarr.json"]


@pytest.mark.parametrize("commit_bytes", [1000, 10**6])
def test_a_sweep_that_starts_over_finds_each_of_its_runs(
    store, tmp_path, monkeypatch, commit_bytes
):
    monkeypatch.setattr("evotrace.recording._committer.COMMIT_BYTES", commit_bytes)
    for path, lengths in ((store, (12, 5)), (store, (12, 12, 12)), (tmp_path / "whole", [12] * 3)):
        for step, generations in zip((0.1, 0.2, 0.3), lengths, strict=False):
            search(path, step=step, generations=generations)
    assert contents(store) == contents(tmp_path / "whole")
    assert not list(store.rglob(".*"))


@pytest.mark.parametrize("ending", ["raise ValueError", "os._exit(1)"])
def test_a_repeat_that_is_cut_short_leaves_nothing_behind(store, script, python, ending):
    program = f"""
        import os, sys
        import evotrace, evotrace.recording._committer as committer

        committer.COMMIT_BYTES = 0
        with evotrace.trace(sys.argv[1], resume=True) as recorder:
            for k in range(9):
                recorder.generation(recorder.evaluated([k], [k]))
                if k == int(sys.argv[2]):
                    {ending}
    """
    for last in (9, 4, 9):
        python(script(program), store, last, status=int(last < 9))
    assert [(len(run), run.status) for run in evotrace.open_runs(store)] == [(9, "finished")]
    assert not list(store.rglob(".*"))


def test_survivors_show_which_run_a_loop_continues(store):
    state = search(store)
    search(store, seed=1, resume=False)
    search(store, seed=2, state=state)
    first, second = evotrace.open_runs(store)
    assert (first.n_generations, second.n_generations) == (25, 13)
    assert not first.has_caveat("unsure_boundaries")


def test_new_calls_continue_a_run_only_from_where_it_had_got_to(store):
    cost = evotrace.objective(lambda x: float(x[0]))
    for start in (100, 60):
        with evotrace.trace(store, resume=True):
            for x in range(start, start - 40, -1):
                cost([x + 0.5])
    with pytest.warns(EvotraceWarning, match="new run"), evotrace.trace(store, resume=True):
        cost([97.25])
    continued, fresh = evotrace.open_runs(store)
    assert (len(continued), len(fresh)) == (80, 1)
    assert continued.has_caveat("unsure_boundaries")


def test_a_chance_match_of_a_few_genes_is_no_checkpoint(store):
    for genomes in ([[0, 0, 1], [0, 1, 1], [1, 1, 1]], [[0, 1, 1], [0, 0, 0]]):
        with evotrace.trace(store, resume=True) as recorder:
            run = recorder._session.start("deap").recorder
            for genome in genomes:
                run.generation(run.evaluated([genome], [sum(genome)]))
    assert [len(run) for run in evotrace.open_runs(store)] == [3, 2]


def test_a_resumed_run_keeps_its_labels_and_its_caveats(store):
    def record(algorithm, seed, rate):
        with evotrace.trace(store, resume=True) as recorder:
            tags, settings = {"algorithm": algorithm, "seed": seed}, {"rate": rate}
            run = recorder._session.start("pymoo", tags=tags, settings=settings).recorder
            run.caveat("incomplete", f"Of seed {seed}.")
            first = (run.adopt if seed else run.evaluated)([[0]], [0])
            run.describe(tags=tags)
            run.generation(run.evaluated([[seed + 1]], [seed + 1], first))

    record("GA", 0, 0.1), record("GA", 1, 0.2)
    with pytest.warns(EvotraceWarning, match="new run"):
        record("DE", 2, 0.3)
    continued, other = evotrace.open_runs(store)
    assert (continued.tags, other.tags["algorithm"]) == ({"algorithm": "GA", "seed": 0}, "DE")
    assert [caveat.message for caveat in continued.caveats] == ["Of seed 0.", "Of seed 1."]
    before = continued.provenance["resumed"][0]["settings"]
    assert (len(continued), before, continued.settings) == (3, {"rate": 0.1}, {"rate": 0.2})


def test_a_sweep_reads_each_stored_run_once(store, monkeypatch):
    for seed in range(6):
        search(store, seed=seed, generations=1, tags={"seed": seed})
    opened, tags = [], Store.tags
    monkeypatch.setattr(Store, "tags", lambda *a: opened.append(a[1]) or tags(*a))
    for seed in range(6, 9):
        search(store, seed=seed, generations=1, tags={"seed": seed})
    assert sorted(opened) == [5, 6, 7]


def test_parents_are_not_guessed_after_a_crash(store):
    with pytest.raises(RuntimeError), evotrace.trace(store):
        evotrace.log([[0], [1]], [0, 1])
        raise RuntimeError
    with evotrace.trace(store, resume=True), pytest.warns(EvotraceWarning, match="restored"):
        evotrace.log([[2], [3]], [2, 3], parents=[0, 1])
    run = evotrace.open_run(store)
    assert (len(run), len(run.parent_ids), run.status) == (4, 0, "finished")


def test_an_objectives_repeated_calls_are_stored_once_and_in_its_own_run(store):
    @evotrace.objective
    def first(x):
        return x[0] / 2

    @evotrace.objective
    def second(x):
        return -x[0] / 2

    with evotrace.trace(store):
        for k in range(9):
            first([k]), second([k + 1])
    with evotrace.trace(store, resume=True):
        for k in range(5, 12):
            first([k])
    runs = evotrace.open_runs(store)
    assert [run.genomes[:, 0].tolist() for run in runs] == [[*range(12)], [*range(1, 10)]]


def test_a_checkpoint_early_in_a_long_stall_is_found(store):
    def stall(recorder, best, steps):
        for step in steps:
            born = recorder.evaluated([[step]], [-1 if step == 600 else step], best)
            best = born if step == 600 else best
            recorder.generation(best)

    with evotrace.trace(store) as recorder:
        recorder.generation(best := recorder.evaluated([[0]], [0]))
        stall(recorder, best, range(1, 610))
    with evotrace.trace(store, resume=True) as recorder:
        stall(recorder, recorder.adopt([[0]], [0]), range(5, 620))
    (run,) = evotrace.open_runs(store)
    assert (run.genomes[:, 0].tolist(), run.n_generations) == (list(range(620)), 620)


def test_a_worker_that_starts_afresh_does_not_continue_anothers_run(python, script, tmp_path):
    program = """
        import multiprocessing
        import evotrace

        def search(seed):
            evotrace.log([[seed]], [seed])

        if __name__ == "__main__":
            with evotrace.trace(resume=True), multiprocessing.Pool(1) as pool:
                pool.map(search, [0, 1, 0, 2])
    """
    python(script(program))
    runs = evotrace.open_runs(tmp_path / "evotrace.zarr")
    assert [run.fitness[:, 0].tolist() for run in runs] == [[0], [1], [2]]


def test_idle_generations_after_resuming_are_not_taken_for_stored_ones(store):
    for resume in (False, True):
        with evotrace.trace(store, resume=resume):
            for _ in range(10):
                evotrace.log([[0]], [0])
    assert evotrace.open_run(store).n_generations == 19  # the restored one is stored once


def test_a_fresh_start_does_not_continue_a_run_with_further_tags(store):
    with evotrace.trace(store, tags={"algorithm": "ga", "seed": 1}):
        evotrace.log([[1]], [1])
    for value, tags in ((2, {"algorithm": "ga"}), (3, None)):
        with evotrace.trace(store, tags=tags, resume=True):
            evotrace.log([[value]], [value])
    assert [run.fitness.tolist() for run in evotrace.open_runs(store)] == [[[1]], [[2]], [[3]]]


def test_genomes_of_one_number_are_not_stored_twice(store):
    for start, stop in ((0, 3), (1, 5)):
        with evotrace.trace(store, resume=True):
            for step in range(start, stop):
                evotrace.log([step + 0.5], [step])
    assert evotrace.open_run(store).fitness[:, 0].tolist() == [0, 1, 2, 3, 4]


def test_calls_that_workers_had_reported_at_a_kill_are_kept(store, script, python):
    program = """
        import multiprocessing, os, sys
        import evotrace

        @evotrace.objective
        def cost(x):
            return x[0]

        if __name__ == "__main__":
            start, stop = map(int, sys.argv[2:])
            with evotrace.trace(sys.argv[1], resume=True) as recorder:
                with multiprocessing.Pool(1) as pool:
                    for k in range(start, stop):
                        pool.apply(cost, [[-k - 1 / 3]])
                        if k == start:
                            recorder._session.patience = 0
                            recorder._session.commit_waiting(-1)
                if not start:
                    os._exit(0)
    """
    python(script(program), store, 0, 8)
    python(script(program), store, 6, 12)
    (run,) = evotrace.open_runs(store)
    assert run.fitness[:, 0].tolist() == [-k - 1 / 3 for k in range(12)]
