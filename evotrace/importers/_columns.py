"""What each column of a table is: as the user says, or else by its usual name."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from evotrace._text import shorten
from evotrace.errors import InputError
from evotrace.model import Mark

Names = str | Sequence[str] | None

_USUAL = {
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
_FITNESS = (
    r"(fitness|fit|objective|obj|objectivevalue|cost|loss|score|fx|fval|rawy)\d*",
    r"(f|values?|error)\d*",
    r"y\d*",
)
_MINIMISED = re.compile(r"(cost|loss|error)\d*")
_NUMBERED = re.compile(r"(x|var|variable|gene|param|dv)\d+|params.+")
_CHOSEN = (
    "ignore", "fitness", "variables", "constraints", "run", "generation", "id", "parents",
    "operator", "evaluations",
)  # fmt: skip
_KNOWN = re.compile("|".join([*(_USUAL | {"extras": r"x\d+"}).values(), *_FITNESS]))
_SINGLE = ("generation", "id", "operator", "evaluations", "seconds", "genome")
EXPORTED = ("parentage", "last_generation", *(mark.array for mark in Mark))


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
        key = _plain(name)
        return bool(key and _KNOWN.fullmatch(key)) or key in self._given

    @functools.cached_property
    def _given(self) -> set[str]:
        return {_plain(each) for role in _CHOSEN for each in self.named(role)}


@dataclass
class Columns:
    """The places of the columns that have each role.

    Attributes:
        is_export: Whether evotrace wrote the table.
    """

    names: list[str]
    is_export: bool
    roles: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))

    def __getitem__(self, role: str) -> list[int]:
        return self.roles.get(role, [])

    def names_of(self, places: Sequence[int]) -> list[str]:
        return [self.names[place] for place in places]

    def find(self, name: str) -> int:
        """The place of a column that the user has named."""
        places = [k for k, each in enumerate(self.names) if each == name]
        places = places or [k for k, each in enumerate(self.names) if _plain(each) == _plain(name)]
        if len(places) != 1:
            how_many = "several columns" if places else "no column"
            raise InputError(
                f"It has {how_many} called {name!r}. Its columns are {listed(self.names)}."
            )
        return places[0]

    def is_minimised(self, place: int) -> bool:
        return bool(_MINIMISED.fullmatch(_plain(self.names[place])))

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


def choose_columns(names: list[str], choices: Choices, declared: dict[str, set[str]]) -> Columns:
    """Give each column a role. ``declared`` has the names that the file itself gives for some."""
    columns = Columns(names, {"run", "id", "parents", "parentage"}.issubset(names))
    roles, free = columns.roles, dict(enumerate(map(_plain, names)))

    def take(role: str, places: Sequence[int]) -> None:
        roles[role] += [place for place in places if free.pop(place, None) is not None]

    def matching(pattern: str) -> list[int]:
        return [place for place, key in free.items() if re.fullmatch(pattern, key)]

    for role in _CHOSEN:
        for name in choices.named(role):
            if (place := columns.find(name)) not in free:
                raise InputError(f"The column {name!r} is named twice in the options.")
            take(role, [place])
    take(
        "ignore",
        [k for k in free if not names[k] or re.fullmatch(r"unnamed\d+|indexlevel\d+", free[k])],
    )
    if repeated := [name for name, n in Counter(columns.names_of(list(free))).items() if n > 1]:
        raise InputError(f"It has several columns called {repeated[0]!r}. Rename all but one.")
    if choices.keeps_others:
        take("extras", list(free))
    elif columns.is_export:
        _take_exported(columns, free, declared, take)
    else:
        take("tag", [place for place in free if names[place].startswith("tag_")])
        for role, pattern in _USUAL.items():
            if role == "run" and roles["run"]:
                take("tag", matching(pattern))
            elif role != "extras" and not roles[role]:
                take(role, matching(pattern))
        if not roles["fitness"]:
            take("fitness", _usual_fitness(columns, free))
        take("extras", matching(_USUAL["extras"]) + matching(_FITNESS[0]))
    if not roles["variables"]:
        take("variables", _variables(columns, free))
    take("extras", list(free))
    if not choices.parents:
        roles["parents"].sort(key=lambda place: re.sub(r"\D", "", names[place]).zfill(9))
    _check(columns)
    return columns


def _take_exported(
    columns: Columns, free: dict[int, str], declared: dict[str, set[str]], take: Any
) -> None:
    """Our export's own columns have fixed names, and its objectives follow the generation."""
    names = columns.names
    for role in (
        "run",
        "id",
        "generation",
        "parents",
        "operator",
        "evaluations",
        "seconds",
        "genome",
        *EXPORTED,
    ):
        take(role, [place for place in free if names[place] == role])
    take("tag", [place for place in free if names[place].startswith("tag_")])
    for role, pattern in (
        ("fitness", r"fitness\d*"),
        ("constraints", r"constraint\d+"),
        ("variables", r"x\d+"),
    ):
        known = declared.get(role, ())
        take(
            role, [k for k, key in free.items() if names[k] in known or re.fullmatch(pattern, key)]
        )
    values = [place for place in free if place < names.index("parents")]
    if len(values) > 1 and not (columns["fitness"] or columns["constraints"]):
        raise InputError(
            f"Each of {listed(columns.names_of(values))} is an objective or a constraint, and CSV "
            "does not say which. Pass --fitness for each objective."
        )
    take("constraints" if columns["fitness"] else "fitness", values)


