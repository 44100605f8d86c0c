"""Optuna, against the study's own record."""

import numpy as np
import optuna
import programs_deap
import pytest
from cases_optuna import design
from conformance import NAMES, cost, point
from optuna.samplers import NSGAIISampler, RandomSampler
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend

import evotrace
from evotrace.integrations.optuna import record_study
from evotrace.model import Parentage, Variable
from evotrace.recording import current_session

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")


def sphere(trial):
    return cost(design(trial))


def genetic(seed=1, **options):
    sampler = NSGAIISampler(population_size=10, seed=seed, crossover_prob=0.7)
    return optuna.create_study(sampler=sampler, **options)


def journal():
    options = {"study_name": "wing", "load_if_exists": True}
    return {"storage": JournalStorage(JournalFileBackend("study.log")), **options}


def check_parents(run):
    """Uniform crossover hands on genes unchanged, and only resampling brings new ones."""
    genes = np.array(list(map(point, run.genomes)))
    children = np.flatnonzero(run.parentage == Parentage.EXACT)
    for child in children:
        parents, operators = run.parents(child), run.operators(child)
        assert len(parents) == 1 + ("UniformCrossover" in operators)
        assert (genes[parents] == genes[child]).any(axis=0).all() != ("resample" in operators)
    return len(children)


def test_every_child_has_its_parents_and_populations_are_the_samplers(store):
    with evotrace.trace(store):
        study = genetic()
        study.optimize(sphere, n_trials=35)
        study.optimize(sphere, n_trials=25)
    (run,) = evotrace.open_runs(store)
    assert check_parents(run) == 50
    for g in range(5):
        chosen = study.sampler.get_parent_population(study, g + 1)
        assert set(run.population(g)) == {trial.number for trial in chosen}
    assert run.best() == study.best_trial.number
    assert run.tags["algorithm"] == "NSGAIISampler"
    assert run.settings == {
        "population_size": 10,
        "crossover_prob": 0.7,
        "swapping_prob": 0.5,
        "crossover": "UniformCrossover",
    }


def test_threads_share_the_run(store):
    with evotrace.trace(store):
        study = genetic()
        study.optimize(sphere, n_trials=80, n_jobs=4)
    (run,) = evotrace.open_runs(store)
    assert sorted(run.extras["trial"]) == list(range(80)) and run.evaluated.all()
    assert check_parents(run) > 60
    assert run.fitness[run.best(), 0] == study.best_value


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_names_scales_conditions_and_unfinished_trials(store):
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-4, 1.0, log=True)
        if trial.suggest_categorical("kind", ["tree", None]):
            trial.suggest_int("depth", 1, 3 + trial.number)
        trial.set_user_attr("size", trial.number * 2)
        if trial.number == 3:
            trial.report(100.0, step=7)
            raise optuna.TrialPruned
        return rate / (trial.number != 5)

    with evotrace.trace(store):
        study = optuna.create_study(direction="maximize", sampler=RandomSampler(seed=1))
        study.set_metric_names(["accuracy"])
        study.optimize(objective, n_trials=12, catch=ZeroDivisionError)
    run = evotrace.open_run(store)
    deepest = max(t.distributions["depth"].high for t in study.trials if "depth" in t.params)
    assert run.space.variables == {
        "rate": Variable(1e-4, 1.0, log=True),
        "kind": Variable(choices=("tree", None)),
        "depth": Variable(1, deepest),
    }
    assert list(run.genomes) == [trial.params for trial in study.trials]
    assert np.flatnonzero(np.isnan(run.fitness)).tolist() == [3, 5]
    assert (run.extras["pruned_at"][3], run.extras["size"][4]) == (7, 8)
    assert run.objectives.names == ("accuracy",)
    assert run.best() == study.best_trial.number


def test_a_constraint_that_is_not_set_is_met(store):
    def objective(trial):
        if trial.number > 1 and trial.number % 2:
            trial.set_constraint("stress", 1.0)
        return trial.suggest_float("x", 0, 1) * 0 + (trial.number > 0) - 2 * (trial.number == 3)

    with evotrace.trace(store):
        study = optuna.create_study(sampler=RandomSampler())
        study.optimize(objective, n_trials=6)
    run = evotrace.open_run(store)
    assert run.objectives.constraint_names == ("stress",)
    assert run.constraints[:, 0].tolist() == [0, 0, 0, 1, 0, 1]
    assert run.best() == study.best_trial.number == 0


