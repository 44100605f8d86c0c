"""A map of a run or of some of its generations, which measures its own distortion."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from evotrace import embedding, metrics
from evotrace._markup import notebook_table
from evotrace.analysis._spacing import evenly
from evotrace.analysis._summary import strict_json
from evotrace.model import Array, BoolArray, FloatArray, IntArray, Run, owners

if TYPE_CHECKING:
    from evotrace.analysis._measures import Measures

# Generations are a dot on the map once they stay within this share of the run's widest spread.
_DOT = 0.05
_FEWEST_LATE_GENERATIONS = 3
_FEWEST_LATE_GENOMES = 10
# A map of more distinct genomes than the first is made of about the second.
_MOST_MAPPED, _THINNED = 2_000_000, 200_000
_THINNED_LANDMARKS = 100
_DISTORTIONS = ("stress", "trustworthiness", "movement_correlation", "rate_rmse")


class Map:
    """Individuals in two dimensions. Equal genomes share one position.

    A range of generations is mapped and measured as if it were a whole run: it holds those
    generations' births and members, and its first generation has no past.

    Attributes:
        method: ``"guided"``, ``"mds"``, ``"pca"``, ``"tsne"`` or ``"umap"``.
        generations: The generations that it covers.
        is_thinned: Whether the run is so large that the map was made of a sample of it. The others
            are placed on it when they are asked for.
        basis: Whether the map was made of each individual of the run.
    """

    def __init__(self, analysis: "Measures", method: str, generations: range) -> None:
        run, points = analysis.run, analysis.points
        self.method, self.generations = method, generations
        self._analysis = analysis
        self._is_whole = len(generations) == run.n_generations
        best = run.trajectory[generations.start : generations.stop]
        self.basis = rows = _individuals_of(run, generations)
        self._unplaced = _left_out(analysis, method, rows, best)
        self.is_thinned = self._unplaced is not None
        if self._unplaced is not None:
            rows &= ~self._unplaced
        self._rows: BoolArray | slice = slice(None)
        self._points = points
        if self.is_thinned or not self._is_whole:
            self._rows, self._points = rows, _restricted(points, rows, self.is_thinned)
            best = np.cumsum(rows)[best] - 1
        self._trajectory = self._points.index[best]

        guide = self._guide() if method == "guided" else None
        options = {"most_landmarks": _THINNED_LANDMARKS} if self.is_thinned else {}
        layout, self._layout_notes, self._fit = embedding.embed(
            self._points, method, analysis.seed, guide, **options
        )
        self._places = np.full((len(run), 2), np.nan)
        _as_points(self._places)[self._rows] = _as_points(np.ascontiguousarray(layout))[
            self._points.index
        ]

    @property
    def coordinates(self) -> FloatArray:
        """``(n, 2)``, one row for each individual of the run; NaN outside the range."""
        if self._unplaced is not None:
            self._place(np.flatnonzero(self._unplaced))
        return self._places

    def at(self, ids: IntArray) -> FloatArray:
        """``coordinates[ids]``, which for a few of a very large run is much quicker."""
        if self._unplaced is not None:
            self._place(np.ravel(ids)[self._unplaced[np.ravel(ids)]])
        return self._places[ids]

    def __repr__(self) -> str:
        span = self.generations
        return f"<Map by {self.method} of generations {span[0]:,} to {span[-1]:,}>"

    def _repr_html_(self) -> str:
        rows = [(name, getattr(self, name), self.notes.get(name)) for name in _DISTORTIONS]
        return notebook_table(["measure", "value", "note"], rows, repr(self)[1:-1])

    @cached_property
    def stress(self) -> float:
        """Kruskal's stress-1: the RMS error of the distances, as a share of their RMS size."""
        return embedding.stress(self._points, self._layout, self._analysis.seed)

    @cached_property
    def trustworthiness(self) -> float:
        """1 if neighbours on the map are true neighbours, and about 0.5 for a random map."""
        return embedding.trustworthiness(self._points, self._layout, self._analysis.seed)

    @cached_property
    def steps(self) -> FloatArray:
        """The distance from each generation's best to the next one's; one fewer than the range."""
        return self._points.paired(self._trajectory[:-1], self._trajectory[1:])

    @cached_property
    def map_steps(self) -> FloatArray:
        """The lengths of those steps on the map."""
        lengths: FloatArray = np.hypot(*np.diff(self._layout[self._trajectory], axis=0).T)
        return lengths

    @cached_property
    def movement_correlation(self) -> float:
        """Pearson's correlation of ``steps`` and ``map_steps`` (De Lorenzo et al., section 4.1)."""
        return embedding.correlation(self.steps, self.map_steps)

    @cached_property
    def true_exploration_rate(self) -> FloatArray:
        """The rate in the search space, for each generation of the run; NaN outside the range."""
        if self.is_thinned:
            rate = self._analysis.exploration_rate
            return np.where(np.isin(np.arange(len(rate)), self.generations), rate, np.nan)
        novelty = self._novelty
        del self._novelty  # as long as the run, and needed for nothing else
        return self._rate(novelty, self._analysis.threshold)

    @cached_property
    def exploration_rate(self) -> FloatArray:
        """The rate as it appears on the map, against the map's own median novelty.

        A threshold of the user's is in the space's units. The map then takes the one that the
        same number of births exceed.
        """
        if self.is_thinned:
            return np.full(self._analysis.run.n_generations, np.nan)
        seen = metrics.novelty(self._points.placed(self._layout), self._born, self._sample)
        if self._analysis.threshold is None:
            return self._rate(seen, None)
        is_measured = ~np.isnan(seen)
        near = np.nansum(1 - self.true_exploration_rate[self._born[is_measured]])
        return self._rate(seen, np.sort(np.append(seen[is_measured], -1))[round(near)])

    @cached_property
    def rate_rmse(self) -> float:
        """The RMS difference between the two exploration rates (De Lorenzo et al., section 4.2).

        Their equation 3, in our copy, subtracts two squares. This squares the difference.
        """
        errors = self.exploration_rate - self.true_exploration_rate
        return math.nan if np.isnan(errors).all() else math.sqrt(np.nanmean(np.square(errors)))

    @cached_property
    def notes(self) -> dict[str, str]:
        """For each attribute that needs it, why it is missing or how it was approximated."""
        notes = {"coordinates": " ".join(self._layout_notes)}
        if self.is_thinned:
            notes["coordinates"] = (
                f"The map and its distortion rest on an even sample of {len(self._points):,} "
                "distinct genomes. The others are placed on it in the same way."
            )
        if axes := self._points.metric.random_axes:
            notes["coordinates"] += f" The map and its distortion rest on {axes:,} random axes."
        size = embedding.sample_size(self._points)
        if size < len(self._points):
            sampled = f"Measured on {size:,} of the {len(self._points):,} distinct genomes."
            notes.update(stress=sampled, trustworthiness=sampled)
        if math.isnan(self.trustworthiness):
            notes["trustworthiness"] = "It needs at least 3 distinct genomes."

        optimised = "The guided map optimises this, so judge it by trustworthiness as well."
        if math.isnan(self.movement_correlation):
            notes["movement_correlation"] = "It needs steps of the best that differ in length."
        elif self.method == "guided":
            notes["movement_correlation"] = optimised
        if self.is_thinned:
            notes["rate_rmse"] = "It needs every individual's place. Pass exact=True for it."
        elif math.isnan(self.rate_rmse):
            notes["rate_rmse"] = "It needs births after the first generation."
        elif self._sample is not None:
            notes["rate_rmse"] = f"Measured on a sample of {len(self._sample):,} births."
            if self.method == "guided":
                notes["rate_rmse"] += " The map keeps the order of novelty only if that is exact."
        elif self.method == "guided":
            notes["rate_rmse"] = optimised
        return {name: note.strip() for name, note in notes.items() if note}

    def to_dict(self) -> dict[str, Any]:
        """The map's distortion. ``generations`` is its first and last; None stands for NaN."""
        return {
            "method": self.method,
            "generations": [self.generations[0], self.generations[-1]],
            **{name: strict_json(getattr(self, name)) for name in (*_DISTORTIONS, "notes")},
        }

    def _place(self, ids: IntArray) -> None:
        assert self._unplaced is not None
        assert self._fit is not None
        if not len(ids):
            return
        points, basis = self._analysis.points, np.flatnonzero(self.basis)[self._points.first]
        landmarks = points.index[basis[self._fit.landmarks.ids]]
        wanted, places = np.unique(np.append(points.index[ids], landmarks), return_inverse=True)
        layout = self._fit.place(points.take(wanted), places[len(ids) :])
        self._places[ids] = layout[places[: len(ids)]]
        self._unplaced[ids] = False

    # These two are as long as the run and quick to make again, so they are not kept.
    @property
    def _layout(self) -> FloatArray:
        """The place of each point."""
        return _as_points(self._places)[self._rows][self._points.first, None].view(np.float64)

    @property
    def _born(self) -> IntArray:
        born = self._analysis.run.born
        is_all = isinstance(self._rows, slice)
        return born if is_all else np.maximum(born[self._rows], self.generations.start)

    @cached_property
    def _sample(self) -> IntArray | None:
        sample, seed = self._analysis.novelty_sample, self._analysis.seed
        if sample is None or isinstance(rows := self._rows, slice):
            return sample
        if (own := metrics.novelty_sample(self._points, self._born, seed)) is None:
            return None
        # This search serves only to check the map, so the whole run's sample will do.
        shared = np.cumsum(rows)[sample[rows[sample]]] - 1
        return shared if len(shared) >= len(own) // 4 else evenly(own, len(own) // 4)

    @cached_property
    def _novelty(self) -> FloatArray:
        if self._is_whole:
            return self._analysis.novelty
        return metrics.search_novelty(self._points, self._born, self._sample, self._known())[0]

    def _known(self) -> "metrics.Search | None":
        """The whole run's searches that hold here too, since what they found is here in time."""
        if (search := self._analysis.search) is None:
            return None
        whole = self._analysis.points
        here = np.full(len(whole) + 1, -1)
        here[whole.index[self._rows]] = self._points.index
        points, neighbours = here[search.points], here[search.neighbours]
        debut = self._born[self._points.first]
        holds = (points >= 0) & (neighbours >= 0) & (debut[neighbours] < debut[points])
        holds &= debut[points] == self._analysis.run.born[whole.first[search.points]]
        return metrics.Search(points[holds], search.distances[holds], neighbours[holds])

    def _rate(self, novelty: FloatArray, threshold: float | None) -> FloatArray:
        return metrics.exploration_rate(
            novelty, self._born, n_generations=self._analysis.run.n_generations, threshold=threshold
        )

    def _guide(self) -> embedding.Guide:
        # Guiding only the sampled births would improve the rate's error but not the map.
        first = self._points.first
        novelty = None if self.is_thinned or self._sample is not None else self._novelty[first]
        return embedding.Guide(self._trajectory, self._born[first], novelty)


