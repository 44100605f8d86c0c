"""Tables as LaTeX that compiles whatever the names in it are."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, product

from evotrace._text import visible
from evotrace.views import Cell, Table

_LINES_ON_A_PAGE = 38
_LONG_NAME = 22
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "#$%&_{}"},
    # In braces, these form no ligature and cannot be taken for the argument of a line break.
    **{sign: f"{{{sign}}}" for sign in "-'`[]*"},
    "\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", '"': r"\texttt{\char34}", "<": "$<$",
    ">": "$>$", "|": "$|$", "−": "$-$", "–": "--", "…": r"\ldots{}", "×": r"$\times$",
    "±": r"$\pm$", "≈": r"$\approx$", "≤": r"$\leq$", "≥": r"$\geq$", "∞": r"$\infty$",
    "†": r"$\dagger$", "²": "$^2$", "µ": r"$\mu$", "λ": r"$\lambda$", "Λ": r"$\Lambda$",
    **{letter: letter for letter in "ßæÆøØœŒłŁ"},
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$"
        for letter in "αβγδεζηθικμνξπρστυφχψω"
    },
    **{
        letter: f"$\\{unicodedata.name(letter).split()[-1].title()}$" for letter in "ΓΔΘΞΠΣΦΨΩ"
    },
}  # fmt: skip
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def escape(text: str) -> str:
    """Text that LaTeX prints as typed."""
    return "".join(map(_character, unicodedata.normalize("NFC", visible(text))))


def _character(character: str) -> str:
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}".replace("{i}", r"{\i}")
    # pdfLaTeX stops at a character that it has no font for, so it gets the character's number.
    return f"\\ifdefined\\Umathcode {character}\\else{{[}}U+{ord(character):04X}{{]}}\\fi{{}}"


def _name(text: str, side: str) -> str:
    """A long name wraps, within a long word too."""
    if len(text) <= _LONG_NAME:
        return escape(text)
    pieces = re.findall(r"[^\s_,=/]{1,14}[_,=/]?\s*|.", text, re.DOTALL)
    wrapped = r"\allowbreak{}".join(map(escape, pieces))
    return (
        f"\\parbox[{'t' if side == 'right' else 'b'}]{{3.6cm}}{{\\ragged{side} {wrapped}\\strut}}"
    )


def _row(cells: Sequence[Cell], n_keys: int, above: Sequence[Cell] = ()) -> str:
    texts = [_name(cell.text, "right") for cell in cells[:n_keys]]
    if n_keys > 1 and above and above[0] == cells[0]:
        texts[0] = ""
    for cell in cells[n_keys:]:
        text = escape(cell.text.replace("-", "−"))
        text = f"\\textbf{{\\boldmath {text}}}" if cell.is_bold else text
        texts.append(f"{text}\\,{escape(cell.mark)}" if cell.mark else text)
    return " & ".join(texts) + r" \\"


def _environments(name: str, table: Table) -> Iterator[str]:
    # A long name takes several lines.
    lines = accumulate(
        1 + max(len(cell.text) for cell in row[: table.n_keys]) // _LONG_NAME for row in table.rows
    )
    pages, keys = [count // _LINES_ON_A_PAGE for count in lines], table.n_keys
    for number, (piece, page) in enumerate(product(table.pieces(), dict.fromkeys(pages))):
        rows = [row for row, own in zip(piece.rows, pages, strict=True) if own == page]
        caption = f"{table.title}, continued." if number else f"{table.title}. {table.caption}"
        footer = piece.footer if page == pages[-1] else []
        yield from [
            r"\begin{table}[htbp]",
            r"\centering\small",
            f"\\caption{{{escape(caption)}}}" + ("" if number else f"\\label{{tab:{name}}}"),
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            f"\\begin{{tabular}}{{{'l' * keys}{'r' * (len(piece.head) - keys)}}}",
            r"\toprule",
            " & ".join(_name(text, "left") for text in piece.head) + r" \\",
            r"\midrule",
            *(_row(row, keys, rows[k - 1] if k else ()) for k, row in enumerate(rows)),
            *([r"\midrule"] if footer else []),
            *(_row(row, keys) for row in footer),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
            *([r"\clearpage"] if number % 8 == 7 else []),  # LaTeX holds only so many floats
        ]


def table_text(name: str, table: Table) -> str:
    """A file to ``\\input``: one ``table``, or several if it does not fit a page."""
    return "\n".join([r"% Needs \usepackage{booktabs,graphicx}", *_environments(name, table), ""])


def document_text(verdict: str, tables: Iterable[str], figures: Iterable[str]) -> str:
    """A document that shows these files."""
    lines = [
        r"\documentclass{article}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        r"\begin{document}",
        rf"\noindent {escape(verdict)}",
        *(rf"\input{{{path}}}" for path in tables),
        r"\clearpage\centering",
        *(
            rf"\includegraphics[width=\linewidth,height=.9\textheight,keepaspectratio]{{{path}}}\par"
            for path in figures
        ),
        r"\end{document}",
    ]
    return "\n".join([*lines, ""])
