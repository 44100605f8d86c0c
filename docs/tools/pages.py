"""Run the code on one page of the manual, in the working folder.

| A block of | Is |
|---|---|
| `python` | run, in one namespace for the page. A `text` block right after it gets its output. |
| `python` that begins `# name.py`, `csv` that begins `# name.csv` | written to that file. |
| `console` | run: each line that begins `$ ` is a command, and is followed by its output. |

A comment such as `<!-- show: ^families .. ^constraints -->` before a block keeps only the lines of
output from the one pattern to just before the other. Either may be left out.
"""

import argparse
import contextlib
import io
import os
import re
import shlex
import subprocess
import sys
import textwrap
import warnings
from pathlib import Path

from evotrace.errors import EvotraceWarning

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^(?:<!-- show:(?P<show>.*?) -->\n)?```(?P<language>\w+)\n(?P<source>(?s:.*?))^```\n"
    r"(?:\n```text\n(?P<output>(?s:.*?))^```\n)?",
    re.M,
)
WIDTH, WIDEST = 110, 130  # A table may stand out a little. A longer line is prose, and is wrapped.
PROGRAMS = {"python": [sys.executable], "evotrace": [sys.executable, "-m", "evotrace"]}


def with_fresh_output(text: str) -> str:
    namespace = {"__name__": "__main__"}

    def refresh(block: re.Match) -> str:
        source, show = block["source"], block["show"]
        if named := re.match(r"# (\w+\.(?:py|csv))\n", source):
            Path(named[1]).write_text(source, encoding="utf-8")
        elif block["language"] == "python":
            output = _excerpt(_run_code(source, namespace), show)
            if block["output"] is not None:
                return _replace(block, "output", output)
        elif block["language"] == "console":
            commands = re.findall(r"^\$ (.*)", source, re.M)
            outputs = [_run_command(command) for command in commands]
            shows = [None] * (len(commands) - 1) + [show]
            parts = zip(commands, map(_excerpt, outputs, shows), strict=True)
            return _replace(block, "source", "".join(f"$ {line}\n{out}" for line, out in parts))
        return block[0]

    return BLOCK.sub(refresh, text)


def _run_code(source: str, namespace: dict) -> str:
    output = io.StringIO()
    with contextlib.redirect_stdout(output), warnings.catch_warnings():
        warnings.simplefilter("error", EvotraceWarning)
        exec(compile(source, "page.py", "exec"), namespace)
    return output.getvalue()


def _run_command(command: str) -> str:
    program, *words = shlex.split(command, comments=True)
    words = [str(ROOT / w) if w.startswith(("examples/", "integrations/")) else w for w in words]
    result = subprocess.run(
        [*PROGRAMS[program], *words],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"PYTHONIOENCODING": "utf-8"},
    )
    if result.returncode or "EvotraceWarning" in result.stderr:
        sys.exit(f"$ {command}\n{result.stdout}{result.stderr}")
    return result.stdout


def _excerpt(output: str, show: str | None) -> str:
    output = output.replace(f"{Path.cwd()}{os.sep}", "")
    first, _, after = (pattern.strip() for pattern in (show or "").partition(".."))
    start = _find(first, output, 0) if first else 0
    stop = _find(after, output, start + 1) if after else len(output)
    lines = ["…"] * (start > 0) + output[start:stop].strip("\n").splitlines() + ["…"] * bool(after)
    return "".join(f"{_wrapped(line.rstrip())}\n" for line in lines)


def _wrapped(line: str) -> str:
    indent = " " * (len(line) - len(line.lstrip()))
    return line if len(line) <= WIDEST else textwrap.fill(line, WIDTH, subsequent_indent=indent)


def _find(pattern: str, output: str, start: int) -> int:
    if not (found := re.compile(pattern, re.M).search(output, start)):
        sys.exit(f"The output no longer has {pattern!r}:\n{output}")
    return found.start()


def _replace(block: re.Match, group: str, text: str) -> str:
    start, stop = (place - block.start() for place in block.span(group))
    return block[0][:start] + text + block[0][stop:]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("page", type=Path)
    parser.add_argument("--write", action="store_true", help="paste the output into the page")
    arguments = parser.parse_args()
    fresh = with_fresh_output(arguments.page.read_text(encoding="utf-8"))
    if arguments.write:
        arguments.page.write_text(fresh, encoding="utf-8")
