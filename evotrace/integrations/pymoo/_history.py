"""The copies of an algorithm that `save_history` kept, as a run."""

from collections.abc import Sequence
from typing import Any

from evotrace.integrations.pymoo._individuals import as_list, has_fitness
from evotrace.integrations.pymoo._populations import members_of
from evotrace.integrations.pymoo._search import Search
from evotrace.recording import Session


def record_history(session: Session, history: Sequence[Any]) -> None:
    """Each copy has a generation's members and offspring, and counts its evaluations.

    An algorithm that evaluates one child at a time keeps only the last of them as `off`.
    """
    search = Search(session, history[0].problem, ())
    search.describe(history[0])
    rows, n_rows = search.rows, 0
    for algorithm in history:
        for individuals in as_list(algorithm.off), members_of(algorithm):
            is_offspring = algorithm.off is not None and individuals == as_list(algorithm.off)
            new = []
            for each in filter(has_fitness, dict.fromkeys(individuals)):
                if each not in rows and (original := not is_offspring and rows.original_of(each)):
                    rows[each] = original
                elif each not in rows:
                    new.append(each)
            if new:
                n_rows += len(search.evaluated(new, ()))
        counted = algorithm.evaluator.n_eval  # which stays 0 under adaptive constraint handling
        search.generation(algorithm, evaluations=counted if counted and counted != n_rows else None)
    rows.run.close()
