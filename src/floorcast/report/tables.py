"""A table of a report, in Markdown and LaTeX as well as in the page."""

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{EN DASH}": "--",
        "\N{MINUS SIGN}": "$-$",
        "\N{PLUS-MINUS SIGN}": r"$\pm$",
    }
)


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"

    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""  # what qualifies the figures, so that it travels with them
    text_columns: int = 1  # the columns after these hold numbers
    folded: bool = False  # the page shows only its title until it is opened
    strong: frozenset[tuple[int, int]] = frozenset()  # row and column

    def transposed(self, corner: str) -> "Table":
        header, *rows = map(list, zip(self.header, *self.rows, strict=True))
        return replace(self, header=[corner, *header[1:]], rows=rows)

    def text(self) -> str:
        """For a terminal."""
        widths = [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]
        sides = ("<" * self.text_columns).ljust(len(widths), ">")
        lines = [
            "  ".join(f"{c:{side}{n}}" for c, side, n in zip(cells, sides, widths, strict=True))
            for cells in (self.header, *self.rows)
        ]
        return "\n".join([*lines, "", *textwrap.wrap(self.caption, 100)])

    def markdown(self) -> str:
        header, *rows = self._cells(markdown_text, "**{}**")
        rule = ["---" if index < self.text_columns else "--:" for index in range(len(header))]
        lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
        title, caption = markdown_text(self.title), markdown_text(self.caption)
        return "\n".join([f"**{title}**", "", *lines, "", caption]).rstrip() + "\n"

    def latex(self) -> str:
        """It needs the booktabs and graphicx packages."""
        header, *rows = (
            " & ".join(cells) + r" \\" for cells in self._cells(_cell, r"\textbf{{{}}}")
        )
        columns = ("l" * self.text_columns).ljust(len(self.header), "r")
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\small",
            rf"\caption{{{latex_text(f'{self.title}. {self.caption}')}}}",
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{columns}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def _cells(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [
                bold.format(escape(cell)) if (row, column) in self.strong else escape(cell)
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate([self.header, *self.rows], -1)
        ]


def markdown_text(text: str) -> str:
    """Brackets stay as they are, for intervals; only a link's `](` is broken."""
    return re.sub(r"([\\`*_|<>&~$]|(?<=\])\()", r"\\\1", " ".join(text.split()))


def latex_text(text: str) -> str:
    escaped = " ".join(text.split()).translate(LATEX_ESCAPES)
    return re.sub(r"(?<![\w.-])-(?=\d)", "$-$", escaped)


def _cell(text: str) -> str:
    """LaTeX would read a leading bracket or star as an option of the line break before it."""
    return "{}" * text.startswith(("[", "*")) + latex_text(text)
