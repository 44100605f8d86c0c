"""A table's columns, their usual names, and what the user has said about them."""

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evotrace._text import shorten
from evotrace.errors import InputError
from evotrace.model import Mark

Names = str | Sequence[str] | None

USUAL = {
    "run": "run|run(id|no|number|index)|seed|randomseed|rep(eat|etition|licate|lication)?",
    "tag": "algorithm|algo|algorithmname|method|problem|function|instance|dimension|dim|experiment",
    "generation": "(n|num)?gen(eration)?(id|no|number|index)?|(n|num)?iter(ation)?|epoch",
    "id": "id|uid|uuid|(ind|indiv|individual|solution|genome|child)(id|no|number|index)",
    "parents": r"parents?(\d*|[ab])(ids?)?|parentid\d+|mother|father|ancestorlist",
    "operator": "op|operators?|operatorname|variation",
    "constraints": r"constraints?\d*|con(str)?\d+|cv|(constraint)?violation",
    "evaluations": "(n|num)?(f|function)?eval(uation)?s?(count|no|number|id)?|nfev?|fes?",
    "seconds": "seconds|evaltime|evaluationtime",
    "genome": "genome|genotype|chromosome|genes",
    "extras": "(best|worst|mean|avg|average|median|std|min|max)(sofar)?(f|y|fit(ness)?|cost|score)?"
    "|(wall|elapsed|cpu|run)?time(stamp)?|date(time.*)?|elapsed|duration|rank|front|crowding.*"
    r"|(is)?feasible|age|index|idx|number|state|status|ind|individual|island|measure\d+"
    "|notes?|comments?|remarks?|description|label|name",
}
# The first of these that a table has is its fitness. Each may be numbered.
FITNESS = (
    r"(fitness|fit|objective|obj|objectivevalue|cost|loss|score|fx|fval|rawy)\d*",
    r"(f|values?|error)\d*",
    r"y\d*",
)
_MINIMISED = re.compile(r"(cost|loss|error)\d*")
_OPTUNA_PREFIX = re.compile(r"(params|values?|user_attrs|system_attrs_constraints)[_:](?=.)")
CHOSEN = (
    "ignore", "fitness", "variables", "constraints", "run", "generation", "id", "parents",
    "operator", "evaluations",
)  # fmt: skip
_KNOWN = re.compile("|".join([*(USUAL | {"extras": r"x\d+"}).values(), *FITNESS]))
EXPORTED = ("parentage", "last_generation", "direction", *(mark.array for mark in Mark))


@dataclass(frozen=True)
class Choices:
    """What the user has said about a table. ``from_table`` describes each."""

    fitness: Names = None
    variables: Names = None
    constraints: Names = None
    run: Names = None
    generation: str | None = None
    id: str | None = None
    parents: Names = None
    operator: str | None = None
    evaluations: str | None = None
    text: Names = None
    ignore: Names = None
    maximize: Any = None
    rows: Literal["evaluations", "members"] | None = None
    restarts: bool = False
    decimal: str | None = None
    header: int | None = None
    encoding: str = "utf-8"
    #: Whether columns that are not named here are extras, whatever they are called.
    keeps_others: bool = False

    def __post_init__(self) -> None:
        for name, allowed in ("rows", ("evaluations", "members")), ("decimal", (".", ",")):
            if (value := getattr(self, name)) not in (None, *allowed):
                raise InputError(f"{name} must be {allowed[0]!r} or {allowed[1]!r}; got {value!r}.")

    def named(self, role: str) -> list[str]:
        names = getattr(self, role, None)
        is_one = isinstance(names, str | int)
        return [] if names is None else [str(names)] if is_one else list(map(str, names))

    def is_known(self, name: str) -> bool:
        """Whether a cell is the name of a column, which marks the header."""
        key = plain(name)
        return bool(key and _KNOWN.fullmatch(key)) or key in self._given

    @functools.cached_property
    def _given(self) -> set[str]:
        return {plain(each) for role in CHOSEN for each in self.named(role)}


@dataclass
class Columns:
    """The places of the columns that have each role.

    Attributes:
        is_export: Whether evotrace wrote the table.
        is_optuna: Whether its rows are Optuna's trials.
    """

    names: list[str]
    is_export: bool
    is_optuna: bool = False
    roles: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def __getitem__(self, role: str) -> list[int]:
        return self.roles.get(role, [])

    def names_of(self, places: Sequence[int]) -> list[str]:
        return [self.names[place] for place in places]

    def title(self, place: int) -> str:
        """The name that a column's values have in the run."""
        name = self.names[place]
        if place in self["feasibility"]:
            return name if self.means_infeasible(place) else f"not {name}"
        if not self.is_optuna:
            return name
        if prefix := _OPTUNA_PREFIX.match(name):
            return name[prefix.end() :]
        usual = {"number": "trial", "value": "fitness", "system_attrs_constraints": "constraint"}
        return usual.get(name, name)

    def means_infeasible(self, place: int) -> bool:
        return bool(re.match("(is)?(in|not)", plain(self.names[place])))

    def find(self, name: str) -> int:
        """The place of a column that the user has named."""
        places = [k for k, each in enumerate(self.names) if each == name]
        places = places or [k for k, each in enumerate(self.names) if plain(each) == plain(name)]
        if len(places) != 1:
            how_many = "several columns" if places else "no column"
            raise InputError(
                f"It has {how_many} called {name!r}. Its columns are {listed(self.names)}."
            )
        return places[0]

    def is_minimised(self, place: int) -> bool:
        return bool(_MINIMISED.fullmatch(plain(self.title(place))))

    def summary(self) -> dict[str, str]:
        order: tuple[str, ...] = (
            "run",
            "tag",
            "generation",
            "evaluations",
            "id",
            "parents",
            "operator",
            "genome",
        )
        order += ("variables", "fitness", "constraints", "seconds", "extras", "ignore")
        titles = {"tag": "tags", "ignore": "ignored"}
        shown = {titles.get(role, role): listed(self.names_of(self[role])) for role in order}
        return shown | {"lineage and marks": listed([name for name in EXPORTED if self[name]])}


def listed(names: Sequence[str]) -> str:
    names = [shorten(name, 40) for name in names if name]
    if len(names) > 12:
        return f"{', '.join(names[:8])} … {names[-1]} ({len(names)} in all)"
    return ", ".join(names)


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
