"""What the comparisons of all the problems in one call have in common."""

from dataclasses import dataclass

from evotrace.analysis.comparison._axis import Axis
from evotrace.analysis.comparison._workers import Workers
from evotrace.model import FloatArray


@dataclass(frozen=True)
class Options:
    """The arguments of ``compare``, checked and with their defaults settled.

    Attributes:
        labels: Every group, in the order that gives them their colours.
        in_study: Whether there are several problems.
        on_coco_scale: Whether COCO's targets and precision suit the errors.
        share_analysed: The share of each group's runs whose behaviour is analysed.
    """

    by: tuple[str, ...]
    labels: tuple[str, ...]
    axis: Axis
    in_study: bool
    on_coco_scale: bool
    targets: FloatArray | None
    precision: float | None
    share_analysed: float
    level: float
    distance: str | None
    cell_size: float | None
    seed: int
    workers: Workers
