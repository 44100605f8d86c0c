"""What each column of a table is: as the user says, or else by its usual name."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from evotrace.errors import InputError
from evotrace.importers._columns import (
    CHOSEN,
    EXPORTED,
    FITNESS,
    USUAL,
    Choices,
    Columns,
    listed,
    plain,
)

_FEASIBILITY = r"(is)?(in|not)?feas(ible)?|(in)?feasibility|(is)?(in)?valid"
# These may as well number the individuals, so their cells decide.
_PERHAPS_GENOME = "ind|indiv|individual|solution|candidate|position|x|vector|params|weights|tour"
_NUMBERED = re.compile(r"(x|var|variable|gene|param|dv)\d+|params.+")
_SINGLE = ("generation", "id", "operator", "evaluations", "seconds", "genome")


def choose_columns(
    names: list[str],
    choices: Choices,
    declared: dict[str, set[str]],
    holds: Callable[[int, str], bool],
    is_optuna: bool,
) -> Columns:
    """Give each column a role.

    ``declared`` has the names that the file itself gives for some. ``holds`` tests their cells.
    """
    is_export = {"run", "id", "parents", "parentage"}.issubset(names)
    columns = Columns(names, is_export, is_optuna and not is_export)
    roles, free = columns.roles, dict(enumerate(map(plain, names)))

    def take(role: str, places: Sequence[int]) -> None:
        roles[role] += [place for place in places if free.pop(place, None) is not None]

    def matching(pattern: str) -> list[int]:
        return [place for place, key in free.items() if re.fullmatch(pattern, key)]

    for role in CHOSEN:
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
        if columns.is_optuna:
            _take_trials(columns, free, take)
        flags = [k for k, name in enumerate(names) if re.fullmatch(_FEASIBILITY, plain(name))]
        flags = [k for k in flags if k in [*free, *roles["constraints"]] and holds(k, "answers")]
        take("feasibility", flags)
        roles["feasibility"] = flags
        for role, pattern in USUAL.items():
            if role == "run" and roles["run"]:
                take("tag", matching(pattern))
            elif role != "extras" and not roles[role]:
                take(role, matching(pattern))
        if not roles["fitness"]:
            take("fitness", _usual_fitness(columns, free))
        perhaps = [] if roles["genome"] or roles["variables"] else matching(_PERHAPS_GENOME)
        lists = [place for place in perhaps if holds(place, "lists")]
        if len(lists) == 1 and len(matching(_NUMBERED.pattern)) < 2:
            take("genome", lists)
        take("extras", matching(USUAL["extras"]) + matching(FITNESS[0]))
        if not (free or roles["genome"]):  # bits or a formula, with nothing else to be the genome
            roles["genome"] = [place for place in perhaps if holds(place, "genomes")]
            roles["extras"] = [k for k in roles["extras"] if k not in roles["genome"]]
    if not roles["variables"]:
        take("variables", _variables(columns, free))
    take("extras", list(free))
    roles["constraints"] += [k for k in columns["feasibility"] if k not in roles["constraints"]]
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


def _take_trials(columns: Columns, free: dict[int, str], take: Any) -> None:
    for role, pattern in (
        ("fitness", "values?(_.+)?"),
        ("variables", "params_.+"),
        ("constraints", "system_attrs_constraints(:.+)?"),
        ("seconds", "duration"),
    ):
        if not columns[role]:
            take(role, [k for k in free if re.fullmatch(pattern, columns.names[k])])
    others = r"(values?|params|user_attrs|system_attrs|intermediate_values|distributions)_.+"
    if columns["fitness"]:
        take("extras", [k for k in free if re.fullmatch(others, columns.names[k])])


def _usual_fitness(columns: Columns, free: dict[int, str]) -> list[int]:
    for pattern in FITNESS:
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