def build_map(analysis: "Measures", method: str, generations: range | None = None) -> Map:
    """Map these generations of the analysed run, or all of them."""
    return Map(analysis, method, generations or range(analysis.run.n_generations))


def late_generations(analysis: "Measures") -> range | None:
    """The generations that are a mere dot on the whole run's map, if there are enough.

    One straggler would stretch their map, so it starts after the last. If there are stragglers
    to the end, as mutation makes them, it starts once the bulk has gathered.
    """
    run, points = analysis.run, analysis.points
    end = points.index[run.trajectory[-1:]]
    reach = points.between(end, np.arange(len(points)))[0][points.index]
    farthest, mean = np.zeros((2, run.n_generations))
    for distances, generation in (reach, run.born), (reach[run.members], owners(run.members_end)):
        np.maximum.at(farthest, generation, distances)
        # Copies of the last best are left out: they would hide how far the others are from it.
        others = np.bincount(generation, distances > 0, len(mean))
        totals = np.bincount(generation, distances, len(mean))
        np.maximum(mean, totals / np.maximum(others, 1), out=mean)
    for spread in farthest, mean:
        late = range(np.flatnonzero(spread >= _DOT * spread.max())[-1] + 1, run.n_generations)
        if len(late) >= _FEWEST_LATE_GENERATIONS:
            genomes = np.count_nonzero(np.bincount(points.index[_individuals_of(run, late)]))
            if genomes >= _FEWEST_LATE_GENOMES:
                return late
    return None