def _usual_fitness(columns: Columns, free: dict[int, str]) -> list[int]:
    for pattern in _FITNESS:
        places = [place for place, key in free.items() if re.fullmatch(pattern, key)]
        stems = {free[place].rstrip("0123456789") for place in places}
        is_mixed = len(places) > 1 and any(free[place] in stems for place in places)
        if (
            len(stems) > 1
            or is_mixed
            or (stems == {"y"} and "x" in free.values() and len(free) > 2)
        ):
            raise InputError(
                f"It is not clear whether {listed(columns.names_of(places))} holds the fitness. "
                "Pass --fitness for each objective."
            )
        if places:
            return places
    raise InputError(
        f"No column has a usual name for the fitness. Its columns are {listed(columns.names)}. "
        "Pass --fitness for each objective."
    )


def _variables(columns: Columns, free: dict[int, str]) -> list[int]:
    """All that are left, unless some are numbered as genes are, or one holds whole genomes."""
    numbered = [place for place, key in free.items() if _NUMBERED.fullmatch(key)]
    doubtful = [place for place, key in free.items() if re.fullmatch(r"[gh]\d+", key)]
    if (
        doubtful
        and (columns["genome"] or len(doubtful) < len(free))
        and not columns["constraints"]
        and not columns.is_export
    ):
        raise InputError(
            f"{listed(columns.names_of(doubtful))} may be constraints or variables. Pass "
            "--constraint for each constraint, or else --variable for each variable."
        )
    if columns["genome"] and not columns.is_export:
        return []
    places = numbered if len(numbered) > 1 else list(free)
    if places is numbered and all(free[place][-1].isdigit() for place in places):  # not x1, x10, x2
        return sorted(places, key=lambda k: (len(free[k]), free[k]))
    return places


def _check(columns: Columns) -> None:
    for role in _SINGLE:
        if len(columns[role]) > 1:
            fix = (
                "--ignore for all but one"
                if role in ("seconds", "genome")
                else f"--{role} with one"
            )
            found = listed(columns.names_of(columns[role]))
            raise InputError(f"Any of {found} may be the {role}. Pass {fix}.")
    if columns["parents"] and not columns["id"]:
        parents = listed(columns.names_of(columns["parents"]))
        raise InputError(f"No column has the ids that {parents} refer to. Pass --id or --ignore.")


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
