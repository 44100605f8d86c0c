"""pyribs' archives, emitters and schedulers, against its own statistics."""

import pickle

import numpy as np
import pytest
from ribs import archives, emitters
from ribs.schedulers import BanditScheduler, Scheduler

import evotrace
from evotrace.model import Parentage

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

D, RANGES = 5, [(-2, 2), (-2, 2)]
START = {"x0": np.zeros(D), "batch_size": 6, "seed": 2}
KEPT = {"solution_dim": D, "seed": 1, "qd_score_offset": -30}
CENTROIDS = np.random.default_rng(0).uniform(-2, 2, (30, 2))


def grid(**options):
    return archives.GridArchive(dims=(7, 5), ranges=RANGES, **KEPT | options)


def near(**options):
    return archives.ProximityArchive(
        measure_dim=2, k_neighbors=2, novelty_threshold=0.5, initial_capacity=4, **KEPT | options
    )


def breeding(archive, result=None, **options):
    both = emitters.GaussianEmitter(archive, sigma=0.8, **START)
    return Scheduler(archive, [both, emitters.IsoLineEmitter(archive, **START)], result, **options)


def evaluate(x):
    return -((x - 0.5) ** 2).sum(axis=1), x[:, :2]


def step(scheduler, evaluate=evaluate):
    scheduler.tell(*evaluate(scheduler.ask()))
    archive = scheduler.result_archive
    return archive.stats, archive.data()


def check(run, history):
    assert run.n_generations == len(history) and not run.caveats
    for generation, (stats, data) in enumerate(history):
        cells, ids = run.archive.elites(generation)
        ours, theirs = run.genomes[ids], data["solution"][np.argsort(data["index"])]
        if run.archive.layout().kind == "proximity":
            assert sorted(ours.tolist()) == sorted(theirs.tolist())
        else:
            np.testing.assert_array_equal(cells, np.sort(data["index"]))
            np.testing.assert_array_equal(ours, theirs)
        assert run.archive.coverage[generation] == pytest.approx(stats.coverage, rel=1e-6)
        assert run.archive.qd_score[generation] == pytest.approx(stats.qd_score, rel=1e-6)


SCHEDULERS = {
    "grid": lambda: breeding(grid()),
    "float32": lambda: breeding(grid(dtype=np.float32)),
    "one by one": lambda: breeding(grid(), add_mode="single"),
    "soft": lambda: breeding(grid(learning_rate=0.1, threshold_min=-30)),
    "result": lambda: breeding(grid(learning_rate=0.1, threshold_min=-30), grid()),
    "centroids": lambda: breeding(archives.CVTArchive(centroids=CENTROIDS, ranges=RANGES, **KEPT)),
    "sliding": lambda: breeding(
        archives.SlidingBoundariesArchive(
            dims=(6, 4), ranges=RANGES, remap_frequency=29, buffer_capacity=50, **KEPT
        )
    ),
    "proximity": lambda: breeding(near()),
    "local competition": lambda: breeding(near(local_competition=True)),
    "novelty with a result": lambda: breeding(near(), grid()),
    "dominated novelty": lambda: breeding(
        archives.DNSArchive(measure_dim=2, capacity=20, k_neighbors=3, **KEPT)
    ),
}


@pytest.mark.parametrize("name", SCHEDULERS)
def test_each_generation_has_the_archive_and_the_figures_of_pyribs(store, name):
    scheduler = SCHEDULERS[name]()
    with evotrace.trace(store):
        history = [step(scheduler) for _ in range(15)]
    run = evotrace.open_run(store)
    check(run, history)
    assert len(run) == run.n_evaluations == 15 * 12
    np.testing.assert_array_equal(run.measures, run.genomes[:, :2])
    assert (run.parentage == np.where(run.born, Parentage.EXACT, Parentage.FOUNDER)).all()