def _individuals_of(run: Run, generations: range) -> BoolArray:
    """Whether each individual is among these generations' births and members."""
    span = [generations.start, generations.stop]
    included = np.zeros(len(run), dtype=bool)
    included[slice(*np.append(0, run.born_end)[span])] = True
    included[run.members[slice(*np.append(0, run.members_end)[span])]] = True
    return included


def _left_out(
    analysis: "Measures", method: str, rows: BoolArray, best: IntArray
) -> BoolArray | None:
    """The rows that a map of very many genomes leaves for later. Equal genomes go together."""
    points = analysis.points
    is_flat = points.vectors is not None and points.vectors.shape[1] <= 2  # it needs only turning
    if analysis.exact or is_flat or method not in ("guided", "mds") or len(points) <= _MOST_MAPPED:
        return None
    is_in = np.zeros(len(points), bool)
    is_in[points.index[rows]] = True
    if len(candidates := np.flatnonzero(is_in)) <= _MOST_MAPPED:
        return None
    is_in[evenly(candidates, _THINNED)] = is_in[points.index[best]] = False
    left_out: BoolArray = rows & is_in[points.index]
    return left_out


def _restricted(points: "metrics.Points", rows: BoolArray, are_few: bool) -> "metrics.Points":
    """The points of a run that held only these rows. A few are read into memory."""
    index = points.index[rows]
    places = np.arange(len(index))
    first_of_point = np.full(len(points), len(index))
    np.minimum.at(first_of_point, index, places)
    first_seen = first_of_point[index]
    is_first = first_seen == places
    metric, kept = points.metric, index[is_first]
    if are_few:
        metric, kept = metric.gathered(kept)
    metric, index = metric.take(kept), (np.cumsum(is_first) - 1)[first_seen]
    first = np.flatnonzero(is_first)
    return replace(points, metric=metric, index=index, first=first, counts=np.bincount(index))


def _as_points(coordinates: FloatArray) -> Array:
    """A view with one number for each place, which numpy indexes several times faster."""
    return coordinates.view(np.complex128)[:, 0]
