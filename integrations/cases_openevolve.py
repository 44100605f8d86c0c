"""Conformance cases for OpenEvolve, with a stand-in for the model.

A program is a line for each number. The workers are a thread here, so that the suite can count the
calls; test_openevolve.py has real processes.
"""

import asyncio
import concurrent.futures
import itertools
import logging
import random
import re
import signal
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from conformance import N_VARIABLES, Case
from openevolve import OpenEvolve, process_parallel
from openevolve.config import Config, LLMModelConfig

PREAMBLE = "".join(f"# This is line {k} of a long and constant preamble.\n" for k in range(8))
PROGRAM = PREAMBLE + "".join(f"x{k} = 0.0\n" for k in range(N_VARIABLES))
EVALUATOR = """
import cases_openevolve as case

def evaluate(path):
    with open(path) as file:
        return {"combined_score": case.objective(case.numbers(file.read()))}
"""
objective = None


def numbers(program):
    return tuple(map(float, re.findall(r"^x\d = (\S+)$", program, re.M)[-N_VARIABLES:]))


class StandIn:
    """Nudges one number of the last program in its prompt."""

    def __init__(self, config):
        self.last_usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}

    async def generate_with_context(self, system_message, messages, seed=None):
        rng = random.Random(seed)
        k = rng.randrange(N_VARIABLES)
        old = numbers(messages[0]["content"])[k]
        new = old + rng.gauss(0, 0.5)
        return f"<<<<<<< SEARCH\nx{k} = {old}\n=======\nx{k} = {new}\n>>>>>>> REPLACE"


class OneAtATime(concurrent.futures.ThreadPoolExecutor):
    def __init__(self, max_workers, initializer, initargs, **_):
        super().__init__(1, initializer=initializer, initargs=initargs)

    def submit(self, *call):
        future = super().submit(*call)
        concurrent.futures.wait([future])
        return future


def configuration(model=StandIn):
    config = Config(log_level="ERROR")
    config.llm.models = [LLMModelConfig(name="stand-in", init_client=model)]
    config.llm.evaluator_models = list(config.llm.models)
    config.evaluator.cascade_evaluation = False
    config.database.num_islands, config.database.migration_interval = 3, 4
    return config


@contextmanager
def tidily():
    """OpenEvolve leaves its log handlers and signal handlers behind."""
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    root = logging.getLogger()
    try:
        with mock.patch.multiple(root, handlers=[], level=root.level):
            yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def engine_in(folder, config, evaluator=EVALUATOR):
    program, evaluation = Path(folder, "program.py"), Path(folder, "evaluator.py")
    program.write_text(PROGRAM)
    evaluation.write_text(evaluator)
    return OpenEvolve(str(program), str(evaluation), config)


def optimise(f):
    serials = itertools.count()  # it samples from sets of ids, whose order must repeat
    with (
        tidily(),
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(globals(), objective=f),
        mock.patch.object(process_parallel, "ProcessPoolExecutor", OneAtATime),
        mock.patch.object(uuid, "uuid4", lambda: uuid.UUID(int=next(serials))),
    ):
        best = asyncio.run(engine_in(folder, configuration()).run(iterations=45))
    return np.array(numbers(best.code))


FACTS = {"maximize": (True,), "sees_each_evaluation": False, "swallows_errors": True}
CASES = [Case("openevolve", optimise, read=numbers, **FACTS)]
