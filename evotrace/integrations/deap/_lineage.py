"""Where each individual came from, kept beside the user's objects and never on them.

An evaluated individual is known by its tuple of weighted values, which DEAP's copies share. So a
clone costs nothing to follow. One that has been varied since is known by its fitness object, and
any other, such as a child that the loop has wrapped in its class again, by its genes.
"""

import sys
from collections.abc import Callable, Hashable, Sequence
from operator import mul
from typing import Any

import numpy as np

from evotrace.integrations.deap._genomes import fitness_of
from evotrace.integrations.deap._species import Species, are_same
from evotrace.integrations.deap._variables import company_of
from evotrace.model import Mark, Parentage
from evotrace.recording import Individual

UNKNOWN, FOUNDER, SAMPLED = Parentage.UNKNOWN, Parentage.FOUNDER, Parentage.SAMPLED
EXACT, PARTIAL = Parentage.EXACT, Parentage.PARTIAL

# An individual varied thousands of times between evaluations must not grow without bound.
_LONGEST_CHAIN = 64
_MOST_CLASSES = 256  # every unpickling makes a new one
_FEW = 4
_MOST_RECENT = 256
_RECENT_BYTES = 16 << 20


class State(Individual):
    """An individual's genes at one time. Its clones share it until they change.

    With a ``fitness`` it is a row. Until then it is a draft, which carries the nearest rows among
    its ancestors, and the operators since.

    Attributes:
        genes: A copy by the species' copier, or by ``plain``.
        home: The ``Search`` that it belongs to, if that is known.
        born: The generation in which that search took it in.
        is_open: Whether the program has yet to assign the result of its evaluation.
        is_used: Whether a draft has been varied, or taken for an individual with its genes.
        is_returned: Whether an operator gave it as a new object, whose genes the loop may copy.
    """

    __slots__ = ("born", "genes", "home", "is_open", "is_returned", "is_used", "key", "species")
    parents: "tuple[State, ...]"

    def __init__(
        self,
        species: Species,
        genes: Any,
        parents: "tuple[State, ...]" = (),
        operators: tuple[str, ...] = (),
        parentage: Parentage | None = UNKNOWN,
        home: Any = None,
    ) -> None:
        self.species, self.genes, self.home = species, genes, home
        self.parents, self.operators, self.parentage = parents, operators, parentage
        self.fitness = self.constraints = self.seconds = self.extras = self.run = None
        self.key: Hashable = None
        self.id = self.born = -1
        self.marks = 0
        self.is_open = self.is_used = self.is_returned = False

    @property
    def is_repeat(self) -> bool:
        """Whether it is its one parent again. Ask before it is written."""
        return self.parentage is EXACT and not self.operators and len(self.parents) == 1

    def successor(self, genes: Any, parentage: Parentage = EXACT) -> "State":
        """A draft that follows it with no operator. A row that may never be written is skipped."""
        if self.fitness is not None and (self.run or self.marks not in (Mark.SKIPPED, Mark.STALE)):
            return State(self.species, genes, (self,), (), parentage, self.home)
        self.is_used = True
        kind = parentage if self.parentage is EXACT else self.parentage
        return State(self.species, genes, self.parents, self.operators, kind, self.home)

    def score(self, values: Any, marks: int = 0) -> "State":
        """Make it a row."""
        freeze = self.species.copier.freeze
        self.genome = self.genes if freeze is None else freeze(self.genes)
        self.fitness, self.marks = values, marks
        return self

    def amend(self, field: str, value: Any) -> None:
        """Correct a row, which may be written already."""
        if field in ("parents", "extras") or not are_same(value, getattr(self, field)):
            setattr(self, field, value)
            if self.run is not None and not self.run.is_closed:
                self.run.amend([self], field)

    def gene_key(self) -> Hashable:
        if self.key is None:
            self.key = self.species, self.species.copier.key(self.genes)
        return self.key


#: The entry of an individual that is not known.
NOBODY: tuple[Any, State] = None, State(None, None)  # type: ignore[arg-type]


