"""What a comparison and a study both offer."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from evotrace.analysis.comparison._options import Options
from evotrace.analysis.comparison._runs import StorePath


class Outcome(ABC):
    """The part of what ``compare`` returns that does not depend on the number of problems."""

    options: Options

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    @property
    def failures(self) -> list[str]:
        """Which runs could not be read and why, for the parts computed so far."""
        return self.options.workers.failures

    def __str__(self) -> str:
        return "\n".join([self.verdict, *self.notes, *self.failures])

    def save(self: Any, directory: StorePath, *, reports: int | None = None) -> Path:
        """Write ``comparison.html``, its JSON, tables and figures, and return the page's path.

        Args:
            directory: The folder to write to.
            reports: How many runs also get their own report, the most typical first.
        """
        from evotrace import report

        return report.save_comparison(self, Path(directory).expanduser(), reports)

    def _repr_html_(self: Any) -> str:
        from evotrace import report

        return report.comparison_summary(self)
