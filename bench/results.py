"""The table of results that bench/compare writes, and bench/summary and bench/plot read."""

import math
import sys
from dataclasses import dataclass
from pathlib import Path

VERSION = "# weft results version 1"
KEYS = ["table", "case"]
FIGURES = ["workspace", "share", "floor", "Weft", "messages", "threads", "first"]


@dataclass
class Row:
    table: str
    case: str
    figures: dict[str, float]  # by column, without those that do not exist

    @property
    def family(self) -> str:
        return self.case.split("/")[0]

    def get_ratio(self, numerator: str, denominator: str) -> float | None:
        dividend, divisor = self.figures.get(numerator), self.figures.get(denominator)
        return dividend / divisor if dividend and divisor else None


def parse_figures(columns: list[str], fields: list[str]) -> dict[str, float]:
    if not columns:
        raise ValueError("expected the heading: table, case and the rest, between tabs")
    if len(fields) != len(columns):
        raise ValueError(f"expected {len(KEYS) + len(columns)} fields between tabs")
    figures = {name: float(text) for name, text in zip(columns, fields) if text != "-"}
    if not all(0 <= figure < math.inf for figure in figures.values()):
        raise ValueError("a figure is negative or not finite")
    return figures


def parse(text: str) -> tuple[list[str], list[Row]]:
    """Results may be concatenated. A case's last row counts, in the place of its first."""
    columns, peers = list[str](), dict[str, None]()
    rows = dict[tuple[str, str], Row]()
    for number, line in enumerate(text.replace("\ufeff", "").splitlines(), 1):
        line = line.split(" #")[0].strip()
        fields = [field.strip(' "') for field in line.split("\t")]
        try:
            if line.startswith(VERSION[:-1]) and line != VERSION:
                raise ValueError("this is not version 1")
            if fields[: len(KEYS)] == KEYS:
                columns = fields[len(KEYS) :]
                peers |= dict.fromkeys(name for name in columns if name not in FIGURES)
            elif line and not line.startswith("#"):
                figures = parse_figures(columns, fields[len(KEYS) :])
                rows[fields[0], fields[1]] = Row(fields[0], fields[1], figures)
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from error
    if not rows:
        raise ValueError("there are no results")
    return list(peers), list(rows.values())


def load(usage: str | None) -> tuple[list[str], list[Row]]:
    """The peers and the rows of the file that the command line names."""
    if len(sys.argv) != 2 or sys.argv[1] in ("-h", "--help"):
        sys.exit(usage)
    sys.stdout = open(sys.stdout.fileno(), "w", encoding="utf-8", closefd=False)
    try:
        return parse(Path(sys.argv[1]).read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(f"{sys.argv[1]}: {error}")


def group_rows(rows: list[Row], attribute: str) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(getattr(row, attribute), []).append(row)
    return groups
