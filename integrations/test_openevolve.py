"""OpenEvolve with its real worker processes, and a stand-in for the model."""

import asyncio
from collections import Counter

import numpy as np
import pytest
from cases_openevolve import OneAtATime, StandIn, configuration, engine_in, numbers, tidily
from openevolve.controller import EvolutionFailedError
from openevolve.population import PopulationStrategy

import evotrace
from evotrace.model import Parentage
from evotrace.store import open_source

pytestmark = pytest.mark.filterwarnings("error::evotrace.errors.EvotraceWarning")

SECRET = "swordfish"
EVALUATOR = f"""
from cases_openevolve import numbers
from openevolve.evaluation_result import EvaluationResult

def evaluate(path):
    x = numbers(open(path).read())
    with open("calls.txt", "a") as calls:
        calls.write(repr(x) + "\\n")
    metrics = {{"combined_score": -sum((v - 1) ** 2 for v in x), "first": x[0], "note": "{SECRET}"}}
    return EvaluationResult(metrics, {{"stderr": "{SECRET}"}})
"""


class Refused(StandIn):
    async def generate_with_context(self, *args, **kwargs):
        raise PermissionError(f"Incorrect API key provided: {SECRET}")


@pytest.fixture
def evolve(store):
    def evolve(config=None, strategy=None, resume=False, **options):
        config = config or configuration()
        config.llm.api_key = config.llm.models[0].api_key = SECRET
        config.prompt.system_message = f"You are {SECRET}."
        with tidily(), evotrace.trace(store, resume=resume):
            engine = engine_in(store.parent, config, EVALUATOR)
            engine.database.population_strategy = strategy
            best = asyncio.run(engine.run(**options))
        return engine.database, best, evotrace.open_run(store)

    return evolve


def calls(store):
    return Counter((store.parent / "calls.txt").read_text().splitlines())


def recorded(run):
    return Counter(repr(numbers(code)) for code in run.genomes[run.evaluated])


def stored_text(store):
    source = open_source(str(store / "0"))
    arrays = b"".join(source.read(name).tobytes() for name in source.specs)
    return arrays + b"".join(file.read_bytes() for file in store.rglob("*") if file.is_file())


def test_the_record_is_the_database_with_those_that_it_forgot(evolve, store):
    config = configuration()
    config.database.population_size, config.evaluator.parallel_evaluations = 12, 2
    database, best, run = evolve(config, iterations=40)
    assert recorded(run) == calls(store) and len(run) == 41
    assert run.genomes[run.best()] == best.code and run.space.kind == "text"
    assert run.status == "finished" and not run.caveats
    # The stand-in changes one number, so a wrong parent would show.
    x = np.array([numbers(code) for code in run.genomes])
    assert ((x[1:] != x[run.parent_ids]).sum(axis=1) == 1).all()
    assert run.parentage.tolist() == [Parentage.FOUNDER] + [Parentage.EXACT] * 40
    assert run.operators(40) == ["stand-in", "diff"]

    assert any(program.metadata.get("migrant") for program in database.programs.values())
    members = run.population(-1)
    ours = zip(run.genomes[members], run.member_islands[-len(members) :], strict=True)
    islands = enumerate(database.islands)
    theirs = [(database.programs[key].code, k) for k, island in islands for key in island]
    assert Counter(ours) == Counter(theirs)

    np.testing.assert_array_equal(run.extras["first"], x[:, 0])
    assert sorted(run.extras["iteration"]) == list(range(41))
    assert run.extras["total_tokens"][1:].tolist() == [120] * 40
    assert any(run.extras["inspirations"]) and run.settings["database.num_islands"] == 3
    assert SECRET.encode() not in stored_text(store) and b"preamble" in stored_text(store)


def test_a_program_that_the_database_refuses_was_still_evaluated(evolve, store):
    strategy = PopulationStrategy(admit=lambda _, program, __: numbers(program.code)[0] == 0)
    _, _, run = evolve(strategy=strategy, iterations=20)
    assert recorded(run) == calls(store)
    assert run.extras["first"].any() and not run.extras["first"][run.members].any()


def test_programs_that_an_early_stop_leaves_unread_have_rows(evolve, store, monkeypatch):
    monkeypatch.setattr("openevolve.process_parallel.ProcessPoolExecutor", OneAtATime)
    database, _, run = evolve(iterations=9, target_score=-99)
    assert recorded(run) == calls(store) and len(database.programs) <= 2
    assert len(run) == 4 and run.status == "finished"


def test_a_model_that_fails_fails_the_run_without_its_words(evolve, store):
    with pytest.raises(EvolutionFailedError, match=SECRET):
        evolve(configuration(Refused), iterations=3)
    run = evotrace.open_run(store)
    assert (run.status, len(run)) == ("failed", 1)
    assert SECRET.encode() not in stored_text(store)


def test_a_checkpoint_continues_its_run(evolve, store):
    config = configuration()
    config.checkpoint_interval = 10
    evolve(config, iterations=14)
    checkpoint = store.parent / "openevolve_output" / "checkpoints" / "checkpoint_10"
    evolve(resume=True, iterations=15, checkpoint_path=str(checkpoint))
    (run,) = evotrace.open_runs(store)
    assert recorded(run).keys() == calls(store).keys() and not run.adopted.any()
    assert (run.parentage[1:] == Parentage.EXACT).all() and not run.caveats
