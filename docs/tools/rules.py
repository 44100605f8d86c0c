"""Paste a real finding into each `text` block that follows `<!-- finding: CODE -->`."""

import random
import re
import sys
import textwrap
from pathlib import Path

from faulty import PROGRAMS

import evotrace

EXAMPLE = re.compile(r"(?<=<!-- finding: )(\w+) -->\n```text\n.*?```\n", re.S)


def paste_examples(page: Path) -> None:
    text = page.read_text(encoding="utf-8")
    fresh = EXAMPLE.sub(lambda block: f"{block[1]} -->\n```text\n{example(block[1])}\n```\n", text)
    page.write_text(fresh, encoding="utf-8")


def example(code: str) -> str:
    random.seed(1)
    PROGRAMS[code]()
    findings = {finding.code: finding for finding in evotrace.analyze("run.zarr").findings}
    if code not in findings:
        sys.exit(f"The program for {code} now raises {list(findings)}.")
    return "\n".join(
        textwrap.fill(text, 100) for text in (findings[code].message, findings[code].advice)
    )
