"""Sorting runs into groups by their tags and settings."""

from collections.abc import Iterable, Sequence

from evotrace.analysis._sharing import store_names
from evotrace.analysis.comparison._runs import listed, tag_text, value_of
from evotrace.errors import InputError
from evotrace.model import Run

MAX_GROUPS = 100
_FEW_RUNS = 5  # fewer are worth setting side by side, even one to a group
_MOST_SETTINGS_IN_A_LABEL = 3
# Tags that tell repeats of one configuration apart.
_REPEAT_TAGS = {"seed", "random_state", "rng", "run", "repeat", "rep", "replicate", "trial", "job"}


def count_groups(runs: Sequence[Run], names: Sequence[str]) -> int:
    """How many combinations of these tags' values there are."""
    return len({tuple(tag_text(run, name) for name in names) for run in runs})


def named_tags(runs: Sequence[Run], names: str | Iterable[str]) -> tuple[str, ...]:
    """The tags that the user named, each of which some run must have."""
    names = (names,) if isinstance(names, str) else tuple(names)
    for name in names:
        if all(tag_text(run, name) is None for run in runs):
            known = [*_tags(runs), "store", "source", *_settings(runs)]
            raise InputError(f"No run has the tag {name!r}. There are {listed(known, 20)}.")
    return names


def _tags(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.tags))


def _settings(runs: Sequence[Run]) -> list[str]:
    return list(dict.fromkeys(name for run in runs for name in run.settings))


def _varying(runs: Sequence[Run], names: Iterable[str], within: Sequence[str]) -> list[str]:
    """The names that do not just number the runs, and differ where the tags ``within`` agree."""
    count = count_groups(runs, within)
    return [
        name
        for name in names
        if name.lower().rpartition(".")[2] not in _REPEAT_TAGS
        and count_groups(runs, [*within, name]) > count
    ]


def pooled(runs: Sequence[Run], within: Sequence[str]) -> list[str]:
    """What differs where the tags ``within`` agree, other than in every run like a time stamp."""
    varying = _varying(runs, dict.fromkeys([*_tags(runs), *_settings(runs)]), within)
    return [name for name in varying if count_groups(runs, [*within, name]) < len(runs)]


def choose_tags(
    runs: Sequence[Run], problem_tags: Sequence[str], instance_tags: Sequence[str]
) -> tuple[str, ...]:
    """Whatever sets apart the runs of one problem: tags and settings, or else store or source."""
    within = [*problem_tags, *instance_tags]
    tags = _varying(runs, _tags(runs), within)
    tags.sort(key=lambda name: (name != "algorithm", _counts_up(runs, name)))
    settings = _varying(runs, ["source", *_settings(runs)], within)
    if chosen := _splitting(runs, tags, problem_tags):
        # A setting may follow the dimension in one group, and that must not split the group.
        more = _splitting(runs, _varying(runs, settings, [*within, *chosen]), problem_tags, chosen)
        problems = labelled_positions(runs, problem_tags).values()
        most = max(count_groups([runs[k] for k in members], more) for members in problems)
        return tuple(more if most == count_groups(runs, more) else chosen)
    most = max(len(runs), _FEW_RUNS)
    if settings != ["source"] and (chosen := _splitting(runs, settings, problem_tags)):
        return _with_those_that_follow(runs, chosen, settings)
    for name in [*tags, *_varying(runs, ["store"], problem_tags), *settings]:
        if count_groups(runs, [name]) < most:
            return _with_those_that_follow(runs, [name], settings if name in settings else [])
    return ()


def _splitting(
    runs: Sequence[Run], names: list[str], problem_tags: Sequence[str], first: Sequence[str] = ()
) -> list[str]:
    chosen = list(first)
    for name in names:
        before, after = (count_groups(runs, [*problem_tags, *chosen, *n]) for n in ([], [name]))
        # A name that leaves one run in each group is a seed by another name. Only the first may
        # leave one for each problem.
        if before < after and (after if chosen else count_groups(runs, [name])) < len(runs):
            chosen.append(name)
    return chosen


def _with_those_that_follow(
    runs: Sequence[Run], chosen: list[str], settings: list[str]
) -> tuple[str, ...]:
    """Settings that were changed together all belong in the label."""
    count = count_groups(runs, chosen)
    others = [
        name
        for name in settings
        if name not in chosen
        and count_groups(runs, [*chosen, name]) == count
        and all(name in run.settings for run in runs)
    ]
    return (*chosen, *others[: max(_MOST_SETTINGS_IN_A_LABEL - len(chosen), 0)])


def _counts_up(runs: Sequence[Run], name: str) -> bool:
    values = {tag_text(run, name) for run in runs}
    return any(values == {str(k + start) for k in range(len(values))} for start in (0, 1))


def labelled_positions(runs: Sequence[Run], names: Sequence[str]) -> dict[str, list[int]]:
    """A label for each combination of these tags' values, and the positions of its runs.

    Numbers are in numeric order, and anything else in order of appearance.
    """
    stores = store_names({run.path: None for run in runs})
    tags = {*_tags(runs), "store", "source"}

    def part(run: Run, name: str) -> str:
        text = tag_text(run, name)
        if text is None:
            return f"no {name}" if name in tags or len(names) == 1 else ""
        if name == "store":
            text = stores.get(text, text)
        is_a_word = isinstance(value_of(run, name), str) and text
        return text if is_a_word else f"{name}={text}"

    columns = []
    for name in names:
        values = [value_of(run, name) for run in runs]
        if not all(isinstance(value, int | float) for value in values):
            first: dict[str, int] = {}
            values = [first.setdefault(str(value), len(first)) for value in values]
        columns.append(values)
    labels: dict[str, list[int]] = {}
    for k in sorted(range(len(runs)), key=lambda k: [column[k] for column in columns]):
        label = ", ".join(filter(None, (part(runs[k], name) for name in names)))
        labels.setdefault(label or ("other runs" if names else "all runs"), []).append(k)
    return labels


def group_positions(runs: Sequence[Run], names: Sequence[str]) -> dict[str, list[int]]:
    """Each group's label and the positions of its runs. Too many groups are refused."""
    groups = labelled_positions(runs, names)
    if len(groups) > MAX_GROUPS:
        raise InputError(
            f"Grouping by {listed(names)} gives {len(groups):,} groups, and the limit is "
            f"{MAX_GROUPS}. Group by another tag, or select fewer runs."
        )
    return groups