def test_seconds_leave_out_the_sampler(store, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("evotrace.integrations.optuna._hooks.perf_counter", lambda: clock[0])

    class Slow(RandomSampler):
        def sample_independent(self, *args):
            clock[0] += 100
            return super().sample_independent(*args)

    def objective(trial):
        clock[0] += 3
        return sphere(trial)

    with evotrace.trace(store):
        optuna.create_study(sampler=Slow()).optimize(objective, n_trials=2)
    assert evotrace.open_run(store).seconds.tolist() == [3, 3]


def test_a_study_that_is_loaded_for_each_trial_is_one_run(store):
    with evotrace.trace(store):
        for seed in range(13):
            study = genetic(seed, **journal())
            trial = study.ask()
            value = sphere(trial)
            genetic(**journal()).tell(trial.number, value)
    (run,) = evotrace.open_runs(store)
    assert (len(run), run.n_evaluations, check_parents(run)) == (13, 13, 3)


@pytest.mark.parametrize("resume", [False, True])
def test_a_study_from_an_earlier_trace_goes_on(store, resume):
    study = genetic()
    for _ in range(2):
        with evotrace.trace(store, resume=resume):
            study.optimize(sphere, n_trials=25)
    runs = evotrace.open_runs(store)
    assert [(len(run), run.n_evaluations) for run in runs] == (
        [(50, 50)] if resume else [(25, 25), (50, 25)]
    )
    assert check_parents(runs[-1]) == (40 if resume else 25)
    assert runs[-1].n_generations == (4 if resume else 2)
    assert runs[-1].best() == study.best_trial.number


def test_trials_from_elsewhere_are_adopted(store):
    with evotrace.trace(store):
        study = genetic()
        study.enqueue_trial(dict.fromkeys(NAMES, 2.0))
        study.optimize(sphere, n_trials=3)
        distributions = study.trials[0].distributions
        best = dict.fromkeys(NAMES, 1.0)
        study.add_trial(optuna.create_trial(params=best, distributions=distributions, value=0.0))
        study.optimize(sphere, n_trials=3)
    run = evotrace.open_run(store)
    assert np.flatnonzero(run.adopted).tolist() == [3] == [run.best()]
    assert (run.n_evaluations, run.operators(0)) == (6, ["enqueued"])


def test_an_optimisation_inside_the_objective_is_a_run_of_its_own(store):
    def tune(trial):
        toolbox = programs_deap.toolbox_for(seed=trial.suggest_int("seed", 0, 99))
        inner = optuna.create_study(sampler=RandomSampler())
        inner.optimize(sphere, n_trials=2)
        return min(map(cost, programs_deap.simple(toolbox))) + inner.best_value

    with evotrace.trace(store):
        optuna.create_study().optimize(tune, n_trials=3)
    runs = evotrace.open_runs(store)
    assert sum(run.provenance["source"] == "deap" for run in runs) == 3
    assert sorted(len(r) for r in runs if r.provenance["source"] == "optuna") == [2, 2, 2, 3]


def test_a_later_error_does_not_fail_a_finished_study(store):
    with pytest.raises(OSError), evotrace.trace(store):
        study = genetic()
        study.optimize(sphere, n_trials=3)
        raise OSError("no place for the plot")
    assert evotrace.open_run(store).status == "finished"


def test_a_finished_study_reads_as_it_was_traced(store):
    with evotrace.trace(store):
        study = genetic(directions=["minimize", "maximize"])
        study.optimize(lambda trial: (sphere(trial), trial.params["span"]), n_trials=35)
        record_study(current_session(), study).close()
    traced, read = evotrace.open_runs(store)
    assert list(read.genomes) == list(traced.genomes)
    assert read.problem == traced.problem
    for name in ("fitness", "members", "born_end"):
        np.testing.assert_array_equal(getattr(read, name), getattr(traced, name))
