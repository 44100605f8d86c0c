"""A program uses its individuals: it selects, breeds or samples. Hold the session's lock."""

from collections.abc import Sequence
from typing import Any

from evotrace.integrations.deap._lineage import FOUNDER, SAMPLED, State, bred
from evotrace.integrations.deap._loop import Loop, Run


def run_showing(loop: Loop, group: Sequence[Any], may_go_back: bool = False) -> Run | None:
    """The run of a group. With ``may_go_back``, an earlier first population begins a new one."""
    tracker, lineage, run = loop.tracker, loop.lineage, loop.run
    if (species := lineage.species_of(group[0])) is None:
        return None
    if not loop.depth and not loop.is_own:
        tracker.own(loop)
    if tracker.pending or tracker.may_have_workers:
        tracker.catch_up()
    if run is not None and run.species is species and not run.is_closed:
        # A loop may select for every child, so a few members speak for all.
        few = [lineage.last_state(group[k].fitness) for k in (0, len(group) // 2, -1)]
        if loop.built_in is not None or (
            all(each and each.home is run for each in few)
            and not (may_go_back and run.first.issuperset(few))
        ):
            return run
    states = lineage.states_of([x for x in group if lineage.species_of(x) is species], species)
    rows = [state for state in states if state.fitness is not None]
    return tracker.run_of(loop, rows, may_go_back=may_go_back) if rows else None


def selected(loop: Loop, pool: Sequence[Any], chosen: Sequence[Any] | None) -> Run | None:
    """Without ``chosen``, the whole pool is being varied."""
    if (
        (run := _in_mid_generation(loop, loop.lineage.last_state(pool[0].fitness)))
        and chosen
        and run.populations.is_few(pool, len(chosen))
    ):
        return run
    run = run_showing(loop, pool, may_go_back=chosen is None or 2 * len(chosen) >= len(pool))
    if run is not None and loop.built_in is None:
        run.populations.selected(pool, chosen)
    return run


def breeding(
    loop: Loop, parent: State, individual: Any, is_varied: bool = True, is_sure: bool = True
) -> Run | None:
    """An operator is about to be given an evaluated individual."""
    tracker = loop.tracker
    if run := _in_mid_generation(loop, parent):
        run.is_breeding, loop.usual = True, None
        return run
    if tracker.is_helper(loop):
        if parent not in tracker.pending:
            return None  # it varies what it was sent, and scores it
        tracker.own(loop)
    if tracker.pending or tracker.may_have_workers:
        tracker.catch_up()
    run = loop.run
    if run is None or parent.home is not run or run.is_closed:
        run = tracker.run_of(loop, [parent])
    if run is not None and not run.is_breeding and is_varied:
        loop.usual = None
        loop.has_new_logbook = loop.has_unseen_subjects = False
        loop.n_founders = 0
        loop.results.clear()
        loop.arguments.clear()
        run.add_trials()
        run.populations.breeding(parent, individual, is_sure)
    return run


def _in_mid_generation(loop: Loop, state: State | None) -> Run | None:
    """The loop's run, if the state is in it, and its rows can go on gathering."""
    run = loop.run
    is_current = run is not None and state is not None and state.home is run and not run.is_closed
    return (
        run
        if run and is_current and run.populations.is_mid_generation(len(loop.tracker.pending))
        else None
    )


def continued(loop: Loop, population: Sequence[Any]) -> Run | None:
    """The run of a population that one of DEAP's own loops is given."""
    species = loop.lineage.species_of(population[0])
    states = loop.lineage.states_of(population, species) if species else []
    run: Run | None = loop.tracker.run_of(loop, states, is_new_loop=True)
    if run is not None:
        run.go_on()
        loop.has_new_logbook, run.generations.is_told = False, True
    return run


def founded(loop: Loop, individuals: Sequence[Any]) -> None:
    loop.tracker.founders = set(_mark(loop, individuals, FOUNDER, None))
    loop.n_founders += len(individuals)
    if loop.n_founders > 1 and not loop.is_own:
        loop.tracker.own(loop)


def sampled(
    loop: Loop, children: Sequence[Any], strategy: Any, choices: Sequence[int] = ()
) -> None:
    """A strategy has made children: from a distribution, or each from one of its parents."""
    lineage, name = loop.lineage, type(strategy).__name__
    if (species := lineage.species_of(children[0])) is None:
        return
    loop.tracker.own(loop)
    loop.tracker.catch_up()
    run = loop.tracker.run_of_strategy(loop, species, strategy)
    run.order.used(name, 0)
    parents = run.parents_of_strategy()
    states = lineage.states_of(parents, species) if choices else []
    run.welcome(states)
    run.populations.sampling(parents or run.samples, children)
    run.samples, run.generations.has_bred = children, True
    _mark(loop, children, SAMPLED, run)
    for child, choice in zip(children, choices if states else (), strict=False):
        draft = bred(species.copier.copy(child), [states[choice]], name)
        lineage.attach(child.fitness, draft).home = run


def _mark(loop: Loop, made: Sequence[Any], parentage: Any, home: Run | None) -> list[State]:
    drafts = []
    for individual in made:
        species = loop.lineage.species_of(individual)
        if species is not None and not individual.fitness.wvalues:
            draft = State(species, species.copier.copy(individual), (), (), parentage, home)
            drafts.append(loop.lineage.attach(individual.fitness, draft))
    return drafts
