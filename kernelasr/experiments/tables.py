"""A table of results, and its cells as text."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from rich.cells import cell_len

MISSING = "-"


@dataclass(frozen=True)
class Column:
    """`format` is a format specification such as ".1%", or a function from a value to its text.

    A pair of numbers is an interval, and a missing value is a dash.
    """

    key: str
    heading: str = ""  # the default is the key
    format: str | Callable[[Any], str] = ""

    def show(self, value: Any) -> str:
        if value is None or (isinstance(value, Real) and math.isnan(value)):
            return MISSING
        if callable(self.format):
            return self.format(value)
        if isinstance(value, tuple | list):
            return (" to " if _is_numeric(value) else ", ").join(map(self.show, value))
        if isinstance(value, bool):
            return "yes" if value else "no"
        if isinstance(value, Real):
            plain = ",.0f" if isinstance(value, Integral) or abs(float(value)) > 999 else ".3g"
            return format(value, self.format or plain)
        return str(value)


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    rows: list[dict[str, Any]]
    columns: Sequence[Column]
    note: str = ""

    @property
    def headings(self) -> list[str]:
        return [column.heading or column.key for column in self.columns]

    @property
    def cells(self) -> list[list[str]]:
        return [[column.show(row.get(column.key)) for column in self.columns] for row in self.rows]

    @property
    def numeric(self) -> list[bool]:
        """Which columns line up on the right."""
        return [any(_is_numeric(row.get(c.key)) for row in self.rows) for c in self.columns]

    def text(self) -> str:
        lines = [[_printable(cell) for cell in line] for line in (self.headings, *self.cells)]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        numeric = self.numeric
        return "\n".join("  ".join(map(_padded, line, widths, numeric)).rstrip() for line in lines)

    def markdown(self) -> str:
        lines = [
            [re.sub(r"[\\|<*`\[]", r"\\\g<0>", _printable(cell)) for cell in line]
            for line in (self.headings, *self.cells)
        ]
        lines.insert(1, ["---:" if numeric else "---" for numeric in self.numeric])
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _is_numeric(value: Any) -> bool:
    if isinstance(value, tuple | list):
        return len(value) == 2 and all(map(_is_numeric, value))
    return isinstance(value, Real) and not isinstance(value, bool)


def _printable(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _padded(text: str, width: int, right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if right else text + padding
