"""The manual's code runs, and so do the examples that it calls. Its links lead somewhere."""

import importlib.util
import os
import re
from pathlib import Path

import pytest

from evotrace.analysis.findings import ALARMS, REMARKS

ROOT = Path(__file__).parents[1]
FOLDERS = ["", "docs/**/", "examples/**/", "integrations/"]
PAGES = sorted(page for folder in FOLDERS for page in ROOT.glob(f"{folder}*.md"))
# The extra `test` leaves these out.
LIBRARIES = {"docs/guide/archives.md": "ribs", "examples/README.md": "optuna"}


def text(page):
    return page.read_text(encoding="utf-8")


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if re.search("^```(python|console)$", text(page), re.M)],
    ids=name,
)
def test_a_pages_code_runs(page, python):
    library = LIBRARIES.get(name(page))
    if library and not importlib.util.find_spec(library) and not os.environ.get("CI"):
        pytest.skip(f"{library} is not installed")
    assert "EvotraceWarning" not in python(ROOT / "docs/tools/pages.py", page).stderr


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_a_pages_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text(page)):
        file, _, anchor = target.partition("#")
        destination = page.parent / file if file else page
        assert destination.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", text(destination), re.M)
            slugs = [re.sub(r"[^\w\- ]", "", line.lower()).replace(" ", "-") for line in headings]
            assert anchor in slugs, target


def test_every_picture_is_shown():
    shown = {file for page in PAGES for file in re.findall(r"images/(\S+\.png)", text(page))}
    assert shown == {path.name for path in ROOT.glob("docs/images/*.png")}


def test_every_finding_has_an_example():
    listed = re.findall(r"<!-- finding: (\w+) -->", text(ROOT / "docs/reference/findings.md"))
    assert listed == [*ALARMS, *REMARKS]