@pytest.mark.parametrize("result", [False, True])
def test_children_lie_where_their_parents_put_them(store, result):
    """Without noise a child equals its parent, or lies on the line between the two."""
    archive = grid(learning_rate=0.1, threshold_min=-30)
    first = {"initial_solutions": np.random.default_rng(0).normal(size=(9, D)), "batch_size": 6}
    line = {"operator": "isoline", "operator_kwargs": {"iso_sigma": 0, "line_sigma": 1}}
    pool = [
        emitters.GaussianEmitter(archive, sigma=0.0, **first),
        emitters.IsoLineEmitter(archive, iso_sigma=0.0, seed=1, **first),
        emitters.GeneticAlgorithmEmitter(archive, seed=1, **line, **first),
    ]
    scheduler = BanditScheduler(archive, pool, grid() if result else None, num_active=2, zeta=9)
    with evotrace.trace(store):
        history = [step(scheduler) for _ in range(12)]
    run = evotrace.open_run(store)
    check(run, history)
    x, seen = run.genomes.matrix(), set()
    for child in np.flatnonzero(run.born > 0):
        (name,), parents = run.operators(child), run.parents(child)
        assert len(parents) == (1 if name == "GaussianEmitter" else 2)
        rank = np.linalg.matrix_rank(x[[child, *parents]] - x[parents[0]], tol=1e-9)
        assert rank == (x[parents[0]] != x[parents[-1]]).any()
        seen.add(name)
    assert len(seen) == 3


def test_emitters_that_differ_are_told_apart_and_a_users_own_has_unknown_parents(store):
    class Shuffling(emitters.GaussianEmitter):
        def ask(self):
            return super().ask()[::-1]

    archive = grid()
    pool = [emitters.GaussianEmitter(archive, sigma=s, **START) for s in (0.1, 0.5, 0.1)]
    scheduler = Scheduler(archive, [*pool, Shuffling(archive, sigma=1.0, **START)])
    with evotrace.trace(store):
        step(scheduler), step(scheduler)
    run = evotrace.open_run(store)
    names = [run.operators(k)[0] for k in range(24, 48, 6)]
    assert names == ["GaussianEmitter_0", "GaussianEmitter_1", "GaussianEmitter_0", "Shuffling"]
    assert run.extras["emitter"][24::6].tolist() == [0, 1, 2, 3]
    assert run.parentage[-6:].tolist() == [Parentage.UNKNOWN] * 6
    assert run.settings["GaussianEmitter_1.sigma"] == 0.5
    assert run.settings["GaussianEmitter_0.count"] == 2


def test_a_step_along_gradients_comes_from_the_solution_that_has_them(store):
    archive = grid()
    pool = [
        emitters.GradientOperatorEmitter(archive, sigma=0.3, sigma_g=0.25, **START),
        emitters.GradientArborescenceEmitter(archive, sigma0=1, lr=0.1, es="openai_es",
                                             selection_rule="mu", **START),
    ]  # fmt: skip
    scheduler, history = Scheduler(archive, pool), []
    with evotrace.trace(store):
        for _ in range(5):
            x = scheduler.ask_dqd()
            slopes = np.broadcast_to(np.eye(D)[:3], (len(x), 3, D)).copy()
            scheduler.tell_dqd(*evaluate(x), slopes)
            history.append(step(scheduler))
    run = evotrace.open_run(store)
    check(run, history)
    x = run.genomes.matrix().reshape(5, 19, D)
    assert [run.parents(k)[0] for k in range(26, 38)] == [*range(19, 25), *[25] * 6]
    np.testing.assert_allclose(x[1, 7:13] - x[1, :6], [[0.25, 0, 0, 0, 0]] * 6, atol=1e-12)
    np.testing.assert_array_equal(x[1, 13:, 3:], x[1, [6] * 6, 3:])


def test_evaluating_an_elite_again_for_its_gradient_is_no_waste(store):
    archive = grid()
    emitter = emitters.GradientOperatorEmitter(archive, sigma=0.0, sigma_g=0.3, **START)
    scheduler, rng = Scheduler(archive, [emitter]), np.random.default_rng(0)
    with evotrace.trace(store):
        for _ in range(40):
            scheduler.tell_dqd(*evaluate(scheduler.ask_dqd()), rng.normal(size=(6, 3, D)))
            step(scheduler)
    analysis = evotrace.analyze(store)
    assert analysis.repeat_rate.mean() > 0.45 and analysis.verdict.startswith("No alarm")


