"""A batch of evaluations or a population, as rows of a run's arrays."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evotrace.errors import InputError
from evotrace.model import Array, ArraySpec, IntArray, Mark, Parentage, Source, owners
from evotrace.recording import _checks
from evotrace.recording._encode import Encoder
from evotrace.recording._series import Series
from evotrace.store import RunWriter

_UNKNOWN, _FOUNDER, _EXACT = int(Parentage.UNKNOWN), int(Parentage.FOUNDER), int(Parentage.EXACT)


class Rows:
    """Checks arguments against the run so far, and builds the rows that would follow it."""

    def __init__(self, writer: RunWriter, encoder: Encoder, stored: Source | None = None) -> None:
        self._writer, self._encoder = writer, encoder
        names = (f"extra{k}" for k in range(len(writer.attributes.get("extras", ()))))
        self._series = {name: Series(name, writer, encoder) for name in ("genome", *names)}
        self._unseen = 0
        if stored is not None:
            if stored.lengths.get("unseen"):
                self._unseen = int(stored.read("unseen")[-1])
            for series in self._series.values():
                series.recall(stored)

    def tables(self, fitness: Any, constraints: Any, count: int) -> dict[str, Array]:
        specs, is_first = self._writer.specs, not self._writer.lengths.get("parentage")
        width = None if is_first else specs["fitness"].row_shape[0]
        tables = {"fitness": _checks.as_table(fitness, "fitness", count, width)}
        if not tables["fitness"].shape[1]:
            raise InputError("fitness is empty; expected at least one value per genome.")
        width = specs["constraints"].row_shape[0] if "constraints" in specs else 0
        if constraints is not None:
            table = _checks.as_table(constraints, "constraints", count, None if is_first else width)
            if table.shape[1]:
                tables["constraints"] = table
        elif width and not is_first:
            raise InputError(f"constraints is missing; the run has {width} per individual.")
        return tables

    def individuals(
        self,
        ids: IntArray,
        genomes: Any,
        parents: Any,
        operator: Any,
        parentage: Any,
        extras: Mapping[str, Any] | None,
    ) -> dict[str, Array]:
        """All but the tables of the individuals that are to get these ids."""
        rows = self._lineage(ids, parents, parentage)
        rows["operator"] = _checks.operator_codes(operator, len(ids), self._encoder)
        if extras:
            rows |= self._extras(extras, ids)
        rows |= self._series["genome"].rows(genomes, as_vectors=True)
        return rows | self._encoder.unwritten(self._writer.lengths)

    def amendments(
        self,
        individuals: ArrayLike,
        parents: Any,
        operator: Any,
        constraints: Any,
        parentage: Any,
        extras: Mapping[str, Any] | None,
        fitness: Any,
    ) -> dict[str, Array]:
        """Rows of the ``late_`` arrays, which a reader lays over what was first recorded."""
        specs, ids = self._writer.specs, self._known(individuals)
        rows = self._extras(extras, ids) if extras else {}
        if fitness is not None:
            table = _checks.as_table(fitness, "fitness", len(ids), specs["fitness"].row_shape[0])
            rows |= {"late_fitness": table, "late_fitness_id": ids.copy()}
        if constraints is not None:
            known = specs.get("constraints") or specs.get("late_constraints")
            table = _checks.as_table(
                constraints, "constraints", len(ids), known and known.row_shape[0]
            )
            rows |= {"late_constraints": table, "late_constraints_id": ids}
        if any(given is not None for given in (parents, operator, parentage)):
            lineage = self._lineage(ids, parents, parentage, "late_parents")
            codes = _checks.operator_codes(operator, len(ids), self._encoder)
            rows |= {f"late_{name}": values for name, values in lineage.items()}
            rows |= {"late_operator": codes, "late_parents_id": ids.copy()}
        for name, values in rows.items():
            specs.setdefault(name, ArraySpec(values.dtype.name, values.shape[1:]))
        return rows | self._encoder.unwritten(self._writer.lengths)

    def seconds(self, seconds: Any, ids: IntArray) -> dict[str, Array]:
        """The array ends with the last timed row, so untimed runs have none."""
        timed = _checks.as_table(seconds, "seconds", len(ids), 1)[:, 0]
        self._writer.specs.setdefault("seconds", ArraySpec("float32"))
        untimed = np.full(ids[0] - self._writer.lengths.get("seconds", 0), np.nan)
        return {"seconds": np.concatenate([untimed, timed], dtype=np.float32)}

    def measures(self, measures: Any, count: int) -> Array:
        spec = self._writer.specs.get("measures")
        table = _checks.as_table(measures, "measures", count, spec and spec.row_shape[0])
        if not table.shape[1]:
            raise InputError("measures is empty; expected at least one value per genome.")
        return table

    def measured(self, table: Array, ids: IntArray) -> dict[str, Array]:
        """Like ``seconds``, the array ends with the last row that has any."""
        self._writer.specs.setdefault("measures", ArraySpec("float64", table.shape[1:]))
        if missing := ids[0] - self._writer.lengths.get("measures", 0):
            table = np.vstack([np.full((missing, table.shape[1]), np.nan), table])
        return {"measures": table}

    def marks(self, marks: Any, ids: IntArray) -> dict[str, Array]:
        flags = _checks.as_marks(marks, len(ids))
        present = Mark(int(np.bitwise_or.reduce(flags)))
        for mark in present:
            self._writer.specs.setdefault(mark.array, ArraySpec("int64"))
        return {mark.array: ids[flags & mark != 0] for mark in present}

    def unseen(self, count: int) -> dict[str, Array]:
        """Calls without a row by the end of this generation. Earlier ones keep the last count."""
        lengths = self._writer.lengths
        self._writer.specs.setdefault("unseen", ArraySpec("int64"))
        counts = np.full(lengths.get("born_end", 0) - lengths.get("unseen", 0) + 1, self._unseen)
        counts[-1] = self._unseen = count
        return {"unseen": counts}

    def generation(self, ids: ArrayLike, islands: ArrayLike | None) -> dict[str, Array]:
        lengths = self._writer.lengths
        members, total = self._known(ids), lengths.get("parentage", 0)
        slots = lengths.get("members", 0)
        rows: dict[str, Array] = {
            "members": members,
            "members_end": np.array([slots + len(members)]),
            "born_end": np.array([total]),
            "wall": np.array([time.time()]),
        }
        if islands is not None or "members_island" in self._writer.specs:
            rows["members_island"] = self._islands(islands, len(members), slots)
        return rows

    def _known(self, individuals: ArrayLike) -> IntArray:
        ids = _checks.as_integers(individuals, "ids")
        if ids.ndim != 1 or not len(ids):
            raise InputError(f"ids has shape {ids.shape}; expected one or more in a row.")
        if _checks.largest_unsigned(ids) >= (total := self._writer.lengths.get("parentage", 0)):
            wrong = ids[(ids < 0) | (ids >= total)][0]
            raise InputError(f"ids holds {wrong}, but the run has {total} individuals.")
        return ids

    def _lineage(
        self, ids: IntArray, parents: Any, parentage: Any, table: str = "parents"
    ) -> dict[str, Array]:
        count, lengths = len(ids), self._writer.lengths
        flat, ends, highest = _checks.as_parents(parents, count)
        oldest = ids[0] if table == "parents" else ids.min()
        if highest >= oldest and (late := flat >= ids[owners(ends)]).any():
            raise InputError(
                f"parents holds {flat[late][0]}, which is not the id of an earlier individual; "
                f"the run had {ids[0]} before this batch."
            )
        orphan = _UNKNOWN if lengths.get("born_end") else _FOUNDER
        if parentage is not None:
            kinds = _checks.as_parentage(parentage, count)
        elif not len(flat):
            kinds = _checks.filled(count, orphan, np.int8)
        elif type(parents) is np.ndarray and parents.dtype != object and parents.size == len(flat):
            kinds = _checks.filled(count, _EXACT, np.int8)
        else:
            kinds = np.where(np.diff(ends, prepend=0) > 0, np.int8(_EXACT), np.int8(orphan))
        ends += lengths.get(table, 0)
        return {"parents": flat, "parents_end": ends, "parentage": kinds}

    def _extras(self, extras: Mapping[str, Any], ids: IntArray) -> dict[str, Array]:
        rows: dict[str, Array] = {}
        for name, given in extras.items():
            values = _checks.as_batch(given, f"extras[{name!r}]")
            if len(values) != len(ids):
                raise InputError(
                    f"extras[{name!r}] has {len(values)} values; expected one per genome, "
                    f"{len(ids)}."
                )
            names = self._writer.attributes.setdefault("extras", [])
            if str(name) not in names:
                series = f"extra{len(names)}"
                self._series[series] = Series(series, self._writer, self._encoder)
                self._writer.specs[f"{series}_id"] = ArraySpec("int64")
                names.append(str(name))
            series = f"extra{names.index(str(name))}"
            rows |= self._series[series].rows(values) | {f"{series}_id": ids.copy()}
        return rows

    def _islands(self, islands: ArrayLike | None, count: int, slots: int) -> IntArray:
        labels = np.full(count, -1) if islands is None else _checks.as_integers(islands, "islands")
        if labels.shape != (count,):
            raise InputError(f"islands has shape {labels.shape}; expected ({count},), one per id.")
        self._writer.specs.setdefault("members_island", ArraySpec("int64"))
        unlabelled = slots - self._writer.lengths.get("members_island", 0)
        return np.concatenate([np.full(unlabelled, -1), labels])
