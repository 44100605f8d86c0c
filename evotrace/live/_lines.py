"""A run's summary in words."""

import math

import numpy as np
from rich.text import Text

from evotrace._text import counted, number, percent, visible
from evotrace.live._archive import RunningArchive
from evotrace.live._review import Review
from evotrace.live._summary import Summary

SEPARATOR = Text.assemble((" · ", "dim"))
_BARS = "▁▂▃▄▅▆▇█"
_SPARKLINE_WIDTH = 20
_MOST_OBJECTIVES = 4
_STYLES = {"running": "cyan", "finished": "green"}
# A review that misses more than this share of the run's generations is dated.
_OLD = 0.1
_CAN_I_STOP = {
    "solved": "you can stop",
    "probably_solved": "you can probably stop",
    "converged": "you can stop",
    "stalled": "going on is unlikely to help",
    "still_improving": "keep going",
}


def summary_lines(name: str, state: str, summary: Summary) -> list[Text]:
    """Where the run is, its fitness, whether to stop, and its first alarm."""
    counts, review = summary.counts, summary.review
    progress = [Text(state, _STYLES.get(state, "red"))]
    if counts.generations:
        progress.append(Text(f"generation {counts.generations - 1:,}"))
    progress.append(Text(counted(counts.evaluations, "evaluation")))
    if state == "running" and not math.isnan(counts.rate):
        progress.append(Text(f"{number(float(f'{counts.rate:.3g}'))}/s"))
    rows = [_fitness(summary)]
    if review:
        health = _health(review, state == "running")
        if summary.lag > _OLD * counts.generations:
            health.insert(0, Text(f"as of generation {max(review.generation, 0):,}", "dim"))
        rows += [health, *_alarms(review)]
    elif counts.generations > 1:
        rows.append([Text("for findings, use evotrace watch", "dim")])
    first = Text.assemble((name, "bold"), " ", SEPARATOR.join(progress))
    return [first, *(Text("  ") + SEPARATOR.join(parts) for parts in rows if parts)]


def _fitness(summary: Summary) -> list[Text]:
    counts, review = summary.counts, summary.review
    values = counts.best.tolist()
    best = ", ".join(number(value, 6) for value in values[:_MOST_OBJECTIVES]) or "–"
    best += ", …" * (len(values) > _MOST_OBJECTIVES)
    luck = " (partly luck)" * bool(review and review.is_noisy)
    if counts.has_archive:
        return [*_archive(counts.archive), Text(f"best {best}{luck}")]
    if len(values) > 1:
        parts = [Text(f"best of each {best}{luck}")]
        if review and review.front_size is not None:
            parts.insert(0, Text(f"front of {review.front_size:,}"))
        if review and not math.isnan(review.hypervolume):
            parts.insert(0, _course("hypervolume", number(review.hypervolume), review.volumes))
        return parts
    parts = [_course("best", best + luck, counts.history)]
    if review and not math.isnan(review.median):
        parts.append(Text(f"median {number(review.median)}"))
    if (idle := counts.generations - 1 - counts.last_gain) > 0:
        parts.append(Text(f"no gain for {counted(idle, 'generation')}"))
    return parts


def _archive(archive: RunningArchive) -> list[Text]:
    if math.isnan(archive.elites):
        return []
    parts = [_course("QD score", number(archive.qd_score, 6), archive.history)]
    if not math.isnan(archive.coverage):
        parts.append(Text.assemble("coverage ", (percent(archive.coverage), "bold")))
    return [*parts, Text(counted(int(archive.elites), "elite"))]


def _course(label: str, value: str, history: list[tuple[int, float]]) -> Text:
    text = Text.assemble(f"{label} ", (value, "bold"), " ", (sparkline(history), "cyan"))
    text.rstrip()
    return text


def _health(review: Review, is_running: bool) -> list[Text]:
    parts = []
    if ending := review.ending:
        words = ending.title.lower()
        if ending.code != "still_improving":
            words += f" at generation {ending.generation:,}"
        if is_running:
            words += f": {'see the alarm first' if ending.cause else _CAN_I_STOP[ending.code]}"
        parts.append(Text(words, "yellow" if ending.code == "stalled" or ending.cause else "green"))
    elif is_running:
        parts.append(Text("cannot tell yet whether to stop", "dim"))
    shares = {"spread": review.spread, "distinct": review.distinct, "repeats": review.repeats}
    return parts + [Text(f"{name} {percent(x)}") for name, x in shares.items() if not math.isnan(x)]


def _alarms(review: Review) -> list[list[Text]]:
    alarms = [finding for finding in review.findings if finding.is_alarm]
    if not alarms:
        return []
    titles = ", ".join(finding.title.lower() for finding in alarms)
    return [[Text(f"! {titles}", "bold yellow")], [Text(visible(alarms[0].message), "yellow")]]


def sparkline(history: list[tuple[int, float]]) -> str:
    """The best value over the evaluations, on a log scale when it spans decades."""
    points = np.array([point for point in history if math.isfinite(point[1])])
    if len(points) < 2:
        return ""
    moments = np.linspace(points[0, 0], points[-1, 0], _SPARKLINE_WIDTH)
    values = points[np.searchsorted(points[:, 0], moments, side="right") - 1, 1] / 2
    if values.min() > 0 and values.max() / 100 > values.min():
        values = np.log(values)
    heights = (values - values.min()) / (np.ptp(values) or 1.0)
    return "".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights)