def test_what_the_program_does_to_the_archive_is_followed(store):
    scheduler = breeding(archive := grid())
    archive.add_single(np.ones(D), -1.0, [1, 1])
    with evotrace.trace(store):
        history = [step(scheduler) for _ in range(3)]
        archive.add_single(np.full(D, 7.0), 5.0, [-2, -2])
        history.append(step(scheduler))
        archive.clear()
        history.append(step(scheduler))
        archive.retessellate((9, 9))
        step(scheduler)
    run = evotrace.open_run(store)
    assert run.fitness[run.adopted, 0].tolist() == [-1, 5] and run.n_evaluations == 72
    assert run.archive.sizes.tolist() == [s.num_elites for s, _ in history] + [len(archive)]
    assert [layout.shape for _, layout in run.archive.layouts] == [(7, 5), (9, 9)]
    assert run.archive.qd_score[-1] == pytest.approx((archive.data("objective") + 30).sum())


def test_text_categories_and_extra_fields(store):
    class Writer(emitters.EmitterBase):
        def ask(self):
            return np.array(["a cat", "a dog", "no dog"], object)

    archive = archives.CategoricalArchive(
        solution_dim=(),
        solution_dtype=object,
        categories=[["cat", "dog"]],
        extra_fields={"cost": ((), float)},
    )
    writer = Writer(archive, solution_dim=(), bounds=None, lower_bounds=None, upper_bounds=None)
    scheduler = Scheduler(archive, [writer])
    with evotrace.trace(store):
        scheduler.ask()
        scheduler.tell([1, 2, 3], [["cat"], ["dog"], ["dog"]], cost=[7, 8, 9])
    run = evotrace.open_run(store)
    assert run.genomes[run.population(0)] == ["a cat", "no dog"]
    assert run.measures[:, 0].tolist() == [0, 1, 1] and run.extras["cost"].tolist() == [7, 8, 9]
    assert run.archive.layout().categories == [["cat", "dog"]]


def test_without_an_objective_only_the_elites_are_counted(store):
    scheduler = breeding(near(qd_score_offset=0))
    with evotrace.trace(store):
        history = [step(scheduler, lambda x: (None, x[:, :2])) for _ in range(5)]
    check(evotrace.open_run(store), history)


def test_a_strategy_may_restart_from_an_archive_that_has_just_grown(store):
    archive = near()
    rules = {"es": "openai_es", "selection_rule": "mu", "ranker": "nov", "restart_rule": 1}
    emitter = emitters.EvolutionStrategyEmitter(archive, sigma0=1, **rules, **START)
    scheduler = Scheduler(archive, [emitter])
    with evotrace.trace(store):
        history = [step(scheduler) for _ in range(6)]
    check(run := evotrace.open_run(store), history)
    assert emitter.restarts == 6 and (run.parentage == Parentage.SAMPLED).all()


def test_a_batch_that_pyribs_refuses(store):
    scheduler = breeding(grid())
    with evotrace.trace(store):
        step(scheduler)
        for objective in ([np.nan] * 12, [1.0] * 3):
            with pytest.raises(ValueError, match="objective"):
                scheduler.tell(objective, scheduler.ask()[:, :2])
        step(scheduler)
    run = evotrace.open_run(store)
    assert np.isnan(run.fitness[:, 0]).tolist() == [False] * 12 + [True] * 12 + [False] * 12
    assert run.archive.sizes[-1] == len(scheduler.archive) and not run.caveats


@pytest.mark.parametrize("name", ["grid", "result", "proximity"])
def test_a_pickled_scheduler_continues_its_run(store, name):
    scheduler = SCHEDULERS[name]()
    with evotrace.trace(store):
        history = [step(scheduler) for _ in range(4)]
        checkpoint = pickle.dumps(scheduler)
        step(scheduler), step(scheduler)
    with evotrace.trace(store, resume=True):
        scheduler = pickle.loads(checkpoint)
        history += [step(scheduler) for _ in range(5)]
    (run,) = evotrace.open_runs(store)
    check(run, history)
    assert len(run) == run.n_evaluations == 9 * 12
    assert (run.parentage[12:] == Parentage.EXACT).all()
