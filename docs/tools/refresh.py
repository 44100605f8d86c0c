"""Make every pasted output and picture of the manual afresh.

    python docs/tools/refresh.py                        all pages
    python docs/tools/refresh.py docs/guide/report.md   only these

It needs the extras `test` and `libraries`, and chromium, pdflatex and pdftoppm on the path.
pages.py says which blocks are run.
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path

import pictures
import rules
from pages import ROOT


def refresh(page: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        runner = Path(__file__).with_name("pages.py")
        subprocess.run([sys.executable, runner, page, "--write"], check=True)
        rules.paste_examples(page)
        pictures.draw(page)


if __name__ == "__main__":
    everything = [ROOT / "README.md", ROOT / "examples/README.md", *ROOT.glob("docs/*/*.md")]
    for page in [Path(name).resolve() for name in sys.argv[1:]] or sorted(everything):
        print(page.relative_to(ROOT), flush=True)
        refresh(page)
