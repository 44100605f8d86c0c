"""MkDocs hooks. Pages link to files all over the repository, so the site takes those in too."""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[2]
OUTSIDE = ["README.md", "CHANGELOG.md", "LICENSE", "examples/*.*", "examples/data/README.md"]
OUTSIDE += ["integrations/README.md", "integrations/recipe_*.py"]
SOURCES = [path.relative_to(ROOT).as_posix() for glob in OUTSIDE for path in ROOT.glob(glob)]


def address(path: str) -> str:
    """Where a file of the repository is in the site."""
    if path not in SOURCES:
        return path.removeprefix("docs/")
    return "index.md" if path == "README.md" else path.removesuffix(".md") + ".md"


def on_files(files, config):
    for path in SOURCES:
        text = (ROOT / path).read_text(encoding="utf-8")
        if not path.endswith(".md"):
            text = f"# {path}\n\n```{'python' if path.endswith('.py') else 'text'}\n{text}```\n"
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, address(path), content=text, inclusion=unlisted))
    return files


def on_page_markdown(markdown, page, **_):
    here = page.file.src_uri
    source = {address(path): path for path in SOURCES}.get(here, f"docs/{here}")

    def moved(link: re.Match) -> str:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(source), link[0]))
        return posixpath.relpath(address(target), posixpath.dirname(here) or ".")

    if not source.endswith(".md"):
        return markdown
    return re.sub(r"(?<=\]\()(?!https?:)[^)#\s]+(?=[)#])", moved, markdown)
