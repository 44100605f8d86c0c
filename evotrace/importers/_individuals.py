"""Which rows of a table are one individual, whose children they are, and when generations end."""

from itertools import count, repeat
from typing import Any

import numpy as np

from evotrace.model import Array, IntArray

# Ids are forgotten once this many others have followed them, unless they simply count up.
_FEWEST_KNOWN = 100_000
#: Stands for a parent that no earlier row is.
LOST = -2
_NONE = np.empty(0, np.int64)


class Individuals:
    """Numbers one run's individuals as its rows stream past.

    A row is an earlier individual if it has that one's content, and its id if there are ids. An id
    may also be a place in the population. So a parent is looked for in earlier generations first.

    Attributes:
        n_survivors: The rows that were an earlier individual.
        n_lost_parents: The parents that no earlier row is.
    """

    def __init__(self) -> None:
        self.count = self.n_survivors = self.n_lost_parents = 0
        self._generation: float | None = None
        # Individuals' numbers and contents by id, or else their numbers by content.
        self._current: dict[Any, Any] = {}
        self._known: dict[Any, Any] = {}
        self._known_before: dict[Any, Any] = {}
        self._first_id: Any = None
        self._n_counted = 0

    def identify(
        self,
        generations: Array | None,
        ids: Array | None,
        contents: Array | None,
        parents: Array = _NONE,
        children: IntArray = _NONE,
    ) -> tuple[IntArray, IntArray]:
        """Each row's individual, and each parent's: -1 if there is none, or ``LOST``.

        Args:
            generations: Each row's, if the table has them.
            ids: Likewise, with -1 for none.
            contents: A hash of each row's genome and values, unless every row is a new individual.
            parents: The ids of all the rows' parents, end to end.
            children: The row of each of those.
        """
        if ids is None:
            assert generations is not None and contents is not None
            return self._by_content(generations, contents), _NONE
        if not self.count and ids.dtype != object and ids[0] >= 0:
            self._first_id = int(ids[0])
        numbers = np.arange(self.count, self.count + len(ids))
        if self._first_id is not None and self._n_counted == self.count and parents.dtype != object:
            found = np.where(parents == -1, -1, parents - self._first_id)
            are_earlier = ((found >= 0) & (found < numbers[children])) | (parents == -1)
            if np.array_equal(ids, numbers + self._first_id) and are_earlier.all():
                if contents is not None:  # any may yet be listed again
                    self._begin(None)
                    entries = zip(numbers.tolist(), contents.tolist(), strict=True)
                    self._known.update(zip(ids.tolist(), entries, strict=True))
                self.count = self._n_counted = self.count + len(ids)
                return numbers, found
        labels, hashes = (None if x is None else x.tolist() for x in (generations, contents))
        return self._by_id(labels, ids.tolist(), hashes, parents.tolist(), children.tolist())

    def _by_content(self, generations: Array, contents: Array) -> IntArray:
        """Only the last generation's members can survive."""
        numbers, start = [], self.count
        starts = np.flatnonzero(np.diff(generations, prepend=np.nan)).tolist()
        keys = contents.tolist()
        for first, end in zip(starts, [*starts[1:], len(keys)], strict=True):
            if generations[first] != self._generation:
                self._generation, self._known, self._current = generations[first], self._current, {}
            own = keys[first:end]
            if self._known.keys().isdisjoint(own):
                found = list(range(self.count, self.count + len(own)))
                self.count += len(own)
            else:
                new = count(self.count)
                found = [next(new) if k is None else k for k in map(self._known.get, own)]
                self.count = next(new)
            self._current.update(zip(own, found, strict=True))
            numbers += found
        self.n_survivors += len(numbers) - (self.count - start)
        return np.array(numbers, np.int64)

    def _by_id(
        self, generations: Any, ids: Any, contents: Any, parents: Any, children: Any
    ) -> tuple[IntArray, IntArray]:
        numbers, found, link, start = [], [], 0, self.count
        rows = zip(generations or repeat(None), ids, contents or repeat(None), strict=False)
        current, children = self._current, [*children, -1]
        for row, (generation, key, content) in enumerate(rows):
            if generation != self._generation or len(current) > _FEWEST_KNOWN:
                current = self._begin(generation)
            while children[link] == row:
                earlier = self._known.get(parents[link])
                found.append(self._parent(parents[link]) if earlier is None else earlier[0])
                link += 1
            earlier = self._known.get(key) or current.get(key) or self._known_before.get(key)
            if content is None or earlier is None or earlier[1] != content:
                earlier = self.count, content
                if self._n_counted == self.count and self._first_id is not None:
                    self._n_counted += key == self._first_id + self.count
                self.count += 1
            if key != -1:
                current[key] = earlier
            numbers.append(earlier[0])
        self.n_survivors += len(numbers) - (self.count - start)
        return np.array(numbers, np.int64), np.array(found, np.int64)

    def _begin(self, generation: float | None) -> dict[Any, Any]:
        if len(self._known) > _FEWEST_KNOWN:
            self._known, self._known_before = {}, self._known
        self._known |= self._current
        self._generation, self._current = generation, {}
        return self._current

    def _parent(self, key: Any) -> int:
        if earlier := self._known_before.get(key) or self._current.get(key):
            return int(earlier[0])
        is_counted = self._first_id is not None and isinstance(key, int | float)
        if is_counted and 0 <= key - self._first_id < self._n_counted:
            return int(key - self._first_id)
        if key in (0, -1):  # how C and MATLAB say that there is none
            return -1
        self.n_lost_parents += 1
        return LOST