def bred(genes: Any, sources: Sequence[State], operator: str | None) -> State:
    """The draft of an operator's child. The source that it replaces comes first."""
    parents: tuple[State, ...] = ()
    chain: tuple[str, ...] = ()
    parentage: Parentage | None = EXACT
    home = None
    for source in sources:
        home = home or source.home
        if source.fitness is not None:
            parents += (source,)
            continue
        source.is_used = True
        if source.parentage is not EXACT:
            parentage = PARTIAL
        if parents or chain:
            parents += tuple(each for each in source.parents if each not in parents)
            chain += tuple(name for name in source.operators if name not in chain)
        else:
            parents, chain = source.parents, source.operators
    if not parents:
        kinds = {source.parentage for source in sources}
        parentage = kinds.pop() if len(kinds) == 1 else UNKNOWN
    if operator and (len(chain) < _LONGEST_CHAIN or operator not in chain):
        chain += (operator,)
    return State(sources[0].species, genes, parents, chain, parentage, home)


class Lineage:
    """The states of one trace's individuals.

    Attributes:
        known: By the id of a fitness or of its weighted values, that object and its state.
        recent: The states made since the last sweep.
    """

    def __init__(self, catch_up: Callable[[], None]) -> None:
        """``catch_up`` takes in the evaluations that workers have made."""
        self._catch_up = catch_up
        self.species: dict[Hashable, Species] = {}
        self.by_class: dict[type, Species] = {}
        self.known: dict[int, tuple[Any, State]] = {}
        self.recent: list[State] = []
        self.sweep_at = _MOST_RECENT
        self._earlier: list[State] = []
        self._by_genes: dict[Hashable, list[State]] | None = None
        self._n_indexed = 0

    def species_of(self, value: Any) -> Species | None:
        """None for anything but an individual."""
        if fitness_of(value) is None:
            return None
        if (species := self.by_class.get(kind := type(value))) is None:
            species = self.species_named(Species.key_of(value))
            species.meet(value)
            if len(self.by_class) >= _MOST_CLASSES:
                self.by_class.clear()
            if "fitness" in vars(kind):  # otherwise each may have its own kind of fitness
                self.by_class[kind] = species
        return species

    def species_named(self, key: tuple[Any, ...]) -> Species:
        return self.species.get(key) or self.species.setdefault(key, Species(*key))

    def last_state(self, fitness: Any) -> State | None:
        entry = self.known.get(id(fitness)) or self.known.get(id(fitness.wvalues))
        return entry and entry[1]

    def attach(self, fitness: Any, state: State) -> State:
        """Know an individual by its fitness object."""
        self.known[id(fitness)] = fitness, state
        self.recent.append(state)
        return state

    def assign(self, fitness: Any, row: State) -> None:
        """Know an individual, and its clones, by the values that it has now."""
        self.known[id(fitness.wvalues)] = fitness.wvalues, row
        self.known.pop(id(fitness), None)
        row.is_open = False

    def state_of(self, individual: Any, species: Species, wvalues: Any = None) -> State:
        """The state of an individual as it is now, or as it was with these ``wvalues``."""
        fitness, genes = individual.fitness, species.copier.copy(individual)
        wvalues = fitness.wvalues if wvalues is None else wvalues
        entry = self.known.get(id(fitness)) or self.known.get(id(wvalues))
        if entry is not None and entry[1].genes == genes:
            return entry[1]
        if entry is None and wvalues:
            self._catch_up()
        state = State(species, genes)
        alike = self.with_genes_of(state) if species.has_varied or (wvalues and not entry) else []
        if entry is not None:
            state = _changed(entry[1], genes, alike)
        elif wvalues:
            state = _evaluated_elsewhere(state, wvalues, alike)
        elif self._is_rewrapped(individual, species, alike) and (found := likeliest(alike)):
            state, species.rewraps = found, True
        elif any(each.fitness is None and each.parentage is FOUNDER for each in alike):
            state.parentage = FOUNDER  # the clone of one that was never evaluated
        if entry is None or state is not entry[1] or species.copier.annotations is None:
            state.genes = genes  # they may have been bare, or a tree's nodes before pickling
        return self.attach(wvalues if entry is None and wvalues else fitness, state)

    def _is_rewrapped(self, individual: Any, species: Species, alike: list[State]) -> bool:
        """A founder may have known genes by chance, but then few of those beside it have."""
        if species.rewraps or not any(map(_is_unclaimed, alike)):
            return species.rewraps
        company = (x for x in company_of(individual) if type(x) is type(individual))
        copy = species.copier.copy
        keys = [State(species, copy(x)).gene_key() for x in company if not x.fitness.wvalues]
        children = {each.gene_key() for each in self.all_states() if _is_unclaimed(each)}
        n_found = sum(key in children for key in keys)
        is_most = 2 * n_found >= len(keys) or 2 * len(children.intersection(keys)) > len(children)
        return len(keys) < _FEW or (is_most and n_found > 1)

    def states_of(self, individuals: Sequence[Any], species: Species) -> list[State]:
        """Quickly, if they are all as they were evaluated."""
        entry = self.known.get
        states = [entry(id(each.fitness.wvalues), NOBODY)[1] for each in individuals]
        if [state.genes for state in states] == list(map(species.copier.copy, individuals)):
            return states
        return [self.state_of(each, species) for each in individuals]

    def all_states(self) -> list[State]:
        """Those that are alive or recent."""
        return [*(state for _, state in list(self.known.values())), *self._earlier, *self.recent]

    def with_genes_of(self, state: State) -> list[State]:
        index, count = self._by_genes, len(self.recent)
        fresh = self.all_states() if index is None else self.recent[self._n_indexed :]
        index = {} if index is None else index
        for each in fresh:
            if each not in (alike := index.setdefault(each.gene_key(), []))[-_LONGEST_CHAIN:]:
                alike.append(each)
        self._by_genes, self._n_indexed = index, count
        return index.get(state.gene_key(), [])

    def forget(self) -> None:
        self.known.clear()
        self.recent, self._earlier, self._by_genes = [], [], None

    def sweep(self) -> None:
        """Forget what the program has let go of. A weak reference for each would cost more."""
        known, holders = self.known, sys.getrefcount
        entry: tuple[Any, ...] = ([],)
        ours = holders(entry[0])
        for key, entry in known.copy().items():
            if holders(entry[0]) <= ours:
                known.pop(key, None)
        genes = self.recent[-1].genes
        size = sys.getsizeof(genes[0] if type(genes) is tuple and genes else genes)
        # Bare genes have nothing to show that they are alive, so they are kept longer.
        most = _MOST_RECENT if self._by_genes is None else 16 * _MOST_RECENT
        self._earlier, self.recent[:], self._by_genes = self.recent[:], (), None
        self.sweep_at = max(len(known), min(most, _RECENT_BYTES // size))


def _is_unclaimed(state: State) -> bool:
    return state.fitness is None and bool(state.operators) and not state.is_used


def likeliest(alike: list[State], with_rows: bool = True) -> State | None:
    """Of states with the same genes, the oldest child that is unclaimed, or else the newest row."""
    drafts = [each for each in alike if each.fitness is None and each.operators]
    rows = [each for each in alike if with_rows and each.fitness is not None]
    for found in (*(each for each in drafts if not each.is_used), *rows[-1:], *drafts[-1:]):
        found.is_used = True
        return found
    return None


def _changed(old: State, genes: Any, alike: list[State]) -> State:
    """An individual no longer has the genes that it was last seen with."""
    ancestors = set(old.parents) if old.fitness is None else {old}
    for each in reversed(alike):
        is_stale = each.marks == Mark.STALE and each.fitness is old.fitness
        is_child = each.fitness is None and not ancestors.isdisjoint(each.parents)
        is_child = is_child and (each.is_returned or not _may_coincide(old.species, genes))
        if each is old or is_stale or (is_child and (old.fitness or old.is_used)):
            return each
    if old.species.copier.annotations is not None and old.fitness is not None:
        return old  # an attribute may be a note, such as an age, and no gene
    return old.successor(genes, PARTIAL)


def _may_coincide(species: Species, genes: Any) -> bool:
    """An inline edit may give the very bits of a sibling that was crossed, but not its reals."""
    genes = species.copier.readable(genes)
    is_vector = isinstance(genes, list | np.ndarray)
    return not (is_vector and any(isinstance(gene, float | np.floating) for gene in genes))


def _evaluated_elsewhere(state: State, wvalues: Any, alike: list[State]) -> State:
    """An individual has a fitness, and no past that is known. Pickling may have copied it."""
    species = state.species
    weighted = species.values_of(wvalues)
    for row in reversed(alike):
        if row.fitness and are_same(tuple(map(mul, row.fitness, species.weights)), weighted):
            alike.insert(0, alike.pop(alike.index(row)))  # equal copies get different rows
            return row
    if draft := likeliest(alike, with_rows=False):  # a worker that cannot report has scored it
        draft.genes = state.genes
        return draft.score(species.unweighted(wvalues))
    return state.score(species.unweighted(wvalues), Mark.ADOPTED)
